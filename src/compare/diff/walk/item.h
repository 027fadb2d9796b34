#pragma once

#include <memory>
#include <optional>

#include "archive/stream.h"
#include "diff/kinds/table.h"

namespace binsmith::diff {

// A file's bytes, opened on first use and only once: a package's parts are opened early, to read its records, and
// again when they are compared. A failure is remembered too. One thread uses an item at a time.
class Item {
 public:
  Item(Blob blob, Budget& budget, archive::Surroundings surroundings = {})
      : blob_(std::move(blob)), budget_(budget), surroundings_(surroundings) {}

  const Blob& blob() const { return blob_; }
  Bytes bytes() const { return blob_.bytes(); }

  // Null unless it is compressed.
  const archive::Stream* stream() {
    open();
    return stream_ ? &*stream_ : nullptr;
  }

  // What is inside, if it is compressed. Otherwise itself.
  Item& unpacked() {
    open();
    return unpacked_ ? *unpacked_ : *this;
  }

  // Null unless it is a container itself.
  const archive::Container* container() {
    open();
    return container_.get();
  }

  // Null unless it is a container itself.
  const FileKind* container_kind() {
    open();
    return container_kind_;
  }

 private:
  void open();
  void unpack_or_list();

  Blob blob_;
  Budget& budget_;
  archive::Surroundings surroundings_;
  bool is_open_ = false;
  std::exception_ptr failure_;
  std::optional<archive::Stream> stream_;
  std::unique_ptr<Item> unpacked_;
  std::unique_ptr<archive::Container> container_;
  const FileKind* container_kind_ = nullptr;
};

}  // namespace binsmith::diff
