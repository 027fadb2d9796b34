// Weighs each decision that always went one way by the code behind it.
//
// All code that ran becomes one root, with a vertex under it for each source line that has gates. What such a vertex
// dominates lies behind that line alone. In real libraries that is only 15 to 60% of what did not run, so code behind
// several lines is shared out evenly among them for the ranking.
#include "reach/blockers/blockers.h"

#include <algorithm>
#include <set>

#include "base/dominators.h"
#include "base/parallel.h"
#include "reach/blockers/explain.h"

namespace binsmith::reach {
namespace {

constexpr uint64_t score_scale = 1024;
enum WeightPart : uint8_t { instructions, complexity, functions_or_share };

class Weigher {
 public:
  Weigher(const Graph& graph, const Routine& entry, const std::vector<bool>& is_reachable, Catalogue& catalogue)
      : graph_(graph),
        catalogue_(catalogue),
        origins_(graph, entry),
        frontier_(find_frontier(origins_, is_reachable)) {}

  std::vector<std::pair<uint64_t, Blocker>> run() {
    group_gates();
    build_subgraph();
    const Dominators tree = dominators_of(successors_);
    weigh_dominated(tree);
    const std::vector<Weight> shared = weigh_shared();
    weigh_onward(tree, shared);
    const std::vector<uint64_t> next_door = weigh_next_door();
    std::vector<std::pair<uint64_t, Blocker>> found(lines_.size());
    parallel_for(lines_.size(), [&](size_t index) {
      const Weight& alone = dominated_[index + 1];
      Blocker& blocker = found[index].second = lines_[index].blocker;
      blocker.blocked_instructions = alone[instructions];
      blocker.blocked_complexity = alone[complexity];
      blocker.blocked_function_count = alone[functions_or_share];
      blocker.shared_instructions = shared[index + 1][instructions];
      blocker.shared_complexity = shared[index + 1][complexity];
      found[index].first = alone[instructions] * score_scale + shared[index + 1][functions_or_share] + next_door[index];
      describe(lines_[index], blocker);
    });
    for (size_t index = 0; index < lines_.size(); ++index) {
      const Gate& gate = lines_[index].gates.front();
      Blocker& blocker = found[index].second;
      if (blocker.position.line == 0) blocker.position = line_before(gate.from, blocker);
      blocker.blocked_side = first_line_behind(gate, blocker.position);
      // Nearly every call in C++ has a few instructions that clean up after an exception.
      if (gate.kind == Gate::Kind::exception && blocker.blocked_function_count == 0) blocker.summary.clear();
    }
    std::erase_if(found, [](const auto& item) { return item.second.summary.empty(); });
    return found;
  }

 private:
  struct Line {
    Blocker blocker;
    std::vector<Gate> gates;
    std::vector<const Routine*> blocked;
  };

  void group_gates() {
    std::map<std::tuple<uint32_t, uint32_t, uint32_t, Address, bool>, size_t> places;
    std::map<std::pair<RoutineId, Vertex>, Address> first_ways;  // Without lines, the ways to one place go together.
    for (const Gate& gate : frontier_.gates) {
      const Address first_way =
          first_ways.try_emplace({graph_.blocks[gate.from].routine, gate.to}, gate.address).first->second;
      const Catalogue::Frame frame =
          catalogue_.frame_at(graph_.routine_of(gate.from), gate.address, graph_.blocks[gate.from].address);
      if (frame.is_folded) continue;
      const auto [place, is_new] =
          places.try_emplace({frame.node, frame.position.file, frame.position.line,
                              frame.position.line == 0 ? first_way : 0, gate.kind == Gate::Kind::exception},
                             lines_.size());
      if (is_new) lines_.push_back({{.function = frame.node, .position = frame.position}});
      lines_[place->second].gates.push_back(gate);
    }
  }

  // A block may start with code that was moved there, such as a prologue, so a line after the decision is preferred.
  Position first_line_behind(const Gate& gate, const Position& decision) {
    const Block& block = graph_.blocks[gate.to];
    const Routine& routine = graph_.routine_of(gate.to);
    if (&routine != &graph_.routine_of(gate.from)) return catalogue_.frame_at(routine, block.address).position;
    Position first;
    for (Address at = block.address; at <= block.last(); ++at) {
      const Position position = catalogue_.position_from(routine, at, gate.address);
      if (position.file == decision.file && position.line > decision.line) return position;
      if (first.line == 0) first = position;
    }
    return first;
  }

  // Clang gives no line to code that it has merged from several. If only one way into it ran, that way has the line.
  Position line_before(Vertex vertex, const Blocker& blocker) {
    constexpr int most_steps = 8;
    const Routine& routine = graph_.routine_of(vertex);
    for (int step = 0; step < most_steps && !graph_.module_of(routine).source.line_rows.empty(); ++step) {
      auto ways = routine.blocks() | std::views::filter([&](Vertex from) {
                    return graph_.blocks[from].coverage == Coverage::run &&
                           std::ranges::count(graph_.edges[from], vertex, &Edge::to) > 0;
                  });
      if (std::ranges::distance(ways) != 1) break;
      vertex = ways.front();
      const Catalogue::Frame frame =
          catalogue_.frame_at(routine, graph_.blocks[vertex].last(), graph_.blocks[vertex].address);
      if (frame.position.line != 0 && frame.node == blocker.function) return frame.position;
    }
    return blocker.position;
  }

  // Data that running code already holds is behind nothing.
  std::vector<bool> find_held_data() const {
    std::vector<Vertex> run;
    for (Vertex block = 0; block < graph_.blocks.size(); ++block) {
      if (graph_.blocks[block].coverage == Coverage::run) run.push_back(block);
    }
    return graph_.closure(run, [&](const Edge& edge) { return !graph_.is_block(edge.to); });
  }

  void build_subgraph() {
    const std::vector<bool> is_held = find_held_data();
    numbers_.resize(graph_.edges.size());
    successors_.resize(lines_.size() + 1);
    vertices_.resize(lines_.size() + 1);
    const auto link = [&](size_t from, Vertex to) {
      const Fold fold = graph_.is_block(to) ? graph_.routine_of(to).fold : Fold::none;
      if (is_held[to] || fold == Fold::logging || fold == Fold::runtime ||
          (graph_.is_block(to) && graph_.blocks[to].coverage != Coverage::not_run))
        return;
      if (numbers_[to] == 0) {
        numbers_[to] = static_cast<uint32_t>(vertices_.size());
        vertices_.push_back(to);
        successors_.emplace_back();
      }
      successors_[from].push_back(numbers_[to]);
    };
    for (uint32_t line = 1; line <= lines_.size(); ++line) {
      successors_[0].push_back(line);
      for (const Gate& gate : lines_[line - 1].gates) link(line, gate.to);
    }
    for (size_t next = lines_.size() + 1; next < vertices_.size(); ++next) {
      for (const Edge& edge : graph_.edges[vertices_[next]]) {
        if (!frontier_.closed.contains({vertices_[next], edge.to})) link(next, edge.to);
      }
      for (auto [call, end] = frontier_.hidden_calls.equal_range(vertices_[next]); call != end; ++call)
        link(next, call->second);
    }
  }

  void weigh_dominated(const Dominators& tree) {
    dominated_.resize(vertices_.size());
    tops_.resize(vertices_.size());
    for (const uint32_t at : tree.order | std::views::drop(1)) {
      tops_[at] = tree.parent[at] == 0 ? at : tops_[tree.parent[at]];
      if (at <= lines_.size() || !graph_.is_block(vertices_[at])) continue;
      const Block& block = graph_.blocks[vertices_[at]];
      const Routine& routine = graph_.routines[block.routine];
      const uint64_t is_entry = routine.entry == vertices_[at] && routine.fold == Fold::none ? 1 : 0;
      dominated_[at] = {block.is_folded ? 0 : block.instructions, (block.is_folded ? 0U : block.decisions) + is_entry,
                        is_entry};
      if (is_entry != 0 && tops_[at] <= lines_.size()) lines_[tops_[at] - 1].blocked.push_back(&routine);
    }
    for (const uint32_t at : tree.order | std::views::drop(1) | std::views::reverse) {
      for (size_t part = 0; part < Weight().size(); ++part) dominated_[tree.parent[at]][part] += dominated_[at][part];
    }
  }

  // An edge that leaves one subtree of the root always ends at the top of another, so only the tops matter.
  std::vector<Weight> weigh_shared() const {
    std::vector<uint32_t> number(vertices_.size());
    std::vector<uint32_t> tops;
    for (uint32_t at = 0; at < vertices_.size(); ++at) {
      number[at] = static_cast<uint32_t>(tops.size());
      if (tops_[at] == at) tops.push_back(at);
    }
    Successors forward(tops.size());
    Successors backward(tops.size());
    for (uint32_t at = 1; at < vertices_.size(); ++at) {
      for (const uint32_t to : successors_[at]) {
        if (tops_[to] == tops_[at]) continue;
        forward[number[tops_[at]]].push_back(number[to]);
        backward[number[to]].push_back(number[tops_[at]]);
      }
    }
    std::vector<Weight> weights(tops.size());
    std::fill_n(weights.begin() + 1, lines_.size(), Weight{1});
    const std::vector<Weight> sharers = reachable_sums(backward, weights);
    for (size_t top = 0; top < tops.size(); ++top) {
      const Weight& own = dominated_[tops[top]];
      weights[top] = top <= lines_.size() ? Weight()
                                          : Weight{own[instructions], own[complexity],
                                                   own[instructions] * score_scale / sharers[top][0]};
    }
    return reachable_sums(forward, weights);
  }

  // A line may have several gates, and rank by shared code that only one of them leads to. That one is to be described.
  void weigh_onward(const Dominators& tree, const std::vector<Weight>& shared) {
    onward_.resize(vertices_.size());
    for (uint32_t at = 0, top = 0; at < vertices_.size(); ++at) {
      if (tops_[at] == at) onward_[at] = shared[top++][functions_or_share] / score_scale;
    }
    for (const uint32_t at : tree.order | std::views::reverse) {
      if (tops_[at] == at) continue;
      for (const uint32_t to : successors_[at]) {
        if (tops_[to] != tops_[at]) {
          onward_[at] = std::max(onward_[at], onward_[to]);
        } else if (tree.parent[to] == tops_[at] && graph_.is_block(vertices_[to]) &&
                   graph_.routine_of(vertices_[to]).entry == vertices_[to]) {
          // Several of the line's own gates lead to this function.
          onward_[at] = std::max(onward_[at], dominated_[to][instructions] + onward_[to]);
        }
      }
      const uint32_t parent = tree.parent[at];
      if (tops_[parent] != parent) onward_[parent] = std::max(onward_[parent], onward_[at]);
    }
  }

  // Of two lines that share some code, the one with no further decision on the way is the one to pass. An optimiser
  // often copies a test to behind an earlier branch, which would otherwise rank as high. Gives each line's bonus.
  std::vector<uint64_t> weigh_next_door() const {
    std::map<uint32_t, std::set<uint32_t>> neighbours;  // By shared top.
    for (uint32_t line = 1; line <= lines_.size(); ++line) {
      std::vector<uint32_t> met = successors_[line];
      for (size_t next = 0; next < met.size() && next < 32; ++next) {
        const uint32_t at = met[next];
        if (tops_[at] != line)
          neighbours[at].insert(line);
        else if (graph_.is_block(vertices_[at]) && graph_.blocks[vertices_[at]].decisions == 0)
          met.insert(met.end(), successors_[at].begin(), successors_[at].end());
      }
    }
    std::vector<uint64_t> bonuses(lines_.size());
    for (const auto& [top, lines] : neighbours) {
      for (const uint32_t line : lines)
        bonuses[line - 1] += dominated_[top][instructions] * score_scale / 2 / lines.size();
    }
    return bonuses;
  }

  void describe(Line& line, Blocker& blocker) const {
    if (blocker.blocked_instructions + blocker.shared_instructions == 0) return;
    std::ranges::stable_sort(line.gates, std::greater(), [&](const Gate& gate) {
      const uint32_t at = numbers_[gate.to];
      return at == 0 ? 0 : onward_[at] + (tops_[at] != at ? dominated_[at][instructions] : 0);
    });
    explain(origins_, frontier_, line.gates, blocker);
    blocker.address = line.gates.front().address;
    blocker.way = line.gates.front().to;
    blocker.times_run = graph_.blocks[line.gates.front().from].count;
    std::ranges::stable_sort(line.blocked, std::greater(),
                             [](const Routine* routine) { return routine->function->size(); });
    for (const Routine* routine : line.blocked | std::views::take(20))
      blocker.blocked_functions.push_back(catalogue_.node_of(*routine));
  }

  const Graph& graph_;
  Catalogue& catalogue_;
  const Origins origins_;
  const Frontier frontier_;
  std::vector<Line> lines_;

  // The subgraph: the root, the lines, and then what did not run.
  Successors successors_;
  std::vector<Vertex> vertices_;
  std::vector<uint32_t> numbers_;  // By vertex. Zero if it is not in it.
  std::vector<uint32_t> tops_;     // Each one's dominator just under the root.
  std::vector<Weight> dominated_;
  std::vector<uint64_t> onward_;  // The largest share of shared code that each leads to.
};

}  // namespace

std::vector<std::pair<uint64_t, Blocker>> find_blockers(const Graph& graph, const Routine& entry,
                                                        const std::vector<bool>& is_reachable, Catalogue& catalogue) {
  return Weigher(graph, entry, is_reachable, catalogue).run();
}

}  // namespace binsmith::reach
