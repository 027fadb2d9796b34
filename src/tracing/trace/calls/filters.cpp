// Programs for the kernel's filter machines: the classic one of seccomp and sockets, and the extended one of bpf.
#include <linux/filter.h>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// The class of an instruction says what its other bits mean. The extended machine has reused some classes.
void write_operation(Decoder& out, uint32_t code, bool is_extended) {
  const uint32_t kind = BPF_CLASS(code);
  uint32_t rest = code - kind;
  const auto take = [&](const Names& names, uint32_t mask) {
    out << '|' << names(code & mask);
    rest &= ~mask;
  };
  out << (is_extended ? extended_classes : classic_classes)(kind);
  if (kind == BPF_LD || kind == BPF_LDX || (is_extended && (kind == BPF_ST || kind == BPF_STX))) {
    take(is_extended ? extended_sizes : classic_sizes, 0x18);
    return take(is_extended ? extended_modes : classic_modes, 0xe0);
  }
  if (kind == BPF_ALU || (is_extended && kind == BPF_MISC)) {
    take(operand_sources, 0x8);
    return take(is_extended ? extended_arithmetic : classic_arithmetic, 0xf0);
  }
  if (kind == BPF_JMP || (is_extended && kind == BPF_RET)) {
    take(operand_sources, 0x8);
    return take(is_extended ? extended_jumps : classic_jumps, 0xf0);
  }
  if (kind == BPF_RET) take(returned_values, 0x18);
  if (kind == BPF_MISC) take(register_moves, 0xf8);
  if (rest != 0) out << '|' << Hex{rest} << " /* BPF_??? */";
}

using OperandWriter = void(Decoder& out, const sock_filter& step);

void seccomp_operand(Decoder& out, const sock_filter& step) {
  if (BPF_CLASS(step.code) != BPF_RET) return hex(out, step.k);
  const uint32_t data = step.k & 0xffff;
  out << seccomp_actions(step.k - data);
  if (data != 0) out << '|' << Hex{data};
}

// Negative offsets reach facts about the packet, and the headers before its data.
void socket_operand(Decoder& out, const sock_filter& step) {
  const auto is_past = [&](int start, std::string_view name) {
    const auto first = static_cast<uint32_t>(start);
    if (step.k < first) return false;
    out.spell(Hex{first}, name) << '+';
    const uint32_t offset = step.k - first;
    start == SKF_AD_OFF ? out << packet_facts(offset) : out << offset;
    return true;
  };
  const bool is_written =
      BPF_CLASS(step.code) == BPF_LD && BPF_MODE(step.code) == BPF_ABS &&
      (is_past(SKF_AD_OFF, "SKF_AD_OFF") || is_past(SKF_NET_OFF, "SKF_NET_OFF") || is_past(SKF_LL_OFF, "SKF_LL_OFF"));
  if (!is_written) hex(out, step.k);
}

template <typename Step>
void write_steps(Decoder& out, uint64_t address, uint32_t count, auto write_step) {
  if (!out.is_verbose) return void(out << Address(address));
  uint32_t written = 0;
  out.array<Step>(address, std::min<uint32_t>(count, BPF_MAXINSNS + 1),
                  [&](const Step& step) { written++ < BPF_MAXINSNS ? write_step(step) : void(out << "..."); });
}

void write_filter(Decoder& out, uint64_t address, uint16_t count, OperandWriter& write_operand) {
  write_steps<sock_filter>(out, address, count, [&](const sock_filter& step) {
    const bool jumps = step.jt != 0 || step.jf != 0;
    write_operation(out << (jumps ? "BPF_JUMP(" : "BPF_STMT("), step.code, false);
    out << ", ";
    jumps ? void(out << Hex{step.k} << ", " << Hex{step.jt} << ", " << Hex{step.jf}) : write_operand(out, step);
    out << ')';
  });
}

void write_program(Decoder& out, uint64_t address, OperandWriter& write_operand) {
  if (const auto program = out.fetch<sock_fprog>(address)) {
    write_filter(out << "{len=" << program->len << ", filter=", Address(program->filter).value, program->len,
                 write_operand);
    out << '}';
  }
}

constexpr auto notification_sizes =
    std::to_array<Member>({{"seccomp_notif", 2}, {"seccomp_notif_resp", 2}, {"seccomp_data", 2}});

constexpr auto seccomp_cases = std::to_array<Case<Rest>>({
    {"SECCOMP_SET_MODE_FILTER", {seccomp_flags, seccomp_program_at}},
    {"SECCOMP_GET_ACTION_AVAIL", {hex32, named_at<seccomp_actions>}},
    {"SECCOMP_GET_NOTIF_SIZES", {hex32, filled(struct_at<notification_sizes>)}},
});

}  // namespace

void seccomp_program_at(Decoder& out, uint64_t value) { write_program(out, value, seccomp_operand); }
void socket_program_at(Decoder& out, uint64_t value) { write_program(out, value, socket_operand); }

void seccomp_arguments(Decoder& out, uint64_t) {
  write_case(out, seccomp_cases, seccomp_operations(out.registers[0]), {hex32, address});
}

void write_socket_filter(Decoder& out, uint64_t address, uint16_t count) {
  write_filter(out, address, count, socket_operand);
}

void write_extended_program(Decoder& out, uint64_t address, uint32_t count) {
  struct Step {
    uint8_t code, registers;
    int16_t offset;
    uint32_t operand;
  };
  write_steps<Step>(out, address, count, [&](const Step& step) {
    write_operation(out << "{code=", step.code, true);
    out << ", dst_reg=" << bpf_registers(step.registers & 15) << ", src_reg=" << bpf_registers(step.registers >> 4)
        << ", off=" << step.offset << ", imm=" << Hex{step.operand} << '}';
  });
}

}  // namespace binsmith::trace::type
