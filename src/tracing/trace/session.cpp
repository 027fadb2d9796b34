#include "trace/session.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "trace/live/front.h"
#include "trace/live/proc.h"
#include "trace/live/tracer.h"
#include "trace/print/json_lines.h"
#include "trace/print/outcome.h"

namespace binsmith::trace {
namespace {

using Kind = Event::Kind;

// Passes events to each output, once it is known that they are wanted.
class Outputs : public EventSink {
 public:
  explicit Outputs(const Session& session)
      : selection_(session.watch.selection), calls_left_(session.most_calls.value_or(UINT64_MAX)) {}

  bool has_had_enough() const { return calls_left_ == 0; }

  void add(EventSink& sink) { sinks_.push_back(&sink); }

  void take(const Event& event) override {
    if (event.kind == Kind::killed && !selection_.signals.contains(event.name)) {
      pass({.kind = Kind::killed, .thread = event.thread});
    } else if (selection_.statuses.is_all()) {
      pass(event);
    } else {
      choose_by_status(event);
    }
  }

 private:
  void pass(const Event& event) {
    if (calls_left_ == 0 && event.kind != Kind::detached) return;
    for (EventSink* sink : sinks_) sink->take(event);
    calls_left_ -= event.kind == Kind::return_ ? 1 : 0;
  }

  void choose_by_status(const Event& event) {
    if (event.kind == Kind::entry || (event.kind == Kind::stack && !was_chosen_)) return;
    const char* status = !event.duration ? "unfinished" : has_failed(event) ? "failed" : "successful";
    was_chosen_ = event.kind != Kind::return_ || selection_.statuses.contains(status);
    if (!was_chosen_) return;
    if (event.kind == Kind::return_) {
      Event entry = event;
      entry.kind = Kind::entry;
      entry.time = *event.time - event.duration.value_or(Time());
      pass(entry);
    }
    pass(event);
  }

  const Selection& selection_;
  uint64_t calls_left_;
  std::vector<EventSink*> sinks_;
  bool was_chosen_ = false;
};

// With -ff, every living thread holds a file open. The command has already inherited the limit as it was.
void allow_many_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// `conclude` is given the tracer and what is to be done with it, and returns the status of that.
template <typename Conclude>
int trace_with(Session& session, std::optional<Waiting> command, const Front* front, Conclude conclude) {
  std::optional<LogFile> log;
  std::optional<LogFile> json_file;
  if (!session.has_file_for_each_thread) log.emplace(session.output, session.appends);
  if (session.json_lines) json_file.emplace(*session.json_lines, session.appends);
  Printer printer = log ? Printer(session.layout, *log) : Printer(session.layout, session.output, session.appends);
  std::optional<JsonLines> json;
  Outputs outputs(session);
  if (session.prints_log) outputs.add(printer);
  if (session.counts) outputs.add(*session.counts);
  if (json_file) outputs.add(json.emplace(*json_file));
  session.watch.shares_output =
      (session.prints_log && log && log->is_shared()) || (json_file && json_file->is_shared());

  Tracer tracer(session.watch, outputs);
  for (const Tid process : session.attached) {
    const size_t threads = tracer.attach(process);
    printer.add_threads(threads);
    printer.notify(
        fmt::format("Process {} attached{}", process, threads > 1 ? fmt::format(" with {} threads", threads) : ""));
  }
  if (!session.command.arguments.empty()) {
    command ? tracer.start(*std::move(command)) : tracer.start(session.command);
    printer.add_threads(1);
  }
  allow_many_files();
  drop_inherited_descriptors();

  const auto goes_on = [&] {
    if (outputs.has_had_enough()) tracer.detach_all();
    printer.flush();
    if (log) log->flush();
    if (json_file) json_file->flush();
    return front == nullptr || front->is_alive();
  };
  return conclude(tracer, [&] {
    tracer.run({.goes_on = goes_on, .ignores_signals = session.ignores_signals, .never_stops = session.never_stops});
    tracer.let_go();
    printer.close();
    if (session.counts) log->text() += session.counts->table();
    if (json_file) json_file->close();
    if (log) log->close();
    return tracer.interruption() != 0 ? W_EXITCODE(0, tracer.interruption()) : tracer.command_status().value_or(0);
  });
}

}  // namespace

int run_session(Session& session) {
  const bool is_in_background = session.command.tracer_place != Launch::TracerPlace::parent;
  if (session.watch.uses_kernel_filter && !is_in_background) {
    return Front::stand_before(session.watch.kills_on_exit ? Front::OnDeath::all_die : Front::OnDeath::tracer_lingers,
                               [&](const Front& front) {
                                 trace_with(session, {}, &front, [&](Tracer& tracer, const auto& work) {
                                   return front.conclude(tracer, work), 0;
                                 });
                               });
  }
  // With -D the roles are swapped first, so that the command inherits nothing of the tracer's.
  std::optional<Waiting> command;
  if (is_in_background) command = launch(session.command, session.watch);
  return trace_with(session, std::move(command), nullptr, [](Tracer& tracer, const auto& work) {
    const int status = work();
    tracer.linger();
    return status;
  });
}

}  // namespace binsmith::trace
