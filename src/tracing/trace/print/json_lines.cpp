#include "trace/print/json_lines.h"

#include <fmt/ranges.h>

#include "base/json.h"
#include "base/text.h"
#include "trace/log/notation.h"

namespace binsmith::trace {
namespace {

using Kind = Event::Kind;

std::string seconds(Time time) {
  return fmt::format("{}.{:06}", time.count() / 1'000'000'000, time.count() / 1000 % 1'000'000);
}
std::string string_or_null(std::string_view text) { return text.empty() ? "null" : json_string(text); }

std::string call_fields(const Event& event) {
  std::vector<std::string> arguments;
  for (Items items(event.arguments); !items.at_end();) arguments.push_back(json_string(items.next()));
  const std::optional<int64_t> result = number_in(event.result);
  std::string text =
      fmt::format(R"("call", "name": {}, "args": [{}], "result": {}, "error": {}, "duration": {})",
                  json_string(event.name), fmt::join(arguments, ", "), result ? std::to_string(*result) : "null",
                  string_or_null(event.error), event.duration ? seconds(*event.duration) : "null");
  if (const auto target = target_in(event.result)) text += R"(, "target": )" + json_string(*target);
  if (event.error.empty() && !event.note.empty()) text += R"(, "note": )" + json_string(event.note);
  if (!event.data.empty()) text += fmt::format(R"(, "data": "{}")", to_hex(event.data));
  return event.is_injected || event.has_injected_arguments ? text + R"(, "injected": true)" : text;
}

std::string stack_fields(const Event& event) {
  std::vector<std::string> frames;
  frames.reserve(event.frames.size());
  for (const Frame& frame : event.frames) {
    frames.push_back(fmt::format(R"({{"module": {}, "function": {}, "address": "{:#x}"}})",
                                 string_or_null(frame.module), string_or_null(frame.function), frame.address));
  }
  return fmt::format(R"("stack", "frames": [{}])", fmt::join(frames, ", "));
}

// The value of "kind" and the fields after it. Empty for an event that gets no line.
std::string fields_of(const Event& event) {
  switch (event.kind) {
    case Kind::return_: return call_fields(event);
    case Kind::signal:
      return fmt::format(R"("signal", "signal": "{}", "info": {})", event.name, json_string(event.arguments));
    case Kind::stop: return fmt::format(R"("stop", "signal": "{}")", event.name);
    case Kind::stack: return stack_fields(event);
    case Kind::spawn: return fmt::format(R"("spawn", "child": {}, "thread": {})", event.other, event.is_thread);
    case Kind::superseded: return fmt::format(R"("superseded", "by": {})", event.other);
    case Kind::exited: return fmt::format(R"("exit", "status": {})", event.status);
    case Kind::killed:
      return event.name.empty() ? ""
                                : fmt::format(R"("killed", "signal": "{}", "core": {})", event.name, event.dumped_core);
    case Kind::detached: return R"("detached")";
    default: return {};
  }
}

}  // namespace

void JsonLines::take(const Event& event) {
  const std::string fields = fields_of(event);
  if (fields.empty()) return;
  const std::string time = event.time ? seconds(*event.time - event.duration.value_or(Time())) : "null";
  file_.text() +=
      fmt::format(R"({{"format": "binsmith-trace/1", "pid": {}, "time": {}, "kind": {}}})", event.thread, time, fields);
  file_.text() += '\n';
  file_.settle(event);
}

}  // namespace binsmith::trace
