#include "reach/corpus/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

// `seen` holds real paths, so that links can neither loop nor bring an input twice.
void add_inputs(const fs::path& path, std::set<fs::path>& seen, std::vector<std::string>& out) {
  if (access(path.c_str(), R_OK) != 0) throw_system_error("read", path.native());
  const fs::file_status status = fs::status(path);
  if (fs::is_other(status)) throw Error("{} is neither a file nor a folder", path.native());
  if (!seen.insert(fs::canonical(path)).second) return;
  if (fs::is_regular_file(status)) {
    out.push_back(path);
    return;
  }
  for (const fs::directory_entry& entry : std::set(fs::directory_iterator(path), fs::directory_iterator())) {
    std::error_code ignored;
    const bool is_hidden = entry.path().filename().native().starts_with('.');
    if (entry.is_regular_file(ignored) || (entry.is_directory(ignored) && !is_hidden))
      add_inputs(entry.path(), seen, out);
  }
}

}  // namespace

std::vector<std::string> list_inputs(const std::vector<std::string>& paths) {
  std::vector<std::string> inputs;
  std::set<fs::path> seen;
  for (const std::string& path : paths) add_inputs(path, seen, inputs);
  if (inputs.empty()) throw Error("there are no inputs in {}", some_of(paths));
  std::ranges::sort(inputs);
  return inputs;
}

}  // namespace binsmith::reach
