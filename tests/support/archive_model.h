// Archives as plain data, written and read back by libarchive: a second opinion on our own readers.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace binsmith::test {

struct ModelMember {
  std::string name;
  std::string content;
  unsigned mode = 0644;
  int64_t mtime = 0;
  int64_t uid = 0;

  bool unpacks_like(const ModelMember& other) const {
    return name == other.name && content == other.content && mode == other.mode;
  }
};

using Model = std::vector<ModelMember>;

// `format` and `filter` are libarchive's names; an empty filter is none.
std::string pack(const Model& model, const std::string& format, const std::string& filter);

// In the order of names. Empty if libarchive refuses the archive.
std::optional<Model> unpack(const std::string& bytes);

}  // namespace binsmith::test
