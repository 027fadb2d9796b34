#include <filesystem>

#include "base/paths.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/overwriting.h"
#include "cli/values.h"
#include "trace/fast/program.h"
#include "trace/live/filter.h"
#include "trace/session.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;
using trace::Layout;
using trace::Style;

enum class Capture : uint8_t { automatic, ptrace, recorder };

struct TraceSettings {
  trace::Session session;
  Capture capture = Capture::automatic;
  int follows = 0;
  int quiet = 0;
  int hex = 0;
  int targets = 0;
  bool counts = false;
  bool counts_alone = false;
  bool counts_wall_clock = false;
  trace::Counts::Order order = trace::Counts::Order::time;
};

constexpr std::string_view trace_footer = R"(Expressions for -e:
  [trace=][!]CALL,%CLASS,/REGEX     classes: file, process, net, signal, ipc, desc, memory, stat, creds, clock
  signal=[!]SIGNAL,...              status=[!]successful,failed,unfinished
  read=FD,...  write=FD,...         dump the data in hex
  inject=CALLS:error=ERRNO|retval=N|signal=SIGNAL|delay_enter=TIME|delay_exit=TIME[:when=FIRST[..LAST][+[STEP]]]

It ends as the command did, and exits 2 on trouble of its own. Through a link named strace, it needs no "trace".

Examples:
  binsmith trace -f -o log make                      every call of every process
  binsmith trace -fZ -e %file --seccomp-bpf make     the files that were not found, at nearly full speed
  binsmith trace -fyp 1234                           what a running process is doing
  binsmith trace -e inject=write:error=ENOSPC:when=3 ./app)";

void add_path(trace::Selection& selection, Text path) {
  selection.paths.insert(path);
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (!error) selection.paths.insert(real);
}

std::vector<Option> trace_options(TraceSettings& s) {
  trace::Session& session = s.session;
  trace::Watch& watch = session.watch;
  Layout& layout = session.layout;
  const auto set = [](bool& flag) { return [&flag](Text) { flag = true; }; };
  const auto count = [](int& uses) { return [&uses](Text) { ++uses; }; };
  const auto qualify = [&watch](const std::string& prefix) {
    return [&watch, prefix](Text value) { watch.selection.qualify(prefix + value); };
  };
  return {
      {"COMMAND", "", "", "What to run, with its arguments; or give -p", {}},

      {"-f,--follow-forks", "", "What to trace", "Follow children and threads. -ff: with a file FILE.PID for each",
       count(s.follows)},
      {"-p,--attach", "PID", "What to trace", "Attach to a running process. Ctrl-C detaches",
       [&session](Text list) {
         for (const std::string_view pid : split(list, ", \t\n"))
           session.attached.push_back(static_cast<trace::Tid>(read_count(pid, 1, INT32_MAX)));
       }},
      {"-E,--env", "NAME[=VALUE]", "What to trace", "Set or remove a variable for the command",
       [&session](Text change) { session.command.environment_changes.push_back(change); }},
      {"--seccomp-bpf", "", "What to trace", "With -f, stop only at the chosen calls", set(watch.uses_kernel_filter)},
      choice_option("--capture", "HOW", "What to trace", "auto, ptrace (stop at every call) or recorder",
                    {"auto", "ptrace", "recorder"}, [&s](size_t choice) { s.capture = static_cast<Capture>(choice); }),

      {"-e", "EXPRESSION", "Filters", "Choose calls or signals, dump data or inject faults: see below", qualify("")},
      {"--trace", "CALLS", "Filters", "As -e trace=", qualify("trace=")},
      {"--signal", "SIGNALS", "Filters", "As -e signal=", qualify("signal=")},
      {"--status", "STATUSES", "Filters", "As -e status=", qualify("status=")},
      {"--read", "FDS", "Filters", "As -e read=", qualify("read=")},
      {"--write", "FDS", "Filters", "As -e write=", qualify("write=")},
      {"--inject", "RULE", "Filters", "As -e inject=", qualify("inject=")},
      {"-z,--successful-only", "", "Filters", "Only calls that succeeded", qualify("status=successful")},
      {"-Z,--failed-only", "", "Filters", "Only calls that failed", qualify("status=failed")},
      {"-P,--trace-path", "PATH", "Filters", "Only calls on this path. May be repeated",
       [&watch](Text path) { add_path(watch.selection, path); }},

      {"-o,--output", "FILE", "Output", "Write the log here, or to '|COMMAND', and not to standard error",
       [&session](Text path) {
         if (path.empty()) throw Error("the file name is empty");
         session.output = path;
       }},
      {"-A,--output-append-mode", "", "Output", "Append to the file", set(session.appends)},
      {"--jsonl", "FILE", "Output", "Whole calls as JSON, one a line. Then there is a log only with -o",
       [&session](Text path) { session.json_lines = path == "-" ? "/dev/stdout" : path; }},
      {"-c,--summary-only", "", "Output", "Count calls, errors and system time, in place of the log",
       set(s.counts_alone)},
      {"-C,--summary", "", "Output", "The same after the log", set(s.counts)},
      {"-w,--summary-wall-clock", "", "Output", "Count time by the clock", set(s.counts_wall_clock)},
      {"-S,--summary-sort-by", "COLUMN", "Output", "time, calls, errors or name",
       [&s](Text column) {
         s.order = static_cast<trace::Counts::Order>(read_choice(column, {"time", "calls", "errors", "name"}));
       }},
      {"-q", "", "Output", "No notices of attaching. -qq: no exits either", count(s.quiet)},

      {"-s,--string-limit", "N", "Each line", "The most bytes of a string, and items of an array (32)",
       [&watch](Text size) { watch.style.string_limit = read_count(size, 0, INT32_MAX); }},
      {"-v,--no-abbrev", "", "Each line", "Whole structures and environments", set(watch.style.unabbreviated_calls.is_negated)},
      {"-x", "", "Each line", "Binary strings in hex. -xx: all strings", count(s.hex)},
      {"-y,--decode-fds", "", "Each line", "What each descriptor is open on. -yy: with sockets' addresses",
       count(s.targets)},
      {"-t", "", "Each line", "The time of day. -tt: with microseconds. -ttt: since the epoch", count(layout.clock)},
      {"-r,--relative-timestamps", "", "Each line", "The time since the line before", set(layout.has_relative_time)},
      {"-T,--syscall-times", "", "Each line", "The time in the call", set(layout.has_duration)},
      {"-i,--instruction-pointer", "", "Each line", "The instruction's address", set(layout.has_instruction)},
      {"-k,--stack-traces", "", "Each line", "The stack", set(watch.wants_stacks)},
      {"-a,--columns", "N", "Each line", "The column of the result (40)",
       [&layout](Text column) { layout.result_column = read_count(column, 0, 1000); }},
  };
}

void check_trace(const TraceSettings& s) {
  const trace::Session& session = s.session;
  if (session.command.arguments.empty() && session.attached.empty())
    throw Error("name a command to trace, or a process with -p");
  if (s.counts && s.counts_alone) throw Error("choose one of -c and -C");
  if (session.has_file_for_each_thread && (s.counts || s.counts_alone))
    throw Error("-c and -C write one table, so they cannot go with -ff");
  if (session.has_file_for_each_thread && (session.output[0] == '|' || session.output[0] == '!'))
    throw Error("-ff writes files, and cannot write to a command");
  if (session.json_lines && !session.output.empty() && is_same_path(*session.json_lines, session.output))
    throw Error("two logs would be written to {}", session.output);
  ReportPaths logs = {session.json_lines};
  const bool is_command = session.output.starts_with('|') || session.output.starts_with('!');
  // To strace, "-" is a file's name like any other.
  if (!session.output.empty() && !is_command && !session.has_file_for_each_thread)
    logs.emplace_back(session.output == "-" ? "./-" : session.output);
  check_reports(logs, {});
  check_reports_against(logs, session.command.arguments);
}

int run_trace(TraceSettings& s) {
  trace::Session& session = s.session;
  trace::Watch& watch = session.watch;
  const bool is_to_file = !session.output.empty();
  session.has_file_for_each_thread = s.follows > 1 && is_to_file;
  check_trace(s);

  const std::string name = base_name(program_invocation_name) == "strace" ? "strace" : "binsmith";
  if (watch.uses_kernel_filter && (s.follows == 0 || !session.attached.empty())) {
    (void)write_all(STDERR_FILENO, name + ": --seccomp-bpf is left off, as it needs -f and cannot go with -p\n");
    watch.uses_kernel_filter = false;
  }
  if (s.counts || s.counts_alone) session.counts.emplace(s.counts_wall_clock, s.order);
  session.prints_log = !s.counts_alone && (is_to_file || !session.json_lines);
  watch.follows_children = s.follows > 0;
  watch.wants_text = session.prints_log || session.json_lines;
  watch.wants_system_time = session.counts && !s.counts_wall_clock;
  watch.style.hex = static_cast<Style::Hex>(std::min(s.hex, 2));
  watch.style.targets = static_cast<Style::Targets>(std::min(s.targets, 2));
  watch.uses_recorder = s.capture != Capture::ptrace && session.attached.empty() && trace::can_record(watch) &&
                        trace::is_filter_harmless();
  watch.uses_kernel_filter |= watch.uses_recorder;

  Layout& layout = session.layout;
  const bool has_several = s.follows > 0 || session.attached.size() + (session.command.arguments.empty() ? 0 : 1) > 1;
  if (is_to_file)
    layout.ids = has_several && !session.has_file_for_each_thread ? Layout::Ids::always : Layout::Ids::none;
  if (s.quiet == 0 && (!is_to_file || !session.attached.empty())) layout.notice_prefix = name;
  layout.shows_exits = s.quiet < 2;
  layout.shows_thread_execve = s.quiet < 3;
  end_like(run_session(session));
}

}  // namespace

Command trace_command() {
  auto settings = std::make_shared<TraceSettings>();
  return {"trace",
          "Which system calls does this command make?",
          trace_options(*settings),
          std::string(trace_footer),
          [settings] { return run_trace(*settings); },
          [settings](std::span<char* const> rest) {
            settings->session.command.arguments.assign(rest.begin(), rest.end());
            return rest.size();
          }};
}

}  // namespace binsmith::cli
