// Hand-written kernels keep values in x16, x17 and x18, and GCC keeps them in any register across a call to a function
// that it can see. So whatever we add saves the registers that it uses. There is no red zone.
#include "isa/encoder.h"

#include "base/writer.h"
#include "isa/aarch64/encoding.h"

namespace binsmith::isa {
namespace {

using a64::Word;
using Kind = Fixup::Kind;

constexpr uint32_t jump = 0x14000000;
constexpr uint32_t zero_register = 31;
constexpr State monitor = 1;

void put(uint32_t word, Code& out) { append_raw(out.bytes, word); }

void put(uint32_t word, Kind kind, Goal goal, Code& out) {
  put(word, out);
  out.refer(4, kind, goal);
}

void put_page(uint32_t rd, Goal goal, Code& out) { put(0x90000000 | rd, Kind::page_21, goal, out); }

void put_address(uint32_t rd, Goal goal, Code& out) {
  put_page(rd, goal, out);
  put(0x91000000 | rd << 5 | rd, Kind::add_12, goal, out);
}

// Each takes the depth of the stack after it.
void push(uint32_t first, uint32_t second, uint32_t depth, Code& out) {
  put(0xa9bf03e0 | second << 10 | first, out);  // stp first, second, [sp, #-16]!
  out.shift_stack(depth);
}

void pop(uint32_t first, uint32_t second, uint32_t depth, Code& out) {
  put(0xa8c103e0 | second << 10 | first, out);  // ldp first, second, [sp], #16
  out.shift_stack(depth);
}

uint32_t aimed(Branch branch, int64_t distance) {
  const auto words = static_cast<uint32_t>(distance >> 2);
  if (branch.condition == nullptr) return jump | (words & 0x03ffffff);
  const Word word(branch.condition->code);
  const uint32_t mask = word.is_branch_14() ? 0x3fff : 0x7ffff;
  const uint32_t opposite = word.is(0xff000000, 0x54000000) ? 1 : 1 << 24;
  return ((word.bits & ~(mask << 5)) | (words & mask) << 5) ^ (branch.is_inverted ? opposite : 0);
}

// The pool stays where it is, which is out of a literal load's reach.
void move_literal_load(Word word, Goal pool, Code& out) {
  const uint32_t size = word.field(30, 2);
  if (word.field(26, 1) == 0) {
    if (size == 3 || word.rd() == zero_register) return put(a64::nop, out);  // A prefetch.
    put_address(word.rd(), pool, out);
    return put((size == 0 ? 0xb9400000 : size == 1 ? 0xf9400000 : 0xb9800000) | word.rd() << 5 | word.rd(), out);
  }
  push(16, 17, 16, out);
  put_address(16, pool, out);
  put((size == 0 ? 0xbd400000 : size == 1 ? 0xfd400000 : 0x3dc00000) | 16 << 5 | word.rd(), out);
  pop(16, 17, 0, out);
}

class AArch64Encoder final : public Encoder {
 public:
  Facts facts() const override { return {64 * KiB, 31, 128 * MiB, 0, false, false, false, '\0'}; }

  void move(const Instruction& original, Code& out) const override {
    const Word word(original.code);
    const Goal data{Goal::Space::old_data, original.target};
    if (word.is_branch_26()) return put(word.bits, Kind::branch_26, {Goal::Space::old_code, original.target}, out);
    if (word.is_literal_load()) return move_literal_load(word, data, out);
    if (!word.is_adr() && !word.is_adrp()) return put(word.bits, out);
    if (word.rd() == zero_register) return put(a64::nop, out);
    // The model may have completed the page to an address within it.
    word.is_adr() ? put_address(word.rd(), data, out)
                  : put_page(word.rd(), {Goal::Space::old_data, page_of(word, original.address)}, out);
  }

  // b.al and b.nv are both always taken.
  bool can_invert(const Instruction& condition) const override {
    return !Word(condition.code).is(0xff00000e, 0x5400000e);
  }

  void far_branch(Branch branch, Goal goal, Code& out) const override {
    if (branch.condition != nullptr && can_invert(*branch.condition))
      put(aimed({branch.condition, !branch.is_inverted}, 8), out);
    put(jump, Kind::branch_26, goal, out);
  }

  void veneer(Goal goal, bool is_guarded, Code& out) const override {
    put_address(16, goal, out);
    put(is_guarded ? 0xd65f0200 : 0xd61f0200, out);  // ret x16, which is mispredicted, or br x16
  }

  std::string near_branch(Branch branch, int64_t distance) const override {
    const int64_t reach = branch.condition == nullptr                   ? 1 << 27
                          : Word(branch.condition->code).is_branch_14() ? 1 << 15
                                                                        : 1 << 20;
    std::string bytes;
    if (distance >= -reach && distance < reach) append_raw(bytes, aimed(branch, distance));
    return bytes;
  }

  void pad(size_t size, std::string& out) const override {
    for (; size >= 4; size -= 4) append_raw(out, a64::nop);
  }

  Bytes landing_mark(Bytes code) const override {
    if (code.size() < 4) return {};
    const Word word(code.data());
    if (word.is(0xffffff3f, 0xd503241f)) return code.substr(0, 4);  // bti
    return word.is(0xffffffbf, 0xd503233f) ? Bytes("\x5f\x24\x03\xd5")
                                           : "";  // paciasp and pacibsp admit what bti c does.
  }

  // mov xN, x30; ret
  bool yields_return_address(Bytes code) const override {
    code.remove_prefix(landing_mark(code).size());
    return code.size() >= 8 && Word(code.data()).is(0xffffffe0, 0xaa1e03e0) && Word(&code[4]).bits == 0xd65f03c0;
  }

  StateUse state_use(const Instruction& instruction) const override {
    const Word word(instruction.code);
    const bool is_exclusive = word.is(0x3fa00000, 0x08000000) || word.is(0xbfa00000, 0x88200000);
    if (!is_exclusive) return {};
    return word.field(22, 1) != 0 ? StateUse{0, monitor} : StateUse{monitor, monitor};
  }

  // stadd would be shorter, but needs ARMv8.1.
  void count(Goal counter, bool is_atomic, bool /*keeps_state*/, Code& out) const override {
    constexpr uint32_t increment = 0x91000631;  // add x17, x17, #1
    push(16, 17, 16, out);
    if (is_atomic) {
      push(14, 15, 32, out);
      put_address(16, counter, out);
      for (const uint32_t word : {0xc85f7e11U, increment, 0xc80f7e11U, 0x35ffffafU})
        put(word, out);  // ldxr; add; stxr w15; cbnz
      pop(14, 15, 16, out);
    } else {
      put_page(16, counter, out);
      put(0xf9400211, Kind::load_12, counter, out);  // ldr x17
      put(increment, out);
      put(0xf9000211, Kind::load_12, counter, out);  // str x17
    }
    pop(16, 17, 0, out);
  }

  bool record_target(const Instruction& call, Goal site, Goal recorder, Code& out) const override {
    const Word word(call.code);
    if (!word.is(0xfffffc1f, 0xd63f0000)) return false;
    push(0, 1, 16, out);
    push(2, 30, 32, out);
    put(0xaa0003e0 | word.rn() << 16, out);  // mov x0, target
    put_address(1, site, out);
    put(0x94000000, Kind::branch_26, recorder, out);
    pop(2, 30, 16, out);
    pop(0, 1, 0, out);
    return true;
  }

  bool divert(const Instruction& indirect, std::span<const Diversion> diversions, Code& out) const override {
    const Word word(indirect.code);
    if (!word.is(0xfffffc1f, 0xd61f0000)) return false;
    const uint32_t scratch = word.rn() == 0 ? 1 : 0;
    push(0, 1, 16, out);
    for (const auto& [from, to] : diversions) {
      put_address(scratch, {Goal::Space::old_data, from}, out);
      put(0xca000000 | word.rn() << 16 | scratch << 5 | scratch, out);  // eor
      put(0xb5000060 | scratch, out);                                   // cbnz past the way out
      pop(0, 1, 0, out);
      far_branch({}, to, out);
      out.shift_stack(16);
    }
    pop(0, 1, 0, out);
    return true;
  }

  // Its entries are one or two bytes, and cannot reach the copy.
  bool load_from_clone_or_table(const Instruction& /*instruction*/, Address /*table*/, Goal /*clone*/,
                                uint32_t /*entries*/, Code& /*out*/) const override {
    return false;
  }

  bool load_from_clone(const Instruction& /*instruction*/, Address /*table*/, Goal /*clone*/,
                       Code& /*out*/) const override {
    return false;
  }

  bool call_through(Address /*slot*/, Code& /*out*/) const override { return false; }

  std::optional<std::vector<Address>> addresses_computed(Bytes /*code*/, Address /*start*/,
                                                         std::span<const Address> /*gots*/) const override {
    return {};
  }

 private:
  static Address page_of(Word adrp, Address at) {
    return (at & ~Address{0xfff}) + static_cast<Address>((adrp.signed_field(5, 19) * 4 + adrp.field(29, 2)) * 4096);
  }
};

}  // namespace

const Encoder& aarch64_encoder() {
  static const AArch64Encoder encoder;
  return encoder;
}

}  // namespace binsmith::isa
