#include "diff/order.h"

#include <filesystem>
#include <unordered_map>

#include "base/text.h"
#include "diff/properties.h"
#include "diff/unified.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Format;
using archive::Member;

// Why unpacking in another order could give other files; empty if it cannot. Members with one plain path need no
// mention, as they pair in the order in which they overwrite each other.
std::string order_hazard(const Container& container) {
  std::unordered_map<std::string, const Member*> at_target;
  for (const Member& member : container.members()) {
    const std::string path = archive::plain_path(member.name);
    const bool is_odd = path.starts_with('/') || contains(path, "..");
    const std::string target =
        is_odd ? archive::plain_path(std::filesystem::path("/" + path).lexically_normal().relative_path().native())
               : path;
    const auto [entry, is_new] = at_target.try_emplace(target, &member);
    if (is_new) continue;
    if (archive::plain_path(entry->second->name) != path)
      return fmt::format("{} and {} unpack to the same file", entry->second->name, member.name);
    if (member.type != archive::MemberType::directory) entry->second = &member;
  }
  std::string hazard;
  for (const auto& [target, member] : at_target) {
    for (size_t slash = target.find('/'); slash < 4096; slash = target.find('/', slash + 1)) {
      const auto above = at_target.find(target.substr(0, slash));
      if (above == at_target.end() || above->second->type == archive::MemberType::directory) continue;
      const std::string found =
          fmt::format("{} is unpacked through the {} {}", target, name_of(above->second->type), above->first);
      hazard = hazard.empty() ? found : std::min(hazard, found);
    }
  }
  return hazard;
}

std::string listing(const Container& container) {
  std::string names;
  for (const Member& member : container.members()) names += printable(member.name) + '\n';
  return names;
}

}  // namespace

void compare_order(const Scope& scope, Both<const Container*> containers, Package::Kind package,
                   const std::vector<MemberPair>& pairs, Difference& out) {
  if (!containers.all([](const Container* container) {
        return container->format() != Format::directory && container->format() != Format::listing;
      }))
    return;
  const MemberPair* previous = nullptr;
  for (const MemberPair& pair : pairs) {
    // A new name may rightly sort elsewhere.
    if (pair.members.a == nullptr || pair.members.b == nullptr) continue;
    if (pair.by == MemberPair::By::likeness || (pair.by == MemberPair::By::role && package == Package::Kind::image))
      continue;
    if (previous == nullptr || previous->members.b->index < pair.members.b->index) {
      previous = &pair;
      continue;
    }
    const std::string swap =
        fmt::format("{} comes before {} in A, and after it in B", previous->members.a->name, pair.members.a->name);
    const std::string hazard =
        package == Package::Kind::deb ? "dpkg needs them in one order" : order_hazard(*containers.a);
    const std::string_view fix = fix_for(Cause::member_order, containers.a->format());
    if (hazard.empty()) {
      out.add(Cause::member_order, swap, fix);
    } else {
      out.add(Cause::data, fmt::format("the order of members matters, as {}: {}", hazard, swap),
              fix.empty() ? info(Cause::member_order).fix : fix);
    }
    if (scope.options().wants_detail)
      out.add_view("order of members", unified_diff(scope, {listing(*containers.a), listing(*containers.b)}));
    return;
  }
}

}  // namespace binsmith::diff
