#include "rewrite/train.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <chrono>
#include <cmath>
#include <filesystem>

#include "base/child.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/foreground.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/shell_command.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "elf/tables.h"
#include "profile/file.h"
#include "rewrite/instrument.h"

namespace binsmith::rewrite {
namespace {

namespace fs = std::filesystem;

// A file is opened afresh for each run. What came through a pipe or a terminal is gone, so one line stands in for it,
// which tells us whether the command wanted any.
std::string_view input_for_second_runs() {
  struct stat input{};
  const bool can_be_repeated = fstat(STDIN_FILENO, &input) == 0 &&
                               (S_ISREG(input.st_mode) || (S_ISCHR(input.st_mode) && isatty(STDIN_FILENO) == 0));
  return can_be_repeated
             ? "exec </dev/stdin; "
             : R"(echo >"$binsmith_training_log.in"; exec <"$binsmith_training_log.in"; trap 'read -r _ || : >"$binsmith_training_log.read"' EXIT; )";
}

// If there is a `log`, it is a second run, and that gets what it prints. Returns how the command failed, if it did.
std::string run(const std::string& command, const fs::path& copy, const std::string& log = {}) {
  std::string prelude = "unset BINSMITH_PROFILE_DIR; ";
  if (!log.empty())
    prelude.append(input_for_second_runs())
        .append(R"(exec >>"$binsmith_training_log.out" 2>"$binsmith_training_log.err"; )");
  const int status = run_in_foreground(
      shell_command(prelude + command, {{"", copy}, {"dir", copy.parent_path()}, {"training_log", log}}));
  if (!log.empty() && fs::exists(log + ".read")) return "would need its standard input again";
  if (WIFSIGNALED(status)) return fmt::format("was killed by {}", signal_abbreviation(WTERMSIG(status)));
  return status != 0 ? fmt::format("exited with {}", WEXITSTATUS(status)) : "";
}

// A path from $ORIGIN starts at the copy, so it needs the libraries and folders that stand beside the original.
void link_neighbours(const fs::path& original, const fs::path& copy) {
  link_entries(original.parent_path(), copy.parent_path(), [](const fs::directory_entry& entry) {
    std::error_code ignored;
    return entry.is_directory(ignored) || contains(entry.path().filename().string(), ".so");
  });
}

void surround(const Original& original, const fs::path& copy) {
  const elf::Section* dynamic = original.file().find(SHT_DYNAMIC);
  if (dynamic == nullptr) return;
  bool uses_origin = false;
  for (const elf::DynamicEntry& entry : elf::read_dynamic(original.file(), *dynamic)) {
    // The loader looks for a library by that name, which is often only a link's.
    std::error_code ignored;
    if (entry.tag == DT_SONAME && !contains(entry.text, "/"))
      fs::create_symlink(copy, copy.parent_path() / entry.text, ignored);
    uses_origin = uses_origin || contains(entry.text, "ORIGIN");
  }
  if (!uses_origin) return;
  std::error_code is_in_no_folder;
  const fs::path real = fs::canonical(original.path(), is_in_no_folder);
  if (is_in_no_folder)
    throw Error("{} is in no folder: give the file itself, whose $ORIGIN leads to its libraries", original.path());
  link_neighbours(real, copy);
  link_neighbours(real.parent_path(), copy.parent_path());
}

fs::path place_for_copy(const Original& original, const TemporaryFolder& folder) {
  fs::path copy = fs::path(folder.path()) / "training" / base_name(original.path());
  fs::create_directory(copy.parent_path());
  return copy;
}

struct Attempt {
  std::string failure;
  uint64_t output = 0;  // A hash.
  double seconds = 0;
};

Attempt attempt(Bytes program, const fs::path& copy, std::span<const std::string> commands, const std::string& log) {
  OutputFile file(copy, 0700);
  file.write(program);
  file.commit();
  fs::remove(log + ".out");
  Attempt attempt;
  const auto start = std::chrono::steady_clock::now();
  for (const std::string& command : commands) {
    if (const std::string how = attempt.failure.empty() ? run(command, copy, log) : ""; !how.empty())
      attempt.failure = fmt::format("{}: {}", how, command);
  }
  attempt.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  Budget budget;
  attempt.output = fast_hash(read_file(log + ".out", budget).bytes());
  return attempt;
}

}  // namespace

profile::Profile train(const Original& original, const Choice& choice, std::span<const std::string> commands) {
  for (const std::string& command : commands) {
    if (!contains(command, "{}") && !contains(command, "{dir}"))
      throw Error("the training command needs {{}} for the instrumented copy, or {{dir}} for its folder: {}", command);
  }
  const InterruptionGuard guard;
  const TemporaryFolder folder("train");
  const std::string copy = place_for_copy(original, folder);
  const std::string profile = copy + ".profile";
  OutputFile out(copy, 0700);
  instrument(original, {.profile = profile, .choice = choice}, out);
  out.commit();
  surround(original, copy);
  for (const std::string& command : commands) {
    if (const std::string how = run(command, copy); !how.empty())
      throw Error("the training command {}: {}", how, command);
  }
  if (!fs::exists(profile))
    throw Error("the training command never loaded the instrumented copy of {}", original.path());
  return profile::read_profile(profile);
}

// A command need not be one that can be repeated, nor print the same each time. So the result is blamed only for what
// the original does not do, both before and after it.
Optimization try_out(const Original& original, std::span<const std::string> commands, std::optional<unsigned> rounds,
                     const std::function<Optimization(OutputFile&)>& optimize, OutputFile& out) {
  constexpr unsigned most_rounds = 5;
  constexpr double enough_seconds = 10;
  const InterruptionGuard guard;
  const TemporaryFolder folder("train");
  const fs::path copy = place_for_copy(original, folder);
  OutputFile first(copy, 0700);
  Optimization result = optimize(first);
  first.commit();
  Budget budget;
  const Blob optimized = read_file(copy, budget);
  surround(original, copy);
  const auto attempt_with = [&](Bytes program) { return attempt(program, copy, commands, folder.path() + "/.log"); };

  std::vector<std::string>& warnings = result.outcome.warnings;
  Trial trial{HUGE_VAL, HUGE_VAL};
  for (double spent = 0; rounds ? trial.rounds < *rounds : trial.rounds < most_rounds && spent < enough_seconds;
       ++trial.rounds) {
    const Attempt before = attempt_with(original.file().bytes());
    const Attempt after = before.failure.empty() ? attempt_with(optimized.bytes()) : before;
    const bool is_suspect = !after.failure.empty() || (trial.rounds == 0 && after.output != before.output);
    const Attempt again = is_suspect && before.failure.empty() ? attempt_with(original.file().bytes()) : before;
    if (!again.failure.empty()) {
      if (trial.rounds == 0)
        warnings.push_back("the result is not checked, as on a second run the training command " + again.failure);
      break;
    }
    if (!after.failure.empty())
      throw Error("with the optimized file, but not with the original, the training command {}", after.failure);
    if (is_suspect && again.output == before.output)
      warnings.emplace_back(
          "with the optimized file the training command printed something else, unless that is only a time");
    trial.before = std::min(trial.before, before.seconds);
    trial.after = std::min(trial.after, after.seconds);
    spent += before.seconds + after.seconds;
  }
  if (trial.rounds > 0) result.trial = trial;
  out.write(optimized.bytes());
  return result;
}

}  // namespace binsmith::rewrite
