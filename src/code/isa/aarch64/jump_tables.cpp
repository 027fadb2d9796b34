// Recognises what compilers emit for a switch or a computed goto, by reading backwards from the jump:
//
//   adrp x1, table; add x1, x1, :lo12:table; ldrb w0, [x1, w0, uxtw]; adr x2, base; add x0, x2, w0, sxtb #2; br x0
//   ldr x0, [x1, x0, lsl #3]; br x0
#include <algorithm>

#include "isa/aarch64/encoding.h"

namespace binsmith::isa::a64 {
namespace {

constexpr size_t window = 32;
constexpr size_t most_candidates = 16;

std::optional<size_t> definition(std::span<const Instruction> code, size_t from, unsigned wanted) {
  for (size_t at = from; at-- > from - std::min(from, window);) {
    if ((Word(code[at].code).written_registers() >> wanted & 1) != 0) return at;
  }
  return std::nullopt;
}

// The addresses that a register may hold at `from`, the nearest before it first.
std::vector<Address> addresses_in(std::span<const Instruction> code, size_t from, unsigned wanted) {
  std::vector<Address> addresses;
  for (size_t step = 1; step < code.size() && addresses.size() < most_candidates; ++step) {
    const size_t at = (from + code.size() - step) % code.size();
    const Word word(code[at].code);
    if (word.rd() != wanted) continue;
    if (word.is_adr()) addresses.push_back(code[at].target);
    if (!word.is_add_immediate()) continue;
    for (size_t page = at; page-- > at - std::min(at, 16 * window);) {
      if (code[page].use != Use::page || Word(code[page].code).rd() != word.rn()) continue;
      addresses.push_back(code[page].target + word.field(10, 12));
      break;
    }
  }
  return addresses;
}

// From `cmp w, #n` with `b.hi default` on the straight path, or with a `b.ls` to it.
std::optional<uint64_t> bound_before(std::span<const Instruction> code, size_t jump) {
  constexpr uint32_t higher = 8;
  constexpr uint32_t lower_or_same = 9;
  const auto is_branch_if = [&](size_t at, uint32_t condition) {
    return Word(code[at].code).is(0xff00001f, 0x54000000 | condition);
  };
  size_t start = jump;
  while (start > 0 && jump - start < window && code[start - 1].falls_through() && code[start - 1].flow != Flow::branch)
    --start;
  size_t branch = start - 1;
  if (start == 0) return std::nullopt;
  if (!is_branch_if(branch, higher)) {
    const auto leads_here = [&](const Instruction& from) {
      return from.flow == Flow::branch && from.target == code[start].address;
    };
    branch = static_cast<size_t>(std::ranges::find_if(code, leads_here) - code.begin());
    if (branch == code.size() || code[start - 1].falls_through() || !is_branch_if(branch, lower_or_same))
      return std::nullopt;
  }
  for (size_t at = branch; at-- > branch - std::min<size_t>(branch, 8);) {
    const Word word(code[at].code);
    if (word.is(0x7fc00000, 0x71000000)) return word.field(10, 12) + 1;
    if (word.is(0x3e000000, 0x2a000000) && word.field(24, 1) != 0) break;  // Another comparison.
  }
  return std::nullopt;
}

bool is_indexed_load(Word word) { return word.is(0x3f200c00, 0x38200800) && word.field(22, 2) != 0; }

}  // namespace

std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump) {
  std::optional<size_t> load = definition(code, jump, Word(code[jump].code).rn());
  if (!load) return {};
  const size_t last = *load;
  const Word sum(code[last].code);
  TableShape shape;
  std::vector<Address> bases;
  if (sum.is(0xff000000, 0x8b000000)) {
    const bool is_extended = sum.field(21, 1) != 0;
    shape.shift = static_cast<uint8_t>(sum.field(10, is_extended ? 3 : 5));
    shape.is_signed = is_extended && sum.field(15, 1) != 0;
    load = definition(code, last, sum.rm());
    bases = addresses_in(code, last, sum.rn());
    if (bases.empty()) return {};
  }
  if (!load || !is_indexed_load(Word(code[*load].code))) return {};

  const Word entry(code[*load].code);
  shape.entry_size = static_cast<uint8_t>(1 << entry.field(30, 2));
  shape.is_signed |= entry.field(23, 1) != 0;
  if (bases.empty() && shape.entry_size != 8) return {};
  shape.count = bound_before(code, jump);
  std::vector<TableShape> shapes;
  for (const Address table : addresses_in(code, *load, entry.rn())) {
    shape.table = table;
    shape.base = bases.empty() ? 0 : sum.rn() == entry.rn() && shape.shift == 0 ? table : bases.front();
    shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace binsmith::isa::a64
