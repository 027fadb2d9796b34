#include "abi/build.h"

#include <fmt/format.h>

#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;

const Compound& Build::compound_of(const Entry& type, std::string_view name_if_unnamed) {
  const Entry entry = type.follow(At::signature).value_or(type);
  const std::pair place(&entry.unit(), entry.offset());
  if (const auto known = by_entry_.find(place); known != by_entry_.end()) return *known->second;

  Compound compound{.entry = entry.has(At::declaration) ? catalog_.completion_of(entry).value_or(entry) : entry};
  compound.is_named = !plain_name_of(entry).empty();
  compound.name = compound.is_named ? symbols::qualified_name_of(entry) : std::string(name_if_unnamed);
  compound.is_defined = !compound.entry.has(At::declaration) && compound.entry.has(At::byte_size);
  compound.size = compound.entry.number(At::byte_size);
  compound.line = symbols::holder_of(compound.entry, At::decl_line).number(At::decl_line);

  // Nothing says that two types without any name are copies of one.
  const std::string key =
      compound.name.empty() ? fmt::format("{} {}", fmt::ptr(place.first), place.second) : compound.name;
  const auto [found, is_new] = compounds_.try_emplace({key, compound.size, compound.line}, compound);
  if (is_new && compound.is_defined) found->second.home = homes_.home_of(compound.entry);
  by_entry_.emplace(place, &found->second);
  return found->second;
}

bool Build::seems_opaque(const Compound& compound, const Type& alias) {
  if (compound.home == Home::private_header) return true;
  // C++ declares classes ahead wherever it can, and its compilers leave out definitions that they have seen.
  if (compound.home != Home::header || compound.entry.tag() == Tag::class_type) return false;
  if (compound.entry.unit().root().has(At::language) && !symbols::is_in_c(compound.entry)) return false;
  return catalog_.is_incomplete_somewhere(compound.name) ||
         (alias && homes_.file_of(*alias) != homes_.file_of(compound.entry));
}

uint64_t Build::size_of(const Type& type) {
  uint64_t count = 1;
  Type bare = without_typedefs(type);
  if (bare && bare->tag() == Tag::array_type) {
    const Array array = array_of(*bare);
    for (const uint64_t bound : array.bounds) count *= bound;
    bare = without_typedefs(array.element);
  }
  if (!bare) return 0;
  if (is_pointer(bare->tag())) return count * bare->unit().encoding.address_size;
  const Entry entry = bare->follow(At::signature).value_or(*bare);
  return count * (entry.has(At::declaration) ? compound_of(entry).size : entry.number(At::byte_size));
}

}  // namespace binsmith::abi
