#include "cli/run.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/interruption.h"
#include "base/output_file.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/command_line.h"
#include "cli/help.h"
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

// For arguments that name no command.
int answer_about_us(const std::vector<Command>& commands, std::span<char* const> arguments) {
  if (arguments.size() < 2) {
    std::ignore = write_all(STDERR_FILENO, list_of(commands));
    return exit_trouble;
  }
  const std::string_view first = arguments[1];
  if (!is_among(first, {"--version", "-h", "-help", "--help"}))
    return complain(fmt::format("there is no command {}", first), "\n" + list_of(commands));
  print(first == "--version" ? "binsmith " BINSMITH_VERSION "\n" : list_of(commands));
  return 0;
}

int parse_and_run(int argc, char** argv) {
  std::vector<char*> arguments(argv, argv + argc);
  std::string trace = "trace";
  if (argc > 0 && base_name(argv[0]) == "strace") arguments.insert(arguments.begin() + 1, trace.data());

  const std::vector<Command> commands = all_commands();
  const auto command = std::ranges::find(commands, arguments.size() > 1 ? arguments[1] : "", &Command::name);
  if (command == commands.end()) return answer_about_us(commands, arguments);
  bool is_to_run = false;
  try {
    is_to_run = read_command_line(*command, std::span(arguments).subspan(1));
  } catch (const Error& error) {
    return complain(error.what(), fmt::format("Try 'binsmith {} --help'.\n", command->name));
  }
  if (is_to_run) return command->run();
  print(help_for(*command));
  return 0;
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
