// Starts the harness's copy in surroundings where it leaves no files behind, and says how it ended.
#pragma once

#include "base/child.h"
#include "reach/corpus/stage.h"

namespace binsmith::reach {

// A sanitizer exits with 1, as a program that rejects its input does. So it is given libFuzzer's status for a crash.
inline constexpr int crash_status = 77;

// Has a harness run in another folder, and still find its libraries.
void move_to(const std::string& folder, ChildOptions& options);

// How to start a harness so that it leaves its reports in `folder`, and does not fuzz.
ChildOptions quiet_start(const std::string& program, Driver driver, const std::string& folder);

// The same for a libFuzzer that keeps its own checks, of leaks and of memory.
ChildOptions start_as_fuzzer(const std::string& program, const std::string& folder);

// "SIGSEGV", "exited with 1"
std::string outcome_of(const ChildResult& result, double timeout_seconds);

class Launcher {
 public:
  Launcher(std::string path, const Stage& stage, Driver driver, const CorpusOptions& options,
           const std::string& folder);

  // Throws an Error if it does not get as far as its own code. The last two are as in ChildOptions.
  ChildResult run(const std::vector<std::string>& arguments, int input = -1,
                  std::function<bool(std::string_view)> is_progress = {}) const;

  // What this run counts is thrown away.
  ChildResult try_out(const std::vector<std::string>& arguments) const;

  std::string outcome_of(const ChildResult& result) const {
    return reach::outcome_of(result, common_.timeout_seconds.value_or(0));
  }

  // A plain program may exit with any status to reject an input.
  bool is_failure(const ChildResult& result) const;

 private:
  std::string path_;
  std::string program_;  // The copy.
  std::string profile_;
  std::string trials_;  // A folder.
  Driver driver_;
  ChildOptions common_;
};

// The end of a message: what it printed last, or that it printed nothing.
std::string last_words(const ChildResult& result);

}  // namespace binsmith::reach
