#include "diff/elf_sections.h"

#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "diff/leaves.h"
#include "diff/proofs.h"
#include "diff/properties.h"
#include "diff/unified.h"
#include "elf/names.h"
#include "elf/tables.h"

namespace binsmith::diff {
namespace {

using elf::File;
using elf::Section;

// A section's flags are only a claim: the loader goes by the segments.
bool is_mapped(const File& file, const Section& section) {
  return section.is_loaded() || std::ranges::any_of(file.segments(), [&](const elf::Segment& segment) {
           return section.offset < segment.offset
                      ? segment.offset - section.offset < section.bytes.size()
                      : !section.bytes.empty() && section.offset - segment.offset < segment.file_size;
         });
}

// Tables that the linker derives from the code and the symbols.
bool is_derived(const File& file, const Section& section) {
  switch (section.type) {
    case SHT_HASH:
    case SHT_GNU_HASH:
    case SHT_STRTAB:
    case SHT_GNU_versym:
    case SHT_GNU_verdef:
    case SHT_GNU_verneed:
    case SHT_RELR:
    case SHT_GROUP:
    case SHT_SYMTAB_SHNDX:
    case SHT_INIT_ARRAY:
    case SHT_FINI_ARRAY:
    case SHT_REL:
    case SHT_RELA: return true;
    default:
      return section.name.starts_with(".eh_frame") || section.name.starts_with(".gcc_except_table") ||
             (file.header().type != ET_REL && (section.name.starts_with(".got") || section.name.starts_with(".plt") ||
                                               section.name == ".init" || section.name == ".fini"));
  }
}

Properties note_properties(const File& file, const Section& section) {
  Properties properties;
  for (const elf::Note& note : elf::read_notes(file, section)) {
    if (note.is_build_id() && (section.name == ".note.gnu.build-id" || section.name == ".notes")) {
      properties.push_back({Cause::build_id, "build-id", to_hex(note.payload)});
    } else {
      const bool is_version = note.owner == "GNU" && note.type == NT_GNU_GOLD_VERSION;
      properties.push_back({is_version ? Cause::toolchain_version : Cause::data,
                            fmt::format("{} note {}", note.owner, note.type), spell_bytes(note.payload)});
    }
  }
  return properties;
}

// Whatever is not zero around the owners and payloads.
std::string note_padding(const File& file, const Section& section) {
  constexpr ptrdiff_t header_size = 12;
  std::string padding;
  const char* covered = section.bytes.begin();
  for (const elf::Note& note : elf::read_notes(file, section)) {
    padding.append(covered, note.owner.begin() - header_size).append(note.owner.end(), note.payload.begin());
    covered = note.payload.end();
  }
  std::erase(padding.append(covered, section.bytes.end()), '\0');
  return padding;
}

Properties dynamic_properties(const File& file, const Section& section) {
  Properties properties{{Cause::needed_library, "NEEDED", ""}};
  for (const auto& [tag, value, text] : elf::read_dynamic(file, section)) {
    const std::string name = elf::dynamic_tag_name(tag);
    const elf::DynamicValue kind = elf::dynamic_value_kind(tag);
    if (tag == DT_NEEDED) {
      properties.front().value.append(text).push_back('\n');
    } else if (kind == elf::DynamicValue::string) {
      properties.push_back(
          {tag == DT_RPATH || tag == DT_RUNPATH ? Cause::rpath : Cause::string, name, std::string(text)});
    } else {
      properties.push_back(
          {kind == elf::DynamicValue::place ? Cause::layout : Cause::data, name, fmt::format("{:#x}", value)});
    }
  }
  return properties;
}

std::string lines_of(const std::set<std::string_view>& names) {
  std::string lines;
  for (const std::string_view name : names) lines.append(name).push_back('\n');
  return lines;
}

void compare_symbols(const Scope& scope, Both<const File*> files, Both<const Section*> tables, Difference& out) {
  Both<std::set<std::string_view>> exported;
  Both<std::set<std::string_view>> imported;
  for_both([&](Side side) {
    for (const elf::Symbol& symbol : elf::read_symbols(*files[side], *tables[side])) {
      if (!symbol.is_local()) (symbol.is_defined() ? exported : imported)[side].insert(symbol.name);
    }
    return true;
  });
  for (const Side side : sides) {
    std::vector<std::string> only;
    for (const std::string_view name : exported[side]) {
      if (!exported[other(side)].contains(name)) only.emplace_back(name);
    }
    if (!only.empty()) out.add(side == Side::a ? Cause::symbol_removed : Cause::symbol_added, some_of(only));
  }
  if (!scope.options().wants_detail) return;
  out.add_view("exported", unified_diff(scope, {lines_of(exported.a), lines_of(exported.b)}));
  out.add_view("imported", unified_diff(scope, {lines_of(imported.a), lines_of(imported.b)}));
}

std::string strings_of(const Section* section) {
  std::string lines;
  for (const std::string_view text : split(section != nullptr ? section->bytes : "", Bytes("\0", 1)))
    lines += printable(text) + '\n';
  return lines;
}

void compare_entries(const Scope& scope, Both<Properties> properties, Both<Bytes> bytes, Difference& out) {
  PropertyChanges changes = changes_between(std::move(properties));
  std::erase_if(changes, [&](const PropertyChange& change) {
    return change.values.a && change.values.b &&
           add_proofs(prove_build_paths(scope, {*change.values.a, *change.values.b}), out);
  });
  add_changes(scope, changes, "entries", out);
  if (changes.empty() && !bytes.same()) out.add_consequence(Cause::layout, "the same entries, spelled differently");
}

}  // namespace

bool is_debug_section(const File& file, const Section& section) {
  std::string_view name = section.name;
  if (section.type == SHT_REL || section.type == SHT_RELA)
    name = section.info < file.sections().size() ? file.section(section.info).name : "";
  const bool is_symbol_table = file.header().type != ET_REL && (section.type == SHT_SYMTAB || name == ".strtab");
  const bool is_named_so = name.starts_with(".debug_") || name.starts_with(".zdebug_") ||
                           name.starts_with(".gnu_debug") || name == ".gdb_index";
  return (is_symbol_table || is_named_so) && !is_mapped(file, section);
}

void compare_sections(const Scope& scope, Both<const File*> files, Both<const Section*> sections, Difference& out) {
  const Side present = sections.a != nullptr ? Side::a : Side::b;
  const Section& section = *sections[present];
  const bool is_paired = sections.a != nullptr && sections.b != nullptr;
  const Both<Bytes> bytes = sections.map([](const Section* side) { return side != nullptr ? side->bytes : Bytes(); });
  const auto holds_for_both = [&](auto test) {
    return std::ranges::all_of(
        sides, [&](Side side) { return sections[side] == nullptr || test(*files[side], *sections[side]); });
  };
  const auto entries = [&](auto read) {
    using Result = decltype(read(*files.a, section));
    return for_both(
        [&](Side side) { return sections[side] != nullptr ? read(*files[side], *sections[side]) : Result(); });
  };

  // These two point into a string table, so they can change while their bytes do not.
  if (section.type == SHT_DYNAMIC) {
    compare_entries(scope, entries(dynamic_properties), bytes, out);
    return;
  }
  if (is_paired && (section.type == SHT_DYNSYM || (section.type == SHT_SYMTAB && files.a->header().type == ET_REL))) {
    compare_symbols(scope, files, sections, out);
    if (!bytes.same()) out.add_consequence(Cause::layout, "symbols changed or moved");
    return;
  }
  if (is_paired && bytes.same()) return;

  if (section.type == SHT_NOTE) {
    compare_entries(scope, entries(note_properties), bytes, out);
    if (is_paired && !entries(note_padding).same())
      out.add(Cause::unexplained, "the padding between its notes differs");
    return;
  }
  if (section.name == ".comment" &&
      holds_for_both([](const File& file, const Section& side) { return !is_mapped(file, side); })) {
    const Both<std::string> strings = sections.map(strings_of);
    add_changes(scope, {{Cause::toolchain_version, "made by", {strings.a, strings.b}}}, "strings", out);
    return;
  }

  const bool holds_strings =
      (section.flags & SHF_COMPRESSED) == 0 &&
      (section.type == SHT_STRTAB || (section.flags & SHF_STRINGS) != 0 || section.name == ".interp");
  const Cause cause = holds_for_both(is_debug_section) ? Cause::debug_info
                      : section.is_code()              ? Cause::code
                      : holds_strings                  ? Cause::string
                                                       : Cause::data;
  if (!is_paired) {
    out.add(cause, fmt::format("section of {} only in {}", counted(section.size, "byte"), label(present)));
  } else {
    compare_bytes(scope, bytes, cause, out);
    if (holds_strings && scope.options().wants_detail)
      out.unified_diff = unified_diff(scope, {strings_of(sections.a), strings_of(sections.b)});
  }
  if (out.findings.back().cause == cause && cause != Cause::debug_info && is_derived(*files[present], section)) {
    out.findings.back().cause = Cause::layout;
    out.findings.back().role = Role::follows;
  }
}

}  // namespace binsmith::diff
