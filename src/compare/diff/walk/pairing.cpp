#include "diff/walk/pairing.h"

#include <re2/re2.h>

#include <unordered_map>

#include "base/digest.h"
#include "diff/difference.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Member;
using By = MemberPair::By;

class Pairer {
 public:
  Pairer(Both<const Container*> containers, const Budget& clock) : clock_(clock) {
    for (const Side side : sides) {
      for (const Member& member : containers[side]->members()) unpaired_[side].push_back(&member);
    }
    for (const Member* member : unpaired_.a) pairs_.push_back({{member, nullptr}});
  }

  // Pairs the members that have equal keys. An empty key pairs with nothing. Several with one key pair from the last
  // backwards, as the last is the one that is installed; with `only_unique`, they do not pair.
  template <typename Key>
  void pair_by(By by, bool only_unique, Key key_of) {
    if (unpaired_.a.empty() || unpaired_.b.empty()) return;
    Both<std::vector<std::string>> keys;
    for (const Side side : sides) {
      keys[side].resize(unpaired_[side].size());
      parallel_for(keys[side].size(), [&](size_t at) {
        clock_.check_time();
        keys[side][at] = key_of(side, *unpaired_[side][at]);
      });
    }

    // For each key, the places on each side as a chain from the last backwards.
    constexpr uint32_t none = UINT32_MAX;
    std::unordered_map<std::string_view, Both<uint32_t>> last(keys.a.size());
    Both<std::vector<uint32_t>> earlier;
    for (const Side side : sides) {
      for (uint32_t at = 0; at < keys[side].size(); ++at) {
        earlier[side].push_back(std::exchange(last.try_emplace(keys[side][at], none, none).first->second[side], at));
      }
    }
    last.erase("");
    for (auto [key, at] : last) {
      if (at.a == none || at.b == none || (only_unique && (earlier.a[at.a] != none || earlier.b[at.b] != none)))
        continue;
      for (; at.a != none && at.b != none; at = {earlier.a[at.a], earlier.b[at.b]}) {
        const Member* a = std::exchange(unpaired_.a[at.a], nullptr);
        pairs_[a->index] = {{a, std::exchange(unpaired_.b[at.b], nullptr)}, by};
      }
    }
    for (const Side side : sides) std::erase(unpaired_[side], nullptr);
  }

  std::vector<MemberPair> finish() {
    for (const Member* member : unpaired_.b) pairs_.push_back({{nullptr, member}});
    return std::move(pairs_);
  }

 private:
  const Budget& clock_;
  Both<std::vector<const Member*>> unpaired_;
  std::vector<MemberPair> pairs_;
};

std::string content_key(const Container& container, const Member& member) {
  std::string key;
  Difference reported_when_compared;
  attempt(reported_when_compared, [&] {
    const Blob content = member.type == archive::MemberType::file ? container.content(member) : Blob();
    if (content.size() > 0) key = std::to_string(fast_hash(content.bytes()));
  });
  return key;
}

}  // namespace

std::string without_versions(std::string_view path, bool numbers) {
  static const RE2 version(R"(\d+(?:\.\d+)+(?:\.?(?:a|b|rc|dev|post)\d+)*(?:[+~][a-z0-9]+)*|h?[0-9a-f]{7,}(?:_\d+)?)",
                           RE2::Latin1);
  static const RE2 number(R"(([-._])\d+)", RE2::Latin1);
  static const RE2 compressor(R"(\.(?:gz|xz|zst|bz2|lz4|lzma|lz)$)", RE2::Latin1);
  std::string masked(path);
  RE2::GlobalReplace(&masked, version, "#");
  if (numbers) {
    RE2::GlobalReplace(&masked, number, "\\1#");
    RE2::Replace(&masked, compressor, "");
  }
  return masked;
}

std::vector<MemberPair> pair_members(Both<const Container*> containers, const Both<Package>& packages,
                                     const Budget& clock) {
  const auto& a = containers.a->members();
  const auto& b = containers.b->members();
  if (packages.a.roles.empty() && std::ranges::equal(a, b, {}, &Member::name, &Member::name)) {
    std::vector<MemberPair> pairs;
    pairs.reserve(a.size());
    for (size_t at = 0; at < a.size(); ++at) pairs.push_back({{&a[at], &b[at]}});
    return pairs;
  }

  Pairer pairer(containers, clock);
  if (!packages.a.roles.empty()) {
    pairer.pair_by(By::role, true, [&](Side side, const Member& member) {
      const auto role = packages[side].roles.find(&member);
      return role == packages[side].roles.end() ? "" : role->second;
    });
  }
  pairer.pair_by(By::name, false, [](Side, const Member& member) { return archive::plain_path(member.name); });
  const auto pair_by_masked_name = [&](bool numbers) {
    pairer.pair_by(By::likeness, true, [&](Side, const Member& member) {
      return static_cast<char>(member.type) + without_versions(archive::plain_path(member.name), numbers);
    });
  };
  pair_by_masked_name(false);
  pairer.pair_by(By::likeness, false,
                 [&](Side side, const Member& member) { return content_key(*containers[side], member); });
  pair_by_masked_name(true);
  return pairer.finish();
}

}  // namespace binsmith::diff
