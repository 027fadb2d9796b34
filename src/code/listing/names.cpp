#include "listing/names.h"

#include <fmt/core.h>

#include "base/text.h"
#include "elf/tables.h"
#include "program/image.h"
#include "symbols/demangle.h"

namespace binsmith::listing {
namespace {

std::string with_offset(std::string name, uint64_t offset) {
  return offset == 0 ? std::move(name) : fmt::format("{}+{:#x}", name, offset);
}

std::string as_literal(std::string_view text) {
  constexpr size_t longest = 48;
  std::string literal = elide_end(valid_utf8(text.substr(0, 4 * longest + 1)), longest);
  literal = replace_all(replace_all(replace_all(literal, "\"", "\\\""), "\n", "\\n"), "\t", "\\t");
  return fmt::format("\"{}\"", literal);
}

// The slot of an indirect function has no symbol, only the address of the code that chooses its implementation.
const program::Function* resolver_behind(const program::Program& program, const program::Function& stub) {
  for (const program::Reference& reference : program.body_of(stub).references) {
    const program::Relocation* slot = program.image().relocation_at(reference.target);
    if (reference.use == isa::Use::access && slot != nullptr)
      return program.function_at(static_cast<Address>(slot->addend));
  }
  return nullptr;
}

}  // namespace

Names::Names(const program::Program& program, const elf::File* debug_file) : program_(program) {
  const elf::Section* table = debug_file == nullptr ? nullptr : debug_file->find(SHT_SYMTAB);
  if (table == nullptr || debug_file->header().type == ET_REL) return;
  for (const elf::Symbol& symbol : read_symbols(*debug_file, *table)) {
    const bool is_wanted = symbol.type == STT_FUNC || symbol.type == STT_OBJECT;
    if (is_wanted && symbol.is_defined() && !symbol.name.empty()) stripped_.emplace(symbol.value, symbol.name);
  }
}

std::string_view Names::symbol_of(const program::Function& function) const {
  if (!function.symbol.empty()) return function.symbol;
  const auto found = stripped_.find(function.address());
  return found == stripped_.end() ? std::string_view() : found->second;
}

std::string Names::name_of(const program::Function& function) const {
  const std::string_view symbol = symbol_of(function);
  return symbol.empty() ? fmt::format("sub_{:x}", program_.shown(function.address())) : symbols::demangle(symbol);
}

std::string Names::name_at(Address address) const {
  using enum program::Program::Place::Kind;
  const program::Program::Place place = program_.place_of(address);
  if (!place.name.empty()) {
    switch (place.kind) {
      case symbol: return with_offset(symbols::demangle(place.name), place.offset);
      case stub: return symbols::demangle(place.name) + "@plt";
      case slot: return symbols::demangle(place.name) + "@got";
      case string: return with_offset(as_literal(place.name), place.offset);
      case section:
      case unknown: break;
    }
  }
  if (const auto found = stripped_.find(address); found != stripped_.end()) return symbols::demangle(found->second);
  const program::Function* function = program_.function_at(address);
  if (function != nullptr && function->is_stub) {
    if (const program::Function* resolver = resolver_behind(program_, *function)) return name_of(*resolver) + "@plt";
  }
  if (function != nullptr && function->parts.front().contains(address))
    return with_offset(name_of(*function), address - function->address());
  return place.kind == section ? with_offset(std::string(place.name), place.offset) : "";
}

}  // namespace binsmith::listing
