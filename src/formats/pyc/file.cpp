#include "pyc/file.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace binsmith::pyc {
namespace {

constexpr unsigned deepest = 500;
constexpr uint8_t may_be_referred_to = 0x80;

constexpr auto parts_before_3_11 =
    std::to_array<std::string_view>({"bytecode", "constants", "names", "locals", "free variables", "cell variables",
                                     "file name", "name", "line numbers"});
constexpr auto parts_since_3_11 =
    std::to_array<std::string_view>({"bytecode", "constants", "names", "locals", "kinds of locals", "file name", "name",
                                     "qualified name", "line numbers", "exception table"});

}  // namespace

File::File(Bytes bytes) : header_(read_header(bytes).value()) {
  Reader in(bytes, ".pyc file");
  in.seek(header_.size);
  const size_t start = in.offset();
  objects_.reserve(std::min<size_t>(bytes.size() / 16, MiB));
  root_ = read_object(in, 0);
  body_ = in.since(start);
  trailing_ = in.rest();
}

std::span<const std::string_view> File::code_parts() const {
  if (header_.version >= 311) return parts_since_3_11;
  return parts_before_3_11;
}

File::Id File::read_object(Reader& in, unsigned depth) {
  if (depth > deepest) throw LimitError("a .pyc nests objects over {} deep", deepest);
  const uint8_t tag = in.u8();
  Object object{.type = static_cast<char>(tag & ~may_be_referred_to)};
  if (object.type == 'r' || object.type == 'R') {
    const uint32_t index = in.u32();
    const std::optional<Id> id = index < references_.size() ? references_[index] : std::nullopt;
    if (!id) in.fail("a reference leads to no finished object");
    return *id;
  }
  // Python 2 refers only to interned strings. Python 3 ignores the flag on its singletons.
  const bool is_singleton = Bytes("NFT.S0").find(object.type) != Bytes::npos;
  object.is_shared = header_.version < 300 ? object.type == 't' : (tag & may_be_referred_to) != 0 && !is_singleton;
  const size_t reference = references_.size();
  if (object.is_shared) references_.emplace_back();
  if (!is_singleton) read_value(in, object, depth);

  const auto id = static_cast<Id>(objects_.size());
  objects_.push_back(object);
  if (object.is_shared) references_[reference] = id;
  return id;
}

void File::read_value(Reader& in, Object& object, unsigned depth) {
  const size_t start = in.offset();
  switch (object.type) {
    case 'i': object.bytes = in.take(4); break;
    case 'I':
    case 'g': object.bytes = in.take(8); break;
    case 'y': object.bytes = in.take(16); break;
    case 'f': object.bytes = in.take(in.u8()); break;
    case 'l':
      in.take(2 * static_cast<uint64_t>(std::abs(int64_t{static_cast<int32_t>(in.u32())})), "a long integer");
      object.bytes = in.since(start);
      break;
    case 's':
    case 'u':
    case 't':
      object.bytes = in.take(in.u32(), "a string");
      if (object.type == 't') object.type = header_.version < 300 ? 's' : 'u';
      break;
    case 'a':
    case 'A':
    case 'z':
    case 'Z':
      object.bytes = in.take(object.type == 'z' || object.type == 'Z' ? in.u8() : in.u32(), "a string");
      // Past ASCII these load as Latin-1, which the same bytes as UTF-8 do not equal.
      object.type = std::ranges::all_of(object.bytes, [](uint8_t c) { return c < 0x80; }) ? 'u' : 'a';
      break;
    case ')':
      object.type = '(';
      read_children(in, object, in.u8(), depth);
      break;
    case '(':
    case '[':
    case '<':
    case '>': read_children(in, object, in.u32(), depth); break;
    case ':': read_children(in, object, 3, depth); break;
    case 'c': read_code(in, object, depth); break;
    default: in.fail(fmt::format("object type {:#04x} is unknown", static_cast<uint8_t>(object.type)));
  }
}

void File::read_code(Reader& in, Object& object, unsigned depth) {
  const size_t counts = header_.version < 300 ? 4 : header_.version >= 308 && header_.version <= 310 ? 6 : 5;
  object.bytes = in.take(4 * counts, "a code object");
  const size_t first_pending = pending_.size();
  for (const std::string_view part : code_parts()) {
    if (part == "line numbers") object.first_line = in.u32();
    pending_.push_back(read_object(in, depth + 1));
  }
  adopt_pending(object, first_pending);
}

void File::read_children(Reader& in, Object& object, size_t count, unsigned depth) {
  const size_t first_pending = pending_.size();
  for (size_t child = 0; child < count; ++child) pending_.push_back(read_object(in, depth + 1));
  if (object.type == '>') {
    // A frozen set is written in the order of its hashes, which are seeded at random.
    std::ranges::stable_sort(std::span(pending_).subspan(first_pending), {},
                             [&](Id id) { return std::pair(objects_[id].type, objects_[id].bytes); });
  }
  adopt_pending(object, first_pending);
}

void File::adopt_pending(Object& object, size_t first_pending) {
  const std::span own = std::span(pending_).subspan(first_pending);
  object.first_child = static_cast<uint32_t>(children_.size());
  object.child_count = static_cast<uint32_t>(own.size());
  children_.insert(children_.end(), own.begin(), own.end());
  pending_.resize(first_pending);
}

}  // namespace binsmith::pyc
