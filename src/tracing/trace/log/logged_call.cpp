#include "trace/log/logged_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "trace/calls/syscall.h"

namespace binsmith::trace::log {
namespace {

std::optional<int> int_in(std::string_view text) {
  const std::optional<int64_t> number = number_in(text);
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

Slot slot_in(std::string_view text) {
  const std::optional<int> number = int_in(text);
  return {number ? *number : has_word(text, "AT_FDCWD") ? Slot::working_folder : -1, target_in(text)};
}

// Of "[{WIFEXITED(s) && WEXITSTATUS(s) == 1}]".
SignalInfo wait_status_in(std::string_view text) {
  const auto after = [&](std::string_view mark) {
    const std::string_view rest = contains(text, mark) ? text.substr(text.find(mark) + mark.size()) : "";
    return rest.substr(0, rest.find_first_of(" }"));
  };
  return {.exit_status = int_in(after("WEXITSTATUS(s) == ")), .fatal_signal = std::string(after("WTERMSIG(s) == "))};
}

}  // namespace

SignalInfo signal_info_in(std::string_view text) {
  SignalInfo info{.code = std::string(field(text, "si_code")),
                  .sender = int_in(field(text, "si_pid")),
                  .forbidden_call = replace_all(field(text, "si_syscall"), "__NR_", "")};
  if (const std::string_view address = field(text, "si_addr"); !address.empty())
    info.fault_address = number_in(address).value_or(0);
  if (info.code == "CLD_EXITED") info.exit_status = int_in(field(text, "si_status"));
  if (info.code == "CLD_KILLED" || info.code == "CLD_DUMPED") info.fatal_signal = field(text, "si_status");
  return info;
}

const Signature& LoggedCall::signature() const {
  if (signature_ == nullptr) signature_ = &signature_named(event_.name);
  return *signature_;
}

std::string_view LoggedCall::text(size_t at) const {
  if (at >= arguments_.size()) return event_.error.empty() ? event_.result : "";
  for (; known_ <= at; ++known_) arguments_[known_] = without_name(rest_.next());
  return arguments_[at];
}

std::vector<Quoted> LoggedCall::data() const {
  std::vector<Quoted> pieces;
  for (const std::string_view buffer : text(1).starts_with('[') ? elements(text(1)) : std::vector{text(1)}) {
    if (std::optional<Quoted> piece = string_in(buffer)) pieces.push_back(std::move(*piece));
  }
  return pieces;
}

std::optional<int64_t> LoggedCall::number(size_t at) const { return number_in(text(at)); }
Slot LoggedCall::slot(size_t at) const { return slot_in(text(at)); }
std::optional<Quoted> LoggedCall::path_name(size_t at) const { return string_in(text(at)); }
bool LoggedCall::has(size_t at, Constant flag) const { return has_word(text(at), flag.name); }
bool LoggedCall::is(size_t at, Constant choice) const { return has_word(text(at), choice.name); }
bool LoggedCall::is_unlock(size_t at) const { return has_word(text(at), "F_UNLCK"); }

std::vector<Quoted> LoggedCall::strings(size_t at) const {
  std::vector<Quoted> list;
  for (const std::string_view item : elements(text(at))) list.push_back(string_in(item).value_or(Quoted{"", true}));
  return list;
}

std::string LoggedCall::name_of_choice(size_t at) const {
  return std::string(text(at).starts_with("SIG") || text(at).starts_with("RLIMIT_") ? text(at) : "");
}

std::vector<Slot> LoggedCall::slot_pair(size_t at) const {
  std::vector<Slot> ends;
  for (const std::string_view end : elements(text(at))) ends.push_back(slot_in(end));
  return ends;
}

std::vector<Slot> LoggedCall::polled(size_t at, bool for_writing) const {
  std::vector<Slot> slots;
  if (verb() == Verb::poll) {
    for (const std::string_view item : elements(text(at))) {
      if (has_word(item, for_writing ? "POLLOUT" : "POLLIN")) slots.push_back(slot_in(field(item, "fd")));
    }
  } else if (text(at).starts_with('[')) {
    for (const std::string_view item : split(text(at).substr(1), " ")) {
      if (number_in(item)) slots.push_back(slot_in(item));
    }
  }
  return slots;
}

void LoggedCall::read_address(size_t at, action::Connect& into) const {
  const std::string_view sockaddr = text(at);
  into.is_internet = has_word(sockaddr, "AF_INET") || has_word(sockaddr, "AF_INET6");
  const std::optional<Quoted> host = string_in(sockaddr);
  if (!host) return;
  const std::optional<int64_t> port =
      number_in(cut(field(sockaddr, contains(sockaddr, "sin6_port") ? "sin6_port" : "sin_port"), '(').second);
  if (!port) {
    into.address = (contains(sockaddr, "=@") ? "@" : "") + host->bytes;
  } else {
    into.address = fmt::format("{}:{}", contains(host->bytes, ":") ? "[" + host->bytes + "]" : host->bytes, *port);
  }
}

std::string LoggedCall::error_at(size_t at) const {
  const std::string_view error = trim(text(at), "[]");
  // Old logs give the number, and these three are the same on the common architectures.
  if (error == "111") return "ECONNREFUSED";
  if (error == "110") return "ETIMEDOUT";
  if (error == "113") return "EHOSTUNREACH";
  return std::string(error.starts_with('E') ? error : "");
}

SignalInfo LoggedCall::child_news(size_t at) const {
  return text(at).starts_with('{') ? signal_info_in(text(at)) : wait_status_in(text(at));
}

bool LoggedCall::read_limit(size_t at, action::Limit& into) const {
  const auto value = [&](std::string_view key) -> std::optional<int64_t> {
    const std::string_view spelled = field(text(at), key);
    const std::optional<int64_t> number = number_in(spelled);
    return number && spelled.ends_with("*1024") && *number < INT64_MAX / 1024 && *number > 0 ? *number * 1024 : number;
  };
  into.soft = value("rlim_cur");
  into.hard = value("rlim_max");
  return contains(text(at), "rlim_cur");
}

}  // namespace binsmith::trace::log
