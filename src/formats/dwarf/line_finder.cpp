#include "dwarf/line_finder.h"

#include <algorithm>

#include "dwarf/kept_code.h"

namespace binsmith::dwarf {
namespace {

// Boot code may be linked at address 0, which is also where a linker leaves what it discarded. A claim to that address
// is believed if it has no rival.
template <typename Claim, typename Start>
void drop_rivals_for_zero(std::vector<Claim>& claims, Start start) {
  if (std::ranges::count(claims, 0U, start) > 1)
    std::erase_if(claims, [&](const Claim& claim) { return start(claim) == 0; });
}

}  // namespace

LineFinder::LineFinder(const elf::File& file)
    : info_(read_sections(file, {Section::info, Section::abbrev, Section::str, Section::str_offsets, Section::line,
                                 Section::line_str, Section::addr, Section::ranges, Section::rnglists})) {
  if (file.header().type != ET_REL) code_ = code_of(file);
  std::vector<UnitRange> all;
  for (const Unit& unit : info_.units()) {
    for (const Range range : ranges_of(unit.root())) {
      if (is_real(range)) all.push_back({range, &unit});
    }
  }
  if (code_) drop_rivals_for_zero(all, [](const UnitRange& range) { return range.start; });
  // Each unit that has an inline function may describe the one copy that was kept. The first wins.
  std::ranges::stable_sort(all, {}, &Range::start);
  for (const UnitRange& range : all) {
    if (ranges_.empty() || range.end > ranges_.back().end) ranges_.push_back(range);
  }
}

bool LineFinder::is_real(Range range) const {
  if (!code_) return range.start < range.end;
  if (range.start != 0) return is_kept(range, *code_);
  return !code_->empty() && code_->front().start == 0 && range.end > 0 && range.end <= code_->front().end;
}

const LineFinder::UnitLines& LineFinder::lines_of(const Unit& unit) {
  if (const auto known = lines_.find(&unit); known != lines_.end()) return known->second;
  LineTable table(unit);
  std::vector<Sequence> sequences = table.sequences();
  std::erase_if(sequences, [&](const Sequence& rows) { return !is_real({rows.front().address, rows.back().address}); });
  if (code_) drop_rivals_for_zero(sequences, [](const Sequence& rows) { return rows.front().address; });
  return lines_.emplace(&unit, UnitLines{std::move(table), std::move(sequences)}).first->second;
}

std::optional<SourceLine> LineFinder::line_at(uint64_t address) {
  const auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
  if (range == ranges_.end() || address < range->start) return std::nullopt;
  const UnitLines& lines = lines_of(*range->unit);
  for (const Sequence& rows : lines.sequences) {
    if (address < rows.front().address || address >= rows.back().address) continue;
    const Position position = std::ranges::upper_bound(rows, address, {}, &LineRow::address)[-1].position;
    std::string path = lines.table.path_of(position.file);
    if (position.line == 0 || path.empty()) break;
    return SourceLine{std::move(path), position.line};
  }
  return std::nullopt;
}

}  // namespace binsmith::dwarf
