#include "explain/live/hidden_library.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "elf/tables.h"
#include "explain/record/targets.h"

namespace binsmith::explain {
namespace {

// What `read` makes of the file, or an empty value if that is no ELF file.
template <typename Read>
auto from_elf(const std::string& path, Read read) -> decltype(read(std::declval<elf::File>())) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return {};
  try {
    Budget budget;
    return read(elf::File(read_file(path, budget).bytes()));
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> dynamic_texts(const std::string& path, std::initializer_list<uint64_t> tags) {
  return from_elf(path, [&](const elf::File& file) {
    std::vector<std::string> texts;
    const elf::Section* dynamic = file.find(SHT_DYNAMIC);
    for (const elf::DynamicEntry& entry :
         dynamic != nullptr ? read_dynamic(file, *dynamic) : std::vector<elf::DynamicEntry>()) {
      if (std::ranges::count(tags, entry.tag) > 0) texts.emplace_back(entry.text);
    }
    return texts;
  });
}

// Linkers define a symbol for each version too.
bool defines(const std::string& path, std::string_view name) {
  return from_elf(path, [&](const elf::File& file) {
    return std::ranges::any_of(elf::read_symbols(file, SHT_DYNSYM),
                               [&](const elf::Symbol& symbol) { return symbol.is_defined() && symbol.name == name; });
  });
}

std::vector<std::string> folders_searched(const Dossier& dossier, const std::string& needer) {
  std::vector<std::string> folders;
  std::vector<std::string> lists = dynamic_texts(needer, {DT_RPATH, DT_RUNPATH});
  lists.push_back(dossier.library_path);
  lists.emplace_back("/usr/local/lib:/usr/lib64:/usr/lib:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu");
  for (const std::string& list : lists) {
    for (const std::string_view folder : split(list, ":")) {
      const std::string origin(folder_of(needer));
      folders.push_back(
          joined(dossier.start_folder, replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin)));
    }
  }
  return folders;
}

}  // namespace

std::optional<HiddenLibrary> find_hidden_library(const Dossier& dossier, const std::string& needer,
                                                 std::string_view wanted) {
  const std::vector<std::string> folders = folders_searched(dossier, needer);
  for (const Dossier::Library& library : dossier.libraries) {
    for (const std::string& folder : folders) {
      const std::string other = joined(folder, std::string(base_name(library.path)));
      if (other != library.path && defines(other, wanted) && !defines(library.path, wanted))
        return HiddenLibrary{library.path, other};
    }
  }
  return {};
}

bool needs_symbol(const std::string& path, std::string_view name) {
  return from_elf(path, [&](const elf::File& file) {
    return std::ranges::count(elf::read_symbols(file, SHT_DYNSYM), name, &elf::Symbol::name) > 0;
  });
}

bool needs_library(const std::string& path, std::string_view name) {
  return std::ranges::count(dynamic_texts(path, {DT_NEEDED}), name) > 0;
}

}  // namespace binsmith::explain
