#include "reach/blockers/keywords.h"

#include <algorithm>
#include <set>

#include "program/image.h"
#include "reach/blockers/reading.h"

namespace binsmith::reach {
namespace {

constexpr size_t longest_keyword = 64;

// A comparison of a byte with a constant, for equality.
struct Letter {
  char value = 0;
  std::optional<Vertex> on_match;  // None if nothing near branches on the outcome.
  std::optional<Vertex> on_mismatch;
};

// Where a block's branch goes if what it compares is equal, and if not.
std::optional<std::pair<Vertex, Vertex>> ways_of(const Graph& graph, Vertex vertex) {
  if (graph.blocks[vertex].decisions == 0) return {};
  for (const auto& [instruction, effects] : graph.effects_of(vertex)) {
    for (const isa::Effect& effect : effects) {
      if (effect.operation != isa::Operation::branch) continue;
      const std::optional<Vertex> taken = graph.block_at(graph.routine_of(vertex), instruction.target);
      const std::optional<Vertex> next = graph.block_at(graph.routine_of(vertex), instruction.end());
      if (taken && next && effect.condition == isa::Condition::equal) return std::pair(*taken, *next);
      if (taken && next && effect.condition == isa::Condition::not_equal) return std::pair(*next, *taken);
    }
  }
  return {};
}

std::optional<Vertex> block_after(const Graph& graph, Vertex vertex) {
  const auto next = std::ranges::find_if(graph.edges[vertex], [&](const Edge& edge) {
    return edge.kind == Edge::Kind::flow && !graph.blocks[edge.to].is_sanitizers;
  });
  return next != graph.edges[vertex].end() ? std::optional(next->to) : std::nullopt;
}

std::optional<char> byte_compared_by(const isa::Effect& effect) {
  const int64_t number = effect.second.number;
  const bool is_number = effect.second.kind == isa::Place::Kind::value && effect.second.base == isa::no_register;
  const bool is_byte = effect.size == 1 || (effect.size == 4 && number >= '\n' && number <= UINT8_MAX);
  return is_number && is_byte && effect.first.base != isa::scratch_register ? std::optional(static_cast<char>(number))
                                                                            : std::nullopt;
}

// A fuzzer's instrumentation comes between a comparison and its branch, so the outcome is kept as 0 or 1 and tested
// again.
Letter kept_letter(const Graph& graph, Vertex vertex, char value, bool is_one_on_match) {
  std::optional<Vertex> test = vertex;
  for (int step = 0; step < 3 && test && graph.blocks[*test].decisions == 0; ++step) test = block_after(graph, *test);
  const auto ways = test ? ways_of(graph, *test) : std::nullopt;
  if (!ways) return {value};
  return is_one_on_match ? Letter{value, ways->second, ways->first} : Letter{value, ways->first, ways->second};
}

std::optional<Letter> letter_in(const Graph& graph, Vertex vertex) {
  std::optional<char> constant;
  for (const auto& [instruction, effects] : graph.effects_of(vertex)) {
    for (const isa::Effect& effect : effects) {
      const bool is_equal = effect.condition == isa::Condition::equal;
      if (effect.operation == isa::Operation::compare) {
        constant = byte_compared_by(effect);
      } else if (constant && (is_equal || effect.condition == isa::Condition::not_equal)) {
        if (effect.operation != isa::Operation::branch) return kept_letter(graph, vertex, *constant, is_equal);
        const auto ways = ways_of(graph, vertex);
        return ways ? std::optional(Letter{*constant, ways->first, ways->second}) : std::nullopt;
      }
    }
  }
  return {};
}

// Whether it leads, with no decision on the way, to where the first mismatch went.
bool gives_up(const Graph& graph, Vertex vertex) {
  for (int step = 0; step < 4 && graph.blocks[vertex].coverage != Coverage::run; ++step) {
    if (graph.blocks[vertex].decisions > 0) return false;
    const std::optional<Vertex> next = block_after(graph, vertex);
    if (!next) return true;
    vertex = *next;
  }
  return graph.blocks[vertex].coverage == Coverage::run;
}

// Between two letters lie a check for the end of the input, and perhaps a call that fetches a byte.
std::optional<Letter> next_letter(const Graph& graph, Vertex start) {
  constexpr size_t most_blocks = 16;
  const auto does_other_work = [&](const Edge& edge) {
    return edge.kind == Edge::Kind::call && graph.routine_of(edge.to).fold != Fold::runtime &&
           graph.blocks[edge.to].coverage != Coverage::run;
  };
  std::optional<Letter> found;
  std::vector<Vertex> blocks = {start};
  for (size_t next = 0; next < blocks.size() && next < most_blocks; ++next) {
    const Vertex block = blocks[next];
    if (found && found->on_match == block) continue;
    if (graph.blocks[block].coverage != Coverage::not_run || std::ranges::any_of(graph.edges[block], does_other_work))
      continue;
    if (const std::optional<Letter> letter = letter_in(graph, block)) {
      if ((found && found->value != letter->value) || (letter->on_mismatch && !gives_up(graph, *letter->on_mismatch)))
        return {};
      if (!found) found = letter;
      continue;
    }
    for (const Edge& edge : graph.edges[block]) {
      if (edge.kind == Edge::Kind::flow && !graph.blocks[edge.to].is_sanitizers &&
          std::ranges::count(blocks, edge.to) == 0)
        blocks.push_back(edge.to);
    }
  }
  return found;
}

// Not a message or a format.
bool is_keyword(Bytes text) {
  return text.size() >= 2 && text.size() < longest_keyword && is_plain_text(text) &&
         text.find_first_of(" %") == Bytes::npos;
}

// A register that the callee does not take may still hold a string from before.
size_t argument_count(const Graph& graph, const Routine& callee) {
  const symbols::Declarations* declarations = graph.module_of(callee).declarations.get();
  const std::optional<symbols::Signature> signature =
      declarations != nullptr ? declarations->signature_of(callee.address) : std::nullopt;
  return signature ? std::min(signature->parameters.size(), Values::Call().arguments.size()) : 2;
}

void add_keys(const Origins& origins, const Routine& routine, const Values::Call& call, int depth,
              std::vector<std::string>& keys) {
  const Routine* callee = origins.callee_of(routine, call);
  if (callee == nullptr || callee->function == nullptr || callee->fold != Fold::none) return;
  const Values& values = origins.values_of(routine);
  for (const Term argument : std::span(call.arguments).first(argument_count(origins.graph(), *callee))) {
    const Bytes text = until_nul(origins.constant_bytes({&routine, argument}).substr(0, longest_keyword));
    if (is_keyword(text)) keys.emplace_back(text);
    const Value& value = values[values.plain(argument)];
    if (value.kind == Value::Kind::result && depth < 2)
      add_keys(origins, routine, values.calls[value.index], depth + 1, keys);
  }
}

}  // namespace

std::string rest_of_signature(const Graph& graph, const Gate& gate) {
  std::string rest;
  for (std::optional<Vertex> block = gate.to; block && rest.size() < longest_keyword;) {
    const std::optional<Letter> letter = next_letter(graph, *block);
    if (!letter || (letter->on_match && letter->on_match == block)) break;
    rest += letter->value;
    block = letter->on_match;
  }
  return rest.size() < longest_keyword ? rest : "";
}

std::vector<std::string> keys_passed_to(const Origins& origins, const Routine& routine, const Values::Call& call) {
  std::vector<std::string> keys;
  add_keys(origins, routine, call, 0, keys);
  return keys;
}

std::vector<std::string> listed_words(const Origins& origins, const Routine& routine, const Values::Call& call) {
  constexpr uint64_t largest_table = 16 * KiB;
  const program::Image& image = origins.graph().module_of(routine).program().image();
  const Values& values = origins.values_of(routine);
  std::set<const program::Symbol*> tables;
  for (const Term argument : std::span(call.arguments).first(2)) {
    // From the string to the place of its pointer, and from there to the numbers that make up that place.
    std::vector<Term> terms = {argument};
    for (size_t next = 0; next < terms.size() && next < 16; ++next) {
      const Value& value = values[terms[next]];
      if (value.kind == Value::Kind::merge) std::ranges::copy(values.merges[value.index], std::back_inserter(terms));
      if (value.kind == Value::Kind::load) terms.push_back(value.first);
      const program::Symbol* table = next > 0 ? image.symbol_at(static_cast<Address>(terms[next].offset)) : nullptr;
      if (table != nullptr && table->type == STT_OBJECT && table->size <= largest_table) tables.insert(table);
    }
  }
  std::vector<std::string> words;
  for (const program::Symbol* table : tables) {
    for (Address slot = table->address; slot < table->address + table->size; slot += sizeof(Address)) {
      const std::optional<Address> pointer = image.pointer_at(slot);
      const Bytes text =
          pointer ? origins.constant_bytes({&routine, {Term::zero, static_cast<int64_t>(*pointer)}}) : Bytes();
      if (is_keyword(until_nul(text))) words.emplace_back(until_nul(text));
    }
  }
  return words.size() > 1 ? words : std::vector<std::string>();
}

}  // namespace binsmith::reach
