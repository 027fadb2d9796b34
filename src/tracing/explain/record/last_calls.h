// The last few calls of a run, in which a loop may show.
#pragma once

#include <array>

#include "explain/record/process.h"

namespace binsmith::explain {

class LastCalls {
 public:
  struct Step {
    Tid thread = 0;
    std::string name;
    std::string error;
    bool gave_zero = false;
    int descriptor = -1;  // Known only for one that failed or gave zero.

    std::string path;  // Only of one that looks at a file.

    bool is_like(const Step& other) const {
      return name == other.name && error == other.error && gave_zero == other.gave_zero && path == other.path;
    }
  };

  struct Loop {
    std::vector<Step> round;  // The last.
    size_t rounds = 0;
    bool has_changing_descriptors = false;
  };

  // For a call's return.
  void add(const trace::Event& event);

  // The shortest that the thread's calls end in. Empty if there is none.
  std::optional<Loop> loop_of(Tid thread) const;
  Tid last_thread() const { return count_ > 0 ? steps_[(count_ - 1) % steps_.size()].thread : 0; }

 private:
  std::array<Step, 128> steps_;
  size_t count_ = 0;
};

}  // namespace binsmith::explain
