#include "reach/blockers/origins.h"

#include <set>

#include "base/parallel.h"
#include "program/image.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

constexpr size_t most_visits = 400;

// A function that reads the environment may well set other fields too, whatever it finds.
bool is_first_value(const Values::Store& store, const Values& all, const Values& run) {
  const auto is_rival = [&](const Values::Store& other) {
    return other.place == store.place && other.term != store.term;
  };
  const auto is_same = [&](const Values::Store& other) {
    return other.term.is_number() && other.term == store.term && other.place.offset == store.place.offset;
  };
  return all[store.term].kind == Value::Kind::argument ||
         (std::ranges::any_of(run.stores, is_same) && std::ranges::none_of(all.stores, is_rival));
}

}  // namespace

Origins::Origins(const Graph& graph, const Routine& entry)
    : graph_(graph), entry_(entry), values_(graph.routines.size()) {
  parallel_for(values_.size(), [&](size_t id) {
    const Routine& routine = graph.routines[id];
    if (graph.blocks[routine.entry].coverage == Coverage::run && routine.fold != Fold::runtime)
      values_[id] = {
          graph, routine,
          [&](uint32_t block) { return graph.blocks[routine.first_block + block].coverage == Coverage::run; },
          harmless_calls_in(routine)};
  });
  for (const Routine& routine : graph.routines) index_calls(routine);
  for (const Routine& routine : graph.routines) index_stores(routine);
}

std::function<bool(Address)> Origins::harmless_calls_in(const Routine& routine) const {
  return [this, &routine](Address through) {
    const Routine* callee = graph_.routine_at(routine.module, through);
    return callee != nullptr && is_runtime_symbol(callee->symbol) && is_runtime_symbol(plain_name(callee));
  };
}

Values Origins::all_values_of(const Routine& routine) const {
  const program::Program& program = graph_.module_of(routine).program();
  return find_values(
      program, *routine.function, program.body_of(*routine.function), [](uint32_t) { return true; },
      harmless_calls_in(routine));
}

NamedValues Origins::all_named_values_of(const Routine& routine) const {
  return {graph_, routine, [](uint32_t) { return true; }, harmless_calls_in(routine)};
}

void Origins::index_calls(const Routine& routine) {
  for (const Values::Call& call : values_of(routine).calls) {
    for (const Routine* callee : callees_of(routine, call)) callers_.insert({callee, {&routine, &call}});
  }
}

void Origins::index_stores(const Routine& routine) {
  const Values& values = values_of(routine);
  for (const auto& [place, term, size] : values.stores) {
    for (const Cell& cell : cells_of(routine, values, place, size, false)) stores_.insert({cell, {&routine, term}});
  }
  if (std::ranges::none_of(
          values.calls, [&](const Values::Call& call) { return reads_variable(plain_name(callee_of(routine, call))); }))
    return;
  const Values all = all_values_of(routine);
  for (const Values::Store& store : all.stores) {
    if (all.is_in_frame(store.place) || (!store.place.is_number() && is_first_value(store, all, values))) continue;
    for (const Cell& cell : cells_of(routine, all, store.place, store.size, false)) {
      if (!cell.is_commonplace()) environment_setters_[cell] = &routine;
    }
  }
}

// Follows a pointer through calls to the objects that it may be. False if any way is lost.
bool Origins::find_cells(const Routine& routine, const Values& values, Term place, int& steps_left,
                         std::vector<Cell>& out) const {
  const auto found = [&](Cell::Kind kind, Address owner) {
    out.push_back({kind, routine.module, owner, place.offset});
    return true;
  };
  if (place.is_number()) return found(Cell::Kind::variable, 0);
  if (values.is_in_frame(place)) return found(Cell::Kind::frame, routine.address);
  const Value& value = values[place];
  if (value.kind == Value::Kind::result) {
    const Values::Call& call = values.calls[value.index];
    const std::string_view name = plain_name(callee_of(routine, call));
    if (is_among(name, {"malloc", "calloc", "operator new"}) || name.starts_with("__asan_stack_malloc"))
      return found(Cell::Kind::allocation, call.address);
  }
  if (value.kind == Value::Kind::load || value.kind == Value::Kind::operation) return false;
  const std::vector<Visit> sources = sources_of({{&routine, place}, &value}, values);
  steps_left -= static_cast<int>(sources.size());
  return !sources.empty() && steps_left >= 0 && std::ranges::all_of(sources, [&](const Visit& source) {
    return find_cells(*source.routine, value.kind == Value::Kind::merge ? values : values_of(*source.routine),
                      plus(source.term, static_cast<uint64_t>(place.offset)), steps_left, out);
  });
}

// Where the pointer of a load or of a store is lost, their offsets alone bring them together. Not so for a byte and a
// known object, as most bytes are text.
std::vector<Origins::Cell> Origins::cells_of(const Routine& routine, const Values& values, Term place, uint8_t size,
                                             bool is_load) const {
  std::vector<Cell> cells;
  int steps_left = 16;
  const bool is_known = find_cells(routine, values, place, steps_left, cells);
  if (!is_known) cells.clear();
  const auto add = [&](Cell::Kind kind) { cells.push_back({kind, routine.module, 0, place.offset}); };
  const bool may_meet = !place.is_number() && !values.is_in_frame(place) && (size > 1 || place.offset >= 8);
  if (!is_known || (is_load && may_meet)) add(Cell::Kind::lost_field);
  if (may_meet && is_known != is_load) add(Cell::Kind::known_field);
  for (Cell& cell : cells) cell.size = size;
  std::ranges::sort(cells);
  cells.erase(std::ranges::unique(cells).begin(), cells.end());
  return cells;
}

const Routine* Origins::environment_setter(const Visit& load) const {
  if (environment_setters_.empty()) return nullptr;
  for (const Cell& cell :
       cells_of(*load.routine, values_of(*load.routine), load.value->first, load.value->size, true)) {
    if (const auto found = environment_setters_.find(cell); found != environment_setters_.end()) return found->second;
  }
  return nullptr;
}

const Routine* Origins::callee_of(const Routine& routine, const Values::Call& call) const {
  const std::vector<const Routine*> callees = callees_of(routine, call);
  return callees.empty() ? nullptr : callees.front();
}

std::vector<const Routine*> Origins::callees_of(const Routine& routine, const Values::Call& call) const {
  if (const Routine* named = graph_.routine_at(routine.module, call.through)) return {named};
  std::vector<const Routine*> callees;
  for (const Edge& edge : graph_.edges[graph_.block_at(routine, call.address).value()]) {
    if (edge.kind != Edge::Kind::observed || edge.from != call.address) continue;
    // Each profile adds its own edges.
    const Routine* callee = &graph_.routine_of(edge.to);
    if (std::ranges::count(callees, callee) == 0) callees.push_back(callee);
  }
  return callees;
}

std::optional<symbols::Type> Origins::parameter_of(const Routine& routine, const Values::Call& call,
                                                   size_t index) const {
  const Routine* callee = graph_.routine_at(routine.module, call.through);
  const symbols::Declarations* declarations =
      callee != nullptr ? graph_.module_of(*callee).declarations.get() : nullptr;
  const std::optional<symbols::Signature> signature =
      declarations != nullptr ? declarations->signature_of(callee->address) : std::nullopt;
  if (!signature) return {};
  return index < signature->parameters.size() ? signature->parameters[index].second : symbols::Type();
}

bool Origins::may_fill(const Routine& routine, const Values::Call& call, size_t index) const {
  const std::string_view name = plain_name(graph_.routine_at(routine.module, call.through));
  if (is_among(name, {"memcpy", "memmove", "fread", "fread_unlocked", "fgets"})) return index == 0;
  if (is_among(name, {"read", "pread", "pread64", "recv", "recvfrom", "gzread"})) return index == 1;
  const std::optional<symbols::Type> type = parameter_of(routine, call, index);
  return type && type->kind() == symbols::Type::Kind::pointer && type->inner().size() <= 1 &&
         type->inner().kind() != symbols::Type::Kind::record && !type->inner().is_const() &&
         !has_word(name, {{"free"}});
}

Bytes Origins::constant_bytes(Origin origin) const {
  const program::Image& image = graph_.module_of(*origin.routine).program().image();
  const Values& values = values_of(*origin.routine);
  const Term term = values.plain(origin.term);
  std::optional<Address> address;
  if (term.is_number()) address = static_cast<Address>(term.offset);
  if (values[term].kind == Value::Kind::load && values[term].first.is_number())
    address = image.pointer_at(static_cast<Address>(values[term].first.offset));
  const program::Region* region = address ? image.region_at(*address) : nullptr;
  return region != nullptr && region->section->name.starts_with(".rodata") ? image.bytes_from(*address) : Bytes();
}

std::vector<Origins::Visit> Origins::sources_of(const Visit& visit, const Values& values) const {
  const Value& value = *visit.value;
  std::vector<Visit> sources;
  const bool is_local = value.kind == Value::Kind::merge || value.kind == Value::Kind::operation;
  const auto add = [&](const Routine* routine, Term term) -> Visit& {
    return sources.emplace_back(Visit{{routine, term},
                                      &(is_local ? values : values_of(*routine))[term],
                                      visit.argument,
                                      visit.passer,
                                      visit.is_merged});
  };
  switch (value.kind) {
    case Value::Kind::fixed: break;
    case Value::Kind::argument:
      for (auto [at, end] = callers_.equal_range(visit.routine);
           at != end && visit.routine != &entry_ && sources.size() <= most_visits; ++at) {
        Visit& source = add(at->second.first, at->second.second->arguments[value.index]);
        source.argument = visit;
        source.passer = at->second.first;
      }
      break;
    case Value::Kind::result:
      for (const Routine* callee : callees_of(*visit.routine, values.calls[value.index])) {
        for (const auto& [address, term] : values_of(*callee).returns) add(callee, term);
      }
      break;
    case Value::Kind::merge:
      for (const Term term : values.merges[value.index])
        add(visit.routine, term).is_merged |= values.merges[value.index].size() > 1;
      break;
    case Value::Kind::load:
      for (const Cell& cell : cells_of(*visit.routine, values, value.first, value.size, true)) {
        for (auto [at, end] = stores_.equal_range(cell); at != end && sources.size() <= most_visits; ++at)
          add(at->second.routine, at->second.term);
      }
      break;
    case Value::Kind::operation:
      add(visit.routine, value.first);
      add(visit.routine, value.second);
      if (value.is(isa::Operation::choose)) add(visit.routine, value.flags);
  }
  return sources;
}

Origins::Outcome Origins::search(Origin start, const std::function<Step(const Visit&)>& decide) const {
  std::vector<Visit> queue = {{start, &values_of(*start.routine)[start.term]}};
  std::set<const Value*> seen;
  for (size_t next = 0; next < queue.size(); ++next) {
    if (next == most_visits) return Outcome::too_far;
    const Visit visit = queue[next];
    if (visit.value->kind != Value::Kind::fixed && !seen.insert(visit.value).second) continue;
    const Step step = decide(visit);
    if (step == Step::found) return Outcome::found;
    if (step == Step::deeper && queue.size() <= most_visits)
      std::ranges::copy(sources_of(visit), std::back_inserter(queue));
  }
  return Outcome::exhausted;
}

std::string_view plain_name(const Routine* routine) {
  std::string_view name = routine != nullptr ? std::string_view(routine->name) : "";
  for (const std::string_view prefix :
       {"___interceptor_", "__interceptor_trampoline_", "__interceptor_", "__isoc99_", "__isoc23_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  if (name.starts_with("__asan_mem")) return name.substr(name.find("mem"));
  return name.starts_with("__") && name.ends_with("_chk") && name.size() > 6 ? name.substr(2, name.size() - 6) : name;
}

}  // namespace binsmith::reach
