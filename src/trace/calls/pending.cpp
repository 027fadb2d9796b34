// Types that are not decoded yet.
#include "trace/calls/decoder.h"
#include "trace/calls/targets.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
void creation_mode(Decoder& out, uint64_t value) { out << Hex{value}; }
void node_mode(Decoder& out, uint64_t value) { out << Hex{value}; }
void node_device(Decoder& out, uint64_t value) { out << Hex{value}; }
void device(Decoder& out, uint64_t value) { out << Hex{value}; }
void stat_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void statx_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void statfs_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void entries_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void open_how_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void attribute_value(Decoder& out, uint64_t value) { out << Hex{value}; }
void attribute_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void attribute_names_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void moved_offset(Decoder& out, uint64_t value) { out << Hex{value}; }
void fcntl_argument(Decoder& out, uint64_t value) { out << Hex{value}; }
void fcntl_result(Decoder& out, uint64_t value) { out << value; }
void mount_type(Decoder& out, uint64_t value) { out << Hex{value}; }
void mount_options(Decoder& out, uint64_t value) { out << Hex{value}; }
void ioctl_request(Decoder& out, uint64_t value) { out << Hex{value}; }
void ioctl_argument(Decoder& out, uint64_t value) { out << Hex{value}; }
void timespec_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void timeval_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void timezone_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void itimerspec_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void itimerval_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void time_left(Decoder& out, uint64_t value) { out << Hex{value}; }
void time_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void time_result(Decoder& out, uint64_t value) { out << value; }
void clock_id(Decoder& out, uint64_t value) { out << Hex{value}; }
void file_timespecs(Decoder& out, uint64_t value) { out << Hex{value}; }
void file_timevals(Decoder& out, uint64_t value) { out << Hex{value}; }
void utimbuf_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void tms_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void string_list(Decoder& out, uint64_t value) { out << Hex{value}; }
void environment(Decoder& out, uint64_t value) { out << Hex{value}; }
void clone_arguments(Decoder& out, uint64_t value) { out << Hex{value}; }
void clone3_arguments(Decoder& out, uint64_t value) { out << Hex{value}; }
void wait_status(Decoder& out, uint64_t value) { out << Hex{value}; }
void rusage_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void rlimit_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void cpu_set(Decoder& out, uint64_t value) { out << Hex{value}; }
void cpu_set_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void priority_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void policy_result(Decoder& out, uint64_t value) { out << value; }
void sched_attr_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void utsname_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void sysinfo_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void capability_header(Decoder& out, uint64_t value) { out << Hex{value}; }
void capability_data(Decoder& out, uint64_t value) { out << Hex{value}; }
void persona(Decoder& out, uint64_t value) { out << Hex{value}; }
void persona_result(Decoder& out, uint64_t value) { out << value; }
void groups_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void io_priority(Decoder& out, uint64_t value) { out << Hex{value}; }
void io_priority_result(Decoder& out, uint64_t value) { out << value; }
void futex_arguments(Decoder& out, uint64_t value) { out << Hex{value}; }
void prctl_arguments(Decoder& out, uint64_t value) { out << Hex{value}; }
void prctl_result(Decoder& out, uint64_t value) { out << value; }
void arch_prctl_argument(Decoder& out, uint64_t value) { out << Hex{value}; }
void ptrace_arguments(Decoder& out, uint64_t value) { out << Hex{value}; }
void seccomp_arguments(Decoder& out, uint64_t value) { out << Hex{value}; }
void mremap_target(Decoder& out, uint64_t value) { out << Hex{value}; }
void mapping_flags(Decoder& out, uint64_t value) { out << Hex{value}; }
void ipc_key(Decoder& out, uint64_t value) { out << Hex{value}; }
void ipc_flags(Decoder& out, uint64_t value) { out << Hex{value}; }
void ipc_command(Decoder& out, uint64_t value) { out << Hex{value}; }
void semaphore_operations(Decoder& out, uint64_t value) { out << Hex{value}; }
void membarrier_result(Decoder& out, uint64_t value) { out << value; }
void poll_list(Decoder& out, uint64_t value) { out << Hex{value}; }
void poll_result(Decoder& out, uint64_t value) { out << value; }
void ppoll_result(Decoder& out, uint64_t value) { out << value; }
void select_set(Decoder& out, uint64_t value) { out << Hex{value}; }
void select_result(Decoder& out, uint64_t value) { out << value; }
void pselect_result(Decoder& out, uint64_t value) { out << value; }
void epoll_change(Decoder& out, uint64_t value) { out << Hex{value}; }
void epoll_events_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void protocol(Decoder& out, uint64_t value) { out << Hex{value}; }
void sockaddr_at(Decoder& out, uint64_t value) { out << Hex{value}; }
void sockaddr_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void message(Decoder& out, uint64_t value) { out << Hex{value}; }
void message_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void messages(Decoder& out, uint64_t value) { out << Hex{value}; }
void messages_got(Decoder& out, uint64_t value) { out << Hex{value}; }
void option_name(Decoder& out, uint64_t value) { out << Hex{value}; }
void option_value(Decoder& out, uint64_t value) { out << Hex{value}; }
void option_got(Decoder& out, uint64_t value) { out << Hex{value}; }
std::optional<std::vector<int>> members_of_set(const Decoder&, uint64_t) { return {}; }
}
namespace binsmith::trace {
std::string target_of(Tid, int) { return {}; }
void write_target(Decoder&, int) {}
}
