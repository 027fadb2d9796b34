// Decides which function or variable of one program is which of the other.
//
// Names do most of that, but a stripped program has few, and two static functions may share one. The tempting answer is
// to pair by position. Then one added function shifts all that follow it, and a change of one line is reported as a
// change of thousands of functions. Pairing by equal bodies alone fails too: `return 0` occurs hundreds of times, and
// the function that changed has no equal.
//
// So we use the surest evidence first, and let each pair vouch for more:
//
//  1. Equal names, then names that are equal but for a clone's number, and then those from debug files.
//  2. A body together with what it refers to, if that occurs once on each side.
//  3. Edges. If main is paired, and its third call leads to f in A and to g in B, that is a vote for pairing f with g.
//     Votes between equal bodies spread until none is left.
//  4. A body alone, if it occurs once on each side. Then votes spread again, now between changed bodies too.
//  5. Neighbours. What is left between two paired functions is probably the same functions, changed.
//
// All of this may guess, because it proves nothing. changes.cpp checks the bytes and edges of every pair, so a wrong
// pair can make a change look larger, but cannot hide one.
#include "diff/kinds/elf/matching.h"

#include <bit>

#include "base/digest.h"
#include "base/text.h"
#include "cuda/nvcc_names.h"

namespace binsmith::diff {
namespace {

using Kind = Node::Kind;
using Pair = Both<NodeId>;

uint64_t mixed(uint64_t hash, uint64_t more) { return (std::rotl(hash, 23) ^ more) * 0x9e3779b97f4a7c15; }

uint64_t name_key(const Node& node) {
  if (node.name.empty()) return 0;
  const bool may_be_nvcc = contains(node.name, "_GLOBAL__N_") || contains(node.name, "_INTERNAL_") ||
                           contains(node.name, "tmpxft") || contains(node.name, "_cu_");
  return may_be_nvcc ? fast_hash(cuda::without_random_names(cuda::without_temp_names(node.name)))
                     : fast_hash(node.name);
}

// Without the numbers of clones (.isra.0, .llvm.1234) and the hash of a Rust name, which a rebuild may change.
uint64_t stem_key(std::string_view symbol) {
  constexpr size_t rust_hash = 20;
  std::string_view name = cut(symbol, '.').first;
  // In Go's main.price, the dot only ends the package's name.
  const bool is_clone = symbol.size() > name.size() &&
                        (is_digit(symbol.back()) || symbol.ends_with(".cold") || symbol.ends_with(".localalias"));
  if (!is_clone) name = symbol;
  if (name.size() > rust_hash && name.ends_with('E') && name.substr(name.size() - rust_hash).starts_with("17h"))
    name.remove_suffix(rust_hash);
  return name.empty() ? 0 : fast_hash(name);
}

class Matcher {
 public:
  Matcher(Both<const Graph*> graphs, const LentNames& lent, const Budget& clock)
      : graphs_(graphs), lent_(lent), clock_(clock) {
    for (const Side side : sides) {
      partner_[side].assign(graphs[side]->nodes().size(), no_node);
      names_[side].reserve(graphs[side]->nodes().size());
      is_free_[side].reserve(graphs[side]->nodes().size());
      for (const Node& node : graphs[side]->nodes()) {
        names_[side].push_back(name_key(node));
        is_free_[side].push_back(node.kind != Kind::constant);
      }
    }
  }

  Matching run() {
    pair_by([&](Side side, NodeId id) { return node(side, id).is_numbered() ? 0 : names_[side][id]; },
            Ties::in_order_if_tables);
    pair_by(
        [&](Side side, NodeId id) { return node(side, id).kind == Kind::function ? stem_key(node(side, id).name) : 0; },
        Ties::never);
    if (heeds_lent_names_) pair_by([&](Side side, NodeId id) { return lent_key(side, id); }, Ties::never);
    // Excerpts are made only where nothing moved, and have few edges to go by.
    if (graphs_.a->program().image().is_excerpt())
      pair_by([&](Side side, NodeId id) { return node(side, id).address * 16; }, Ties::never);
    const std::vector<Pair> twins = pair_by(
        [&](Side side, NodeId id) { return is_distinctive(node(side, id)) ? surroundings(side, id) : 0; }, Ties::never);
    // Equal bodies pair in order before any call is followed, as following a changed call would swap them. But their
    // order says nothing where that of the others changed.
    const bool is_reordered = has_swapped_functions();
    if (!is_reordered) {
      for (const Pair twin : twins) pair(twin);
    }
    spread(false);
    // Searching further adds 3% to a comparison, and can decide the verdict only if no body changed.
    if (is_reordered && sum_of_bodies(Side::a) == sum_of_bodies(Side::b)) pair_twins();
    pair_by([&](Side side, NodeId id) { return node(side, id).kind == Kind::function ? node(side, id).shape : 0; },
            Ties::never);
    spread(false);
    followed_ = 0;
    spread(true);
    pair_neighbours();
    spread(true);
    // Clang gives each object its own unnamed pointer to a caught type. Only exception tables tell those apart.
    pair_attachments();
    pair_by([&](Side side, NodeId id) { return surroundings(side, id); }, Ties::in_order);
    spread(true);
    pair_attachments();
    return std::move(partner_);
  }

 private:
  enum class Ties : uint8_t { never, in_order_if_tables, in_order };

  const Node& node(Side side, NodeId id) const { return (*graphs_[side])[id]; }
  bool is_free(Side side, NodeId id) const { return is_free_[side][id]; }
  uint64_t lent_key(Side side, NodeId id) const {
    return node(side, id).kind == Kind::function ? stem_key(lent_[side][id]) : 0;
  }
  static bool is_distinctive(const Node& node) {
    return node.kind == Kind::function || (node.kind == Kind::data && node.edges.size() + node.bytes.size() / 8 >= 2);
  }

  // Two things with different names are one only if they are local and, but for their names, the same.
  bool may_pair(Pair pair) const {
    const Node& a = node(Side::a, pair.a);
    const Node& b = node(Side::b, pair.b);
    if (a.kind != b.kind || !is_free(Side::a, pair.a) || !is_free(Side::b, pair.b)) return false;
    if (a.kind == Kind::data && a.is_writable() != b.is_writable()) return false;
    if (heeds_lent_names_ && a.shape != b.shape && !lent_.a[pair.a].empty() && !lent_.b[pair.b].empty() &&
        lent_key(Side::a, pair.a) != lent_key(Side::b, pair.b))
      return false;
    if (names_.a[pair.a] == names_.b[pair.b]) return true;
    if (a.kind != Kind::function && a.kind != Kind::data) return false;
    return a.name.empty() || b.name.empty() || (stem_key(a.name) != 0 && stem_key(a.name) == stem_key(b.name)) ||
           (a.is_local && b.is_local && a.shape == b.shape);
  }

  void pair(Pair pair) {
    if (!may_pair(pair)) return;
    partner_.a[pair.a] = pair.b;
    partner_.b[pair.b] = pair.a;
    is_free_.a[pair.a] = is_free_.b[pair.b] = false;
    pairs_.push_back(pair);
  }

  // A hash of a node with what it points at.
  uint64_t surroundings(Side side, NodeId id) const {
    if (node(side, id).is_attached()) return 0;
    uint64_t hash = node(side, id).shape;
    for (const Edge& edge : node(side, id).edges) {
      const Node& target = node(side, edge.target);
      const NodeId partner = partner_[side][edge.target];
      if (target.kind == Kind::constant) {
        hash = mixed(hash, fast_hash(until_nul(clamped(target.bytes, edge.offset, 64))));
      } else {
        hash = mixed(hash, partner == no_node ? static_cast<uint64_t>(target.kind)
                                              : 16 + (side == Side::a ? edge.target : partner));
      }
    }
    return hash;
  }

  // Pairs nodes of one kind with equal keys. A key of zero is none. Returns the tied functions that were left, as
  // their order would pair them.
  template <typename Key>
  std::vector<Pair> pair_by(Key key_of, Ties ties) {
    clock_.check_time();
    const auto keyed = for_both(
        [&](Side side) {
          std::vector<std::pair<uint64_t, NodeId>> keys;
          for (NodeId id = 0; id < partner_[side].size(); ++id) {
            if (id % 4096 == 0) clock_.check_time();
            const uint64_t key = is_free(side, id) ? key_of(side, id) : 0;
            if (key != 0) keys.emplace_back(key + static_cast<uint64_t>(node(side, id).kind), id);
          }
          std::ranges::sort(keys);
          return keys;
        },
        partner_.a.size() > 10'000);

    std::vector<Pair> tied;
    Both<size_t> at{};
    while (at.a < keyed.a.size() && at.b < keyed.b.size()) {
      const uint64_t key = std::min(keyed.a[at.a].first, keyed.b[at.b].first);
      const Both<size_t> first = at;
      for (const Side side : sides) {
        while (at[side] < keyed[side].size() && keyed[side][at[side]].first == key) ++at[side];
      }
      const size_t count = at.a - first.a;
      if (count != at.b - first.b) continue;
      const Kind kind = node(Side::a, keyed.a[first.a].second).kind;
      const bool pairs =
          count == 1 || ties == Ties::in_order || (ties == Ties::in_order_if_tables && kind == Kind::table);
      for (size_t index = 0; index < count; ++index) {
        const Pair both{keyed.a[first.a + index].second, keyed.b[first.b + index].second};
        if (pairs) {
          pair(both);
        } else if (kind == Kind::function) {
          tied.push_back(both);
        }
      }
    }
    return tied;
  }

  bool has_swapped_functions() const {
    NodeId last = 0;
    for (NodeId id = 0; id < partner_.a.size(); ++id) {
      if (partner_.a[id] == no_node || node(Side::a, id).kind != Kind::function) continue;
      if (std::exchange(last, partner_.a[id]) > partner_.a[id]) return true;
    }
    return false;
  }

  uint64_t sum_of_bodies(Side side) const {
    uint64_t sum = 0;
    for (const Node& each : graphs_[side]->nodes()) sum += each.kind == Kind::function ? each.shape : 0;
    return sum;
  }

  // The same for both of a pair, and zero for a node without a partner.
  uint64_t pair_key(Side side, NodeId id) const {
    if (id >= partner_[side].size() || partner_[side][id] == no_node) return 0;
    return uint64_t{1} + (side == Side::a ? id : partner_[side][id]);
  }

  // Pairs the equal nodes that nothing paired points at. What they point at tells some apart. The others keep a
  // neighbour from their own object file, or else are alike in every way that is known, and any order will do.
  void pair_twins() {
    const auto named = [&](Side side, NodeId id) {
      const Node& twin = node(side, id);
      return is_distinctive(twin) ? mixed(surroundings(side, id), twin.is_numbered() ? 0 : names_[side][id]) : 0;
    };
    const auto beside = [&](int step) {
      return [&, step](Side side, NodeId id) {
        const uint64_t neighbour = is_distinctive(node(side, id)) ? pair_key(side, id + static_cast<NodeId>(step)) : 0;
        return neighbour == 0 ? 0 : mixed(named(side, id), neighbour);
      };
    };
    constexpr int most_rounds = 8;
    std::vector<Pair> twins;
    for (int round = 0; round < most_rounds; ++round) {
      const size_t known = pairs_.size();
      twins = pair_by(named, Ties::never);
      if (pairs_.size() == known) pair_by(beside(-1), Ties::never);
      if (pairs_.size() == known) pair_by(beside(1), Ties::never);
      if (pairs_.size() == known) break;
      spread(false);
    }
    // A caller decides for what it calls, so those without a caller go first.
    std::vector<bool> is_called(partner_.a.size());
    for (const Pair twin : twins) {
      for (const Edge& edge : node(Side::a, twin.a).edges) is_called[edge.target] = true;
    }
    std::ranges::stable_partition(twins, [&](Pair twin) { return !is_called[twin.a]; });
    for (const Pair twin : twins) {
      pair(twin);
      spread(false);
    }
  }

  // Each edge that two paired nodes share is a vote for pairing its targets.
  void vote(Pair source, bool admits_changes, std::vector<std::pair<NodeId, NodeId>>& votes) const {
    const Node& a = node(Side::a, source.a);
    const Node& b = node(Side::b, source.b);
    const auto consider = [&](Pair targets) {
      if (!is_free(Side::a, targets.a) || !is_free(Side::b, targets.b)) return;
      const Node& target = node(Side::a, targets.a);
      const bool is_alike = target.kind != Kind::function || target.shape == node(Side::b, targets.b).shape;
      if ((is_alike || admits_changes) && may_pair(targets)) votes.emplace_back(targets.a, targets.b);
    };
    if (a.shape == b.shape || (a.kind != Kind::function && a.edges.size() == b.edges.size())) {
      for (size_t at = 0; at < std::min(a.edges.size(), b.edges.size()); ++at)
        consider({a.edges[at].target, b.edges[at].target});
      return;
    }
    if (!admits_changes) return;
    // In a changed node, edges still line up from its start and from its end, as far as their known targets agree.
    const auto lines_up = [&](const Edge& in_a, const Edge& in_b) {
      const Kind kind = node(Side::a, in_a.target).kind;
      if (kind != node(Side::b, in_b.target).kind) return false;
      consider({in_a.target, in_b.target});
      return kind == Kind::constant || partner_.a[in_a.target] == in_b.target || may_pair({in_a.target, in_b.target});
    };
    const auto [rest_a, rest_b] =
        std::mismatch(a.edges.begin(), a.edges.end(), b.edges.begin(), b.edges.end(), lines_up);
    (void)std::mismatch(a.edges.rbegin(), std::reverse_iterator(rest_a), b.edges.rbegin(),
                        std::reverse_iterator(rest_b), lines_up);
  }

  void spread(bool admits_changes) {
    while (followed_ < pairs_.size()) {
      clock_.check_time();
      std::vector<std::pair<NodeId, NodeId>> votes;
      for (; followed_ < pairs_.size(); ++followed_) {
        if (followed_ % 4096 == 0) clock_.check_time();
        vote(pairs_[followed_], admits_changes, votes);
      }
      std::ranges::sort(votes);
      struct Tally {
        size_t count;
        uint64_t distance;
        Pair pair;
      };
      std::vector<Tally> tallies;
      for (size_t at = 0; at < votes.size(); ++at) {
        const auto [a, b] = votes[at];
        if (at == 0 || votes[at] != votes[at - 1]) tallies.push_back({0, distance({a, b}), {a, b}});
        ++tallies.back().count;
      }
      std::ranges::stable_sort(tallies, {}, [](const Tally& tally) { return std::pair(~tally.count, tally.distance); });
      for (const Tally& tally : tallies) pair(tally.pair);
    }
  }

  // How far apart two nodes lie within their sections.
  uint64_t distance(Pair pair) const {
    const auto offset = [](const Node& of) { return of.region == nullptr ? 0 : of.address - of.region->extent.begin; };
    const auto [low, high] = std::minmax({offset(node(Side::a, pair.a)), offset(node(Side::b, pair.b))});
    return high - low;
  }

  // The functions without a partner that directly follow this node.
  std::vector<NodeId> free_run(Side side, NodeId id) const {
    std::vector<NodeId> run;
    for (++id; id < partner_[side].size(); ++id) {
      if (node(side, id).region == nullptr || !node(side, id).region->section->is_code()) break;
      if (node(side, id).kind != Kind::function) continue;
      if (!is_free(side, id)) break;
      run.push_back(id);
    }
    return run;
  }

  // What is left between two paired neighbours is probably the same functions, changed.
  void pair_neighbours() {
    constexpr size_t look_ahead = 4;
    const size_t known = pairs_.size();
    for (size_t at = 0; at < known; ++at) {
      if (node(Side::a, pairs_[at].a).kind != Kind::function) continue;
      const Both<std::vector<NodeId>> runs{free_run(Side::a, pairs_[at].a), free_run(Side::b, pairs_[at].b)};
      const Side shorter = runs.a.size() <= runs.b.size() ? Side::a : Side::b;
      const std::vector<NodeId>& longer = runs[other(shorter)];
      size_t next = 0;
      for (size_t index = 0; index < runs[shorter].size(); ++index) {
        // The longer run has some to spare. Take the nearest in size.
        const size_t spare = std::min(longer.size() - next - (runs[shorter].size() - index), look_ahead);
        const uint64_t size = node(shorter, runs[shorter][index]).size;
        const auto unlikeness = [&](NodeId id) {
          return std::max(size, node(other(shorter), id).size) * 16 / std::min(size, node(other(shorter), id).size);
        };
        const NodeId* best = &*std::ranges::min_element(std::span(longer).subspan(next, spare + 1), {}, unlikeness);
        next = static_cast<size_t>(best - longer.data()) + 1;
        pair(shorter == Side::a ? Pair{runs.a[index], *best} : Pair{*best, runs.b[index]});
      }
    }
  }

  // An unwind entry points at its function, and not the other way; nor need anything point at a cold part.
  void pair_attachments() {
    const auto by_function = [&](Side side, NodeId id) -> uint64_t {
      const Node& part = node(side, id);
      if (!part.is_attached() || part.function == nullptr) return 0;
      const NodeId head = graphs_[side]->node_at(part.function->address());
      const NodeId described = part.kind == Kind::frame && part.edges.size() >= 2 ? part.edges[1].target : head;
      if (head == no_node || partner_[side][described] == no_node) return 0;
      return mixed(1, side == Side::a ? described : partner_[side][described]);
    };
    for (int round = 0; round < 2; ++round) {
      pair_by(by_function, Ties::in_order);
      spread(true);
    }
  }

  Both<const Graph*> graphs_;
  const LentNames& lent_;
  const Budget& clock_;
  // Only where some code changed anyway, so that no verdict depends on which debug files are at hand.
  const bool heeds_lent_names_ =
      !lent_.a.empty() && !lent_.b.empty() && sum_of_bodies(Side::a) != sum_of_bodies(Side::b);
  Matching partner_;
  Both<std::vector<bool>> is_free_;  // Asked for every edge, and small enough to stay in the cache.
  Both<std::vector<uint64_t>> names_;
  std::vector<Pair> pairs_;
  size_t followed_ = 0;
};

}  // namespace

Matching match_nodes(Both<const Graph*> graphs, const LentNames& lent, const Budget& clock) {
  return Matcher(graphs, lent, clock).run();
}

}  // namespace binsmith::diff
