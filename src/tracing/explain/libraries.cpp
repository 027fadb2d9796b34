#include "explain/libraries.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "elf/names.h"
#include "explain/evidence.h"
#include "explain/live/hidden_library.h"
#include "explain/messages.h"
#include "explain/record/targets.h"

namespace binsmith::explain {
namespace {

using Library = Dossier::Library;

// "64-bit AArch64". Empty if the header was not seen.
std::string machine_in(Bytes header) {
  if (header.size() < Library::header_size || !header.starts_with(ELFMAG)) return {};
  const bool is_big_endian = header[EI_DATA] == ELFDATA2MSB;
  const uint8_t* machine = unsigned_data(header) + offsetof(Elf64_Ehdr, e_machine);
  const auto number = static_cast<uint16_t>(machine[is_big_endian ? 0 : 1] << 8U | machine[is_big_endian ? 1 : 0]);
  return fmt::format("{}-bit {}{}", header[EI_CLASS] == ELFCLASS32 ? 32 : 64, is_big_endian ? "big-endian " : "",
                     elf::machine_name(number));
}

// A program may complain of a plug-in and go on. So the complaint must be its last word, or the search its best
// suspect.
bool was_refused(const Process& process, const Library& library, const Failure* suspect) {
  const std::string_view name = base_name(library.path);
  const auto complains = [&](std::string_view line) {
    constexpr std::array complaints = {"cannot open shared object", "wrong ELF class", "ELF file data encoding",
                                       "Exec format error"};
    return std::ranges::any_of(complaints,
                               [&](const char* words) { return contains(line, fmt::format("{}: {}", name, words)); });
  };
  const bool is_suspect = suspect != nullptr && suspect->error == "ENOENT" && base_name(suspect->subject) == name;
  const std::vector<Words::Line> lines = process.dossier->words().lines();
  if (lines.empty()) return is_suspect && process.end.status == 127;
  return complains(lines.back().text) || complains(process.dossier->words().headline()) ||
         (is_suspect && std::ranges::any_of(lines, complains, &Words::Line::text));
}

// "ld: skipping incompatible lib/libz.so when searching for -lz", and later "ld: cannot find -lz".
std::string skipped_by_linker(const Process& process) {
  constexpr std::string_view before = "skipping incompatible ";
  constexpr std::string_view after = " when searching for ";
  const std::vector<Words::Line> lines = process.dossier->words().lines();
  for (const auto& [text, order] : lines) {
    const size_t start = text.find(before);
    const size_t end = text.find(after, start);
    if (end == std::string::npos || end < start + before.size()) continue;
    const std::string miss = "cannot find " + text.substr(end + after.size());
    if (std::ranges::any_of(lines, [&](const Words::Line& line) { return contains(line.text, miss); }))
      return text.substr(start + before.size(), end - start - before.size());
  }
  return {};
}

bool blame_foreign_library(const Process& process, const Failure* suspect, Cause& cause) {
  if (const std::string path = skipped_by_linker(process); !path.empty()) {
    cause.kind = Cause::Kind::failed_call;
    cause.summary = fmt::format("{} could not link with {}: it is there, but is for another machine or word size.",
                                process.name(), path);
    cause.advise("binsmith inspect says what it is for; install or build one for the target");
    return true;
  }
  const std::string own = machine_in(process.dossier->own_header);
  for (const Library& library : process.dossier->libraries) {
    const std::string theirs = machine_in(library.header);
    const bool may_be_foreign = library.header.empty() || (!theirs.empty() && theirs != own);
    if (!may_be_foreign || !was_refused(process, library, suspect)) continue;
    cause.kind = Cause::Kind::failed_call;
    cause.is_guess = theirs.empty();
    cause.summary = fmt::format("{} could not load the shared library {}: it is there, but is {}{}.", process.name(),
                                library.path, theirs.empty() ? "probably for another machine" : "for " + theirs,
                                own.empty() || theirs.empty() ? "" : ", and the program is for " + own);
    cause.advise(
        fmt::format("install or build {} for the program's machine, or put the folder of one on LD_LIBRARY_PATH",
                    base_name(library.path)));
    return true;
  }
  return false;
}

// What one file asked of another in vain.
struct Want {
  std::string needer;
  std::string name;
  std::string provider;  // Only for a version.
};

std::string_view last_field_of(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

// "NEEDER: undefined symbol: NAME", or "PROVIDER: version `NAME' not found (required by NEEDER)".
std::optional<Want> want_in(std::string_view line) {
  constexpr std::string_view symbol = ": undefined symbol: ", version = ": version `", needer = "(required by ";
  if (const size_t at = line.find(symbol); at != std::string_view::npos) {
    const std::string_view rest = line.substr(at + symbol.size());
    return Want{std::string(last_field_of(line.substr(0, at))), std::string(rest.substr(0, rest.find_first_of(", ")))};
  }
  const size_t at = line.find(version), by = line.find(needer, at);
  if (by == std::string_view::npos) return {};
  return Want{std::string(cut(line.substr(by + needer.size()), ')').first),
              std::string(cut(line.substr(at + version.size()), '\'').first),
              std::string(last_field_of(line.substr(0, at)))};
}

bool blame_stale_library(const History& history, const Process& process, Cause& cause) {
  const Dossier& dossier = *process.dossier;
  const std::vector<Words::Line> lines = dossier.errors.lines();
  std::optional<Want> want = want_in(dossier.errors.headline());
  if (!want && !lines.empty()) want = want_in(lines.back().text);
  const bool said_by_loader = std::ranges::any_of(lines, [](const Words::Line& line) {
    return contains(line.text, "symbol lookup error") || contains(line.text, "ImportError");
  });
  // A linker says so too, of its own inputs.
  if (!want || want->needer.ends_with("error")) return false;
  const std::string needer =
      joined(dossier.folder, contains(want->needer, "/") ? want->needer : std::string(process.program));
  // dlsym has the same words for a name that a library does not offer.
  const bool is_import = history.can_look_at_files() ? needs_symbol(needer, want->name) : said_by_loader;
  if (want->provider.empty() && !is_import) return false;
  const std::string lacks = fmt::format("the {} {}", want->provider.empty() ? "symbol" : "version", want->name);
  const auto hidden = history.can_look_at_files() ? find_hidden_library(dossier, needer, want->name) : std::nullopt;
  std::vector<std::string> own;
  for (const Library& library : dossier.libraries) {
    if (!is_of_the_system(library.path) && library.path != needer) own.push_back(library.path);
  }
  cause.kind = Cause::Kind::failed_call;
  if (hidden) {
    cause.summary = fmt::format("{} loaded {}, which lacks {} and hides {}, which has it.", process.name(),
                                hidden->loaded, lacks, hidden->hidden);
  } else if (!want->provider.empty()) {
    cause.summary = fmt::format("{} loaded {}, which lacks {}: it is older than the one that {} was built with.",
                                process.name(), want->provider, lacks, base_name(want->needer));
  } else {
    cause.summary = fmt::format("{} could not go on, as none of its libraries has {}, which {} needs.", process.name(),
                                lacks, base_name(want->needer));
    if (!own.empty()) cause.add("Loaded", {some_of(own, 6) + ", besides the system's"});
  }
  if (!dossier.library_path.empty()) cause.add("Sought in", {"LD_LIBRARY_PATH=" + dossier.library_path});
  cause.advise(hidden ? "remove the stale copy, or take its folder off LD_LIBRARY_PATH or the run path"
                      : "use the libraries that it was built with, or build it again against these");
  return true;
}

// The library that asked for a missing one. A log shows only that it was opened just before.
const Library* needer_of(const History& history, const Dossier& dossier, const Failure& miss) {
  for (const Library& library : dossier.libraries | std::views::reverse) {
    if (history.can_look_at_files() ? needs_library(library.path, base_name(miss.subject))
                                    : library.progress == miss.progress && !is_of_the_system(library.path))
      return &library;
  }
  return nullptr;
}

// Programs seldom pass on what dlopen said, and never whose need it was.
bool blame_missing_dependency(const History& history, const Process& process, std::span<const Suspect> suspects,
                              Cause& cause) {
  constexpr uint64_t little_work = 20;
  const Dossier& dossier = *process.dossier;
  for (const auto& [miss, standing, score] : suspects) {
    const bool is_convicted = standing == Suspect::Standing::convicted;
    const Library* needer =
        miss->error == "ENOENT" && is_library(miss->subject) ? needer_of(history, dossier, *miss) : nullptr;
    // The program may blame the library that it asked for, which is there.
    const bool is_blamed = needer != nullptr && mentions(dossier.words().headline(), base_name(needer->path));
    const bool is_known = history.can_look_at_files() || is_blamed;
    if (is_convicted && (needer == nullptr || !is_known)) return false;
    if (needer == nullptr || (!is_convicted && !is_blamed && dossier.progress > miss->progress + little_work)) continue;
    cause.kind = Cause::Kind::failed_call;
    cause.is_guess = !is_convicted && !is_blamed;
    const std::string_view missing = base_name(miss->subject);
    cause.summary =
        fmt::format("{} exited with {}{} because it could not {} (ENOENT).", process.name(), process.end.status,
                    cause.is_guess ? ", probably" : "",
                    is_known ? fmt::format("load {}: that needs {}, which is missing", needer->path, missing)
                             : fmt::format("find {}, which it sought on loading {}", missing, needer->path));
    add_search(*miss, cause);
    cause.advise("install it, or put its folder on LD_LIBRARY_PATH");
    return true;
  }
  return false;
}

}  // namespace

bool blame_library(const History& history, std::span<const Suspect> suspects, Cause& cause) {
  const Process& process = history[cause.process];
  return blame_foreign_library(process, suspects.empty() ? nullptr : suspects.front().failure, cause) ||
         blame_stale_library(history, process, cause) || blame_missing_dependency(history, process, suspects, cause);
}

}  // namespace binsmith::explain
