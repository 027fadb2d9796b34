#include "reach/corpus/stage.h"

#include <ranges>

#include "base/child.h"
#include "base/error.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "elf/names.h"
#include "reach/corpus/loosen.h"
#include "reach/loading/libraries.h"
#include "reach/loading/needs.h"
#include "rewrite/instrument.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> emulator_for(const rewrite::Original& harness, const std::string& sysroot) {
  const uint16_t machine = harness.file().header().machine;
  const std::string cross = cross_folder(machine);
  if (cross.empty()) return {};
  const std::string name = fmt::format("qemu-{}", harness.program().image().machine().name);
  std::optional<std::string> qemu = find_program(name);
  if (!qemu) qemu = find_program(name + "-static");
  if (!qemu)
    throw Error("{} is for {}, so running it needs {} on the PATH; Debian has it in qemu-user", harness.path(),
                elf::machine_name(machine), name);
  return {*qemu, "-L", sysroot.empty() ? cross : sysroot};
}

Needs needs_of(const std::string& path) {
  try {
    Budget budget;
    return read_needs(elf::File(read_file(path, budget).bytes()));
  } catch (const Error&) {
    return {};  // The loader will say what is wrong with it.
  }
}

class Stagehand {
 public:
  explicit Stagehand(const std::string& folder) : folder_(folder), mirror_(folder + "/mirror") {}

  // Links come last, so that no copy can be written through one.
  Stage run(const std::vector<Subject>& subjects, const std::string& sysroot) {
    add_harness(subjects.front(), sysroot);
    libraries_ = find_libraries(subjects.front().path, sysroot);
    for (const Subject& subject : std::span(subjects).subspan(1)) add_library(subject);
    copy_those_in_the_way();
    if (!copied_names_.empty()) {
      for (const auto& [original, copy] : copies_) loosen(copy, copied_names_);
      set_library_path();
    }
    for (const fs::path& folder : mirrored_) link_the_rest(folder);
    return std::move(stage_);
  }

 private:
  static fs::path real_folder_of(const std::string& path) { return fs::canonical(fs::absolute(path).parent_path()); }

  fs::path in_mirror(const fs::path& real) const { return mirror_ / real.relative_path(); }

  fs::path make_folder(const fs::path& real) {
    fs::create_directories(in_mirror(real));
    for (fs::path folder = real; mirrored_.insert(folder).second;) folder = folder.parent_path();
    return in_mirror(real);
  }

  void instrument(const rewrite::Original& original, const Subject& subject, const fs::path& copy) {
    std::string profile = fmt::format("{}/{}.profile", folder_, stage_.profiles.size());
    OutputFile out(copy, 0700);
    rewrite::instrument(original, {.profile = profile, .is_exact = true, .is_counted = subject.is_counted}, out);
    out.commit();
    copies_[fs::canonical(subject.path)] = copy;
    stage_.profiles.push_back(std::move(profile));
  }

  void add_harness(const Subject& subject, const std::string& sysroot) {
    const rewrite::Original original(subject.path);
    stage_.command = emulator_for(original, sysroot);
    std::error_code is_in_no_folder;
    const fs::path real = fs::canonical(subject.path, is_in_no_folder);
    if (is_in_no_folder) throw Error("{} is in no folder: to run a corpus, give a file that is", subject.path);
    const fs::path copy = make_folder(real.parent_path()) / real.filename();
    instrument(original, subject, copy);
    // A program with several names may go by the one that it was called by.
    stage_.command.push_back(make_folder(real_folder_of(subject.path)) / base_name(subject.path));
  }

  void add_library(const Subject& subject) {
    throw_if_interrupted();
    const std::string name = subject.name.empty() ? std::string(base_name(subject.path)) : subject.name;
    try {
      const rewrite::Original original(subject.path);
      instrument(original, subject, make_folder(real_folder_of(subject.path)) / base_name(name));
    } catch (const Error& error) {
      stage_.profiles.emplace_back();
      stage_.warnings.push_back(fmt::format("{}; what runs in it is not counted", error.what()));
      return;
    }
    copied_names_.insert(name);
    auto library = std::ranges::find(libraries_, name, &Library::name);
    if (library == libraries_.end()) library = libraries_.insert(library, {.name = name});  // For dlopen.
    library->path = subject.path;
  }

  // A library that is not counted may still lead the loader to an original, by its DT_RPATH or by a whole path.
  void copy_those_in_the_way() {
    std::set<std::string> loaders;
    for (const Library& library : std::views::reverse(libraries_)) {
      if (library.path.empty()) continue;
      const bool is_loader = loaders.contains(library.path);
      if (!copied_names_.contains(library.name) && is_in_the_way(needs_of(library.path), is_loader)) {
        const fs::path copy = make_folder(real_folder_of(library.path)) / base_name(library.name);
        fs::copy_file(library.path, copy, fs::copy_options::skip_existing);
        fs::permissions(copy, fs::perms::owner_all);
        copies_.emplace(fs::canonical(library.path), copy);
        copied_names_.insert(library.name);
      }
      if (is_loader || copied_names_.contains(library.name)) loaders.insert(library.needed_by);
    }
  }

  bool is_in_the_way(const Needs& needs, bool is_loader) const {
    return (is_loader && needs.rpath) || std::ranges::any_of(needs.libraries, [&](const Needs::Name& name) {
             return contains(name.text, "/") && copied_names_.contains(name.text);
           });
  }

  // It has the folders of the other libraries too, since those may have been found by a DT_RPATH that is now gone.
  void set_library_path() {
    for (const Library& library : libraries_) {
      if (library.path.empty()) continue;
      const bool is_copied = copied_names_.contains(library.name);
      if (!is_copied && contains(library.name, "/")) continue;
      const fs::path home = real_folder_of(library.path);
      homes_.emplace(base_name(library.name), home);
      if ((library.is_in_system_folder && !is_copied) || !searched_.insert(home).second) continue;
      // The folder's own name might hold a colon.
      const std::string link = fmt::format("{}/libraries-{}", folder_, searched_.size());
      fs::create_symlink(make_folder(home), link);
      stage_.library_path += stage_.library_path.empty() ? link : ':' + link;
    }
  }

  void link_the_rest(const fs::path& folder) const {
    throw_if_interrupted();
    link_entries(folder, in_mirror(folder), [&](const fs::directory_entry& entry) {
      // A namesake must not hide a library that comes later in the path.
      const auto home = homes_.find(entry.path().filename());
      if (home != homes_.end() && home->second != folder && searched_.contains(folder)) return false;
      std::error_code ignored;
      const auto copy = copies_.find(entry.is_symlink(ignored) ? fs::canonical(entry, ignored) : entry.path());
      if (copy != copies_.end()) fs::create_symlink(copy->second, in_mirror(entry), ignored);
      return copy == copies_.end();
    });
  }

  std::string folder_;
  fs::path mirror_;
  Stage stage_;
  std::vector<Library> libraries_;
  std::map<fs::path, fs::path> copies_;    // By the original's real path.
  std::set<std::string> copied_names_;     // As DT_NEEDED has them.
  std::map<std::string, fs::path> homes_;  // The real folder in which each name is to be found.
  std::set<fs::path> mirrored_;            // Real folders,
  std::set<fs::path> searched_;            // and those of them whose mirrors are in LD_LIBRARY_PATH.
};

}  // namespace

Stage set_stage(const std::vector<Subject>& subjects, const std::string& sysroot, const std::string& folder) {
  return Stagehand(folder).run(subjects, sysroot);
}

}  // namespace binsmith::reach
