#include "base/error.h"
#include "base/paths.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/overwriting.h"
#include "cli/reports.h"
#include "cli/trace_options.h"
#include "trace/fast/program.h"
#include "trace/live/filter.h"

namespace binsmith::cli {
namespace {

constexpr std::string_view trace_footer = R"(Expressions for -e:
  [trace=][!]CALL,%CLASS,/REGEX     classes: file, process, net, signal, ipc, desc, memory, stat, creds, clock
  signal=[!]SIGNAL,...              status=[!]successful,failed,unfinished
  read=FD,...  write=FD,...         dump the data in hex
  inject=CALLS:error=ERRNO|retval=N|signal=SIGNAL|delay_enter=TIME|delay_exit=TIME[:when=FIRST[..LAST][+[STEP]]]

It ends as the command did, and exits 2 on trouble of its own. Through a link named strace, it needs no "trace".

Examples:
  binsmith trace -f -o log make                      every call of every process
  binsmith trace -fZ -e %file make                   the files that were not found
  binsmith trace -fyp 1234                           what a running process is doing
  binsmith trace -e inject=write:error=ENOSPC:when=3 ./app)";

void check_trace(const TraceSettings& s) {
  const trace::Session& session = s.session;
  if (session.command.arguments.empty() && session.attached.empty())
    throw Error("name a command to trace, or a process with -p");
  if (s.daemonizes > 0 && session.command.arguments.empty()) throw Error("-D needs a command");
  if (session.watch.kills_on_exit && !session.attached.empty()) throw Error("--kill-on-exit cannot go with -p");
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

void choose_capture(TraceSettings& s, const std::string& own_name) {
  using Capture = TraceSettings::Capture;
  trace::Watch& watch = s.session.watch;
  const bool can_filter =
      watch.follows_children && s.session.attached.empty() && !watch.detaches_at_exec && !s.session.most_calls;
  if (watch.uses_kernel_filter && !can_filter) {
    (void)write_all(
        STDERR_FILENO,
        own_name + ": --seccomp-bpf is left off, as it needs -f and cannot go with -p, -b or --syscall-limit\n");
    watch.uses_kernel_filter = false;
  }
  const bool can_record = can_filter && trace::can_record(watch);
  if (s.capture == Capture::recorder && !can_record)
    throw Error(
        "--capture=recorder needs -f, and cannot go with -p, -b, -k, -yy, -Y, --decode-pids or --syscall-limit");
  watch.uses_recorder =
      s.capture == Capture::recorder || (s.capture == Capture::automatic && can_record && trace::is_filter_harmless());
  watch.uses_kernel_filter |= watch.uses_recorder;
}

void lay_out_lines(TraceSettings& s, const std::string& own_name) {
  using trace::Layout;
  trace::Session& session = s.session;
  Layout& layout = session.layout;
  const bool is_to_file = !session.output.empty();
  const bool has_several = s.follows > 0 || session.attached.size() + (session.command.arguments.empty() ? 0 : 1) > 1;
  const bool has_ids = (has_several && !session.has_file_for_each_thread) || s.always_shows_ids;
  if (is_to_file || s.always_shows_ids) layout.ids = has_ids ? Layout::Ids::always : Layout::Ids::none;
  layout.has_program = session.watch.style.names_processes;
  if (s.clock > 0) {
    layout.clock = s.clock > 2 ? Layout::Clock::since_epoch : Layout::Clock::of_day;
    layout.clock_digits = s.clock > 1 ? 6 : 0;
  }

  const auto is_silenced = [&](std::string_view notice) { return s.silenced && s.silenced->contains(notice); };
  if (s.quiet == 0 && !is_silenced("attach") && (!is_to_file || !session.attached.empty()))
    layout.notice_prefix = own_name;
  layout.shows_exits = s.quiet < 2 && !is_silenced("exit");
  layout.shows_thread_execve = s.quiet < 3 && !is_silenced("thread-execve") && !is_silenced("superseded");
}

int run_trace(TraceSettings& s) {
  const std::string own_name = base_name(program_invocation_name) == "strace" ? "strace" : "binsmith";
  // Scripts choose their options by the first line.
  if (s.asks_for_version) {
    print("strace -- version 7.2\nThis is binsmith " BINSMITH_VERSION ", which takes that version's options.\n");
    return 0;
  }
  trace::Session& session = s.session;
  trace::Watch& watch = session.watch;
  session.has_file_for_each_thread = (s.follows > 1 || s.separates_output) && !session.output.empty();
  check_trace(s);

  if (s.counts || s.counts_alone) session.counts.emplace(s.counts_form);
  session.prints_log = !s.counts_alone && (!session.output.empty() || !session.json_lines);
  session.command.tracer_place = static_cast<trace::Launch::TracerPlace>(std::min(s.daemonizes, 3));
  const int interruptibility = s.interruptibility.value_or(s.daemonizes > 0 ? 4 : 2);
  session.ignores_signals = interruptibility >= 3;
  session.never_stops = interruptibility == 4;
  watch.follows_children = s.follows > 0;
  watch.wants_text = session.prints_log || session.json_lines;
  watch.wants_system_time = session.counts && !s.counts_form.uses_wall_clock;
  watch.stack_frames = s.stacks > 0 ? s.most_frames : 0;
  watch.wants_source_lines = s.stacks > 1;
  if (s.hex > 0) watch.style.hex = static_cast<trace::Style::Hex>(std::min(s.hex, 2));
  if (s.targets > 0) watch.style.targets = static_cast<trace::Style::Targets>(std::min(s.targets, 2));
  choose_capture(s, own_name);
  lay_out_lines(s, own_name);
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
