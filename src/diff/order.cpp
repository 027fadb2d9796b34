#include "diff/order.h"

#include <filesystem>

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
  // With a slash at its end, a path sorts right before whatever lies beneath it.
  std::vector<std::pair<std::string, const Member*>> targets;
  for (const Member& member : container.members()) {
    const std::string path = contains(member.name, "..")
                                 ? std::filesystem::path("/" + std::string(member.name)).lexically_normal().native()
                                 : std::string(member.name);
    targets.emplace_back(archive::plain_path("./" + path) + '/', &member);
  }
  std::ranges::stable_sort(targets, {}, [](const auto& target) { return std::string_view(target.first); });
  const Member* obstacle = nullptr;  // What is no directory, at the previous target.
  for (size_t at = 0; at + 1 < targets.size(); ++at) {
    const auto& [target, member] = targets[at];
    const auto& [next_target, next] = targets[at + 1];
    if (member->type != archive::MemberType::directory) obstacle = member;
    if (next_target == target) {
      if (archive::plain_path(member->name) == archive::plain_path(next->name)) continue;
      return fmt::format("{} and {} unpack to the same file", member->name, next->name);
    }
    if (obstacle != nullptr && next_target.starts_with(target)) {
      return fmt::format("{} is unpacked through the {} {}", next->name, name_of(obstacle->type), obstacle->name);
    }
    obstacle = nullptr;
  }
  return "";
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
