// Decodes x86-64 instructions, mostly without decoding them.
//
// Zydis reads 20 to 40 MB a second, which is slower than unpacking the package that the code came in. But all that we
// want to know of an instruction is fixed by its prefixes, opcode, ModRM and SIB; only the displacement and immediate
// vary, and a program has few distinct beginnings. So Zydis is asked once for each, and a trie remembers the answer.
#include <algorithm>
#include <cstring>
#include <tuple>
#include <unordered_map>

#include "isa/x86_64/parts.h"

namespace binsmith::isa::x86 {
namespace {

Flow flow_of(const ZydisDecodedInstruction& instruction) {
  const bool is_direct = instruction.raw.imm[0].is_relative != 0;
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return is_direct ? Flow::call : Flow::indirect_call;
    case ZYDIS_MNEMONIC_JMP: return is_direct ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3: return Flow::stop;
    default:
      if (instruction.meta.category == ZYDIS_CATEGORY_RET) return Flow::return_;
      return is_direct ? Flow::branch : Flow::next;
  }
}

// An instruction without its address, bytes and target.
Instruction shape_of(const Decoded& decoded) {
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  const auto& immediate = instruction.raw.imm[0];
  const auto& displacement = instruction.raw.disp;
  Instruction shape{.size = instruction.length, .flow = flow_of(instruction)};
  if (immediate.is_relative != 0) {
    shape.use = Use::control;
    shape.field_offset = immediate.offset;
    shape.field_size = immediate.size / 8;
    return shape;
  }
  if (immediate.size >= 32) shape.immediate_offset = immediate.offset;
  for (const ZydisDecodedOperand& operand : std::span(decoded.operands).first(instruction.operand_count_visible)) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || instruction.mnemonic == ZYDIS_MNEMONIC_NOP) continue;
    const bool is_address = operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN;
    shape.access_size = is_address ? 0 : static_cast<uint8_t>(std::min(operand.size / 8, 255));
    if (operand.mem.base == ZYDIS_REGISTER_RIP) {
      shape.use = is_address ? Use::address : Use::access;
      shape.field_offset = displacement.offset;
      shape.field_size = 4;
    } else if (displacement.size >= 32 && operand.mem.segment != ZYDIS_REGISTER_FS &&
               operand.mem.segment != ZYDIS_REGISTER_GS) {
      shape.displacement_offset = displacement.offset;
    }
  }
  return shape;
}

class ShapeTrie {
 public:
  explicit ShapeTrie(bool is_64_bit) : is_64_bit_(is_64_bit) { nodes_.reserve(2048); }

  // Null for unknown bytes. It is good until the next call.
  const Instruction* find(Bytes code) {
    uint16_t entry = 0;
    for (const char byte : code) {
      entry = nodes_[entry][static_cast<uint8_t>(byte)];
      if (entry >= leaf) return shape_at(entry).size <= code.size() ? &shape_at(entry) : nullptr;
      if (entry == 0) break;
    }
    return learn(code);
  }

  // The length of an instruction is a guess that the processor gets wrong at every other one. So this takes one step
  // for each byte that it looks up, and chooses without a branch between going deeper and starting over.
  size_t uneventful_size(Bytes code) const {
    const uint8_t* const first = unsigned_data(code);
    const uint8_t* const last = first + code.size() - std::min<size_t>(code.size(), ZYDIS_MAX_INSTRUCTION_LENGTH);
    const uint8_t* start = first;
    const uint8_t* next = first;
    for (size_t node = 0; start < last;) {
      const size_t entry = nodes_[node][*next];
      const size_t if_leaf = -(entry / leaf);
      if ((entry & (~if_leaf | size_mask)) == 0) break;
      start += entry & size_mask & if_leaf;
      next = next + 1 + (static_cast<size_t>(start - next - 1) & if_leaf);
      node = entry & ~if_leaf;
    }
    return static_cast<size_t>(start - first);
  }

 private:
  // An entry is zero, the number of a node, or a leaf. That has the number of a shape, and below it the instruction's
  // size if it is uneventful.
  static constexpr uint16_t leaf = 0x8000;
  static constexpr size_t size_bits = 4;
  static constexpr size_t size_mask = (1 << size_bits) - 1;
  static constexpr size_t most_nodes = 0x7000;  // 14 MiB

  const Instruction& shape_at(uint16_t entry) const { return shapes_[(entry & (leaf - 1U)) >> size_bits]; }

  [[gnu::noinline]] const Instruction* learn(Bytes code) {
    Decoded decoded;
    if (!decoded.read(code, is_64_bit_)) return nullptr;
    const Instruction shape = shape_of(decoded);
    const auto key = std::bit_cast<uint64_t>(
        std::array{shape.size, static_cast<uint8_t>(shape.flow), static_cast<uint8_t>(shape.use), shape.access_size,
                   shape.field_offset, shape.field_size, shape.displacement_offset, shape.immediate_offset});
    const auto [place, is_new] = places_.try_emplace(key, shapes_.size());
    if (is_new) shapes_.push_back(shape);
    const Instruction* known = &shapes_[place->second];

    // 3DNow! has its opcode at the end.
    const auto& raw = decoded.instruction.raw;
    if (decoded.instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW || nodes_.size() > most_nodes ||
        place->second >= leaf >> size_bits)
      return known;
    const size_t fixed = raw.disp.size != 0 ? raw.disp.offset : raw.imm[0].size != 0 ? raw.imm[0].offset : shape.size;
    size_t node = 0;
    for (const uint8_t byte : std::span(unsigned_data(code), fixed - 1)) {
      if (nodes_[node][byte] == 0) {
        nodes_[node][byte] = static_cast<uint16_t>(nodes_.size());
        nodes_.emplace_back();
      }
      node = nodes_[node][byte];
    }
    const bool is_uneventful = shape.flow == Flow::next && shape.use == Use::none;
    nodes_[node][unsigned_data(code)[fixed - 1]] =
        static_cast<uint16_t>(leaf | place->second << size_bits | (is_uneventful ? shape.size : 0U));
    return known;
  }

  bool is_64_bit_;
  std::vector<std::array<uint16_t, 256>> nodes_{1};
  std::vector<Instruction> shapes_;
  std::unordered_map<uint64_t, size_t> places_;  // Of each shape in `shapes_`.
};

template <bool is_64_bit>
ShapeTrie& own_trie() {
  thread_local ShapeTrie trie(is_64_bit);
  return trie;
}

int64_t signed_field(const char* field, size_t size) {
  if (size == 1) return static_cast<int8_t>(*field);
  int32_t value = 0;
  if (size == 4) std::memcpy(&value, field, 4);
  return size == 4 ? value : static_cast<int16_t>(static_cast<uint8_t>(field[0]) | field[1] << 8);
}

ZydisDecoder make_decoder(ZydisMachineMode mode, ZydisStackWidth width) {
  ZydisDecoder made;
  ZydisDecoderInit(&made, mode, width);
  return made;
}

}  // namespace

const ZydisDecoder& decoder() {
  static const ZydisDecoder shared = make_decoder(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  return shared;
}

bool Decoded::read(Bytes code, bool is_64_bit) {
  static const ZydisDecoder for_i386 = make_decoder(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
  return ZYAN_SUCCESS(ZydisDecoderDecodeFull(is_64_bit ? &decoder() : &for_i386, code.data(), code.size(), &instruction,
                                             operands.data()));
}

template <bool is_64_bit>
std::optional<Instruction> decode_in_mode(Bytes code, Address at) {
  const Instruction* shape = own_trie<is_64_bit>().find(code);
  // One result, built in place: copying it after these narrow stores would stall on each.
  std::optional<Instruction> result;
  if (shape == nullptr) return result;
  Instruction& instruction = result.emplace(*shape);
  instruction.address = at;
  instruction.code = code.data();
  if (shape->use != Use::none)
    instruction.target =
        at + shape->size + static_cast<uint64_t>(signed_field(code.data() + shape->field_offset, shape->field_size));
  return result;
}

template <bool is_64_bit>
size_t uneventful_size(Bytes code) {
  return own_trie<is_64_bit>().uneventful_size(code);
}

template size_t uneventful_size<true>(Bytes code);
template size_t uneventful_size<false>(Bytes code);
template std::optional<Instruction> decode_in_mode<true>(Bytes code, Address at);
template std::optional<Instruction> decode_in_mode<false>(Bytes code, Address at);

}  // namespace binsmith::isa::x86
