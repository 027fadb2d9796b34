// The source files that debug information names, which may have moved since, or be anything at all.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith::reach {

class Sources {
 public:
  struct File {
    Blob content;
    std::vector<std::string_view> lines;
    std::string problem;  // Why it has no lines.
  };

  explicit Sources(std::span<const std::string> folders) : folders_(folders) {}

  // The regular file at `path`, or else the one under a folder that shares the longest end with it.
  const File& read(const std::string& path);

 private:
  std::string locate(const std::string& path) const;

  std::span<const std::string> folders_;
  std::map<std::string, File> files_;
};

}  // namespace binsmith::reach
