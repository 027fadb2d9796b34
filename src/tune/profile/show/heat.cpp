#include "profile/show/heat.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"

namespace binsmith::profile {
namespace {

// The function's own, and then its blocks'.
std::vector<Heat> heat_of_function(const Function& counts, const program::Program& program) {
  const program::Function* function = counts.blocks.empty() ? nullptr : program.function_at(counts.address);
  if (function == nullptr) return {};
  const program::Body body = program.body_of(*function);
  const auto index = [&](Address address) {
    return std::ranges::lower_bound(body.instructions, address, {}, &isa::Instruction::address);
  };
  std::vector<Heat> heat = {{0, counts.calls, counts.address, function}};
  for (const Block& block : counts.blocks) {
    const double instructions = static_cast<double>(index(block.address + block.size) - index(block.address)) *
                                static_cast<double>(block.count);
    if (block.count > 0) heat.push_back({instructions, block.count, block.address, function});
    heat.front().instructions += instructions;
  }
  return heat;
}

}  // namespace

ProgramHeat heat_of(const Profile& profile, const program::Program& program) {
  std::vector<std::vector<Heat>> each(profile.functions.size());
  parallel_for(each.size(), [&](size_t at) { each[at] = heat_of_function(profile.functions[at], program); });
  ProgramHeat heat;
  for (const std::vector<Heat>& own : each) {
    if (own.empty()) continue;
    heat.total += heat.functions.emplace_back(own.front()).instructions;
    heat.blocks.insert(heat.blocks.end(), own.begin() + 1, own.end());
  }
  return heat;
}

void keep_hottest(std::vector<Heat>& heat, size_t count) {
  std::ranges::stable_sort(heat, std::greater(), &Heat::instructions);
  heat.resize(std::min(heat.size(), count));
}

std::string whole(double number) { return with_commas(static_cast<uint64_t>(std::min(number, 1e19))); }

}  // namespace binsmith::profile
