// The container that `perf record` writes, as tools/perf/Documentation/perf.data-file-format.txt describes it.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "base/reader.h"

namespace binsmith::profile {

class PerfFile {
 public:
  // What an event's records hold. Each is a set of the kernel's flags.
  struct Layout {
    uint64_t sample = 0;
    uint64_t read = 0;
    uint64_t branch = 0;
    bool has_trailer = false;  // Records other than samples end in some of a sample's fields.
  };

  struct Record {
    uint64_t time = 0;
    uint32_t type = 0;
    uint16_t misc = 0;
    const Layout* layout = nullptr;
    Bytes body;
  };

  // Throws a FormatError for damage. `bytes` must outlive it.
  explicit PerfFile(Bytes bytes);

  // The samples, mappings, forks and programs started, by time. Each processor's come apart in the file.
  const std::vector<Record>& records() const { return records_; }

  // Empty if it was not noted.
  Bytes build_id_of(std::string_view path) const;

 private:
  void add_event(Bytes attributes, Bytes ids);
  void add_build_id(Bytes body, uint16_t misc);
  void read_records(Bytes data, bool is_unpacked);
  const Layout& layout_of(uint32_t type, Bytes body) const;

  std::deque<Layout> layouts_;
  std::map<uint64_t, const Layout*> by_id_;
  std::map<std::string_view, Bytes> build_ids_;
  std::string packed_;
  std::string unpacked_;
  std::vector<Record> records_;
};

}  // namespace binsmith::profile
