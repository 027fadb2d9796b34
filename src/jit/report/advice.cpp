#include "jit/report/advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "jit/report/symbols.h"

namespace binsmith::jit {

void Advice::note_recording(const Path& path) {
  if (path.end == Path::End::leave && path.reason == Reason::unsupported)
    ++counts_[{Kind::ends_trace, path.stopped_at}];
  for (const uint64_t address : path.unsupported_in_calls) ++counts_[{Kind::keeps_call, address}];
}

void Advice::note_trace(const Trace& trace, const Path& path) {
  const auto has_hook = [&](Hook hook) {
    return std::ranges::any_of(path.steps, [&](const Step& step) { return step.instruction->hook == hook; });
  };
  const bool has_constant_code =
      !trace.body.folded.empty() || trace.tree->module->is_read_only(trace.tree->junction.id, 1);
  if (trace.origin == nullptr && !has_constant_code) ++counts_[{Kind::dispatches, path.start}];
  if (trace.origin == nullptr && !has_hook(Hook::region)) ++counts_[{Kind::has_no_region, path.start}];
  for (Ref ref = 0; ref < trace.body.nodes.size(); ++ref) {
    if (trace.body.nodes[ref].op == Op::apart && trace.body.nodes[ref].a != stack_ref &&
        trace.body.steps[ref] < path.steps.size())
      ++counts_[{Kind::checks_overlap, path.steps[trace.body.steps[ref]].instruction->address}];
  }
}

std::string Advice::text() const {
  constexpr int most_of_a_kind = 3;
  constexpr auto texts = std::to_array<std::string_view>({
      "`{0}` at {1} is not supported, and ends traces. Move it into a function, or if it was a loop, put any hint "
      "there",
      "`{0}` at {1} is not supported, so traces call its function. If it was a loop, put any hint there",
      "traces from {1} found no constant bytecode. Give it to binsmith_jit_immutable()",
      "traces from {1} keep all variables in memory. Put REGION after that hook",
      "traces check that `{0}` at {1} misses the region. OBJECT or STRUCT on its pointer would spare that",
  });
  std::vector<std::pair<std::pair<Kind, uint64_t>, uint64_t>> notes(counts_.begin(), counts_.end());
  std::ranges::stable_sort(notes, {}, [](const auto& note) { return std::pair(note.first.first, ~note.second); });
  Symbols symbols;
  std::map<Kind, int> said;
  std::string text;
  for (const auto& [what, count] : notes) {
    const auto [kind, address] = what;
    if (said[kind]++ >= most_of_a_kind) continue;
    const std::string instruction = disassemble({pointer_to<const uint8_t>(address), 15}, address);
    text += fmt::format(
        "advice: {} ({}x)\n",
        fmt::format(fmt::runtime(texts[static_cast<size_t>(kind)]), instruction, symbols.name_at(address)), count);
  }
  return text;
}

}  // namespace binsmith::jit
