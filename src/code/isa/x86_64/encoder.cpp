// The few sequences that we add are spelled as bytes, since asking Zydis to encode them takes longer than all the rest
// of copying a function.
#include "isa/encoder.h"

#include <algorithm>
#include <utility>

#include "base/writer.h"
#include "isa/x86_64/parts.h"

namespace binsmith::isa {
namespace {

using namespace std::string_view_literals;
using Kind = Fixup::Kind;

constexpr uint32_t red_zone = 128;
// NOLINTBEGIN(modernize-raw-string-literal): these are opcodes, not letters.
constexpr Bytes push_rax = "\x50";
constexpr Bytes pop_rax = "\x58";
constexpr Bytes push_rcx = "\x51";
constexpr Bytes pop_rcx = "\x59";
// NOLINTEND(modernize-raw-string-literal)
constexpr Bytes endbr64 = "\xf3\x0f\x1e\xfa";

ZydisDecodedInstruction without_operands(const Instruction& instruction) {
  ZydisDecodedInstruction decoded;
  ZydisDecoderDecodeInstruction(&x86::decoder(), nullptr, instruction.code, instruction.size, &decoded);
  return decoded;
}

// The low four bits of a jcc's opcode. Empty for loop, jrcxz and xbegin.
std::optional<uint8_t> condition_code(const Instruction& branch) {
  const auto opcode = static_cast<uint8_t>(branch.code[branch.field_offset - 1]);
  return (opcode & 0xf0) == (branch.field_size == 1 ? 0x70 : 0x80) ? std::optional<uint8_t>(opcode & 15) : std::nullopt;
}

// movslq (%base,%index,4), with a displacement of zero if the base is %rbp or %r13.
bool loads_distance(Bytes bytes) {
  const bool has_zero = bytes.size() == 5 && (bytes[2] & 0xc7) == 0x44 && bytes[4] == 0;
  const bool is_plain = bytes.size() == 4 && (bytes[2] & 0xc7) == 0x04;
  return (has_zero || is_plain) && (bytes[0] & 0xf8) == 0x48 && bytes[1] == 0x63 && (bytes[3] & 0xc0) == 0x80;
}

void with_relative(Bytes start, Goal goal, Code& out) {
  out.bytes += start;
  out.append_field(Kind::relative_32, goal, -4);
}

void with_stack_at(Bytes instruction, uint32_t depth, Code& out) {
  out.bytes += instruction;
  out.shift_stack(depth);
}

void step_over_red_zone(Code& out) { with_stack_at("\x48\x8d\x64\x24\x80", red_zone, out); }
void step_back(Code& out) { with_stack_at("\x48\x8d\xa4\x24\x80\0\0\0"sv, 0, out); }

class X86_64Encoder final : public Encoder {
 public:
  Facts facts() const override { return {4 * KiB, 7, UINT64_MAX, all_flags, true, true, true, '\xcc'}; }

  void move(const Instruction& original, Code& out) const override {
    out.bytes += original.bytes();
    if (original.use == Use::none) return;
    const uint32_t to_end = original.size - original.field_offset;
    const Goal goal{original.use == Use::control ? Goal::Space::old_code : Goal::Space::old_data, original.target};
    out.refer(to_end, Kind::relative_32, goal, -int64_t{to_end});
  }

  bool can_invert(const Instruction& condition) const override { return condition_code(condition).has_value(); }

  void far_branch(Branch branch, Goal goal, Code& out) const override {
    if (branch.condition == nullptr) return with_relative("\xe9", goal, out);
    if (const std::optional<uint8_t> code = condition_code(*branch.condition))
      return with_relative(std::string{'\x0f', static_cast<char>(0x80 | (*code ^ (branch.is_inverted ? 1 : 0)))}, goal,
                           out);
    const std::string start(branch.condition->bytes().substr(0, branch.condition->field_offset));
    // loop and jrcxz have no long form, so they hop over a jump that skips the real one.
    with_relative(branch.condition->field_size == 1 ? start + "\x02\xeb\x05\xe9" : "\xc7\xf8", goal, out);
  }

  void veneer(Goal goal, bool /*is_guarded*/, Code& out) const override { far_branch({}, goal, out); }

  std::string near_branch(Branch branch, int64_t distance) const override {
    const std::optional<uint8_t> code = branch.condition != nullptr ? condition_code(*branch.condition) : std::nullopt;
    if (distance - 2 != static_cast<int8_t>(distance - 2) || (branch.condition != nullptr && !code)) return {};
    return {code ? static_cast<char>(0x70 | (*code ^ (branch.is_inverted ? 1 : 0))) : '\xeb',
            static_cast<char>(distance - 2)};
  }

  void pad(size_t size, std::string& out) const override {
    static constexpr std::array forms = {"\x90"sv,
                                         "\x66\x90"sv,
                                         "\x0f\x1f\x00"sv,
                                         "\x0f\x1f\x40\x00"sv,
                                         "\x0f\x1f\x44\x00\x00"sv,
                                         "\x66\x0f\x1f\x44\x00\x00"sv,
                                         "\x0f\x1f\x80\x00\x00\x00\x00"sv,
                                         "\x0f\x1f\x84\x00\x00\x00\x00\x00"sv};
    for (; size > 0; size -= std::min(size, forms.size())) out += forms[std::min(size, forms.size()) - 1];
  }

  Bytes landing_mark(Bytes code) const override { return code.starts_with(endbr64) ? endbr64 : Bytes(); }

  // mov (%rsp), %reg; ret, or pop %reg; push %reg; ret, or pop %reg; jmp *%reg.
  bool yields_return_address(Bytes code) const override {
    code.remove_prefix(landing_mark(code).size());
    if (code.size() < 5) return false;
    if ((code[0] & 0xfb) == 0x48) return code[1] == '\x8b' && (code[2] & 0xc7) == 4 && code.substr(3, 2) == "\x24\xc3";
    const Bytes rex = code.substr(0, code[0] == 0x41 ? 1 : 0);
    const char pop = code[rex.size()];
    if ((pop & 0xf8) != 0x58 || !code.substr(rex.size() + 1).starts_with(rex)) return false;
    const Bytes rest = code.substr(2 * rex.size() + 1, 2);
    return rest == std::string{static_cast<char>(pop - 8), '\xc3'} ||
           rest == std::string{'\xff', static_cast<char>(0xe0 | (pop & 7))};
  }

  StateUse state_use(const Instruction& instruction) const override {
    if (is_plain_move(instruction.bytes())) return {};
    const ZydisDecodedInstruction decoded = without_operands(instruction);
    const ZydisAccessedFlags& flags = *decoded.cpu_flags;
    const ZydisInstructionCategory category = decoded.meta.category;
    // A count of zero leaves the flags alone, and the kernel puts them back.
    const bool has_count = decoded.raw.imm[0].size == 8 ? (decoded.raw.imm[0].value.u & 31) != 0
                                                        : decoded.opcode == 0xd0 || decoded.opcode == 0xd1;
    const bool may_keep = (category == ZYDIS_CATEGORY_SHIFT && !has_count) || category == ZYDIS_CATEGORY_ROTATE ||
                          category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_SYSCALL ||
                          category == ZYDIS_CATEGORY_INTERRUPT;
    const State written = state_of(flags.modified | flags.set_0 | flags.set_1 | flags.undefined);
    // repz tests the flag that its own comparison has just set.
    const bool reads = category != ZYDIS_CATEGORY_SYSCALL && category != ZYDIS_CATEGORY_STRINGOP;
    return {reads ? state_of(flags.tested) : State{0}, may_keep ? State{0} : written, written};
  }

  void count(Goal counter, bool is_atomic, bool keeps_state, Code& out) const override {
    if (!keeps_state) return with_relative(is_atomic ? "\xf0\x48\xff\x05" : "\x48\xff\x05", counter, out);  // inc
    step_over_red_zone(out);
    with_stack_at(push_rax, red_zone + 8, out);
    if (is_atomic) {
      with_relative("\x9f\x0f\x90\xc0\xf0\x48\xff\x05", counter, out);  // lahf; seto %al; lock inc
      out.bytes += "\x04\x7f\x9e";                                      // add $127, %al; sahf
    } else {
      with_relative("\x48\x8b\x05", counter, out);                  // mov counter, %rax
      with_relative("\x48\x8d\x40\x01\x48\x89\x05", counter, out);  // lea 1(%rax), %rax; mov %rax, counter
    }
    with_stack_at(pop_rax, red_zone, out);
    step_back(out);
  }

  // A call is about to use the stack, so there is no red zone to keep.
  bool record_target(const Instruction& call, Goal site, Goal recorder, Code& out) const override {
    if (!can_push_target(call, false)) return false;
    push_target(call, 8, out);
    out.bytes += '\x68';
    out.append_field(Kind::from_runtime_32, site);
    out.shift_stack(16);
    with_relative("\xe8", recorder, out);
    with_stack_at("\x48\x8d\x64\x24\x10", 0, out);  // lea 16(%rsp), %rsp
    return true;
  }

  // lea, not and jrcxz compare without touching the flags.
  bool divert(const Instruction& jump, std::span<const Diversion> diversions, Code& out) const override {
    if (!can_push_target(jump, true)) return false;
    constexpr uint32_t depth = red_zone + 8;
    const auto leave = [&] {
      with_stack_at(pop_rcx, red_zone, out);
      step_back(out);
    };
    Address base = diversions.front().from;
    step_over_red_zone(out);
    with_stack_at(push_rcx, depth, out);
    push_target(jump, depth + 8, out);
    with_relative("\x48\x8d\x0d", {Goal::Space::old_data, base}, out);  // lea base, %rcx
    out.bytes += "\x48\xf7\xd1";                                        // not %rcx
    with_stack_at(push_rax, depth + 16, out);
    out.bytes += "\x48\x8b\x44\x24\x08\x48\x8d\x4c\x08\x01";  // mov 8(%rsp), %rax; lea 1(%rax,%rcx), %rcx
    with_stack_at(pop_rax, depth + 8, out);
    with_stack_at("\x48\x8d\x64\x24\x08", depth, out);  // lea 8(%rsp), %rsp
    for (const auto& [from, to] : diversions) {
      out.bytes += "\x48\x8d\x89";  // lea distance(%rcx), %rcx
      append_raw(out.bytes, static_cast<int32_t>(std::exchange(base, from) - from));
      out.bytes += "\xe3\x02\xeb\x0e";  // jrcxz to the way out; jmp past it
      leave();
      far_branch({}, to, out);
      out.shift_stack(depth);
    }
    leave();
    return true;
  }

  bool load_from_clone(const Instruction& instruction, Address table, Goal clone, Code& out) const override {
    const Bytes bytes = instruction.bytes();
    if (const uint8_t field = instruction.displacement_offset; field != 0 && instruction.access_size == 8) {
      if (load_raw<uint32_t>(&bytes[field]) != table) return false;
      out.bytes += bytes;
      out.refer(instruction.size - field, Kind::absolute_32, clone);
      return true;
    }
    if (!loads_distance(bytes)) return false;
    // The base stays the old table.
    out.bytes += {bytes[0], bytes[1], static_cast<char>((bytes[2] & 0x3f) | 0x80), bytes[3]};
    out.append_field(Kind::absolute_32, clone, -static_cast<int64_t>(table));
    return true;
  }

  // The register that is loaded serves first for the entry's distance from the old table.
  bool load_from_clone_or_table(const Instruction& instruction, Address table, Goal clone, uint32_t entries,
                                Code& out) const override {
    const Bytes bytes = instruction.bytes();
    if (!loads_distance(bytes)) return false;
    const auto append = [&](std::initializer_list<int> values) {
      for (const int value : values) out.bytes += static_cast<char>(value);
    };
    const int rex = bytes[0] & 7;
    const int is_high = rex >> 2;
    const int loaded = bytes[2] >> 3 & 7;
    append({0x48 | (rex & 6), 0x8d, loaded << 3 | 4, (bytes[3] & 0xf8) | 5, 0, 0, 0, 0});  // lea (,%index,4), %loaded
    append({0x48 | is_high, 0x81, 0xf8 | loaded});                                         // cmp $size, %loaded
    append_raw(out.bytes, entries * 4);
    append({0x73, 7, 0x48 | is_high, 0x81, 0xc0 | loaded});  // jae past the next; add $(clone - table), %loaded
    out.append_field(Kind::absolute_32, clone, -static_cast<int64_t>(table));
    // movslq 0(%base,%loaded), %loaded
    append({0x48 | (rex & 5) | is_high << 1, 0x63, 0x44 | loaded << 3, loaded << 3 | (bytes[3] & 7), 0});
    return true;
  }

  bool call_through(Address slot, Code& out) const override {
    with_relative("\xff\x15", {Goal::Space::old_data, slot}, out);
    return true;
  }

  // lea distance(%rip), and in the large code model movabs $distance, to which the GOT's address is added.
  std::optional<std::vector<Address>> addresses_computed(Bytes code, Address start,
                                                         std::span<const Address> gots) const override {
    std::vector<Address> addresses;
    for (size_t at = 0; at + 6 <= code.size(); ++at) {
      if (code[at] == '\x8d' && (code[at + 1] & 0xc7) == 5)
        addresses.push_back(start + at + 6 + static_cast<Address>(int64_t{load_raw<int32_t>(&code[at + 2])}));
      if ((code[at] & 0xfe) == 0x48 && (code[at + 1] & 0xf8) == 0xb8 && at + 10 <= code.size()) {
        for (const Address got : gots) addresses.push_back(got + load_raw<Address>(&code[at + 2]));
      }
    }
    return addresses;
  }

 private:
  // OF, SF, ZF, AF and PF. `inc` leaves CF alone.
  static constexpr State all_flags = 0xd5;
  static State state_of(ZydisAccessedFlagsMask mask) { return static_cast<State>((mask & 0xd4) | (mask >> 11 & 1)); }

  // Half of all instructions are mov, lea, push and pop.
  static bool is_plain_move(Bytes bytes) {
    const auto opcode = static_cast<uint8_t>(bytes[(bytes[0] & 0xf0) == 0x40 ? 1 : 0]);
    return (opcode >= 0x88 && opcode <= 0x8d) || (opcode & 0xf0) == 0x50 || (opcode & 0xf0) == 0xb0;
  }

  static bool can_push_target(const Instruction& transfer, bool has_moved_stack) {
    x86::Decoded decoded;
    decoded.read(transfer.bytes());
    const ZydisDecodedOperand& operand = decoded.operands[0];
    const bool uses_stack = operand.type == ZYDIS_OPERAND_TYPE_MEMORY ? operand.mem.base == ZYDIS_REGISTER_RSP
                                                                      : operand.reg.value == ZYDIS_REGISTER_RSP;
    // What we push would overwrite a target that lies below the stack pointer.
    if (uses_stack && operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.disp.value < 0) return false;
    return decoded.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR &&
           (decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) == 0 && !(has_moved_stack && uses_stack);
  }

  // push is ff /6, as call is ff /2 and jmp ff /4. The prefixes bnd and notrack become a harmless segment.
  void push_target(const Instruction& transfer, uint32_t depth, Code& out) const {
    const ZydisDecodedInstruction decoded = without_operands(transfer);
    move(transfer, out);
    char* start = &out.bytes[out.size() - transfer.size];
    std::replace(start, start + decoded.raw.prefix_count, '\xf2', '\x3e');
    start[decoded.raw.modrm.offset] = static_cast<char>((start[decoded.raw.modrm.offset] & ~0x38) | 6 << 3);
    out.shift_stack(depth);
  }
};

}  // namespace

const Encoder& x86_64_encoder() {
  static const X86_64Encoder encoder;
  return encoder;
}

}  // namespace binsmith::isa
