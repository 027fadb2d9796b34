#include "reach/pointers/leavings.h"

#include <array>
#include <set>

#include "base/text.h"
#include "reach/blockers/origins.h"
#include "reach/graph/values.h"

namespace binsmith::reach {
namespace {

// Functions of the C and C++ libraries that keep some arguments, to call them or hand them back while the entry runs.
struct Keeper {
  std::string_view names;  // Without their leading underscores.
  size_t first = 0;
  size_t last = 0;
  bool is_for_signals = false;
};

constexpr auto keepers = std::to_array<Keeper>({
    {"ZSt15set_new_handlerPFvvE ZSt13set_terminatePFvvE aio_read aio_write", 0, 0},
    {"signal bsd_signal sysv_signal sigset sigaction", 1, 1, true},
    {"timer_create mq_notify makecontext", 1, 1},
    {"pthread_setspecific pthread_key_create tss_set tss_create hsearch hsearch_r", 1, 1},
    {"pthread_atfork register_atfork", 0, 2},
    {"register_printf_function register_printf_specifier", 1, 2},
    {"obstack_begin obstack_begin_1", 3, 4},
});

// Empty for the program's own functions. A library may be linked in, or a sanitizer may stand in for it.
std::string_view library_name(const Routine* routine) {
  if (routine == nullptr || (routine->function != nullptr && routine->fold == Fold::none)) return {};
  const std::string_view name = routine->symbol.starts_with("_Z") ? routine->symbol : plain_name(routine);
  return clamped(name, name.find_first_not_of('_'));
}

const Keeper* keeper_named(std::string_view name) {
  const auto* found = std::ranges::find_if(keepers, [&](const Keeper& keeper) {
    return contains(keeper.names, name) && std::ranges::count(split(keeper.names, " "), name) > 0;
  });
  return found != keepers.end() ? found : nullptr;
}

class LeavingsFinder {
 public:
  LeavingsFinder(const Graph& graph, const Routine& routine, const Routine& entry, bool with_signal_handlers)
      : graph_(graph),
        routine_(routine),
        entry_(entry),
        with_signal_handlers_(with_signal_handlers),
        program_(graph.module_of(routine).program()) {}

  Leavings run() {
    bool passes_on = false;
    graph_.for_each_exit(routine_, [&](Vertex, const Edge& edge) {
      passes_on = passes_on || edge.to == entry_.entry ||
                  (edge.kind == Edge::Kind::call && keeper_named(library_name(&graph_.routine_of(edge.to))) != nullptr);
      if (edge.kind != Edge::Kind::pointer) return;
      if (graph_.is_block(edge.to) || !graph_.edges[edge.to].empty()) pointers_.insert(edge.to);
      if (is_variable(edge.to)) found_.touched.push_back(edge.to);
    });
    if (pointers_.empty() && found_.touched.empty() && !passes_on) return {};
    body_ = program_.body_of(*routine_.function);
    values_ =
        find_values(program_, *routine_.function, body_, [](uint32_t) { return true; }, [](Address) { return true; });
    for (const Values::Store& store : values_.stores) add_store(store);
    const std::vector<Leavings::Gift> stored_in_objects = found_.gifts;
    for (const Values::Call& call : values_.calls) add_call(call);
    for (const auto& [address, term] : values_.returns) give(term, routine_);
    // A store to one of these shows no address.
    std::ranges::copy_if(found_.touched, std::back_inserter(found_.written),
                         [&](Vertex variable) { return is_thread_local(variable); });
    // These stay loose, wherever else they go.
    for (const Leavings::Gift& gift : stored_in_objects) placed_.erase(gift.pointer);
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
    const isa::Semantics& semantics = isa::semantics_of(program_.image().machine());
    std::vector<isa::Effect> effects;
    auto at = std::ranges::lower_bound(body_.instructions, call.address, {}, &isa::Instruction::address);
    while (at != body_.instructions.begin() && effects.size() < 256) {
      --at;
      if (at->flow == isa::Flow::call || at->flow == isa::Flow::indirect_call) break;
      semantics.add_effects(*at, effects);
    }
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

  void keep(Term term) {
    if (term.is_number()) {
      if (const std::optional<Vertex> vertex = vertex_of(term)) found_.kept.push_back(*vertex);
      return;
    }
    found_.keeps_unknown = true;
    give(term, routine_);
    for (const Values::Store& store : values_.stores) {
      if (store.place.value == term.value) give(store.term, routine_);
    }
    const Value& value = values_[term];
    if (value.kind == Value::Kind::load) keep({Term::zero, value.first.offset});
  }

  void add_call_of_keeper(const Values::Call& call, std::string_view name) {
    const Keeper* keeper = keeper_named(name);
    if (keeper == nullptr || (keeper->is_for_signals && !with_signal_handlers_)) return;
    for (size_t index = keeper->first; index <= keeper->last; ++index) {
      const Term argument = values_.plain(call.arguments[index]);
      // A sigaction starts with its handler, and holds nothing else.
      bool is_known = false;
      for (const Values::Store& store : values_.stores) {
        if (name != "sigaction" || argument.is_number() || store.place != argument || store.size != 8) continue;
        keep(values_.plain(store.term));
        is_known = is_known || store.term != Term{Term::zero};
      }
      if (!is_known) keep(argument);
    }
  }

  void add_call(const Values::Call& call) {
    const Routine* callee = graph_.routine_at(routine_.module, call.through);
    add_call_of_keeper(call, library_name(callee));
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
  bool with_signal_handlers_;
  const program::Program& program_;
  program::Body body_;
  Values values_;
  std::set<Vertex> pointers_;
  std::set<Vertex> placed_;

  Leavings found_;
};

}  // namespace

Leavings find_leavings(const Graph& graph, const Routine& routine, const Routine& entry, bool with_signal_handlers) {
  return LeavingsFinder(graph, routine, entry, with_signal_handlers).run();
}

bool brings_signals(const Routine& routine) {
  return is_among(library_name(&routine), {"raise", "kill", "killpg", "tgkill", "pthread_kill", "sigqueue",
                                           "pthread_sigqueue", "abort", "alarm", "ualarm", "setitimer", "timer_settime",
                                           "pause", "sigsuspend", "sigprocmask", "pthread_sigmask"});
}

}  // namespace binsmith::reach
