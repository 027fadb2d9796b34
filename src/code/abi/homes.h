// What the file in which a type is defined says about who may rely on its layout.
#pragma once

#include "dwarf/line_table.h"

namespace binsmith::abi {

enum class Home : uint8_t {
  header,
  private_header,  // By its name, such as ssl_local.h.
  system_header,   // Not the library's own. Its details change with the toolchain.
  source_file,     // No caller can include it.
};

class Homes {
 public:
  explicit Homes(const dwarf::DebugInfo& debug) : debug_(debug) {}

  Home home_of(const dwarf::Entry& type);

  // Empty if it is not known.
  const std::string& file_of(const dwarf::Entry& entry);

 private:
  struct UnitFiles {
    dwarf::LineTable table;
    std::map<uint64_t, std::string> paths;
  };
  UnitFiles& files_of(const dwarf::Unit& unit);
  bool has_own_headers();

  const dwarf::DebugInfo& debug_;
  std::unordered_map<const dwarf::Unit*, UnitFiles> units_;
  std::optional<bool> has_own_headers_;
};

}  // namespace binsmith::abi
