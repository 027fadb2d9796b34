#include "reach/corpus/corpus.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/interruption.h"
#include "base/progress.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "profile/file.h"
#include "reach/corpus/feeder.h"
#include "reach/corpus/inputs.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

Handover handover_for(const std::vector<std::string>& arguments) {
  return {arguments,
          std::ranges::none_of(arguments, [](const std::string& argument) { return contains(argument, "@@"); })};
}

// Nothing in a plain program's file says how it takes its input, but a trial shows whether it read it.
void feed_plain_program(Feeder& feeder, const Stage& stage, const CorpusOptions& options, CorpusRun& run) {
  Handover handover = options.arguments ? handover_for(*options.arguments) : Handover{{"@@"}, true};
  if (!feeder.reads_input_with(handover)) {
    if (!options.arguments && feeder.reads_input_with(handover_for({}))) {
      handover = handover_for({});
      run.warnings.emplace_back(
          "the harness reads nothing when given a file's name, so each input went to its standard input alone");
    } else {
      run.warnings.emplace_back(
          "the harness did not read the input that it was tried on; it may need other arguments, with @@ for the "
          "input");
    }
  }
  for (const std::string& profile : stage.profiles) unlink(profile.c_str());  // Trials do not count.
  feeder.feed_singly(handover);
}

void feed(Feeder& feeder, const Stage& stage, Driver driver, const CorpusOptions& options, CorpusRun& run) {
  std::optional<Progress> progress;
  if (isatty(STDERR_FILENO) != 0)
    progress.emplace(
        [&] { return fmt::format("Ran {} of {}", with_commas(feeder.done()), counted(run.inputs, "input")); });
  const std::vector<std::string> given = options.arguments.value_or(std::vector<std::string>());
  if (driver == Driver::plain) {
    feed_plain_program(feeder, stage, options, run);
  } else if (driver == Driver::libfuzzer && handover_for(given).uses_standard_input) {
    feeder.feed_in_batches(given);
  } else {
    feeder.feed_singly(options.arguments ? handover_for(given) : Handover{{"@@"}});
  }
}

void collect_profiles(const std::vector<Subject>& subjects, const Stage& stage, CorpusRun& run) {
  run.profiles.resize(subjects.size());
  for (size_t index = 0; index < subjects.size(); ++index) {
    const std::string& path = stage.profiles[index];
    if (path.empty()) continue;
    if (fs::exists(path)) {
      run.profiles[index] = profile::read_profile(path);
    } else {
      run.warnings.push_back(fmt::format("the harness never loaded the instrumented copy of {}", subjects[index].path));
    }
  }
}

CorpusRun run_in(const std::string& folder, const std::vector<std::string>& inputs,
                 const std::vector<Subject>& subjects, Driver driver, const CorpusOptions& options) {
  const Stage stage = set_stage(subjects, options.sysroot, folder);
  const Launcher launcher(subjects.front().path, stage, driver, options, folder);
  CorpusRun run{.inputs = inputs.size(), .warnings = stage.warnings};
  Feeder feeder(launcher, inputs, folder);
  feed(feeder, stage, driver, options, run);
  collect_profiles(subjects, stage, run);
  run.arguments = feeder.handover().arguments;
  run.bad_inputs = feeder.bad_inputs();
  std::ranges::move(feeder.failures_in_company(), std::back_inserter(run.warnings));
  if (std::optional<std::string> failure = feeder.common_failure()) run.warnings.push_back(std::move(*failure));
  return run;
}

}  // namespace

CorpusRun run_corpus(const std::vector<Subject>& subjects, Driver driver, const CorpusOptions& options) {
  try {
    const std::vector<std::string> inputs = list_inputs(options.paths);
    const InterruptionGuard guard;
    const TemporaryFolder folder("reach");
    return run_in(folder.path(), inputs, subjects, driver, options);
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot use {}: {}", error.path1().native(), error.code().message());
  } catch (const Interrupted&) {  // Without a handler, the stack need not be unwound.
    throw Error("interrupted");
  }
}

}  // namespace binsmith::reach
