#include "reach/analyse.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "reach/blockers/blockers.h"
#include "reach/coverage/apply.h"
#include "reach/draft/drafts.h"
#include "reach/graph/entry.h"
#include "reach/graph/feedback.h"
#include "reach/graph/folding.h"
#include "reach/graph/sanitizer_blocks.h"
#include "reach/graph/startup.h"
#include "reach/loading/sources.h"
#include "reach/pointers/lookups.h"
#include "reach/seeds/seeds.h"
#include "reach/sinks.h"
#include "reach/targets.h"
#include "reach/why.h"

namespace binsmith::reach {
namespace {

bool any_edge(const Edge& /*edge*/) { return true; }

// What ran, and cannot have been started by anything else, ran under the entry. Gives each such function a link from
// it.
void link_the_unexplained(Graph& graph, const Routine& entry, const std::vector<bool>& is_startup) {
  std::vector<bool> is_reachable = graph.closure({entry.entry}, any_edge);
  std::vector<bool> is_called(graph.blocks.size());
  std::vector<Vertex> unexplained;
  for (const Routine& routine : graph.routines) {
    if (graph.blocks[routine.entry].coverage != Coverage::run || is_reachable[routine.entry] ||
        is_startup[routine.entry])
      continue;
    unexplained.push_back(routine.entry);
    graph.for_each_exit(routine, [&](Vertex, const Edge& edge) {
      if (graph.is_block(edge.to) && edge.to != routine.entry) is_called[edge.to] = true;
    });
  }
  for (const bool takes_cycles : {false, true}) {
    for (const Vertex vertex : unexplained) {
      if (!is_reachable[vertex] && (takes_cycles || !is_called[vertex]))
        graph.edges[entry.entry].push_back({entry.address, vertex, Edge::Kind::observed});
    }
    if (!unexplained.empty()) is_reachable = graph.closure({entry.entry}, any_edge);
  }
}

class Analysis {
 public:
  explicit Analysis(const Options& options) : options_(options), catalogue_(result_, options.scope) {}

  Result run() {
    for (const std::string& path : options_.harnesses) add_harness(path);
    const Successors& calls = catalogue_.finish();
    result_.targets = find_targets(result_, calls, startup_, [](const Node&) { return true; });
    if (options_.draft.folder) add_drafts(calls);
    merge_sinks();
    std::ranges::stable_sort(blockers_, std::greater(), [](const auto& scored) {
      return std::pair(scored.second.kind != Blocker::Kind::error_path, scored.first);
    });
    for (auto& [score, blocker] : blockers_) result_.blockers.push_back(std::move(blocker));
    quote_sources();
    std::set<std::string> given;
    std::erase_if(result_.warnings, [&](const std::string& warning) { return !given.insert(warning).second; });
    return std::move(result_);
  }

 private:
  void add_harness(const std::string& path) {
    const auto index = static_cast<uint32_t>(result_.harnesses.size());
    Harness& harness = result_.harnesses.emplace_back(path);
    Graph graph(load_modules(path, options_, result_.warnings));
    name_routines(graph);
    const Routine& entry = find_entry(graph, options_.entry);
    fold_graph(graph, entry, options_.scope);
    mark_sanitizer_blocks(graph);
    add_lookups_by_name(graph);
    add_startup_pointers(graph, entry);
    const std::vector<bool> is_foreseen = graph.closure({entry.entry}, any_edge);

    add_coverage(graph, options_, harness, result_.warnings);
    std::vector<Vertex> roots = startup_roots(graph);
    std::erase(roots, entry.entry);
    // Counts by line may be the sum of many programs.
    if (graph.blocks[entry.entry].coverage == Coverage::run &&
        std::ranges::count(harness.coverage, "lines", &CoverageSource::kind) == 0)
      link_the_unexplained(graph, entry,
                           graph.closure(roots, [&](const Edge& edge) { return edge.to != entry.entry; }));
    const std::vector<bool> is_reachable = graph.closure({entry.entry}, any_edge);

    harness.totals = catalogue_.add(graph, index, is_reachable);
    harness.entry = catalogue_.node_of(entry);
    for (const Vertex root : roots) startup_.push_back(catalogue_.node_of(graph.routine_of(root)));
    for (const Routine& routine : graph.routines) {
      if (is_reachable[routine.entry] && !is_foreseen[routine.entry] &&
          graph.blocks[routine.entry].coverage == Coverage::run)
        result_.nodes[catalogue_.node_of(routine)].was_missed = true;
    }
    std::ranges::move(find_sinks(graph, is_reachable, catalogue_), std::back_inserter(result_.sinks));
    if (auto warning = missing_feedback(graph, is_reachable, driver_of(graph)))
      result_.warnings.push_back(std::move(*warning));
    if (options_.draft.folder) sketch_drafts(graph, is_reachable, sketches_);
    harness.has_coverage = harness.totals.no_data.functions < harness.totals.reachable.functions;
    if (harness.has_coverage && harness.totals.run.functions == 0)
      result_.warnings.push_back(
          fmt::format("{}: {} never ran, so nothing blocks it", path, result_.nodes[harness.entry].label()));
    if (!harness.has_coverage) return;
    if (!options_.corpus.paths.empty()) warn_of_no_data(graph, is_reachable, path);
    std::map<Vertex, std::string> seeds;
    if (options_.seeds.folder) seeds = make_seeds(graph, is_reachable, options_, harness);
    for (auto& scored : find_blockers(graph, entry, is_reachable, catalogue_)) {
      Blocker& blocker = blockers_.emplace_back(std::move(scored)).second;
      blocker.harness = index;
      blocker.seed = seeds[blocker.way];
      if (blocker.seed.empty() || blocker.kind != Blocker::Kind::harness) continue;
      // What was seen overrules what was inferred.
      blocker.kind = Blocker::Kind::other;
      blocker.summary = "has a way that only a seed has taken";
      blocker.value.clear();
    }
  }

  void add_drafts(const Successors& calls) {
    const std::vector<Target> targets =
        find_targets(result_, calls, startup_, [&](const Node& node) { return sketches_.contains(node.symbol); });
    result_.drafts = make_drafts(result_, targets, sketches_, options_);
    if (targets.empty())
      result_.warnings.emplace_back(
          "no harness was drafted: that needs an unreached, exported function with debug information, whose arguments "
          "can be made from an input");
  }

  // Harnesses share calls, and compilers copy them.
  void merge_sinks() {
    std::vector<SinkCall>& sinks = result_.sinks;
    const auto place = [](const SinkCall& sink) {
      return std::tuple(sink.danger, std::string_view(sink.name), sink.function, sink.position.line,
                        sink.position.line == 0 ? sink.address : 0);
    };
    std::ranges::stable_sort(sinks, std::greater(), &SinkCall::coverage);
    std::ranges::stable_sort(sinks, {}, place);
    sinks.erase(std::ranges::unique(sinks, {}, place).begin(), sinks.end());
    add_paths_to_sinks(result_);
  }

  void quote_sources() {
    Sources sources(options_.source_folders);
    for (Blocker& blocker : result_.blockers) {
      if (blocker.position.file == no_index || blocker.position.line == 0) continue;
      const std::vector<std::string_view>& lines = sources.read(result_.files[blocker.position.file]).lines;
      if (blocker.position.line <= lines.size())
        blocker.source = elide_end(valid_utf8(trim(lines[blocker.position.line - 1]).substr(0, 1000)), 200);
    }
  }

  void warn_of_no_data(const Graph& graph, const std::vector<bool>& is_reachable, const std::string& path) {
    std::vector<std::string> names;
    for (const Routine& routine : graph.routines) {
      if (routine.function != nullptr && routine.fold == Fold::none && is_reachable[routine.entry] &&
          graph.blocks[routine.entry].coverage == Coverage::no_data)
        names.push_back(result_.nodes[catalogue_.node_of(routine)].label());
    }
    if (!names.empty())
      result_.warnings.push_back(fmt::format("{}: {} could not be counted, so blockers there are missing: {}", path,
                                             counted(names.size(), "reachable function"), some_of(names)));
  }

  const Options& options_;
  Result result_;
  Catalogue catalogue_;
  std::vector<std::pair<uint64_t, Blocker>> blockers_;
  std::vector<uint32_t> startup_;
  Sketches sketches_;
};

}  // namespace

Result analyse(const Options& options) { return Analysis(options).run(); }

}  // namespace binsmith::reach
