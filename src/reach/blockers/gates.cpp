// Code that takes a function's address decides nothing: compilers move that out of loops, and libraries do it once at
// start. So a function behind a pointer is put behind the calls that may use the pointer.
#include "reach/blockers/gates.h"

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "program/image.h"

namespace binsmith::reach {
namespace {

using isa::Operation;

// Finds what a pointer may point to.
class PointerFinder {
 public:
  struct Pointee {
    Vertex vertex = 0;
    Address address = 0;
    bool varies = false;  // Some amount is added to it.
    bool is_far = false;  // It came from another function, by way of an argument or of memory.
    std::optional<Vertex> table;
    Address slot = 0;
    bool is_table_chosen = false;  // Another table points to that one.
  };

  PointerFinder(const Origins& origins, const Routine& routine, const Values& values)
      : origins_(origins), graph_(origins.graph()), routine_(routine), values_(values) {}

  std::vector<Pointee> find(Term term) {
    std::vector<Pointee> found;
    follow(&routine_, values_, term, {}, found);
    return found;
  }

 private:
  void follow(const Routine* routine, const Values& values, Term term, Pointee way, std::vector<Pointee>& out) {
    const Value& value = values[term];
    way.address += static_cast<Address>(term.offset);
    if (term.is_number() || (way.varies && value.kind != Value::Kind::merge)) {
      if (const std::optional<Vertex> vertex = graph_.vertex_at(routine->module, way.address))
        out.emplace_back(way).vertex = *vertex;
    }
    if (value.kind == Value::Kind::fixed || seen_.size() > 200 || !seen_.insert(&value).second) return;
    if (value.kind == Value::Kind::merge) {
      const std::vector<Term>& inputs = values.merges[value.index];
      way.varies = way.varies ||
                   std::ranges::any_of(inputs, [&](Term input) { return values.plain(input).value == term.value; });
      for (const Term input : inputs) follow(routine, values, input, way, out);
    } else if (value.is(Operation::choose) || value.is(Operation::add)) {
      way.varies = way.varies || value.is(Operation::add);
      for (const Term operand : {value.first, value.second}) follow(routine, values, operand, way, out);
    } else if (value.is(Operation::multiply)) {
      way.varies = true;
      follow(routine, values, {Term::zero}, way, out);
    } else if (value.kind == Value::Kind::load && value.size == 4) {
      for (const Pointee& table : tables_at(routine, values, value.first)) {
        // The table's own address has been added to the entry. Any more is the offset of a field.
        const Datum& datum = graph_.datum(table.vertex);
        if (datum.is_relative_table())
          read_tables({table}, {.address = way.address - std::min(way.address, datum.extent.begin)}, out);
      }
    } else if (value.kind != Value::Kind::operation && value.size == 8) {
      if (value.kind == Value::Kind::load) read_tables(tables_at(routine, values, value.first), way, out);
      way.is_far = way.is_far || value.kind != Value::Kind::result;
      for (const Origins::Visit& source : origins_.sources_of({{routine, {Term::unknown}}, &value}, values))
        follow(source.routine, origins_.values_of(*source.routine), source.term, way, out);
    }
  }

  // Each once. Pointers to several places in one table stand for all its places.
  std::vector<Pointee> tables_at(const Routine* routine, const Values& values, Term place) {
    std::vector<Pointee> found;
    follow(routine, values, place, {}, found);
    std::ranges::stable_sort(found, {}, [](const Pointee& table) { return std::pair(table.vertex, table.is_far); });
    std::vector<Pointee> tables;
    for (const Pointee& table : found) {
      if (graph_.is_block(table.vertex)) continue;
      if (tables.empty() || tables.back().vertex != table.vertex) tables.push_back(table);
      Pointee& first = tables.back();
      first.varies = first.varies || table.varies || (first.address != table.address && !table.is_far);
    }
    return tables;
  }

  void read_tables(const std::vector<Pointee>& tables, const Pointee& way, std::vector<Pointee>& out) const {
    for (const Pointee& table : tables) {
      // An object that was chosen from a table brings its own functions.
      const bool is_chosen = table.varies || (table.table && !table.is_far);
      const auto add = [&](const Edge& edge) {
        out.push_back({edge.to, target_of(table, edge) + way.address, way.varies, !is_chosen, table.vertex, edge.from,
                       table.table.has_value()});
      };
      for (const Edge& edge : graph_.edges[table.vertex]) {
        const bool is_joint = !graph_.is_block(edge.to) && graph_.datum(edge.to).module == no_index;
        if (is_joint && table.varies) std::ranges::for_each(graph_.edges[edge.to], add);
        if (!is_joint && (table.varies || edge.from == table.address || edge.from == 0)) add(edge);
      }
    }
  }

  Address target_of(const Pointee& table, const Edge& edge) const {
    if (graph_.is_block(edge.to)) return 0;
    const Datum& target = graph_.datum(edge.to);
    const program::Image& image = graph_.modules[graph_.datum(table.vertex).module].program().image();
    const std::optional<Address> stored = edge.from != 0 ? image.pointer_at(edge.from) : std::nullopt;
    if (stored && target.extent.contains(*stored)) return *stored;
    return target.extent.begin + (target.symbol.starts_with("_ZTV") ? 16 : 0);  // Past a vtable's header.
  }

  const Origins& origins_;
  const Graph& graph_;
  const Routine& routine_;
  const Values& values_;
  std::set<const Value*> seen_;
};

class GateFinder {
 public:
  GateFinder(const Origins& origins, const Routine& routine)
      : origins_(origins), graph_(origins.graph()), routine_(routine) {}

  Frontier run() {
    bool is_whole = true;
    for (const Vertex block : routine_.blocks()) {
      is_whole = is_whole && !is_unrun(block);
      if (graph_.blocks[block].coverage == Coverage::run) add_branches(block);
    }
    add_indirect_calls(origins_.values_of(routine_), true);
    if (!is_whole) add_indirect_calls(origins_.all_values_of(routine_), false);
    std::ranges::stable_sort(out_.gates, {}, &Gate::address);
    return std::move(out_);
  }

 private:
  using Pointee = PointerFinder::Pointee;

  struct Use {
    std::set<Vertex> tables;
    std::set<Vertex> other_members;
  };

  bool is_unrun(Vertex vertex) const {
    return graph_.is_block(vertex) && graph_.blocks[vertex].coverage == Coverage::not_run;
  }

  void add_branches(Vertex vertex) {
    const Block& block = graph_.blocks[vertex];
    for (const Edge& edge : graph_.edges[vertex]) {
      if (!is_unrun(edge.to)) continue;
      const bool is_decided = block.decisions > 0 && edge.from == block.last() &&
                              (edge.kind == Edge::Kind::flow || edge.kind == Edge::Kind::call);
      if (is_decided && !graph_.blocks[edge.to].is_sanitizers)
        out_.gates.push_back({Gate::Kind::branch, vertex, edge.from, edge.to});
      if (edge.kind == Edge::Kind::exception) out_.gates.push_back({Gate::Kind::exception, vertex, edge.from, edge.to});
    }
  }

  void add_indirect_calls(const Values& values, bool has_run) {
    for (const Values::Call& call : values.calls) {
      const Vertex block = graph_.block_at(routine_, call.address).value();
      if (call.target.is_number() || is_unrun(block) == has_run) continue;
      const std::vector<Pointee> pointees = PointerFinder(origins_, routine_, values).find(call.target);
      const Use use = use_of(block, call.address, pointees);
      for (const Pointee& pointee : pointees) {
        if (!is_unrun(pointee.vertex) || graph_.routine_of(pointee.vertex).entry != pointee.vertex) continue;
        if (!has_run) out_.hidden_calls.emplace(block, pointee.vertex);
        if (!has_run || pointee.is_far || use.other_members.contains(pointee.vertex)) continue;
        const bool is_unused = pointee.is_table_chosen && !use.tables.empty() && !use.tables.contains(*pointee.table);
        out_.gates.push_back(
            {Gate::Kind::indirect, block, call.address, pointee.vertex, pointee.table, pointee.slot, is_unused});
      }
    }
  }

  // Neither tail calls nor counts by line tell where a call went. Then it is any function that ran, unless every table
  // has it.
  std::set<Vertex> targets_of(Vertex block, Address call, const std::vector<Pointee>& pointees) const {
    std::set<Vertex> targets;
    for (const Edge& edge : graph_.edges[block]) {
      if (edge.kind == Edge::Kind::observed && edge.from == call) targets.insert(edge.to);
    }
    if (!targets.empty()) return targets;
    std::set<Vertex> tables;
    std::map<Vertex, std::set<Vertex>> holders;
    for (const Pointee& pointee : pointees) {
      if (!pointee.is_table_chosen || !graph_.is_block(pointee.vertex)) continue;
      tables.insert(*pointee.table);
      if (graph_.blocks[pointee.vertex].coverage == Coverage::run) holders[pointee.vertex].insert(*pointee.table);
    }
    for (const auto& [function, some] : holders) {
      if (some != tables) targets.insert(function);
    }
    return targets;
  }

  // A call such as encodings[i]->scanners[j]() seems to read any field of any object. Of an object that it was seen to
  // use, the other functions wait for calls of their own, unless the object is only an array of functions.
  Use use_of(Vertex block, Address call, const std::vector<Pointee>& pointees) const {
    const std::set<Vertex> targets = targets_of(block, call, pointees);
    Use use;
    for (const Pointee& pointee : pointees) {
      if (pointee.is_table_chosen && targets.contains(pointee.vertex)) use.tables.insert(*pointee.table);
    }
    for (const Vertex table : use.tables) {
      auto members = graph_.edges[table] | std::views::transform(&Edge::to) |
                     std::views::filter([&](Vertex vertex) { return graph_.is_block(vertex); });
      const Datum& datum = graph_.datum(table);
      if (static_cast<size_t>(std::ranges::distance(members)) * datum.slot_size() < datum.extent.size())
        use.other_members.insert(members.begin(), members.end());
    }
    return use;
  }

  const Origins& origins_;
  const Graph& graph_;
  const Routine& routine_;
  Frontier out_;
};

}  // namespace

Frontier find_frontier(const Origins& origins, const std::vector<bool>& is_reachable) {
  const std::vector<Routine>& routines = origins.graph().routines;
  std::vector<Frontier> parts(routines.size());
  parallel_for(routines.size(), [&](size_t id) {
    if (is_reachable[routines[id].entry] && !origins.values_of(routines[id]).all.empty())
      parts[id] = GateFinder(origins, routines[id]).run();
  });
  Frontier frontier{.closed = find_closed_ways(origins, is_reachable)};
  for (Frontier& part : parts) {
    frontier.gates.insert(frontier.gates.end(), part.gates.begin(), part.gates.end());
    frontier.hidden_calls.merge(part.hidden_calls);
  }
  return frontier;
}

}  // namespace binsmith::reach
