#include "trace/calls/errors.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "trace/calls/syscall.h"

namespace binsmith::trace {
namespace {

struct InternalError {
  int number;
  std::string_view name;
  std::string_view restart_text;
};

// These are in no header for programs, and are the same on every architecture.
constexpr auto internal_errors = std::to_array<InternalError>({
    {512, "ERESTARTSYS", "To be restarted if SA_RESTART is set"},
    {513, "ERESTARTNOINTR", "To be restarted"},
    {514, "ERESTARTNOHAND", "To be restarted if no handler"},
    {515, "ENOIOCTLCMD"},
    {516, "ERESTART_RESTARTBLOCK", "Interrupted by signal"},
    {517, "EPROBE_DEFER"},
    {518, "EOPENSTALE"},
    {521, "EBADHANDLE"},
    {522, "ENOTSYNC"},
    {523, "EBADCOOKIE"},
    {524, "ENOTSUPP"},
    {525, "ETOOSMALL"},
    {526, "ESERVERFAULT"},
    {527, "EBADTYPE"},
    {528, "EJUKEBOX"},
    {529, "EIOCBQUEUED"},
    {530, "ERECALLCONFLICT"},
});

const InternalError* internal_error(int number) {
  const auto found = std::ranges::find(internal_errors, number, &InternalError::number);
  return found == internal_errors.end() ? nullptr : &*found;
}

}  // namespace

bool is_restart(int number) {
  const InternalError* error = internal_error(number);
  return error != nullptr && !error->restart_text.empty();
}

std::string_view error_text(int number) {
  return is_restart(number) ? internal_error(number)->restart_text : std::strerror(number);
}

std::string_view error_name(int number) {
  if (const InternalError* error = internal_error(number)) return error->name;
  const char* name = number > 0 ? strerrorname_np(number) : nullptr;
  return name ? name : "";
}

std::optional<int> error_number(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (int number = 1; number <= internal_errors.back().number && !name.empty(); ++number) {
    if (lower_case(error_name(number)) == wanted) return number;
  }
  return std::nullopt;
}

}  // namespace binsmith::trace
