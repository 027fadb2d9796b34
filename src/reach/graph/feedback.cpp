#include "reach/graph/feedback.h"

#include <algorithm>

#include "base/text.h"
#include "program/image.h"
#include "reach/blockers/reading.h"

namespace binsmith::reach {
namespace {

bool holds_counters(const program::Image& image, Address address) {
  const program::Region* region = image.region_at(address);
  return region != nullptr && region->section->name.starts_with("__sancov_");
}

// libFuzzer's builds list each block that has a counter. Others show it by what they call or refer to.
bool gives_feedback(const Graph& graph, const Routine& routine, std::span<const Address> listed) {
  if (std::ranges::binary_search(listed, routine.address)) return true;
  const program::Program& program = graph.module_of(routine).program();
  return std::ranges::any_of(program.body_of(*routine.function).references, [&](const program::Reference& reference) {
    const std::string_view name = program.place_of(reference.target).name;
    return holds_counters(program.image(), reference.target) || name.starts_with("__sanitizer_cov_") ||
           name.starts_with("__afl_");
  });
}

std::vector<Address> listed_blocks(const Module& module) {
  std::vector<Address> blocks;
  const program::Region* table = module.input ? module.program().image().region_named("__sancov_pcs") : nullptr;
  for (Address row = table != nullptr ? table->extent.begin : 0; table != nullptr && row < table->extent.end; row += 16)
    blocks.push_back(module.program().image().pointer_at(row).value_or(0));
  std::ranges::sort(blocks);
  return blocks;
}

}  // namespace

std::optional<std::string> missing_feedback(const Graph& graph, const std::vector<bool>& is_reachable, Driver driver) {
  if (driver == Driver::plain) return {};
  std::vector<std::vector<Address>> listed;
  std::ranges::transform(graph.modules, std::back_inserter(listed), listed_blocks);
  uint64_t all = 0, blind = 0;
  std::vector<std::pair<uint64_t, const Routine*>> unseen;
  for (const Routine& routine : graph.routines) {
    if (routine.function == nullptr || routine.fold != Fold::none || !is_reachable[routine.entry]) continue;
    uint64_t decisions = 0;
    for (const Vertex block : routine.blocks()) decisions += graph.blocks[block].decisions;
    all += decisions;
    if (decisions == 0 || gives_feedback(graph, routine, listed[routine.module])) continue;
    blind += decisions;
    unseen.emplace_back(decisions, &routine);
  }
  if (blind == 0 || blind < all / 10) return {};
  std::ranges::stable_sort(unseen, std::greater(), [](const auto& it) { return it.first; });
  std::vector<std::string> names;
  names.reserve(unseen.size());
  for (const auto& [decisions, routine] : unseen) names.push_back(label_of(*routine));
  return fmt::format(
      "{}: the fuzzer gets no feedback from {} of the {} that it can reach, in {}; build that code with {}",
      graph.modules[0].path, with_commas(blind), counted(all, "decision"), some_of(names),
      driver == Driver::afl ? "afl-cc" : "-fsanitize=fuzzer-no-link");
}

}  // namespace binsmith::reach
