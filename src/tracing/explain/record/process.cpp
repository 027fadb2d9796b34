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

std::string Process::name() const {
  if (!program.empty()) return std::string(base_name(program));
  return pid != 0 ? fmt::format("process {}", pid) : "the traced process";
}

}  // namespace binsmith::explain
