#include "diff/walk/privileges.h"

#include <sys/stat.h>

#include "base/text.h"

namespace binsmith::diff {
namespace {

struct Privileges {
  uint64_t mode = 0;
  std::string capabilities;
  std::string owner;  // Only of a set-id file.
};

Privileges privileges_of(const archive::Container& container, const archive::Member* member) {
  Privileges found;
  if (member == nullptr) return found;
  for (const archive::Field& field : container.fields_of(*member)) {
    if (field.kind != archive::FieldKind::access) continue;
    if (field.name.ends_with("mode")) found.mode |= parse_number(field.value, 8).value_or(0);
    if (is_among(field.name, {"uid", "gid", "uname", "gname", "owner", "user", "group"}))
      found.owner += field.value + ':';
    if (field.name.ends_with("capabilities") || field.name.ends_with("security.capability"))
      found.capabilities += field.value;
  }
  return found;
}

}  // namespace

void review_privileges(Both<const archive::Container*> containers, Both<const archive::Member*> members,
                       Difference& out) {
  if (members.b == nullptr || members.b->type != archive::MemberType::file) return;
  const auto [before, after] = for_both([&](Side side) { return privileges_of(*containers[side], members[side]); });
  const uint64_t gained = after.mode & ~before.mode;
  std::vector<std::string> powers;
  if ((gained & S_ISUID) != 0) powers.emplace_back("set-uid");
  if ((gained & S_ISGID) != 0) powers.emplace_back("set-gid");
  if (powers.empty() && (after.mode & (S_ISUID | S_ISGID)) != 0 && after.owner != before.owner)
    powers.emplace_back("set-id for another owner");
  // Many packers give every file such a mode, and leave the rest to the umask.
  if ((gained & S_IWOTH) != 0 && before.mode != 0) powers.emplace_back("writable by everyone");
  if (!after.capabilities.empty() && after.capabilities != before.capabilities)
    powers.emplace_back(before.capabilities.empty() ? "given capabilities" : "given other capabilities");
  if (!powers.empty())
    out.alerts.push_back({Alert::Topic::privilege, true,
                          fmt::format("{} {}", members.a == nullptr ? "is new, and" : "is now", some_of(powers, 4))});
}

}  // namespace binsmith::diff
