#include "profile/records.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

using isa::Flow;
using isa::Instruction;

template <typename Map>
auto within(const Map& map, const typename Map::key_type& first, const typename Map::key_type& end) {
  return std::ranges::subrange(map.lower_bound(first), map.lower_bound(end));
}

class Fitter {
 public:
  Fitter(const Records& records, const program::Program& program, const program::Function& function)
      : records_(records), function_(function), body_(program.body_of(function)), counts_(body_.blocks.size()) {}

  uint64_t places = 0;
  uint64_t misplaced = 0;  // Records at which no instruction starts.

  Function fit(const std::map<Address, uint64_t>& arrivals) {
    Function result{function_.address()};
    for (const program::Extent& part : function_.parts) {
      for (const auto& [ends, count] : within(records_.branches, {part.begin, 0}, {part.end, 0}))
        add_branch(ends.first, ends.second, count, result);
      for (const auto& [ends, count] : within(records_.runs, {part.begin, 0}, {part.end, 0}))
        add_run(ends.first, ends.second, count);
      for (const auto& [address, count] : within(records_.samples, part.begin, part.end)) {
        if (const uint32_t block = checked_block(address); block != outside)
          counts_[block] += count * 64 / body_.blocks[block].count + 1;
      }
      for (const auto& [address, count] : within(arrivals, part.begin, part.end)) {
        if (const uint32_t block = block_at(address); block != outside && first(block).address == address)
          edges_[{outside, block}] += count;
      }
    }
    records_.branches.empty() ? infer_edges() : count_blocks();
    if (std::ranges::count(counts_, 0U) == std::ssize(counts_)) return result;
    for (uint32_t block = 0; block < counts_.size(); ++block)
      result.blocks.push_back(
          {first(block).address, static_cast<uint32_t>(last(block).end() - first(block).address), counts_[block]});
    for (const auto& [ends, count] : edges_) result.edges.push_back({ends.first, ends.second, count, true});
    result.calls = records_.branches.empty() ? counts_[body_.entry_block] : edges_[{outside, body_.entry_block}];
    return result;
  }

 private:
  const Instruction& first(uint32_t block) const { return body_.instructions[body_.blocks[block].first]; }
  const Instruction& last(uint32_t block) const {
    return body_.instructions[body_.blocks[block].first + body_.blocks[block].count - 1];
  }

  const Instruction* instruction_at(Address address) const {
    const Instruction* found = program::last_at_or_before(body_.instructions, address, &Instruction::address);
    return found != nullptr && found->address == address ? found : nullptr;
  }

  uint32_t block_at(Address address) const {
    if (instruction_at(address) == nullptr) return outside;
    const auto* block = program::last_at_or_before(
        body_.blocks, address, [&](const isa::Block& one) { return body_.instructions[one.first].address; });
    return static_cast<uint32_t>(block - body_.blocks.data());
  }

  uint32_t checked_block(Address address) {
    const uint32_t block = block_at(address);
    places += 1;
    misplaced += block == outside ? 1 : 0;
    return block;
  }

  void add_branch(Address from, Address to, uint64_t count, Function& result) {
    const uint32_t block = checked_block(from);
    if (block == outside) return;
    const Flow flow = instruction_at(from)->flow;
    if (flow == Flow::call || flow == Flow::indirect_call) counts_[block] = std::max(counts_[block], count);
    if (flow == Flow::indirect_call && to != 0) {
      if (result.call_sites.empty() || result.call_sites.back().address != from) result.call_sites.push_back({from});
      result.call_sites.back().targets.emplace_back(to, count);
    }
    const uint32_t target = flow != Flow::return_ ? block_at(to) : outside;
    if (from == last(block).address && ((flow != Flow::call && flow != Flow::indirect_call) || to == last(block).end()))
      edges_[{block, target}] += count;
  }

  void add_run(Address from, Address to, uint64_t count) {
    const uint32_t end = block_at(to);
    for (uint32_t block = block_at(from);
         end != outside && block < end && last(block).end() == first(block + 1).address; ++block)
      edges_[{block, block + 1}] += count;
  }

  // Not every tool lists a block that merely runs into the next.
  void count_blocks() {
    std::vector<uint64_t> in(counts_.size());
    std::vector<uint64_t> out(counts_.size());
    for (const auto& [ends, count] : edges_) {
      if (ends.first != outside) out[ends.first] += count;
      if (ends.second != outside) in[ends.second] += count;
    }
    for (uint32_t block = 0; block < counts_.size(); ++block) {
      counts_[block] = std::max({counts_[block], in[block], out[block]});
      const std::vector<uint32_t>& successors = body_.blocks[block].successors;
      if (successors.empty() || successors.front() != block + 1 || !last(block).falls_through() ||
          edges_.contains({block, block + 1}))
        continue;
      in[block + 1] += edges_[{block, block + 1}] = counts_[block] - out[block];
    }
  }

  // Samples miss short blocks, so one that joins two which ran is taken to have run too. A block's count is then shared
  // among its successors as they ran.
  void infer_edges() {
    std::vector<uint64_t> before(counts_.size());
    for (uint32_t block = 0; block < counts_.size(); ++block) {
      for (const uint32_t next : body_.blocks[block].successors) before[next] = std::max(before[next], counts_[block]);
    }
    const uint64_t hottest = counts_.empty() ? 0 : std::ranges::max(counts_);
    const std::vector<uint64_t> sampled = counts_;
    for (uint32_t block = 0; block < counts_.size(); ++block) {
      uint64_t after = body_.blocks[block].successors.empty() && last(block).flow == Flow::return_ ? before[block] : 0;
      for (const uint32_t next : body_.blocks[block].successors) after = std::max(after, sampled[next]);
      if (sampled[block] == 0)
        counts_[block] = (std::min(block == body_.entry_block ? hottest : before[block], after) + 7) / 8;
    }
    for (uint32_t block = 0; block < counts_.size(); ++block) {
      double total = 0;
      for (const uint32_t next : body_.blocks[block].successors) total += static_cast<double>(counts_[next]);
      for (const uint32_t next : body_.blocks[block].successors) {
        if (counts_[block] > 0 && counts_[next] > 0)
          edges_[{block, next}] =
              static_cast<uint64_t>(static_cast<double>(counts_[block]) * static_cast<double>(counts_[next]) / total) +
              1;
      }
    }
  }

  const Records& records_;
  const program::Function& function_;
  const program::Body body_;
  std::vector<uint64_t> counts_;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> edges_;
};

}  // namespace

// Optimizing inverts branches and drops jumps, so there the ends of a branch count only as samples.
void Records::add_branches(std::span<const Branch> stack) {
  Address newer_from = 0;
  for (const auto& [from, to] : stack) {
    bool is_moved = false;
    for (const SampledMappings::Place& end : {from, to}) {
      if (end.file == nullptr || !end.file->is_optimized() || end.address == 0) continue;
      samples[end.address] += 1;
      is_moved = true;
    }
    if (is_moved) continue;
    if (from.address != 0 || to.address != 0) branches[{from.address, to.address}] += 1;
    if (to.address != 0 && newer_from >= to.address) runs[{to.address, newer_from}] += 1;
    newer_from = from.address;
  }
}

Fitted profile_from(const Records& records, const program::Program& program) {
  std::set<const program::Function*> touched;
  std::map<Address, uint64_t> arrivals;
  uint64_t places = records.unknown_places;
  uint64_t misplaced = records.unknown_places;
  for (const auto& [ends, count] : records.branches) {
    const program::Function* from = program.function_at(ends.first);
    const program::Function* to = program.function_at(ends.second);
    touched.insert({from, to});
    if (to != nullptr && (from != to || ends.second == to->address())) arrivals[ends.second] += count;
  }
  for (const auto& [address, count] : records.samples) {
    const bool is_lost = *touched.insert(program.function_at(address)).first == nullptr;
    places += is_lost ? 1 : 0;
    misplaced += is_lost ? 1 : 0;
  }
  std::erase_if(touched, [](const program::Function* function) { return function == nullptr || function->is_stub; });

  Profile profile{identity_of(program.image().file()), "", false, 1};
  // These formats do not name the build, but another one's addresses miss the starts of instructions.
  const auto is_off = [](uint64_t missed, uint64_t all) { return missed * 20 > all; };
  uint64_t dropped = records.unknown_places;
  for (const program::Function* function : touched) {
    Fitter fitter(records, program, *function);
    Function counts = fitter.fit(arrivals);
    places += fitter.places;
    misplaced += fitter.misplaced;
    if (records.goes_by_names && is_off(fitter.misplaced, fitter.places)) {
      dropped += fitter.places;
    } else {
      profile.functions.push_back(std::move(counts));
    }
  }
  if (records.goes_by_names)
    return {std::move(profile), 1 - static_cast<double>(dropped) / static_cast<double>(std::max<uint64_t>(places, 1))};
  if (is_off(misplaced, places))
    throw FormatError("it is of another build: {} of its {} are at no instruction of this one", with_commas(misplaced),
                      counted(places, "place"));
  return {std::move(profile)};
}

}  // namespace binsmith::profile
