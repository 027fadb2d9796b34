#include "trace/live/selection.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "trace/calls/signature.h"

namespace binsmith::trace {
namespace {

using NameList = std::vector<std::string>;

template <typename Expand>
NameSet read_set(std::string_view list, Expand expand) {
  NameSet set;
  for (; list.starts_with('!'); list.remove_prefix(1)) set.is_negated = !set.is_negated;
  if (list.empty()) throw Error("a list is empty");
  if (list == "none") return set;
  for (const std::string_view item : split(list, ",")) {
    if (item == "all") return {{}, !set.is_negated};
    for (std::string& name : expand(item)) set.names.insert(std::move(name));
  }
  return set;
}

NameList calls_matching(std::string_view pattern) {
  const re2::RE2 expression({pattern.data(), pattern.size()}, re2::RE2::Quiet);
  if (!expression.ok()) throw Error("'{}' is no regular expression: {}", pattern, expression.error());
  NameList names;
  for (const Syscall* call : native_syscalls()) {
    if (re2::RE2::PartialMatch({call->name.data(), call->name.size()}, expression)) names.emplace_back(call->name);
  }
  return names;
}

NameList calls_named(std::string_view item) {
  const bool is_optional = item.starts_with('?');
  item.remove_prefix(is_optional ? 1 : 0);
  // Two classes have the names of old calls, and the class is what people mean. It holds that call too.
  if (item != "signal" && item != "ipc" && is_syscall_name(item)) return {std::string(item)};
  NameList names = item.starts_with('/') ? calls_matching(item.substr(1)) : NameList();
  for (const std::string_view name : syscall_class(item.substr(item.starts_with('%') ? 1 : 0)))
    names.emplace_back(name);
  for (const Syscall* call : native_syscalls()) {
    if (parse_number(item) == call->number) names.emplace_back(call->name);
  }
  if (names.empty() && !is_optional) throw Error("'{}' is neither a system call nor a class of them", item);
  return names;
}

int read_signal(std::string_view item) {
  const std::optional<uint64_t> number = parse_number(item);
  if (number && *number > 0 && *number < NSIG) return static_cast<int>(*number);
  if (const std::optional<int> known = signal_number(item)) return *known;
  throw Error("'{}' is no signal", item);
}

uint64_t read_number(std::string_view item, std::string_view what) {
  const auto number = item.starts_with("0x") ? parse_number(item.substr(2), 16) : parse_number(item);
  if (!number) throw Error("'{}' is no {}", item, what);
  return *number;
}

int read_error(std::string_view item) {
  std::string name(item);
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (const std::optional<int> known = error_number(name)) return *known;
  const uint64_t number = read_number(item, "error");
  if (number == 0 || number > 4095) throw Error("'{}' is no error", item);
  return static_cast<int>(number);
}

Time read_delay(std::string_view item) {
  double amount = 0;
  const auto [end, error] = std::from_chars(item.begin(), item.end(), amount);
  const std::string_view unit(end, item.end());
  const double scale = unit == "s"                    ? 1e9
                       : unit == "ms"                 ? 1e6
                       : unit == "us" || unit.empty() ? 1e3
                       : unit == "ns"                 ? 1
                                                      : 0;
  const bool is_in_range = amount >= 0 && amount * scale < 1e18;
  if (error != std::errc() || scale == 0 || !is_in_range) throw Error("'{}' is no delay", item);
  return Time(static_cast<int64_t>(amount * scale));
}

// FIRST[..LAST][+[STEP]]
void read_when(std::string_view text, Injection& injection) {
  const auto [range, step] = cut(text, '+');
  const size_t dots = range.find("..");
  injection.first = read_number(range.substr(0, dots), "count");
  injection.last = contains(text, "+") ? UINT64_MAX : injection.first;
  if (dots != std::string_view::npos) injection.last = read_number(range.substr(dots + 2), "count");
  injection.step = step.empty() ? 1 : read_number(step, "count");
  if (injection.first == 0 || injection.step == 0 || injection.last < injection.first)
    throw Error("when={} chooses no call", text);
}

Injection read_injection(std::string_view text, bool is_fault) {
  const auto [calls, settings] = cut(text, ':');
  Injection injection{read_set(calls, calls_named)};
  for (const std::string_view setting : split(settings, ":")) {
    const auto [key, value] = cut(setting, '=');
    if (key == "error" || key == "retval") {
      if (injection.result) throw Error("inject takes one of error= and retval=");
      injection.is_error = key == "error";
      injection.result = injection.is_error ? -read_error(value) : static_cast<int64_t>(read_number(value, "result"));
    } else if (key == "signal") {
      injection.signal = read_signal(value);
    } else if (key == "delay_enter" || key == "delay_exit") {
      (key == "delay_enter" ? injection.delay_at_entry : injection.delay_at_return) = read_delay(value);
    } else if (key == "when") {
      read_when(value, injection);
    } else {
      throw Error("inject has no setting {}=", key);
    }
  }
  if (is_fault && !injection.result) {
    injection.result = -ENOSYS;
    injection.is_error = true;
  }
  if (!injection.result && injection.signal == 0 && injection.delay_at_entry + injection.delay_at_return == Time(0))
    throw Error("inject needs error=, retval=, signal=, delay_enter= or delay_exit=");
  return injection;
}

NameList status_named(std::string_view item) {
  for (const std::string_view status : {"successful", "failed", "unfinished", "unavailable", "detached"}) {
    if (item == status) return {std::string(item)};
  }
  throw Error("'{}' is none of successful, failed, unfinished, unavailable and detached", item);
}

}  // namespace

const Condition* Selection::condition_for(const Syscall& syscall) const {
  const auto found = std::ranges::find(conditions, syscall.name, &Condition::call);
  return syscall.is_native && found != conditions.end() ? &*found : nullptr;
}

void Selection::add_calls(std::initializer_list<Verb> verbs) {
  for (const Signature& row : signatures()) {
    if (std::ranges::count(verbs, row.verb) == 0) continue;
    // A 32-bit process has fcntl64 and chown32 too.
    for (const char* suffix : {"", "32", "64"}) {
      if (std::string name = std::string(row.name) + suffix; is_syscall_name(name)) calls.names.insert(std::move(name));
    }
  }
}

void Selection::qualify(std::string_view expression) {
  const auto [key, value] = contains(expression, "=") ? cut(expression, '=') : std::pair("trace", expression);
  const auto is = [key = key](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, key) > 0;
  };
  const auto descriptor = [](std::string_view item) {
    return NameList{std::to_string(read_number(item, "descriptor"))};
  };
  if (is({"trace", "t"})) {
    calls = read_set(value, calls_named);
  } else if (is({"signal", "signals", "s"})) {
    signals =
        read_set(value, [](std::string_view item) { return NameList{std::string(signal_name(read_signal(item)))}; });
  } else if (is({"status"})) {
    statuses = read_set(value, status_named);
  } else if (is({"read", "reads", "r"})) {
    dumped_reads = read_set(value, descriptor);
  } else if (is({"write", "writes", "w"})) {
    dumped_writes = read_set(value, descriptor);
  } else if (is({"inject", "fault"})) {
    injections.push_back(read_injection(value, key == "fault"));
  } else {
    throw Error("{}= is not supported; trace=, signal=, status=, read=, write=, inject= and fault= are", key);
  }
}

}  // namespace binsmith::trace
