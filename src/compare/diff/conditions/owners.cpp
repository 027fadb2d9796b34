#include "diff/conditions/owners.h"

#include <map>

#include "base/text.h"

namespace binsmith::diff {
namespace {

// A user or a group. Unpackers go by the name if the system knows it, and otherwise by the id.
struct Account {
  std::string id;
  std::string name;

  auto operator<=>(const Account&) const = default;

  // People's ids start at 1000 on Linux and at 501 on macOS, and 65534 is nobody.
  bool is_person() const {
    const uint64_t number = parse_number(id).value_or(0);
    return number >= 500 && number != 65534;
  }
  bool is_service() const { return !id.empty() && id != "0" && !is_person(); }
};

struct Owner {
  Account user;
  Account group;

  auto operator<=>(const Owner&) const = default;
};

struct Ownership {
  Owner owner;              // Blank if none is recorded, or if the file is set-id and so its owner always counts.
  bool is_private = false;  // Its user or group may read or run it, and others may not.
};

Ownership ownership_of(const archive::Container& container, const archive::Member& member) {
  Ownership ownership;
  auto& [user, group] = ownership.owner;
  for (const auto& [kind, name, value] : container.fields_of(member)) {
    if (name == "mode") {
      const uint64_t mode = parse_number(cut(value, ' ').first, 8).value_or(0);
      ownership.is_private = ((mode >> 6 | mode >> 3) & ~mode & 05) != 0;
    }
    if (kind != archive::FieldKind::owner) continue;
    if (name == "uid") user.id = value;
    if (name == "gid") group.id = value;
    if (name == "user") user.name = value;
    if (name == "group") group.name = value;
    if (name.ends_with("uid:gid") && !value.empty()) std::tie(user.id, group.id) = cut(value, ':');
  }
  for (Account* account : {&user, &group}) {
    if (account->id == "0" && account->name == "root") account->name.clear();
  }
  return ownership;
}

// The members that have one owner in A and one in B.
struct Holding {
  size_t members = 0;
  bool has_private = false;
};

}  // namespace

bool Owners::judge() const {
  // These give every file to whoever unpacks it.
  if (!containers_.a->format().restores_owners || installer_ == Installer::conda) return true;

  std::map<std::pair<Owner, Owner>, Holding> holdings;
  size_t owned = 0;
  for (const MemberPair& pair : pairs_) {
    if (pair.members.a == nullptr || pair.members.b == nullptr) continue;
    Difference reported_with_the_member;
    attempt(reported_with_the_member, [&] {
      const auto [a, b] = for_both([&](Side side) { return ownership_of(*containers_[side], *pair.members[side]); });
      if (a.owner == Owner() && b.owner == Owner()) return;
      Holding& holding = holdings[{a.owner, b.owner}];
      ++holding.members;
      ++owned;
      holding.has_private |= a.is_private || b.is_private;
    });
  }

  const auto is_change = [](const auto& entry) { return entry.first.first != entry.first.second; };
  const auto changes = std::ranges::count_if(holdings, is_change);
  if (changes == 0) return true;
  // An image runs as one user, to whom it matters whose files they are.
  if (changes > 1 || installer_ == Installer::image_runtime) return false;
  const auto& [owners, holding] = *std::ranges::find_if(holdings, is_change);
  const auto& [from, to] = owners;
  if (holdings.contains({from, from}) || holdings.contains({to, to})) return false;

  // Beside other owners, and in what is installed with its owners, root and services were chosen on purpose.
  if (holdings.size() > 1 || installer_ == Installer::dpkg)
    return from.user.is_person() && to.user.is_person() && !holding.has_private && holding.members * 2 > owned;
  const Both<Account> changed =
      from.user != to.user ? Both<Account>{from.user, to.user} : Both<Account>{from.group, to.group};
  return !holding.has_private || (!changed.a.is_service() && !changed.b.is_service());
}

}  // namespace binsmith::diff
