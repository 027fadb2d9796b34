#include "profile/any_profile.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "profile/file.h"
#include "profile/records.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

bool is_fdata(Bytes text) {
  const std::string_view line = trim(cut(trim(text), '\n').first);
  const std::vector<std::string_view> words = split(line, " ");
  return line.starts_with("no_lbr") || line == "boltedcollection" ||
         (words.size() >= 8 && words[0].size() == 1 && is_digit(words[0][0]) && !contains(line, "/-/") &&
          !contains(line, "PERF_RECORD_"));
}

// The samples' own build is at hand, and supplies the fingerprints.
Fitted from_other_build(Bytes bytes, const std::string& path, const program::Program& program) {
  Budget budget;
  const Blob content = read_file(path, budget);
  const elf::File file(content.bytes());
  if (!program::Program::can_read(file)) throw FormatError("its samples are of {}, whose code cannot be read", path);
  const program::Program other(file);
  Profile profile = profile_from(read_perf_data(bytes, other, path), other).profile;
  for (Function& counts : profile.functions) {
    const program::Function& function = *other.function_at(counts.address);
    counts.print = fingerprint_of(other, function, other.body_of(function));
  }
  return carry_over(profile, program);
}

Fitted parse_any(Bytes bytes, const program::Program& program, std::string_view path) {
  if (is_profile(bytes)) {
    Profile profile = parse_profile(bytes);
    if (profile.program == identity_of(program.image().file())) return {std::move(profile)};
    if (!has_fingerprints(profile))
      throw FormatError("it is the profile of another build, named {}, and is in too old a format to be fitted to {}",
                        profile.program_name, path);
    const bool is_empty = std::ranges::all_of(profile.functions, [](const Function& it) { return it.blocks.empty(); });
    return is_empty ? Fitted() : carry_over(profile, program);
  }
  if (bytes.starts_with("PERFILE2")) {
    const Records records = read_perf_data(bytes, program, path);
    return records.other_build.empty() ? profile_from(records, program)
                                       : from_other_build(bytes, records.other_build, program);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  if (trim(bytes).empty()) throw FormatError("it is empty");
  if (!looks_like_text(bytes)) throw FormatError("it is neither a binsmith profile, nor a .fdata file, nor perf's");
  return profile_from(is_fdata(bytes) ? read_fdata(bytes, program) : read_perf_script(bytes, program, path), program);
}

}  // namespace

Fitted read_any_profile(const std::string& path, const program::Program& program, const std::string& program_path) {
  Budget budget;
  const Blob content = read_file(path, budget);
  Fitted fitted;
  try {
    fitted = parse_any(content.bytes(), program, program_path);
  } catch (const FormatError& error) {
    throw FormatError("{}: {}", path, error.what());
  }
  if (fitted.share < 0.5)
    throw Error("{} is the profile of another build, and only {:.0f}% of it fits {}; make a new one", path,
                100 * fitted.share, program_path);
  if (std::ranges::all_of(fitted.profile.functions, [](const Function& function) { return function.blocks.empty(); }))
    throw Error("{} is empty: it shows no code of {} running", path, program_path);
  return fitted;
}

}  // namespace binsmith::profile
