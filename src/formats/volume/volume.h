#pragma once

#include "archive/container.h"
#include "base/error.h"
#include "base/structure.h"

namespace binsmith::volume {

using archive::FieldKind;
using archive::Fields;
using archive::Member;
using archive::MemberType;

// Where a file's bytes lie in an image. What no run covers is zeros.
struct Content {
  struct Run {
    uint64_t position = 0;  // In the file.
    Bytes bytes;

    bool operator==(const Run&) const = default;
  };

  uint64_t size = 0;
  std::vector<Run> runs;

  // Runs must come in order. What lies past the size is left out.
  void add(uint64_t position, Bytes bytes);
  void append(Bytes bytes) { add(runs.empty() ? 0 : runs.back().position + runs.back().bytes.size(), bytes); }

  bool operator==(const Content&) const = default;
};

// A file system that keeps its files as they are, and is compared by them and by its skeleton.
class Volume : public archive::Container {
 public:
  Blob content(const Member& member) const override;
  bool stores_alike(const Member& member, const Container& other, const Member& theirs) const override;

 protected:
  Volume(const archive::Format& format, const Blob& bytes, Budget& budget, const char* name)
      : Container(format, bytes, budget), image_(bytes.bytes(), name), work_left_(MiB + 4 * bytes.size()) {
    skeleton_.emplace(bytes.bytes());
  }

  Member& add_file(std::string_view path, MemberType type, Content content);

  // Tables can lead to the same blocks many times over, so reading them is counted against the image's size.
  void spend(uint64_t size);

  Structure image_;

 private:
  std::vector<Content> contents_;
  uint64_t work_left_;
  uint64_t claimed_bytes_ = 0;
};

// "a/b", where the top folder is ".". Counts against the budget, as paths can be far longer than the tables of names.
std::string path_in(std::string_view folder, Bytes name, Budget& budget);

// Mounting gives each file its owner, whoever made the image.
void add_access(uint64_t mode, uint64_t uid, uint64_t gid, Fields& fields);

// `number` is in Linux's encoding of 32 bits.
void add_device(uint64_t number, Fields& fields);

std::string uuid_text(Bytes sixteen_bytes);

}  // namespace binsmith::volume
