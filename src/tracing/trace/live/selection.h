// Which events to report and which calls to tamper with, and strace's -e syntax for saying so.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/recorder/interface.h"
#include "trace/actions/verb.h"
#include "trace/calls/name_set.h"
#include "trace/calls/syscall.h"
#include "trace/event.h"
#include "trace/live/hook.h"

namespace binsmith::trace {

// These read strace's lists, and throw for an item that is not known.
NameSet read_calls(std::string_view list);
NameSet read_words(std::string_view list, std::initializer_list<std::string_view> known);

// Microseconds, unless it ends in s, ms, us or ns.
Time read_time(std::string_view text);

// A set of calls may also have "open@64" or "open@32".
bool has_call(const NameSet& calls, const Syscall& syscall);

struct Injection {
  // Bytes to write where an argument points.
  struct Poke {
    size_t argument = 0;
    std::string bytes;
  };

  NameSet calls;
  std::optional<int64_t> result;  // In place of making the call. A negated error number, if `is_error`.
  bool is_error = false;
  std::optional<int> substitute;  // A call that is made in its place, for a filter that would refuse none at all.
  std::vector<Poke> pokes_at_entry;
  std::vector<Poke> pokes_at_return;
  int signal = 0;
  Time delay_at_entry{};
  Time delay_at_return{};
  uint64_t first = 1;  // Counted for each call and thread.
  uint64_t last = UINT64_MAX;
  uint64_t step = 1;

  bool applies_to(uint64_t use) const { return use >= first && use <= last && (use - first) % step == 0; }
};

// A native `call` is selected only if this holds.
struct Condition {
  enum class Kind : uint8_t { lacks_bits, has_any_bit, at_least };

  std::string_view call;
  unsigned argument = 0;
  Kind kind = Kind::at_least;
  uint64_t value = 0;

  recorder::Test test() const {
    const auto index = static_cast<uint8_t>(argument);
    if (kind == Kind::lacks_bits) return {.mask = value, .argument = index};
    if (kind == Kind::has_any_bit) return {.mask = value, .value = 1, .argument = index, .is_lower_bound = true};
    return {.mask = UINT64_MAX, .value = value, .argument = index, .is_lower_bound = true};
  }
};

struct Selection {
  NameSet calls = NameSet::all();
  NameSet signals = NameSet::all();
  NameSet statuses = NameSet::all();
  NameSet dumped_reads;
  NameSet dumped_writes;
  std::set<std::string> paths;  // If there are any of either, only calls on one of them.
  std::optional<NameSet> descriptors;
  std::vector<Injection> injections;
  std::vector<Condition> conditions;
  std::vector<Hook> hooks;  // They apply whether or not their calls are reported.

  const Condition* condition_for(const Syscall& syscall) const;

  // Adds every call that has one of these verbs.
  void add_calls(std::initializer_list<Verb> verbs);

  // Applies "trace=%file,read", "!close", "inject=open:error=EIO:when=3+" and the like. Throws for anything else.
  void qualify(std::string_view expression);
};

}  // namespace binsmith::trace
