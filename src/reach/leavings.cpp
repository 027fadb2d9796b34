#include "reach/leavings.h"

#include <set>

#include "reach/values.h"

namespace binsmith::reach {
namespace {

class LeavingsFinder {
 public:
  LeavingsFinder(const Graph& graph, const Routine& routine, const Routine& entry)
      : graph_(graph), routine_(routine), entry_(entry), program_(graph.module_of(routine).program()) {}

  Leavings run() {
    bool calls_entry = false;
    graph_.for_each_exit(routine_, [&](Vertex, const Edge& edge) {
      calls_entry = calls_entry || edge.to == entry_.entry;
      if (edge.kind != Edge::Kind::pointer) return;
      if (graph_.is_block(edge.to) || !graph_.edges[edge.to].empty()) pointers_.insert(edge.to);
      if (is_variable(edge.to)) found_.touched.push_back(edge.to);
    });
    if (pointers_.empty() && found_.touched.empty() && !calls_entry) return {};
    body_ = program_.body_of(*routine_.function);
    values_ =
        find_values(program_, *routine_.function, body_, [](uint32_t) { return true; }, [](Address) { return true; });
    for (const Values::Store& store : values_.stores) add_store(store);
    for (const Values::Call& call : values_.calls) add_call(call);
    for (const auto& [address, term] : values_.returns) give(term, routine_);
    // A store to one of these shows no address.
    std::ranges::copy_if(found_.touched, std::back_inserter(found_.written),
                         [&](Vertex variable) { return is_thread_local(variable); });
    std::ranges::set_difference(pointers_, placed_, std::back_inserter(found_.loose_pointers));
    return std::move(found_);
  }

 private:
  // One that could hold a pointer.
  bool is_variable(Vertex vertex) const {
    if (graph_.is_block(vertex)) return false;
    const Datum& datum = graph_.datum(vertex);
    return datum.is_writable && (datum.symbol.empty() || datum.extent.size() >= 8);
  }

  bool is_thread_local(Vertex variable) const {
    const Datum& datum = graph_.datum(variable);
    const program::Region* region = graph_.modules[datum.module].program().image().region_at(datum.extent.begin);
    return datum.symbol == ".tbss" || (region != nullptr && (region->section->flags & SHF_TLS) != 0);
  }

  std::optional<Vertex> vertex_of(Term term) const {
    return term.is_number() ? graph_.vertex_at(routine_.module, static_cast<Address>(term.offset)) : std::nullopt;
  }

  void give(Term term, const Routine& keeper, const std::vector<Vertex>& variables = {}) {
    const Value& value = values_[term];
    const std::vector<Term> choices = value.kind == Value::Kind::merge   ? values_.merges[value.index]
                                      : value.is(isa::Operation::choose) ? std::vector{value.first, value.second}
                                                                         : std::vector{term};
    for (const Term choice : choices) {
      const std::optional<Vertex> pointer = vertex_of(choice);
      if (pointer && pointers_.contains(*pointer)) found_.gifts.push_back({*pointer, &keeper, variables});
    }
  }

  // The place is in a variable, or in what one points to.
  void write_to(Term place) {
    const Value& base = values_[values_.plain(place)];
    for (const Term term : {place, base.kind == Value::Kind::load ? base.first : place}) {
      const std::optional<Vertex> vertex = graph_.vertex_at(routine_.module, static_cast<Address>(term.offset));
      if (vertex && is_variable(*vertex)) found_.written.push_back(*vertex);
    }
  }

  void add_store(const Values::Store& store) {
    const std::optional<Vertex> pointer = vertex_of(store.term);
    if (store.size < 8 || values_.is_in_frame(store.place) || (store.term.is_number() && !pointer)) return;
    const std::optional<Vertex> variable = vertex_of(store.place);
    if (pointer && pointers_.contains(*pointer) && variable && !graph_.is_block(*variable)) {
      found_.stores.emplace_back(*variable, *pointer);
      placed_.insert(*pointer);
      return;
    }
    give(store.term, routine_);
    write_to(store.place);
  }

  // Registers keep what earlier calls were given, so only those count that are set on the way to this one. The first
  // is often an earlier call's result.
  std::vector<Term> arguments_of(const Values::Call& call) const {
    const isa::Semantics& semantics = isa::semantics_for(program_.image().file().header().machine);
    std::vector<isa::Effect> effects;
    auto at = std::ranges::lower_bound(body_.instructions, call.address, {}, &isa::Instruction::address);
    while (at != body_.instructions.begin() && (--at)->flow != isa::Flow::call &&
           at->flow != isa::Flow::indirect_call && effects.size() < 256)
      semantics.add_effects(*at, effects);
    std::vector<Term> arguments = {values_.plain(call.arguments[0])};
    for (size_t index = 1; index < call.arguments.size(); ++index) {
      if (std::ranges::any_of(effects, [&](const isa::Effect& effect) {
            return effect.to.kind == isa::Place::Kind::value &&
                   effect.to.base == semantics.convention().arguments[index];
          }))
        arguments.push_back(values_.plain(call.arguments[index]));
    }
    return arguments;
  }

  void hand(Term term) {
    const std::optional<Vertex> vertex = vertex_of(term);
    if (vertex && (pointers_.contains(*vertex) || is_variable(*vertex))) found_.handed.push_back(*vertex);
  }

  // An object may be filled in here, or by a function that returns it or is given it first.
  void add_argument_of_entry(Term argument) {
    hand(argument);
    if (argument.is_number() || argument.value == Term::unknown) return;
    for (const Values::Store& store : values_.stores) {
      if (store.place.value == argument.value) hand(store.term);
    }
    const Value& value = values_[argument];
    for (const Values::Call& call : values_.calls) {
      const bool returns_it = value.kind == Value::Kind::result && &call == &values_.calls[value.index];
      if (!returns_it && call.arguments[0] != argument) continue;
      for (const Term term : arguments_of(call)) hand(term);
      if (const Routine* callee = graph_.routine_at(routine_.module, call.through)) found_.makers.push_back(callee);
    }
  }

  void add_call(const Values::Call& call) {
    const Routine* callee = graph_.routine_at(routine_.module, call.through);
    const std::vector<Term> arguments = arguments_of(call);
    std::vector<Vertex> variables;
    for (const Term argument : arguments) {
      if (callee == &entry_) add_argument_of_entry(argument);
      const Value& value = values_[argument];
      const std::optional<Vertex> vertex =
          vertex_of(value.kind == Value::Kind::load && value.size == 8 ? value.first : argument);
      if (vertex && is_variable(*vertex)) variables.push_back(*vertex);
      if (vertex && is_variable(*vertex) && argument.is_number()) found_.written.push_back(*vertex);
    }
    for (const Term argument : arguments) {
      const std::optional<Vertex> vertex = vertex_of(argument);
      if (callee == nullptr || callee->function != nullptr) {
        give(argument, callee != nullptr ? *callee : routine_, variables);
      } else if (vertex && graph_.is_block(*vertex)) {
        placed_.insert(*vertex);  // As with atexit.
      }
    }
  }

  const Graph& graph_;
  const Routine& routine_;
  const Routine& entry_;
  const program::Program& program_;
  program::Body body_;
  Values values_;
  std::set<Vertex> pointers_;
  std::set<Vertex> placed_;

  Leavings found_;
};

}  // namespace

Leavings find_leavings(const Graph& graph, const Routine& routine, const Routine& entry) {
  return LeavingsFinder(graph, routine, entry).run();
}

}  // namespace binsmith::reach
