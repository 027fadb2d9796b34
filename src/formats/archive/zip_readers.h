// A zip archive is often not unpacked but run, by a reader that knows only part of the format. Python imports nothing
// from zip64, Java streams only what it can find the end of, and Android maps stored members into memory. The members'
// names tell which of them an archive is meant for.
#pragma once

#include "archive/zip_entry.h"

namespace binsmith::archive {

// A library within an application's jar or war.
bool is_nested_jar(std::string_view name);

// Whether a zip archive with a member of this name is a wheel.
bool marks_wheel(std::string_view name);

class ZipReaders {
 public:
  // Call for each member, before anything else.
  void notice(std::string_view name);

  // Adds a field for each choice of packing on which some reader depends. The entry's data starts at `data_offset`.
  void add_demands(const ZipHeader& local, const ZipCentralHeader& central, uint64_t data_offset, Fields& fields) const;

  bool include_python() const { return has_modules_ && !is_wheel_; }

 private:
  bool has_modules_ = false;
  bool is_wheel_ = false;
  bool is_jar_ = false;
  bool is_android_ = false;
};

}  // namespace binsmith::archive
