// The sets of flags and constants. Each also serves as a type in the table of calls.
#pragma once

#include "trace/calls/names.h"

namespace binsmith::trace::type {

// Files
extern const Names descriptor_flags, open_flags, resolve_flags, at_flags, access_flags;
extern const Names statx_flags, statx_fields, statx_attributes, file_systems, seek_origins;
extern const Names transfer_flags, file_advice, fallocate_flags, sync_range_flags, close_range_flags;
extern const Names rename_flags, attribute_flags, fcntl_commands, exec_flags, lock_types;
extern const Names owner_types, seals, notify_flags, flock_operations, memfd_flags;
extern const Names userfault_flags, inotify_flags, inotify_events;

// File systems
extern const Names mount_flags, open_tree_flags, move_mount_flags, fsopen_flags, fsmount_flags;
extern const Names fspick_flags, fsconfig_commands, mount_attributes;

// Waiting for descriptors
extern const Names poll_events, epoll_flags, epoll_operations, epoll_events, ring_flags;
extern const Names ring_setup_flags, ring_features, ring_operations;

// Memory
extern const Names protections, map_flags, mremap_flags, memory_advice, msync_flags;
extern const Names mlock_flags, mlockall_flags, key_rights, memory_policies, mbind_flags;
extern const Names policy_query_flags, barrier_commands, barrier_flags;

// Processes
extern const Names clone_flags, unshare_flags, namespaces, wait_options, wait_targets;
extern const Names pidfd_flags, kcmp_types, personas, prctl_options, arch_prctl_codes;
extern const Names ptrace_requests, ptrace_options, ptrace_events, seccomp_operations, seccomp_modes;
extern const Names seccomp_flags, architectures, landlock_flags, landlock_rules, futex_operations;
extern const Names futex_changes, futex_comparisons;

// Limits, scheduling and credentials
extern const Names resources, usage_targets, priority_targets, io_priority_targets, io_classes;
extern const Names policies, scheduling_flags, capability_versions, capabilities, ambient_operations;
extern const Names keyrings, key_operations;

// Signals
extern const Names signals, mask_changes, action_flags, stack_flags, signalfd_flags;
extern const Names notifications, sender_codes, illegal_codes, arithmetic_codes, segment_codes;
extern const Names bus_codes, trap_codes, child_codes, poll_codes, syscall_codes;
extern const uint64_t restorer_flag;  // SA_RESTORER, which the C library hides.

// Time
extern const Names clocks, interval_timers, timer_flags, timerfd_flags;

// The machine
extern const Names random_flags, reboot_magic, reboot_commands, bpf_commands, perf_flags;
extern const Names module_flags;

// Files
extern const Names access_modes, file_types, entry_types, statfs_flags, splice_flags;
extern const Names eventfd_flags, unmount_flags;

// System V communication
extern const Names creation_flags, ipc_commands, semaphore_commands, segment_commands, queue_commands;
extern const Names attach_flags, semaphore_flags, queue_flags;

// Sockets
extern const Names families, socket_flags, socket_kinds, ip_protocols, netlink_protocols;
extern const Names shutdown_modes, message_flags, control_types, socket_levels, socket_options;
extern const Names ip_options, ipv6_options, tcp_options, udp_options, netlink_options;

}  // namespace binsmith::trace::type
