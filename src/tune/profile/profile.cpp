#include "profile/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/digest.h"
#include "base/text.h"

namespace binsmith::profile {
namespace {

uint64_t sum_of(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

// Two releases may cut a function into other blocks, so everything goes by address.
void merge_function(Function& sum, const Function& more) {
  std::map<Address, Block> blocks;
  std::map<std::pair<Address, Address>, uint64_t> edges;
  std::map<Address, std::map<Address, uint64_t>> targets;  // Zero stands for the overflow.
  for (const Function* function : {static_cast<const Function*>(&sum), &more}) {
    const auto address = [&](uint32_t block) { return block == outside ? 0 : function->blocks[block].address; };
    const auto add = [](uint64_t& total, uint64_t count) { total = sum_of(total, count); };
    for (const Block& block : function->blocks)
      add(blocks.try_emplace(block.address, block.address, block.size).first->second.count, block.count);
    for (const Edge& edge : function->edges) add(edges[{address(edge.from), address(edge.to)}], edge.count);
    for (const CallSite& site : function->call_sites) {
      add(targets[site.address][0], site.overflow);
      for (const auto& [target, count] : site.targets) add(targets[site.address][target], count);
    }
  }

  sum = {.address = sum.address,
         .calls = sum_of(sum.calls, more.calls),
         .is_partial = sum.is_partial || more.is_partial,
         .print = more.print.blocks.empty() ? sum.print : more.print};
  for (const auto& [address, block] : blocks) sum.blocks.push_back(block);
  const auto index = [&](Address address) {
    return address == 0 ? outside
                        : static_cast<uint32_t>(std::ranges::lower_bound(sum.blocks, address, {}, &Block::address) -
                                                sum.blocks.begin());
  };
  for (const auto& [ends, count] : edges) sum.edges.push_back({index(ends.first), index(ends.second), count, true});
  for (const auto& [address, counts] : targets)
    sum.call_sites.push_back({address, {std::next(counts.begin()), counts.end()}, counts.at(0)});
}

}  // namespace

Identity identity_of(const elf::File& file) {
  std::string digests;
  for (const elf::Section& section : file.sections()) {
    if (section.is_loaded())
      digests +=
          fmt::format("{:x}+{:x}={}\n", section.address, section.size, hex_digest("sha256", section.bytes).value());
  }
  const std::string hex = hex_digest("sha256", digests).value();
  Identity identity{};
  for (size_t at = 0; at < identity.size(); ++at)
    identity[at] = static_cast<uint8_t>(parse_number(hex.substr(2 * at, 2), 16).value());
  return identity;
}

const Function* Profile::find(Address address) const {
  const auto found = std::ranges::lower_bound(functions, address, {}, &Function::address);
  return found != functions.end() && found->address == address ? &*found : nullptr;
}

// A frame that a crash or a signal abandoned upsets the balance. Working out a way into a
// block from its ways out then gives too little, and the other way round too much, so that comes last.
void solve(Function& function) {
  struct Balance {
    uint64_t in = 0;
    uint64_t out = 0;
    uint32_t unknowns = 0;
    size_t unknown = 0;  // The exclusive or of their indexes, which is the index once one is left.
  };
  std::vector<Edge>& edges = function.edges;
  std::vector<Balance> balances(function.blocks.size() + 1);
  const auto at = [&](uint32_t block) -> Balance& { return balances[std::min<size_t>(block, function.blocks.size())]; };
  std::vector<bool> is_known(edges.size());
  std::array<std::vector<uint32_t>, 2> ready;  // Blocks whose one unknown is a way in, and a way out.
  const auto settle = [&](size_t index, uint64_t count) {
    Edge& edge = edges[index];
    is_known[index] = true;
    edge.count = count;
    at(edge.from).out = sum_of(at(edge.from).out, count);
    at(edge.to).in = sum_of(at(edge.to).in, count);
    for (const uint32_t block : {edge.from, edge.to}) {
      at(block).unknown ^= index;
      if (--at(block).unknowns == 1 && block != outside && at(block).unknown != index)
        ready[edges[at(block).unknown].to == block ? 0 : 1].push_back(block);
    }
  };
  for (size_t index = 0; index < edges.size(); ++index) {
    for (const uint32_t block : {edges[index].from, edges[index].to}) {
      at(block).unknown ^= index;
      at(block).unknowns += 1;
    }
  }
  for (size_t index = 0; index < edges.size(); ++index) {
    if (edges[index].has_counter) settle(index, edges[index].count);
  }
  // Edges between an exclusive load and its store cannot be counted. If they branch, one way is taken to be unused.
  for (size_t next = 0; next < edges.size(); ++next) {
    while (!ready[0].empty() || !ready[1].empty()) {
      std::vector<uint32_t>& blocks = ready[ready[0].empty() ? 1 : 0];
      const uint32_t block = blocks.back();
      blocks.pop_back();
      const auto [in, out, unknowns, index] = at(block);
      if (unknowns == 1) settle(index, edges[index].to == block ? out - std::min(in, out) : in - std::min(in, out));
    }
    if (!is_known[next]) settle(next, 0);
  }
  for (uint32_t block = 0; block < function.blocks.size(); ++block) function.blocks[block].count = at(block).in;
  for (const Edge& edge : edges) {
    if (edge.from == outside && edge.to != outside && function.blocks[edge.to].address == function.address)
      function.calls = edge.count;
  }
}

void merge(Profile& sum, Profile more) {
  sum.is_exact = sum.is_exact && more.is_exact;
  sum.runs = sum_of(sum.runs, more.runs);
  const auto known = static_cast<ptrdiff_t>(sum.functions.size());
  for (Function& function : more.functions) {
    const auto end = sum.functions.begin() + known;
    const auto found = std::ranges::lower_bound(sum.functions.begin(), end, function.address, {}, &Function::address);
    if (found == end || found->address != function.address) {
      sum.functions.push_back(std::move(function));
    } else if (!function.blocks.empty()) {
      merge_function(*found, function);
    }
  }
  std::ranges::inplace_merge(sum.functions, sum.functions.begin() + known, {}, &Function::address);
}

}  // namespace binsmith::profile
