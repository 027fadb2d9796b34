#include "diff/conditions/digest_lists.h"

#include <re2/re2.h>

#include <map>

#include "base/digest.h"
#include "base/text.h"
#include "diff/conditions/digest_text.h"
#include "diff/conditions/signatures.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Member;
using Members = Both<const Member*>;
using Algorithms = std::set<std::string_view>;

// Of a member whose name does not suggest a list.
constexpr size_t largest_searched = MiB;

bool is_file(const Member* member) { return member != nullptr && member->type == archive::MemberType::file; }

// Each pair of files once, however many hard links lead to it.
std::vector<Members> distinct_files(const std::vector<MemberPair>& pairs, bool MemberPair::* condition = nullptr) {
  std::vector<Members> files;
  std::set<std::pair<const char*, const char*>> seen;
  for (const MemberPair& pair : pairs) {
    if (!pair.members.all(is_file) || (condition != nullptr && !(pair.*condition))) continue;
    const auto [a, b] = pair.members;
    if (a->stored.empty() || b->stored.empty() || seen.emplace(a->stored.data(), b->stored.data()).second)
      files.push_back(pair.members);
  }
  return files;
}

// Such as SHA256SUMS, checksums.txt and demo.tar.b2.
bool is_named_for_sums(std::string_view path) {
  static const RE2 name(R"((?i)(?:\d|check|ck|\b)sums?\b|\.(?:md5|sha\d*|sha3-\d+|b[23]|blake\w+|sfv|crc\d*|xxh\d*)$)",
                        RE2::Latin1);
  return RE2::PartialMatch(base_name(path), name);
}

bool may_be_list(std::string_view path) {
  static const RE2 name(
      R"((?i)hash|digest|manifest|integrity|index|mtree|lock\b|^(?:Packages|Sources)\b|\.(?:json|xml|ya?ml|txt)\b)",
      RE2::Latin1);
  return is_named_for_sums(path) || RE2::PartialMatch(base_name(path), name);
}

// Empty if it is not worth searching.
Blob text_of(const Container& container, const Member& member, Budget& budget) {
  if (contains(member.name, "__pycache__/") && member.name.ends_with(".pyc")) return {};  // Its source is searched.
  if (member.stored.size() > largest_searched && !may_be_list(member.name)) return {};
  Blob content = container.content(member);
  const bool is_compressed = archive::compression_of(content.bytes()) != archive::uncompressed;
  if ((is_compressed || content.size() > largest_searched) && !may_be_list(member.name)) return {};
  return is_compressed ? archive::open_stream(content.bytes(), budget).value_or(archive::Stream()).content : content;
}

struct Hashed {
  std::string path;
  Both<std::string> digests;
};

std::vector<Hashed> hash_all(const Scope& scope, Both<const Container*> containers, const std::vector<Members>& files,
                             const Algorithms& algorithms) {
  std::vector<Hashed> hashed(files.size() * algorithms.size());
  if (hashed.empty()) return hashed;
  parallel_for(files.size() * 2, [&](size_t task) {
    scope.clock().check_time();
    const auto side = static_cast<Side>(task % 2);
    const Member* member = files[task / 2][side];
    const Blob content = containers[side]->content(*member);
    size_t at = task / 2 * algorithms.size();
    for (const std::string_view algorithm : algorithms) {
      if (side == Side::a) hashed[at].path = archive::plain_path(member->name);
      hashed[at++].digests[side] = hex_digest(algorithm, content.bytes()).value_or("");
    }
  });
  return hashed;
}

// Adds what differs within a member that is compressed or is an archive, to any depth.
void hash_within(const Scope& scope, const Both<Blob>& contents, const std::string& path, const Algorithms& algorithms,
                 std::vector<Hashed>& hashed) {
  const auto add = [&](const Both<Blob>& inner, const std::string& inner_path) {
    if (inner.map(&Blob::bytes).same()) return;
    scope.clock().check_time();
    for (const std::string_view algorithm : algorithms) {
      hashed.push_back(
          {inner_path, inner.map([&](const Blob& blob) { return hex_digest(algorithm, blob.bytes()).value_or(""); })});
    }
    hash_within(scope, inner, inner_path, algorithms, hashed);
  };
  Item a(contents.a, scope.budget(Side::a));
  Item b(contents.b, scope.budget(Side::b));
  if (a.stream() != nullptr || b.stream() != nullptr) add({a.unpacked().blob(), b.unpacked().blob()}, path);
  const Both<const Container*> containers{a.container(), b.container()};
  if (containers.a == nullptr || containers.b == nullptr) return;
  for (const Members& members : distinct_files(pair_members(containers, {}, scope.clock()))) {
    if (members.a->stored.empty() ? containers.a->stores_alike(*members.a, *containers.b, *members.b)
                                  : members.a->stored == members.b->stored)
      continue;
    const Both<Blob> inner = for_both([&](Side side) { return containers[side]->content(*members[side]); });
    if (!inner.map(&Blob::bytes).same()) add(inner, fmt::format("{}/{}", path, archive::plain_path(members.a->name)));
  }
}

void add_code_directory_hashes(const Scope& scope, Both<const Container*> containers, const Members& members,
                               std::vector<Hashed>& hashed) {
  const auto hashes = for_both(
      [&](Side side) { return code_directory_hashes(containers[side]->content(*members[side]), scope.budget(side)); });
  for (size_t at = 0; at < std::min(hashes.a.size(), hashes.b.size()); ++at)
    hashed.push_back({archive::plain_path(members.a->name), {hashes.a[at], hashes.b[at]}});
}

// Empty unless the two texts are the same but for digests. A list that signs itself may not change even so.
std::vector<Both<std::string>> changed_digests(Both<Bytes> texts, Algorithms& algorithms) {
  static const RE2 signature(R"((?i)signature|"sig"|untrusted comment:)", RE2::Latin1);
  if (texts.a.size() != texts.b.size() || RE2::PartialMatch(texts.a, signature)) return {};
  const Both<std::vector<SpelledDigest>> digests = texts.map(find_digests);
  if (digests.a.size() != digests.b.size()) return {};
  std::string rewritten(texts.a);
  std::vector<Both<std::string>> changes;
  Algorithms used;
  for (size_t at = 0; at < digests.a.size(); ++at) {
    const SpelledDigest& a = digests.a[at];
    const SpelledDigest& b = digests.b[at];
    if (a.hex == b.hex || a.spelling.size() != b.spelling.size()) continue;
    std::ranges::copy(b.spelling, rewritten.begin() + (a.spelling.data() - texts.a.data()));
    changes.push_back({a.hex, b.hex});
    used.insert(a.algorithm);
  }
  if (rewritten != texts.b) return {};
  algorithms.merge(used);
  return changes;
}

// The members whose digests changed so. Empty unless every change is one of a member, and of all its copies, since a
// list may mean any of them.
std::vector<std::string> members_behind(const std::vector<Both<std::string>>& changes,
                                        const std::multimap<std::string_view, const Hashed*>& by_digest) {
  std::set<std::string> names;
  for (const Both<std::string>& change : changes) {
    for (const Side side : sides) {
      const auto [first, last] = by_digest.equal_range(change[side]);
      const auto agrees = [&](const auto& entry) {
        return entry.second->digests.a == change.a && entry.second->digests.b == change.b;
      };
      if (first == last || !std::all_of(first, last, agrees)) return {};
      names.insert(first->second->path);
    }
  }
  return {names.begin(), names.end()};
}

struct List {
  Both<const Container*> containers;
  Members members;
  std::vector<std::pair<std::string_view, std::string>> digests_in_a;  // Each after its algorithm.
};

std::vector<List> lists_among(const Scope& scope, Both<const Container*> containers,
                              const std::vector<MemberPair>& pairs) {
  std::vector<List> lists;
  for (const Members& members : distinct_files(pairs, &MemberPair::is_ordinary)) lists.push_back({containers, members});
  // A .deb keeps its lists and scripts in another tarball than its files.
  if (scope.package == nullptr || !scope.package->a.is(deb_package)) return lists;
  const Both<const Container*> records = scope.package->map(&Package::records);
  if (scope.package->a.files != containers.a || records.a == nullptr || records.b == nullptr) return lists;
  for (const Members& members : distinct_files(pair_members(records, {}, scope.clock()))) {
    if (base_name(members.a->name) != "md5sums") lists.push_back({records, members});
  }
  return lists;
}

// The changed members for which a list holds, on both sides, the digest that is right on one.
std::set<std::string> stale_entries(const List& list, const std::map<std::string_view, const Hashed*>& by_digest,
                                    Budget& budget) {
  std::map<std::string_view, const Hashed*> held;
  for (const auto& [algorithm, digest] : list.digests_in_a) {
    if (const auto found = by_digest.find(digest); found != by_digest.end()) held.insert(*found);
  }
  std::set<std::string> stale;
  if (held.empty()) return stale;
  const Blob text = text_of(*list.containers.b, *list.members.b, budget);
  for (const Bytes place : {text.bytes(), list.members.b->name}) {
    for (const SpelledDigest& digest : find_digests(place)) {
      const auto found = held.find(digest.hex);
      if (found == held.end()) continue;
      stale.insert(fmt::format("{} in {}", found->second->path, found->second->digests.a == digest.hex ? "B" : "A"));
    }
  }
  return stale;
}

// For sums that we cannot recompute, such as BLAKE2 and CRCs: the members that an unchanged list names.
std::set<std::string> named_entries(const List& list, const std::set<std::string>& changed, const Scope& scope) {
  std::set<std::string> named;
  if (!is_named_for_sums(list.members.a->name)) return named;
  const auto texts =
      for_both([&](Side side) { return text_of(*list.containers[side], *list.members[side], scope.budget(side)); });
  const auto consider = [&](std::string_view name) {
    if (std::string path = archive::plain_path(name); changed.contains(path)) named.insert(std::move(path));
  };
  const std::string_view own = list.members.a->name;
  if (texts.map(&Blob::bytes).same()) consider(own.substr(0, own.rfind('.')));
  const std::vector<std::string_view> in_b = split(texts.b.bytes(), "\r\n");
  const std::set<std::string_view> lines_of_b(in_b.begin(), in_b.end());
  for (const std::string_view line : split(texts.a.bytes(), "\r\n")) {
    if (!lines_of_b.contains(line)) continue;
    std::vector<std::string_view> names = split(line, " \t*()");
    names.push_back(trim(cut(line, ' ').second, " *"));
    for (const std::string_view name : names) consider(fmt::format("{}{}", folder_of(own), name));
  }
  return named;
}

std::set<std::string> changed_paths(const std::vector<MemberPair>& pairs) {
  std::set<std::string> paths;
  for (const MemberPair& pair : pairs) {
    if (pair.has_other_content) paths.insert(archive::plain_path(pair.members.a->name));
  }
  return paths;
}

}  // namespace

void explain_changed_digests(const Scope& scope, Both<const Container*> containers,
                             const std::vector<MemberPair>& pairs, std::vector<std::unique_ptr<Difference>>& results) {
  const auto is_text = [](const Finding& finding) { return finding.cause == Cause::text; };
  std::map<Finding*, std::vector<Both<std::string>>> changes;
  Algorithms algorithms;
  Difference reported_with_its_member;
  attempt(reported_with_its_member, [&] {
    for (size_t at = 0; at < pairs.size(); ++at) {
      const MemberPair& pair = pairs[at];
      if (!pair.has_other_content || !pair.is_ordinary || !results[at] ||
          std::ranges::count_if(results[at]->findings, is_text) != 1 || !may_be_list(pair.members.a->name))
        continue;
      const auto texts =
          for_both([&](Side side) { return text_of(*containers[side], *pair.members[side], scope.budget(side)); });
      changes[&*std::ranges::find_if(results[at]->findings, is_text)] =
          changed_digests(texts.map(&Blob::bytes), algorithms);
    }
    if (algorithms.empty()) return;
    const std::vector<Hashed> hashed = hash_all(scope, containers, distinct_files(pairs), algorithms);
    std::multimap<std::string_view, const Hashed*> by_digest;
    for (const Hashed& file : hashed) by_digest.insert({{file.digests.a, &file}, {file.digests.b, &file}});
    for (const auto& [finding, digests] : changes) {
      const std::vector<std::string> names = members_behind(digests, by_digest);
      if (!names.empty()) *finding = {Cause::manifest, Role::follows, fmt::format("follows {}", some_of(names))};
    }
  });
}

void find_stale_digests(const Scope& scope, Both<const Container*> containers, const std::vector<MemberPair>& pairs,
                        Difference& out) {
  if (out.has_substantive_reason(scope.options().ignored)) return;
  const std::set<std::string> paths = changed_paths(pairs);
  if (paths.empty()) return;
  const std::vector<Members> changed = distinct_files(pairs, &MemberPair::has_other_content);

  std::vector<List> lists = lists_among(scope, containers, pairs);
  parallel_for(lists.size(), [&](size_t at) {
    scope.clock().check_time();
    List& list = lists[at];
    Difference failure;
    Blob text;
    attempt(failure, [&] { text = text_of(*list.containers.a, *list.members.a, scope.budget(Side::a)); });
    // A member that is damaged alike on both sides is no list to anyone.
    if (failure.any([](const Finding& finding) { return finding.cause == Cause::not_compared; }))
      throw Error("could not search {} for hashes: {}", list.members.a->name, failure.findings.front().summary);
    for (const Bytes place : {text.bytes(), list.members.a->name}) {
      for (SpelledDigest& digest : find_digests(place))
        list.digests_in_a.emplace_back(digest.algorithm, std::move(digest.hex));
    }
  });
  Algorithms algorithms;
  for (const List& list : lists) {
    for (const auto& [algorithm, digest] : list.digests_in_a) algorithms.insert(algorithm);
  }
  std::vector<Hashed> hashed = hash_all(scope, containers, changed, algorithms);
  if (!algorithms.empty()) {
    for (const Members& members : changed) add_code_directory_hashes(scope, containers, members, hashed);
  }
  const auto is_evident = [](const List& list) {
    return !list.digests_in_a.empty() && may_be_list(list.members.a->name);
  };
  if (std::ranges::any_of(lists, is_evident)) {
    for (const Members& members : changed) {
      hash_within(scope, for_both([&](Side side) { return containers[side]->content(*members[side]); }),
                  archive::plain_path(members.a->name), algorithms, hashed);
    }
  }
  std::map<std::string_view, const Hashed*> by_digest;
  for (const Hashed& file : hashed) {
    if (!file.digests.same()) by_digest.insert({{file.digests.a, &file}, {file.digests.b, &file}});
  }

  for (const List& list : lists) {
    std::set<std::string> entries = stale_entries(list, by_digest, scope.budget(Side::b));
    const std::string_view what = entries.empty() ? "has the same sum for what changed:" : "has the wrong hash for";
    if (entries.empty()) entries = named_entries(list, paths, scope);
    if (entries.empty()) continue;
    out.add(Cause::manifest_mismatch, fmt::format("{} {} {}", archive::plain_path(list.members.a->name), what,
                                                  some_of({entries.begin(), entries.end()})));
  }
}

}  // namespace binsmith::diff
