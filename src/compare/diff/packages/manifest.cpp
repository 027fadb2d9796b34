#include "diff/packages/manifest.h"

#include <map>

#include "archive/formats.h"
#include "base/digest.h"
#include "base/text.h"
#include "diff/evidence/proofs.h"
#include "diff/walk/pair_by_key.h"

namespace binsmith::diff {
namespace {

using archive::ListedFile;
using archive::Member;
using archive::MemberType;

bool is_link(const Member* member) { return member != nullptr && member->type == MemberType::symbolic_link; }

bool holds(const ListedFile& entry, const FileIndex& files) {
  const Member* member = files.find(entry.name);
  if (member == nullptr) return false;
  if (entry.digest.empty() && entry.size.empty()) return true;
  const auto describes = [&](const Member& file, bool checks_size) {
    const auto [size, digest] = files.measure(file, entry.digest.empty() ? "" : entry.algorithm);
    return digest == entry.digest && (!checks_size || entry.size.empty() || parse_number(entry.size) == size);
  };
  if (!is_link(member)) return describes(*member, true);
  // conda records the hash of what a link led to in the build, which for a -devel package is another package's file.
  // Builders disagree on the size, and some hash nothing or the link's own text.
  const Member* target = files.follow_links(member);
  return target == nullptr || entry.digest.empty() || describes(*target, false) ||
         hex_digest(entry.algorithm, "") == entry.digest || describes(*member, false);
}

bool same_file(const std::string& path, Both<const FileIndex*> files) {
  const auto members = files.map([&](const FileIndex* index) { return index->follow_links(index->find(path)); });
  if (members.a == nullptr || members.b == nullptr) return members.same();
  if (!members.a->stored.empty() && members.a->stored == members.b->stored) return true;
  return files.a->container().content(*members.a).bytes() == files.b->container().content(*members.b).bytes();
}

enum class Outcome : uint8_t {
  same,
  follows,
  respelled,
  link_elsewhere,
  patched_since,
  stale_in_a,
  stale_in_b,
  stale_in_both,
  hash_dropped,
  only_in_a,
  only_in_b,
  absent,
  outside,
  unreadable
};

// An installed wheel lists its scripts, which lie outside site-packages.
Outcome absence_of(const ListedFile& entry, const FileIndex& files) {
  return entry.name.starts_with("../") && files.container().format() != archive::listing_format ? Outcome::outside
                                                                                                : Outcome::absent;
}

Outcome judge_one_sided(const ListedFile& entry, Side side, Both<const FileIndex*> files) {
  if (files[other(side)]->find(entry.name) != nullptr) return side == Side::a ? Outcome::only_in_a : Outcome::only_in_b;
  if (files[side]->find(entry.name) == nullptr) return absence_of(entry, *files[side]);
  return holds(entry, *files[side]) ? Outcome::follows : side == Side::a ? Outcome::stale_in_a : Outcome::stale_in_b;
}

Outcome judge(Both<const ListedFile*> entries, Both<const FileIndex*> files) {
  if (entries.b == nullptr) return judge_one_sided(*entries.a, Side::a, files);
  if (entries.a == nullptr) return judge_one_sided(*entries.b, Side::b, files);
  const ListedFile& a = *entries.a;
  const ListedFile& b = *entries.b;
  const bool same_entry = a.digest == b.digest && a.size == b.size && a.algorithm == b.algorithm;
  if (same_entry && ((a.digest.empty() && a.size.empty()) || same_file(a.name, files))) return Outcome::same;
  const Both<const Member*> members = files.map([&](const FileIndex* index) { return index->find(a.name); });
  if (a.digest.empty() != b.digest.empty() && !members.all(is_link)) return Outcome::hash_dropped;
  if (members.a == nullptr && members.b == nullptr) return absence_of(a, *files.a);

  const Both<bool> held{holds(a, *files.a), holds(b, *files.b)};
  if (held.a != held.b) return held.a ? Outcome::stale_in_b : Outcome::stale_in_a;
  if (same_entry) return Outcome::same;
  if (!held.a) return Outcome::stale_in_both;
  if (members.all(is_link) && same_file(a.name, files)) return Outcome::link_elsewhere;
  return a.algorithm != b.algorithm && same_file(a.name, files) ? Outcome::respelled : Outcome::follows;
}

void report(Outcome outcome, const std::vector<std::string>& paths, bool files_may_be_absent, Difference& out) {
  const std::string which = some_of(paths);
  const auto mismatch = [&](std::string_view what) {
    out.add(Cause::manifest_mismatch, fmt::format("{}: {}", what, which));
  };
  switch (outcome) {
    case Outcome::follows: out.add_consequence(Cause::manifest, fmt::format("follows {}", which)); break;
    case Outcome::respelled:
      out.add(Cause::package_metadata, fmt::format("another hash algorithm for {}", which));
      break;
    case Outcome::link_elsewhere:
      out.add(Cause::package_metadata, fmt::format("another record of what the build found behind {}", which));
      break;
    case Outcome::patched_since:
      out.add(Cause::package_metadata, fmt::format("other hashes from before the builder patched {}", which));
      break;
    case Outcome::outside:
      out.add(Cause::text, fmt::format("lists files outside the input differently: {}", which));
      break;
    case Outcome::stale_in_a: mismatch("wrong hash or size in A"); break;
    case Outcome::stale_in_b: mismatch("wrong hash or size in B"); break;
    case Outcome::stale_in_both: mismatch("wrong hash or size in both"); break;
    case Outcome::hash_dropped: mismatch("a hash on one side only"); break;
    case Outcome::only_in_a: mismatch("packed, but not listed in B"); break;
    case Outcome::only_in_b: mismatch("packed, but not listed in A"); break;
    case Outcome::unreadable: out.add(Cause::not_compared, fmt::format("could not check the hash of {}", which)); break;
    case Outcome::absent:
      if (files_may_be_absent) {
        out.add(Cause::not_compared, fmt::format("listed differently, but not in the folder: {}", which),
                "put the listed files beside each list");
      } else {
        mismatch("listed differently, but not packed");
      }
      break;
    case Outcome::same: break;
  }
}

// What else an entry says about its file, such as the prefix that conda will replace in it.
void compare_attributes(const Scope& scope, const std::vector<Both<const ListedFile*>>& pairs, Difference& out) {
  std::vector<std::string> changes;
  const ListedFile* previous_in_b = nullptr;
  bool is_reordered = false;
  for (const auto& [a, b] : pairs) {
    if (a == nullptr || b == nullptr) continue;
    is_reordered |= previous_in_b != nullptr && b < previous_in_b;
    previous_in_b = b;
    if (a->rest == b->rest || add_proofs(prove_build_paths(scope, {a->rest, b->rest}), out)) continue;
    changes.push_back(fmt::format("{}: {}", a->name, change_text({a->rest, b->rest})));
  }
  if (!changes.empty()) out.add(Cause::text, some_of(changes, 1));
  if (is_reordered)
    out.add(Cause::member_order, "it lists the files in another order", "sort the list of files before writing it");
}

}  // namespace

void compare_manifests(const Scope& scope, const Both<Manifest>& manifests, Both<const FileIndex*> files,
                       Written written, Difference& out) {
  const std::vector<Both<const ListedFile*>> pairs = pair_by_key(manifests.a, manifests.b, &ListedFile::name);
  std::vector<Outcome> outcomes(pairs.size(), Outcome::unreadable);
  parallel_for(pairs.size(), [&](size_t index) {
    scope.clock().check_time();
    Difference reported_with_its_file;
    Outcome& outcome = outcomes[index];
    attempt(reported_with_its_file, [&] { outcome = judge(pairs[index], files); });
    const bool is_stale =
        outcome == Outcome::stale_in_a || outcome == Outcome::stale_in_b || outcome == Outcome::stale_in_both;
    if (is_stale && written == Written::before_patching) outcome = Outcome::patched_since;
  });

  std::map<Outcome, std::vector<std::string>> paths;
  for (size_t index = 0; index < pairs.size(); ++index) {
    if (outcomes[index] != Outcome::same)
      paths[outcomes[index]].push_back((pairs[index].a != nullptr ? pairs[index].a : pairs[index].b)->name);
  }
  for (auto& [outcome, list] : paths) {
    std::ranges::sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
    report(outcome, list, files.a->container().format() == archive::listing_format, out);
  }
  compare_attributes(scope, pairs, out);
}

}  // namespace binsmith::diff
