#pragma once

#include "reach/seeds/trials.h"

namespace binsmith::reach {

// An input that ran blocks which none before it had.
struct Find {
  std::string bytes;
  std::vector<Vertex> blocks;
  Puppet::End end = Puppet::End::finished;
};

struct Finds {
  std::vector<Find> inputs;
  std::vector<std::string> words;  // What was written to make them.
  bool is_exhausted = false;       // Time was left, but nothing to try.
};

Finds search_for_seeds(Trials& trials, std::vector<std::string> corpus, std::chrono::steady_clock::time_point deadline);

}  // namespace binsmith::reach
