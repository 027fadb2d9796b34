// The sets of flags and constants, as of Linux 7.3. Each also serves as a type in the table of calls.
#pragma once

#include "trace/calls/names.h"

namespace binsmith::trace::type {

using enum Names::Kind;

// constants/files.cpp
extern const Names access_kinds, descriptor_flags, open_flags, resolve_flags, at_flags, access_flags, access_modes;
extern const Names path_flags, execveat_flags, handle_flags, statx_syncs, statx_fields, statx_attributes, file_types;
extern const Names entry_types, file_systems, statfs_flags, seek_origins, transfer_flags, splice_flags, file_advice;
extern const Names fallocate_flags, sync_range_flags, close_range_flags, rename_flags, attribute_flags;
extern const Names fcntl_commands, exec_flags, lock_types, owner_types, seals, notify_flags, flock_operations;
extern const Names memfd_flags, secret_flags, eventfd_flags, userfault_flags, inotify_flags, inotify_events;
extern const Names fanotify_classes, fanotify_flags, fanotify_marks, fanotify_events, mount_flags, unmount_flags;
extern const Names open_tree_flags, move_mount_flags, fsopen_flags, fsmount_flags, fspick_flags, fsconfig_commands;
extern const Names mount_attributes, changed_mount_attributes, propagations, setattr_flags, statmount_fields;
extern const Names statmount_flags, listmount_flags, swap_flags, quota_commands, quota_kinds;

// constants/events.cpp
extern const Names poll_events, epoll_flags, epoll_operations, epoll_events, ring_flags, ring_setup_flags;
extern const Names ring_features, ring_operations, aio_commands, signals, mask_changes, handlers, action_flags;
extern const Names stack_flags, signalfd_flags, notifications, sender_codes, illegal_codes, arithmetic_codes;
extern const Names segment_codes, bus_codes, trap_codes, child_codes, poll_codes, syscall_codes, clocks;
extern const Names interval_timers, timer_flags, timerfd_flags, adjustments, clock_statuses, clock_states;

// constants/memory.cpp
extern const Names protections, map_types, map_flags, mremap_flags, memory_advice, msync_flags, mlock_flags;
extern const Names mlockall_flags, key_rights, shadow_stack_flags, memory_policies, policy_flags, mbind_flags;
extern const Names move_flags, policy_query_flags, barrier_commands, barrier_command_set, barrier_flags;
extern const Names creation_flags, segment_flags, semaphore_commands, segment_commands, queue_commands, attach_flags;
extern const Names semaphore_flags, queue_flags, queue_modes;

// constants/processes.cpp
extern const Names clone_flags, clone3_flags, unshare_flags, namespaces, wait_options, wait_targets, pidfd_flags;
extern const Names pidfd_signal_flags, kcmp_types, persona_types, persona_flags, futex_operations, futex_changes;
extern const Names futex_comparisons, futex_sizes, futex_flags, resources, usage_targets, priority_targets;
extern const Names io_priority_targets, io_classes, policies, scheduling_flags, capability_versions, capabilities;
extern const Names ptrace_requests, ptrace_options, ptrace_events, register_sets, architectures, landlock_flags;
extern const Names landlock_rules, landlock_file_rights, landlock_network_rights, landlock_scopes, lsm_attributes;
extern const Names lsm_flags, lsm_ids, keyrings, key_operations, key_permissions, key_defaults, key_move_flags;
extern const Names random_flags, reboot_magic, reboot_commands, log_actions, log_levels, module_flags;
extern const Names module_removal_flags, kexec_file_flags, perf_flags, perf_types, perf_sizes, perf_hardware_events;
extern const Names perf_software_events, perf_samples, perf_formats;

// constants/prctl.cpp
extern const Names prctl_options, dumpables, ambient_operations, alignment_flags, counter_modes, secure_bits;
extern const Names memory_error_operations, memory_error_policies, map_fields, area_operations, float_modes;
extern const Names speculations, speculation_states, speculation_settings, dispatch_modes, core_operations, pid_kinds;
extern const Names write_execute_flags, pointer_keys, arch_prctl_codes, processor_features, processor_feature_set;

// constants/bpf.cpp
extern const Names seccomp_operations, seccomp_modes, seccomp_flags, seccomp_actions, classic_classes;
extern const Names extended_classes, classic_sizes, extended_sizes, classic_modes, extended_modes, classic_arithmetic;
extern const Names extended_arithmetic, classic_jumps, extended_jumps, operand_sources, returned_values;
extern const Names register_moves, packet_facts, bpf_registers, bpf_commands, bpf_map_types, bpf_program_types;
extern const Names bpf_attach_types, bpf_map_flags, bpf_program_flags, bpf_file_flags, bpf_attach_flags;
extern const Names bpf_query_flags, bpf_test_flags, bpf_lookup_flags, bpf_update_modes;

// constants/sockets.cpp
extern const Names families, socket_kinds, socket_flags, ip_protocols, netlink_protocols, ethernet_protocols;
extern const Names can_protocols, bluetooth_protocols, hardware_types, packet_types, packet_memberships, vsock_hosts;
extern const Names vsock_ports, vsock_flags, interface_flags, shutdown_modes, message_flags, control_types;
extern const Names ip_control_types, socket_levels, socket_options, ip_options, set_ip_options, got_ip_options;
extern const Names set_ipv6_options, got_ipv6_options, got_socket_options, rehashings, algorithm_flags, ipv6_options;
extern const Names tcp_options, udp_options, raw_options, packet_options, netlink_options, sctp_options, tls_options;
extern const Names alg_options, xdp_options, icmp_types;

// constants/netlink.cpp
extern const Names netlink_types, route_messages, audit_messages, diagnosis_messages, xfrm_messages, selinux_messages;
extern const Names crypto_messages, generic_messages, netfilter_batches, netfilter_subsystems, nftables_messages;
extern const Names conntrack_messages, netlink_flags, getting_flags, making_flags, deleting_flags, answer_flags;
extern const Names error_attributes, address_flags, address_attributes, route_scopes, route_tables, route_protocols;
extern const Names route_kinds, route_flags, service_flags, route_attributes, route_metrics, hop_flags;
extern const Names encapsulations, rule_actions, rule_flags, rule_attributes, neighbour_states, neighbour_flags;
extern const Names neighbour_attributes, traffic_attributes, tcp_states, tcp_state_set, inet_extras, inet_filters;
extern const Names inet_socket_attributes, shutdown_states, unix_shown, unix_attributes;

// constants/links.cpp
extern const Names link_attributes, link_kind_attributes, link_filters, link_events, xdp_attributes, xdp_attachments;
extern const Names xdp_flags, inet_attributes, inet_settings, inet6_attributes, inet6_flags, inet6_settings;
extern const Names inet6_counters, icmp6_counters, address_generators, bridge_attributes, bridge_port_attributes;
extern const Names tunnel_attributes, tunnel_kinds;

// constants/terminals.cpp
extern const Names input_modes, output_modes, control_modes, local_modes, speeds, character_sizes, special_characters;
extern const Names disciplines, flow_actions, flushed_queues, modem_lines, directions, inode_flags;
extern const Names extended_inode_flags;

// constants/ioctl.cpp
extern const Names ioctl_requests;

}  // namespace binsmith::trace::type
