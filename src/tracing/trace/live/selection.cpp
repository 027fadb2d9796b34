#include "trace/live/selection.h"

#include <fmt/ranges.h>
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
  if (const auto [name, width] = cut(item, '@'); is_among(width, {"64", "32", "x32"})) {
    NameList names = calls_named(name);
    for (std::string& each : names) each.append("@").append(width);
    return names;
  }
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

// @argN=HEX,...
std::vector<Injection::Poke> read_pokes(std::string_view list) {
  std::vector<Injection::Poke> pokes;
  for (const std::string_view item : split(list, ",")) {
    const auto [place, digits] = cut(item, '=');
    const uint64_t argument = place.starts_with("@arg") ? parse_number(place.substr(4)).value_or(0) : 0;
    if (argument < 1 || argument > 6 || digits.empty() || digits.size() % 2 != 0)
      throw Error("'{}' is not like @arg1=00ff", item);
    Injection::Poke& poke = pokes.emplace_back(Injection::Poke{argument - 1});
    for (size_t at = 0; at < digits.size(); at += 2)
      poke.bytes += static_cast<char>(read_number(fmt::format("0x{}", digits.substr(at, 2)), "byte"));
  }
  return pokes;
}

int read_harmless_call(std::string_view name) {
  const auto found = std::ranges::find(native_syscalls(), name, &Syscall::name);
  if (found == native_syscalls().end() || std::ranges::count(syscall_class("pure"), name) == 0)
    throw Error("syscall={} is not in the class %pure", name);
  return static_cast<int>((*found)->number);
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
      (key == "delay_enter" ? injection.delay_at_entry : injection.delay_at_return) = read_time(value);
    } else if (key == "poke_enter" || key == "poke_exit") {
      (key == "poke_enter" ? injection.pokes_at_entry : injection.pokes_at_return) = read_pokes(value);
    } else if (key == "syscall") {
      injection.substitute = read_harmless_call(value);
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
  if (!injection.result && injection.signal == 0 && injection.delay_at_entry + injection.delay_at_return == Time(0) &&
      injection.pokes_at_entry.empty() && injection.pokes_at_return.empty())
    throw Error("inject needs error=, retval=, signal=, delay_enter=, delay_exit=, poke_enter= or poke_exit=");
  return injection;
}

}  // namespace

Time read_time(std::string_view item) {
  double amount = 0;
  const auto [end, error] = std::from_chars(item.begin(), item.end(), amount);
  const std::string_view unit(end, item.end());
  const double scale = unit == "s"                    ? 1e9
                       : unit == "ms"                 ? 1e6
                       : unit == "us" || unit.empty() ? 1e3
                       : unit == "ns"                 ? 1
                                                      : 0;
  const bool is_in_range = amount >= 0 && amount * scale < 1e18;
  if (error != std::errc() || scale == 0 || !is_in_range) throw Error("'{}' is no length of time", item);
  return Time(static_cast<int64_t>(amount * scale));
}

NameSet read_calls(std::string_view list) { return read_set(list, calls_named); }

NameSet read_words(std::string_view list, std::initializer_list<std::string_view> known) {
  return read_set(list, [&](std::string_view item) {
    if (!is_among(item, known)) throw Error("'{}' is none of {}", item, fmt::join(known, ", "));
    return NameList{std::string(item)};
  });
}

bool has_call(const NameSet& calls, const Syscall& syscall) {
  const std::string with_width = std::string(syscall.name).append(syscall.is_native ? "@64" : "@32");
  return (calls.names.contains(syscall.name) || calls.names.contains(with_width)) != calls.is_negated;
}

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
    statuses = read_words(value, {"successful", "failed", "unfinished", "unavailable", "detached"});
  } else if (is({"read", "reads", "r"})) {
    dumped_reads = read_set(value, descriptor);
  } else if (is({"write", "writes", "w"})) {
    dumped_writes = read_set(value, descriptor);
  } else if (is({"trace-fds", "trace-fd", "fds", "fd"})) {
    descriptors = read_set(value, descriptor);
  } else if (is({"inject", "fault"})) {
    injections.push_back(read_injection(value, key == "fault"));
  } else {
    throw Error("{}= is not supported", key);
  }
}

}  // namespace binsmith::trace
