#include "cli/run.h"

#include <CLI/CLI.hpp>

#include <csignal>

#include "base/error.h"
#include "base/interruption.h"
#include "base/output_file.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/command_line.h"
#include "cli/reports.h"

namespace binsmith::cli {
namespace {

int complain(std::string_view message, std::string_view advice = "") {
  (void)write_all(STDERR_FILENO, fmt::format("binsmith: {}\n{}", printable(message), advice));
  return exit_trouble;
}

// Reading a mapped file raises this if the file was cut short meanwhile, or its disk fails.
void on_bus_error(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {
  (void)write_all(STDERR_FILENO, "binsmith: an input shrank or became unreadable while it was being read\n");
  _exit(exit_trouble);
}

void add_option(CLI::App& parser, const Option& option) {
  const auto take = [&option](const std::string& value) {
    try {
      option.take(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  CLI::Option* added = nullptr;
  if (option.is_operand()) {
    added = parser.add_option_function<std::string>(std::string(trim(option.name, "[].")), take, option.help)
                ->required(!option.name.starts_with('['))
                ->type_name("");
  } else if (option.value.empty()) {
    added = parser.add_flag_callback(option.name, [take] { take(""); }, option.help);
  } else {
    added =
        parser.add_option(option.name, CLI::callback_t(), option.help)->each(take)->take_all()->type_name(option.value);
  }
  if (!option.group.empty()) added->group(option.group);
}

void describe(const std::vector<Command>& commands, CLI::App& app) {
  app.name("binsmith")->description("Tools for people who build and ship native Linux code.");
  app.set_version_flag("--version", "binsmith " BINSMITH_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.get_formatter()->label("REQUIRED", "");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.question)
                           ->group(command.is_about_us ? "For your shell" : "Commands")
                           ->footer(command.footer);
    for (const Option& option : command.options) add_option(*parser, option);
  }
}

std::string help_for(const std::vector<Command>& commands, const Command& command) {
  CLI::App app;
  describe(commands, app);
  return app.get_subcommand(command.name)->help("binsmith");
}

// As CLI11 wants them. It would take -hugify for -h and five more letters, print its help, and succeed.
std::vector<std::string> reversed_arguments(const std::vector<Command>& commands, std::span<char* const> given) {
  std::vector<std::string> arguments(given.begin() + (given.empty() ? 0 : 1), given.end());
  const auto command =
      arguments.empty() ? commands.end() : std::ranges::find(commands, arguments.front(), &Command::name);
  const auto option_named = [&](std::string_view name) -> const Option* {
    if (command == commands.end()) return nullptr;
    const auto found = std::ranges::find_if(
        command->options, [&](const Option& option) { return std::ranges::count(split(option.name, ","), name) > 0; });
    return found != command->options.end() && !found->is_operand() ? &*found : nullptr;
  };
  for (size_t at = 0; at < arguments.size() && arguments[at] != "--"; ++at) {
    std::string& argument = arguments[at];
    const std::string word = "-" + std::string(cut(argument, '=').first);
    if (const Option* option = option_named(word); option != nullptr && command->takes_single_dashes) {
      argument = option->value.empty() ? word : fmt::format("-{}", argument);
    } else if (argument == "-help") {
      argument = word;
    } else if (argument.starts_with("-h") && argument != "-h") {
      throw Error("{} has no option {}", at > 0 ? arguments.front() : "binsmith", word.substr(1));
    }
    if (const Option* option = option_named(argument); option != nullptr && !option->value.empty()) ++at;
  }
  return {arguments.rbegin(), arguments.rend()};
}

// In the words that read_command_line() uses.
std::string message_for(const CLI::ParseError& error, const CLI::App& command) {
  const std::string_view text = error.what();
  if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr)
    return fmt::format("{} needs {}", command.get_name(), cut(text, ' ').first);
  if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr && contains(text, "missing"))
    return fmt::format("{} needs a value", cut(text, ':').first);
  if (dynamic_cast<const CLI::ExtrasError*>(&error) == nullptr || command.remaining().empty()) return std::string(text);
  const std::vector<std::string> extras = command.remaining();
  const auto option = std::ranges::find_if(
      extras, [](const std::string& word) { return word.starts_with('-') && !trim(word, "-").empty(); });
  return option != extras.end() ? fmt::format("{} has no option {}", command.get_name(), cut(*option, '=').first)
                                : fmt::format("{} is one argument too many for {}", extras.back(), command.get_name());
}

int parse_and_run(int argc, char** argv) {
  const std::vector<Command> commands = all_commands();
  const bool is_strace = argc > 0 && base_name(argv[0]) == "strace";
  std::vector<char*> arguments(argv, argv + argc);
  std::string trace = "trace";
  if (is_strace) arguments.insert(arguments.begin() + 1, trace.data());
  const auto wrapper = std::ranges::find_if(commands, [&](const Command& command) {
    return command.take_operands && arguments.size() > 1 && command.name == arguments[1];
  });
  if (wrapper != commands.end()) {
    try {
      if (!read_command_line(*wrapper, std::span(arguments).subspan(1))) {
        print(help_for(commands, *wrapper));
        return 0;
      }
    } catch (const Error& error) {
      return complain(error.what(), fmt::format("Try 'binsmith {} --help'.\n", wrapper->name));
    }
    return wrapper->run();
  }

  CLI::App app;
  describe(commands, app);
  try {
    app.parse(reversed_arguments(commands, {argv, argv + argc}));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print(text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty())
      return complain(fmt::format("there is no command {}", argv[1]), "\n" + app.help());
    const CLI::App& command = *app.get_subcommands().front();
    return complain(message_for(error, command), fmt::format("Try 'binsmith {} --help'.\n", command.get_name()));
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::ignore = write_all(STDERR_FILENO, app.help());
  return exit_trouble;
}

}  // namespace

int run(int argc, char** argv) {
  // A failed write should come back as an error, so that no half-written file stays.
  ignore_signal(SIGPIPE);
  ignore_signal(SIGXFSZ);
  catch_signal(SIGBUS, on_bus_error);
  try {
    return parse_and_run(argc, argv);
  } catch (const ClosedPipe&) {
    return exit_trouble;
  } catch (const Interrupted&) {
    return exit_trouble;  // Never reached, but without a handler the stack would not be unwound.
  } catch (const std::bad_alloc&) {
    return complain("out of memory");
  } catch (const std::exception& error) {
    return complain(error.what());
  }
}

}  // namespace binsmith::cli
