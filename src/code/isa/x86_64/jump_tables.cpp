// Recognises what compilers emit for a switch or a computed goto, by reading backwards from the jump:
//
//   lea table(%rip), %rdx; movslq (%rdx,%rax,4), %rax; add %rdx, %rax; jmp *%rax     offsets from the table
//   jmp *table(,%rax,8)   or   mov (%rdx,%rax,8), %rax; jmp *%rax                    addresses
//
// The lea is often hoisted far away, so every lea into that register is a candidate, and the caller keeps the first
// whose entries land in the function.
#include <algorithm>

#include "isa/x86_64/parts.h"

namespace binsmith::isa::x86 {
namespace {

constexpr size_t window = 24;
constexpr size_t most_candidates = 16;

// The nearest instruction before `from` that sets the register, decoded into `out`.
std::optional<size_t> definition(std::span<const Instruction> code, size_t from, ZydisRegister wanted, Decoded& out) {
  for (size_t at = from; at-- > from - std::min(from, window);) {
    if (!out.read(code[at].bytes()) || out.instruction.operand_count_visible == 0) continue;
    const ZydisDecodedOperand& first = out.operands[0];
    if (is_register(first) && (first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
        whole(first.reg.value) == wanted)
      return at;
  }
  return std::nullopt;
}

// Whether it is `lea x(%rip), wanted`. That is one encoding, which spares decoding every lea of a large function.
bool loads_address_into(const Instruction& instruction, ZydisRegister wanted) {
  if (instruction.use != Use::address || instruction.size != 7) return false;
  const uint8_t* bytes = unsigned_data(instruction.bytes());
  return ((bytes[0] & 4) << 1 | (bytes[2] >> 3 & 7)) == ZydisRegisterGetId(wanted);
}

// The addresses that a register may hold at `from`, the nearest before it first.
std::vector<Address> addresses_in(std::span<const Instruction> code, size_t from, ZydisRegister wanted) {
  std::vector<Address> addresses;
  for (size_t step = 1; step < code.size() && addresses.size() < most_candidates; ++step) {
    const Instruction& instruction = code[(from + code.size() - step) % code.size()];
    if (loads_address_into(instruction, wanted) &&
        std::ranges::find(addresses, instruction.target) == addresses.end()) {
      addresses.push_back(instruction.target);
    }
  }
  return addresses;
}

// From `cmp $n, x; ja default` on the straight path to the jump.
std::optional<uint64_t> bound_before(std::span<const Instruction> code, size_t jump) {
  Decoded decoded;
  const size_t first = jump - std::min(jump, window);
  for (size_t at = jump; at-- > first;) {
    if (!code[at].falls_through()) break;
    if (code[at].flow != Flow::branch) continue;
    if (!decoded.read(code[at].bytes()) || decoded.instruction.mnemonic != ZYDIS_MNEMONIC_JNBE) return std::nullopt;
    while (at-- > first) {
      if (!decoded.read(code[at].bytes())) break;
      const ZydisAccessedFlags* flags = decoded.instruction.cpu_flags;
      if (flags == nullptr || (flags->modified | flags->set_0 | flags->undefined) == 0) continue;
      const ZydisDecodedOperand& limit = decoded.operands[1];
      const bool compares =
          decoded.instruction.mnemonic == ZYDIS_MNEMONIC_CMP || decoded.instruction.mnemonic == ZYDIS_MNEMONIC_SUB;
      if (!compares || limit.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
      return (limit.imm.value.u & (decoded.instruction.operand_width == 8 ? 0xff : 0xffffffff)) + 1;
    }
    break;
  }
  return std::nullopt;
}

std::vector<TableShape> address_tables(std::span<const Instruction> code, size_t at,
                                       const ZydisDecodedOperand& memory) {
  if (memory.type != ZYDIS_OPERAND_TYPE_MEMORY || memory.mem.index == ZYDIS_REGISTER_NONE || memory.mem.scale != 8)
    return {};
  const auto displacement = static_cast<Address>(memory.mem.disp.value);
  if (memory.mem.base == ZYDIS_REGISTER_NONE) return {{.table = displacement, .entry_size = 8}};
  std::vector<TableShape> shapes;
  for (const Address table : addresses_in(code, at, memory.mem.base))
    shapes.push_back({.table = table + displacement, .entry_size = 8});
  return shapes;
}

std::vector<TableShape> offset_tables(std::span<const Instruction> code, size_t sum,
                                      std::array<ZydisRegister, 2> terms) {
  // Without optimisation the table's address is the first term, and not the second.
  Decoded decoded;
  if (const auto at = definition(code, sum, terms[0], decoded); at && loads_address_into(code[*at], terms[0])) {
    if (const auto other = definition(code, sum, terms[1], decoded);
        !other || !loads_address_into(code[*other], terms[1]))
      std::swap(terms[0], terms[1]);
  }
  std::vector<TableShape> shapes;
  for (const Address table : addresses_in(code, sum, terms[1])) shapes.push_back({table, table, 4, 0, true});
  return shapes;
}

}  // namespace

std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump) {
  Decoded decoded;
  if (code[jump].use != Use::none || !decoded.read(code[jump].bytes())) return {};
  const auto& [first, second] = std::tie(decoded.operands[0], decoded.operands[1]);
  std::vector<TableShape> shapes;
  if (!is_register(first)) {
    shapes = address_tables(code, jump, first);
  } else if (const std::optional<size_t> at = definition(code, jump, first.reg.value, decoded)) {
    const ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_MOV) shapes = address_tables(code, *at, second);
    if (mnemonic == ZYDIS_MNEMONIC_ADD && is_register(second))
      shapes = offset_tables(code, *at, {first.reg.value, second.reg.value});
    if (mnemonic == ZYDIS_MNEMONIC_LEA && second.mem.scale == 1)
      shapes = offset_tables(code, *at, {second.mem.index, second.mem.base});
  }
  const std::optional<uint64_t> count = shapes.empty() ? std::nullopt : bound_before(code, jump);
  for (TableShape& shape : shapes) shape.count = count;
  return shapes;
}

}  // namespace binsmith::isa::x86
