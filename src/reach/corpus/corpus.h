// Runs instrumented copies of a harness and its libraries on a corpus.
#pragma once

#include <functional>
#include <optional>

#include "profile/profile.h"

namespace binsmith::reach {

// How a harness takes its inputs.
enum class Driver : uint8_t {
  libfuzzer,  // Files as arguments, and libFuzzer's flags.
  afl,        // AFL++'s driver for LLVMFuzzerTestOneInput.
  plain,      // Its own main: a file as an argument, or standard input.
};

struct Subject {
  std::string path;
  std::string name;                         // What the loader looks for. Empty for the harness itself.
  std::function<bool(Address)> is_counted;  // Of the function that starts there. Threads call it at once.
};

struct CorpusOptions {
  std::vector<std::string> paths;                     // Folders, searched to any depth, and files.
  std::optional<std::vector<std::string>> arguments;  // With @@ for the input. Without one, it is standard input.
  double timeout_seconds = 10;                        // For one input.
  std::string sysroot;                                // For qemu-user, which runs another machine's harness.
  std::string folder;                                 // Where the harness runs, if not in ours.
};

struct BadInput {
  std::string path;
  std::string outcome;  // "SIGSEGV", "no end in 10 s", "AddressSanitizer: heap-buffer-overflow"
};

struct CorpusRun {
  std::vector<std::optional<profile::Profile>> profiles;  // Exact. By subject; none if it could not be counted.
  uint64_t inputs = 0;
  std::vector<std::string> arguments;  // That one input was given with, as in CorpusOptions.
  std::vector<BadInput> bad_inputs;    // By path.
  std::vector<std::string> warnings;
};

// The first subject is the harness. Throws an Error that names the cause if there are no inputs, or nothing can be run.
CorpusRun run_corpus(const std::vector<Subject>& subjects, Driver driver, const CorpusOptions& options);

}  // namespace binsmith::reach
