#include "diff/kinds/elf/sources.h"

#include "base/text.h"
#include "diff/walk/debug_shelf.h"
#include "dwarf/sections.h"
#include "elf/tables.h"
#include "program/image.h"
#include "symbols/source_map.h"

namespace binsmith::diff {
namespace {

// Fedora keeps the names of a stripped program's functions in it, as a small compressed debug file.
std::optional<symbols::DebugFile> embedded_debug_file(const elf::File& program, Budget& budget) {
  const elf::Section* section = program.find(".gnu_debugdata");
  if (section == nullptr) return {};
  const Blob content = Item(Blob(nullptr, section->bytes), budget).unpacked().blob();
  return symbols::DebugFile{"", content, elf::File(content.bytes())};
}

}  // namespace

Sources::Sources(const Scope& scope, Side side, const elf::File& program) : program_(program) {
  try {
    const std::string_view name = scope.members[side] != nullptr ? scope.members[side]->name : scope.job->inputs[side];
    if (!symbols::has_debug_information(program) && scope.debug_shelf != nullptr)
      separate_ = scope.debug_shelf->debug_file_of(side, program, name);
    if (program.find(SHT_SYMTAB) == nullptr) {
      if (!separate_ && !symbols::has_debug_information(program))
        separate_ = embedded_debug_file(program, scope.budget(side));
      read_names();
    }
  } catch (const Error&) {
    names_.clear();
  }
  has_lines_ = symbols::has_debug_information(fullest());
}

void Sources::read_names() {
  for (const elf::Symbol& symbol : elf::read_symbols(fullest(), SHT_SYMTAB)) {
    const Address thumb_bit = program_.header().machine == EM_ARM && symbol.type == STT_FUNC ? 1 : 0;
    const bool is_a_thing = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_OBJECT;
    if (is_a_thing && symbol.is_defined() && !symbol.name.empty())
      names_.emplace_back(symbol.value & ~thumb_bit, symbol.name);
  }
  if (names_.empty() && symbols::has_debug_information(fullest())) {
    const symbols::SourceMap map = symbols::read_source_map(fullest(), "", {});
    for (const symbols::SourceFunction& function : map.functions) kept_names_.push_back(function.symbol);
    uint32_t last = symbols::no_index;
    for (auto [address, scope] : map.scope_rows) {
      while (scope != symbols::no_index && map.scopes[scope].parent != symbols::no_index)
        scope = map.scopes[scope].parent;
      if (std::exchange(last, scope) != scope && scope != symbols::no_index)
        names_.emplace_back(address, kept_names_[map.scopes[scope].function]);
    }
  }
  std::ranges::sort(names_, {},
                    [](const auto& name) { return std::tuple(name.first, name.second.size(), name.second); });
}

std::string_view Sources::name_at(Address address) const {
  const auto found = std::ranges::lower_bound(names_, address, {}, [](const auto& name) { return name.first; });
  return found != names_.end() && found->first == address ? found->second : "";
}

std::string Sources::line_at(const program::Image& image, Address address) const {
  const std::scoped_lock lock(mutex_);
  const program::Region* region = has_lines_ ? image.region_at(address) : nullptr;
  if (region == nullptr) return {};
  try {
    if (!lines_) lines_.emplace(fullest());
    const std::optional<dwarf::SourceLine> line = lines_->line_at(
        image.is_object() ? dwarf::object_address(region->section->index, address - region->extent.begin) : address);
    return line ? fmt::format("{}:{}", printable(elide_start(base_name(line->path), 60)), line->line) : "";
  } catch (const Error&) {
    has_lines_ = lines_.has_value();
    return {};
  }
}

}  // namespace binsmith::diff
