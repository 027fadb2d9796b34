// strace's logs, and the values in their arguments.
#include <array>

#include "target.h"
#include "trace/log/reader.h"
#include "trace/notation.h"

namespace binsmith::fuzz {
namespace {

using namespace trace;

void read_values(std::string_view list) {
  touch(argument(list, 1));
  touch(field(list, "flags"));
  for (Items items(list); !items.at_end();) {
    const std::string_view item = items.next();
    for (const std::string_view element : elements(item)) touch(element);
    number_in(item);
    string_in(item);
    target_in(item);
  }
}

class Checker : public EventSink {
 public:
  void take(const Event& event) override {
    for (const Bytes text : {event.name, event.arguments, event.result, event.error, event.note}) touch(text);
    read_values(event.arguments);
    require(event.thread >= 0, "an id is not negative");
    require(!event.time || *event.time >= Time(), "a time is not negative");
    if (event.kind == Event::Kind::return_) require(!event.result.empty(), "a return has a result");
    if (event.kind == Event::Kind::spawn) require(event.other > 0 && event.other != event.thread, "a child is another");
    if (event.kind == Event::Kind::stack) require(!event.frames.empty(), "a stack has frames");
  }
};

void log(Bytes input) {
  Checker checker;
  // Small enough for an input to pass it.
  const LogSummary summary = read_log_text(input, checker, {.most_record_bytes = 2 * KiB});
  require((summary.unreadable == 0) == summary.first_unreadable.empty(), "the first unreadable record is named");
}

}  // namespace

std::span<const Target> trace_targets() {
  static constexpr auto targets = std::to_array<Target>({{"log", log}});
  return targets;
}

}  // namespace binsmith::fuzz
