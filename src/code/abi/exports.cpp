#include "abi/exports.h"

#include <algorithm>
#include <map>

#include "dwarf/sections.h"
#include "elf/tables.h"
#include "elf/versions.h"

namespace binsmith::abi {
namespace {

constexpr uint16_t hidden_version = 0x8000;

bool is_exported(const elf::Symbol& symbol) {
  const int visibility = ELF64_ST_VISIBILITY(symbol.other);
  return symbol.is_defined() && !symbol.is_local() && symbol.section != SHN_ABS && visibility != STV_HIDDEN &&
         visibility != STV_INTERNAL;
}

std::optional<uint64_t> address_in_debug_information(const elf::File& file, const elf::Symbol& symbol) {
  if (symbol.type != STT_FUNC && symbol.type != STT_OBJECT) return {};
  if (file.header().type == ET_REL)
    return symbol.type == STT_FUNC ? std::optional(dwarf::object_address(symbol.section, symbol.value)) : std::nullopt;
  const bool may_be_thumb = file.header().machine == EM_ARM && symbol.type == STT_FUNC;
  return may_be_thumb ? symbol.value & ~uint64_t{1} : symbol.value;
}

// By name.
std::vector<Export> exports_of(const elf::File& file) {
  const elf::Section* table = file.find(file.header().type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM);
  if (table == nullptr) return {};
  std::map<uint16_t, std::string_view> versions;
  for (const elf::Version& version : read_defined_versions(file)) {
    if (version.index > VER_NDX_GLOBAL) versions.emplace(version.index, version.name);
  }
  const elf::Section* version_table = file.find(SHT_GNU_versym);
  Reader indices = file.reader(version_table != nullptr ? version_table->bytes : Bytes(), "symbol versions");

  std::vector<Export> exports;
  for (const elf::Symbol& symbol : read_symbols(file, *table)) {
    const uint16_t index = indices.at_end() ? 0 : indices.u16();
    if (!is_exported(symbol)) continue;
    const auto version = versions.find(static_cast<uint16_t>(index & ~hidden_version));
    exports.push_back({.name = symbol.name,
                       .version = version != versions.end() ? version->second : "",
                       .address = address_in_debug_information(file, symbol),
                       .is_function = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC,
                       .is_weak = symbol.binding != STB_GLOBAL,
                       .is_default_version = (index & hidden_version) == 0});
  }
  std::ranges::stable_sort(exports, {}, &Export::name);
  for (size_t i = 1; i < exports.size(); ++i) {
    if (exports[i].name == exports[i - 1].name)
      exports[i].has_other_versions = exports[i - 1].has_other_versions = true;
  }
  return exports;
}

}  // namespace

std::vector<std::pair<Export, Export>> common_exports(const elf::File& before, const elf::File& after) {
  constexpr ptrdiff_t most_versions = 64;
  const std::vector<Export> offered = exports_of(after);
  std::vector<std::pair<Export, Export>> pairs;
  for (const Export& old : exports_of(before)) {
    const auto named = std::ranges::equal_range(offered, old.name, {}, &Export::name);
    const auto end = named.begin() + std::min(std::ssize(named), most_versions);
    auto found = std::ranges::find(named.begin(), end, old.version, &Export::version);
    // Some libraries rename their one version with each release.
    if (found == end && old.is_default_version)
      found = std::ranges::find_if(named.begin(), end, &Export::is_default_version);
    if (found != end && found->is_function == old.is_function) pairs.emplace_back(old, *found);
  }
  std::ranges::stable_sort(pairs, {}, [](const auto& pair) {
    return std::tuple(pair.first.is_weak, pair.first.name.starts_with("__"), pair.first.name.size());
  });
  return pairs;
}

}  // namespace binsmith::abi
