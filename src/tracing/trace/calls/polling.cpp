// poll, select, epoll, AIO and io_uring. The first two change their arguments, and the note says what they became.
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/epoll.h>

#include <bit>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// Starts the note. False if nothing is ready, and there is no more to say.
bool write_count(Decoder& out, uint64_t count) {
  (out << count).begin_note() << (count == 0 ? "Timeout" : "");
  return count > 0;
}

void write_ready_list(Decoder& out) {
  Separator comma;
  uint64_t shown = 0;
  out << '[';
  for (uint64_t i = 0; i < static_cast<uint32_t>(out.registers[1]) && std::cmp_less(shown, out.result); ++i) {
    const auto entry = out.read<pollfd>(out.registers[0] + i * sizeof(pollfd));
    if (!entry) break;
    if (entry->revents == 0) continue;
    if (out.is_enough(shown++)) return void(out << comma() << "...]");
    out << comma() << "{fd=" << entry->fd << ", revents=" << poll_events(static_cast<uint16_t>(entry->revents)) << '}';
  }
  out << ']';
}

void write_descriptors(Decoder& out, const std::vector<int>& members) {
  Separator space(" ");
  out << '[';
  for (const int member : members) {
    if (out.is_full()) break;
    out.has_returned ? out << space() << member : out << space() << Fd{member};
  }
  out << ']';
}

void write_ready_sets(Decoder& out) {
  constexpr std::array labels{"in ", "out ", "except "};
  Separator comma;
  for (size_t i = 0; i < labels.size(); ++i) {
    const auto members = members_of_set(out, out.registers[1 + i]);
    if (members && !members->empty()) write_descriptors(out << comma() << labels[i], *members);
  }
}

template <typename Time>
void write_time_left(Decoder& out, uint64_t address) {
  if (const auto time = out.read<Time>(address)) write_time(out << ", left ", *time);
}

void write_event(Decoder& out, const epoll_event& event) {
  out << "{events=" << epoll_events(event.events) << ", data={u32=" << event.data.u32 << ", u64=" << event.data.u64
      << "}}";
}

void write_aio_request(Decoder& out, const iocb& request) {
  out << "{aio_data=" << Hex{request.aio_data};
  if (request.aio_key != 0) out << ", aio_key=" << request.aio_key;
  if (request.aio_rw_flags != 0) out << ", aio_rw_flags=" << transfer_flags(request.aio_rw_flags);
  out << ", aio_lio_opcode=" << aio_commands(request.aio_lio_opcode);
  if (request.aio_flags & IOCB_FLAG_IOPRIO) {
    io_priority(out << ", aio_reqprio=", static_cast<uint16_t>(request.aio_reqprio));
  } else if (request.aio_reqprio != 0) {
    out << ", aio_reqprio=" << request.aio_reqprio;
  }
  out << ", aio_fildes=" << Fd{static_cast<int>(request.aio_fildes)};
  if (out.syscall->name == "io_cancel") return void(out << '}');
  const int command = request.aio_lio_opcode;
  if (command == IOCB_CMD_POLL) out << ", aio_buf=" << poll_events(request.aio_buf);
  if (command == IOCB_CMD_PREAD || command == IOCB_CMD_PWRITE) {
    out << ", aio_buf=";
    command == IOCB_CMD_PREAD ? address(out, request.aio_buf) : out.buffer(request.aio_buf, request.aio_nbytes);
    out << ", aio_nbytes=" << request.aio_nbytes << ", aio_offset=" << request.aio_offset;
  } else if (command == IOCB_CMD_PREADV || command == IOCB_CMD_PWRITEV) {
    out << ", aio_buf=";
    command == IOCB_CMD_PREADV ? write_remote_vectors(out, request.aio_buf, request.aio_nbytes)
                               : write_vectors(out, request.aio_buf, request.aio_nbytes, UINT64_MAX);
    out << ", aio_offset=" << request.aio_offset;
  }
  static const Names request_flags(flags, "IOCB_FLAG_???", "IOCB_FLAG_RESFD=0x1 IOCB_FLAG_IOPRIO=0x2");
  if (request.aio_flags != 0) out << ", aio_flags=" << request_flags(request.aio_flags);
  if (request.aio_flags & IOCB_FLAG_RESFD) out << ", aio_resfd=" << Fd{static_cast<int>(request.aio_resfd)};
  out << '}';
}

}  // namespace

void aio_requests(Decoder& out, uint64_t value) {
  if (out.to_signed(out.registers[1]) < 0) return address(out, value);
  out.array<uint64_t>(value, out.registers[1], [&](uint64_t place) { aio_request_at(out, place); });
}

void aio_request_at(Decoder& out, uint64_t value) {
  if (const auto request = out.fetch<iocb>(value)) write_aio_request(out, *request);
}

void aio_events_got(Decoder& out, uint64_t value) {
  out.array<io_event>(value, static_cast<uint64_t>(out.result), [&](const io_event& event) {
    out << "{data=" << Hex{event.data} << ", obj=" << Hex{event.obj} << ", res=" << event.res << ", res2=" << event.res2
        << '}';
  });
}

void poll_list(Decoder& out, uint64_t value) {
  out.array<pollfd>(value, static_cast<uint32_t>(out.next_argument()), [&](const pollfd& entry) {
    out << "{fd=" << Fd{entry.fd};
    if (entry.fd >= 0) out << ", events=" << poll_events(static_cast<uint16_t>(entry.events));
    out << '}';
  });
}

void poll_result(Decoder& out, uint64_t value) {
  if (write_count(out, value) && !out.hides_structures()) write_ready_list(out);
}

void ppoll_result(Decoder& out, uint64_t value) {
  poll_result(out, value);
  if (value > 0) write_time_left<timespec>(out, out.registers[2]);
}

std::optional<std::vector<int>> members_of_set(const Decoder& call, uint64_t address) {
  constexpr int most = 1 << 20;  // The kernel's usual limit on descriptors.
  const auto count = static_cast<size_t>(std::clamp(static_cast<int>(call.registers[0]), 0, most));
  std::vector<char> bits((count + 7) / 8);
  if (address == 0 || (call.hides_structures() && !call.has_returned) || static_cast<int>(call.registers[0]) < 0 ||
      call.read_into(address, bits) != bits.size())
    return std::nullopt;
  std::vector<int> members;
  for (size_t i = 0; i < count; ++i) {
    if (bits[i / 8] >> i % 8 & 1) members.push_back(static_cast<int>(i));
  }
  return members;
}

void select_set(Decoder& out, uint64_t value) {
  const auto members = members_of_set(out, value);
  members ? write_descriptors(out, *members) : address(out, value);
}

void select_result(Decoder& out, uint64_t value) {
  if (!write_count(out, value)) return;
  write_ready_sets(out);
  write_time_left<timeval>(out, out.registers[4]);
}

void pselect_result(Decoder& out, uint64_t value) {
  if (!write_count(out, value)) return;
  write_ready_sets(out);
  write_time_left<timespec>(out, out.registers[4]);
}

void ring_parameters(Decoder& out, uint64_t value) {
  const auto ring = out.read<io_uring_params>(value);
  if (!ring) return out.has_returned ? void(out << '}') : address(out, value);
  if (out.waits_for_return()) {
    out << "{flags=" << ring_setup_flags(ring->flags) << ", sq_thread_cpu=" << Hex{ring->sq_thread_cpu}
        << ", sq_thread_idle=" << ring->sq_thread_idle;
    if (ring->flags & IORING_SETUP_ATTACH_WQ) out << ", wq_fd=" << Fd{static_cast<int>(ring->wq_fd)};
    const auto reserved = std::bit_cast<std::array<char, sizeof ring->resv>>(ring->resv);
    if (const std::string_view bytes(reserved.data(), reserved.size()); !is_all_zero(bytes)) {
      write_list<uint32_t>(out << ", resv=", bytes, [&](uint32_t word, size_t) { out << Hex{word}; });
    }
    return;
  }
  if (out.has_failed) return void(out << '}');
  const auto& submissions = ring->sq_off;
  const auto& completions = ring->cq_off;
  const auto write_offsets = [&](const auto& queue) {
    out << "{head=" << queue.head << ", tail=" << queue.tail << ", ring_mask=" << queue.ring_mask
        << ", ring_entries=" << queue.ring_entries;
  };
  out << ", sq_entries=" << ring->sq_entries << ", cq_entries=" << ring->cq_entries
      << ", features=" << ring_features(ring->features) << ", sq_off=";
  write_offsets(submissions);
  out << ", flags=" << submissions.flags << ", dropped=" << submissions.dropped << ", array=" << submissions.array
      << "}, cq_off=";
  write_offsets(completions);
  out << ", overflow=" << completions.overflow << ", cqes=" << completions.cqes << ", flags=" << completions.flags
      << "}}";
}

void epoll_change(Decoder& out, uint64_t value) {
  if (static_cast<int>(out.registers[1]) == EPOLL_CTL_DEL) return address(out, value);
  if (const auto event = out.fetch<epoll_event>(value)) write_event(out, *event);
}

void epoll_events_got(Decoder& out, uint64_t value) {
  out.array<epoll_event>(value, static_cast<uint64_t>(out.result),
                         [&](const epoll_event& event) { write_event(out, event); });
}

}  // namespace binsmith::trace::type
