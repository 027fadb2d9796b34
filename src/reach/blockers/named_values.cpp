// DWARF says which register holds `archive` at each address, and never what `cmpl $0, 20(%rdi)` reads. So we note the
// term that each variable has wherever DWARF places it. A load from that term plus 20 is then the member at offset 20
// of what `archive` points to, and has a type of its own for the next load to go by.
#include "reach/blockers/named_values.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "program/image.h"

namespace binsmith::reach {
namespace {

using symbols::Type;
using symbols::Variable;

constexpr int longest_path = 5;
constexpr size_t longest_name = 60;

isa::Register register_of(const Variable& variable, const program::Image& image) {
  constexpr std::array<isa::Register, 8> x86_order = {0, 2, 1, 3, 6, 7, 5, 4};
  if (image.machine().number != EM_X86_64) return variable.base;
  return variable.base < x86_order.size() ? x86_order[variable.base]
         : variable.base < 16             ? variable.base
                                          : isa::no_register;
}

uint64_t distance(Term from, Term to) { return static_cast<uint64_t>(to.offset) - static_cast<uint64_t>(from.offset); }

bool is_in_use(const Variable& variable, Address near) {
  return near >= variable.code.start && near <= variable.code.end;
}

}  // namespace

NamedValues::NamedValues(const Graph& graph, const Routine& routine, const std::function<bool(uint32_t)>& is_followed,
                         const std::function<bool(Address)>& is_harmless)
    : graph_(&graph), routine_(&routine) {
  const Module& module = graph.module_of(routine);
  const program::Program& program = module.program();
  const program::Body body = program.body_of(*routine.function);
  const std::vector<Variable> variables =
      module.declarations ? module.declarations->variables_of(routine.address) : std::vector<Variable>();

  // A place in memory is often stated for all of a function, but holds only after its prologue.
  std::vector<Address> followed, transfers;
  for (uint32_t block = 0; block < body.blocks.size() && !variables.empty(); ++block) {
    for (const isa::Instruction& instruction :
         std::span(body.instructions)
             .subspan(body.blocks[block].first, is_followed(block) ? body.blocks[block].count : 0)) {
      followed.push_back(instruction.address);
      if (instruction.flow != isa::Flow::next) transfers.push_back(instruction.address);
    }
  }
  const bool pushes_return_address =
      isa::semantics_of(program.image().machine()).convention().return_address.kind == isa::Place::Kind::memory;
  Probes probes;
  std::vector<std::pair<const Variable*, const Term*>> sampled;
  const Term frame{Term::stack, pushes_return_address ? 8 : 0};
  for (const Variable& variable : variables) {
    const std::vector<Address>& places = variable.is_in_memory ? transfers : followed;
    const auto place = std::ranges::lower_bound(places, variable.code.start);
    const isa::Register base = register_of(variable, program.image());
    if (variable.base == Variable::frame) {
      sampled.emplace_back(&variable, &frame);
    } else if (place != places.end() && *place < variable.code.end && base < isa::flags_register) {
      sampled.emplace_back(&variable, &probes[{*place, base}]);
    }
  }
  values_ = find_values(program, *routine.function, body, is_followed, is_harmless, &probes);

  std::map<Term, const Variable*> slots;
  const auto bind = [&](Term term, const Variable& variable) {
    term = values_.plain(term);
    if (term.value != Term::unknown && !term.is_number()) bindings_.emplace(term.value, Binding{term, variable});
  };
  for (const auto& [variable, base] : sampled) {
    const Term term = plus(*base, static_cast<uint64_t>(variable->offset));
    bind(term, *variable);
    if (variable->is_in_memory) slots.emplace(term, variable);
  }
  // What is read from a slot of the frame appears as the term that was stored there.
  for (const Values::Store& store : values_.stores) {
    const auto slot = slots.find(store.place);
    if (slot == slots.end() || slot->second->type.kind() == Type::Kind::record ||
        slot->second->type.kind() == Type::Kind::array)
      continue;
    Variable held = *slot->second;
    held.is_in_memory = false;
    bind(store.term, held);
  }
}

std::optional<Name> NamedValues::part_of(Object object, uint8_t size, uint64_t mask, std::vector<Field>& fields) {
  Name& name = object.name;
  uint64_t bit = 8 * object.offset, wanted = mask != 0 ? static_cast<uint64_t>(std::countr_zero(mask)) : 0;
  for (int depth = 0; depth < 2 * longest_path; ++depth) {
    if (name.type.kind() == Type::Kind::record) {
      fields.push_back({name.type.name(), bit / 8});
      const std::vector<Type::Member> members = name.type.members();
      const auto member =
          std::ranges::find_if(members, [&](const Type::Member& it) { return bit + wanted - it.first_bit < it.bits; });
      if (member == members.end() || name.type.is_union()) return {};
      if (!member->name.empty())
        name.text.append(name.text.empty()                         ? ""
                         : std::exchange(object.is_pointee, false) ? "->"
                                                                   : ".")
            .append(member->name);
      object.is_pointee &= member->name.empty();
      name.type = member->type;
      name.is_bit_field = member->is_bit_field;
      if (name.is_bit_field)
        return mask != 0 && std::cmp_equal(std::popcount(mask), member->bits) ? std::optional(name) : std::nullopt;
      bit -= member->first_bit;
    } else if (name.type.kind() == Type::Kind::array || object.is_pointee) {
      if (!std::exchange(object.is_pointee, false)) name.type = name.type.inner();
      const uint64_t step = 8 * name.type.size();
      if (step == 0 || name.text.empty()) return {};
      name.text += fmt::format("[{}]", bit / step);
      bit %= step;
    } else {
      break;
    }
  }
  return bit == 0 && size <= name.type.size() ? std::optional(name) : std::nullopt;
}

std::optional<NamedValues::Object> NamedValues::object_at(Term place, Address near, int depth) const {
  place = values_.plain(place);
  const symbols::Declarations* declarations = graph_->module_of(*routine_).declarations.get();
  if (place.is_number()) {
    const auto address = static_cast<Address>(place.offset);
    const std::optional<symbols::Global> global = declarations->global_before(address);
    if (!global || address - global->address >= global->type.size()) return {};
    return Object{{std::string(global->name), global->type}, address - global->address};
  }
  std::optional<Object> best;
  std::pair<bool, bool> best_rank;
  for (auto [at, end] = bindings_.equal_range(place.value); at != end; ++at) {
    const auto& [term, variable] = at->second;
    if (!variable.is_in_memory && variable.type.kind() != Type::Kind::pointer) continue;
    const Type type = variable.is_in_memory ? variable.type : variable.type.inner();
    const std::pair rank(type.kind() == Type::Kind::record, is_in_use(variable, near));
    const bool may_be_array = !variable.is_in_memory && !rank.first && place.value != Term::stack;
    if (distance(term, place) >= (may_be_array ? 256 : 1) * type.size() || (best && rank <= best_rank)) continue;
    best = Object{{std::string(variable.name), type}, distance(term, place), !variable.is_in_memory};
    best_rank = rank;
  }
  if (best) return best;
  const std::optional<Name> pointer = find_name({place.value}, near, 0, depth + 1);
  if (!pointer || pointer->type.kind() != Type::Kind::pointer || place.offset < 0) return {};
  return Object{{pointer->text.size() < longest_name ? pointer->text : "", pointer->type.inner()},
                static_cast<uint64_t>(place.offset),
                true};
}

std::optional<Name> NamedValues::find_name(Term term, Address near, uint64_t mask, int depth) const {
  term = values_.plain(term);
  const Value& value = values_[term];
  if (depth > longest_path) return {};
  std::optional<Name> part;
  if (value.kind == Value::Kind::load && term.offset == 0) {
    std::vector<Field> fields;
    if (const std::optional<Object> object = object_at(value.first, near, depth))
      part = part_of(*object, value.size, mask, fields);
    if (part && !part->text.ends_with(']')) return part;
  }
  const Variable* best = nullptr;
  for (auto [at, end] = bindings_.equal_range(term.value); at != end; ++at) {
    const Variable& variable = at->second.variable;
    if (at->second.term == term && !variable.is_in_memory && (best == nullptr || is_in_use(variable, near)))
      best = &variable;
  }
  if (best != nullptr) return Name{std::string(best->name), best->type};
  if (value.kind != Value::Kind::result || term.offset != 0) return part;
  const Routine* callee = graph_->routine_at(routine_->module, values_.calls[value.index].through);
  const symbols::Declarations* declarations =
      callee != nullptr ? graph_->module_of(*callee).declarations.get() : nullptr;
  const std::optional<symbols::Signature> signature =
      declarations != nullptr ? declarations->signature_of(callee->address) : std::nullopt;
  return signature ? std::optional(Name{callee->name + "()", signature->result}) : std::nullopt;
}

std::optional<Name> NamedValues::name_of(Term term, Address near, uint64_t mask) const {
  if (graph_ == nullptr || !graph_->module_of(*routine_).declarations) return {};
  try {
    return find_name(term, near, mask, 0);
  } catch (const FormatError&) {
    return {};
  }
}

std::vector<Field> NamedValues::fields_at(Term place) const {
  std::vector<Field> fields;
  if (bindings_.empty() || place.is_number()) return fields;
  try {
    if (const std::optional<Object> object = object_at(place, 0, 0)) part_of(*object, 0, 0, fields);
    return fields;
  } catch (const FormatError&) {
    return {};
  }
}

}  // namespace binsmith::reach
