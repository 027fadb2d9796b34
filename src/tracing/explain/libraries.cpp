#include "explain/libraries.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "elf/names.h"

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

}  // namespace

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

}  // namespace binsmith::explain
