// Last week's profile is still nearly right, but not one of its addresses is. So functions are paired by their names or
// their code, and within each pair blocks by their code. A paired block keeps its count, and an edge between two keeps
// its own.
//
// A block without a partner is new or changed. To call it cold would be the worst answer, as it may lie in the hottest
// loop, which would then leave the hot code on every round. It gets what its neighbours' counts leave unexplained.
#include "profile/carry_over.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/parallel.h"
#include "profile/pairing.h"
#include "profile/transfers.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

using Prints = std::vector<Fingerprint::Block>;

uint32_t print_at(const Prints& prints, Address address) {
  const auto* found = program::last_at_or_before(prints, address, &Fingerprint::Block::address);
  return found != nullptr && address - found->address < found->size ? static_cast<uint32_t>(found - prints.data())
                                                                    : Pairing::none;
}

Pairing pair_blocks(const Prints& old, const Prints& fresh) {
  const auto key = [](const Prints& prints, bool is_exact, uint32_t reach) -> Pairing::Key {
    return [&prints, is_exact, reach](uint32_t at) {
      uint64_t hash = 1;
      for (uint32_t near = at - reach; near != at + reach + 1; ++near)
        hash = hash << 17U | (near >= prints.size() ? 0U : 1U + (is_exact ? prints[near].exact : prints[near].loose));
      return hash;
    };
  };
  Pairing pairing(old.size(), fresh.size());
  for (const bool is_exact : {true, false}) {
    if (!is_exact) pairing.by_neighbours(key(old, false, 0), key(fresh, false, 0));
    pairing.by_key(key(old, is_exact, 1), key(fresh, is_exact, 1));
    pairing.by_neighbours(key(old, is_exact, 0), key(fresh, is_exact, 0));
    if (is_exact) pairing.by_key(key(old, true, 0), key(fresh, true, 0));
  }
  return pairing;
}

double weight_of(const Function& counts, const Fingerprint::Block& block) {
  return static_cast<double>(count_at(counts, block.address)) * block.size;
}

// The share of its code that another function has exactly.
double likeness(const Prints& old, const Prints& fresh) {
  std::vector<uint16_t> hashes(fresh.size());
  std::ranges::transform(fresh, hashes.begin(), &Fingerprint::Block::exact);
  std::ranges::sort(hashes);
  double shared = 0, all = 0;
  for (const Fingerprint::Block& block : old) {
    all += block.size;
    shared += std::ranges::binary_search(hashes, block.exact) ? block.size : 0;
  }
  return shared / std::max(all, 1.0) * static_cast<double>(std::min(old.size(), fresh.size())) /
         static_cast<double>(std::max({old.size(), fresh.size(), size_t{1}}));
}

Pairing pair_functions(const std::vector<Function>& old, const std::vector<Fingerprint>& fresh) {
  const auto by = [&](Pairing& pairing, uint64_t (*key)(const Fingerprint&)) {
    pairing.by_key([&](uint32_t at) { return key(old[at].print); }, [&](uint32_t at) { return key(fresh[at]); });
  };
  Pairing pairing(old.size(), fresh.size());
  by(pairing, [](const Fingerprint& it) { return it.name != 0 ? it.name ^ it.body : 0; });
  by(pairing, [](const Fingerprint& it) { return it.name; });
  by(pairing, [](const Fingerprint& it) { return it.body; });
  pairing.by_neighbours([&](uint32_t at) { return old[at].print.body; }, [&](uint32_t at) { return fresh[at].body; });

  // One that has changed and has no name is still near where the linker put it before.
  constexpr uint32_t reach = 24;
  uint32_t expected = 0;
  for (uint32_t at = 0; at < old.size(); ++at, ++expected) {
    std::pair<double, uint32_t> best{0.3, Pairing::none};
    const bool is_lost = pairing.new_of(at) == Pairing::none && !old[at].blocks.empty();
    for (uint32_t near = expected - std::min(expected, reach);
         is_lost && near < std::min<size_t>(expected + reach, fresh.size()); ++near) {
      if (pairing.old_of(near) == Pairing::none)
        best = std::max(best, {likeness(old[at].print.blocks, fresh[near].blocks), near});
    }
    if (best.second != Pairing::none) pairing.pair(at, best.second);
    if (pairing.new_of(at) != Pairing::none) expected = pairing.new_of(at);
  }
  return pairing;
}

class FunctionCarrier {
 public:
  FunctionCarrier(const Function& old, const program::Body& body, const Prints& prints)
      : old_(old),
        body_(body),
        prints_(prints),
        pairing_(pair_blocks(old.print.blocks, prints)),
        in_(prints.size()),
        out_(prints.size()) {}

  double found_weight() const {
    double total = 0;
    for (uint32_t at = 0; at < old_.print.blocks.size(); ++at)
      total += pairing_.new_of(at) != Pairing::none ? weight_of(old_, old_.print.blocks[at]) : 0;
    return total;
  }

  Function carry(Address address, const std::function<Address(Address)>& moved_function) {
    result_ = {.address = address, .calls = old_.calls};
    for (uint32_t block = 0; block < prints_.size(); ++block) {
      const uint64_t count = is_known(block) ? count_at(old_, old_.print.blocks[pairing_.old_of(block)].address) : 0;
      result_.blocks.push_back({prints_[block].address, prints_[block].size, std::min(count, most)});
    }
    carry_edges();
    guess_the_rest();
    for (const auto& [ends, count] : edges_) result_.edges.push_back({ends.first, ends.second, count, true});
    carry_call_sites(moved_function);
    return std::move(result_);
  }

 private:
  static constexpr uint64_t most = uint64_t{1} << 44;  // So that sums cannot wrap.

  bool is_known(uint32_t block) const { return pairing_.old_of(block) != Pairing::none; }
  uint64_t& count_of(uint32_t block) { return result_.blocks[block].count; }

  void add_edge(uint32_t from, uint32_t to, uint64_t count) {
    edges_[{from, to}] += count;
    if (from != outside) out_[from] += count;
    if (to != outside) in_[to] += count;
  }

  // A profile's blocks may be parts of those that have fingerprints.
  void carry_edges() {
    const Prints& old_prints = old_.print.blocks;
    for (const Edge& edge : old_.edges) {
      const Address end = edge.from != outside ? old_.blocks[edge.from].address + old_.blocks[edge.from].size : 0;
      const Address start = edge.to != outside ? old_.blocks[edge.to].address : 0;
      const uint32_t old_from = print_at(old_prints, end - 1), old_to = print_at(old_prints, start);
      const uint32_t from = pairing_.new_of(old_from), to = pairing_.new_of(old_to);
      const bool leaves = edge.from == outside ||
                          (from != Pairing::none && end - old_prints[old_from].address == old_prints[old_from].size);
      const bool enters = edge.to == outside || (to != Pairing::none && start == old_prints[old_to].address);
      const bool is_inner = edge.from != outside && edge.to != outside;
      if (leaves && enters && (!is_inner || std::ranges::count(body_.blocks[from].successors, to) > 0))
        add_edge(edge.from != outside ? from : outside, edge.to != outside ? to : outside, std::min(edge.count, most));
    }
  }

  void guess_the_rest() {
    const auto lacking = [&](uint32_t block) { return count_of(block) - std::min(count_of(block), in_[block]); };
    for (uint32_t block = 0; block < prints_.size(); ++block) {
      if (is_known(block)) continue;
      for (const uint32_t next : body_.blocks[block].successors)
        count_of(block) = std::max(count_of(block), is_known(next) ? lacking(next) : 0);
    }
    count_of(body_.entry_block) = std::max({count_of(body_.entry_block), std::min(old_.calls, most), uint64_t{1}});
    for (uint32_t block = 0; block < prints_.size(); ++block) {
      if (count_of(block) == 0) continue;
      std::vector<uint32_t> open = body_.blocks[block].successors;
      std::erase_if(open, [&](uint32_t next) { return edges_.contains({block, next}); });
      const auto appetite = [&](uint32_t next) {
        return static_cast<double>(lacking(next)) + (is_known(next) ? 0 : 1);
      };
      const double total = std::transform_reduce(open.begin(), open.end(), 0.0, std::plus(), appetite);
      const auto left = static_cast<double>(count_of(block) - std::min(count_of(block), out_[block]));
      for (const uint32_t next : open) {
        const auto share = static_cast<uint64_t>(total > 0 ? left * appetite(next) / total : 0);
        add_edge(block, next, std::min(share, most));
        if (!is_known(next)) count_of(next) = std::clamp<uint64_t>(std::max(count_of(next), in_[next]), 1, most);
      }
    }
  }

  void carry_call_sites(const std::function<Address(Address)>& moved_function) {
    for (const CallSite& site : old_.call_sites) {
      const uint32_t old_block = print_at(old_.print.blocks, site.address), block = pairing_.new_of(old_block);
      if (block == Pairing::none) continue;
      const uint64_t offset =
          std::min<uint64_t>(site.address - old_.print.blocks[old_block].address, prints_[block].size - 1);
      CallSite& moved = result_.call_sites.emplace_back(prints_[block].address + offset);
      for (const auto& [target, count] : site.targets) {
        if (const Address callee = moved_function(target)) moved.targets.emplace_back(callee, count);
      }
    }
  }

  const Function& old_;
  const program::Body& body_;
  const Prints& prints_;
  const Pairing pairing_;
  std::vector<uint64_t> in_;
  std::vector<uint64_t> out_;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> edges_;
  Function result_;
};

}  // namespace

bool has_fingerprints(const Profile& profile) {
  return std::ranges::any_of(profile.functions, [](const Function& function) { return function.print.body != 0; });
}

Fitted carry_over(const Profile& old, const program::Program& program) {
  const std::span<const program::Function> functions = program.functions();
  std::vector<Fingerprint> prints(functions.size());
  parallel_for(prints.size(), [&](size_t at) {
    if (!functions[at].is_stub) prints[at] = fingerprint_of(program, functions[at], program.body_of(functions[at]));
  });
  const Pairing pairing = pair_functions(old.functions, prints);
  const auto moved_function = [&](Address address) -> Address {
    const Function* callee = old.find(address);
    const uint32_t partner =
        callee != nullptr ? pairing.new_of(static_cast<uint32_t>(callee - old.functions.data())) : Pairing::none;
    return partner != Pairing::none ? functions[partner].address() : 0;
  };

  Fitted fitted{{identity_of(program.image().file()), old.program_name, false, old.runs,
                 std::vector<Function>(functions.size())}};
  std::vector<double> found(functions.size());
  parallel_for(functions.size(), [&](size_t at) {
    const uint32_t partner = pairing.old_of(static_cast<uint32_t>(at));
    if (partner == Pairing::none || old.functions[partner].blocks.empty() || prints[at].blocks.empty()) return;
    const program::Body body = program.body_of(functions[at]);
    FunctionCarrier carrier(old.functions[partner], body, prints[at].blocks);
    found[at] = carrier.found_weight();
    fitted.profile.functions[at] = carrier.carry(functions[at].address(), moved_function);
  });
  std::erase_if(fitted.profile.functions, [](const Function& function) { return function.blocks.empty(); });
  double all = 0;
  for (const Function& function : old.functions) {
    for (const Fingerprint::Block& block : function.print.blocks) all += weight_of(function, block);
  }
  fitted.share = all > 0 ? std::min(std::reduce(found.begin(), found.end()) / all, 1.0) : 0;
  return fitted;
}

}  // namespace binsmith::profile
