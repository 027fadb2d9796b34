// The types of arguments and results that are more than a set of names. Each is a function that writes one.
//
// A name such as `stat_at` is for a pointer. One such as `bytes_got` is for what the kernel filled, and takes its size
// from the result; `bytes` takes it from the next argument.
#pragma once

#include <sys/time.h>

#include <ctime>
#include <optional>
#include <vector>

#include "trace/calls/signature.h"

namespace binsmith::trace::type {

// scalars.cpp
Writer i32, u32, word, size, hex, hex32, address, unused, i32_at, u32_at, u64_at, address_at, id, id_at, id_list;
Writer fd, at, fd_pair, path, string, bytes, bytes_got, name_got, binary_got, vectors, vectors_got, remote_vectors;
Writer fd_at, mode, mode_result, wide_offset, page_offset, resumed_call;

// Writes at most `total` bytes in all.
void write_vectors(Decoder& out, uint64_t address, uint64_t count, uint64_t total, bool is_netlink = false);

// files.cpp
Writer creation_mode, node_mode, node_device, device, stat_at, statx_at, statfs_at, entries_got, open_how_at;
Writer attribute_value, attribute_got, attribute_names_got, moved_offset, fcntl_argument, fcntl_result, mount_type;
Writer mount_options, file_handle_got;

// ioctl.cpp
Writer ioctl_request, ioctl_argument;

// times.cpp
Writer timespec_at, timeval_at, timezone_at, itimerspec_at, itimerval_at, time_left, time_at, time_result;
Writer file_timespecs, file_timevals, utimbuf_at, tms_at;

void write_time(Decoder& out, const timespec& time);
void write_time(Decoder& out, const timeval& time);
void write_ticks(Decoder& out, clock_t ticks);
void write_date(Decoder& out, int64_t seconds, uint64_t fraction = 0, int digits = 9);  // As a comment.

// signals.cpp
Writer signo, signo_result, sigset_at, sized_sigset_at, sigaction_at, stack_at, siginfo_at, sigevent_at, signal_frame;
Writer pselect_mask, awaited_siginfo;

// processes.cpp
Writer string_list, environment, clone_arguments, clone3_arguments, wait_status, rusage_at, rlimit_at, cpu_set;
Writer cpu_set_got, policy, policy_result, sched_attr_at, utsname_at, sysinfo_at, capability_header;
Writer capability_data, persona, persona_result, groups_got, io_priority, io_priority_result;

// operations.cpp: the arguments depend on the first or second.
Writer futex_arguments, prctl_arguments, prctl_result, arch_prctl_argument, ptrace_arguments, seccomp_arguments;
Writer mremap_target, mapping_flags, ipc_key, ipc_flags, ipc_command, semaphore_operations, membarrier_result;
Writer resident_pages, policy_got, queue_message, queue_attributes;

// polling.cpp
Writer poll_list, poll_result, ppoll_result, select_set, select_result, pselect_result, epoll_change;
Writer epoll_events_got, ring_parameters;

// The descriptors in one of select's sets. Empty if it cannot be read.
std::optional<std::vector<int>> members_of_set(const Decoder& call, uint64_t address);

// sockets.cpp
Writer socket_type, datagram, datagram_got, protocol, sockaddr_at, sockaddr_got, message, message_got, messages,
    messages_got;

void write_credentials(Decoder& out, std::string_view bytes);
void write_changed_size(Decoder& out, int before, int after);  // "[128 => 16]"

void write_host(Decoder& out, int family, const void* host);
void write_interface(Decoder& out, uint32_t index);

// netlink.cpp
void write_netlink_data(Decoder& out, uint64_t address, uint64_t size);

// socket_options.cpp
Writer option_name, option_value, option_got;

}  // namespace binsmith::trace::type
