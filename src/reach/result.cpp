#include "reach/result.h"

#include <fmt/core.h>

#include <array>

namespace binsmith::reach {

std::string Node::label() const {
  return !name.empty() ? name : fmt::format("{}_{:x}", kind == Kind::table ? "data" : "sub", address);
}

std::string_view name_of(Coverage coverage) {
  return std::array{"no-data", "not-run", "run"}[static_cast<size_t>(coverage)];
}

std::string_view name_of(Fold fold) {
  return std::array{
      "none", "standard-library", "run-time", "logging", "system-library", "excluded"}[static_cast<size_t>(fold)];
}

std::string_view name_of(Evidence evidence) {
  return std::array{"direct", "observed", "inferred"}[static_cast<size_t>(evidence)];
}

std::string_view name_of(Blocker::Kind kind) {
  return std::array{
      "constant", "computed", "environment", "harness", "indirect", "error-path", "other"}[static_cast<size_t>(kind)];
}

std::string_view name_of(Draft::Status status) {
  return std::array{"written", "fails-to-build", "crashes", "misses", "runs"}[static_cast<size_t>(status)];
}

}  // namespace binsmith::reach
