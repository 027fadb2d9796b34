#include "rewrite/debug/lines.h"

#include <algorithm>

namespace binsmith::rewrite {

using dwarf::FullRow;
using dwarf::FullSequence;

// An instruction takes its rows along. What begins between two rows, and all that we added, only restates the line that
// was in force, and is no place for a breakpoint.
Sequences moved_rows(const Sequences& old, const Moves& moves) {
  std::vector<std::pair<Move, std::span<const FullRow>>> pieces;
  for (const FullSequence& rows : old) {
    if (!std::ranges::is_sorted(rows, {}, &FullRow::address)) continue;
    for (const Move& move : moves.of({rows.front().address, rows.back().address}))
      pieces.emplace_back(move, std::span(rows).first(rows.size() - 1));
  }
  std::ranges::stable_sort(pieces, {},
                           [](const auto& piece) { return std::pair(piece.first.address, piece.first.size); });

  Sequences sequences;
  Address end = 0;
  for (const auto& [move, rows] : pieces) {
    if (move.address < end) continue;  // Functions that the linker folded have a sequence each.
    if (move.address > end) {
      if (!sequences.empty()) sequences.back().push_back({{end}});
      sequences.emplace_back();
    }
    end = move.end();
    FullSequence& out = sequences.back();
    const auto after = [&](Address address) { return std::ranges::lower_bound(rows, address, {}, &FullRow::address); };
    auto row = after(move.origin);
    const bool starts_with_row = move.kind != Span::Kind::added && row != rows.end() && row->address == move.origin;
    const FullRow& in_force = after(move.origin + 1)[-1];
    if (!starts_with_row && move.size > 0 && (out.empty() || out.back().position != in_force.position))
      out.push_back({{move.address, in_force.position}, in_force.discriminator});
    if (move.kind == Span::Kind::added) continue;
    for (const auto last = after(move.origin + (move.kind == Span::Kind::verbatim ? move.size : 1)); row != last; ++row)
      out.emplace_back(*row).address = move.address + (row->address - move.origin);
  }
  if (!sequences.empty()) sequences.back().push_back({{end}});
  std::erase_if(sequences, [](const FullSequence& rows) { return rows.front().address == rows.back().address; });
  return sequences;
}

// A trap within a patch changes where its jump leads. Even a row that is no statement can bring one there, as gdb moves
// a function's breakpoint on to the next row. One at the patch's start is safe, but would stop there and again in the
// copy.
bool clear_patches(Sequences& old, const Moves& moves) {
  bool has_any = false;
  for (FullSequence& rows : old) {
    FullSequence kept;
    for (FullRow& row : std::span(rows).first(rows.size() - 1)) {
      const program::Extent* patch = moves.patch_at(row.address);
      has_any = has_any || patch != nullptr;
      if (patch == nullptr) {
        kept.push_back(row);
      } else if (row.address == patch->begin) {
        row.is_statement = row.ends_prologue = false;
        kept.push_back(row);
      }
    }
    kept.push_back(rows.back());
    rows = std::move(kept);
  }
  std::erase_if(old, [](const FullSequence& rows) { return rows.size() < 2; });
  return has_any;
}

}  // namespace binsmith::rewrite
