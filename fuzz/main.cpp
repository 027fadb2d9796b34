// One program holds every target, as linking one for each would take minutes. FUZZ_TARGET names the one to run; without
// it, the program lists them.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "target.h"

namespace binsmith::fuzz {
namespace {

std::vector<Target> chosen_targets() {
  std::vector<Target> targets;
  for (const auto group : {archive_targets, batch_targets, binary_targets, rewrite_targets, coverage_targets,
                           diff_targets, file_kind_targets, command_targets, profile_targets, trace_targets})
    std::ranges::move(group(), std::back_inserter(targets));
  const char* name = std::getenv("FUZZ_TARGET");
  if (name == nullptr) {
    std::set<std::string_view> listed;
    for (const Target& target : targets) {
      if (listed.insert(target.name).second) fmt::print("{}\n", target.name);
    }
    std::exit(0);
  }
  std::erase_if(targets, [&](const Target& target) { return target.name != name; });
  if (!targets.empty()) return targets;
  fmt::print(stderr, "there is no target named {}\n", name);
  std::exit(2);
}

std::vector<Target> chosen;

}  // namespace

void require(bool holds, const char* promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

void touch(Bytes bytes) {
  static std::string copy;
  copy.assign(bytes);
}

InputFile::InputFile(Bytes bytes) : file_(memfd_create("input", MFD_CLOEXEC)) {
  require(write_all(file_.get(), bytes), "the input can be written");
}

std::pair<Bytes, Bytes> two_parts(Bytes input) {
  constexpr Bytes separator = "\n=== versus ===\n";
  const size_t at = input.find(separator);
  if (at == Bytes::npos) throw Error("the input has one part");
  return {input.substr(0, at), input.substr(at + separator.size())};
}

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  chosen = chosen_targets();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  for (const Target& target : chosen) tolerate([&] { target.run({data, size}); });
  return 0;
}

}  // namespace binsmith::fuzz
