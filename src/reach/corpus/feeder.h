// Gives each input to the harness once, and notes those that it does not survive.
#pragma once

#include <atomic>

#include "reach/corpus/launcher.h"

namespace binsmith::reach {

// How one input is handed to a process.
struct Handover {
  std::vector<std::string> arguments;  // With @@ for its path.
  bool uses_standard_input = false;
};

class Feeder {
 public:
  Feeder(const Launcher& launcher, const std::vector<std::string>& inputs, std::string folder)
      : launcher_(launcher), inputs_(inputs), folder_(std::move(folder)), outcomes_(inputs.size()) {}

  // Many inputs a process, after `flags`. Only libFuzzer says how far it has come.
  void feed_in_batches(const std::vector<std::string>& flags);

  void feed_singly(const Handover& handover);

  // Tries one input, and notes nothing.
  bool reads_input_with(const Handover& handover) const;

  const Handover& handover() const { return handover_; }
  size_t done() const { return done_; }  // Other threads may ask.
  std::vector<BadInput> bad_inputs() const;
  std::vector<std::string> failures_in_company() const;  // As warnings.

  // If all inputs ended alike and not well: how, and with what words. It runs one again to hear them.
  std::optional<std::string> common_failure() const;

 private:
  struct Outcome {
    std::string text;  // Empty if all went well.
    bool is_bad = false;
    std::string in_company;  // How it failed after other inputs, if it does not fail alone.
  };

  size_t feed_batch(const std::vector<std::string>& flags, size_t first, size_t end);
  void feed_one(size_t index);
  void note(size_t index, const ChildResult& result, bool is_bad);

  const Launcher& launcher_;
  const std::vector<std::string>& inputs_;
  std::string folder_;
  std::vector<Outcome> outcomes_;
  Handover handover_;
  std::atomic<size_t> done_ = 0;
};

}  // namespace binsmith::reach
