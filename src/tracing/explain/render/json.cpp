#include <array>

#include "base/text.h"
#include "explain/render/render.h"
#include "report/json_writer.h"

namespace binsmith::explain {
namespace {

using report::JsonWriter;

void write_id(JsonWriter& json, Tid id) { id > 0 ? json.number(static_cast<uint64_t>(id)) : json.null(); }
void write_name(JsonWriter& json, std::string_view name) { name.empty() ? json.null() : json.string(name); }

uint64_t microseconds_in(Time time) { return static_cast<uint64_t>(std::max(Time(), time).count() / 1000); }

void write_process(const History& history, const Process& process, JsonWriter& json) {
  write_id(json.key("pid"), process.pid);
  write_id(json.key("parent"), process.parent != no_process ? history[process.parent].pid : 0);
  write_name(json.key("program"), process.is_seen ? process.program : "");
  std::vector<std::string_view> programs = process.earlier_programs;
  if (process.has_executed) programs.push_back(process.program);
  json.key("programs").array(programs, [&](std::string_view program) { json.string(program); });
  write_name(json.key("command"), process.has_executed ? process.command : "");
  json.key("end").string(process.end.text());
  json.key("syscalls").number(process.syscalls);
  const auto write_time = [&](std::string_view key, std::optional<Time> time) {
    const std::optional<Time> origin = history[0].started;
    time&& origin ? json.key(key).number(microseconds_in(*time - *origin)) : json.key(key).null();
  };
  write_time("start_us", process.started);
  write_time("end_us", process.ended);
}

void write_timing(const History& history, const Timing& timing, JsonWriter& json) {
  constexpr auto kinds =
      std::to_array<std::string_view>({"sleep", "pipe", "input", "client", "open", "disk", "peer", "poll", "lock"});
  json.key("wall_us").number(microseconds_in(timing.wall));
  write_name(json.key("summary"), timing.summary);
  json.key("critical_path").array(timing.critical_path, [&](const Timing::Step& step) {
    json.object([&] {
      write_id(json.key("pid"), history[step.process].pid);
      json.key("us").number(microseconds_in(step.time));
    });
  });
  json.key("waits").array(timing.pauses, [&](const Timing::Pause& pause) {
    json.object([&] {
      write_id(json.key("pid"), history[pause.process].pid);
      json.key("kind").string(kinds.at(static_cast<size_t>(pause.delay.kind)));
      json.key("us").number(microseconds_in(pause.delay.time));
      json.key("summary").string(pause.words);
    });
  });
}

}  // namespace

void write_cause(const Explanation& explanation, JsonWriter& json) {
  const Cause& cause = *explanation.cause;
  json.key("kind").string(kind_name(cause.kind));
  write_id(json.key("pid"), explanation.history[cause.process].pid);
  write_id(json.key("thread"), cause.thread);
  write_name(json.key("program"), explanation.history[cause.process].is_seen ? cause.program : "");
  json.key("summary").string(cause.summary);
  json.key("guess").boolean(cause.is_guess);
  json.key("evidence").array(cause.evidence, [&](const Exhibit& exhibit) {
    for (const std::string& line : exhibit.lines) json.string(fmt::format("{}: {}", exhibit.title, line));
  });
}

void render_json(const Explanation& explanation, report::Sink& out) {
  const History& history = explanation.history;
  JsonWriter json(out);
  json.object([&] {
    json.key("format").string("binsmith-explain/1");
    explanation.cause ? json.key("cause").object([&] { write_cause(explanation, json); }) : json.key("cause").null();
    json.key("chain").array(explanation.chain(), [&](ProcessId id) { write_id(json, history[id].pid); });
    const std::optional<Timing>& timing = explanation.timing;
    timing ? json.key("time").object([&] { write_timing(history, *timing, json); }) : json.key("time").null();
    json.key("complete").boolean(explanation.has_ended);
    json.key("notes").array(explanation.notes, [&](const std::string& note) { json.string(note); });
    if (explanation.log) {
      json.key("records").number(explanation.log->records);
      json.key("unreadable_records").number(explanation.log->unreadable);
    }
    json.key("processes").array(history.processes(), [&](const Process& process) {
      json.object([&] { write_process(history, process, json); });
    });
  });
  out.write("\n");
}

}  // namespace binsmith::explain
