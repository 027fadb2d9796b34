#include "isa/table_proof.h"

#include <algorithm>

#include "isa/x86_64/parts.h"

namespace binsmith::isa {
namespace {

using x86::Decoded;
using x86::is_register;
using x86::whole;
using Operand = ZydisDecodedOperand;

bool is_high_byte(const Operand& operand) {
  return is_register(operand) && operand.reg.value >= ZYDIS_REGISTER_AH && operand.reg.value <= ZYDIS_REGISTER_BH;
}

bool writes(const Decoded& decoded, auto test) {
  return std::ranges::any_of(std::span(decoded.operands).first(decoded.instruction.operand_count),
                             [&](const Operand& operand) {
                               return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 && test(operand);
                             });
}

bool writes_register(const Decoded& decoded, ZydisRegister wanted) {
  return wanted != ZYDIS_REGISTER_NONE && writes(decoded, [&](const Operand& operand) {
           return is_register(operand) && whole(operand.reg.value) == whole(wanted);
         });
}

bool changes(const Decoded& decoded, const Operand& place) {
  if (is_register(place)) return writes_register(decoded, place.reg.value);
  return writes_register(decoded, place.mem.base) || writes_register(decoded, place.mem.index) ||
         writes(decoded, [](const Operand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_MEMORY; });
}

bool is_same_place(const Operand& a, const Operand& b) {
  if (a.type != b.type || is_high_byte(a) || is_high_byte(b)) return false;
  if (is_register(a)) return whole(a.reg.value) == whole(b.reg.value);
  return a.size == b.size && a.mem.base != ZYDIS_REGISTER_RIP && a.mem.segment == b.mem.segment &&
         a.mem.base == b.mem.base && a.mem.index == b.mem.index && a.mem.scale == b.mem.scale &&
         a.mem.disp.value == b.mem.disp.value;
}

// Follows the index back through copies to a `cmp $n, index; ja`, with no other branch between.
std::optional<uint64_t> entries_for(std::span<const Instruction> run, ZydisRegister index) {
  Operand place{.size = 32, .type = ZYDIS_OPERAND_TYPE_REGISTER};
  place.reg.value = index;
  bool has_passed_check = false;
  Decoded decoded;
  for (size_t at = run.size(); at-- > 0;) {
    decoded.read(run[at].bytes());
    const ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    const auto& [first, second] = std::tie(decoded.operands[0], decoded.operands[1]);
    if (run[at].flow != Flow::next) {
      if (has_passed_check || mnemonic != ZYDIS_MNEMONIC_JNBE) return {};
      has_passed_check = true;
    } else if (has_passed_check && (decoded.instruction.cpu_flags->modified | decoded.instruction.cpu_flags->set_0 |
                                    decoded.instruction.cpu_flags->undefined) != 0) {
      const bool bounds_it = mnemonic == ZYDIS_MNEMONIC_CMP && second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                             is_same_place(first, place) && first.size >= place.size;
      return bounds_it ? std::optional((second.imm.value.u & (first.size == 8 ? 0xff : 0xffffffff)) + 1) : std::nullopt;
    } else if (changes(decoded, place)) {
      const bool copies = (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX) && is_register(place) &&
                          first.size >= 32 && second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
      if (!copies) return {};
      place = second;
    }
  }
  return {};
}

}  // namespace

std::optional<TableLoad> prove_table_load(std::span<const Instruction> run) {
  Decoded jump;
  jump.read(run.back().bytes());
  size_t sum = 0;
  const auto with_bound = [&](size_t at, const Operand& memory,
                              std::optional<unsigned> base) -> std::optional<TableLoad> {
    if (memory.mem.index == ZYDIS_REGISTER_NONE) return {};
    return TableLoad{at, entries_for(run.first(at), memory.mem.index), sum == at + 1, base};
  };
  const Operand& target = jump.operands[0];
  if (!is_register(target))
    return target.mem.base == ZYDIS_REGISTER_NONE && target.mem.scale == 8 ? with_bound(run.size() - 1, target, {})
                                                                           : std::nullopt;

  // movslq (%base,%index,4), %target; add %base, %target; jmp *%target, with nothing else between that uses either.
  ZydisRegister base = ZYDIS_REGISTER_NONE;
  Decoded decoded;

  for (size_t at = run.size() - 1; at-- > 0;) {
    if (run[at].flow != Flow::next) return {};
    decoded.read(run[at].bytes());
    const Operand& source = decoded.operands[1];
    const auto is_target = [&](const Operand& operand) {
      return is_register(operand) ? whole(operand.reg.value) == target.reg.value
                                  : operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                        (operand.mem.base == target.reg.value || operand.mem.index == target.reg.value);
    };
    if (std::ranges::none_of(std::span(decoded.operands).first(decoded.instruction.operand_count), is_target)) {
      if (writes_register(decoded, base)) return {};
      continue;
    }
    if (!is_register(decoded.operands[0]) || decoded.operands[0].reg.value != target.reg.value) return {};
    if (base == ZYDIS_REGISTER_NONE && decoded.instruction.mnemonic == ZYDIS_MNEMONIC_ADD && is_register(source) &&
        source.reg.value != target.reg.value) {
      base = source.reg.value;
      sum = at;
      continue;
    }
    const bool is_load = decoded.instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
                         source.type == ZYDIS_OPERAND_TYPE_MEMORY && base != ZYDIS_REGISTER_NONE &&
                         source.mem.base == base && source.mem.scale == 4 && source.mem.disp.value == 0;
    return is_load ? with_bound(at, source, base) : std::nullopt;
  }
  return {};
}

Definition definition_of(const Instruction& instruction, unsigned base) {
  const bool is_kept_by_calls = base == ZYDIS_REGISTER_RBX || base == ZYDIS_REGISTER_RBP ||
                                (base >= ZYDIS_REGISTER_R12 && base <= ZYDIS_REGISTER_R15);
  if ((instruction.flow == Flow::call || instruction.flow == Flow::indirect_call) && !is_kept_by_calls)
    return Definition::other;
  Decoded decoded;
  decoded.read(instruction.bytes());
  if (!writes_register(decoded, static_cast<ZydisRegister>(base))) return Definition::none;
  return instruction.use == Use::address && decoded.operands[0].reg.value == base ? Definition::address
                                                                                  : Definition::other;
}

}  // namespace binsmith::isa
