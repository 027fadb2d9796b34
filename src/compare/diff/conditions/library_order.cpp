#include "diff/conditions/library_order.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "elf/relocations.h"
#include "elf/tables.h"

namespace binsmith::diff {
namespace {

using archive::Member;
using elf::Section;

// Sections whose parts are found by symbols alone, so that no program can tell their order.
constexpr auto unordered_sections = std::to_array<std::string_view>(
    {".text",   ".data",    ".bss",       ".rodata",    ".tdata",   ".tbss",     ".sdata",
     ".sbss",   ".srodata", ".ldata",     ".lbss",      ".lrodata", ".eh_frame", ".gcc_except_table",
     ".sframe", ".note",    ".ARM.exidx", ".ARM.extab", ".toc",     ".opd"});

// Whether `name` is `family`, or that and a dot and more.
bool is_in_family(std::string_view name, std::string_view family) {
  return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == '.');
}

// The list that a section adds to, in words; empty if it is none. Each priority of constructors is a list of its own.
std::string list_of(const Section& section) {
  const auto has_family = [&](std::string_view family) { return is_in_family(section.name, family); };
  if (!section.is_loaded() || section.size == 0 || std::ranges::any_of(unordered_sections, has_family)) return "";
  const bool is_old = has_family(".ctors") || has_family(".dtors");
  const bool constructs = has_family(".ctors") || has_family(".init_array");
  if (!is_old && !constructs && !has_family(".fini_array")) return fmt::format("entries in {}", section.name);
  constexpr uint64_t last = 65535;
  const std::optional<uint64_t> number = parse_number(cut(section.name.substr(1), '.').second);
  const uint64_t priority = !number ? last : is_old ? last - *number : *number;
  return fmt::format("{}{}", constructs ? "constructors" : "destructors",
                     priority == last ? "" : fmt::format(" of priority {}", priority));
}

class Object {
 public:
  explicit Object(Bytes bytes) : file_(bytes) {
    if (const Section* table = file_.find(SHT_SYMTAB)) symbols_ = elf::read_symbols(file_, *table);
    for (const Section& section : file_.sections()) {
      if (section.type != SHT_GROUP) continue;
      Reader in = file_.reader(section.bytes, "section group");
      if (in.u32() != GRP_COMDAT) continue;
      while (!in.at_end()) groups_[in.u32()] = &section;
    }
  }

  const elf::File& file() const { return file_; }
  const std::vector<elf::Symbol>& symbols() const { return symbols_; }

  // Equal for two definitions only if either would do for the other. Empty if that cannot be told.
  std::string fingerprint(const elf::Symbol& symbol) {
    const auto group = groups_.find(symbol.section);
    if (group == groups_.end()) return "";
    const auto [digest, is_new] = digests_.try_emplace(group->second);
    if (is_new) digest->second = digest_of(*group->second);
    if (digest->second.empty()) return "";
    return fmt::format("{} {}+{} {} {}", digest->second, file_.section(symbol.section).name, symbol.value,
                       symbol.binding, symbol.other);
  }

 private:
  std::string digest_of(const Section& group) const {
    std::string text;
    for (Reader in = file_.reader(group.bytes.substr(4), "section group"); !in.at_end();) {
      const Section& section = file_.section(in.u32());
      if (section.is_loaded())
        text += fmt::format("{} {} {} {}\n", section.name, section.flags, section.size, section.bytes);
      if (section.is_loaded() || section.type == SHT_PROGBITS) continue;
      if (section.type != SHT_RELA || !file_.is_64_bit()) return "";
      if (!file_.section(section.info).is_loaded()) continue;
      for (const elf::Relocation& relocation : elf::read_relocations(file_, section)) {
        const std::string target = target_of(relocation, group);
        if (target.empty()) return "";
        text += fmt::format("{} {} {} {}\n", section.name, relocation.offset, relocation.type, target);
      }
    }
    return hex_digest("sha256", text).value_or("");
  }

  // In words that do not depend on the rest of the object. Empty for what is the object's own, such as a static
  // variable.
  std::string target_of(const elf::Relocation& relocation, const Section& group) const {
    if (relocation.symbol >= symbols_.size()) return "";
    const elf::Symbol& symbol = symbols_[relocation.symbol];
    if (!symbol.is_local()) return fmt::format("symbol {}{:+}", symbol.name, relocation.addend);
    if (symbol.section >= file_.sections().size()) return "";
    const Section& section = file_.section(symbol.section);
    if (const auto own = groups_.find(symbol.section); own != groups_.end() && own->second == &group)
      return fmt::format("section {}+{}{:+}", section.name, symbol.value, relocation.addend);
    if ((section.flags & SHF_MERGE) == 0) return "";
    const bool is_by_offset = symbol.type == STT_SECTION;
    const Bytes rest =
        clamped(section.bytes, symbol.value + (is_by_offset ? static_cast<uint64_t>(relocation.addend) : 0));
    const bool is_string = (section.flags & SHF_STRINGS) != 0;
    if (rest.empty() || (is_string && section.entry_size != 1)) return "";
    return fmt::format("constant {}{:+}", to_hex(is_string ? until_nul(rest) : rest.substr(0, section.entry_size)),
                       is_by_offset ? 0 : relocation.addend);
  }

  elf::File file_;
  std::vector<elf::Symbol> symbols_;
  std::unordered_map<uint32_t, const Section*> groups_;  // By the index of a section in one.
  std::unordered_map<const Section*, std::string> digests_;
};

class Census {
 public:
  // Returns a hazard, if this member makes one with an earlier member.
  std::string add(const Member& member, Object object) {
    bool adds_to_list = false;
    for (const Section& section : object.file().sections()) {
      const std::string list = list_of(section);
      if (list.empty()) continue;
      adds_to_list = true;
      const Member* first = lists_.try_emplace(list, &member).first->second;
      if (first != &member) return fmt::format("{} and {} both have {}", first->name, member.name, list);
    }
    for (const elf::Symbol& symbol : object.symbols()) {
      if (symbol.is_local() || !symbol.is_defined()) continue;
      // Even an equal copy brings the rest of its member along, which shows if that has a constructor.
      // No member is ever taken for the compiler's own pointers, as each object that uses one has it.
      const bool brings_list = adds_to_list && !symbol.name.starts_with("DW.ref.");
      const Definition own{&member, brings_list ? "" : object.fingerprint(symbol)};
      const Definition& first = definitions_.try_emplace(std::string(symbol.name), own).first->second;
      if (first.member != &member && (own.fingerprint.empty() || own.fingerprint != first.fingerprint))
        return fmt::format("{} and {} both define {}", first.member->name, member.name, symbol.name);
    }
    return "";
  }

 private:
  struct Definition {
    const Member* member;
    std::string fingerprint;
  };

  std::unordered_map<std::string, const Member*> lists_;
  std::unordered_map<std::string, Definition> definitions_;
};

// LLVM's bitcode, Mach-O and archives, which some linkers take from a library that has no index.
bool may_be_linked(Bytes bytes) {
  return std::ranges::any_of(std::array<Bytes, 4>{"BC\xc0\xde", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "!<"},
                             [&](Bytes magic) { return bytes.starts_with(magic); });
}

}  // namespace

std::string link_order_hazard(const archive::Ar& library, const Budget& clock) {
  std::vector<bool> is_indexed(library.members().size());
  for (const archive::Ar::Symbol& symbol : library.symbols()) is_indexed[symbol.member] = true;
  Census census;
  for (const Member& member : library.members()) {
    clock.check_time();
    const auto unread = [&] { return fmt::format("{} could not be searched for constructors", member.name); };
    if (!library.has_contents() || member.type == archive::MemberType::missing) return unread();
    const Blob content = library.content(member);
    if (!elf::is_elf(content.bytes())) {
      if (is_indexed[member.index] || may_be_linked(content.bytes())) return unread();
      continue;
    }
    try {
      if (std::string hazard = census.add(member, Object(content.bytes())); !hazard.empty()) return hazard;
    } catch (const FormatError&) {
      return unread();
    }
  }
  return "";
}

}  // namespace binsmith::diff
