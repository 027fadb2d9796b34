#include "explain/live/obstacle.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "elf/file.h"
#include "elf/names.h"
#include "explain/evidence.h"

namespace binsmith::explain {
namespace {

Obstacle in_content(const std::string& path, Bytes content, std::string_view error) {
  if (content.starts_with("#!")) {
    const std::vector<std::string_view> words = split(cut(clamped(content, 2, 256), '\n').first, " \t");
    const std::string interpreter(words.empty() ? "" : words[0]);
    if (interpreter.ends_with('\r'))
      return {fmt::format("its #! line ends in CRLF, and so names the interpreter {}", interpreter),
              "convert it with dos2unix " + shell_quoted(path)};
    if (access(interpreter.c_str(), X_OK) == 0)
      return {fmt::format("its interpreter {} cannot be started", interpreter)};
    return {fmt::format("its interpreter {} {}", interpreter, error == "ENOENT" ? "does not exist" : "may not be run"),
            "install that, or correct the #! line"};
  }
  if (!elf::is_elf(content))
    return error == "ENOEXEC" ? Obstacle{"it is neither an ELF file nor a script with a #! line"} : Obstacle();
  const elf::File file(content);
  if (error == "ENOEXEC")
    return {fmt::format("it is an ELF {} for {}", elf::file_type_name(file.header().type),
                        elf::machine_name(file.header().machine)),
            "build it for this machine, or run it under an emulator"};
  for (const elf::Segment& segment : file.segments()) {
    const std::string loader(
        until_nul(clamped(content, segment.offset, std::min<uint64_t>(segment.file_size, 4 * KiB))));
    if (segment.type == PT_INTERP && access(loader.c_str(), F_OK) != 0)
      return {fmt::format("its ELF loader {} does not exist", loader),
              "it was linked for another system or C library: install that loader, or build it here"};
  }
  return {};
}

}  // namespace

Obstacle obstacle_to_running(const std::string& path, std::string_view error) {
  struct stat status{};
  struct statvfs system{};
  if (stat(path.c_str(), &status) != 0)
    return lstat(path.c_str(), &status) == 0 ? Obstacle{"it is a symbolic link that leads nowhere"} : Obstacle();
  if (!S_ISREG(status.st_mode))
    return {S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file", "check the command's name"};
  if (error == "EACCES" && statvfs(path.c_str(), &system) == 0 && (system.f_flag & ST_NOEXEC) != 0)
    return {"its file system is mounted noexec", "run it from another file system"};
  if (error == "EACCES" && access(path.c_str(), X_OK) != 0)
    return {fmt::format("it is not executable (mode {:03o})", status.st_mode & 0777), "chmod +x " + shell_quoted(path)};
  if (error != "ENOENT" && error != "ENOEXEC" && error != "EACCES") return {};
  try {
    Budget budget;
    return in_content(path, read_file(path, budget).bytes(), error);
  } catch (const Error& trouble) {
    return {trouble.what()};
  }
}

}  // namespace binsmith::explain
