#include "profile/transfers.h"

#include <algorithm>
#include <map>

#include "program/image.h"

namespace binsmith::profile {
namespace {

using isa::Flow;
using isa::Instruction;
using Kind = Transfer::Kind;

const Instruction* last_of(const Block& block, const program::Body& body) {
  return program::last_at_or_before(body.instructions, block.address + block.size - 1, &Instruction::address);
}

// A call leaves its function and the return enters it anew, so this is part of what came from outside.
uint64_t returns_to(const Function& counts, uint32_t block, const program::Body& body) {
  const Instruction* last = block > 0 ? last_of(counts.blocks[block - 1], body) : nullptr;
  const bool follows_call = last != nullptr && last->end() == counts.blocks[block].address &&
                            (last->flow == Flow::call || last->flow == Flow::indirect_call);
  return follows_call ? counts.blocks[block - 1].count : 0;
}

// By block, what came from outside.
std::map<uint32_t, uint64_t> arrivals_of(const Function& counts) {
  std::map<uint32_t, uint64_t> arrivals;
  for (const Edge& edge : counts.edges) {
    if (edge.from == outside && edge.to != outside && edge.count > 0) arrivals[edge.to] += edge.count;
  }
  return arrivals;
}

void add_returns(const Function& counts, const program::Body& body, std::vector<Transfer>& out) {
  const auto start_of = [&](const isa::Block& block) { return body.instructions[block.first].address; };
  for (const auto& [block, arrived] : arrivals_of(counts)) {
    const Address to = counts.blocks[block].address;
    const uint64_t count = std::min(arrived, returns_to(counts, block, body));
    if (count > 0 && std::ranges::binary_search(body.blocks, to, {}, start_of))
      out.push_back({last_of(counts.blocks[block - 1], body)->address, to, count, Kind::falls_through});
  }
}

void add_edges(const Function& counts, const program::Body& body, std::vector<Transfer>& out) {
  for (size_t index = 0; index < counts.edges.size(); ++index) {
    const Edge& edge = counts.edges[index];
    const Instruction* last =
        edge.from != outside && edge.count > 0 ? last_of(counts.blocks[edge.from], body) : nullptr;
    if (last == nullptr) continue;
    if (edge.to != outside) {
      const Address to = counts.blocks[edge.to].address;
      out.push_back({last->address, to, edge.count,
                     to == last->end() && last->flow != Flow::jump ? Kind::falls_through : Kind::jump});
    } else if (last->flow == Flow::jump || last->flow == Flow::branch) {
      out.push_back({last->address, last->target, edge.count, Kind::jump});
    }
  }
}

void add_cases(const Function& counts, const program::Body& body, std::vector<Transfer>& out) {
  std::map<Address, std::map<Address, uint64_t>> jumps_to;
  for (const program::JumpTable& table : body.jump_tables) {
    const uint64_t count = count_at(counts, table.jump);
    for (const Address target : count > 0 ? std::span<const Address>(table.targets) : std::span<const Address>())
      jumps_to[target][table.jump] = count;
  }
  if (jumps_to.empty()) return;
  for (const auto& [block, arrived] : arrivals_of(counts)) {
    const auto jumps = jumps_to.find(counts.blocks[block].address);
    if (jumps == jumps_to.end()) continue;
    const uint64_t jumped = arrived - std::min(arrived, returns_to(counts, block, body));
    double total = 0;
    for (const auto& [jump, count] : jumps->second) total += static_cast<double>(count);
    for (const auto& [jump, count] : jumps->second) {
      const auto share =
          static_cast<uint64_t>(std::min(static_cast<double>(jumped) * static_cast<double>(count) / total, 1e18));
      if (share > 0) out.push_back({jump, jumps->first, share, Kind::jump});
    }
  }
}

}  // namespace

uint64_t count_at(const Function& counts, Address address) {
  const Block* block = program::last_at_or_before(counts.blocks, address, &Block::address);
  return block != nullptr && address - block->address < block->size ? block->count : 0;
}

std::vector<Transfer> transfers_of(const Function& counts, const program::Body& body) {
  std::vector<Transfer> transfers;
  add_edges(counts, body, transfers);
  add_returns(counts, body, transfers);
  add_cases(counts, body, transfers);
  for (const Instruction& instruction : body.instructions) {
    const uint64_t count = instruction.flow == Flow::call ? count_at(counts, instruction.address) : 0;
    if (count > 0) transfers.push_back({instruction.address, instruction.target, count, Kind::call});
  }
  for (const CallSite& site : counts.call_sites) {
    for (const auto& [target, count] : site.targets) {
      if (target != CallSite::in_another_module) transfers.push_back({site.address, target, count, Kind::call});
    }
  }
  return transfers;
}

}  // namespace binsmith::profile
