#include "symbols/debug_file.h"

#include <libdeflate.h>

#include <filesystem>

#include "base/error.h"
#include "base/leb128.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "base/writer.h"
#include "dwarf/sections.h"
#include "elf/address_map.h"
#include "elf/tables.h"

namespace binsmith::symbols {
namespace {

template <typename Test>
std::optional<DebugFile> open_if(const std::string& path, Test is_wanted) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};  // Opening a pipe would block.
  try {
    Budget budget;
    const Blob content = read_file(path, budget);
    DebugFile found{path, content, elf::File(content.bytes())};
    if (is_wanted(found.file)) return found;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what cannot be read cannot be verified.
  }
  return {};
}

std::optional<DebugFile> by_build_id(Bytes id, std::span<const std::string> roots) {
  if (id.size() < 2) return {};
  for (const std::string& root : roots) {
    const std::string path =
        fmt::format("{}/.build-id/{}/{}.debug", root, to_hex(id.substr(0, 1)), to_hex(id.substr(1)));
    if (auto found = open_if(path, [&](const elf::File& other) { return build_id_of(other) == id; })) return found;
  }
  return {};
}

std::optional<DebugFile> by_link(const elf::File& file, const std::string& path, std::span<const std::string> roots) {
  const std::optional<DebugLink> link = debug_link_of(file);
  if (!link) return {};
  std::error_code error;
  const std::string folder = std::filesystem::canonical(path, error).parent_path();
  if (error) return {};
  std::vector<std::string> folders = {folder, folder + "/.debug"};
  for (const std::string& root : roots) folders.insert(folders.end(), {root + folder, root});

  const auto has_checksum = [&](const elf::File& other) { return link->leads_to(other); };
  for (const std::string& candidate : folders) {
    if (auto found = open_if(fmt::format("{}/{}", candidate, link->name), has_checksum)) return found;
  }
  return {};
}

// DWARF 5, section 7.3.6. Both the shared file and those that use it have one.
struct Supplement {
  bool is_shared_file = false;
  SharedLink link;
};

std::optional<Supplement> supplement_of(const elf::File& file) {
  const Blob content = dwarf::read_debug_section(file, "sup");
  if (content.size() == 0) return {};
  Reader in = file.reader(content.bytes(), ".debug_sup");
  if (in.u16() != 5) in.fail("its version is unknown");
  return Supplement{in.u8() != 0, {std::string(in.c_string()), std::string(in.take(read_leb128(in), "the checksum"))}};
}

}  // namespace

std::optional<DebugLink> debug_link_of(const elf::File& file) {
  const elf::Section* link = file.find(".gnu_debuglink");
  if (link == nullptr) link = file.find(elf::old_debug_link_section);
  if (link == nullptr || link->bytes.empty()) return {};
  Reader in = file.reader(link->bytes, ".gnu_debuglink");
  const std::string_view name = base_name(in.c_string());
  in.align(4);
  return DebugLink{name, in.u32()};
}

std::string debug_link_to(std::string_view name, Bytes debug_file) {
  std::string link(name);
  link.resize(aligned_up(link.size() + 1, 4));
  append_raw(link, libdeflate_crc32(0, debug_file.data(), debug_file.size()));
  return link;
}

bool DebugLink::leads_to(const elf::File& file) const {
  return libdeflate_crc32(0, file.bytes().data(), file.bytes().size()) == checksum;
}

std::string shared_id_of(const elf::File& file) {
  const std::optional<Supplement> supplement = supplement_of(file);
  return supplement && supplement->is_shared_file ? supplement->link.id : std::string(build_id_of(file));
}

Bytes build_id_of(const elf::File& file) {
  for (const elf::Section& section : file.sections()) {
    // In a file that dwz shares out, nothing is loaded.
    if (section.type != SHT_NOTE || (!section.is_loaded() && section.name != ".note.gnu.build-id")) continue;
    for (const elf::Note& note : read_notes(file, section)) {
      if (note.is_build_id()) return note.payload;
    }
  }
  return {};
}

bool has_debug_information(const elf::File& file) {
  return file.find(".debug_info") != nullptr || file.find(".zdebug_info") != nullptr;
}

std::optional<DebugFile> find_debug_file(const elf::File& file, const std::string& path,
                                         std::span<const std::string> roots) {
  auto found = by_build_id(build_id_of(file), roots);
  return found ? std::move(found) : by_link(file, path, roots);
}

std::optional<SharedLink> shared_link_of(const elf::File& file) {
  if (const std::optional<Supplement> supplement = supplement_of(file))
    return supplement->is_shared_file ? std::nullopt : std::optional(supplement->link);
  const elf::Section* link = file.find(".gnu_debugaltlink");
  if (link == nullptr) return {};
  Reader in = file.reader(link->bytes, ".gnu_debugaltlink");
  return SharedLink{std::string(in.c_string()), std::string(in.rest())};
}

std::optional<DebugFile> find_shared_debug_file(const elf::File& file, const std::string& path,
                                                std::span<const std::string> roots) {
  const std::optional<SharedLink> link = shared_link_of(file);
  if (!link) return {};
  const std::string_view name = link->path;
  if (link->id.empty()) throw FormatError("the link to {} has no build-id or checksum", name);

  // A package that was unpacked and not installed has its /usr/lib/debug at one of the roots.
  constexpr std::string_view installed = "/usr/lib/debug";
  std::error_code ignored;
  std::vector<std::string> candidates = {std::filesystem::canonical(path, ignored).parent_path() / name};
  if (name.starts_with(installed)) {
    for (const std::string& root : roots)
      candidates.push_back(fmt::format("{}{}", root, name.substr(installed.size())));
  }
  for (const std::string& candidate : candidates) {
    if (auto found = open_if(candidate, [&](const elf::File& other) { return shared_id_of(other) == link->id; }))
      return found;
  }
  return by_build_id(link->id, roots);
}

}  // namespace binsmith::symbols
