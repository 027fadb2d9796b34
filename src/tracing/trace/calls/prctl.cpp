// prctl and arch_prctl.
#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

void thread_name(Decoder& out, uint64_t value) { write_short_string(out, value, out.has_returned ? 16 : 15); }

void death_signal(Decoder& out, uint64_t value) { (value > 128 ? size : signo)(out, value); }

void signo_at(Decoder& out, uint64_t value) {
  if (const auto number = out.fetch<uint32_t>(value)) {
    signo(out << '[', *number);
    out << ']';
  }
}

void permitted_tracer(Decoder& out, uint64_t value) {
  static_cast<int>(value) == -1 ? void(out.spell(-1, "PR_SET_PTRACER_ANY")) : pid(out, value);
}

void features_at(Decoder& out, uint64_t value) {
  if (const auto set = out.fetch<uint64_t>(value)) {
    commented<processor_feature_set>(out << '[', *set);
    out << ']';
  }
}

constexpr auto prctl_cases = std::to_array<Case<Rest>>({
    {"PR_SET_NAME", {thread_name}},
    {"PR_GET_NAME", {filled(thread_name)}},
    {"PR_SET_PDEATHSIG", {death_signal}},
    {"PR_GET_PDEATHSIG", {filled(signo_at)}},
    {"PR_GET_CHILD_SUBREAPER PR_GET_FPEMU PR_GET_FPEXC PR_GET_ENDIAN", {filled(u32_at)}},
    {"PR_GET_TID_ADDRESS", {filled(address_at)}},
    {"PR_SET_DUMPABLE", {dumpables}},
    {"PR_CAPBSET_READ PR_CAPBSET_DROP", {capabilities}},
    {"PR_SET_KEEPCAPS PR_SET_CHILD_SUBREAPER PR_SET_FPEMU PR_SET_FPEXC PR_SET_TIMING PR_SET_ENDIAN", {size}},
    {"PR_SET_TIMERSLACK", {word}},
    {"PR_SET_PTRACER", {permitted_tracer}},
    {"PR_SET_NO_NEW_PRIVS PR_SET_THP_DISABLE PR_SET_IO_FLUSHER", {size, hex, hex, hex}},
    {"PR_GET_DUMPABLE PR_GET_KEEPCAPS PR_GET_SECCOMP PR_GET_TIMERSLACK PR_GET_TIMING PR_GET_SECUREBITS PR_GET_FP_MODE "
     "PR_TASK_PERF_EVENTS_DISABLE PR_TASK_PERF_EVENTS_ENABLE PR_SVE_GET_VL PR_SME_GET_VL",
     {}},
    {"PR_SVE_SET_VL PR_SME_SET_VL", {hex}},
    {"PR_GET_UNALIGN", {filled(named_at<alignment_flags>)}},
    {"PR_SET_UNALIGN", {alignment_flags}},
    {"PR_GET_TSC", {filled(named_at<counter_modes>)}},
    {"PR_SET_TSC", {counter_modes}},
    {"PR_SET_SECUREBITS", {secure_bits}},
    {"PR_SET_FP_MODE", {float_modes}},
    {"PR_SET_MM", {map_fields, hex, hex, hex}},
    {"PR_GET_SPECULATION_CTRL", {speculations}},
    {"PR_SET_SYSCALL_USER_DISPATCH", {dispatch_modes, hex, hex, address}},
    {"PR_SET_MDWE", {write_execute_flags, hex, hex, hex}},
    {"PR_PAC_RESET_KEYS", {pointer_keys, hex, hex, hex}},
    {"PR_PAC_SET_ENABLED_KEYS", {pointer_keys, pointer_keys, hex, hex}},
});

// The options whose second argument is a choice that the others depend on.
Rest two_level_types(std::string_view option, uint64_t second) {
  const auto is = [&](const Names& names, std::string_view wanted) {
    return has_word(wanted, names.find(static_cast<int64_t>(second)));
  };
  if (option == "PR_SET_SECCOMP") {
    if (is(seccomp_modes, "SECCOMP_MODE_FILTER")) return {seccomp_modes, seccomp_program_at};
    return is(seccomp_modes, "SECCOMP_MODE_STRICT") ? Rest{seccomp_modes} : Rest{seccomp_modes, hex, hex, hex};
  }
  if (option == "PR_CAP_AMBIENT") {
    const bool has_one = is(ambient_operations, "PR_CAP_AMBIENT_IS_SET PR_CAP_AMBIENT_RAISE PR_CAP_AMBIENT_LOWER");
    return {ambient_operations, has_one ? capabilities : Type(hex), hex, hex};
  }
  if (option == "PR_SET_VMA") {
    return is(area_operations, "PR_SET_VMA_ANON_NAME") ? Rest{area_operations, address, size, string}
                                                       : Rest{area_operations, hex, hex, hex};
  }
  if (option == "PR_MCE_KILL") {
    const bool sets = is(memory_error_operations, "PR_MCE_KILL_SET");
    return {memory_error_operations, sets ? memory_error_policies : Type(hex), hex, hex};
  }
  if (option == "PR_SET_SPECULATION_CTRL") {
    return {speculations, speculations.find(static_cast<int64_t>(second)).empty() ? Type(hex) : speculation_settings};
  }
  if (option == "PR_SCHED_CORE") {
    return {core_operations, pid, commented<pid_kinds>,
            is(core_operations, "PR_SCHED_CORE_GET") ? filled(hex_at) : address};
  }
  return {hex, hex, hex, hex};
}

constexpr auto prctl_results = std::to_array<Case<const Names*>>({
    {"PR_GET_DUMPABLE", &dumpables},
    {"PR_MCE_KILL_GET", &memory_error_policies},
    {"PR_GET_SECUREBITS", &secure_bits},
    {"PR_GET_FP_MODE", &float_modes},
    {"PR_GET_SPECULATION_CTRL", &speculation_states},
    {"PR_GET_MDWE", &write_execute_flags},
    {"PR_PAC_GET_ENABLED_KEYS", &pointer_keys},
});

constexpr auto arch_prctl_cases = std::to_array<Case<Rest>>({
    {"ARCH_GET_CPUID", {}},
    {"ARCH_GET_FS ARCH_GET_GS", {filled(address_at)}},
    {"ARCH_GET_XCOMP_SUPP ARCH_GET_XCOMP_PERM ARCH_GET_XCOMP_GUEST_PERM", {filled(features_at)}},
    {"ARCH_REQ_XCOMP_PERM ARCH_REQ_XCOMP_GUEST_PERM", {commented<processor_features>}},
});

}  // namespace

void prctl_arguments(Decoder& out, uint64_t value) {
  const Named option = prctl_options(out.registers[0]);
  write_case(out, prctl_cases, option, two_level_types(option.name(), value));
}

void prctl_result(Decoder& out, uint64_t value) {
  const auto* found = case_for<const Names*>(prctl_results, prctl_options(out.registers[0]).name());
  if (found == nullptr) return size(out, value);
  const Names& names = **found;
  if (names.kind == wide_choice) return void((out << value).begin_note() << names(value).name());
  out << Hex{value};
  if (value != 0 || !names(0).name().empty()) write_note(out, names, value);
}

void arch_prctl_argument(Decoder& out, uint64_t) {
  write_case(out, arch_prctl_cases, arch_prctl_codes(out.registers[0]), {hex});
}

}  // namespace binsmith::trace::type
