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
  std::vector<std::string> debug_roots;
  unsigned threads = 0;

  // Puts its options around the command's own.
  std::vector<Option> options(std::vector<Option> own);

  // Throws if the output or a report would overwrite an input, or each other.
  void check(std::vector<std::optional<std::string>> reports, std::vector<std::string> inputs) const;

  // With the input's permissions, but for set-uid and set-gid.
  void open_output(std::optional<OutputFile>& file) const;

  void open_input(std::optional<rewrite::Original>& original) const;

  // Where a new debug file goes: the output's name with .debug, unless that would replace a file that is not ours.
  std::string debug_path() const;

  // Puts the output in place, after its debug file if it has one.
  void commit(OutputFile& file, rewrite::Outcome& outcome) const;
};

}  // namespace binsmith::cli
