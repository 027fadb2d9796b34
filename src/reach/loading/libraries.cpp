// The order of the search is that of ld.so(8). In place of ld.so.cache stand the folders that it is made from, which a
// sysroot has even if ldconfig never ran there.
#include "reach/loading/libraries.h"

#include <glob.h>
#include <sys/utsname.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "base/child.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "isa/machine.h"
#include "reach/loading/needs.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

// The loader's name for it. Empty if we know none.
std::string platform_of(uint16_t number) {
  const isa::Machine* machine = isa::machine_numbered(number);
  return machine != nullptr ? std::string(machine->name) : "";
}

// Empty for what cannot be read, and for pipes and devices, which might never end.
Blob read_if_regular(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  try {
    Budget budget;
    return read_file(path, budget);
  } catch (const Error&) {
    return {};
  }
}

// The class, the byte order and the machine, which all modules of a process share.
std::string kind_of(Bytes file) {
  if (!elf::is_elf(file)) return "";
  return fmt::format("{}{}", clamped(file, EI_CLASS, 2), clamped(file, offsetof(Elf64_Ehdr, e_machine), 2));
}

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

class Search {
 public:
  Search(const std::string& program, std::string sysroot) : sysroot_(std::move(sysroot)) {
    Budget budget;
    const Blob content = read_file(program, budget);
    try {
      const elf::File file(content.bytes());
      kind_ = kind_of(file.bytes());
      find_system_folders(file);
      // The kernel follows links to a program, but the loader does not follow those to a library.
      std::error_code is_in_no_folder;
      add({program, fs::canonical(program, is_in_no_folder).parent_path(), read_needs(file)});
    } catch (const FormatError& error) {
      throw FormatError("cannot read {}: {}", program, error.what());
    }
  }

  std::vector<Library> run() {
    std::vector<Library> libraries;
    for (size_t next = 0; next < modules_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      const Module& asker = modules_[next];
      for (const Needs::Name& name : asker.needs.libraries) {
        if (!known_names_.insert(name.text).second) continue;
        Library library = find(name.text, asker);
        if (library.path.empty() || load(library.path, asker)) libraries.push_back(std::move(library));
      }
    }
    return libraries;
  }

 private:
  struct Module {
    std::string path;
    std::string origin;
    Needs needs;
    const Module* loader = nullptr;
  };

  void find_system_folders(const elf::File& program) {
    const uint16_t machine = program.header().machine;
    platform_ = platform_of(machine);
    const std::string multiarch = fmt::format("lib/{}-linux-gnu", platform_);
    const std::string classic = program.is_64_bit() ? "lib64" : "lib";
    std::error_code ignored;
    lib_ = fs::exists(fmt::format("{}/usr/{}", sysroot_, multiarch), ignored) ? multiarch : classic;

    std::set<fs::path> seen;
    read_configuration(sysroot_ + "/etc/ld.so.conf", seen);
    for (const std::string& lib : {multiarch, classic, std::string("lib")}) {
      for (const char* prefix : {"", "/usr"}) system_folders_.push_back(fmt::format("{}{}/{}", sysroot_, prefix, lib));
    }
    const std::string cross = cross_folder(machine);
    if (sysroot_.empty() && !cross.empty()) system_folders_.push_back(cross + "/lib");
  }

  void read_configuration(const fs::path& path, std::set<fs::path>& seen) {
    std::error_code ignored;
    if (!seen.insert(fs::canonical(path, ignored)).second) return;
    const Blob content = read_if_regular(path);
    for (const std::string_view whole_line : split_lines(content.bytes())) {
      const std::string_view line = trim(cut(whole_line, '#').first);
      if (line.starts_with('/')) system_folders_.push_back(sysroot_ + std::string(line));
      if (!line.starts_with("include")) continue;
      for (const std::string_view pattern : split(line.substr(std::strlen("include")), " \t")) {
        const std::string start = pattern.starts_with('/') ? sysroot_ : std::string(folder_of(path.native()));
        for (const std::string& match : matches_of(start + std::string(pattern))) read_configuration(match, seen);
      }
    }
  }

  void add(Module module) {
    if (!module.needs.soname.empty()) known_names_.insert(module.needs.soname);
    modules_.push_back(std::move(module));
  }

  // False if that file is already loaded under another name.
  bool load(const std::string& path, const Module& asker) {
    if (std::ranges::any_of(modules_, [&](const Module& module) { return is_same_path(module.path, path); }))
      return false;
    Module module{.path = path, .origin = fs::absolute(path).parent_path(), .loader = &asker};
    try {
      module.needs = read_needs(elf::File(read_if_regular(path).bytes()));
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): whoever reads its code reports the damage.
    }
    add(std::move(module));
    return true;
  }

  std::string expand(std::string_view text, const Module& module) const {
    std::string expanded(text);
    for (const auto& [token, value] : {std::pair{"LIB", lib_}, {"PLATFORM", platform_}, {"ORIGIN", module.origin}}) {
      expanded = replace_all(expanded, fmt::format("${{{}}}", token), fmt::format("${}", token));
      expanded = replace_all(expanded, fmt::format("${}", token), value);
    }
    return expanded;
  }

  // An absolute path is tried in the sysroot and then outside it, as qemu does.
  void add_places(std::string_view path, const Module& module, std::vector<std::string>& out) const {
    if (module.origin.empty() && contains(path, "ORIGIN")) return;  // It is in no folder.
    if (path.starts_with('/') && !sysroot_.empty()) out.push_back(sysroot_ + expand(path, module));
    out.push_back(expand(path, module));
  }

  // An empty item is the current folder.
  void add_folders(std::string_view list, const Module& module, std::vector<std::string>& out) const {
    if (list.empty()) return;
    const std::string closed = fmt::format("{}:", list);
    for (std::string_view rest = closed; !rest.empty(); rest = cut(rest, ':').second)
      add_places(cut(rest, ':').first, module, out);
  }

  std::vector<std::string> folders_named_for(const Module& asker) const {
    std::vector<std::string> folders;
    for (const Module* module = &asker; module != nullptr && !asker.needs.runpath; module = module->loader) {
      if (module->needs.rpath) add_folders(module->needs.rpath->text, *module, folders);
    }
    add_folders(replace_all(environment_variable("LD_LIBRARY_PATH"), ";", ":"), modules_.front(), folders);
    if (asker.needs.runpath) add_folders(asker.needs.runpath->text, asker, folders);
    return folders;
  }

  bool fits(const std::string& path) const { return kind_of(read_if_regular(path).bytes()) == kind_; }

  Library find(const std::string& name, const Module& asker) const {
    if (const std::string expanded = expand(name, asker); contains(expanded, "/")) {
      std::vector<std::string> places;
      add_places(name, asker, places);
      const auto found = std::ranges::find_if(places, [&](const std::string& place) { return fits(place); });
      return {name, found != places.end() ? *found : "", asker.path};
    }
    const auto look_in = [&](const std::vector<std::string>& folders) -> std::string {
      for (const std::string& folder : folders) {
        if (const fs::path path = fs::path(folder) / name; fits(path)) return path;
      }
      return "";
    };
    std::string path = look_in(folders_named_for(asker));
    if (!path.empty() || asker.needs.shuns_system_folders) return {name, path, asker.path};
    path = look_in(system_folders_);
    return {name, path, asker.path, !path.empty()};
  }

  std::string sysroot_;
  std::string kind_;
  std::string platform_;  // For $PLATFORM.
  std::string lib_;       // For $LIB.
  std::vector<std::string> system_folders_;
  std::deque<Module> modules_;
  std::set<std::string> known_names_;
};

}  // namespace

std::vector<Library> find_libraries(const std::string& program, const std::string& sysroot) {
  return Search(program, sysroot).run();
}

std::string cross_folder(uint16_t machine) {
  const std::string platform = platform_of(machine);
  utsname host{};
  uname(&host);
  return platform == host.machine || platform.empty() ? "" : fmt::format("/usr/{}-linux-gnu", platform);
}

}  // namespace binsmith::reach
