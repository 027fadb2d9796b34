// How a command describes itself. Its parser, help, man page and completions are all made of this.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace binsmith::cli {

inline constexpr int exit_trouble = 2;

struct Option {
  std::string name;   // Without dashes for a positional argument, which is required unless it is in brackets.
  std::string value;  // What help calls its value. Empty for a flag. "[=X]" may follow a long name, and no letter.
  std::string group;
  std::string help;
  std::function<void(const std::string&)> take;  // Called for each use. Throws an Error for a bad value.
  std::vector<std::string_view> choices;         // For completion.

  bool needs_value() const { return !value.empty() && !value.starts_with("[="); }
  bool is_operand() const { return !name.starts_with('-'); }
};

// `take` is given the place of the choice.
Option choice_option(std::string name, std::string value, std::string group, std::string help,
                     const std::vector<std::string_view>& choices, const std::function<void(size_t)>& take);

// These mean the same in every command that has them.
Option jobs_option(std::string group, unsigned& threads);
Option debug_dir_option(std::string group, std::vector<std::string>& folders);

struct Command {
  std::string name;
  std::string question;  // The one that it answers.
  std::vector<Option> options;
  std::string footer;
  std::function<int()> run;
  // For a command that wraps another, and so has options only up to its first operand. It is given all arguments from
  // there on, and returns how many of them are operands.
  std::function<size_t(std::span<char* const>)> take_operands;
  bool takes_single_dashes = false;  // Before long options, as LLVM's tools do.
  bool is_about_us = false;          // It describes binsmith, and answers no question.
};

std::vector<Command> all_commands();
std::vector<std::string_view> names_of(const std::vector<Command>& commands);

Command diff_command();
Command summarize_command();
Command rebuild_command();
Command inspect_command();
Command trace_command();
Command explain_command();
Command instrument_command();
Command profile_command();
Command optimize_command();
Command reach_command();
Command manual_command();
Command completion_command();

}  // namespace binsmith::cli
