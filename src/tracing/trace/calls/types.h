// The types of arguments and results that are more than a set of names. Each is a function that writes one.
//
// A name such as `stat_at` is for a pointer. One such as `bytes_got` is for what the kernel filled, and takes its size
// from the result; `bytes` takes it from the next argument.
#pragma once

#include <sys/time.h>

#include <ctime>
#include <optional>
#include <vector>

#include "trace/calls/names.h"
#include "trace/calls/signature.h"

namespace binsmith::trace::type {

// scalars.cpp
Writer i32, u32, word, size, hex, hex32, address, unused, i32_at, u32_at, u64_at, address_at, id, id_at, id_list;
Writer fd, at, fd_pair, path, string, bytes, bytes_got, name_got, binary_got, vectors, vectors_got, remote_vectors;
Writer fd_at, mode, mode_result, wide_offset, page_offset, resumed_call, i16, i64, i64_at, pid, pid_at, group, group_at;
Writer pid_or_group, error_code, negated_error, hex_at;

// Writes at most `total` bytes in all.
void write_vectors(Decoder& out, uint64_t address, uint64_t count, uint64_t total, std::optional<int> netlink = {});

void write_remote_vectors(Decoder& out, uint64_t address, uint64_t count);  // Without their data.

// A string that the kernel reads at most `room` bytes of.
void write_short_string(Decoder& out, uint64_t address, size_t room);

// "|A|B", after something else. So bits without a name get no comment.
void write_more_flags(Decoder& out, Named more);

// With both its number and its name, as -X verbose has it, unless -X asks for numbers alone.
void write_commented(Decoder& out, Named named);

// Puts a result in words, unless -X asks for numbers.
void write_note(Decoder& out, const Type& words, uint64_t value);

// In words, whatever -X asks for. strace has some places so.
void write_abbreviated(Decoder& out, const Type& words, uint64_t value);

// files.cpp
Writer creation_mode, node_mode, node_device, device, stat_at, statx_at, statfs_at, entries_got, open_how_at;
Writer attribute_value, attribute_got, attribute_names_got, moved_offset, fcntl_argument, fcntl_result, file_handle_at;
Writer file_handle_got, statx_flags, memfd_name, memfd_options, attribute_arguments, attribute_arguments_got;
Writer file_attributes_at, file_attributes_got, cache_range_at, cache_state_at, fanotify_options, fanotify_folder;

// mounts.cpp
Writer mount_type, mount_options, mount_mode, mount_attributes_at, fsconfig_arguments, mount_request_at, mount_state_at;
Writer ids_got, namespace_request_at, swap_options, quota_command, quota_arguments;

// ioctl.cpp
Writer ioctl_request, ioctl_argument;

// times.cpp
Writer timespec_at, timeval_at, timezone_at, itimerspec_at, itimerval_at, time_left, time_at, time_result;
Writer file_timespecs, file_timevals, utimbuf_at, tms_at, timex_at, clock_state;

void write_time(Decoder& out, const timespec& time);
void write_time(Decoder& out, const timeval& time);
void write_ticks(Decoder& out, clock_t ticks);
void write_date(Decoder& out, int64_t seconds, uint64_t fraction = 0, int digits = 9);  // As a comment.

// signals.cpp
Writer signo, signo_result, sigset_at, sized_sigset_at, sigaction_at, stack_at, siginfo_at, sigevent_at, signal_frame;
Writer pselect_mask, awaited_siginfo;

void write_signal_set(Decoder& out, uint64_t set);

// processes.cpp
Writer string_list, environment, clone_arguments, clone3_arguments, wait_status, rusage_at, rlimit_at, cpu_set;
Writer cpu_set_got, policy, policy_result, sched_attr_at, utsname_at, sysinfo_at, capability_header;
Writer capability_data, persona, persona_result, groups_got, io_priority, io_priority_result;
Writer sched_attr_got, priority_target, io_priority_target, wait_target;

// operations.cpp: the arguments depend on the first or second.
Writer futex_arguments, futex_waiters, futex_pair, ptrace_arguments, kcmp_arguments, membarrier_cpu, membarrier_result;
Writer log_action, log_arguments, reboot_argument;

// prctl.cpp
Writer prctl_arguments, prctl_result, arch_prctl_argument;

// mappings.cpp
Writer mremap_target, mapping_flags, resident_pages, memory_policy, node_mask, nodes_after_count, page_list, node_list;
Writer page_states, policy_got;

void write_page_size(Decoder& out, uint64_t bits, std::string_view shift);  // "21<<MAP_HUGE_SHIFT"

// ipc.cpp
Writer ipc_key, ipc_flags, shmget_flags, ipc_command, ipc_argument, semaphore_operations, queue_message;
Writer queue_attributes;

// filters.cpp
Writer seccomp_arguments, seccomp_program_at, socket_program_at;

void write_socket_filter(Decoder& out, uint64_t address, uint16_t count);
void write_extended_program(Decoder& out, uint64_t address, uint32_t count);

// bpf.cpp
Writer bpf_attributes, bpf_result;

// perf.cpp
Writer perf_attributes;

// security.cpp
Writer keyctl_arguments, ruleset_at, ruleset_result, landlock_rule_at, modules_got;

// polling.cpp
Writer poll_list, poll_result, ppoll_result, select_set, select_result, pselect_result, epoll_change;
Writer epoll_events_got, ring_parameters, aio_requests, aio_request_at, aio_events_got;

// The descriptors in one of select's sets. Empty if it cannot be read.
std::optional<std::vector<int>> members_of_set(const Decoder& call, uint64_t address);

// sockets.cpp
Writer socket_type, datagram, datagram_got, protocol, message, message_got, messages, messages_got;
Writer messages_result;

// addresses.cpp
Writer sockaddr_at, sockaddr_got, interface, port;

void write_sockaddr(Decoder& out, uint64_t address, int size);
void sockaddr_part(Decoder& out, std::string_view bytes);
void inet_part(Decoder& out, std::string_view bytes);
void hardware_address(Decoder& out, std::string_view bytes);
void write_changed_size(Decoder& out, int before, int after);  // "[128 => 16]"

// As "name=inet_addr(...)" or "inet_pton(AF_INET6, ..., &name)", or as bytes. `name` may be empty.
void write_host(Decoder& out, int family, std::string_view bytes, std::string_view name = "");

// control.cpp
void write_control(Decoder& out, uint64_t address, uint64_t size);

// netlink/messages.cpp
void write_netlink_messages(Decoder& out, int protocol, std::string_view bytes);
void write_netlink_data(Decoder& out, int protocol, uint64_t address, uint64_t size);

// socket_options.cpp
Writer option_name, option_value, option_got;

}  // namespace binsmith::trace::type
