#include "reach/blockers/error_paths.h"

#include "isa/semantics.h"
#include "program/image.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

constexpr size_t most_blocks = 24;

bool is_exit(const Routine& routine) {
  return is_among(plain_name(&routine), {"exit", "_exit", "_Exit", "quick_exit"});
}

// Whether a status may be zero, or is the outcome of some work.
bool may_be_success(const Values& values, Term status) {
  status = values.plain(status);
  const Value& value = values[status];
  const auto is_zero = [](Term term) { return term == Term{Term::zero}; };
  if (value.kind == Value::Kind::merge) return std::ranges::any_of(values.merges[value.index], is_zero);
  if (value.is(isa::Operation::choose)) return is_zero(value.first) || is_zero(value.second);
  return is_zero(status) || value.kind == Value::Kind::result;
}

// Of a call that does not return. Programs end that way after their work too.
bool may_end_well(const Origins& origins, const Routine& caller, const Edge& call, int depth = 0) {
  const Routine& callee = origins.graph().routine_of(call.to);
  if (is_exit(callee)) {
    const Values values = origins.all_values_of(caller);
    const Values::Call* site = values.call_at(call.from);
    return site != nullptr && may_be_success(values, site->arguments[0]);
  }
  if (callee.function == nullptr || callee.function->returns || callee.fold != Fold::none || depth == 3) return false;
  bool found = false;
  origins.graph().for_each_exit(callee, [&](Vertex, const Edge& edge) {
    found = found || (edge.kind == Edge::Kind::call && may_end_well(origins, callee, edge, depth + 1));
  });
  return found;
}

bool reports_failure(const Origins& origins, const Routine& caller, const Edge& call) {
  static constexpr auto words = std::to_array<std::string_view>(
      {"err",       "errx",   "error", "perror",  "errno",      "fail",     "failed",  "failure",
       "fatal",     "panic",  "abort", "die",     "warn",       "warnx",    "warning", "throw",
       "exception", "assert", "oom",   "longjmp", "siglongjmp", "terminate"});
  const Routine& callee = origins.graph().routine_of(call.to);
  const bool never_returns = is_exit(callee) || (callee.function != nullptr && !callee.function->returns);
  return has_word(callee.name, words) || (never_returns && !may_end_well(origins, caller, call));
}

bool cleans_up(const Routine& routine) {
  static constexpr auto words = std::to_array<std::string_view>(
      {"free", "destroy", "release", "close", "delete", "cleanup", "unref", "dealloc", "unlock", "halt", "stop"});
  return routine.fold != Fold::none || has_word(routine.name, words) || routine.name.find('~') != std::string::npos;
}

bool sets_error_code(const Graph& graph, Vertex vertex) {
  std::vector<isa::Effect> effects;
  for (const auto& [instruction, own] : graph.effects_of(vertex)) effects.insert(effects.end(), own.begin(), own.end());
  return std::ranges::any_of(effects, [](const isa::Effect& effect) {
    const auto number = static_cast<int32_t>(effect.first.number);
    return effect.operation == isa::Operation::move && effect.first.kind == isa::Place::Kind::value &&
           effect.first.base == isa::no_register && effect.first.index == isa::no_register && number < 0 &&
           number > -4096;
  });
}

}  // namespace

bool is_error_path(const Origins& origins, const Gate& gate, bool follows_failed_call) {
  const Graph& graph = origins.graph();
  const Routine& routine = graph.routine_of(gate.from);
  if (gate.to == graph.routine_of(gate.to).entry) return reports_failure(origins, routine, {gate.address, gate.to});
  std::vector<Vertex> blocks = {gate.to};
  bool has_sign = follows_failed_call;
  uint32_t decisions = 0;
  for (size_t next = 0; next < blocks.size(); ++next) {
    has_sign = has_sign || (decisions == 0 && sets_error_code(graph, blocks[next]));
    for (const Edge& edge : graph.edges[blocks[next]]) {
      if (edge.kind == Edge::Kind::flow && graph.blocks[edge.to].coverage == Coverage::not_run &&
          std::ranges::count(blocks, edge.to) == 0)
        blocks.push_back(edge.to);
      if (edge.kind != Edge::Kind::call || is_runtime_symbol(plain_name(&graph.routine_of(edge.to)))) continue;
      const Routine& callee = graph.routine_of(edge.to);
      const bool is_report = reports_failure(origins, graph.routine_of(blocks[next]), edge);
      if (is_report && decisions == 0) return true;
      if (!is_report && !cleans_up(callee)) return false;
      has_sign = has_sign || is_report || callee.fold == Fold::logging;
    }
    decisions += graph.blocks[blocks[next]].is_folded ? 0 : graph.blocks[blocks[next]].decisions;
    if (blocks.size() > most_blocks) return false;
  }
  return has_sign && decisions <= (follows_failed_call ? 3U : 1U);
}

}  // namespace binsmith::reach
