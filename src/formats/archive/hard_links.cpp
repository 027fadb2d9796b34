#include "archive/hard_links.h"

#include <fmt/core.h>

#include <algorithm>

namespace binsmith::archive {
namespace {

std::string access_of(const Container& container, const Member& member) {
  std::string access;
  for (const Field& field : container.fields_of(member)) {
    if (field.kind == FieldKind::access || field.kind == FieldKind::owner)
      access += fmt::format("{}={}\n", field.name, field.value);
  }
  return access;
}

}  // namespace

void HardLinks::finish(const Container& container) {
  for (const auto& [file, names] : groups_) {
    if (names.size() < 2) continue;
    std::string least = plain_path(names.front()->name);
    for (const Member* member : names) least = std::min(least, plain_path(member->name));
    // One file has one mode and one owner. If its names disagree, their order decides.
    const std::string first_access = access_of(container, *names.front());
    const bool agree =
        std::ranges::all_of(names, [&](const Member* member) { return access_of(container, *member) == first_access; });
    for (size_t place = 0; place < names.size(); ++place) {
      Member& member = *names[place];
      member.has_context = true;
      if (plain_path(member.name) != least) fields_[member.index].add(FieldKind::access, "hard link to", least);
      if (!agree) fields_[member.index].add(FieldKind::access, "place among links that disagree", place + 1);
    }
  }
}

void HardLinks::add_fields(const Member& member, Fields& fields) const {
  const auto found = fields_.find(member.index);
  if (found != fields_.end()) fields.insert(fields.end(), found->second.begin(), found->second.end());
}

}  // namespace binsmith::archive
