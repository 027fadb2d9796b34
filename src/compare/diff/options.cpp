#include "diff/options.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include "archive/container.h"
#include "base/error.h"
#include "base/text.h"

namespace binsmith::diff {

void Masks::add(const std::string& pattern) {
  auto compiled = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!compiled->ok()) throw Error("{}", compiled->error());
  patterns_.push_back(std::move(compiled));
}

std::string Masks::apply(std::string_view text) const {
  std::string masked;
  for (const std::string_view whole_line : split_lines(text)) {
    std::string line(cut(whole_line, '\n').first);
    for (const auto& pattern : patterns_) RE2::GlobalReplace(&line, *pattern, "[masked]");
    masked.append(line).append(whole_line.ends_with('\n') ? "\n" : "");
  }
  return masked;
}

bool Options::excludes(std::string_view name, std::string_view root) const {
  if (excluded_names.empty()) return false;
  // A glob may be written for the name as stored, for its plain path, for that from any folder down, or for its path
  // on disk. One that matches a folder covers what is in it.
  const std::string path = archive::plain_path(name);
  std::vector<std::string> spellings = {std::string(name), path};
  if (!root.empty()) spellings.push_back(fmt::format("{}{}{}", root, root.ends_with('/') ? "" : "/", path));
  for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    spellings.push_back(path.substr(slash + 1));
  }
  for (const std::string& glob : excluded_names) {
    for (const std::string& spelling : spellings) {
      if (fnmatch(glob.c_str(), spelling.c_str(), FNM_LEADING_DIR) == 0) return true;
    }
  }
  return false;
}

}  // namespace binsmith::diff
