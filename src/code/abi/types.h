// Reads single types, in terms that are the same for every compiler and version of DWARF.
#pragma once

#include "dwarf/entries.h"

namespace binsmith::abi {

using Type = std::optional<dwarf::Entry>;  // Empty for void.

// A struct, class, union or enum.
bool is_compound(dwarf::Tag tag);

// Also a reference, or a pointer to a member.
bool is_pointer(dwarf::Tag tag);

Bytes plain_name_of(const dwarf::Entry& entry);

// Does not read the grandchildren, which in a class or a function are most of it.
std::vector<dwarf::Entry> children_of(const dwarf::Entry& parent);

// The type of a variable or member, the result of a function, or what a pointer or typedef leads to.
Type type_of(const dwarf::Entry& entry);

Type without_qualifiers(Type type);
Type without_typedefs(Type type);  // Nor qualifiers.

// No array is, as GCC can lose the qualifiers of one.
bool is_const(Type type);

// An array of arrays counts as one.
struct Array {
  std::vector<uint64_t> bounds;  // Zero where it is open.
  Type element;
};
Array array_of(const dwarf::Entry& type);

struct Signature {
  Type result;
  Type object;  // That of `this`.
  std::vector<Type> parameters;
  bool is_variadic = false;
};
Signature signature_of(const dwarf::Entry& function);

// With packs spread out. GCC leaves out those that have no name.
std::vector<dwarf::Entry> template_arguments_of(const dwarf::Entry& record);

// As Clang spells it, so "unsigned long" for GCC's "long unsigned int".
std::string spell(const Type& type, bool is_c, const std::string& declarator = "");
std::string spell(const Signature& signature, bool is_c, const std::string& name);

}  // namespace binsmith::abi
