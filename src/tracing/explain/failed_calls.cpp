// A process that gave up because a call failed, or that never became its program.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/evidence.h"
#include "explain/live/obstacle.h"
#include "explain/meanings.h"
#include "explain/messages.h"

namespace binsmith::explain {
namespace {

using Phrase = std::pair<std::string_view, std::string_view>;

// By the start of a call's name.
constexpr auto verbs = std::to_array<Phrase>({
    {"open", "open"},
    {"creat", "create"},
    {"write", "write to"},
    {"pwrite", "write to"},
    {"send", "write to"},
    {"copy_file", "write to"},
    {"splice", "write to"},
    {"fallocate", "reserve space for"},
    {"ftruncate", "resize"},
    {"fsync", "flush"},
    {"fdatasync", "flush"},
    {"readlink", "look at"},
    {"read", "read"},
    {"pread", "read"},
    {"recv", "read from"},
    {"connect", "connect to"},
    {"bind", "listen on"},
    {"listen", "listen on"},
    {"mkdir", "create"},
    {"mknod", "create"},
    {"link", "create"},
    {"symlink", "create"},
    {"rename", "rename to"},
    {"unlink", "remove"},
    {"rmdir", "remove"},
    {"chdir", "enter"},
    {"flock", "lock"},
    {"fcntl", "lock"},
    {"exec", "run"},
    {"stat", "look at"},
    {"lstat", "look at"},
    {"newfstatat", "look at"},
    {"access", "use"},
    {"faccessat", "use"},
    {"mmap", "map"},
    {"clone", "start a process or thread"},
    {"fork", "start a process"},
    {"vfork", "start a process"},
});

std::string error_text(const Failure& failure, const Meaning& meaning) {
  const std::string words = error_words(failure.error);
  if (!meaning.reason.empty())
    return fmt::format("{} ({}), which from {} means {}", failure.error, words, failure.call, meaning.reason);
  return fmt::format("{}{}{}", failure.error, words.empty() ? "" : " (" + words + ")",
                     failure.is_injected ? ", which was injected" : "");
}

std::string action_of(const Failure& failure) {
  const auto* verb =
      std::ranges::find_if(verbs, [&](const Phrase& phrase) { return failure.call.starts_with(phrase.first); });
  const std::string subject = is_pipe(failure.subject) ? "a pipe" : failure.subject;
  if (subject.empty() && (failure.call.starts_with("mmap") || failure.call == "mremap")) return "map memory";
  if (verb == verbs.end() || (subject.empty() && !contains(verb->second, "start")))
    return fmt::format("complete {}{}{}", failure.call, subject.empty() ? "" : " on ", subject);
  if ((verb->second == "look at" || verb->second == "use") && failure.error == "ENOENT") return "find " + subject;
  const bool is_move = failure.call.starts_with("rename") && failure.error == "ENOENT";
  return fmt::format("{}{}{}", is_move ? "rename" : verb->second, subject.empty() ? "" : " ", subject);
}

bool is_command(const Failure& failure, const Process& process) {
  const auto is_in_bin = [](const std::string& path) { return folder_of(path).ends_with("bin/"); };
  return was_searched_for(failure) &&
         (process.end.status == 127 || std::ranges::count_if(failure.sought, is_in_bin) > 1);
}

void add_removal(const History& history, const Failure& failure, Cause& cause) {
  for (const std::string& path : failure.error == "ENOENT" ? failure.sought : std::vector<std::string>()) {
    const std::optional<VersionId> id = history.flow().find(path);
    if (!id) continue;
    const Version& version = history.flow()[*id];
    if (version.deleter != no_process) {
      cause.add("Deleted", {fmt::format("{} removed {}", history[version.deleter].with_pid(), path)});
    } else if (version.author() != no_process) {
      cause.add("Too early", {fmt::format("{} wrote {} afterwards, so a dependency may be missing",
                                          history[version.author()].with_pid(), path)});
    }
  }
}

// The lowest free one is given out, so the highest tells.
bool has_all_its_descriptors(const Process& process) {
  constexpr int64_t usual_limit = 1024;
  const Descriptors& descriptors = *process.dossier->descriptors;
  return !descriptors.empty() &&
         descriptors.rbegin()->first >= soft_limit(process, "RLIMIT_NOFILE").value_or(usual_limit) - 1;
}

void add_descriptors(const Process& process, Cause& cause) {
  std::map<std::string_view, size_t> counts;
  for (const auto& [number, opened] : *process.dossier->descriptors)
    ++counts[is_pipe(opened.target) ? "pipes" : std::string_view(opened.target)];
  const auto most = std::ranges::max_element(counts, {}, [](const auto& item) { return item.second; });
  const std::optional<int64_t> limit = soft_limit(process, "RLIMIT_NOFILE");
  std::vector lines{limit ? fmt::format("RLIMIT_NOFILE is {}", *limit) : "it has as many as RLIMIT_NOFILE allows"};
  if (most != counts.end() && most->second > 3)
    lines.push_back(fmt::format("{} are open on {}", most->second, most->first));
  cause.add("Descriptors", std::move(lines));
}

Obstacle holder_in_the_way(const Failure& failure) {
  const std::string& holder = failure.holder;
  if (failure.error == "ECONNREFUSED")
    return {"only " + holder, "have both use one address: localhost may mean 127.0.0.1 or ::1"};
  if (failure.error != "ETXTBSY")
    return {holder + (failure.error == "EADDRINUSE" ? " listens there" : " holds the lock"),
            "wait for that process, or end it"};
  if (!failure.call.starts_with("exec"))
    return {holder + " is running it", "remove the file first, or write a new one and rename that over it"};
  return {holder + " has it open for writing",
          "close it before it is run, and do not fork while it is open: a child keeps it until its execve"};
}

// What stood in the way, as far as the run showed that or this machine still does.
Obstacle obstacle_to(const History& history, const Process& process, const Failure& failure) {
  if (failure.is_injected) return {};
  if (!failure.holder.empty()) return holder_in_the_way(failure);
  if (const std::string server = failure.error == "ECONNREFUSED" ? history.holder_of(failure.subject, no_process) : "";
      !server.empty())
    return {server + " was not yet listening", "wait until the server is ready"};
  const bool is_there = history.can_look_at_files() && failure.subject.starts_with('/');
  if (!is_there) return {};
  for (const std::string& sought : was_searched_for(failure) ? failure.sought : std::vector{failure.subject}) {
    Obstacle obstacle = obstacle_on_path(sought, failure, process.dossier->credentials);
    // A search passes folders that are not there as a matter of course.
    if (!obstacle.what.empty() && (!was_searched_for(failure) || contains(obstacle.what, "link"))) return obstacle;
  }
  return {};
}

void say_command_is_missing(const Process& process, const Failure& failure, Cause& cause) {
  cause.program = base_name(failure.subject);
  cause.summary = fmt::format("{} could not find the command {} on PATH (ENOENT).", process.name(), cause.program);
  add_search(failure, cause);
  cause.advise(cause.program.ends_with('\r')
                   ? "the name ends in a carriage return, so the script has CRLF line endings: convert it with dos2unix"
                   : "install it, or add its folder to PATH");
}

}  // namespace

void diagnose_failed_call(const History& history, const Failure& failure, Cause& cause) {
  const Process& process = history[cause.process];
  const std::string_view name = base_name(failure.subject);
  // A call with a limit of its own needs a descriptor too.
  const bool lacks_descriptor = failure.error == "EMFILE" && has_all_its_descriptors(process);
  const Meaning meaning = meaning_of(
      lacks_descriptor ? Failure{.call = "open", .error = failure.error, .is_injected = failure.is_injected} : failure);
  cause.kind = meaning.is_limit ? Cause::Kind::limit : Cause::Kind::failed_call;
  if (failure.error == "ENOENT" && contains(name, ".so") &&
      contains(process.dossier->errors.headline(), "loading shared lib")) {
    cause.summary =
        fmt::format("{} could not start, as the shared library {} is missing (ENOENT).", process.name(), name);
    add_search(failure, cause);
    return cause.advise("install it, or put its folder on LD_LIBRARY_PATH");
  }
  if (is_command(failure, process) && !contains(name, ".so") && !cause.is_guess)
    return say_command_is_missing(process, failure, cause);

  const std::string action = was_searched_for(failure) ? fmt::format("find {}", name) : action_of(failure);
  const std::string outcome = process.end.has_come() ? fmt::format(" exited with {}{} because it", process.end.status,
                                                                   cause.is_guess ? ", probably" : "")
                                                     : "";
  const Obstacle obstacle = obstacle_to(history, process, failure);
  cause.summary = fmt::format("{}{} could not {}: {}{}.", process.name(), outcome, action, error_text(failure, meaning),
                              obstacle.what.empty() ? "" : ", as " + obstacle.what);
  if (cause.is_guess)
    cause.add("A guess", {fmt::format("it did not say so, but it did little more after that {} failed", failure.call)});
  add_search(failure, cause);
  add_removal(history, failure, cause);
  if (failure.error == "EMFILE" && meaning.reason.empty()) add_descriptors(process, cause);
  if (failure.subject.ends_with('\r'))
    cause.advise("the name ends in a carriage return, so it comes from a file with CRLF line endings");
  if (!obstacle.remedy.empty()) return cause.advise(obstacle.remedy);
  if (failure.is_path && failure.error == "EACCES")
    cause.advise(fmt::format("namei -l {} shows the owners and modes on the way", shell_quoted(failure.subject)));
  if (!meaning.advice.empty()) cause.advise(std::string(meaning.advice));
}

void diagnose_failed_start(const History& history, Cause& cause) {
  const Process& process = history[cause.process];
  const Failure& failure = *process.dossier->failed_exec;
  const std::string& obstacle = process.dossier->obstacle;
  cause.kind = Cause::Kind::failed_call;
  if (was_searched_for(failure) && obstacle.empty()) {
    say_command_is_missing(process, failure, cause);
    if (process.program.empty()) cause.summary = fmt::format("There is no command {} on PATH (ENOENT).", cause.program);
    return;
  }
  cause.program = obstacle.empty() ? failure.subject : process.dossier->obstructed;
  const auto [what, remedy] =
      obstacle.empty() ? obstacle_to(history, process, failure) : Obstacle{obstacle, process.dossier->remedy};
  cause.summary = fmt::format("{} could not be started{}: {}.", cause.program, what.empty() ? "" : ", as " + what,
                              error_text(failure, meaning_of(failure)));
  if (!remedy.empty()) return cause.advise(remedy);
  if (failure.error == "EACCES")
    cause.advise("check its mode (chmod +x), and that its file system is not mounted noexec");
  if (failure.error == "ENOEXEC")
    cause.advise("it may be for another machine, or damaged: binsmith inspect says what it is");
  if (const std::string_view advice = meaning_of(failure).advice; !advice.empty()) cause.advise(std::string(advice));
}

}  // namespace binsmith::explain
