#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::cli {
namespace {

// A name that fills its column has its text on the next line.
std::string help_row(std::string_view name, std::string_view text) {
  constexpr size_t column = 32;
  if (name.size() < column) return fmt::format("  {:{}}{}\n", name, column, text);
  return fmt::format("  {}\n  {:{}}{}\n", name, "", column, text);
}

std::string help_option() { return "\nOptions:\n" + help_row("-h,--help", "Print this help message and exit"); }

}  // namespace

std::string list_of(const std::vector<Command>& commands) {
  std::string text = "Tools for people who build and ship native Linux code.\nUsage: binsmith [OPTIONS] [COMMAND]\n";
  text += help_option() + help_row("--version", "Display program version information and exit");
  for (const bool is_about_us : {false, true}) {
    text += is_about_us ? "\nFor your shell:\n" : "\nCommands:\n";
    for (const Command& command : commands) {
      if (command.is_about_us == is_about_us) text += help_row(command.name, command.question);
    }
  }
  return text;
}

std::string help_for(const Command& command) {
  std::string usage, operands;
  std::vector<std::string_view> groups = {""};
  for (const Option& option : command.options) {
    if (option.is_operand()) {
      usage += " " + option.name;
      operands += help_row(trim(option.name, "[]."), option.help);
    }
    if (std::ranges::count(groups, option.group) == 0) groups.emplace_back(option.group);
  }
  std::string text = fmt::format("{}\nUsage: binsmith {} [OPTIONS]{}\n\nPositionals:\n{}", command.question,
                                 command.name, usage, operands);
  for (const std::string_view group : groups) {
    text += group.empty() ? help_option() : fmt::format("\n{}:\n", group);
    for (const Option& option : command.options) {
      if (option.group == group && !option.is_operand())
        text += help_row(option.value.empty() ? option.name : option.name + " " + option.value, option.help);
    }
  }
  return fmt::format("{}\n{}\n", text, command.footer);
}

}  // namespace binsmith::cli
