// Reads a Python .pyc: its header, and the tree of objects that `marshal` wrote.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/reader.h"
#include "pyc/header.h"

namespace binsmith::pyc {

class File {
 public:
  using Id = uint32_t;

  // Spellings that load as the same value are one type: every string is 'u', and every tuple is '('.
  struct Object {
    char type = 0;
    Bytes bytes;  // A string's or number's own, or a code object's counts and flags.
    uint32_t first_child = 0;
    uint32_t child_count = 0;
    uint32_t first_line = 0;  // Of a code object.
    bool is_shared = false;   // It may be referred to again.
  };

  // The bytes must have a header that read_header knows.
  explicit File(Bytes bytes);

  const Header& header() const { return header_; }
  Bytes body() const { return body_; }
  Bytes trailing_bytes() const { return trailing_; }

  Id root() const { return root_; }
  size_t object_count() const { return objects_.size(); }
  const Object& operator[](Id id) const { return objects_[id]; }
  std::span<const Id> children(Id id) const {
    return std::span(children_).subspan(objects_[id].first_child, objects_[id].child_count);
  }

  // What a code object's children are, in order.
  std::span<const std::string_view> code_parts() const;

 private:
  Id read_object(Reader& in, unsigned depth);
  void read_value(Reader& in, Object& object, unsigned depth);
  void read_code(Reader& in, Object& object, unsigned depth);
  void read_children(Reader& in, Object& object, size_t count, unsigned depth);
  void adopt_pending(Object& object, size_t first_pending);

  Header header_;
  Bytes body_;
  Bytes trailing_;
  Id root_ = 0;
  std::vector<Object> objects_;
  std::vector<Id> children_;
  std::vector<Id> pending_;  // Children of the objects being read.
  std::vector<std::optional<Id>> references_;
};

}  // namespace binsmith::pyc
