#include "rewrite/train.h"

#include <sys/wait.h>

#include <filesystem>

#include "base/child.h"
#include "base/error.h"
#include "base/foreground.h"
#include "base/interruption.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "elf/tables.h"
#include "profile/file.h"
#include "rewrite/instrument.h"

namespace binsmith::rewrite {
namespace {

namespace fs = std::filesystem;

// The names go in as variables, so that no character of theirs is ever read as the shell's.
void run(const std::string& command, const std::string& folder, const std::string& copy) {
  std::string script;
  char quote = 0;
  for (std::string_view rest = command; !rest.empty();) {
    const std::string_view mark = rest.starts_with("{}") ? "{}" : rest.starts_with("{dir}") ? "{dir}" : "";
    if (mark.empty()) {
      const std::string_view piece = rest.substr(0, rest[0] == '\\' && quote != '\'' ? 2 : 1);
      if ((piece == "'" || piece == "\"") && (quote == 0 || quote == piece[0])) quote = quote == 0 ? piece[0] : '\0';
      script += piece;
      rest.remove_prefix(piece.size());
      continue;
    }
    const std::string variable = mark == "{}" ? "${binsmith_copy}" : "${binsmith_folder}";
    script += quote == '"' ? variable : quote == '\'' ? "'\"" + variable + "\"'" : '"' + variable + '"';
    rest.remove_prefix(mark.size());
  }
  script.insert(0, "binsmith_copy=$1 binsmith_folder=$2; shift 2; unset BINSMITH_PROFILE_DIR; ");

  const int status = run_in_foreground({"/bin/sh", "-c", script, "sh", copy, folder});
  if (WIFSIGNALED(status))
    throw Error("the training command was killed by {}: {}", signal_abbreviation(WTERMSIG(status)), command);
  if (status != 0) throw Error("the training command exited with {}: {}", WEXITSTATUS(status), command);
}

// A path from $ORIGIN starts at the copy, so it needs the libraries and folders that stand beside the original.
void link_neighbours(const fs::path& original, const fs::path& copy) {
  link_entries(original.parent_path(), copy.parent_path(), [](const fs::directory_entry& entry) {
    std::error_code ignored;
    return entry.is_directory(ignored) || contains(entry.path().filename().string(), ".so");
  });
}

void surround(const Original& original, const fs::path& copy) {
  const elf::Section* dynamic = original.file().find(SHT_DYNAMIC);
  if (dynamic == nullptr) return;
  bool uses_origin = false;
  for (const elf::DynamicEntry& entry : elf::read_dynamic(original.file(), *dynamic)) {
    // The loader looks for a library by that name, which is often only a link's.
    std::error_code ignored;
    if (entry.tag == DT_SONAME && !contains(entry.text, "/"))
      fs::create_symlink(copy, copy.parent_path() / entry.text, ignored);
    uses_origin = uses_origin || contains(entry.text, "ORIGIN");
  }
  if (!uses_origin) return;
  std::error_code is_in_no_folder;
  const fs::path real = fs::canonical(original.path(), is_in_no_folder);
  if (is_in_no_folder)
    throw Error("{} is in no folder: give the file itself, whose $ORIGIN leads to its libraries", original.path());
  link_neighbours(real, copy);
  link_neighbours(real.parent_path(), copy.parent_path());
}

}  // namespace

profile::Profile train(const Original& original, const Choice& choice, std::span<const std::string> commands) {
  for (const std::string& command : commands) {
    if (!contains(command, "{}") && !contains(command, "{dir}"))
      throw Error("the training command needs {{}} for the instrumented copy, or {{dir}} for its folder: {}", command);
  }
  const InterruptionGuard guard;
  const TemporaryFolder folder("train");
  const std::string inner = folder.path() + "/training";
  fs::create_directory(inner);
  const std::string copy = fmt::format("{}/{}", inner, base_name(original.path()));
  const std::string profile = copy + ".profile";
  OutputFile out(copy, 0700);
  instrument(original, {.profile = profile, .choice = choice}, out);
  out.commit();
  surround(original, copy);
  for (const std::string& command : commands) run(command, inner, copy);
  if (!fs::exists(profile))
    throw Error("the training command never loaded the instrumented copy of {}", original.path());
  return profile::read_profile(profile);
}

}  // namespace binsmith::rewrite
