#include "reach/draft/outside.h"

#include <fcntl.h>

#include "program/image.h"
#include "reach/blockers/origins.h"
#include "reach/sinks.h"

namespace binsmith::reach {
namespace {

bool always_acts(std::string_view name) {
  return is_among(danger_of(name), {"command", "library"}) ||
         is_among(name,
                  {"chmod",      "chown",    "connect",   "creat", "creat64",   "fchmodat", "fchownat",  "kill",
                   "lchown",     "link",     "linkat",    "mkdir", "mkdirat",   "mkfifo",   "mknod",     "remove",
                   "rename",     "renameat", "renameat2", "rmdir", "sendto",    "symlink",  "symlinkat", "truncate",
                   "truncate64", "unlink",   "unlinkat",  "utime", "utimensat", "utimes"}) ||
         name.starts_with("std::filesystem::") || name.starts_with("std::basic_ofstream") ||
         name.starts_with("std::basic_fstream") || name.starts_with("std::basic_filebuf");
}

bool opens_file(std::string_view name) {
  return is_among(trim(name, "_246"), {"fopen", "freopen", "gzopen", "open", "openat"});
}

bool may_open_to_write(const Graph& graph, const Routine& routine, Address site, std::string_view callee) {
  const program::Program& program = graph.module_of(routine).program();
  const Values values = find_values(
      program, *routine.function, program.body_of(*routine.function), [](uint32_t) { return true; },
      [](Address) { return false; });
  const Values::Call* call = values.call_at(site);
  const Term how = call != nullptr ? values.plain(call->arguments[contains(callee, "openat") ? 2 : 1]) : Term();
  if (call == nullptr || !how.is_number()) return true;
  if (trim(callee, "_").starts_with("open")) return (how.offset & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY;
  const Bytes mode = until_nul(program.image().bytes_from(static_cast<Address>(how.offset)));
  return !mode.starts_with('r') || contains(mode, "+");
}

}  // namespace

std::vector<bool> find_ways_outside(const Graph& graph) {
  std::vector<std::vector<Vertex>> sources(graph.edges.size());
  std::vector<Vertex> pending;
  for (Vertex from = 0; from < graph.edges.size(); ++from) {
    const Routine* caller = graph.is_block(from) ? &graph.routine_of(from) : nullptr;
    if (caller != nullptr && caller->fold == Fold::runtime) continue;
    for (const Edge& edge : graph.edges[from]) {
      sources[edge.to].push_back(from);
      if (!graph.is_block(edge.to) || graph.routine_of(edge.to).entry != edge.to) continue;
      const std::string_view name = plain_name(&graph.routine_of(edge.to));
      if (always_acts(name) || (opens_file(name) && (caller == nullptr || caller->function == nullptr ||
                                                     may_open_to_write(graph, *caller, edge.from, name))))
        pending.push_back(from);
    }
  }
  std::vector<bool> leads_outside(graph.edges.size());
  while (!pending.empty()) {
    const Vertex vertex = pending.back();
    pending.pop_back();
    if (leads_outside[vertex]) continue;
    leads_outside[vertex] = true;
    pending.insert(pending.end(), sources[vertex].begin(), sources[vertex].end());
  }
  return leads_outside;
}

}  // namespace binsmith::reach
