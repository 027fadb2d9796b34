#include "trace/calls/live_call.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <climits>
#include <cstring>

#include "base/bytes.h"
#include "trace/calls/targets.h"
#include "trace/calls/types.h"

namespace binsmith::trace {
namespace {

std::string host_text(int family, const void* host) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family, host, text.data(), text.size());
}

}  // namespace

void LiveCall::start() {
  forget_action();
  slots_.fill({});
  names_.fill({});
  polled_.fill({});
}

void LiveCall::note_return() {
  if (verb() != Verb::execute) forget_action();
}

std::optional<int64_t> LiveCall::number(size_t at) const {
  if (at >= call_.registers.size()) return is_filled_in() ? std::optional(call_.result) : std::nullopt;
  // Only the low half of the register holds a futex's value.
  const uint64_t value = call_.registers[at];
  return verb() == Verb::futex && at == 2 ? static_cast<uint32_t>(value) : static_cast<int64_t>(value);
}

Slot LiveCall::slot_numbered(int number) const {
  if (call_.style.targets == Style::Targets::none || (number < 0 && number != AT_FDCWD)) return {number};
  std::string target = call_.target_of(number);
  if (number != AT_FDCWD) strip_deleted(target);
  return {number, target.empty() ? std::nullopt : std::optional(std::move(target))};
}

Slot LiveCall::slot(size_t at) const {
  const auto read = [&] { return slot_numbered(static_cast<int>(number(at).value_or(-1))); };
  if (at >= slots_.size()) return read();
  if (!slots_[at]) slots_[at] = read();
  return *slots_[at];
}

std::optional<Quoted> LiveCall::path_name(size_t at) const {
  if (names_[at]) return names_[at];
  if (const std::optional<std::string_view> name = call_.read_string(call_.registers[at], PATH_MAX - 1))
    names_[at] = Quoted{std::string(name->substr(0, PATH_MAX - 1)), name->size() >= PATH_MAX};
  return names_[at];
}

// An environment is long, and whoever wants one can read it from its address.
std::vector<Quoted> LiveCall::strings(size_t at) const {
  std::vector<Quoted> list;
  if (type_at(at).writer == type::environment) return list;
  const size_t limit = call_.style.string_limit;
  for (uint64_t place = call_.registers[at];; place += call_.word_size()) {
    const uint64_t address =
        call_.syscall->is_native ? call_.read<uint64_t>(place).value_or(0) : call_.read<uint32_t>(place).value_or(0);
    if (address == 0) return list;
    const bool is_enough = list.size() >= limit;
    const std::optional<std::string_view> text = is_enough ? std::nullopt : call_.read_string(address, limit);
    list.push_back({std::string(text.value_or("").substr(0, limit)), !text || text->size() > limit});
    if (is_enough) return list;
  }
}

std::optional<Quoted> LiveCall::buffer(uint64_t address, uint64_t size) const {
  const std::optional<std::string_view> bytes = call_.read_bytes(address, std::min(size, call_.style.string_limit));
  return bytes ? std::optional(Quoted{std::string(*bytes), bytes->size() < size}) : std::nullopt;
}

std::vector<Quoted> LiveCall::data() const {
  std::vector<Quoted> pieces;
  const bool reads = verb() == Verb::read;
  if (reads && !is_filled_in()) return pieces;
  uint64_t left = reads ? static_cast<uint64_t>(call_.result) : UINT64_MAX;
  const auto add = [&](uint64_t address, uint64_t size) {
    size = std::min(size, left);
    left -= size;
    if (std::optional<Quoted> piece = buffer(address, size)) pieces.push_back(std::move(*piece));
  };

  Writer* const writer = type_at(1).writer;
  uint64_t address = call_.registers[1];
  uint64_t count = call_.registers[2];
  if (writer == type::message || writer == type::message_got) {
    const msghdr header = call_.read<msghdr>(address).value_or(msghdr{});
    address = Address(header.msg_iov).value;
    count = header.msg_iovlen;
  } else if (writer != type::vectors && writer != type::vectors_got) {
    add(address, count);
    return pieces;
  }
  for (uint64_t i = 0; i < std::min(count, call_.style.string_limit); ++i) {
    if (const auto vector = call_.read<iovec>(address + i * sizeof(iovec)))
      add(Address(vector->iov_base).value, vector->iov_len);
  }
  return pieces;
}

bool LiveCall::has(size_t at, Constant flag) const {
  uint64_t flags = call_.registers[at];
  // openat2 takes a structure that starts with them.
  if (type_at(at).writer == type::open_how_at) flags = call_.read<uint32_t>(flags).value_or(0);
  return (flags & flag.value) == flag.value;
}

bool LiveCall::is(size_t at, Constant choice) const {
  return static_cast<uint32_t>(call_.registers[at]) == choice.value;
}

std::string LiveCall::name_of_choice(size_t at) const {
  const auto value = static_cast<int>(call_.registers[at]);
  if (type_at(at).names != nullptr) return std::string(type_at(at).names->find(value));
  return std::string(value != 0 ? signal_name(value) : "");
}

// Every edition of struct flock starts with its type.
bool LiveCall::is_unlock(size_t at) const { return call_.read<int16_t>(call_.registers[at]) == F_UNLCK; }

std::vector<Slot> LiveCall::slot_pair(size_t at) const {
  const auto ends = is_filled_in() ? call_.read<std::array<int, 2>>(call_.registers[at]) : std::nullopt;
  if (!ends) return {};
  return {slot_numbered(ends->front()), slot_numbered(ends->back())};
}

// select overwrites its sets.
std::vector<Slot> LiveCall::polled(size_t at, bool for_writing) const {
  std::optional<std::vector<Slot>>& known = polled_[for_writing ? 1 : 0];
  if (!known) known = read_polled(at, for_writing);
  return *known;
}

std::vector<Slot> LiveCall::read_polled(size_t at, bool for_writing) const {
  constexpr uint64_t most = 1 << 16;
  std::vector<Slot> slots;
  if (verb() == Verb::select) {
    for (const int number : type::members_of_set(call_, call_.registers[at]).value_or(std::vector<int>()))
      slots.push_back(slot_numbered(number));
    return slots;
  }
  for (uint64_t i = 0; i < std::min(call_.registers[at + 1], most); ++i) {
    const auto entry = call_.read<pollfd>(call_.registers[at] + i * sizeof(pollfd));
    if (!entry) break;
    if (entry->fd >= 0 && (entry->events & (for_writing ? POLLOUT : POLLIN)) != 0)
      slots.push_back(slot_numbered(entry->fd));
  }
  return slots;
}

void LiveCall::read_address(size_t at, action::Connect& into) const {
  union {
    sockaddr any;
    sockaddr_in in;
    sockaddr_in6 in6;
    sockaddr_un local;
  } address{};
  const size_t size = std::min<size_t>(static_cast<uint32_t>(call_.registers[at + 1]), sizeof address);
  const std::optional<std::string_view> bytes = call_.read_bytes(call_.registers[at], size);
  if (!bytes || size <= sizeof(sa_family_t)) return;
  std::memcpy(&address, bytes->data(), size);
  const int family = address.any.sa_family;
  into.is_internet = family == AF_INET || family == AF_INET6;
  if (family == AF_INET)
    into.address = fmt::format("{}:{}", host_text(family, &address.in.sin_addr), ntohs(address.in.sin_port));
  if (family == AF_INET6)
    into.address = fmt::format("[{}]:{}", host_text(family, &address.in6.sin6_addr), ntohs(address.in6.sin6_port));
  if (family == AF_UNIX) {
    const Bytes path = bytes->substr(sizeof(sa_family_t));
    into.address = path.starts_with('\0') ? fmt::format("@{}", path.substr(1)) : std::string(until_nul(path));
  }
}

std::string LiveCall::error_at(size_t at) const {
  const int number = is_filled_in() ? call_.read<int>(call_.registers[at]).value_or(0) : 0;
  return std::string(number != 0 ? error_name(number) : "");
}

SignalInfo LiveCall::child_news(size_t at) const {
  SignalInfo news;
  if (!is_filled_in()) return news;
  if (type_at(at).writer == type::siginfo_at) {
    const auto info = call_.read<siginfo_t>(call_.registers[at]);
    return info && info->si_signo != 0 ? signal_info_of(*info) : news;
  }
  const std::optional<int> status = call_.result > 0 ? call_.read<int>(call_.registers[at]) : std::nullopt;
  if (status && WIFEXITED(*status)) news.exit_status = WEXITSTATUS(*status);
  if (status && WIFSIGNALED(*status)) news.fatal_signal = signal_name(WTERMSIG(*status));
  return news;
}

bool LiveCall::read_limit(size_t at, action::Limit& into) const {
  const auto limit = type_at(at).is_filled && !is_filled_in() ? std::nullopt : call_.read<rlimit>(call_.registers[at]);
  if (!limit) return false;
  const auto finite = [](rlim_t value) {
    return value != RLIM_INFINITY ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
  };
  into.soft = finite(limit->rlim_cur);
  into.hard = finite(limit->rlim_max);
  return true;
}

}  // namespace binsmith::trace
