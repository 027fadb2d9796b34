#include "cli/trace_options.h"

#include <grp.h>
#include <pwd.h>

#include <filesystem>

#include "base/text.h"
#include "cli/values.h"

namespace binsmith::cli {
namespace {

using OptionText = const std::string&;
using trace::Layout;
using trace::Style;

auto setter(bool& flag) {
  return [&flag](OptionText) { flag = true; };
}

auto counter(int& uses) {
  return [&uses](OptionText) { ++uses; };
}

void add_path(trace::Selection& selection, OptionText path) {
  selection.paths.insert(path);
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (!error) selection.paths.insert(real);
}

// NAME, with all of that user's groups, or UID:GID.
trace::Launch::User read_user(OptionText text) {
  if (geteuid() != 0) throw Error("only root can run a command as another user");
  if (const auto [id, group] = cut(text, ':'); contains(text, ":"))
    return {static_cast<uid_t>(read_count(id, 0, UINT32_MAX - 1)),
            static_cast<gid_t>(read_count(group, 0, UINT32_MAX - 1))};
  // getpwnam would load the system's modules for directories into a static program.
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;
  const File users(std::fopen("/etc/passwd", "re"), std::fclose), groups(std::fopen("/etc/group", "re"), std::fclose);
  const passwd* entry = nullptr;
  while (users && (entry = fgetpwent(users.get())) != nullptr && entry->pw_name != text) continue;
  if (entry == nullptr) throw Error("/etc/passwd has no user {}; give UID:GID", text);
  trace::Launch::User user{entry->pw_uid, entry->pw_gid, {entry->pw_gid}};
  while (const group* each = groups ? fgetgrent(groups.get()) : nullptr) {
    for (char* const* member = each->gr_mem; *member != nullptr; ++member) {
      if (*member == text && each->gr_gid != user.group) user.groups.push_back(each->gr_gid);
    }
  }
  return user;
}

// How many digits follow the point.
int read_precision(std::string_view text) {
  return text.empty() ? 6 : 3 * static_cast<int>(read_choice(text, {"s", "ms", "us", "ns"}));
}

// Such as "unix,ms" or "format:time,precision:ns".
void read_clock(std::string_view text, Layout& layout) {
  layout.clock = Layout::Clock::of_day;
  for (const std::string_view item : split(text, ",")) {
    const std::string_view word = contains(item, ":") ? cut(item, ':').second : item;
    const size_t choice = read_choice(word, {"none", "time", "unix", "s", "ms", "us", "ns"});
    choice < 3 ? void(layout.clock = static_cast<Layout::Clock>(choice))
               : void(layout.clock_digits = read_precision(word));
  }
}

void read_descriptor_details(std::string_view list, Style& style) {
  const trace::NameSet kinds = trace::read_words(list, {"path", "socket", "dev", "pidfd", "eventfd", "signalfd"});
  const auto has = [&](std::string_view kind) { return kinds.contains(kind); };
  style.details = {has("path"), has("socket"), has("dev"), has("pidfd"), has("eventfd"), has("signalfd")};
  const bool has_more = has("socket") || has("dev") || has("pidfd") || has("eventfd") || has("signalfd");
  style.targets = has_more ? Style::Targets::details : has("path") ? Style::Targets::paths : Style::Targets::none;
}

// What -e takes. Selection reads those that choose events.
void qualify(TraceSettings& s, std::string_view expression) {
  Style& style = s.session.watch.style;
  const auto [key, list] = contains(expression, "=") ? cut(expression, '=') : std::pair("trace", expression);
  if (is_among(key, {"abbrev", "a"})) {
    style.unabbreviated_calls = trace::read_calls(fmt::format("!{}", list));
  } else if (is_among(key, {"verbose", "v"})) {
    style.decoded_calls = trace::read_calls(list);
  } else if (is_among(key, {"raw", "x"})) {
    style.raw_calls = trace::read_calls(list);
  } else if (is_among(key, {"quiet", "silent", "silence", "q"})) {
    s.silenced =
        trace::read_words(list, {"attach", "exit", "path-resolution", "personality", "thread-execve", "superseded"});
  } else if (is_among(key, {"decode-fds", "decode-fd"})) {
    read_descriptor_details(list, style);
  } else if (key == "namespace") {
    s.session.watch.wants_namespaces = trace::read_words(list, {"new"}).contains("new");
  } else if (is_among(key, {"decode-pids", "decode-pid"})) {
    const trace::NameSet kinds = trace::read_words(list, {"comm", "pidns"});
    style.names_processes = kinds.contains("comm");
    style.translates_pids = kinds.contains("pidns");
  } else {
    s.session.watch.selection.qualify(expression);
  }
}

// An option that is another way to write -e KEY=VALUE.
Option expression_option(TraceSettings& s, std::string name, std::string value, std::string group, std::string help) {
  const std::string key(cut(name, ',').first.substr(2));
  return {std::move(name), std::move(value), std::move(group), std::move(help),
          [&s, key](OptionText list) { qualify(s, key + '=' + list); }};
}

std::vector<Option> target_options(TraceSettings& s) {
  trace::Session& session = s.session;
  const std::string group = "What to trace";
  return {
      {"-f,-F,--follow-forks", "", group, "Follow children and threads. -ff: with a file FILE.PID for each",
       counter(s.follows)},
      {"-p,--attach", "PID", group, "Attach to a running process. Ctrl-C detaches",
       [&session](OptionText list) {
         for (const std::string_view pid : split(list, ", \t\n"))
           session.attached.push_back(static_cast<trace::Tid>(read_count(pid, 1, INT32_MAX)));
       }},
      {"-E,--env", "NAME[=VALUE]", group, "Set or remove a variable for the command",
       [&session](OptionText change) { session.command.environment_changes.push_back(change); }},
      {"-u,--user", "NAME|UID:GID", group, "Run the command as this user",
       [&session](OptionText user) { session.command.user = read_user(user); }},
      {"--argv0", "NAME", group, "The name that the command is told it has",
       [&session](OptionText name) { session.command.own_name = name; }},
      {"-D,--daemonize,--daemonized,--daemonised", "[=PLACE]", group,
       "The command keeps this pid. The tracer is a grandchild, or in its own pgroup (-DD) or session (-DDD)",
       [&s](OptionText place) {
         s.daemonizes = 1 + (place.empty() ? s.daemonizes
                                           : static_cast<int>(read_choice(place, {"grandchild", "pgroup", "session"})));
       }},
      {"-b,--detach-on", "execve", group, "Detach from a process when it runs another program",
       [&session](OptionText call) { session.watch.detaches_at_exec = read_choice(call, {"execve"}) == 0; }},
      {"--syscall-limit", "N", group, "Detach after this many calls",
       [&session](OptionText count) { session.most_calls = read_count(count, 1); }},
      {"--kill-on-exit", "", group, "Kill what is traced if the tracer ends", setter(session.watch.kills_on_exit)},
      {"-I,--interruptible", "WHEN", group, "never (3): ignore signals that ask to end. never_tstp (4): Ctrl-Z too",
       [&s](OptionText when) {
         s.interruptibility =
             1 + static_cast<int>(
                     read_choice(when, {"1", "2", "3", "4", "anywhere", "waiting", "never", "never_tstp"}) % 4);
       }},
      choice_option("--capture", "HOW", group, "auto, ptrace (stop at each call) or recorder (record in the process)",
                    {"auto", "ptrace", "recorder"},
                    [&s](size_t choice) { s.capture = static_cast<TraceSettings::Capture>(choice); }),
      {"--seccomp-bpf", "", group, "With -f, stop only at the chosen calls, also where no recorder is used",
       setter(session.watch.uses_kernel_filter)},
  };
}

std::vector<Option> filter_options(TraceSettings& s) {
  const std::string group = "Filters";
  return {
      {"-e", "EXPRESSION", group, "Any of this group as KEY=VALUE, or a list of calls: see below",
       [&s](OptionText expression) { qualify(s, expression); }},
      expression_option(s, "--trace", "CALLS", group, "Only these calls"),
      expression_option(s, "--trace-fds", "FDS", group, "Only calls on these descriptors"),
      expression_option(s, "--signal,--signals", "SIGNALS", group, "Only these signals"),
      expression_option(s, "--status", "STATUSES", group, "Only calls that were successful, failed or unfinished"),
      expression_option(s, "--read", "FDS", group, "Dump in hex what is read from these"),
      expression_option(s, "--write", "FDS", group, "Dump in hex what is written to these"),
      expression_option(s, "--inject", "RULE", group, "Tamper with calls"),
      expression_option(s, "--fault", "RULE", group, "The same, with error=ENOSYS"),
      {"-z,--successful-only", "", group, "Only calls that succeeded",
       [&s](OptionText) { qualify(s, "status=successful"); }},
      {"-Z,--failed-only,--failing-only", "", group, "Only calls that failed",
       [&s](OptionText) { qualify(s, "status=failed"); }},
      {"-P,--trace-path", "PATH", group, "Only calls on this path. May be repeated",
       [&s](OptionText path) { add_path(s.session.watch.selection, path); }},
  };
}

std::vector<Option> output_options(TraceSettings& s) {
  trace::Session& session = s.session;
  trace::Counts::Form& form = s.counts_form;
  const std::string group = "Output";
  return {
      {"-o,--output", "FILE", group, "Write the log here, or to '|COMMAND', and not to standard error",
       [&session](OptionText path) {
         if (path.empty()) throw Error("the file name is empty");
         session.output = path;
       }},
      {"-A,--output-append-mode", "", group, "Append to the file", setter(session.appends)},
      {"--output-separately", "", group, "A file FILE.PID for each thread", setter(s.separates_output)},
      {"--jsonl", "FILE", group, "Whole calls as JSON, one a line. Then there is a log only with -o",
       [&session](OptionText path) { session.json_lines = path == "-" ? "/dev/stdout" : path; }},
      {"-c,--summary-only", "", group, "Count calls, errors and system time, in place of the log",
       setter(s.counts_alone)},
      {"-C,--summary", "", group, "The same after the log", setter(s.counts)},
      {"-w,--summary-wall-clock", "", group, "Count time by the clock", setter(form.uses_wall_clock)},
      {"-S,--summary-sort-by", "COLUMN", group, "time, min-time, max-time, avg-time, calls, errors, name or nothing",
       [&form](OptionText name) {
         form.order =
             is_among(name, {"nothing", "none"}) ? std::nullopt : std::optional(trace::Counts::column_named(name));
       }},
      {"-U,--summary-columns", "COLUMNS", group, "Those, or time-percent, with commas between",
       [&form](OptionText names) {
         form.columns.clear();
         for (const std::string_view name : split(names, ","))
           form.columns.push_back(trace::Counts::column_named(name));
       }},
      {"-O,--summary-syscall-overhead", "TIME", group, "Take this off each call's time",
       [&form](OptionText time) { form.overhead = trace::read_time(time); }},
      {"-q,--quiet,--silent,--silence", "[=NOTICES]", group, "No notices of attaching. -qq: no exits either",
       [&s](OptionText list) { list.empty() ? void(++s.quiet) : qualify(s, "quiet=" + list); }},
      {"--color,--tips", "[=HOW]", group, "Taken for strace's sake: the log has neither", [](OptionText) {}},
      {"-V,--version", "", group, "The version, and that of strace whose options these are",
       setter(s.asks_for_version)},
  };
}

std::vector<Option> argument_options(TraceSettings& s) {
  Style& style = s.session.watch.style;
  const std::string group = "Arguments";
  return {
      {"-s,--string-limit", "N", group, "The most bytes of a string, and items of an array (32)",
       [&style](OptionText size) { style.string_limit = read_count(size, 0, INT32_MAX); }},
      {"-v,--no-abbrev", "", group, "Whole structures and environments",
       [&s](OptionText) { qualify(s, "abbrev=none"); }},
      expression_option(s, "--abbrev", "CALLS", group, "Whole structures, but for these calls"),
      expression_option(s, "--verbose", "CALLS", group, "Structures only for these calls"),
      expression_option(s, "--raw", "CALLS", group, "Only numbers for these calls"),
      choice_option("-X,--const-print-style", "STYLE", group,
                    "Constants as names (abbrev), numbers (raw) or both (verbose)", {"abbrev", "raw", "verbose"},
                    [&style](size_t choice) { style.notation = static_cast<Style::Notation>(choice); }),
      {"-x", "", group, "Binary strings in hex. -xx: all strings", counter(s.hex)},
      {"--strings-in-hex", "[=WHICH]", group, "none, non-ascii (-x), all (-xx) or non-ascii-chars",
       [&style](OptionText which) {
         style.hex = static_cast<Style::Hex>(
             read_choice(which.empty() ? "all" : which, {"none", "non-ascii", "all", "non-ascii-chars"}));
       }},
      {"-y,--decode-fds", "[=DETAILS]", group, "What each descriptor is open on. -yy: with sockets' addresses",
       [&s](OptionText list) { list.empty() ? void(++s.targets) : qualify(s, "decode-fds=" + list); }},
      {"-Y", "", group, "The program of each pid", setter(style.names_processes)},
      {"--pidns-translation", "", group, "Our own pid for each in another namespace", setter(style.translates_pids)},
      expression_option(s, "--decode-pids", "DETAILS", group, "comm (-Y), pidns, or both"),
      expression_option(s, "--namespace", "new", group, "The namespaces that unshare and setns enter"),
      {"-N,--arg-names", "", group, "The arguments' names", setter(s.session.layout.has_argument_names)},
  };
}

std::vector<Option> line_options(TraceSettings& s) {
  Layout& layout = s.session.layout;
  const std::string group = "Each line";
  return {
      {"--always-show-pid", "", group, "The pid, also while there is only one", setter(s.always_shows_ids)},
      {"-t", "", group, "The time of day. -tt: with microseconds. -ttt: since the epoch", counter(s.clock)},
      {"--absolute-timestamps,--timestamps", "[=FORM]", group, "time or unix, and s, ms, us or ns: unix,us is -ttt",
       [&layout](OptionText form) { read_clock(form, layout); }},
      {"-r,--relative-timestamps", "[=UNIT]", group, "The time since the line before",
       [&layout](OptionText unit) { layout.relative_time_digits = read_precision(unit); }},
      {"-T,--syscall-times", "[=UNIT]", group, "The time in the call",
       [&layout](OptionText unit) { layout.duration_digits = read_precision(unit); }},
      {"-n,--syscall-number", "", group, "The call's number", setter(layout.has_number)},
      {"-i,--instruction-pointer", "", group, "The instruction's address", setter(layout.has_instruction)},
      {"-k,--stack-trace,--stack-traces", "[=source]", group, "The stack. -kk: with source lines",
       [&s](OptionText kind) {
         s.stacks = 1 + (kind.empty() ? s.stacks : static_cast<int>(read_choice(kind, {"symbol", "source"})));
       }},
      {"--stack-trace-frame-limit", "N", group, "The most frames of a stack (256)",
       [&s](OptionText count) { s.most_frames = read_count(count, 1); }},
      {"-a,--columns", "N", group, "The column of the result (40)",
       [&layout](OptionText column) { layout.result_column = read_count(column, 0, 1000); }},
  };
}

}  // namespace

std::vector<Option> trace_options(TraceSettings& settings) {
  std::vector<Option> all = {{"COMMAND", "", "", "What to run, with its arguments; or give -p", {}}};
  for (const auto group : {target_options, filter_options, output_options, argument_options, line_options})
    std::ranges::move(group(settings), std::back_inserter(all));
  return all;
}

}  // namespace binsmith::cli
