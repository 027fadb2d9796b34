#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "archive/container.h"
#include "archive/formats.h"
#include "base/reader.h"

namespace binsmith::archive {

// An ar archive, GNU, BSD or thin: a static library or a .deb. The table of long names and the symbol index are not
// members. The first is used up in the members' names; the second is offered as symbols().
class Ar final : public Container {
 public:
  struct Symbol {
    std::string_view name;
    uint32_t member = 0;
  };

  // A thin archive's members are read from `folder`, if one is given.
  Ar(const Blob& bytes, Budget& budget, std::optional<std::string> folder);

  Fields fields_of(const Member& member) const override;
  Blob content(const Member& member) const override;

  // False for a thin archive that lies within another container, where its members' files are not looked for.
  bool has_contents() const { return format_ == ar_format || folder_; }

  // In the order in which a linker searches them.
  const std::vector<Symbol>& symbols() const { return symbols_; }

 private:
  void read_member(Reader& in);
  void find_nested(Member& member, uint64_t header_offset);
  const Member* member_at(uint64_t header_offset) const;
  std::string_view long_name(std::string_view reference, const Reader& in);
  void add_table_fields(std::string_view table, Bytes header, Bytes padding);
  void read_gnu_index(bool wide);
  void read_bsd_index();
  void add_symbol(std::string_view name, uint64_t header_offset, const Reader& in);

  std::optional<std::string> folder_;
  Bytes long_names_;
  std::vector<bool> long_name_bytes_used_;
  std::string_view index_name_;
  Bytes index_;
  std::vector<Symbol> symbols_;

  // Of a thin archive that was given ordinary archives.
  std::map<std::string_view, std::unique_ptr<Ar>> nested_archives_;
  std::unordered_map<uint32_t, Blob> nested_contents_;  // By member index.
};

}  // namespace binsmith::archive
