#include "diff/walk/debug_shelf.h"

#include <filesystem>

#include "archive/directory.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace binsmith::diff {
namespace {

using symbols::DebugFile;

// What Debian, Ubuntu, Fedora, Alpine and Arch call the debug package of this one.
std::vector<std::string> debug_package_names(std::string_view name) {
  const auto marked_before = [&](int fields, std::string_view mark) {
    size_t at = name.size();
    while (fields-- > 0 && at != std::string_view::npos) at = name.substr(0, at).rfind('-');
    return at == std::string_view::npos ? "" : fmt::format("{}{}{}", name.substr(0, at), mark, name.substr(at));
  };
  if (name.ends_with(".rpm")) return {marked_before(2, "-debuginfo")};
  if (name.ends_with(".apk")) return {marked_before(2, "-dbg")};
  if (contains(name, ".pkg.tar")) return {marked_before(3, "-debug")};
  if (!name.ends_with(".deb")) return {};
  const auto [package, rest] = cut(name.substr(0, name.size() - 4), '_');
  const std::string version = rest.empty() ? "" : fmt::format("_{}", rest);
  return {fmt::format("{}-dbgsym{}.deb", package, version), fmt::format("{}-dbgsym{}.ddeb", package, version),
          fmt::format("{}-dbg{}.deb", package, version)};
}

std::string_view base_name_of(const archive::Member* member) { return base_name(member->name); }

template <typename Step>
void if_readable(Step step) {
  try {
    step();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): names are a help, and no part of the verdict.
  }
}

}  // namespace

DebugShelf::DebugShelf(const Scope& outer, Both<const archive::Container*> containers)
    : job_(*outer.job), outer_(outer.debug_shelf), containers_(containers), holders_(outer.members) {}

DebugShelf::Store DebugShelf::open_package(Side side, Blob content) const {
  Store store{.item = std::make_unique<Item>(std::move(content), job_.budgets[side])};
  const archive::Container* container = store.item->unpacked().container();
  if (container != nullptr) store.package = recognise_package(*container, job_.budgets[side]);
  store.files = store.package.files != nullptr ? store.package.files : container;
  return store;
}

void DebugShelf::add_stores(Side side, std::vector<Store>& stores) const {
  Budget& budget = job_.budgets[side];
  const auto add_from_disk = [&](const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) stores.push_back(open_package(side, read_file(path, budget)));
    if (!std::filesystem::is_directory(path, ignored)) return;
    Store& store = stores.emplace_back(archive::open_directory(path, budget));
    store.files = store.folder.get();
  };
  if (containers_[side] == nullptr) {
    for (const std::string& place : job_.options.debug_places) if_readable([&] { add_from_disk(place); });
    return;
  }
  stores.push_back({.files = containers_[side]});
  const std::string_view path = holders_[side] != nullptr ? holders_[side]->name : job_.inputs[side];
  for (const std::string& name : debug_package_names(base_name(path))) {
    if (name.empty()) continue;
    if (holders_[side] == nullptr) if_readable([&] { add_from_disk(std::string(folder_of(path)) + name); });
    for (const DebugShelf* shelf = outer_; shelf != nullptr; shelf = shelf->outer_) {
      for (const Blob& package : shelf->files_named(side, name))
        if_readable([&] { stores.push_back(open_package(side, package)); });
    }
  }
}

const std::vector<DebugShelf::Store>& DebugShelf::stores(Side side) const {
  const std::scoped_lock lock(mutex_);
  if (stores_[side]) return *stores_[side];
  std::vector<Store> stores;
  add_stores(side, stores);
  std::erase_if(stores, [](const Store& store) { return store.files == nullptr; });
  for (Store& store : stores) {
    for (const archive::Member& member : store.files->members()) {
      if (member.type == archive::MemberType::file) store.by_base_name.push_back(&member);
    }
    std::ranges::stable_sort(store.by_base_name, {}, base_name_of);
  }
  return stores_[side].emplace(std::move(stores));
}

std::vector<Blob> DebugShelf::files_named(Side side, std::string_view name) const {
  std::vector<Blob> contents;
  for (const Store& store : stores(side)) {
    for (const archive::Member* member : std::ranges::equal_range(store.by_base_name, name, {}, base_name_of))
      if_readable([&] { contents.push_back(store.files->content(*member)); });
  }
  return contents;
}

std::optional<DebugFile> DebugShelf::find(Side side, std::span<const std::string> names, const Test& is_wanted) const {
  std::optional<DebugFile> found;
  for (const std::string& name : names) {
    for (const Blob& content : files_named(side, name)) {
      if_readable([&] {
        const elf::File file(content.bytes());
        if (is_wanted(file)) found = DebugFile{name, content, file};
      });
      if (found) return found;
    }
  }
  return outer_ != nullptr ? outer_->find(side, names, is_wanted) : std::nullopt;
}

std::optional<DebugFile> DebugShelf::debug_file_of(Side side, const elf::File& program, std::string_view name) const {
  std::optional<DebugFile> found;
  if_readable([&] {
    const Bytes id = symbols::build_id_of(program);
    const std::optional<symbols::DebugLink> link = symbols::debug_link_of(program);
    if (id.empty() && !link) return;
    std::vector<std::string> names = {to_hex(clamped(id, 1)) + ".debug", fmt::format("{}.debug", base_name(name))};
    if (link) names.emplace_back(link->name);
    names.emplace_back(base_name(name));  // A copy from before stripping.
    // Lines from another build would be wrong without a sign.
    found = find(side, names, [&](const elf::File& file) {
      const bool tells_more = symbols::has_debug_information(file) ||
                              (file.find(SHT_SYMTAB) != nullptr && program.find(SHT_SYMTAB) == nullptr);
      return tells_more && (id.empty() ? link->leads_to(file) : symbols::build_id_of(file) == id);
    });
    const std::array<std::string, 1> installed = {"/usr/lib/debug"};
    if (!found) found = symbols::find_debug_file(program, outer_ == nullptr ? job_.inputs[side] : "", installed);
  });
  return found;
}

std::optional<DebugFile> DebugShelf::shared_file_of(Side side, const elf::File& file) const {
  std::optional<DebugFile> found;
  if_readable([&] {
    const std::optional<symbols::SharedLink> link = symbols::shared_link_of(file);
    if (!link || link->id.empty()) return;
    const std::array names = {std::string(base_name(link->path)), to_hex(link->id.substr(1)) + ".debug"};
    found = find(side, names, [&](const elf::File& other) { return symbols::shared_id_of(other) == link->id; });
    const std::array<std::string, 1> installed = {"/usr/lib/debug"};
    if (!found) found = symbols::find_shared_debug_file(file, job_.inputs[side], installed);
  });
  return found;
}

}  // namespace binsmith::diff
