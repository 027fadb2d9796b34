// Apart from the rest, so that a program with fewer commands can bring its own list.
#include "cli/command.h"

namespace binsmith::cli {

std::vector<Command> all_commands() {
  return {diff_command(),     summarize_command(), rebuild_command(),    inspect_command(),
          explain_command(),  trace_command(),     instrument_command(), profile_command(),
          optimize_command(), reach_command(),     manual_command(),     completion_command()};
}

}  // namespace binsmith::cli
