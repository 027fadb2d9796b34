// Compares the members of two structs, classes or unions.
#include "abi/details.h"
#include "abi/layout.h"
#include "base/error.h"
#include "base/text.h"

namespace binsmith::abi {
namespace {

// Room that a library keeps for later, and that callers leave alone.
bool is_reserved(const Member& member) {
  const std::string name = lower_case(trim(member.name, "_0123456789"));
  return member.kind == Member::Kind::data && (contains(name, "reserved") || contains(name, "unused") ||
                                               name.ends_with("spare") || is_among(name, {"pad", "padding"}));
}

bool is_counted_in_bits(const Member& member) { return member.bit_size != 0 || member.bit_offset % 8 != 0; }

class MemberComparer {
 public:
  MemberComparer(const Layout& before, const Layout& after, const CompoundPair& pair, const Route& route,
                 Matcher& matcher)
      : before_(before.members), after_(after.members), pair_(pair), route_(route), matcher_(matcher) {}

  Details compare() {
    pair_members();
    std::vector<bool> is_kept(before_.size());
    for (size_t i = 0; i < after_.size(); ++i) {
      if (origins_[i] == none) {
        note_added(after_[i]);
      } else {
        is_kept[origins_[i]] = true;
        compare_pair(before_[origins_[i]], after_[i]);
      }
    }
    for (size_t i = 0; i < before_.size(); ++i) {
      if (!is_kept[i]) note_removed(before_[i]);
    }
    return std::move(details_);
  }

  // Whether moves may be only the echo of a change in a member's own type, which is reported there.
  bool has_resized_member_in_same_order() const { return has_resized_member_ && std::ranges::is_sorted(origins_); }

 private:
  static constexpr size_t none = SIZE_MAX;

  // By name, and then what is left by place and type.
  void pair_members() {
    std::multimap<std::string_view, size_t> by_name;
    for (size_t i = 0; i < before_.size(); ++i) by_name.emplace(before_[i].name, i);
    for (const Member& member : after_) {
      const auto found = by_name.lower_bound(member.name);
      const bool is_there =
          found != by_name.end() && found->first == member.name && before_[found->second].kind == member.kind;
      origins_.push_back(is_there ? by_name.extract(found).mapped() : none);
    }

    std::multimap<uint64_t, size_t> by_place;
    for (const auto& [name, index] : by_name) by_place.emplace(before_[index].bit_offset, index);
    Route test = route_;
    test.is_only_a_test = true;
    for (size_t i = 0; i < after_.size(); ++i) {
      if (origins_[i] != none) continue;
      const Member& now = after_[i];
      const auto [first, last] = by_place.equal_range(now.bit_offset);
      const auto found = std::find_if(first, last, [&](const auto& candidate) {
        const Member& old = before_[candidate.second];
        return old.kind == now.kind && old.bit_size == now.bit_size &&
               matcher_.match(old.type, now.type, test) != Harm::breaking;
      });
      if (found != last) origins_[i] = by_place.extract(found).mapped();
    }
  }

  void note_added(const Member& member) {
    std::string text = describe(member) + " added";
    if (member.kind != Member::Kind::virtual_base && pair_.after->entry.tag() != dwarf::Tag::union_type) {
      text += is_counted_in_bits(member) ? fmt::format(" at bit {}", member.bit_offset)
                                         : fmt::format(" at offset {}", member.bit_offset / 8);
    }
    // By itself it only fills padding. Whatever it displaces says so.
    details_.push_back({text, member.kind == Member::Kind::virtual_base});
  }

  void note_removed(const Member& member) {
    if (!inherited_) {
      inherited_.emplace();
      for (const Member& now : inherited_members_of(after_, matcher_.after())) inherited_->emplace(now.name, now);
    }
    const auto now = inherited_->find(member.name);
    const bool is_inherited = now != inherited_->end() && now->second.bit_offset == member.bit_offset &&
                              now->second.bit_size == member.bit_size &&
                              matcher_.match(member.type, now->second.type, route_) != Harm::breaking;
    if (is_inherited) {
      details_.push_back({member.name + " now inherited", false, true});
    } else {
      details_.push_back({describe(member) + " removed", !is_reserved(member)});
    }
  }

  void compare_pair(const Member& old, const Member& now) {
    const bool matters = !is_reserved(old);
    if (old.name != now.name)
      details_.push_back(
          {fmt::format("{}{} renamed to {}", old.kind == Member::Kind::data ? "" : "base ", old.name, now.name)});

    const std::string label = fmt::format("{}.{}", elide_start(pair_.after->name, 60), now.name);
    Route route = route_;
    route.label = label;
    if (const Harm harm = matcher_.match(old.type, now.type, route); harm != Harm::none) {
      details_.push_back({fmt::format("{} retyped {}", now.name, spell_change(old.type, now.type, route.user->is_c)),
                          matters && harm == Harm::breaking, !matters});
    } else if (!has_resized_member_) {
      const uint64_t old_size = matcher_.before().size_of(old.type);
      const uint64_t new_size = matcher_.after().size_of(now.type);
      has_resized_member_ = old_size != new_size && old_size != 0 && new_size != 0;
    }
    if (old.bit_size != now.bit_size) {
      details_.push_back({fmt::format("{} {} → {} bits wide", now.name, width_of(old, matcher_.before()),
                                      width_of(now, matcher_.after())),
                          matters, !matters});
    }
    if (old.bit_offset != now.bit_offset) {
      details_.push_back({is_counted_in_bits(old) || is_counted_in_bits(now)
                              ? fmt::format("{} moved bit {} → {}", now.name, old.bit_offset, now.bit_offset)
                              : fmt::format("{} moved {} → {}", now.name, old.bit_offset / 8, now.bit_offset / 8),
                          matters, true});
    }
  }

  static uint64_t width_of(const Member& member, Build& build) {
    return member.bit_size != 0 ? member.bit_size : 8 * build.size_of(member.type);
  }

  std::string describe(const Member& member) const {
    if (member.kind == Member::Kind::vtable_pointer) return member.name;
    if (member.kind == Member::Kind::base) return "base " + member.name;
    if (member.kind == Member::Kind::virtual_base) return "virtual base " + member.name;
    std::string text = spell(member.type, route_.user->is_c, member.name);
    if (text.size() > member.name.size() + 32 || contains(text, "{unnamed")) text = member.name;
    return "member " + text + (member.bit_size != 0 ? fmt::format(":{}", member.bit_size) : "");
  }

  const std::vector<Member>& before_;
  const std::vector<Member>& after_;
  const CompoundPair& pair_;
  const Route& route_;
  Matcher& matcher_;
  std::vector<size_t> origins_;  // For each new member, the old one.
  std::optional<std::map<std::string, Member>> inherited_;
  bool has_resized_member_ = false;
  Details details_;
};

// GCC repeats on a struct the alignment that a member's type asks for, and Clang does not. So only the outcome counts.
void compare_alignment(const Layout& before, const Layout& after, Matcher& matcher, Details& details) {
  if (before.stated_alignment == after.stated_alignment) return;
  const uint64_t natural = natural_alignment_of(before, matcher.before());
  if (natural != natural_alignment_of(after, matcher.after())) return;
  const uint64_t old = std::max(natural, before.stated_alignment);
  const uint64_t now = std::max(natural, after.stated_alignment);
  if (old != now) details.push_back({fmt::format("alignment {} → {}", old, now), true});
}

}  // namespace

std::optional<Details> compare_records(const CompoundPair& pair, Matcher& matcher) {
  const Route route{.user = pair.user,
                    .exposure = pair.exposure == Exposure::perhaps_opaque ? Exposure::inside_opaque : pair.exposure};
  // Each release of libstdc++ rearranges its classes within their bytes. But a vector's elements are the library's.
  if (pair.before->home == Home::system_header && pair.after->home == Home::system_header) {
    matcher.match_template_arguments(*pair.before, *pair.after, route.through_pointer());
    return Details();
  }
  const Layout before = layout_of(*pair.before, matcher.before());
  const Layout after = layout_of(*pair.after, matcher.after());
  MemberComparer members(before, after, pair, route, matcher);
  Details details = members.compare();
  compare_virtual_functions(before, after, route, matcher, details);
  compare_alignment(before, after, matcher, details);
  if (members.has_resized_member_in_same_order() && std::ranges::all_of(details, &Detail::is_consequence)) return {};
  return details;
}

}  // namespace binsmith::abi
