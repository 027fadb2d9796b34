#include "abi/homes.h"

#include "base/text.h"
#include "symbols/source/names.h"

namespace binsmith::abi {

using namespace dwarf;

namespace {

Home home_at(std::string_view path) {
  for (const char* part : {"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/",
                           "-linux-gnu/include/", "<built-in>"}) {
    if (contains(path, part)) return Home::system_header;
  }
  const std::string name = lower_case(base_name(path));
  const std::string_view suffix = clamped(name, name.rfind('.'));
  if (is_among(suffix, {".c", ".cc", ".cpp", ".cxx", ".c++", ".m", ".mm", ".cu"})) return Home::source_file;

  const std::string_view stem = std::string_view(name).substr(0, name.size() - suffix.size());
  const std::string_view folder = base_name(trim(folder_of(path), "/"));
  const auto ends_stem = [&](std::string_view ending) { return stem.ends_with(ending); };
  constexpr std::array endings = {"priv", "private", "internal", "_local", "_locl", "_lcl", "_int", "_p"};
  const bool is_private = std::ranges::any_of(endings, ends_stem) || is_among(folder, {"private", "internal"});
  return is_private ? Home::private_header : Home::header;
}

}  // namespace

Home Homes::home_of(const Entry& type) {
  const Home home = home_at(file_of(type));
  // With no header to tell by, any type may be one that callers repeat for themselves.
  return home == Home::source_file && !has_own_headers() ? Home::header : home;
}

const std::string& Homes::file_of(const Entry& entry) {
  static const std::string unknown;
  const Entry placed = symbols::holder_of(entry, At::decl_file);
  const std::optional<Value> file = placed.find(At::decl_file);
  if (!file) return unknown;
  UnitFiles& files = files_of(placed.unit());
  const auto [path, is_new] = files.paths.try_emplace(file->number);
  if (is_new) path->second = files.table.path_of(file->number).lexically_normal().string();
  return path->second;
}

Homes::UnitFiles& Homes::files_of(const Unit& unit) {
  const auto known = units_.find(&unit);
  return known != units_.end() ? known->second : units_.emplace(&unit, UnitFiles{LineTable(unit), {}}).first->second;
}

bool Homes::has_own_headers() {
  const auto names_one = [&](const Unit& unit) {
    const LineTable& table = files_of(unit).table;
    for (uint64_t file = 1;; ++file) {
      const std::string path = table.path_of(file).string();
      if (path.empty()) return false;
      const Home home = home_at(path);
      if (home != Home::system_header && home != Home::source_file && !path.ends_with('>')) return true;
    }
  };
  if (!has_own_headers_) has_own_headers_ = std::ranges::any_of(debug_.units(), names_one);
  return *has_own_headers_;
}

}  // namespace binsmith::abi
