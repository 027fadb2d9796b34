#include "reach/loading/sources.h"

#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

constexpr uint64_t largest_source = 64 * MiB;

// Debug information can name any file, such as one of passwords.
bool is_named_as_source(const std::filesystem::path& path) {
  return is_among(
      lower_case(path.extension().native()),
      {".adb", ".ads",   ".asm", ".c",   ".c++", ".cc",  ".cpp",   ".cu",  ".cxx", ".d",   ".def", ".f",  ".f90",
       ".go",  ".gperf", ".h",   ".h++", ".hh",  ".hpp", ".hxx",   ".inc", ".inl", ".ipp", ".l",   ".ll", ".m",
       ".mm",  ".pyx",   ".re",  ".rl",  ".rs",  ".s",   ".swift", ".tcc", ".y",   ".yy",  ".zig"});
}

// Reading a pipe or a device might never end, and the files of /proc claim to be empty.
bool could_be_source(const std::string& path) {
  std::error_code is_not_regular;
  const uint64_t size = std::filesystem::file_size(path, is_not_regular);
  return !is_not_regular && size != 0 && size <= largest_source;
}

}  // namespace

std::string Sources::locate(const std::string& path) const {
  if (!is_named_as_source(path)) throw Error("{} is not named like a source file, so it is not shown", path);
  if (could_be_source(path)) return path;
  for (std::string_view end = path; !end.empty(); end = cut(end, '/').second) {
    for (const std::string& folder : folders_) {
      std::string candidate = fmt::format("{}/{}", folder, end);
      if (could_be_source(candidate)) return candidate;
    }
  }
  throw Error("cannot find the source file {}; give its folder with --source-dir", path);
}

const Sources::File& Sources::read(const std::string& path) {
  const auto [place, is_new] = files_.try_emplace(path);
  File& file = place->second;
  if (!is_new) return file;
  try {
    Budget budget;
    file.content = read_file(locate(path), budget);
    file.lines = split_lines(file.content.bytes());
  } catch (const Error& error) {
    file.problem = error.what();
  }
  return file;
}

}  // namespace binsmith::reach
