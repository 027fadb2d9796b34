// The result of `binsmith rebuild`.
#pragma once

#include "diff/compare.h"
#include "explain/explanation.h"
#include "rebuild/source.h"
#include "rebuild/variation.h"

namespace binsmith::rebuild {

// One program, and what it handed the difference on in.
struct Link {
  enum class Carrier : uint8_t { file, pipe, arguments, environment };

  std::string program;
  std::string command;  // As a shell would take it.
  Carrier carrier = Carrier::file;
  std::string file;
  std::string written_as;  // If the file was renamed.
};

struct Origin {
  std::vector<Link> chain;  // From the origin to an output.
  std::string folder;       // Where it ran, relative to the user's.
  Source source = Source::unknown;
  std::string detail;  // The file that it read, for some sources.
  std::string example;
  std::string fix;
  Variation variation = Variation::clock;
  bool is_guess = false;

  const Link& first() const { return chain.front(); }
};

// The first build against another.
struct Trial {
  Variation variation = Variation::clock;
  std::string description;
  diff::Comparison comparison;
  bool matters = false;  // It differs in a way that the clock alone does not bring.
};

struct Failure {
  std::string headline;
  std::unique_ptr<explain::Explanation> explanation;  // Without a cause if it did not fail again.
  std::vector<std::string> last_lines;                // Of its output.

  diff::Comparison as_comparison() const {
    return diff::not_compared({"the first build", "a later build"}, headline, "make the build succeed");
  }
};

struct Result {
  std::vector<std::string> outputs;
  std::vector<Trial> trials;
  std::vector<Origin> origins;
  std::vector<std::string> notes;
  std::optional<Failure> failure;
  std::string kept;  // The folder with the trees, if that was asked for.

  // The first of those with the worst verdict.
  const Trial& shown() const;
};

}  // namespace binsmith::rebuild
