#include "explain/record/process.h"

#include <fmt/core.h>

#include "base/text.h"

namespace binsmith::explain {

bool End::is_crash() const { return kind == Kind::killed && !has_word("SIGPIPE SIGTERM SIGINT SIGHUP", signal); }

std::string End::text() const {
  switch (kind) {
    case Kind::exited: return fmt::format("exit {}", status);
    case Kind::killed: return std::string(signal);
    case Kind::detached: return "detached";
    default: return "running";
  }
}

bool schedules_jobs(const Process& process) {
  return process.has_executed &&
         has_word("make gmake ninja samu cargo go meson ctest scons xargs parallel prove run-parts", process.name());
}

std::string Process::with_pid() const {
  return pid != 0 && !program.empty() ? fmt::format("{} (pid {})", name(), pid) : name();
}

std::string Process::name() const {
  if (!program.empty()) return std::string(base_name(program));
  return pid != 0 ? fmt::format("process {}", pid) : "the traced process";
}

}  // namespace binsmith::explain
