#include "trace/fast/hazards.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/text.h"

namespace binsmith::trace {

bool can_veil() {
#ifdef __x86_64__
  static const bool has_keys = [] {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (c & bit_OSPKE) != 0;
  }();
  return has_keys;
#else
  return false;
#endif
}

Hazardous hazard_of(const Syscall& syscall) {
  const auto is_in = [&](std::string_view names) { return has_word(names, syscall.name); };
  if (is_in("clone clone3 fork vfork")) return {Hazard::starts_task};
  if (is_in("mmap")) return {Hazard::changes_mappings, {.mask = MAP_FIXED, .value = MAP_FIXED, .argument = 3}};
  if (is_in("munmap mprotect pkey_mprotect mremap mseal")) return {Hazard::changes_mappings};
  if (is_in("chroot pivot_root unshare setns")) return {Hazard::changes_view};
  if (is_in("prctl seccomp")) return {Hazard::confines};
  // Those of shadow stacks are 0x5001 and on.
  if (is_in("arch_prctl")) return {Hazard::confines, {.mask = 0xffffff00, .value = 0x5000}};
  if (is_in("rt_sigaction")) return {Hazard::sets_fault_action, {.mask = UINT32_MAX, .value = SIGSEGV}};
  if (can_veil() && is_in("write pwrite64 writev pwritev pwritev2 sendto sendmsg vmsplice"))
    return {Hazard::reads_buffer};
  if (can_veil() && is_in("process_vm_readv")) return {Hazard::reads_memory};
  if (is_in("mlockall")) return {Hazard::counts_memory};
  if (is_in("setrlimit prlimit64")) {
    const uint8_t resource = syscall.name == "setrlimit" ? 0 : 1;
    return {Hazard::counts_memory, {.mask = UINT32_MAX, .value = RLIMIT_AS, .argument = resource}};
  }
  return {};
}

}  // namespace binsmith::trace
