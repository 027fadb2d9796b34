// Finds the functions of a file, stripped or not.
//
// Unwind entries and symbols cover nearly all code. What they leave, such as the C run-time's start-up helpers, is
// carved at the places that are called or pointed to. Then the cold parts that compilers split off are joined to their
// functions, and we work out which functions never return.
#include "program/discovery.h"

#include <unordered_map>

#include "base/merge_runs.h"
#include "base/parallel.h"
#include "program/address_index.h"
#include "program/survey.h"

namespace binsmith::program {
namespace {

using Pieces = std::vector<Piece>;
constexpr uint32_t none = UINT32_MAX;

Address start_of(const Piece& piece) { return piece.extent.begin; }

uint32_t piece_at(const Pieces& pieces, Address address) {
  const Piece* piece = last_at_or_before(pieces, address, start_of);
  return piece != nullptr && piece->extent.contains(address) ? static_cast<uint32_t>(piece - pieces.data()) : none;
}

const Region* code_at(const Image& image, Address address) {
  const Region* region = image.region_at(address);
  return region != nullptr && region->section->is_code() && !region->bytes.empty() && !region->holds_stubs() ? region
                                                                                                             : nullptr;
}

bool names_a_function(const Symbol& symbol) {
  return symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
         (symbol.type == STT_NOTYPE && !symbol.is_local && symbol.size > 0);
}

// A function that is known to run to the next has the padding between them.
void trim_end(const Image& image, const isa::Isa& isa, Extent& extent) {
  const Bytes code = image.bytes_from(extent.begin).substr(0, extent.size());
  for (size_t offset = 0; offset < code.size();) {
    const size_t padding = offset > 0 ? isa.padding_size(code.substr(offset)) : 0;
    if (offset + padding == code.size()) extent.end = extent.begin + offset;
    const std::optional<isa::Instruction> next = isa.decode(code.substr(offset), extent.begin + offset);
    offset += padding > 0 ? padding : next ? next->size : isa.alignment();
  }
}

Pieces declared_pieces(const Image& image, const isa::Isa& isa) {
  Pieces pieces;
  pieces.reserve(image.frames().size() + image.frames().size() / 8);
  for (const Symbol& symbol : image.symbols()) {
    if (symbol.size > 0 && names_a_function(symbol) && code_at(image, symbol.address) != nullptr)
      pieces.push_back({{symbol.address, symbol.address + symbol.size}, symbol.name});
  }
  const size_t named = pieces.size();
  for (const elf::FrameRecord& frame : image.frames()) {
    const Address start = frame.code.target;
    const Region* region = frame.cie && frame.code_size > 0 ? code_at(image, start) : nullptr;
    const Piece* before = last_at_or_before(std::span(pieces).first(named), start, start_of);
    if (region == nullptr || (before != nullptr && before->extent.contains(start))) continue;
    pieces.push_back({{start, start + std::min(frame.code_size, region->extent.end - start)}});
  }
  for (const Extent& extent : image.declared_functions()) {
    if (const Region* region = code_at(image, extent.begin);
        region != nullptr && !image.bytes_from(extent.begin).empty()) {
      const uint64_t room = image.bytes_from(extent.begin).size();
      pieces.push_back({{extent.begin, extent.begin + (extent.size() == 0 ? room : std::min(extent.size(), room))}});
    }
  }
  for (const Region& region : image.regions()) {
    if (region.holds_stubs()) std::ranges::move(find_stubs(image, isa, region), std::back_inserter(pieces));
  }
  merge_runs(pieces, start_of);
  pieces.erase(std::ranges::unique(pieces, {}, start_of).begin(), pieces.end());
  for (size_t at = 0; at + 1 < pieces.size(); ++at)
    pieces[at].extent.end = std::min(pieces[at].extent.end, start_of(pieces[at + 1]));
  if (!image.is_elf()) parallel_for(pieces.size(), [&](size_t at) { trim_end(image, isa, pieces[at].extent); });
  return pieces;
}

template <typename Visit>
void for_each_unsurveyed(Pieces& pieces, const Budget& clock, Visit visit) {
  parallel_for(pieces.size(), [&](size_t at) {
    if (at % 64 == 0) clock.check_time();
    if (!pieces[at].is_surveyed) visit(at);
  });
}

void survey_all(const Image& image, Pieces& pieces, const Budget& clock) {
  for_each_unsurveyed(pieces, clock, [&](size_t at) { survey(image, image.isa(), pieces[at]); });
}

// Most functions of a new build are those of the old one, and stand in about the same place among those of their size.
void survey_after(const Image& image, Pieces& pieces, const Image& old_image, const Pieces& old, const Budget& clock) {
  const bool is_surveyed_alike = image.isa().alignment() == 1 && image.is_exact() == old_image.is_exact() &&
                                 image.has_fixed_address() == old_image.has_fixed_address() &&
                                 image.go_module() == nullptr && old_image.go_module() == nullptr;
  if (!is_surveyed_alike) return survey_all(image, pieces, clock);
  constexpr uint64_t least_size = 64;
  constexpr ptrdiff_t most_tries = 4;
  std::vector<std::pair<uint64_t, size_t>> by_size;
  for (size_t at = 0; at < old.size(); ++at) {
    if (old[at].extent.size() >= least_size && !old[at].is_stub) by_size.emplace_back(old[at].extent.size(), at);
  }
  std::ranges::sort(by_size);
  for_each_unsurveyed(pieces, clock, [&](size_t at) {
    const uint64_t size = pieces[at].extent.size();
    const ptrdiff_t nearest =
        std::ranges::lower_bound(by_size, std::pair(size, at * old.size() / pieces.size())) - by_size.begin();
    for (ptrdiff_t step = 0; step < most_tries && size >= least_size; ++step) {
      const auto index = static_cast<size_t>(nearest + (step % 2 == 0 ? step / 2 : -1 - step / 2));
      if (index < by_size.size() && by_size[index].first == size &&
          survey_like(image, pieces[at], old_image, old[by_size[index].second]))
        return;
    }
    survey(image, image.isa(), pieces[at]);
  });
}

// Every address in code that is called, pointed to or named.
std::vector<Address> entry_points(const Image& image, const Pieces& pieces) {
  std::vector<Address> entries = {image.known_entries().begin(), image.known_entries().end()};
  entries.push_back(image.entry());
  for (const Piece& piece : pieces) piece.add_entries(entries);
  for (const Piece& piece : pieces) {
    // A jump to code that nothing declares, such as a linker's veneer.
    for (const Piece::Exit& exit : piece.exits) {
      if (exit.target != piece.extent.end && piece_at(pieces, exit.target) == none) entries.push_back(exit.target);
    }
  }
  for (const Relocation& relocation : image.relocations()) {
    if (relocation.target && !image.is_object()) entries.push_back(*relocation.target);
  }
  for (const Symbol& symbol : image.symbols()) {
    if (names_a_function(symbol) || !symbol.is_local) entries.push_back(symbol.address);
  }
  for (const Region& region : image.regions()) {
    if (region.section->name == ".init" || region.section->name == ".fini") entries.push_back(region.extent.begin);
    if (region.section->type != SHT_INIT_ARRAY && region.section->type != SHT_FINI_ARRAY) continue;
    for (size_t offset = 0; offset < region.bytes.size(); offset += image.machine().pointer_size)
      entries.push_back(image.pointer_at(region.extent.begin + offset).value_or(0));
  }
  if (image.machine().number == EM_ARM) {
    for (Address& entry : entries) entry &= ~Address{1};  // That bit asks for Thumb.
  }
  // Most are the starts of known functions, so marking those spares sorting them.
  std::vector<bool> is_entered(pieces.size());
  std::vector<Address> starts(pieces.size());
  std::ranges::transform(pieces, starts.begin(), start_of);
  const AddressIndex index(std::move(starts));
  std::erase_if(entries, [&](Address entry) {
    const std::optional<uint32_t> piece = index.find(entry);
    if (!piece || !pieces[*piece].extent.contains(entry)) return code_at(image, entry) == nullptr;
    if (entry != start_of(pieces[*piece]) || is_entered[*piece]) return true;
    is_entered[*piece] = true;
    return false;
  });
  std::ranges::sort(entries);
  return entries;
}

// In glibc's x86-64 assembly, some unwind entries start in the padding before their function. On AArch64, a nop there
// is the function's own, kept for a landing mark.
void trim_padding(const Image& image, const isa::Isa& isa, Pieces& pieces, std::span<const Address> entries) {
  if (isa.alignment() != 1) return;
  for (Piece& piece : pieces) {
    const Address start = start_of(piece);
    const uint64_t padding = -start % 16;
    if (padding == 0 || padding >= piece.extent.size() || !piece.symbol.empty()) continue;
    const elf::FrameRecord* frame = image.frame_for(start);
    if (frame != nullptr && frame->handler.target == 0 && !std::ranges::binary_search(entries, start) &&
        isa.padding_size(image.bytes_from(start).substr(0, padding)) == padding)
      piece.extent.begin += padding;
  }
}

Pieces carve_gaps(const Image& image, const Pieces& pieces, std::span<const Address> entries, const Budget& clock) {
  Pieces carved;
  for (const Region& region : image.regions()) {
    if (code_at(image, region.extent.begin) == nullptr) continue;
    auto next = std::ranges::lower_bound(pieces, region.extent.begin, {}, start_of);
    for (Address at = region.extent.begin; at < region.extent.end; at = next++->extent.end) {
      const Address end = next == pieces.end() ? region.extent.end : std::min(start_of(*next), region.extent.end);
      if (at < end) std::ranges::move(carve(image, {at, end}, entries, clock), std::back_inserter(carved));
      if (end == region.extent.end) break;
    }
  }
  std::erase_if(carved, [&](const Piece& piece) {
    const Symbol* symbol = image.symbol_at(start_of(piece));
    return symbol != nullptr && symbol->type == STT_OBJECT;
  });
  survey_all(image, carved, clock);
  return carved;
}

// Code that was carved calls more, so a second round splits it better.
void add_undeclared(const Image& image, Pieces& pieces, std::vector<Address>& entries, const Budget& clock) {
  const auto known = static_cast<ptrdiff_t>(entries.size());
  for (const Piece& piece : carve_gaps(image, pieces, entries, clock)) piece.add_entries(entries);
  std::sort(entries.begin() + known, entries.end());
  std::ranges::inplace_merge(entries, entries.begin() + known);
  const auto declared = static_cast<ptrdiff_t>(pieces.size());
  std::ranges::move(carve_gaps(image, pieces, entries, clock), std::back_inserter(pieces));
  std::ranges::inplace_merge(pieces, pieces.begin() + declared, {}, start_of);
  for (Piece& piece : pieces) {
    const Symbol* symbol = piece.symbol.empty() && !piece.is_stub ? image.symbol_at(start_of(piece)) : nullptr;
    if (symbol != nullptr && symbol->address == start_of(piece)) piece.symbol = symbol->name;
  }
}

// For each piece, the piece whose cold part it is, or none.
std::vector<uint32_t> find_owners(const Image& image, const Pieces& pieces, std::span<const Address> entries) {
  struct Arrivals {
    uint32_t from = none;
    bool from_several = false;
    bool as_no_call_would = false;  // Conditionally, or into its middle.
  };
  std::vector<Arrivals> arrivals(pieces.size());
  for (uint32_t from = 0; from < pieces.size(); ++from) {
    for (const auto& [target, is_conditional] : pieces[from].exits) {
      const uint32_t to = target == pieces[from].extent.end ? none : piece_at(pieces, target);
      if (to == none) continue;
      Arrivals& at = arrivals[to];
      at = {from, at.from_several || (at.from != none && at.from != from),
            at.as_no_call_would || is_conditional || target != start_of(pieces[to])};
    }
  }

  std::unordered_map<std::string_view, uint32_t> by_name;
  std::vector<uint32_t> owners(pieces.size(), none);
  for (uint32_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    const auto [from, from_several, as_no_call_would] = arrivals[at];
    if (piece.is_stub) continue;
    if (const size_t suffix = piece.symbol.rfind(".cold"); suffix != std::string_view::npos) {
      const std::string_view name = piece.symbol.substr(0, suffix);
      if (from == none && by_name.empty()) {
        for (uint32_t other = 0; other < pieces.size(); ++other) by_name.emplace(pieces[other].symbol, other);
      }
      owners[at] = from != none && !from_several ? from : by_name.contains(name) ? by_name[name] : none;
    } else if (piece.symbol.empty() && from != none && !from_several &&
               !std::ranges::binary_search(entries, start_of(piece))) {
      // Cold code has a section of its own, so it is seldom its function's neighbour. Compilers call a function that
      // never returns, and do not jump to it.
      const bool is_dead_end = !piece.may_return && piece.exits.empty();
      const elf::FrameRecord* frame = image.frame_for(start_of(piece));
      if (frame != nullptr && (frame->starts_within_frame() || is_dead_end || (as_no_call_would && at + 1 < from)))
        owners[at] = from;
    }
  }
  // A cold part jumps back, which can make its function look like a part of it.
  const std::vector<uint32_t> claimed = owners;
  for (uint32_t at = 0; at < pieces.size(); ++at) {
    const uint32_t owner = claimed[at];
    if (owner != none && claimed[owner] != none && (claimed[owner] != at || owner <= at)) owners[at] = none;
  }
  return owners;
}

// A function returns if one of its parts does, or jumps to a function that does.
std::vector<bool> find_returning(const Pieces& pieces, const std::vector<uint32_t>& owners) {
  const auto head = [&](uint32_t piece) { return owners[piece] == none ? piece : owners[piece]; };
  std::vector<std::pair<uint32_t, uint32_t>> jumps;  // To, from.
  std::vector<uint32_t> pending;
  for (uint32_t at = 0; at < pieces.size(); ++at) {
    bool may_return = pieces[at].may_return;
    for (const Piece::Exit& exit : pieces[at].exits) {
      const uint32_t to = may_return ? none : piece_at(pieces, exit.target);
      may_return = to == none;
      if (to != none) jumps.emplace_back(head(to), head(at));
    }
    if (may_return) pending.push_back(head(at));
  }
  std::ranges::sort(jumps);
  std::vector<bool> returns(pieces.size());
  while (!pending.empty()) {
    const uint32_t at = pending.back();
    pending.pop_back();
    if (returns[at] || never_returns(pieces[at].symbol)) continue;
    returns[at] = true;
    for (const auto& [to, from] : std::ranges::equal_range(jumps, at, {}, &std::pair<uint32_t, uint32_t>::first))
      pending.push_back(from);
  }
  return returns;
}

std::vector<Function> functions_from(const Image& image, Pieces pieces, const Budget& clock) {
  std::vector<Address> entries = entry_points(image, pieces);
  trim_padding(image, image.isa(), pieces, entries);
  add_undeclared(image, pieces, entries, clock);
  clock.check_time();
  const std::vector<uint32_t> owners = find_owners(image, pieces, entries);
  const std::vector<bool> returns = find_returning(pieces, owners);

  std::vector<Function> functions;
  functions.reserve(pieces.size());
  std::vector<size_t> function_of(pieces.size());
  for (size_t at = 0; at < pieces.size(); ++at) {
    function_of[at] = functions.size();
    if (owners[at] != none) continue;
    functions.push_back({pieces[at].symbol, {pieces[at].extent}, pieces[at].is_stub, returns[at]});
    if (pieces[at].is_plain) functions.back().operands = std::move(pieces[at].operands);
  }
  for (size_t at = 0; at < pieces.size(); ++at) {
    if (owners[at] == none) continue;
    Function& function = functions[function_of[owners[at]]];
    function.parts.push_back(pieces[at].extent);
    if (!pieces[at].is_plain) function.operands.reset();
    if (function.operands) std::ranges::copy(pieces[at].operands, std::back_inserter(*function.operands));
  }
  return functions;
}

}  // namespace

std::vector<Function> find_functions(const Image& image, const Budget& clock) {
  Pieces pieces = declared_pieces(image, image.isa());
  survey_all(image, pieces, clock);
  return functions_from(image, std::move(pieces), clock);
}

std::array<std::vector<Function>, 2> find_functions(std::array<const Image*, 2> images, const Budget& clock) {
  std::array<Pieces, 2> pieces;
  parallel_for(2, [&](size_t at) { pieces.at(at) = declared_pieces(*images.at(at), images.at(at)->isa()); });
  survey_all(*images[0], pieces[0], clock);
  survey_after(*images[1], pieces[1], *images[0], pieces[0], clock);
  std::array<std::vector<Function>, 2> functions;
  parallel_for(2,
               [&](size_t at) { functions.at(at) = functions_from(*images.at(at), std::move(pieces.at(at)), clock); });
  return functions;
}

}  // namespace binsmith::program
