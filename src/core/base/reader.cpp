#include "base/reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace binsmith {

Reader& Reader::seek(uint64_t offset) {
  if (offset > bytes_.size()) {
    throw FormatError("{}: offset {:#x} is past the end ({:#x})", structure_, offset, bytes_.size());
  }
  offset_ = offset;
  return *this;
}

Bytes Reader::align(size_t alignment) {
  return take(std::min((alignment - offset_ % alignment) % alignment, remaining()));
}

bool Reader::skip(Bytes expected) {
  if (!rest().starts_with(expected)) return false;
  offset_ += expected.size();
  return true;
}

Bytes Reader::c_string() {
  const Bytes text = until_nul(rest());
  if (text.size() == remaining()) fail("a string has no end");
  offset_ += text.size() + 1;
  return text;
}

uint64_t Reader::ascii_number(size_t width, int base, const char* what) {
  const Bytes digits = trim(take(width, what), Bytes(" \0", 2));
  if (digits.empty()) return 0;
  const std::optional<uint64_t> number = parse_number(digits, base);
  if (!number) fail(fmt::format("{} is not a number", what));
  return *number;
}

void Reader::fail(std::string_view problem) const {
  throw FormatError("{} at offset {:#x}: {}", structure_, offset_, problem);
}

void Reader::fail_short(uint64_t size, const char* what) const {
  fail(fmt::format("truncated: {} needs {} and {} remain", what, counted(size, "byte"), remaining()));
}

}  // namespace binsmith
