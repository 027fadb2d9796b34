// The old code stays and may still run, so its units stay too, and each whose code was copied gets a twin for the
// copies. A breakpoint then has two places, of which gdb takes both.
//
// One thing in the old units does change. A patch on x86-64 is five bytes long, and a line or an inlined call often
// begins within them, where a debugger's trap would corrupt the jump. Those rows and calls are taken out.
#include "rewrite/debug/dwarf.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/writer.h"
#include "dwarf/kept_code.h"
#include "dwarf/sections.h"
#include "rewrite/debug/twin.h"

namespace binsmith::rewrite {
namespace {

using namespace dwarf;
using Section = dwarf::Section;

class DwarfUpdater {
 public:
  DwarfUpdater(const DebugInfo& old, const TwinSources& sources)
      : old_(old),
        sections_{content(Section::info),
                  content(Section::abbrev),
                  content(Section::line),
                  std::string(dwarf::read_debug_section(sources.original.file_with_dwarf(), "aranges").bytes()),
                  content(Section::ranges),
                  std::string(sources.loc.bytes()),
                  content(Section::rnglists),
                  std::string(sources.loclists.bytes())} {}

  void add(const Unit& unit, Twin twin) {
    if (twin.entries.empty()) return;
    if (!twin.old_lines.empty()) replace_line_table(unit, twin);
    for (const Entry& call : twin.hidden_calls) hide(call);
    detach_from_dwo(unit);
    twin.entries.front().attributes.push_back({At::stmt_list, sec_offset, sections_.line.size()});
    sections_.line += twin.lines;
    append_unit(twin.entries, unit.encoding.version >= 5 ? 5 : 4, sections_);
  }

  std::map<std::string, std::string> finish() {
    std::map<std::string, std::string> changed;
    auto& [info, abbrev, line, aranges, ranges, loc, rnglists, loclists] = sections_;
    for (const auto& [kind, bytes] : {std::pair("info", &info),
                                      {"abbrev", &abbrev},
                                      {"line", &line},
                                      {"aranges", &aranges},
                                      {"ranges", &ranges},
                                      {"loc", &loc},
                                      {"rnglists", &rnglists},
                                      {"loclists", &loclists}}) {
      if (!bytes->empty()) changed[fmt::format(".debug_{}", kind)] = std::move(*bytes);
    }
    return changed;
  }

 private:
  std::string content(Section section) const { return std::string(old_.reader(section).rest()); }

  // `part` lies in the original's section, of which `copy` starts as a copy.
  std::span<char> counterpart(Bytes part, Section section, std::string& copy) const {
    return part.empty() ? std::span<char>()
                        : std::span(copy).subspan(static_cast<size_t>(part.data() - old_.reader(section).rest().data()),
                                                  part.size());
  }

  // The new table may be longer, so it goes at the end. Macros and type units still use the old one's list of files.
  void replace_line_table(const Unit& unit, const Twin& twin) {
    constexpr char does_nothing = 7;  // DW_LNS_set_basic_block
    const std::span<char> field = counterpart(unit.root().stored(At::stmt_list), Section::info, sections_.info);
    if (field.size() != unit.encoding.offset_size()) throw FormatError("a unit names its line table in an unusual way");
    std::ranges::fill(field, '\0');
    store_raw(field.data(), section_offset(sections_.line.size()));
    std::ranges::fill(counterpart(twin.old_program, Section::line, sections_.line), does_nothing);
    sections_.line += twin.old_lines;
  }

  // The inlined calls in a .dwo file are out of our reach, and gdb uses none whose identifier is not the skeleton's.
  void detach_from_dwo(const Unit& unit) {
    constexpr size_t size = sizeof(uint64_t);
    const bool is_in_header = unit.root().tag() == Tag::skeleton_unit && unit.encoding.version >= 5;
    const Bytes identifier =
        is_in_header ? unit.bytes.since(unit.bytes.offset() - size) : unit.root().stored(At::gnu_dwo_id);
    for (char& byte : counterpart(identifier, Section::info, sections_.info)) byte = static_cast<char>(~byte);
    // Nor does it read a skeleton that has no .dwo file, unless that is called a whole unit.
    if (is_in_header) sections_.abbrev[unit.root().abbreviation().tag_offset] = static_cast<char>(Tag::compile_unit);
  }

  // Leaves it without code, as if it had been optimised away.
  void hide(const Entry& call) {
    const bool is_new_style = call.unit().encoding.version >= 5;
    std::ranges::fill(counterpart(stored_ranges_of(call), is_new_style ? Section::rnglists : Section::ranges,
                                  is_new_style ? sections_.rnglists : sections_.ranges),
                      '\0');
    const std::span<char> size = counterpart(call.stored(At::high_pc), Section::info, sections_.info);
    const bool is_leb128 = !size.empty() && call.find(At::high_pc)->form == udata;
    for (char& byte : size) byte = is_leb128 ? static_cast<char>(byte & 0x80) : '\0';
  }

  const DebugInfo& old_;
  DwarfSections sections_;
};

}  // namespace

std::map<std::string, std::string> updated_dwarf(const Original& original, const Moves& moves) {
  const elf::File& file = original.file_with_dwarf();
  std::vector<std::string> problems;
  const DebugInfo old(read_sections(file), nullptr, problems);
  if (!problems.empty()) throw FormatError("{}", problems.front());
  const TwinSources sources{original, moves, code_of(file), dwarf::read_debug_section(file, "loc"),
                            dwarf::read_debug_section(file, "loclists")};
  DwarfUpdater updater(old, sources);
  constexpr size_t batch_size = 64;
  for (std::span<const Unit> units = old.units(); !units.empty();) {
    std::vector<Twin> twins(std::min(batch_size, units.size()));
    parallel_for(twins.size(), [&](size_t at) { twins[at] = twin_of(units[at], sources); });
    for (size_t at = 0; at < twins.size(); ++at) updater.add(units[at], std::move(twins[at]));
    units = units.subspan(twins.size());
  }
  return updater.finish();
}

std::vector<Address> starts_of_inlined_calls(const Original& original) {
  std::vector<Address> all;
  try {
    std::vector<std::string> problems;
    const DebugInfo info(read_sections(original.file_with_dwarf()), nullptr, problems);
    std::vector<std::vector<Address>> starts(info.units().size());
    parallel_for(starts.size(), [&](size_t at) {
      info.units()[at].walk([&](const Entry& entry, size_t /*depth*/) {
        if (entry.tag() == Tag::inlined_subroutine)
          std::ranges::copy(starts_of(entry, ranges_of(entry)), std::back_inserter(starts[at]));
      });
    });
    for (const std::vector<Address>& own : starts) all.insert(all.end(), own.begin(), own.end());
  } catch (const FormatError&) {
    return {};
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace binsmith::rewrite
