// A live call and its line in a log are read by different code, and must come to the same action.
#include <fmt/core.h>
#include <sys/wait.h>

#include "base/text.h"
#include "trace/calls/syscall.h"
#include "trace/live/tracer.h"
#include "trace/log/reader.h"
#include "trace/print/printer.h"
#include "tracing/trace/tracing.h"

namespace binsmith::test {
namespace {

namespace action = trace::action;

struct Deed {
  std::string line;
  trace::Verb verb{};
  trace::Action action;
  std::vector<trace::Quoted> data;
  trace::SignalInfo signal_info;

  bool operator==(const Deed& other) const {
    return verb == other.verb && action == other.action && data == other.data && signal_info == other.signal_info;
  }
};

struct Deeds : trace::EventSink {
  void take(const trace::Event& event) override {
    if (next != nullptr) next->take(event);
    const std::string line = fmt::format("{}({}) = {}", event.name, event.arguments, event.result);
    if (event.kind == trace::Event::Kind::signal) all.push_back({.line = line, .signal_info = *event.signal_info});
    if (event.kind != trace::Event::Kind::return_) return;
    const trace::Verb verb = event.call->verb();
    const bool moves_data = verb == trace::Verb::read || verb == trace::Verb::write;
    all.push_back({line, verb, event.call->action(), moves_data ? event.call->data() : std::vector<trace::Quoted>()});
  }

  template <typename Action>
  bool has(const Action& wanted) const {
    return std::ranges::count(all, trace::Action(wanted), &Deed::action) > 0;
  }

  trace::EventSink* next = nullptr;
  std::vector<Deed> all;
};

// A tracer takes over its process's signals and children, so it gets a process of its own.
void compare_live_with_log(const std::string& folder) {
  ASSERT_EQ(chdir(folder.c_str()), 0);
  Deeds live, logged;
  {
    trace::LogFile log("log", false);
    trace::Printer printer({}, log);
    live.next = &printer;
    const trace::Watch watch{.style = {.string_limit = 16, .targets = trace::Style::Targets::paths},
                             .follows_children = true,
                             .wants_actions = true};
    trace::Tracer tracer(watch, live);
    tracer.start({.arguments = {"./program"}});
    printer.add_threads(1);
    tracer.run({[] { return true; }});
    printer.close();
    log.close();
    EXPECT_EQ(tracer.command_status(), 0);
  }
  trace::read_logs(std::vector<std::string>{"log"}, logged);

  ASSERT_EQ(live.all.size(), logged.all.size());
  std::set<trace::Verb> seen;
  for (size_t at = 0; at < live.all.size(); ++at) {
    EXPECT_TRUE(live.all[at] == logged.all[at]) << live.all[at].line;
    seen.insert(live.all[at].verb);
  }
  for (const trace::Signature& row : trace::signatures())
    EXPECT_TRUE(seen.contains(row.verb)) << "the program makes no call like " << row.name;

  // Agreement alone could be on nothing.
  const trace::Slot here{trace::Slot::working_folder, folder}, file{3, folder + "/file"};
  EXPECT_TRUE(live.has(action::Open{.path = {here, {"file"}},
                                    .reads = true,
                                    .writes = true,
                                    .creates = true,
                                    .closes_on_exec = true,
                                    .opened = file}));
  EXPECT_TRUE(live.has(action::Change{.path = {here, {"moved"}}, .source = trace::Path{here, {"hard"}}}));
  EXPECT_TRUE(live.has(action::Lock{.file = file, .unlocks = true, .may_wait = true}));
  EXPECT_TRUE(live.has(action::Limit{"RLIMIT_CORE", 0, 4096}));
  EXPECT_TRUE(live.has(action::Exit{7}));
}

using Actions = Tracing;

TEST_F(Actions, AreTheSameLiveAndFromTheLog) {
  sh("gcc -w $project/tests/tracing/trace/every_verb.c -o program");
  const std::string folder(trim(sh("pwd -P")));
  const pid_t child = fork();
  if (child == 0) {
    compare_live_with_log(folder);
    std::fflush(nullptr);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace binsmith::test
