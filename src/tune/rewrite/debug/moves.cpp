#include "rewrite/debug/moves.h"

#include <algorithm>

namespace binsmith::rewrite {

Moves::Moves(std::span<const Copy> copies, const Linker& linker) : patches_(linker.patches()) {
  const auto add = [&](const Fragment& fragment, Address start) {
    for (const Span& span : fragment.spans) {
      (span.is_verbatim() ? verbatim_ : others_)
          .push_back({span.origin, start + span.offset, fragment.size_of(span), span.kind});
    }
    for (const Span& jump : fragment.dropped_jumps) others_.push_back({jump.origin, start + jump.offset, 0, jump.kind});
  };
  for (size_t index = 0; index < copies.size(); ++index) {
    add(copies[index].hot, linker.placement(index).hot);
    add(copies[index].cold, linker.placement(index).cold);
  }
  for (std::vector<Move>* moves : {&verbatim_, &others_}) std::ranges::sort(*moves, {}, &Move::origin);
}

std::vector<Move> Moves::of(program::Extent old) const {
  std::vector<Move> found(std::ranges::lower_bound(others_, old.begin, {}, &Move::origin),
                          std::ranges::lower_bound(others_, std::max(old.begin, old.end), {}, &Move::origin));
  const auto end_of = [](const Move& move) { return move.origin + move.size; };
  for (auto move = std::ranges::upper_bound(verbatim_, old.begin, {}, end_of);
       move != verbatim_.end() && std::max(move->origin, old.begin) < old.end; ++move) {
    const Address origin = std::max(move->origin, old.begin);
    const auto size = static_cast<uint32_t>(std::min(end_of(*move), old.end) - origin);
    found.push_back({origin, move->address + (origin - move->origin), size, move->kind});
  }
  std::ranges::sort(found, {}, [](const Move& move) { return std::tuple(move.address, move.size, move.origin); });
  return found;
}

std::optional<Address> Moves::place_of(Address old) const {
  for (const Move& move : of({old, old + 1})) {
    if (move.kind != Span::Kind::added) return move.address;
  }
  return std::nullopt;
}

const program::Extent* Moves::patch_at(Address old) const {
  const program::Extent* patch = program::last_at_or_before(patches_, old, &program::Extent::begin);
  return patch != nullptr && patch->contains(old) ? patch : nullptr;
}

}  // namespace binsmith::rewrite
