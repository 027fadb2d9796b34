// The old code stays and may still run, so its units stay too, and each whose code was copied gets a twin for the
// copies. A breakpoint then has two places, of which gdb takes both.
//
// The twin's line table has the old one's header, so files keep their numbers. Its functions and inlined calls refer to
// the old unit for their names. The inlined calls are no luxury: gdb sets one breakpoint for a line in each function
// that it knows, and would miss all but one of the copies of an inlined line.
//
// One thing in the old units does change. A patch on x86-64 is five bytes long, and a line or an inlined call often
// begins within them, where a debugger's trap would corrupt the jump. Those rows and calls are taken out.
#include "rewrite/debug/dwarf.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/writer.h"
#include "rewrite/debug/lines.h"
#include "rewrite/debug/unit_writer.h"
#include "symbols/debug_section.h"
#include "symbols/dwarf/unit_code.h"

namespace binsmith::rewrite {
namespace {

using namespace symbols::dwarf;
using Section = DebugInfo::Section;

// What becomes of one old unit.
struct Twin {
  std::vector<NewEntry> entries;  // None if nothing of the unit moved.
  std::string lines;
  std::string old_lines;  // If its own table must be replaced.
  Bytes old_program;
  std::vector<Entry> hidden_calls;
};

class TwinMaker {
 public:
  TwinMaker(const Original& original, const Moves& moves, const Unit& unit, std::span<const Range> code)
      : original_(original), moves_(moves), unit_(unit), code_(code) {}

  Twin make() {
    const Entry root = unit_.root();
    if (root.tag() != Tag::compile_unit && root.tag() != Tag::skeleton_unit) return {};
    const LineTable table(unit_);
    Sequences old = table.full_sequences();
    std::erase_if(
        old, [&](const FullSequence& rows) { return !is_kept({rows.front().address, rows.back().address}, code_); });
    const Sequences moved = moved_rows(old, moves_);
    if (moved.empty()) return {};
    twin_.lines = table.with_rows(moved);
    if (clear_patches(old, moves_)) twin_.old_lines = table.with_rows(old);
    twin_.old_program = table.program();

    NewEntry& top = twin_.entries.emplace_back(Tag::compile_unit);
    for (const At name : {At::name, At::comp_dir, At::producer}) copy_text(root, name, top);
    copy_number(root, At::language, top);
    for (const FullSequence& rows : moved) top.ranges.push_back({rows.front().address, rows.back().address});
    const std::vector<UnitScope> scopes = read_scopes(unit_, code_);
    scopes.empty() ? add_functions_by_symbol(old) : add_scopes(scopes);
    return std::move(twin_);
  }

 private:
  static void copy_text(const Entry& from, At name, NewEntry& to) {
    if (const Bytes text = from.text(name); !text.empty()) to.attributes.push_back({name, string, 0, text});
  }

  static void copy_number(const Entry& from, At name, NewEntry& to) {
    if (const std::optional<Value> value = from.find(name)) to.attributes.push_back({name, udata, value->number});
  }

  static void copy_reference(const Entry& from, At name, NewEntry& to) {
    const std::optional<Value> value = from.find(name);
    if (!value) return;
    const bool is_in_shared_file = value->form == gnu_ref_alt || value->form == ref_sup4 || value->form == ref_sup8;
    if (is_in_shared_file) return to.attributes.push_back({name, static_cast<Form>(value->form), value->number});
    if (value->form != ref_sig8) to.attributes.push_back({name, ref_addr, from.follow(name).value().offset()});
  }

  std::vector<Range> moved_ranges(std::span<const Range> old) const {
    std::vector<Move> pieces;
    for (const Range& range : old) std::ranges::copy(moves_.of({range.start, range.end}), std::back_inserter(pieces));
    std::ranges::sort(pieces, {}, &Move::address);
    std::vector<Range> ranges;
    for (const Move& piece : pieces) {
      if (piece.size == 0) continue;
      if (ranges.empty() || ranges.back().end < piece.address) ranges.push_back({piece.address, piece.address});
      ranges.back().end = std::max(ranges.back().end, piece.end());
    }
    // A debugger takes the first range for the way in.
    const Address entry = old.empty() ? 0 : moves_.place_of(old.front().start).value_or(0);
    const auto first = std::ranges::upper_bound(ranges, entry, {}, &Range::end);
    if (first != ranges.end()) std::rotate(ranges.begin(), first, first + 1);
    return ranges;
  }

  uint32_t add_entry(uint32_t parent, NewEntry entry) {
    const auto index = static_cast<uint32_t>(twin_.entries.size());
    twin_.entries[parent].children.push_back(index);
    twin_.entries.push_back(std::move(entry));
    return index;
  }

  void name_by_symbol(Address old, NewEntry& entry) const {
    const program::Function* function = original_.program().function_at(old);
    if (function == nullptr || function->symbol.empty()) return;
    entry.attributes.push_back({At::name, string, 0, function->symbol});
    if (function->symbol.starts_with("_Z")) entry.attributes.push_back({At::linkage_name, string, 0, function->symbol});
  }

  void add_scopes(std::span<const UnitScope> scopes) {
    std::vector<uint32_t> twins(scopes.size());  // Zero for none.
    std::set<uint64_t> declared;
    for (size_t index = 0; index < scopes.size(); ++index) {
      const auto& [scope, old, ranges] = scopes[index];
      const bool is_inlined = scope.parent != symbols::no_index;
      if (is_inlined && starts_in_patch(scopes[index])) twin_.hidden_calls.push_back(old);
      NewEntry entry{.tag = old.tag(), .ranges = moved_ranges(ranges)};
      if (entry.ranges.empty() || (is_inlined && twins[scope.parent] == 0)) continue;
      for (const At name : {At::abstract_origin, At::specification}) copy_reference(old, name, entry);
      for (const At name : {At::name, At::linkage_name}) copy_text(old, name, entry);
      // gdb reads a unit for a function's name only if the name is at its top level.
      if (is_inlined && !entry.attributes.empty() && declared.insert(entry.attributes.front().number).second)
        add_entry(0, {Tag::subprogram, entry.attributes});
      if (entry.attributes.empty()) name_by_symbol(ranges.front().start, entry);
      for (const At name : {At::call_file, At::call_line, At::call_column}) copy_number(old, name, entry);
      twins[index] = add_entry(is_inlined ? twins[scope.parent] : 0, std::move(entry));
    }
  }

  bool starts_in_patch(const UnitScope& call) const {
    const std::optional<Value> entry = call.entry.find(At::entry_pc);
    return (entry && entry->form == addr && moves_.patch_at(entry->number) != nullptr) ||
           std::ranges::any_of(call.ranges,
                               [&](const Range& range) { return moves_.patch_at(range.start) != nullptr; });
  }

  // For assembly, and for a unit whose functions are described in a .dwo file.
  void add_functions_by_symbol(const Sequences& old) {
    std::set<const program::Function*> functions;
    for (const FullSequence& rows : old) {
      for (const FullRow& row : std::span(rows).first(rows.size() - 1))
        functions.insert(original_.program().function_at(row.address));
    }
    functions.erase(nullptr);
    for (const program::Function* function : functions) {
      std::vector<Range> parts;
      parts.reserve(function->parts.size());
      for (const program::Extent& part : function->parts) parts.push_back({part.begin, part.end});
      NewEntry entry{.tag = Tag::subprogram, .ranges = moved_ranges(parts)};
      name_by_symbol(function->address(), entry);
      if (!entry.ranges.empty()) add_entry(0, std::move(entry));
    }
  }

  const Original& original_;
  const Moves& moves_;
  const Unit& unit_;
  std::span<const Range> code_;
  Twin twin_;
};

class DwarfUpdater {
 public:
  DwarfUpdater(const elf::File& file, const DebugInfo& old)
      : old_(old),
        sections_{content(Section::info),   content(Section::abbrev),
                  content(Section::line),   std::string(symbols::read_debug_section(file, "aranges").bytes()),
                  content(Section::ranges), content(Section::rnglists)} {}

  void add(const Unit& unit, Twin twin) {
    if (twin.entries.empty()) return;
    if (!twin.old_lines.empty()) replace_line_table(unit, twin);
    for (const Entry& call : twin.hidden_calls) hide(call);
    twin.entries.front().attributes.push_back({At::stmt_list, sec_offset, sections_.line.size()});
    sections_.line += twin.lines;
    append_unit(twin.entries, unit.encoding.version >= 5 ? 5 : 4, sections_);
  }

  void write(ElfWriter& out) {
    auto& [info, abbrev, line, aranges, ranges, rnglists] = sections_;
    for (const auto& [kind, bytes] : {std::pair("info", &info),
                                      {"abbrev", &abbrev},
                                      {"line", &line},
                                      {"aranges", &aranges},
                                      {"ranges", &ranges},
                                      {"rnglists", &rnglists}}) {
      if (bytes->empty()) continue;
      out.rename_section(fmt::format(".zdebug_{}", kind), fmt::format(".debug_{}", kind));
      out.set_unloaded_section(fmt::format(".debug_{}", kind), std::move(*bytes));
    }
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

void update_dwarf(const Original& original, const Moves& moves, ElfWriter& out) {
  std::vector<std::string> problems;
  const DebugInfo old(original.file(), nullptr, problems);
  if (!problems.empty()) throw FormatError("{}", problems.front());
  const std::vector<Range> code = code_of(original.file());
  DwarfUpdater updater(original.file(), old);
  constexpr size_t batch_size = 64;
  for (std::span<const Unit> units = old.units(); !units.empty();) {
    std::vector<Twin> twins(std::min(batch_size, units.size()));
    parallel_for(twins.size(), [&](size_t at) { twins[at] = TwinMaker(original, moves, units[at], code).make(); });
    for (size_t at = 0; at < twins.size(); ++at) updater.add(units[at], std::move(twins[at]));
    units = units.subspan(twins.size());
  }
  updater.write(out);
}

}  // namespace binsmith::rewrite
