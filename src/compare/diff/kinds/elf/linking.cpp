#include "diff/kinds/elf/linking.h"

#include <re2/re2.h>

#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "cuda/nvcc_names.h"
#include "elf/relocations.h"
#include "elf/tables.h"
#include "isa/semantics.h"

namespace binsmith::diff {
namespace {

// With -ffunction-sections and -fdata-sections, a section is named after the symbol that it holds. One that holds no
// named item, such as a jump table or an exception table, is named after its function.
class SectionOwners {
 public:
  explicit SectionOwners(std::span<const elf::Symbol> table) {
    static const RE2 mere_label(R"(|\.L.*|\$[dx].*|GCC_except_table\d+)", RE2::Latin1);
    for (const elf::Symbol& symbol : table) {
      if (!symbol.is_defined() || symbol.type == STT_SECTION || RE2::FullMatch(symbol.name, mere_label)) continue;
      held_[symbol.section].push_back(symbol.name);
      if (symbol.type == STT_FUNC) functions_.insert(symbol.name);
    }
  }

  bool owns(std::string_view name, uint32_t section) const {
    const auto held = held_.find(section);
    if (held == held_.end()) return functions_.contains(name);
    return std::ranges::any_of(held->second, [&](std::string_view symbol) {
      return symbol == name || (symbol.starts_with(name) && symbol.substr(name.size()).starts_with(".cold"));
    });
  }

 private:
  std::unordered_map<uint32_t, std::vector<std::string_view>> held_;
  std::unordered_set<std::string_view> functions_;
};

// A linker script places a section by its name, so a function that moves from .text to .init.text has changed. But the
// name of a local owner may change harmlessly. So a section's role is its name without that, or the alignment of
// strings: of ".text.unlikely.parse", it is ".text.unlikely.*".
std::vector<std::string> section_roles(const elf::File& file, std::span<const elf::Symbol> table) {
  static const RE2 compilers_own(R"((?:\.rela)?\.(?:l?text|l?rodata|l?data|l?bss|tdata|tbss|gcc_except_table)\..*)",
                                 RE2::Latin1);
  static const RE2 made_up_end(R"(\.str\d+\.\d+$|\.\.L.*)", RE2::Latin1);
  const SectionOwners owners(table);
  std::vector<std::string> roles;
  for (const elf::Section& section : file.sections()) {
    std::string name(section.name);
    if (RE2::FullMatch(name, compilers_own)) {
      RE2::Replace(&name, made_up_end, "");
      const uint32_t subject = section.type == SHT_RELA ? section.info : section.index;
      size_t dot = name.find('.', 1);
      while (dot != std::string::npos && !owners.owns(std::string_view(name).substr(dot + 1), subject))
        dot = name.find('.', dot + 1);
      if (dot != std::string::npos) name = name.substr(0, dot) + ".*";
    }
    roles.push_back(cuda::without_random_names(cuda::without_temp_names(name)));
  }
  return roles;
}

class LinkingSpeller {
 public:
  LinkingSpeller(const ProgramPair& programs, Side side)
      : programs_(programs), side_(side), image_(programs.graph(side).program().image()), file_(image_.file()) {
    if (image_.is_object() && file_.find(SHT_SYMTAB) != nullptr)
      symbols_ = elf::read_symbols(file_, *file_.find(SHT_SYMTAB));
    roles_ = section_roles(file_, symbols_);
  }

  Properties run() {
    for (const elf::Section& section : file_.sections()) add_section(section);
    for (const auto& [name, count] : counts_) add(name, count > 0 ? std::to_string(count) : "");
    if (!image_.is_object()) return std::move(properties_);
    const bool has_halves = isa::semantics_of(image_.machine()).convention().builds_addresses_in_steps;
    for (const Node& node : programs_.graph(side_).nodes()) {
      const bool is_code = node.kind == Node::Kind::function || node.kind == Node::Kind::cold_part;
      if (node.region == nullptr || (!is_code && node.kind != Node::Kind::data)) continue;
      add("section of " + place(node.address), roles_[node.region->section->index]);
      if (is_code && has_halves) add_shared_targets(node);
    }
    return std::move(properties_);
  }

 private:
  void add(std::string name, std::string value) {
    properties_.push_back({Cause::layout, std::move(name), std::move(value)});
  }
  std::string place(Address address) const { return programs_.identity(side_, address); }

  void add_section(const elf::Section& section) {
    const std::string& role = roles_[section.index];
    const bool patches_loaded =
        section.type == SHT_RELA && section.info < file_.sections().size() && file_.section(section.info).is_loaded();
    if (section.is_loaded() || patches_loaded || section.type == SHT_GROUP) counts_.try_emplace("section " + role);
    if (!image_.is_object()) return;
    if (section.type == SHT_NOBITS) counts_["size of " + role] += section.size;
    if (section.address != 0) add("address of " + role, fmt::format("{:#x}", section.address));
    if (patches_loaded) add_relocations(section);
  }

  void add_relocations(const elf::Section& table) {
    uint64_t& by_section = counts_["relocations against sections in " + roles_[table.info]];
    for (const elf::Relocation& relocation : elf::read_relocations(file_, table)) {
      // Where strings are merged, the addend of a section picks a string, and that of a symbol a byte within one.
      if (relocation.symbol < symbols_.size() && symbols_[relocation.symbol].type == STT_SECTION) ++by_section;
      // The model sees only the part that fits in the field. A linker refuses what does not fit.
      if (!std::in_range<int32_t>(relocation.addend))
        add("addend at " + place(image_.address_of(file_.section(table.info)) + relocation.offset),
            std::to_string(relocation.addend));
    }
  }

  // AArch64 builds an address from a page and an offset, each with a relocation. The model sees only their sum, in a
  // layout in which neighbours share a page. In the linker's they may not, so each half must keep its mate.
  void add_shared_targets(const Node& code) {
    const std::span<const program::Relocation> all = image_.relocations();
    std::map<Address, size_t> numbers;
    std::string pattern;
    for (auto next = std::ranges::lower_bound(all, code.address, {}, &program::Relocation::at);
         next != all.end() && next->at < code.address + code.size; ++next) {
      if (next->target) pattern += fmt::format("{} ", numbers.try_emplace(*next->target, numbers.size()).first->second);
    }
    add("targets of the relocations in " + place(code.address), pattern);
  }

  const ProgramPair& programs_;
  Side side_;
  const program::Image& image_;
  const elf::File& file_;
  std::vector<elf::Symbol> symbols_;  // Only of an object.
  std::vector<std::string> roles_;
  std::map<std::string, uint64_t> counts_;
  Properties properties_;
};

}  // namespace

Properties linking_properties(const ProgramPair& programs, Side side) { return LinkingSpeller(programs, side).run(); }

}  // namespace binsmith::diff
