#include "diff/kinds/elf/sections.h"

#include <re2/re2.h>

#include <map>

#include "base/digest.h"
#include "base/text.h"
#include "cuda/nvcc_names.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/properties.h"
#include "diff/evidence/unified.h"
#include "diff/kinds/cuda/fatbin.h"
#include "diff/kinds/elf/go.h"
#include "diff/kinds/elf/links.h"
#include "diff/kinds/elf/provenance.h"
#include "diff/kinds/leaves.h"
#include "elf/names.h"
#include "elf/tables.h"
#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

using elf::File;
using elf::Section;

// A section's flags are only a claim: the loader goes by the segments.
bool is_mapped(const File& file, const Section& section) {
  return section.is_loaded() || std::ranges::any_of(file.segments(), [&](const elf::Segment& segment) {
           if (segment.file_size == 0) return false;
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

bool is_left_to_model(const File& file, const Section& section) {
  if (section.is_loaded())
    return section.type != SHT_NOTE && section.name != ".interp" && !holds_fat_binaries(section) &&
           !holds_go_build_info(section);
  const bool patches_loaded = (section.type == SHT_RELA || (section.type == SHT_REL && !file.is_64_bit())) &&
                              section.info < file.sections().size() && file.section(section.info).is_loaded();
  return file.header().type == ET_REL && (patches_loaded || section.type == SHT_GROUP);
}

// Where code cannot be decoded, a function that only refers to something that moved differs too.
void name_changed_functions(Both<const File*> files, Both<const Section*> sections, Difference& out) {
  const auto functions = for_both([&](Side side) {
    std::map<std::string_view, Bytes> bodies;
    for (const elf::Symbol& symbol : elf::read_fullest_symbols(*files[side])) {
      if (symbol.type != STT_FUNC || symbol.section != sections[side]->index) continue;
      bodies.emplace(symbol.name, clamped(sections[side]->bytes, symbol.value - sections[side]->address, symbol.size));
    }
    return bodies;
  });
  std::vector<std::string> names;
  for (const auto& [name, bytes] : functions.a) {
    if (functions.b.contains(name) && functions.b.at(name) != bytes) names.push_back(symbols::demangle(name));
  }
  if (!names.empty())
    out.findings.back().summary =
        fmt::format("the bytes of {} differ: {}", counted(names.size(), "function"), some_of(names));
}

// Red Hat's compilers and conda-forge's start-up files record how each stretch of code was compiled. Such a note's
// name says how, and its payload only says where the code lies.
bool holds_build_attributes(const File& file, const Section& section) {
  constexpr uint32_t of_a_file = 0x100;
  constexpr uint32_t of_a_function = 0x101;
  return section.name == ".gnu.build.attributes" && !is_mapped(file, section) &&
         std::ranges::all_of(elf::read_notes(file, section), [](const elf::Note& note) {
           return (note.type == of_a_file || note.type == of_a_function) && note.owner.starts_with("GA") &&
                  note.payload.size() <= 2 * sizeof(uint64_t);
         });
}

Properties note_properties(const File& file, const Section& section) {
  const bool are_attributes = holds_build_attributes(file, section);
  Properties properties;
  for (const elf::Note& note : elf::read_notes(file, section)) {
    if (note.is_build_id() && (section.name == ".note.gnu.build-id" || section.name == ".notes")) {
      properties.push_back({Cause::build_id, "build-id", to_hex(note.payload)});
    } else if (note.owner.starts_with("Go") && section.name == ".note.go.buildid") {
      properties.push_back({Cause::build_id, "Go's build id", printable(note.payload)});
    } else if (are_attributes) {
      properties.push_back({Cause::data, "build attribute " + printable(note.owner), "present"});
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

Properties dynamic_properties(const File& file, const Section& section, bool by_model) {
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
      if (by_model && kind != elf::DynamicValue::setting) continue;
      properties.push_back(
          {kind == elf::DynamicValue::setting ? Cause::data : Cause::layout, name, fmt::format("{:#x}", value)});
    }
  }
  return properties;
}

// Each name, with the size of a variable: programs that copy it are built for that size.
using Interface = std::map<std::string, uint64_t>;

std::string interface_text(const Interface& names) {
  std::string lines;
  for (const auto& [name, size] : names)
    lines += size == 0 ? name + '\n' : fmt::format("{}, {}\n", name, counted(size, "byte"));
  return lines;
}

void compare_symbols(const Scope& scope, Both<const File*> files, Both<const Section*> tables, Difference& out) {
  if (tables.a->bytes == tables.b->bytes &&
      files.a->section(tables.a->link).bytes == files.b->section(tables.b->link).bytes)
    return;
  Both<Interface> imported;
  const Both<Interface> exported = for_both([&](Side side) {
    Interface defined;
    for (const elf::Symbol& symbol : elf::read_symbols(*files[side], *tables[side])) {
      if (symbol.is_local()) continue;
      (symbol.is_defined() ? defined : imported[side])
          .emplace(cuda::without_random_names(symbol.name), symbol.type == STT_OBJECT ? symbol.size : 0);
    }
    return defined;
  });
  const bool have_other_hashes =
      exported.a.size() == exported.b.size() && exported
                                                    .map([](const Interface& names) {
                                                      std::multiset<std::string> plain;
                                                      for (const auto& [name, size] : names)
                                                        plain.insert(without_rust_hashes(name));
                                                      return plain;
                                                    })
                                                    .same();
  constexpr size_t most = 6;
  std::vector<std::string> resized;
  for (const Side side : sides) {
    std::vector<std::string> only;
    for (const auto& [name, size] : exported[side]) {
      const auto twin = exported[other(side)].find(name);
      if (twin == exported[other(side)].end()) {
        only.push_back(only.size() < most ? elide_end(symbols::demangle(name), 100) : "");
      } else if (side == Side::a && twin->second != size && tables.a->type == SHT_DYNSYM) {
        resized.push_back(fmt::format("{} ({} → {})", symbols::demangle(name), size, counted(twin->second, "byte")));
      }
    }
    if (!only.empty())
      out.add(side == Side::a ? Cause::symbol_removed : Cause::symbol_added, some_of(only, most)).is_vague =
          have_other_hashes;
  }
  if (!resized.empty())
    out.add(Cause::data, "exported variables changed size: " + some_of(resized),
            "rebuild the programs that use them, or change the soname");
  if (!scope.options().wants_detail) return;
  out.add_view("exported", unified_diff(scope, {interface_text(exported.a), interface_text(exported.b)}));
  out.add_view("imported", unified_diff(scope, {interface_text(imported.a), interface_text(imported.b)}));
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
           add_proofs(prove_replaced_prefix(scope, {*change.values.a, *change.values.b}), out);
  });
  add_changes(scope, changes, "entries", out);
  for (Finding& finding : out.findings) {
    if (finding.cause == Cause::rpath) finding.producer = Producer::linker;
  }
  if (changes.empty() && !bytes.same()) out.add_consequence(Cause::layout, "the same entries, spelled differently");
}

// CMake links with the run path of the build tree, and overwrites that with zeros on installing. Its length remains.
void compare_blanked_room(Both<Bytes> tables, Difference& out) {
  const auto spare = tables.map([](Bytes table) {
    const size_t start = std::min(table.find(Bytes("\0\0\0\0", 4)), table.size());
    return std::min(table.find_first_not_of('\0', start), table.size()) - start;
  });
  if (spare.same() || spare.a == 0 || spare.b == 0) return;
  out.add(Cause::build_path,
          fmt::format("the run path that was blanked on installing left {} → {}", spare.a, counted(spare.b, "zero")))
      .producer = Producer::cmake;
}

}  // namespace

bool is_debug_section(const File& file, const Section& section) {
  std::string_view name = section.name;
  if (section.type == SHT_REL || section.type == SHT_RELA)
    name = section.info < file.sections().size() ? file.section(section.info).name : "";
  const bool is_symbol_table = file.header().type != ET_REL && (section.type == SHT_SYMTAB || name == ".strtab");
  // A program may read any other section out of its own file.
  static const RE2 for_debuggers(
      R"(\.z?debug_(?:abbrev|addr|aranges|[ct]u_index|frame|info|line(?:_str)?|loc(?:lists)?|macinfo|macro|names)"
      R"(|(?:gnu_)?pub(?:names|types)|ranges|rnglists|str(?:_offsets)?|sup|types|gdb_scripts)(?:\.dwo)?)"
      R"(|\.gnu_debug(?:link|altlink|data)|\.gdb_index)",
      RE2::Latin1);
  if (name.starts_with(".gnu.debuglto_")) name.remove_prefix(14);
  const bool is_named_so = (contains(name, "debug") || name == ".gdb_index") && RE2::FullMatch(name, for_debuggers);
  return (is_symbol_table || is_named_so) && !is_mapped(file, section);
}

void compare_sections(const Scope& scope, Both<const File*> files, Both<const Section*> sections, bool by_model,
                      Difference& out) {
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
    const auto read = [&](const File& file, const Section& side) { return dynamic_properties(file, side, by_model); };
    compare_entries(scope, entries(read), by_model ? Both<Bytes>() : bytes, out);
    return;
  }
  const bool is_object = files.a->header().type == ET_REL;
  if (is_paired && (section.type == SHT_DYNSYM || (section.type == SHT_SYMTAB && is_object))) {
    compare_symbols(scope, files, sections, out);
    if (!bytes.same() && !by_model) out.add_consequence(Cause::layout, "symbols changed or moved");
    if (!bytes.same() && by_model && is_object) out.add(Cause::debug_info, "local symbols differ");
    return;
  }
  if (is_paired && holds_fat_binaries(section)) {
    if (!bytes.same()) compare_fatbins(scope, bytes, out);
    return;
  }
  if (by_model && is_paired && section.type == SHT_STRTAB && section.is_loaded()) compare_blanked_room(bytes, out);
  if (by_model && holds_for_both(is_left_to_model)) return;
  if (is_paired && bytes.same()) return;
  if (is_paired && holds_go_build_info(*sections.a) && holds_go_build_info(*sections.b)) {
    compare_go_build_info(scope, bytes, out);
    return;
  }

  if (section.type == SHT_NOTE) {
    const bool are_attributes = is_paired && holds_for_both(holds_build_attributes);
    compare_entries(scope, entries(note_properties), are_attributes ? Both<Bytes>() : bytes, out);
    if (are_attributes && out.findings.empty()) out.add(Cause::debug_info, "the same attributes, of other addresses");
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
  const bool names_symbols = by_model && section.name == ".strtab" && !section.is_loaded();
  const Cause cause = holds_for_both(is_debug_section) || names_symbols ? Cause::debug_info
                      : section.is_code()                               ? Cause::code
                      : holds_strings                                   ? Cause::string
                                                                        : Cause::data;
  if (!is_paired) {
    out.add(cause, fmt::format("section of {} only in {}", counted(section.size, "byte"), label(present)));
  } else {
    // A dump of DWARF's bytes would tell nobody anything.
    if (cause == Cause::debug_info && section.name.ends_with("link")) {
      const Both<Bytes> names = bytes.map(until_nul);
      out.add(cause,
              names.same() ? fmt::format("its debug file {} has other content", names.a)
                           : "its debug file is " + change_text(names),
              "compare the two debug files; most often they need -ffile-prefix-map=$PWD=.");
    } else if (cause == Cause::debug_info) {
      out.add(cause, describe_bytes(bytes));
    } else if (section.name == ".interp" || (section.type == SHT_STRTAB && section.is_loaded())) {
      // The loader follows these paths.
      if (!add_proofs(prove_replaced_prefix(scope, bytes), out)) out.add(cause, describe_bytes(bytes));
    } else {
      compare_bytes(scope, bytes, cause, out);
    }
    if (holds_strings && scope.options().wants_detail)
      out.unified_diff = unified_diff(scope, {strings_of(sections.a), strings_of(sections.b)});
  }
  if (is_paired && section.is_code() && out.findings.back().cause == cause)
    name_changed_functions(files, sections, out);
  if (out.findings.back().cause == cause && cause != Cause::debug_info && is_derived(*files[present], section)) {
    out.findings.back().cause = Cause::layout;
    out.findings.back().role = Role::follows;
  }
}

}  // namespace binsmith::diff
