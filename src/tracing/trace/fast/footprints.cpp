// Each writer in calls/types.h reads some memory. This file says which, for those that common calls use. A writer that
// is not named here keeps its calls from being recorded, so a new one is slow but never wrong. One that comes to read
// more than is said here would show an address, and the tests that compare the two captures are there to catch that.
#include "trace/fast/footprints.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <algorithm>
#include <climits>

#include "trace/calls/types.h"

namespace binsmith::trace {
namespace {

using recorder::Piece;
using Shape = Piece::Shape;

bool is_any_of(Writer* writer, std::initializer_list<Writer*> writers) {
  return std::ranges::count(writers, writer) > 0;
}

bool reads_no_memory(Writer* writer) {
  using namespace type;
  // The time that is left of a sleep is shown only after a signal, which the tracer sees for itself.
  // clang-format off
  return is_any_of(writer, {
      nullptr, i16, i32, i64, u32, word, size, hex, hex32, address, unused, id, pid, group, pid_or_group, mode,
      wide_offset, signo, node_mode, node_device, creation_mode, statx_flags, mapping_flags, mremap_target, socket_type,
      protocol, option_name, ioctl_request, policy, priority_target, wait_target, membarrier_cpu, time_left,
      mode_result, policy_result, signo_result, time_result, fcntl_result, membarrier_result});
  // clang-format on
}

// Zero unless the writer shows one value of a fixed size.
size_t size_shown_by(Writer* writer) {
  using namespace type;
  static const std::initializer_list<std::pair<Writer*, size_t>> sizes = {{i32_at, 4},
                                                                          {u32_at, 4},
                                                                          {id_at, 4},
                                                                          {wait_status, 4},
                                                                          {u64_at, 8},
                                                                          {i64_at, 8},
                                                                          {address_at, 8},
                                                                          {time_at, 8},
                                                                          {fd_pair, 8},
                                                                          {sigset_at, 8},
                                                                          {sized_sigset_at, 8},
                                                                          {timezone_at, 8},
                                                                          {sigaction_at, 32},
                                                                          {stack_at, sizeof(stack_t)},
                                                                          {siginfo_at, sizeof(siginfo_t)},
                                                                          {stat_at, sizeof(struct stat)},
                                                                          {statx_at, sizeof(struct statx)},
                                                                          {statfs_at, sizeof(struct statfs)},
                                                                          {timespec_at, sizeof(timespec)},
                                                                          {timeval_at, sizeof(timeval)},
                                                                          {itimerspec_at, sizeof(itimerspec)},
                                                                          {itimerval_at, sizeof(itimerval)},
                                                                          {file_timespecs, 2 * sizeof(timespec)},
                                                                          {file_timevals, 2 * sizeof(timeval)},
                                                                          {tms_at, sizeof(tms)},
                                                                          {rusage_at, sizeof(rusage)},
                                                                          {rlimit_at, sizeof(rlimit)},
                                                                          {utsname_at, sizeof(utsname)},
                                                                          {sysinfo_at, sizeof(struct sysinfo)},
                                                                          {epoll_change, sizeof(epoll_event)}};
  const auto* found = std::ranges::find(sizes, writer, &std::pair<Writer*, size_t>::first);
  return found != sizes.end() ? found->second : 0;
}

Piece fixed_piece(uint8_t pointer, size_t size) { return {.pointer = pointer, .unit = static_cast<uint16_t>(size)}; }

Piece on_success(Piece piece) {
  piece.needs_success = true;
  return piece;
}

// As much of it as the result counts.
Piece counted_by_result(Piece piece, bool is_written) {
  piece.is_bounded_by_result = true;
  piece.is_written = is_written;
  return on_success(piece);
}

class FootprintMaker {
 public:
  FootprintMaker(const Signature& row, const Watch& watch)
      : row_(row),
        watch_(watch),
        limit_(static_cast<uint32_t>(std::min<size_t>(watch.style.string_limit, INT32_MAX))),
        wants_targets_((watch.style.targets != Style::Targets::none || !watch.selection.paths.empty()) &&
                       std::ranges::count(watch.verbs_without_targets, row.verb) == 0) {}

  std::vector<Footprint> make() {
    for (size_t at = 0; at < row_.arguments.size(); ++at) {
      if (!add_argument(static_cast<uint8_t>(at))) return {};
    }
    if (!add_result()) return {};
    // After the paths, which say whether a folder matters.
    for (uint8_t at = 0; at < row_.arguments.size() && wants_targets_; ++at) {
      Writer* const writer = row_.arguments[at].writer;
      const bool is_folder = writer == type::at && !watch_.wants_text && watch_.selection.paths.empty();
      if (writer == type::fd || writer == type::at)
        common_.at_entry.push_back({is_folder ? Shape::folder : Shape::target, at});
    }
    if (uses_.empty()) return {common_};
    for (Footprint& use : uses_) {
      use.at_entry.insert(use.at_entry.begin(), common_.at_entry.begin(), common_.at_entry.end());
      use.at_return.insert(use.at_return.begin(), common_.at_return.begin(), common_.at_return.end());
    }
    return uses_;
  }

 private:
  bool at_entry(Piece piece) { return common_.at_entry.push_back(piece), true; }
  bool at_return(Piece piece) { return common_.at_return.push_back(piece), true; }

  bool add_argument(uint8_t at) {
    using namespace type;
    const Type& argument = row_.arguments[at];
    Writer* const writer = argument.writer;
    const auto next = static_cast<uint8_t>(at + 1);
    const auto add = [&](Piece piece) { return argument.is_filled ? at_return(on_success(piece)) : at_entry(piece); };

    // The recorder looks up only descriptors that are in registers.
    if (wants_targets_ && is_any_of(writer, {fd_pair, poll_list, select_set, message, message_got})) return false;
    if (is_any_of(writer, {datagram, datagram_got, message, message_got}))
      common_.check = recorder::Rule::Check::not_netlink;

    if (reads_no_memory(writer) || writer == fd || writer == type::at) return true;
    if (const size_t size = size_shown_by(writer)) {
      Piece piece = fixed_piece(at, size);
      piece.is_written = writer == stat_at || writer == statx_at;
      return add(piece);
    }
    if (writer == path) return add({.shape = Shape::string, .pointer = at, .most = PATH_MAX + 1});
    if (writer == string) return add({.shape = Shape::string, .pointer = at, .most = limit_ + 1});

    const Piece buffer{.pointer = at, .count = next, .most = limit_};
    if (writer == bytes || writer == datagram) return at_entry(buffer);
    if (is_any_of(writer, {bytes_got, binary_got, name_got})) return at_return(counted_by_result(buffer, true));
    if (writer == datagram_got) return at_return(counted_by_result(buffer, false));  // MSG_TRUNC may only discard.
    if (writer == attribute_value) return at_entry({.pointer = at, .count = next, .most = limit_ + 1});
    if (writer == attribute_got)
      return at_return(counted_by_result({.pointer = at, .count = next, .most = limit_ + 1}, true));
    if (writer == attribute_names_got) return at_return(counted_by_result(buffer, true));
    if (writer == entries_got) return at_return(counted_by_result({.pointer = at, .count = Piece::result}, true));
    if (writer == cpu_set_got) return at_return(counted_by_result({.pointer = at, .count = Piece::result}, true));
    if (writer == groups_got) return at_return(counted_by_result({.pointer = at, .count = 0, .unit = 4}, true));
    if (writer == moved_offset) return at_entry(fixed_piece(at, 8)) && at_return(fixed_piece(at, 8));

    const Piece list{.shape = Shape::vectors, .pointer = at, .count = next, .most = limit_};
    if (writer == vectors) return at_entry(list);
    if (writer == vectors_got) return at_return(counted_by_result(list, false));
    return add_waiting(writer, at) || add_socket(writer, at) || add_uses(writer);
  }

  bool add_waiting(Writer* writer, uint8_t at) {
    if (writer == type::epoll_events_got)
      return at_return(counted_by_result({.pointer = at, .count = Piece::result, .unit = sizeof(epoll_event)}, true));
    if (writer == type::pselect_mask) return common_.test = {.mask = UINT64_MAX, .argument = at}, true;
    if (writer != type::poll_list && writer != type::select_set) return false;
    const Piece list = writer == type::poll_list ? Piece{.pointer = at, .count = 1, .unit = sizeof(pollfd)}
                                                 : Piece{.shape = Shape::descriptors, .pointer = at, .count = 0};
    return at_entry(list) && at_return(on_success(list));
  }

  bool add_socket(Writer* writer, uint8_t at) {
    const auto next = static_cast<uint8_t>(at + 1);
    const Piece whole_message{.shape = Shape::message, .pointer = at, .most = limit_};
    if (writer == type::message) return at_entry(whole_message);
    if (writer == type::message_got)
      return at_entry(fixed_piece(at, sizeof(msghdr))) && at_return(counted_by_result(whole_message, false));
    if (writer == type::sockaddr_at) return at_entry({.pointer = at, .count = next, .most = sizeof(sockaddr_storage)});
    // A longer value may be a structure that points elsewhere.
    if (writer == type::option_value) {
      common_.test = {.mask = UINT32_MAX, .value = sizeof(int), .argument = next};
      return at_entry(fixed_piece(at, sizeof(int)));
    }
    if (writer != type::sockaddr_got && writer != type::option_got) return false;
    // Whatever the level, the options with these numbers are what their size says.
    for (const uint64_t option : {1U, 3U, 4U, 7U, 8U}) {
      if (writer == type::option_got) uses_.push_back({{.mask = UINT32_MAX, .value = option, .argument = 2}});
    }
    return at_entry(fixed_piece(next, 4)) && at_return(fixed_piece(next, 4)) &&
           at_return(on_success({.shape = Shape::sized, .pointer = at, .count = next}));
  }

  // For each value of the second argument.
  void add_use(std::initializer_list<uint64_t> values, const std::vector<Piece>& entry = {},
               const std::vector<Piece>& exit = {}, uint32_t mask = UINT32_MAX) {
    for (const uint64_t value : values) uses_.push_back({{.mask = mask, .value = value, .argument = 1}, entry, exit});
  }

  bool add_uses(Writer* writer) {
    const size_t known = uses_.size();
    if (writer == type::fcntl_argument) {
      const Piece lock = fixed_piece(2, sizeof(struct flock));
      add_use({F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETPIPE_SZ, F_SETPIPE_SZ});
      add_use({F_DUPFD, F_DUPFD_CLOEXEC}, {}, result_target());
      add_use({F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW}, {lock});
      add_use({F_GETLK, F_OFD_GETLK}, {}, {on_success(lock)});
    } else if (writer == type::ioctl_argument) {
      constexpr size_t kernels_termios = 36;
      add_use({TCGETS}, {}, {on_success(fixed_piece(2, kernels_termios))});
      add_use({TIOCGWINSZ}, {}, {on_success(fixed_piece(2, sizeof(winsize)))});
      add_use({FIONREAD, TIOCGPGRP}, {}, {on_success(fixed_piece(2, sizeof(int)))});
      add_use({FIONBIO}, {fixed_piece(2, sizeof(int))});
      add_use({FIOCLEX, FIONCLEX});
    } else if (writer == type::futex_arguments) {
      const auto command = static_cast<uint32_t>(FUTEX_CMD_MASK);
      add_use({FUTEX_WAKE, FUTEX_WAKE_BITSET, FUTEX_WAKE_OP, FUTEX_CMP_REQUEUE, FUTEX_UNLOCK_PI}, {}, {}, command);
      add_use({FUTEX_WAIT, FUTEX_WAIT_BITSET}, {fixed_piece(3, sizeof(timespec))}, {}, command);
    } else if (writer == type::arch_prctl_argument) {
      constexpr uint64_t arch_set_fs = 0x1002;
      uses_.push_back({{.mask = UINT32_MAX, .value = arch_set_fs}});
    }
    return uses_.size() > known;
  }

  std::vector<Piece> result_target() const {
    if (watch_.style.targets == Style::Targets::none || !wants_targets_) return {};
    return {on_success({Shape::target, Piece::result})};
  }

  bool add_result() {
    using namespace type;
    Writer* const writer = row_.result.writer;
    if (writer == fd) std::ranges::copy(result_target(), std::back_inserter(common_.at_return));
    if (writer == ppoll_result) return at_return(on_success(fixed_piece(2, sizeof(timespec))));
    if (writer == select_result || writer == pselect_result)
      return at_return(on_success(fixed_piece(4, sizeof(timespec))));
    return reads_no_memory(writer) || writer == fd || writer == poll_result;
  }

  const Signature& row_;
  const Watch& watch_;
  uint32_t limit_;
  bool wants_targets_;
  Footprint common_;
  std::vector<Footprint> uses_;
};

}  // namespace

std::vector<Footprint> footprints_of(const Syscall& syscall, const Watch& watch) {
  // A call that we do not know may do anything to the thread, such as start another.
  if (syscall.signature == &unknown_signature) return {};
  if (!watch.wants_text && !watch.wants_actions && watch.selection.paths.empty() && !watch.selection.descriptors)
    return {Footprint()};
  return FootprintMaker(*syscall.signature, watch).make();
}

}  // namespace binsmith::trace
