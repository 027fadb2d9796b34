// What a struct, class or union holds, and where.
#pragma once

#include "abi/build.h"

namespace binsmith::abi {

struct Member {
  enum class Kind : uint8_t { data, base, virtual_base, vtable_pointer };

  Kind kind = Kind::data;
  std::string name;  // That of a base is without its template arguments, which compilers spell differently.
  Type type;
  uint64_t bit_offset = 0;
  uint64_t bit_size = 0;  // Zero unless it is a bit-field.
};

struct VirtualFunction {
  dwarf::Entry entry;
  Bytes name;
  Bytes symbol;
  uint64_t slot = 0;
};

struct Layout {
  std::vector<Member> members;  // Those of an anonymous struct or union count as its own.
  std::vector<VirtualFunction> virtual_functions;
  bool has_virtual_destructor = false;  // GCC does not give its slots.
  uint64_t stated_alignment = 0;        // The largest that it or a member asks for.

  bool has_bases() const;
};

Layout layout_of(const Compound& record, Build& build);

// The alignment that the members' types need, unless they are packed.
uint64_t natural_alignment_of(const Layout& layout, Build& build);

// The virtual functions of all its bases. Empty if one of those is only declared.
std::optional<std::vector<VirtualFunction>> inherited_functions_of(const Layout& layout, Build& build);

// The data members of all its bases but the virtual ones, with offsets from its own start.
std::vector<Member> inherited_members_of(const std::vector<Member>& members, Build& build);

// "std::map<int, long>::iterator" becomes "std::map::iterator".
std::string without_template_arguments(std::string_view name);

}  // namespace binsmith::abi
