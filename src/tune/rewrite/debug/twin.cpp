// A twin's line table has the old one's header, so files keep their numbers. Its functions, blocks and variables refer
// to their old entries for names and types, and have only their addresses anew. Frames and registers are the same in a
// copy, so a variable's expressions serve as they are.
//
// None of this is a luxury. gdb sets one breakpoint for a line in each block that it knows, and would miss all but one
// copy of an inlined line. And it turns a conditional breakpoint off wherever it lacks the condition's variables.
#include "rewrite/debug/twin.h"

#include <algorithm>
#include <set>

#include "dwarf/kept_code.h"
#include "rewrite/debug/lines.h"
#include "symbols/source/names.h"

namespace binsmith::rewrite {
namespace {

using namespace dwarf;

class TwinMaker {
 public:
  TwinMaker(const Unit& unit, const TwinSources& sources) : unit_(unit), sources_(sources), moves_(sources.moves) {}

  Twin make() {
    const Entry root = unit_.root();
    if (root.tag() != Tag::compile_unit && root.tag() != Tag::skeleton_unit) return {};
    const LineTable table(unit_);
    Sequences old = table.full_sequences();
    std::erase_if(old, [&](const FullSequence& rows) {
      return !is_kept({rows.front().address, rows.back().address}, sources_.code);
    });
    const Sequences moved = moved_rows(old, moves_);
    if (moved.empty()) return {};
    twin_.lines = table.with_rows(moved);

    NewEntry& top = twin_.entries.emplace_back(Tag::compile_unit);
    for (const At name : {At::name, At::comp_dir, At::producer}) copy_text(root, name, top);
    copy_number(root, At::language, top);
    if (root.find(At::addr_base)) top.attributes.push_back({At::addr_base, sec_offset, unit_.addresses_base});
    for (const FullSequence& rows : moved) top.ranges.push_back({rows.front().address, rows.back().address});
    add_entries();
    if (twin_.entries.size() == 1) add_functions_by_symbol(old);

    if (clear_patches(old, moves_)) twin_.old_lines = table.with_rows(old);
    twin_.old_program = table.program();
    return std::move(twin_);
  }

 private:
  static void copy_text(const Entry& from, At name, NewEntry& to) {
    if (const Bytes text = from.text(name); !text.empty()) to.attributes.push_back({name, string, 0, text});
  }

  static void copy_number(const Entry& from, At name, NewEntry& to) {
    if (const std::optional<Value> value = from.find(name)) to.attributes.push_back({name, udata, value->number});
  }

  void copy_reference(const Entry& from, At name, NewEntry& to) const {
    const std::optional<Value> value = can_refer_ ? from.find(name) : std::nullopt;
    if (!value) return;
    const uint64_t form = value->form;
    if (form == gnu_ref_alt || form == ref_sup4 || form == ref_sup8 || form == ref_sig8)
      return to.attributes.push_back({name, static_cast<Form>(form), value->number});
    to.attributes.push_back({name, ref_addr, from.follow(name).value().offset()});
  }

  // A variable whose expression cannot serve here is shown as optimised out.
  void copy_location(const Entry& from, At name, NewEntry& to) const {
    const std::optional<Value> value = from.find(name);
    if (!value) return;
    const uint64_t form = value->form;
    if (form != sec_offset && form != loclistx && form != data4 && form != data8)
      return to.attributes.push_back({name, exprloc, 0, is_portable(value->bytes, unit_.encoding) ? value->bytes : ""});
    NewEntry::Attribute& list = to.attributes.emplace_back(name, sec_offset);
    const Blob& section = unit_.encoding.version >= 5 ? sources_.loclists : sources_.loc;
    for (const auto& [code, expression] : read_locations(unit_, *value, section.bytes())) {
      if (!is_kept(code, sources_.code) || !is_portable(expression, unit_.encoding)) continue;
      for (const Range& range : moved_ranges({&code, 1})) list.locations.push_back({range, expression});
    }
    if (list.locations.empty()) list.form = exprloc;
  }

  std::vector<Range> moved_ranges(std::span<const Range> old) const {
    std::vector<Move> pieces;
    for (const Range& range : old) std::ranges::copy(moves_.of({range.start, range.end}), std::back_inserter(pieces));
    unit_.info->pay_for(pieces.size());
    std::ranges::sort(pieces, {}, &Move::address);
    std::vector<Range> ranges;
    for (const Move& piece : pieces) {
      if (piece.size == 0) continue;
      if (ranges.empty() || ranges.back().end < piece.address) ranges.push_back({piece.address, piece.address});
      ranges.back().end = std::max(ranges.back().end, piece.end());
    }
    return ranges;
  }

  // A debugger takes the first for the way in.
  std::vector<Range> moved_scope(std::span<const Range> old) const {
    std::vector<Range> ranges = moved_ranges(old);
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

  static void name_by_symbol(std::string_view symbol, NewEntry& entry) {
    if (!symbol.empty()) entry.attributes.push_back({At::name, string, 0, symbol});
    if (symbol.starts_with("_Z")) entry.attributes.push_back({At::linkage_name, string, 0, symbol});
  }

  void add_entries() {
    std::vector<uint32_t> enclosing = {0};  // By depth, the twin of the scope that entries lie in. Zero for none.
    unit_.walk([&](const Entry& old, size_t depth) {
      enclosing.resize(depth + 1);
      const Tag tag = old.tag();
      // A function that is defined within another is not part of its code.
      const uint32_t parent = tag == Tag::subprogram ? 0 : enclosing.back();
      const bool is_scope = tag == Tag::subprogram || tag == Tag::inlined_subroutine || tag == Tag::lexical_block;
      enclosing.push_back(is_scope ? add_scope(old, parent) : tag == Tag::gnu_formal_parameter_pack ? parent : 0);
      if ((tag != Tag::variable && tag != Tag::formal_parameter) || parent == 0 || !can_refer_) return;
      NewEntry variable{tag, {{At::abstract_origin, ref_addr, old.offset()}}};
      copy_location(old, At::location, variable);
      add_entry(parent, std::move(variable));
    });
  }

  // Returns its twin, or zero.
  uint32_t add_scope(const Entry& old, uint32_t parent) {
    std::vector<Range> ranges = ranges_of(old);
    std::erase_if(ranges, [&](const Range& range) { return !is_kept(range, sources_.code); });
    const bool is_inlined = old.tag() == Tag::inlined_subroutine;
    if (is_inlined && starts_in_patch(old, ranges)) twin_.hidden_calls.push_back(old);
    NewEntry entry{.tag = old.tag(), .ranges = moved_scope(ranges)};
    if (entry.ranges.empty() || (parent == 0 && old.tag() != Tag::subprogram)) return 0;

    for (const At name : {At::abstract_origin, At::specification}) copy_reference(old, name, entry);
    if (can_refer_) {
      for (const At name : {At::name, At::linkage_name}) copy_text(old, name, entry);
    }
    // The name may lie in a file that dwz shared out.
    const program::Function* function = sources_.original.program().function_at(ranges.front().start);
    if (entry.attributes.empty() && old.tag() != Tag::lexical_block)
      name_by_symbol(symbols::identify(old).symbol, entry);
    if (entry.attributes.empty() && parent == 0 && function != nullptr)
      name_by_symbol(sources_.original.name_of(*function), entry);
    // gdb reads a unit for a function's name only if the name is at its top level.
    if (is_inlined && !entry.attributes.empty() &&
        declared_.emplace(entry.attributes.front().number, entry.attributes.front().text).second)
      add_entry(0, {Tag::subprogram, entry.attributes});
    copy_reference(old, At::type, entry);
    copy_location(old, At::frame_base, entry);
    for (const At name : {At::call_file, At::call_line, At::call_column}) copy_number(old, name, entry);
    if (old.number(At::prototyped) != 0) entry.attributes.push_back({At::prototyped, flag_present});
    return add_entry(parent, std::move(entry));
  }

  bool starts_in_patch(const Entry& call, std::span<const Range> ranges) const {
    return std::ranges::any_of(starts_of(call, ranges),
                               [&](Address start) { return moves_.patch_at(start) != nullptr; });
  }

  // For assembly, and for a unit whose functions are described in a .dwo file.
  void add_functions_by_symbol(const Sequences& old) {
    std::set<const program::Function*> functions;
    for (const FullSequence& rows : old) {
      for (const FullRow& row : std::span(rows).first(rows.size() - 1))
        functions.insert(sources_.original.program().function_at(row.address));
    }
    functions.erase(nullptr);
    for (const program::Function* function : functions) {
      std::vector<Range> parts;
      parts.reserve(function->parts.size());
      for (const program::Extent& part : function->parts) parts.push_back({part.begin, part.end});
      NewEntry entry{.tag = Tag::subprogram, .ranges = moved_scope(parts)};
      name_by_symbol(sources_.original.name_of(*function), entry);
      if (!entry.ranges.empty()) add_entry(0, std::move(entry));
    }
  }

  const Unit& unit_;
  const TwinSources& sources_;
  const Moves& moves_;
  // gdb 13 cannot follow a reference into another unit if the file has DWARF 4's type units.
  const bool can_refer_ = unit_.info->reader(dwarf::Section::types).at_end();
  std::set<std::pair<uint64_t, Bytes>> declared_;
  Twin twin_;
};

}  // namespace

std::vector<Address> starts_of(const Entry& call, std::span<const Range> ranges) {
  std::vector<Address> starts(ranges.size());
  std::ranges::transform(ranges, starts.begin(), &Range::start);
  if (const std::optional<Value> entry = call.find(At::entry_pc); entry && entry->form == addr)
    starts.push_back(entry->number);
  return starts;
}

Twin twin_of(const Unit& unit, const TwinSources& sources) { return TwinMaker(unit, sources).make(); }

}  // namespace binsmith::rewrite
