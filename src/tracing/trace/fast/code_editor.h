// Writes to a process's code, which the process itself may not. It gets its own copy of each page that changes.
#pragma once

#include <map>
#include <span>

#include "base/descriptor.h"
#include "trace/event.h"
#include "trace/fast/site.h"

namespace binsmith::trace {

class CodeEditor {
 public:
  explicit CodeEditor(Tid thread);

  // At once. False if it could not.
  bool write(uint64_t address, Bytes bytes) const;

  // All or none, as the code is or is not what they expect. It takes effect with commit().
  void change(std::span<const Patch> patches);
  void commit();

 private:
  static constexpr uint64_t page_size = 4096;

  struct Page {
    std::string bytes;  // Empty if it cannot be read.
    size_t first_changed = page_size;
    size_t end_of_changed = 0;
  };

  Page& page_at(uint64_t address);
  bool holds(uint64_t address, Bytes bytes);

  Descriptor memory_;
  std::map<uint64_t, Page> pages_;
};

}  // namespace binsmith::trace
