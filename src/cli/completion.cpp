// Completion scripts for three shells, made of the same descriptions as --help.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/command.h"
#include "cli/reports.h"
#include "cli/values.h"

namespace binsmith::cli {
namespace {

bool takes_a_path(const Option& option) {
  return std::ranges::any_of(split("FILE DIR PATH REPORT", " "),
                             [&](std::string_view word) { return option.value.starts_with(word); });
}

// Its operands are another program and that one's arguments.
bool wraps_a_program(const Command& command) { return command.options.front().name == "COMMAND"; }

// The first sentence, in characters that need no escape in any of the shells' quotes.
std::string brief(std::string_view help) {
  std::string text = replace_all(replace_all(help.substr(0, help.find(". ")), ":", ","), "'", "’");
  std::erase_if(text, [](char c) { return contains("[]\\\"$`", {&c, 1}); });
  return text;
}

std::string bash_case(const Command& command) {
  std::string names = "--help";
  std::string values;
  for (const Option& option : command.options) {
    if (option.is_operand()) continue;
    names += " " + replace_all(option.name, ",", " ");
    if (!option.needs_value()) continue;
    const std::string action = takes_a_path(option) ? ""
                                                    : fmt::format("compopt +o default 2>/dev/null; words='{}'; ",
                                                                  fmt::join(option.choices, " "));
    values += fmt::format("        {}) {};;\n", replace_all(option.name, ",", " | "), action);
  }
  const std::string first =
      wraps_a_program(command)
          ? R"sh([[ -z $word || $previous != @(--|"${COMP_WORDS[1]}") ]] || words=$(compgen -c -- "$word"))sh"
          : fmt::format("((COMP_CWORD > 2)) || words='{}'", fmt::join(command.options.front().choices, " "));
  return fmt::format(
      "    {})\n      case $previous in\n{}        *) if [[ $word == -* ]]; then words='{}'; else {}; fi ;;\n      "
      "esac ;;\n",
      command.name, values, names, first);
}

std::string for_bash(const std::vector<Command>& commands) {
  std::string script = fmt::format(R"(_binsmith() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  if ((COMP_CWORD == 1)); then words='{} --help --version'; else case ${{COMP_WORDS[1]}} in
)",
                                   fmt::join(names_of(commands), " "));
  for (const Command& command : commands) script += bash_case(command);
  return script + R"(  esac fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _binsmith binsmith
)";
}

std::string zsh_case(const Command& command) {
  std::string text = fmt::format("  {}) _arguments -S", command.name);
  for (const Option& option : command.options) {
    const std::string choices = fmt::format("({})", fmt::join(option.choices, " "));
    if (option.is_operand()) {
      if (!option.choices.empty()) text += fmt::format(" \\\n    '1:{}:{}'", option.name, choices);
      continue;
    }
    const std::string value = fmt::format(":{}:{}", brief(option.value),
                                          takes_a_path(option)     ? "_files"
                                          : option.choices.empty() ? " "
                                                                   : choices);
    for (const std::string_view name : split(option.name, ","))
      text += fmt::format(" \\\n    '*{}[{}]{}'", name, brief(option.help), option.needs_value() ? value : "");
  }
  return text + (wraps_a_program(command) ? " \\\n    '*::command:_normal' ;;\n" : " \\\n    '*:file:_files' ;;\n");
}

std::string for_zsh(const std::vector<Command>& commands) {
  std::string script = "#compdef binsmith\nif ((CURRENT == 2)); then\n  local -a questions=(\n";
  for (const Command& command : commands) script += fmt::format("    '{}:{}'\n", command.name, brief(command.question));
  script += "  )\n  _describe command questions\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n";
  for (const Command& command : commands) script += zsh_case(command);
  return script + "esac\n";
}

std::string for_fish(const std::vector<Command>& commands) {
  std::string script =
      "function __binsmith_is\n  set -l words (commandline -opc)\n  test \"$words[2]\" = $argv[1]\nend\n";
  for (const Command& command : commands) {
    script += fmt::format("complete -c binsmith -n __fish_use_subcommand -f -a {} -d '{}'\n", command.name,
                          brief(command.question));
    for (const Option& option : command.options) {
      if (option.is_operand() && option.choices.empty()) continue;
      script += fmt::format("complete -c binsmith -n '__binsmith_is {}'", command.name);
      for (const std::string_view name : split(option.is_operand() ? std::string_view() : option.name, ","))
        script += fmt::format(" -{} {}", name.starts_with("--") ? 'l' : 's', trim(name, "-"));
      if (option.needs_value()) script += takes_a_path(option) ? " -r" : " -x";
      if (!option.choices.empty()) script += fmt::format(" -a '{}'", fmt::join(option.choices, " "));
      script += fmt::format(" -d '{}'\n", brief(option.help));
    }
  }
  return script;
}

}  // namespace

Command completion_command() {
  auto shell = std::make_shared<size_t>();
  return {.name = "completion",
          .question = "Print a shell's completion script",
          .options = {choice_option("SHELL", "", "", "bash, zsh or fish", {"bash", "zsh", "fish"},
                                    [shell](size_t chosen) { *shell = chosen; })},
          .footer = "The package installs all three.\n\nExamples:\n  source <(binsmith completion bash)",
          .run =
              [shell] {
                print(std::array{for_bash, for_zsh, for_fish}.at(*shell)(all_commands()));
                return 0;
              },
          .is_about_us = true};
}

}  // namespace binsmith::cli
