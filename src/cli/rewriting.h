// What the command lines of `instrument` and `optimize` share.
#pragma once

#include "cli/command.h"
#include "rewrite/outcome.h"

namespace binsmith::cli {

struct Rewriting {
  std::string input;
  std::string output;
  std::optional<std::string> json;
  rewrite::Choice choice;
  unsigned threads = 0;

  // Puts its options around the command's own.
  std::vector<Option> options(std::vector<Option> own);

  // Throws if the output or a report would overwrite an input, or each other.
  void check(std::vector<std::optional<std::string>> reports, std::vector<std::string> inputs) const;

  // With the input's permissions, but for set-uid and set-gid.
  void open_output(std::optional<OutputFile>& file) const;
};

}  // namespace binsmith::cli
