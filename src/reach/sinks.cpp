#include "reach/sinks.h"

#include "base/text.h"
#include "reach/blockers/origins.h"

namespace binsmith::reach {

// A fortified copy is one still, as it knows the size of only some buffers.
std::string_view danger_of(std::string_view name) {
  if (is_among(name, {"system", "popen", "wordexp", "execl", "execle", "execlp", "execv", "execve", "execveat",
                      "execvp", "execvpe", "fexecve", "posix_spawn", "posix_spawnp"}))
    return "command";
  if (is_among(name, {"dlopen", "dlmopen"})) return "library";
  return is_among(name, {"gets", "strcpy", "stpcpy", "strcat", "sprintf", "vsprintf", "wcscpy", "wcscat"})
             ? "unbounded-copy"
             : "";
}

std::vector<SinkCall> find_sinks(const Graph& graph, const std::vector<bool>& is_reachable, Catalogue& catalogue) {
  std::vector<std::string_view> dangers(graph.routines.size());
  std::ranges::transform(graph.routines, dangers.begin(),
                         [](const Routine& routine) { return danger_of(plain_name(&routine)); });
  std::vector<SinkCall> sinks;
  for (const Routine& routine : graph.routines) {
    if (routine.fold != Fold::none || !is_reachable[routine.entry]) continue;
    graph.for_each_exit(routine, [&](Vertex block, const Edge& edge) {
      if (!graph.is_block(edge.to) || dangers[graph.blocks[edge.to].routine].empty() || !is_reachable[block]) return;
      const Catalogue::Frame frame = catalogue.frame_at(routine, edge.from, graph.blocks[block].address);
      sinks.push_back({std::string(plain_name(&graph.routine_of(edge.to))), dangers[graph.blocks[edge.to].routine],
                       frame.node, edge.from, frame.position, graph.blocks[block].coverage});
    });
  }
  return sinks;
}

}  // namespace binsmith::reach
