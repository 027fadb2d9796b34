#include "reach/blockers/explain.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/writer.h"
#include "reach/blockers/error_paths.h"
#include "reach/blockers/keywords.h"
#include "reach/blockers/questions.h"
#include "reach/blockers/text_comparisons.h"
#include "symbols/demangle.h"

namespace binsmith::reach {
namespace {

using isa::Condition;
using isa::Operation;

Reading fixed_reading(const std::string& what) {
  return {Blocker::Kind::harness, fmt::format("tests what the harness fixes: {}", what), what};
}

std::string character_text(char c) { return fmt::format("'{}{}'", c == '\'' || c == '\\' ? "\\" : "", c); }

bool is_one_of_numbers(const Values& values, Term term) {
  return term.is_number() || (values[term].kind == Value::Kind::merge &&
                              std::ranges::all_of(values.merges[values[term].index], &Term::is_number));
}

class Explainer {
 public:
  Explainer(const Origins& origins, const Frontier& frontier, const Routine& routine, Address near, int depth)
      : origins_(origins),
        graph_(origins.graph()),
        frontier_(frontier),
        routine_(routine),
        values_(origins.values_of(routine)),
        near_(near),
        depth_(depth) {}

  Reading of_gate(const Gate& gate) const {
    if (gate.kind == Gate::Kind::exception) return {Blocker::Kind::error_path, "makes a call that never threw"};
    if (gate.kind == Gate::Kind::indirect) return of_indirect_call(gate);
    const auto branch = std::ranges::find(values_.branches, gate.address, &Values::Branch::address);
    Reading reading;
    if (branch != values_.branches.end()) {
      const Block& block = graph_.blocks[gate.from];
      const bool falls_through =
          graph_.blocks[gate.to].address == block.address + block.size && &graph_.routine_of(gate.to) == &routine_;
      reading =
          of_tests(tests_of(values_, branch->flags, falls_through ? opposite(branch->condition) : branch->condition),
                   gate.address);
      if (reading.kind == Blocker::Kind::constant) complete_signature(gate, reading);
    } else if (const Values::Call* jump = values_.call_at(gate.address)) {
      reading = of_switch(*jump, graph_.blocks[gate.to].address);
    }
    const bool is_settled = reading.kind == Blocker::Kind::environment || reading.kind == Blocker::Kind::harness ||
                            reading.kind == Blocker::Kind::error_path;
    const auto closed = frontier_.closed.find({gate.from, gate.to});
    if (closed != frontier_.closed.end() && !is_settled) reading = fixed_reading(closed->second);
    if (depth_ == 0 && !is_settled && is_error_path(origins_, gate, reading.is_failed_call))
      reading.kind = Blocker::Kind::error_path;
    return reading;
  }

 private:
  Origin at(Term term) const { return {&routine_, term}; }

  void complete_signature(const Gate& gate, Reading& reading) const {
    const std::string first = reading.tokens.size() == 1 ? reading.tokens[0] : reading.letter;
    const std::string rest = first.size() == 1 ? rest_of_signature(graph_, gate) : "";
    if (rest.size() > 1) reading = input_never_matched(first + rest);
    if (rest.size() == 1) reading.tokens.push_back(first + rest);
  }

  Reading of_indirect_call(const Gate& gate) const {
    const std::string callee = label_of(graph_.routine_of(gate.to));
    if (!gate.table || gate.slot == 0)
      return {Blocker::Kind::indirect, fmt::format("calls through a pointer, and never went to {}", callee), callee};
    const Datum& table = graph_.datum(*gate.table);
    const std::string name =
        table.symbol.empty() ? fmt::format("the table at {:#x}", table.extent.begin) : symbols::demangle(table.symbol);
    if (gate.is_table_unused)
      return {Blocker::Kind::indirect,
              fmt::format("calls through a table, and never chose {}, which holds {}", name, callee), name};
    const std::string slot = fmt::format("slot {} of {}", (gate.slot - table.extent.begin) / table.slot_size(), name);
    return {Blocker::Kind::indirect,
            fmt::format("calls through a table, and never chose {}, which is {}", slot, callee), slot};
  }

  // The place that a jump reads its table from, which is the table's address plus the scaled value, less the first
  // case.
  std::optional<Term> table_entry(Term term, int depth = 0) const {
    const Value& value = values_[values_.plain(term)];
    if (value.kind == Value::Kind::load) return value.first;
    if (value.kind != Value::Kind::operation || depth > 3) return std::nullopt;
    const std::optional<Term> first = table_entry(value.first, depth + 1);
    return first ? first : table_entry(value.second, depth + 1);
  }

  Reading of_switch(const Values::Call& jump, Address target) const {
    const std::optional<Term> entry = table_entry(jump.target);
    const program::Body body = graph_.module_of(routine_).program().body_of(*routine_.function);
    const auto table = std::ranges::find(body.jump_tables, jump.address, &program::JumpTable::jump);
    if (!entry || table == body.jump_tables.end()) return {.summary = "has a case that was never taken"};
    const int64_t first_case = (static_cast<int64_t>(table->table) - entry->offset) / table->entry_size;
    const Value& scaled = values_[*entry];
    const Term subject = scaled.is(Operation::multiply) ? scaled.first : Term{entry->value};
    const auto place = std::ranges::find(table->targets, target);
    const bool is_default =
        std::cmp_greater(std::ranges::count(table->targets, target), std::max<size_t>(table->targets.size() / 3, 3));
    if (is_default || first_case < INT32_MIN || std::cmp_greater(first_case, UINT32_MAX) || scaled.is(Operation::add))
      return {.summary = "has a case that was never taken"};
    return of_test({Condition::equal, subject, {Term::zero, first_case + (place - table->targets.begin())}, 4},
                   jump.address, true);
  }

  Reading of_tests(const std::vector<Test>& tests, Address address) const {
    std::vector<Reading> readings;
    for (const Signature& signature : signatures_in(values_, tests)) {
      const Reading first = of_test(signature.words[0], address, false);
      if (signature.words.size() > 1 && is_input(origins_, at(signature.words[0].left))) {
        readings.push_back(input_never_matched(signature.bytes));
      } else if (signature.words.size() > 1 && !first.tokens.empty()) {  // Else they are the program's own states.
        readings.push_back(never_matched("a value", quoted(signature.bytes), {signature.bytes}));
      } else {
        readings.push_back(first);
        for (const Test& word : signature.words | std::views::drop(1))
          readings.push_back(of_test(word, address, false));
      }
    }
    if (readings.empty()) return {};
    // Which of them failed is not counted. An exact match is likelier to than a range.
    Reading best = *std::ranges::min_element(
        readings, {}, [](const Reading& reading) { return std::pair(reading.kind, reading.tokens.empty()); });
    for (const Reading& other : readings)
      best.tokens.insert(best.tokens.end(), other.tokens.begin(), other.tokens.end());
    return best;
  }

  Reading of_test(const Test& test, Address address, bool is_case) const {
    const Value& left = values_[test.left];
    const bool wants_null = test.wanted == Condition::equal && test.is_against(0) && test.size == 8;
    const bool wants_failure = wants_null || (test.wanted == Condition::less && test.is_against(0)) ||
                               (test.wanted == Condition::equal && test.is_against(-1));
    if (const std::optional<Reading> outside = of_outside_cause(test, wants_failure)) return *outside;
    Reading reading = left.kind == Value::Kind::result && test.right.is_number() && !is_case
                          ? of_result(test, values_.calls[left.index])
                      : test.left.is_number()  ? of_settled_value(address)
                      : test.right.is_number() ? of_constant(test, is_case)
                                               : of_two_values(test);
    reading.is_failed_call = left.kind == Value::Kind::result && wants_failure;
    return reading;
  }

  std::optional<Reading> of_outside_cause(const Test& test, bool wants_failure) const {
    if (wants_failure && is_allocation(origins_, at(test.left)))
      return Reading{Blocker::Kind::error_path, "checks an allocation, which never failed"};
    for (const Term side : {test.left, test.right}) {
      const std::optional<Setting> setting = setting_behind(origins_, at(side));
      if (!setting) continue;
      if (reads_variable(setting->asked_by))
        return Reading{Blocker::Kind::environment,
                       setting->subject.empty()
                           ? "depends on an environment variable"
                           : fmt::format("depends on the environment variable {}", setting->subject),
                       setting->subject};
      if (wants_failure)
        return Reading{Blocker::Kind::error_path, fmt::format("checks {}, which never failed", setting->asked_by)};
      return Reading{Blocker::Kind::environment,
                     fmt::format("depends on what {}({}) finds on the system", setting->asked_by,
                                 setting->subject.empty() ? "" : quoted(setting->subject)),
                     setting->subject};
    }
    const std::optional<std::string> fixed =
        test.right.is_number() ? fixed_by_harness(origins_, at(test.left)) : std::nullopt;
    if (!fixed) return std::nullopt;
    return fixed_reading(*fixed);
  }

  // The nearest decision in a function that would have changed what it yields.
  std::optional<Reading> of_earlier_gate(const Routine& routine, Address before) const {
    if (depth_ >= 2) return std::nullopt;
    const auto [first, end] = std::ranges::equal_range(frontier_.gates, &routine, {},
                                                       [&](const Gate& gate) { return &graph_.routine_of(gate.from); });
    int tried = 0;
    for (const Gate& gate : std::ranges::subrange(first, end) | std::views::reverse) {
      if (gate.address >= before || gate.kind != Gate::Kind::branch) continue;
      tried += 1;
      if (tried > 4) break;
      Reading reading = Explainer(origins_, frontier_, routine, gate.address, depth_ + 1).of_gate(gate);
      if (reading.is_telling()) return reading;
    }
    return std::nullopt;
  }

  Reading of_settled_value(Address address) const {
    return of_earlier_gate(routine_, address)
        .value_or(Reading{.summary = "tests a flag that was the same on every path that ran", .has_constant = true});
  }

  // What matters in a predicate is the test within it.
  std::optional<Reading> of_predicate(const Test& test, const Routine& callee) const {
    constexpr uint32_t most_blocks = 60;
    if (callee.block_count > most_blocks || depth_ >= 2) return std::nullopt;
    const Values& inner = origins_.values_of(callee);
    bool yields_constants = !inner.returns.empty();
    for (const auto& [address, result] : inner.returns) {
      const std::vector<Test> tests = simplified(inner, {test.wanted, result, test.right, test.size});
      if (tests.empty() || is_one_of_numbers(inner, tests[0].left)) continue;
      yields_constants = false;
      const bool is_test = tests.size() != 1 || tests[0].left.value != inner.plain(result).value ||
                           inner[tests[0].left].kind == Value::Kind::result;
      if (!is_test) continue;
      Reading within = Explainer(origins_, frontier_, callee, address, depth_ + 1).of_tests(tests, address);
      if (within.is_telling()) return within;
    }
    if (!yields_constants) return std::nullopt;
    const std::optional<Reading> gate = of_earlier_gate(callee, UINT64_MAX);
    const bool wants_true = test.wanted == Condition::not_equal && test.is_against(0);
    return gate || !wants_true ? gate : of_last_text_comparison(callee);
  }

  // No gate shows in a predicate that is all on one line, or that says yes to another caller.
  std::optional<Reading> of_last_text_comparison(const Routine& routine) const {
    const Values& values = origins_.values_of(routine);
    for (const Values::Branch& branch : values.branches | std::views::reverse) {
      for (const Condition condition : {branch.condition, opposite(branch.condition)}) {
        const std::vector<Test> tests = tests_of(values, branch.flags, condition);
        if (tests.size() != 1 || values[tests[0].left].kind != Value::Kind::result) continue;
        const std::optional<Reading> reading =
            read_text_comparison(origins_, routine, values.calls[values[tests[0].left].index], tests[0]);
        if (reading && reading->is_telling()) return reading;
      }
    }
    return std::nullopt;
  }

  Reading of_result(const Test& test, const Values::Call& call) const {
    if (const std::optional<Reading> comparison = read_text_comparison(origins_, routine_, call, test)) {
      // Only if the other side is a constant too: the harness may well pass what the input has to match.
      for (size_t side = 0; side < 2; ++side) {
        const std::optional<std::string> fixed = text_from_harness(origins_, at(call.arguments[side]));
        if (fixed && !origins_.constant_bytes(at(call.arguments[1 - side])).empty()) return fixed_reading(*fixed);
      }
      const std::vector<std::string> words = listed_words(origins_, routine_, call);
      if (words.empty() || comparison->kind > Blocker::Kind::computed) return *comparison;
      return never_matched(
          "the input", fmt::format("the {} of a table, such as {},", counted(words.size(), "word"), quoted(words[0])),
          words);
    }
    const std::vector<const Routine*> callees = origins_.callees_of(routine_, call);
    if (const std::optional<Reading> within = callees.size() == 1 ? of_predicate(test, *callees[0]) : std::nullopt) {
      // As in has_tag(input, "IHDR"), which itself compares two unknowns.
      const Bytes text = within->kind == Blocker::Kind::computed ? text_passed_by(origins_, routine_, call) : Bytes();
      if (!text.empty()) return input_never_matched(text);
      const std::vector<std::string> keys = keys_passed_to(origins_, routine_, call);
      return within->kind == Blocker::Kind::computed && !keys.empty() ? input_never_matched(keys[0]) : *within;
    }
    Reading reading = of_constant(test, false);
    if (reading.kind != Blocker::Kind::other || callees.empty()) return reading;
    reading.summary = fmt::format("needs {} to return {}", callee_text(call), wanted_text(test));
    reading.has_constant = test.size < 8 || (!test.is_against(0) && !test.is_against(-1));
    reading.tokens = keys_passed_to(origins_, routine_, call);
    if (reading.tokens.empty()) return reading;
    reading.has_constant = true;
    reading.value = quoted(reading.tokens[0]);
    reading.summary += " for " + reading.value;
    return reading;
  }

  std::optional<Name> source_name_of(Term term, uint64_t mask = 0) const {
    return origins_.named_values_of(routine_).name_of(term, near_, mask);
  }

  // Empty unless the test is of an enumeration that has that value.
  std::string_view enumerator_for(const Test& test) const {
    const std::optional<Name> name = test.left.offset == 0 ? source_name_of(test.left) : std::nullopt;
    return name ? name->type.enumerator_of(test.signed_number()) : "";
  }

  std::string wanted_text(const Test& test) const {
    const std::array words = {"",         "something other than ", "less than ",         "at least ", "more than ",
                              "at most ", "another value than ",   "another value than "};
    const std::string_view enumerator = enumerator_for(test);
    return words[static_cast<size_t>(test.wanted)] +
           (enumerator.empty() ? number_text(test.signed_number()) : std::string(enumerator));
  }

  // The bytes of the input that would give this number, the likelier order first.
  std::vector<std::string> tokens_for(const Test& test, bool takes_input) const {
    const Value& value = values_[test.left];
    const size_t needed = std::bit_ceil<size_t>(std::max<size_t>((std::bit_width(test.number()) + 7) / 8, 1));
    const bool is_loaded = value.kind == Value::Kind::load && value.size <= 8;
    std::string bytes;
    append_raw(bytes, test.number());
    bytes.resize(is_loaded ? value.size : needed);
    if (bytes.size() == 1 || (is_loaded && takes_input)) return {bytes};
    const std::string reversed(bytes.rbegin(), bytes.rend());
    return value.is(Operation::swap_bytes) ? std::vector{reversed} : std::vector{bytes, reversed};
  }

  Reading of_constant(const Test& test, bool is_case) const {
    Reading reading = of_number(test, is_case);
    const std::optional<Name> name = source_name_of(test.left);
    reading.has_constant = name ? name->type.kind() != symbols::Type::Kind::pointer
                                : test.size < 8 || !test.is_against(0) || is_input_size(origins_, at(test.left));
    return reading;
  }

  Reading of_number(const Test& test, bool is_case) const {
    const Value& value = values_[test.left];
    const bool takes_input = is_input(origins_, at(test.left));
    if (test.wanted == Condition::equal && !is_case && is_digest(origins_, at(test.left)))
      return {Blocker::Kind::computed, fmt::format("compares what it computes from the input with {} and never matched",
                                                   number_text(test.signed_number()))};
    if (is_input_size(origins_, at(test.left)))
      return {.summary = fmt::format(
                  "needs the input's size to be {}",
                  replace_all(wanted_text(test), number_text(test.signed_number()), std::to_string(test.number())))};
    const bool is_mask =
        value.is(Operation::bit_and) && value.second.is_number() && test.is_against(0) && test.is_equality();
    if (is_mask) {
      const std::string mask = number_text(value.second.offset);
      if (const auto name = source_name_of(value.first, static_cast<uint64_t>(value.second.offset));
          name && name->is_bit_field)
        return {.summary = fmt::format("needs {} to be {}", name->text, wanted_text(test)), .value = name->text};
      return {takes_input ? Blocker::Kind::constant : Blocker::Kind::other,
              fmt::format("tests the bits {} of {}, which were {}", mask,
                          takes_input ? "the input" : subject_of(value.first),
                          test.wanted == Condition::equal ? "never clear" : "never set"),
              mask};
    }
    if (test.wanted != Condition::equal ||
        (!takes_input && test.signed_number() >= -1 && test.signed_number() <= 1 && !is_case)) {
      const bool is_range = takes_input && !test.is_equality() && test.left.offset == 0;
      return {is_range ? Blocker::Kind::constant : Blocker::Kind::other,
              test.left.offset != 0 && !source_name_of(test.left)
                  ? fmt::format("needs {} to be in a range that it never met", subject_of({test.left.value}))
                  : fmt::format("needs {} to be {}", takes_input ? "a value of the input" : subject_of(test.left),
                                wanted_text(test)),
              is_range ? number_text(test.signed_number()) : ""};
    }
    return of_wanted_number(test, takes_input);
  }

  Reading of_wanted_number(const Test& test, bool takes_input) const {
    const Value& value = values_[test.left];
    std::vector<std::string> tokens = tokens_for(test, takes_input);
    const bool is_negative = test.size > 1 && test.signed_number() < 0 && test.signed_number() > -4096;
    std::string text = number_text(is_negative ? test.signed_number() : static_cast<int64_t>(test.number()));
    // A compiler turns a big-endian magic round, so the bytes are what the reader will know.
    const bool is_magic = takes_input && value.kind == Value::Kind::load && std::bit_width(test.number()) > 24 &&
                          !is_negative && tokens[0].size() > 1;
    if (is_magic || (is_plain_text(tokens[0]) && (takes_input || tokens[0].size() > 1)))
      text = tokens[0].size() == 1 ? character_text(tokens[0][0]) : quoted(tokens[0]);
    else if (takes_input && !is_negative && test.number() > 9)
      text = fmt::format("{:#x}", test.number());
    if (is_plain_text(tokens[0]) && tokens.size() > 1 && !takes_input) text += " or " + quoted(tokens[1]);
    // If it is not from the input, a small number is one of the program's own states, and 2^n - 1 is a limit.
    if (!takes_input && (test.number() < 256 || is_negative || std::has_single_bit(test.number() + 1))) tokens.clear();
    if (const std::string_view enumerator = enumerator_for(test); !enumerator.empty()) text = enumerator;
    Reading reading = never_matched(takes_input ? "the input" : subject_of(test.left), text, std::move(tokens));
    if (test.number() >= ' ' && test.number() <= UINT8_MAX) reading.letter = {static_cast<char>(test.number())};
    return reading;
  }

  std::string callee_text(const Values::Call& call) const {
    std::vector<std::string> names;
    for (const Routine* callee : origins_.callees_of(routine_, call)) names.push_back(label_of(*callee));
    if (names.size() > 1) return fmt::format("an indirect call (to {})", some_of(names, 2));
    return names.empty() ? "a call" : names[0];
  }

  std::string subject_of(Term term) const {
    const Value& value = values_[values_.plain(term)];
    if (const std::optional<Name> name = value.kind != Value::Kind::result ? source_name_of(term) : std::nullopt)
      return name->text;
    if (value.kind == Value::Kind::argument)
      return fmt::format("argument {} of {}", value.index + 1, label_of(routine_));
    if (value.kind == Value::Kind::result) return "the result of " + callee_text(values_.calls[value.index]);
    if (value.kind != Value::Kind::load || values_.is_in_frame(value.first)) return "a value";
    if (values_[value.first].is(Operation::add)) return "an entry of a table";
    if (!value.first.is_number())
      return value.first.offset >= 0 && value.first.offset < 65536
                 ? fmt::format("the field at offset {}", value.first.offset)
                 : "a value";
    return fmt::format("the variable {}",
                       graph_.module_of(routine_).input->names()->name_at(static_cast<Address>(value.first.offset)));
  }

  Reading of_two_values(const Test& test) const {
    const std::string sides = source_name_of(test.left) || source_name_of(test.right)
                                  ? fmt::format("{} with {}, which", subject_of(test.left), subject_of(test.right))
                                  : "two values that";
    if (test.wanted != Condition::equal)
      return {.summary = fmt::format("compares {} were {}", sides,
                                     test.is_equality() ? "always equal" : "never in the other order")};
    for (const Term side : {test.left, test.right}) {
      // A loop over the bytes of a constant.
      const Value& value = values_[side];
      const Bytes text = value.kind == Value::Kind::load && value.size == 1
                             ? until_nul(origins_.constant_bytes(at({Term::zero, value.first.offset})).substr(0, 64))
                             : Bytes();
      if (text.size() >= 2 && is_plain_text(text)) return input_never_matched(text);
    }
    const auto is_data = [&](Term side) { return is_input(origins_, at(side)) || is_digest(origins_, at(side)); };
    if (is_data(test.left) || is_data(test.right))
      return {Blocker::Kind::computed, "compares the input with a value that it computes, and never matched"};
    return {.summary = fmt::format("compares {} were never equal", sides)};
  }

  const Origins& origins_;
  const Graph& graph_;
  const Frontier& frontier_;
  const Routine& routine_;
  const Values& values_;
  Address near_;  // The decision, where names are taken.
  int depth_;
};

}  // namespace

void explain(const Origins& origins, const Frontier& frontier, std::span<const Gate> gates, Blocker& blocker) {
  constexpr size_t most_read = 32;
  for (const Gate& gate : gates.first(std::min(gates.size(), most_read))) {
    Reading reading =
        Explainer(origins, frontier, origins.graph().routine_of(gate.from), gate.address, 0).of_gate(gate);
    if (&gate == gates.data()) {
      blocker.kind =
          reading.kind == Blocker::Kind::other && reading.has_constant ? Blocker::Kind::constant : reading.kind;
      blocker.summary = std::move(reading.summary);
      blocker.value = std::move(reading.value);
    }
    for (std::string& token : reading.tokens) {
      if (std::ranges::count(blocker.tokens, token) == 0) blocker.tokens.push_back(std::move(token));
    }
  }
  std::set<Vertex> ways;
  for (const Gate& gate : gates) {
    if (gate.address == gates[0].address) ways.insert(gate.is_table_unused ? *gate.table : gate.to);
  }
  if (ways.size() > 1)
    blocker.summary += fmt::format(" ({} never taken either)", counted(ways.size() - 1, "other way"));
}

}  // namespace binsmith::reach
