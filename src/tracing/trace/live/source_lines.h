// The source lines of a stack's frames.
#pragma once

#include <map>
#include <memory>

#include "trace/event.h"

namespace binsmith::trace {

// It keeps the files that it has read.
class SourceLines {
 public:
  SourceLines();
  ~SourceLines();

  // A frame keeps its address alone if its file has no lines, or is damaged.
  void add_to(std::span<Frame> frames);

 private:
  struct Module;
  std::map<std::string, std::unique_ptr<Module>> modules_;
};

}  // namespace binsmith::trace
