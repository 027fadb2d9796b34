// A type of the source, seen through its typedefs and qualifiers. Damaged DWARF throws a FormatError.
#pragma once

#include "dwarf/entries.h"

namespace binsmith::symbols {

class Type {
 public:
  enum class Kind : uint8_t {
    nothing,
    boolean,
    integer,
    floating,
    enumeration,
    pointer,
    record,
    array,
    function,
    other
  };

  struct Member;

  Type() = default;  // void

  // That of a variable, a member or a parameter, or what a function returns.
  static Type of(const dwarf::Entry& entry);

  Kind kind() const;
  bool is_const() const { return is_const_; }
  bool is_signed() const;
  bool is_union() const { return entry_ && entry_->tag() == dwarf::Tag::union_type; }
  uint64_t size() const;  // Zero if it is unknown.

  // Its tag, or else the typedef that names it.
  std::string_view name() const;
  std::string_view typedef_name() const { return typedef_name_; }  // The outermost.

  Type inner() const { return entry_ ? of(*entry_) : Type(); }  // What it points to, or is an array of.
  std::vector<Member> members() const;                          // With base classes, which have no name.
  std::vector<std::pair<std::string_view, int64_t>> enumerators() const;
  std::string_view enumerator_of(int64_t value) const;  // Empty if there is none. It does not throw.

 private:
  std::optional<dwarf::Entry> entry_;
  std::string_view typedef_name_;
  std::string_view last_typedef_name_;
  bool is_const_ = false;
};

struct Type::Member {
  std::string_view name;
  Type type;
  uint64_t first_bit = 0;
  uint64_t bits = 0;
  bool is_bit_field = false;
};

}  // namespace binsmith::symbols
