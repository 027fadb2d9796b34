// Starting and awaiting processes, and their limits, scheduling and credentials.
#include <linux/capability.h>
#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <cerrno>
#include <climits>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

constexpr auto scheduling_attributes = std::to_array<Member>({{"size", 4},
                                                              {"sched_policy", 4, policies},
                                                              {"sched_flags", 8, scheduling_flags},
                                                              {"sched_nice", 4, i32},
                                                              {"sched_priority", 4},
                                                              {"sched_runtime", 8},
                                                              {"sched_deadline", 8},
                                                              {"sched_period", 8},
                                                              {"sched_util_min", 4},
                                                              {"sched_util_max", 4}});
constexpr uint32_t first_scheduling_size = 48;

void write_scheduling(Decoder& out, uint64_t address, uint32_t size, bool is_given) {
  const size_t known = size_of(scheduling_attributes);
  const auto bytes = fetch_bytes(out, address, std::min<size_t>(size, known));
  if (!bytes) return;
  const size_t shown = size < first_scheduling_size ? sizeof size : size < known ? first_scheduling_size : known;
  // What the kernel is told to keep as it is, is left out.
  auto members = scheduling_attributes;
  const auto [head, given_flags] = is_given ? load<std::array<uint64_t, 2>>(*bytes) : std::array<uint64_t, 2>{};
  if ((given_flags & (SCHED_FLAG_KEEP_POLICY | SCHED_FLAG_KEEP_PARAMS)) && head >> 63 == 0) members[1].name = "";
  for (size_t i = 3; i < 8 && (given_flags & SCHED_FLAG_KEEP_PARAMS); ++i) members[i].name = "";
  write_members(out << '{', std::string_view(*bytes).substr(0, shown), members);
  out << (is_given && size > known ? ", ...}" : "}");
}

std::optional<uint64_t> read_pointer(const Decoder& call, uint64_t address) {
  if (call.syscall->is_native) return call.read<uint64_t>(address);
  return call.read<uint32_t>(address);
}

void write_limit(Decoder& out, uint64_t limit) {
  if (limit == RLIM64_INFINITY) return void(out.spell(limit, "RLIM64_INFINITY"));
  limit > 1024 && limit % 1024 == 0 ? out.spell(limit, [&] { out << limit / 1024 << "*1024"; }) : out << limit;
}

void write_cpus(Decoder& out, uint64_t address, uint64_t size) {
  constexpr uint64_t most_bytes = 1024;  // No kernel can be built for more processors than this has bits.
  const auto mask = out.read_bytes(address, std::min(size, most_bytes));
  if (!mask) return void(out << Address(address));
  Separator space(" ");
  out << '[';
  for (size_t cpu = 0; cpu < mask->size() * 8; ++cpu) {
    if ((*mask)[cpu / 8] >> cpu % 8 & 1) out << space() << cpu;
  }
  out << ']';
}

// `first` is the number of the capability that the lowest bit stands for.
void write_capability_word(Decoder& out, uint32_t set, uint64_t first) {
  out.spell(Hex{set}, [&] {
    Separator bar("|");
    for (const auto& [number, name] : capabilities.entries()) {
      if (number - first >= 32 || !(set >> (number - first) & 1)) continue;
      out << bar() << "1<<" << name;
      set &= ~(1U << (number - first));
    }
    if (set != 0) out << bar() << Hex{set};
  });
}

void write_capabilities(Decoder& out, uint32_t low, uint32_t high) {
  if (low == 0 && high == 0) out << '0';
  if (low != 0) write_capability_word(out, low, 0);
  if (high != 0) write_capability_word(out << (low != 0 ? "|" : ""), high, 32);
}

void io_priority_words(Decoder& out, uint64_t value) {
  constexpr int class_shift = 13;
  const auto priority = static_cast<uint32_t>(value);
  out << "IOPRIO_PRIO_VALUE(" << io_classes(priority >> class_shift) << ", " << priority % (1 << class_shift) << ')';
}

// The low byte is a choice, which some flags belong to.
void persona_words(Decoder& out, uint64_t value) {
  const auto given = static_cast<uint32_t>(value);
  const bool is_whole = !persona_types.find(given).empty();
  const uint32_t kind = is_whole ? given : given & 0xff;
  out << persona_types(kind);
  if (given != kind) write_more_flags(out, persona_flags(given - kind));
}

void write_clone3_request(Decoder& out, const clone_args& request) {
  const uint64_t flags = request.flags;
  out << "{flags=" << clone3_flags(flags);
  if (flags & CLONE_PIDFD) out << ", pidfd=" << Address(request.pidfd);
  if (flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)) out << ", child_tid=" << Address(request.child_tid);
  if (flags & CLONE_PARENT_SETTID) out << ", parent_tid=" << Address(request.parent_tid);
  (request.exit_signal < INT_MAX ? signo : size)(out << ", exit_signal=", request.exit_signal);
  out << ", stack=" << Address(request.stack) << ", stack_size=" << Hex{request.stack_size};
  if (flags & CLONE_SETTLS) out << ", tls=" << Address(request.tls);
  if (request.set_tid != 0 || request.set_tid_size != 0) {
    constexpr uint64_t deepest_namespace = 32;
    out << ", set_tid=";
    request.set_tid_size == 0 || request.set_tid_size > deepest_namespace
        ? address(out, request.set_tid)
        : out.array<int>(request.set_tid, request.set_tid_size, [&](int tid) { out << tid; });
    out << ", set_tid_size=" << request.set_tid_size;
  }
  if ((flags & CLONE_INTO_CGROUP) || request.cgroup != 0) out << ", cgroup=" << request.cgroup;
}

}  // namespace

void string_list(Decoder& out, uint64_t value) {
  if (!read_pointer(out, value)) return address(out, value);
  Separator comma;
  out << '[';
  for (uint64_t count = 0;; ++count, value += out.word_size()) {
    const auto item = read_pointer(out, value);
    if (item == 0) break;
    out << comma();
    if (!item) return void(out << "... /* " << Address(value) << " */]");
    if (out.is_enough(count)) return void(out << "...]");
    string(out, *item);
  }
  out << ']';
}

void environment(Decoder& out, uint64_t value) {
  if (out.is_verbose) return string_list(out, value);
  address(out, value);
  if (!read_pointer(out, value)) return;

  // The kernel would refuse this many.
  constexpr uint64_t most = 1 << 20;
  const size_t width = out.word_size();
  std::array<char, 1024> block;
  uint64_t count = 0;
  bool is_ended = false;
  while (!is_ended && count < most) {
    std::string_view pointers(block.data(), out.read_into(value + count * width, block));
    if (pointers.size() < width) break;
    for (; pointers.size() >= width && !is_ended; pointers.remove_prefix(width)) {
      is_ended = load<uint64_t>(pointers.substr(0, width)) == 0;
      count += !is_ended;
    }
  }
  out << " /* " << count << (count == 1 ? " var" : " vars") << (is_ended ? "" : ", unterminated") << " */";
}

void clone_arguments(Decoder& out, uint64_t flags) {
  if (out.has_returned) {
#ifdef __x86_64__
    const bool has_tls_last = out.syscall->is_native;
#else
    const bool has_tls_last = false;
#endif
    const uint64_t tls = out.registers[has_tls_last ? 4 : 3], child = out.registers[has_tls_last ? 3 : 4];
    if (flags & (CLONE_PARENT_SETTID | CLONE_PIDFD)) {
      out << ", parent_tid=";
      out.write(filled(flags & CLONE_PIDFD ? fd_at : pid_at), out.registers[2]);
    }
    if (flags & CLONE_SETTLS) out << ", tls=" << Address(tls);
    if (flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)) out << ", child_tidptr=" << Address(child);
    return;
  }
  const uint64_t signal = flags & CSIGNAL, rest = flags - signal;
  out << "child_stack=" << Address(out.registers[1]) << ", flags=";
  Separator bar("|");
  if (rest != 0 || signal == 0) out << bar() << clone_flags(rest);
  if (signal != 0) signo(out << bar(), signal);
  out.waits_for_return();
}

void clone3_arguments(Decoder& out, uint64_t value) {
  const uint64_t size = std::min(out.next_argument(), sizeof(clone_args));
  const auto bytes = size >= CLONE_ARGS_SIZE_VER0 ? out.read_bytes(value, size) : std::nullopt;
  if (!bytes) return out.has_returned ? void() : address(out, value);
  const auto request = load<clone_args>(*bytes);
  if (out.waits_for_return()) {
    write_clone3_request(out, request);
    write_unknown_tail(out, value, sizeof request, out.next_argument());
    return void(out << '}');
  }
  if (out.has_failed || !(request.flags & (CLONE_PIDFD | CLONE_PARENT_SETTID))) return;
  Separator comma;
  out << " => {";
  if (request.flags & CLONE_PIDFD) fd_at(out << comma() << "pidfd=", request.pidfd);
  if (request.flags & CLONE_PARENT_SETTID) pid_at(out << comma() << "parent_tid=", request.parent_tid);
  out << '}';
}

void wait_status(Decoder& out, uint64_t value) {
  if (out.result == 0) return address(out, value);
  const auto fetched = out.fetch<int>(value);
  if (!fetched) return;
  const int status = *fetched;
  if (WIFEXITED(status)) {
    out << "[{WIFEXITED(s) && WEXITSTATUS(s) == " << WEXITSTATUS(status);
  } else if (WIFCONTINUED(status)) {
    out << "[{WIFCONTINUED(s)";
  } else if (WIFSTOPPED(status)) {
    write_abbreviated(out << "[{WIFSTOPPED(s) && WSTOPSIG(s) == ", signo, WSTOPSIG(status) & 0x7f);
    if (WSTOPSIG(status) & 0x80) out << " | 0x80";
  } else {
    write_abbreviated(out << "[{WIFSIGNALED(s) && WTERMSIG(s) == ", signo, WTERMSIG(status));
    if (WCOREDUMP(status)) out << " && WCOREDUMP(s)";
  }
  out << '}';
  if (status >> 16 != 0) out << '|' << ptrace_events(status >> 16) << "<<16";
  out << ']';
}

void rusage_at(Decoder& out, uint64_t value) {
  if (out.syscall->name == "wait4" && out.result == 0) return address(out, value);
  const auto use = out.fetch<rusage>(value);
  if (!use) return;
  write_time(out << "{ru_utime=", use->ru_utime);
  write_time(out << ", ru_stime=", use->ru_stime);
  if (!out.is_verbose) return void(out << ", ...}");
  out << ", ru_maxrss=" << use->ru_maxrss << ", ru_ixrss=" << use->ru_ixrss << ", ru_idrss=" << use->ru_idrss
      << ", ru_isrss=" << use->ru_isrss << ", ru_minflt=" << use->ru_minflt << ", ru_majflt=" << use->ru_majflt
      << ", ru_nswap=" << use->ru_nswap << ", ru_inblock=" << use->ru_inblock << ", ru_oublock=" << use->ru_oublock
      << ", ru_msgsnd=" << use->ru_msgsnd << ", ru_msgrcv=" << use->ru_msgrcv << ", ru_nsignals=" << use->ru_nsignals
      << ", ru_nvcsw=" << use->ru_nvcsw << ", ru_nivcsw=" << use->ru_nivcsw << '}';
}

void rlimit_at(Decoder& out, uint64_t value) {
  if (const auto limit = out.fetch<rlimit64>(value)) {
    write_limit(out << "{rlim_cur=", limit->rlim_cur);
    write_limit(out << ", rlim_max=", limit->rlim_max);
    out << '}';
  }
}

void cpu_set(Decoder& out, uint64_t value) { write_cpus(out, value, static_cast<uint32_t>(out.registers[1])); }
void cpu_set_got(Decoder& out, uint64_t value) { write_cpus(out, value, static_cast<uint64_t>(out.result)); }

void policy(Decoder& out, uint64_t value) {
  if (static_cast<int>(value) < 0) return void(out << policies(value));
  if (value & SCHED_RESET_ON_FORK) out.spell(Hex{SCHED_RESET_ON_FORK}, "SCHED_RESET_ON_FORK") << '|';
  out << policies(value & ~uint64_t{SCHED_RESET_ON_FORK});
}

void policy_result(Decoder& out, uint64_t value) { write_abbreviated((out << value).begin_note(), policy, value); }

// It gives its own size. If the kernel finds that too big, it puts the size that it wants in its place.
void sched_attr_at(Decoder& out, uint64_t value) {
  const auto size = out.read<uint32_t>(value);
  if (out.waits_for_return()) {
    return size ? write_scheduling(out, value, *size == 0 ? first_scheduling_size : *size, true) : address(out, value);
  }
  if (size && out.has_failed && out.result == -E2BIG) out << " => {size=" << *size << '}';
}

void sched_attr_got(Decoder& out, uint64_t value) {
  const auto room = static_cast<uint32_t>(out.next_argument());
  room == 0 ? address(out, value) : write_scheduling(out, value, room, false);
}

// The argument before says what kind of id it is.
void priority_target(Decoder& out, uint64_t value) {
  const auto kind = static_cast<int>(out.registers[0]);
  (kind == PRIO_PROCESS ? pid : kind == PRIO_PGRP ? group : i32)(out, value);
}

void io_priority_target(Decoder& out, uint64_t value) {
  const std::string_view kind = io_priority_targets.find(static_cast<int>(out.registers[0]));
  (kind == "IOPRIO_WHO_PROCESS" ? pid : kind == "IOPRIO_WHO_PGRP" ? group : i32)(out, value);
}

void wait_target(Decoder& out, uint64_t value) {
  const std::string_view kind = wait_targets.find(static_cast<int>(out.registers[0]));
  (kind == "P_PID" ? pid : kind == "P_PGID" ? group : kind == "P_PIDFD" ? fd : i32)(out, value);
}

void io_priority(Decoder& out, uint64_t value) {
  out.spell(static_cast<int>(value), [&] { io_priority_words(out, value); });
}

void io_priority_result(Decoder& out, uint64_t value) {
  out << value;
  if (!out.is_raw()) io_priority_words(out.begin_note(), value);
}

void utsname_at(Decoder& out, uint64_t value) {
  const auto names = out.fetch<utsname>(value);
  if (!names) return;
  out << "{sysname=" << Quote{until_null(names->sysname)} << ", nodename=" << Quote{until_null(names->nodename)};
  if (!out.is_verbose) return void(out << ", ...}");
  out << ", release=" << Quote{until_null(names->release)} << ", version=" << Quote{until_null(names->version)}
      << ", machine=" << Quote{until_null(names->machine)} << ", domainname=" << Quote{until_null(names->domainname)}
      << '}';
}

void sysinfo_at(Decoder& out, uint64_t value) {
  const auto info = out.fetch<struct sysinfo>(value);
  if (!info) return;
  out << "{uptime=" << info->uptime << ", loads=[" << info->loads[0] << ", " << info->loads[1] << ", " << info->loads[2]
      << "], totalram=" << info->totalram << ", freeram=" << info->freeram << ", sharedram=" << info->sharedram
      << ", bufferram=" << info->bufferram << ", totalswap=" << info->totalswap << ", freeswap=" << info->freeswap
      << ", procs=" << info->procs << ", totalhigh=" << info->totalhigh << ", freehigh=" << info->freehigh
      << ", mem_unit=" << info->mem_unit << '}';
}

void capability_header(Decoder& out, uint64_t value) {
  if (const auto header = out.fetch<__user_cap_header_struct>(value)) {
    out << "{version=" << capability_versions(header->version) << ", pid=" << Pid{header->pid} << '}';
  }
}

// The first version has 32 capabilities. Later ones have a second structure for the rest.
void capability_data(Decoder& out, uint64_t value) {
  const auto header = out.read<__user_cap_header_struct>(out.registers[0]);
  if (!header) return address(out, value);
  const size_t count =
      header->version == _LINUX_CAPABILITY_VERSION_2 || header->version == _LINUX_CAPABILITY_VERSION_3 ? 2 : 1;
  const auto bytes = out.read_bytes(value, count * sizeof(__user_cap_data_struct));
  if (!bytes) return address(out, value);
  const auto [low, high] = load<std::array<__user_cap_data_struct, 2>>(*bytes);
  write_capabilities(out << "{effective=", low.effective, high.effective);
  write_capabilities(out << ", permitted=", low.permitted, high.permitted);
  write_capabilities(out << ", inheritable=", low.inheritable, high.inheritable);
  out << '}';
}

// All ones only asks what it is.
void persona(Decoder& out, uint64_t value) {
  static_cast<int>(value) == -1 ? hex32(out, value) : persona_words(out, value);
}

void persona_result(Decoder& out, uint64_t value) { persona_words((out << Hex{value}).begin_note(), value); }

void groups_got(Decoder& out, uint64_t value) {
  if (static_cast<int>(out.registers[0]) == 0 && out.result != 0) return address(out, value);
  out.array<uint32_t>(value, static_cast<uint64_t>(out.result), [&](uint32_t group) { id(out, group); });
}

}  // namespace binsmith::trace::type
