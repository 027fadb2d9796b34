// Finds the instructions that only pass __LINE__ to an assertion or a logger.
//
// One comment added at the top of a file changes every function below it that reports errors. In a security update of
// OpenSSL those are most of the changed functions, and they bury the fix.
//
// It is tempting to take any changed number in a call that names a source file. But in malloc(16, __FILE__, __LINE__)
// the size is such a number, and a size is just what a fix changes. So we run the few instructions before the call, and
// ask that the number is the very argument that follows the file's name, or the file's and the function's.
#include "diff/kinds/elf/line_numbers.h"

#include "diff/kinds/elf/library_calls.h"

namespace binsmith::diff {
namespace {

bool is_source_name(Bytes text) {
  const size_t dot = text.rfind('.');
  return dot != Bytes::npos && dot > 0 && !contains(text, " ") && !contains(text, "%") &&
         is_among(text.substr(dot + 1), {"c",   "cc",  "cpp", "cxx", "c++", "C",   "h", "hh", "hpp", "hxx",
                                         "inc", "inl", "ipp", "tcc", "cu",  "cuh", "m", "mm", "y",   "l"});
}

// Both __func__ and __PRETTY_FUNCTION__.
bool may_be_function_name(Bytes text) {
  return !text.empty() &&
         (std::ranges::all_of(text, is_word_character) || (contains(text, "(") && contains(text, ")")));
}

// To open() or strncmp(), "parser.c" is no place of a call. The C library takes one only to assert, or after a format.
bool may_take_a_line(std::string_view callee, size_t argument) {
  const ArgumentUse role = library_call(callee).role;
  return role == ArgumentUse::unknown || (role != ArgumentUse::follows && role != ArgumentUse::parses &&
                                          argument >= (role == ArgumentUse::shows ? 2U : 3U));
}

}  // namespace

bool names_its_source(const ProgramPair& programs, Side side, NodeId function) {
  return std::ranges::any_of(programs.graph(side).all_edges(function), [&](const Edge* edge) {
    return is_source_name(programs.graph(side).string_behind(*edge));
  });
}

// A name that many calls need is kept in a register that calls leave alone, or in the frame.
const LineNumbers::Values& LineNumbers::hoisted() {
  if (hoisted_) return *hoisted_;
  hoisted_ = Values();
  for (size_t line = 0; line < listing_.lines().size(); ++line) {
    const Edge* edge = listing_.lines()[line].edge;
    const Bytes text = edge != nullptr ? listing_.graph().string_behind(*edge) : "";
    if (!may_be_function_name(text) && !is_source_name(text)) continue;
    Values loaded;
    constexpr size_t most_steps = 6;
    for (size_t at = line; at < std::min(line + most_steps, listing_.lines().size()); ++at) {
      const isa::Instruction* next = listing_.lines()[at].instruction;
      if (next == nullptr || next->flow != isa::Flow::next) break;
      step(at, loaded);
    }
    for (isa::Register at = 0; at < isa::flags_register; ++at) {
      const bool is_kept = (semantics_->convention().kept_by_calls >> at & 1) != 0;
      if (is_kept && !loaded.registers[at].text.empty() && !is_source_name(hoisted_->registers[at].text))
        hoisted_->registers[at] = loaded.registers[at];
    }
  }
  return *hoisted_;
}

LineNumbers::Value LineNumbers::value_at(Address address) const {
  const Graph& graph = listing_.graph();
  const NodeId id = graph.node_at(address);
  return {.text = id != no_node ? graph.string_behind({address - graph[id].address, id}) : "", .address = address};
}

LineNumbers::Value LineNumbers::result_of(size_t line, const isa::Effect& effect, const Values& values) const {
  using enum isa::Operation;
  using Kind = isa::Place::Kind;
  constexpr int64_t longest_file = 1'000'000;
  if (const Edge* edge = listing_.lines()[line].edge)
    return edge->access_size == 0 ? value_at(listing_.graph()[edge->target].address + edge->offset) : Value();
  const auto is_number = [](const isa::Place& place) {
    return place.kind == Kind::value && place.base == isa::no_register;
  };
  const auto read = [&](const isa::Place& from) -> Value {
    const auto slot = from.kind == Kind::memory ? spilled_.find({from.base, from.number}) : spilled_.end();
    if (slot != spilled_.end()) return slot->second;
    if (from.kind != Kind::value || from.index != isa::no_register) return {};
    if (!is_number(from)) return from.number == 0 ? values.registers[from.base] : Value();
    return from.number > 0 && from.number < longest_file ? Value{.origin = line, .number = from.number} : Value();
  };
  if (effect.operation == move) return read(effect.first);
  if (effect.operation != add && effect.operation != bit_or && effect.operation != shift_left) return {};
  // Other machines copy a register by such arithmetic with zero, and reach several strings from the address of one.
  if (is_number(effect.first) && effect.first.number == 0 && effect.operation != shift_left) return read(effect.second);
  if (!is_number(effect.second)) return {};
  const Value first = read(effect.first);
  if (effect.second.number == 0) return first;
  return effect.operation == add && first.address != 0
             ? value_at(first.address + static_cast<Address>(effect.second.number))
             : Value();
}

void LineNumbers::step(size_t line, Values& values) {
  using Kind = isa::Place::Kind;
  effects_.clear();
  semantics_->add_effects(*listing_.lines()[line].instruction, effects_);
  for (const isa::Effect& effect : effects_) {
    const Value result = result_of(line, effect, values);
    const bool pushes = effect.to.kind == Kind::memory && effect.to.base == semantics_->convention().stack_pointer &&
                        effect.to.number == -8;
    if (pushes) values.pushed.push_back(result);
    if (!pushes && effect.to.kind == Kind::memory && is_source_name(result.text))
      spilled_.try_emplace({effect.to.base, effect.to.number}, result);
    if (effect.to.kind == Kind::value && effect.to.base < isa::no_register) values.registers[effect.to.base] = result;
  }
}

std::optional<size_t> LineNumbers::argument_among(const Values& values, size_t line) const {
  const isa::Semantics::Convention convention = semantics_->convention();
  std::vector<Value> arguments;
  arguments.reserve(convention.arguments.size() + convention.further_arguments.size() + values.pushed.size());
  for (const isa::Register at : convention.arguments) arguments.push_back(values.registers[at]);
  for (const isa::Register at : convention.further_arguments) {
    if (at != isa::no_register) arguments.push_back(values.registers[at]);
  }
  arguments.insert(arguments.end(), values.pushed.rbegin(), values.pushed.rend());
  for (size_t at = 1; at < arguments.size(); ++at) {
    if (arguments[at].origin != line) continue;
    constexpr int64_t highest_level = 9;  // Loggers also take one of those after the two names.
    const Bytes before = arguments[at - 1].text;
    if (is_source_name(before) || (at >= 2 && arguments[at].number > highest_level && may_be_function_name(before) &&
                                   is_source_name(arguments[at - 2].text)))
      return at;
  }
  return std::nullopt;
}

std::optional<size_t> LineNumbers::argument_loaded_by(size_t line) {
  constexpr size_t most_steps = 24;
  const auto lines = listing_.lines();
  const auto goes_on = [&](size_t at) {
    return lines[at].instruction != nullptr &&
           (lines[at].instruction->flow == isa::Flow::next || lines[at].instruction->flow == isa::Flow::branch);
  };
  if (semantics_ == nullptr || !goes_on(line) || lines[line].instruction->use != isa::Use::none) return std::nullopt;
  size_t at = line;
  while (at > 0 && line - at < most_steps && goes_on(at - 1)) --at;
  Values values = hoisted();
  // Compilers merge the ends of such calls, so the way there may lead through a jump.
  for (size_t steps = 0; steps < 2 * most_steps && at < lines.size() && lines[at].instruction != nullptr; ++steps) {
    const isa::Instruction& instruction = *lines[at].instruction;
    if (goes_on(at)) {
      step(at++, values);
    } else if (lines[at].is_inner_jump) {
      at = listing_.line_at(instruction.target).value_or(lines.size());
    } else {
      const std::optional<size_t> argument =
          instruction.flow == isa::Flow::return_ ? std::nullopt : argument_among(values, line);
      const Edge* callee = lines[at].edge;
      return argument && (callee == nullptr || may_take_a_line(listing_.graph()[callee->target].name, *argument))
                 ? argument
                 : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace binsmith::diff
