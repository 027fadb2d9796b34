// Every kind of file that is compared as more than text or bytes. CONTRIBUTING.md shows how to add one.
#pragma once

#include "archive/container.h"
#include "diff/difference.h"
#include "diff/scope.h"

namespace binsmith::diff {

struct FileKind {
  std::string_view id;     // Names its fuzz target and its folder of seeds.
  std::string_view title;  // As reports and the manual call it.

  // A file that is made of fields and parts needs only this. The walk pairs and compares them.
  archive::OpenContainer* open = nullptr;

  // Where parts are not enough, as for programs. `compare` is given two differing files that were both recognised, and
  // throws a FormatError if it cannot read one.
  bool (*recognises)(Bytes bytes) = nullptr;
  void (*compare)(const Scope& scope, const Both<Blob>& files, Difference& out) = nullptr;

  // Every byte is compared, or is checked to hold the only value that it can. Otherwise a change could hide behind a
  // harmless one, so no pair of this kind is ever equivalent. The tests try this claim on each byte of its seeds.
  bool shows_every_byte = false;
};

std::span<const FileKind> file_kinds();

// Null unless the file is of a kind that has a comparer of its own.
const FileKind* kind_with_comparer(Bytes bytes);

}  // namespace binsmith::diff
