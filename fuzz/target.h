// A fuzz target gives bytes to one parser. That may throw an Error. Any other exception, a sanitizer's report or a
// broken promise is a fault.
#pragma once

#include <functional>
#include <vector>

#include "base/budget.h"
#include "base/descriptor.h"
#include "base/error.h"

namespace binsmith::fuzz {

struct Target {
  std::string_view name;  // Also that of its folder of seeds. Targets of one name run together.
  std::function<void(Bytes input)> run;
};

std::vector<Target> archive_targets();
std::vector<Target> binary_targets();
std::vector<Target> batch_targets();
std::vector<Target> command_targets();
std::vector<Target> coverage_targets();
std::vector<Target> diff_targets();
std::vector<Target> file_kind_targets();
std::vector<Target> profile_targets();
std::vector<Target> rewrite_targets();
std::vector<Target> trace_targets();

// Small, so that a bomb ends in a LimitError and not in libFuzzer's own limits.
inline const Limits limits{.container_depth = 8, .unpacked_size = 4 * MiB, .members = 2000};

void require(bool holds, const char* promise);

// Reads every byte, so that AddressSanitizer sees a view that is too long or has outlived its storage.
void touch(Bytes bytes);

// For what reads only files.
class InputFile {
 public:
  explicit InputFile(Bytes bytes);
  std::string path() const { return fmt::format("/dev/fd/{}", file_.get()); }

 private:
  Descriptor file_;
};

// For what reads two things: the input before and after a line that make-seeds also knows. Throws if it has none.
std::pair<Bytes, Bytes> two_parts(Bytes input);

// For a step whose refusal should not keep the input from the next.
template <typename Step>
void tolerate(Step step) {
  try {
    step();
  } catch (const Error& error) {
    touch(error.what());
  }
}

}  // namespace binsmith::fuzz
