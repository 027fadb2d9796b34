#include "trace/calls/call.h"

#include <poll.h>
#include <sys/socket.h>

#include <climits>

#include "trace/calls/decoder.h"
#include "trace/calls/errors.h"
#include "trace/calls/live_call.h"
#include "trace/calls/targets.h"
#include "trace/calls/types.h"

namespace binsmith::trace {
namespace {

// Collects what a call moved, which may lie in many buffers.
class Gatherer {
 public:
  explicit Gatherer(const Decoder& call) : call_(call) {}

  // In steps, so that a size that lies costs no more memory than the tracee has mapped.
  void buffer(uint64_t address, uint64_t size) {
    constexpr uint64_t most = uint64_t{1} << 30, longest_step = 1 << 20;
    for (size = std::min(size, most - bytes.size()); size > 0;) {
      const size_t start = bytes.size(), step = std::min(size, longest_step);
      bytes.resize(start + step);
      const size_t done = call_.read_into(address, {&bytes[start], step});
      if (done < step) return bytes.resize(start + done);
      address += step;
      size -= step;
    }
  }

  void vectors(uint64_t address, uint64_t count, uint64_t size) {
    for (uint64_t i = 0; i < std::min<uint64_t>(count, IOV_MAX) && size > 0; ++i) {
      const auto vector = call_.read<iovec>(address + i * sizeof(iovec));
      if (!vector) return;
      const uint64_t part = std::min(vector->iov_len, size);
      buffer(Address(vector->iov_base).value, part);
      size -= part;
    }
  }

  void message(const msghdr& header, uint64_t size) { vectors(Address(header.msg_iov).value, header.msg_iovlen, size); }

  std::string bytes;

 private:
  const Decoder& call_;
};

// Those that poll or select wait on.
std::vector<int> awaited_descriptors(const Decoder& call, size_t index) {
  constexpr uint64_t most = 1 << 16;
  Writer* const writer = call.syscall->signature->arguments[index].writer;
  const uint64_t address = call.registers[index];
  std::vector<int> found;
  if (writer == type::poll_list) {
    for (uint64_t i = 0; i < std::min(call.registers[1], most); ++i) {
      const auto entry = call.read<pollfd>(address + i * sizeof(pollfd));
      if (!entry) break;
      found.push_back(entry->fd);
    }
  } else if (writer == type::select_set) {
    found = type::members_of_set(call, address).value_or(found);
  }
  return found;
}

}  // namespace

struct Call::State : Decoder {
  using Decoder::Decoder;
  std::string_view error;
  LiveCall view{*this};
};

Call::Call(const Style& style) : state_(std::make_unique<State>(style)) {}
Call::~Call() = default;

void Call::start(Tid thread, const Syscall& syscall, const Registers& registers, const Snapshot* snapshot) {
  State& call = *state_;
  call.snapshot = snapshot;
  call.start();
  call.view.start();
  call.thread = thread;
  call.previous_syscall = std::exchange(call.syscall, &syscall);
  call.registers = registers;
  call.error = {};
  if (!syscall.is_native) {
    for (uint64_t& value : call.registers) value = static_cast<uint32_t>(value);
  }
}

void Call::decode_entry() { state_->write_arguments(); }

void Call::finish(Tid thread, int64_t value, bool is_error, const Snapshot* snapshot) {
  State& call = *state_;
  call.snapshot = snapshot;
  call.thread = thread;
  call.has_returned = true;
  call.has_failed = is_error;
  call.result = is_error || call.syscall->is_native ? value : static_cast<uint32_t>(value);
  call.view.note_return();
  if (!is_error) return;
  call.error = error_name(static_cast<int>(-value));
  call.result_text = is_restart(static_cast<int>(-value)) ? "?" : "-1";
}

void Call::decode_return() {
  State& call = *state_;
  call.write_arguments();
  if (!call.has_failed) return call.write_result();
  const int number = static_cast<int>(-call.result);
  if (call.error.empty()) {
    call.begin_note() << "errno " << number;
  } else {
    call.begin_note() << error_text(number);
  }
}

const CallView& Call::view() const { return state_->view; }
const Registers& Call::registers() const { return state_->registers; }
std::string_view Call::arguments() const { return state_->arguments; }
std::string_view Call::result() const { return state_->result_text; }
std::string_view Call::error() const { return state_->error; }
std::string_view Call::note() const { return state_->note; }

std::vector<int> Call::descriptors() const {
  const State& call = *state_;
  std::vector<int> found;
  for (size_t i = 0; i < call.registers.size(); ++i) {
    Writer* const writer = call.syscall->signature->arguments[i].writer;
    if (writer == type::fd || writer == type::at) found.push_back(static_cast<int>(call.registers[i]));
    for (const int descriptor : awaited_descriptors(call, i)) found.push_back(descriptor);
  }
  std::erase_if(found, [](int descriptor) { return descriptor < 0; });
  return found;
}

std::vector<std::string> Call::paths() const {
  State& call = *state_;
  std::vector<std::string> found;
  for (size_t i = 0; i < call.registers.size(); ++i) {
    const Type& argument = call.syscall->signature->arguments[i];
    if (argument.writer != type::path || argument.is_filled) continue;
    if (const auto path = call.read_string(call.registers[i], PATH_MAX)) found.emplace_back(*path);
  }
  for (const int descriptor : descriptors()) {
    if (std::string target = call.target_of(descriptor); !target.empty()) found.push_back(std::move(target));
  }
  return found;
}

std::string Call::transferred() const {
  const State& call = *state_;
  if (call.syscall->transfer == Syscall::Transfer::none || call.has_failed) return {};
  Writer* const writer = call.syscall->signature->arguments[1].writer;
  const uint64_t address = call.registers[1];
  const auto result = static_cast<uint64_t>(call.result);
  Gatherer gather(call);
  if (writer == type::bytes || writer == type::datagram || writer == type::datagram_got || writer == type::bytes_got) {
    gather.buffer(address, std::min(result, call.registers[2]));
  } else if (writer == type::vectors || writer == type::vectors_got) {
    gather.vectors(address, call.registers[2], result);
  } else if (writer == type::message || writer == type::message_got) {
    if (const auto header = call.read<msghdr>(address)) gather.message(*header, result);
  } else {
    for (uint64_t i = 0; i < std::min<uint64_t>(result, IOV_MAX); ++i) {
      const auto entry = call.read<mmsghdr>(address + i * sizeof(mmsghdr));
      if (entry) gather.message(entry->msg_hdr, entry->msg_len);
    }
  }
  return std::move(gather.bytes);
}

}  // namespace binsmith::trace
