// A library that reads from memory or from a stream asks which at every byte. With a harness that gives it memory, each
// of those tests would be credited with all the code for streams, and so would whatever stands in front of them.
//
// What ran cannot show that, since an input may yet set the flag. So we look at every store that the harness can reach.
// If all that may go to a field or variable are constants, and its address goes nowhere, those are its only values.
#include "reach/blockers/closed_ways.h"

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "program/image.h"
#include "reach/blockers/tests.h"

namespace binsmith::reach {
namespace {

using isa::Condition;

// A structure's name, or one of these.
constexpr std::string_view all_variables = "(variables)", unknown_record = "(unknown)";
using Owner = std::pair<uint32_t, std::string_view>;  // With the module, if it is a variable.

struct Write {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::optional<int64_t> constant;
};

struct Question {
  std::pair<Vertex, Vertex> way;
  Test test;
  std::vector<std::pair<Owner, uint64_t>> places;
  uint8_t size = 0;
  int64_t first_value = 0;
  std::string name;
};

struct Survey {
  std::vector<std::pair<Owner, Write>> writes;
  std::vector<Question> questions;
};

class Surveyor {
 public:
  Surveyor(const Origins& origins, const Routine& routine)
      : origins_(origins),
        graph_(origins.graph()),
        routine_(routine),
        image_(graph_.module_of(routine).program().image()),
        named_(origins.all_named_values_of(routine)),
        values_(named_.values()) {}

  Survey run() {
    for (const Values::Store& store : values_.stores) {
      note_write(values_.plain(store.place), store.size,
                 store.term.is_number() ? std::optional(store.term.offset) : std::nullopt);
      note_escape(store.term, false);
    }
    for (const Values::Call& call : values_.calls) note_arguments(call);
    for (const auto& [address, result] : values_.returns) note_escape(result, false);
    for (const Values::Branch& branch : values_.branches) note_branch(branch);
    return std::move(out_);
  }

 private:
  Owner variables() const { return {routine_.module, all_variables}; }

  void note_variable_escape(int64_t address) {
    if (const program::Symbol* symbol = image_.symbol_at(static_cast<Address>(address)))
      out_.writes.push_back({variables(), {symbol->address, symbol->size}});
  }

  void note_overwritten(std::string_view record) { out_.writes.push_back({{0, record}, {0, UINT32_MAX}}); }

  void note_arguments(const Values::Call& call) {
    for (size_t index = 0; index < call.arguments.size(); ++index) {
      const Term argument = values_.plain(call.arguments[index]);
      note_escape(argument, !named_.fields_at(argument).empty() && origins_.may_fill(routine_, call, index));
      // Bytes that are taken for a structure.
      const std::optional<Name> name = named_.name_of(argument, call.address);
      if (!name || name->type.kind() != symbols::Type::Kind::pointer || name->type.inner().size() != 1) continue;
      if (const std::optional<symbols::Type> type = origins_.parameter_of(routine_, call, index))
        note_overwritten(type->inner().name());
    }
  }

  void note_write(Term place, uint8_t size, std::optional<int64_t> constant) {
    const auto offset = static_cast<uint64_t>(place.offset);
    if (place.is_number()) return out_.writes.push_back({variables(), {offset, size, constant}});
    note_variable_escape(place.offset);
    // At a computed distance from the start of a structure.
    if (const Value& sum = values_[place]; sum.is(isa::Operation::add) && place.offset == 0) {
      for (const Term base : {sum.first, sum.second}) {
        for (const Field& field : named_.fields_at(values_.plain(base))) note_overwritten(field.record);
      }
    }
    const std::vector<Field> fields = named_.fields_at(place);
    for (const Field& field : fields) out_.writes.push_back({{0, field.record}, {field.offset, size, constant}});
    if (fields.empty() && !values_.is_in_frame(place))
      out_.writes.push_back({{0, unknown_record}, {offset, size, constant}});
  }

  // A pointer to a structure is also one to its first member, so it counts only where the whole is overwritten.
  void note_escape(Term pointer, bool is_filled) {
    pointer = values_.plain(pointer);
    const bool is_choice = values_[pointer].is(isa::Operation::choose);
    for (const Term term : values_[pointer].kind == Value::Kind::merge ? values_.merges[values_[pointer].index]
                           : is_choice ? std::vector{values_[pointer].first, values_[pointer].second}
                                       : std::vector{pointer})
      note_variable_escape(term.offset);
    for (const Field& field : named_.fields_at(pointer)) {
      if (field.offset != 0 || is_filled)
        out_.writes.push_back({{0, field.record}, {field.offset, is_filled ? UINT32_MAX : 1}});
    }
  }

  bool place_variable(Address address, Question& question) const {
    const program::Symbol* symbol = image_.symbol_at(address);
    const bool is_pointed_to =
        symbol != nullptr && std::ranges::any_of(image_.relocations(), [&](const program::Relocation& it) {
          return it.at == address || it.target.value_or(0) - symbol->address < symbol->size;
        });
    if (symbol == nullptr || is_pointed_to || graph_.module_of(routine_).exports.contains(symbol->name)) return false;
    question.places = {{variables(), address}};
    image_.bytes_from(address).copy(reinterpret_cast<char*>(&question.first_value), question.size);
    if (question.name.empty()) question.name = graph_.module_of(routine_).input->names()->name_at(address);
    return true;
  }

  void note_branch(const Values::Branch& branch) {
    const Vertex from = graph_.block_at(routine_, branch.address).value();
    for (const Edge& edge : graph_.edges[from]) {
      if (edge.kind != Edge::Kind::flow || graph_.blocks[edge.to].coverage != Coverage::not_run ||
          graph_.blocks[from].decisions == 0)
        continue;
      const bool is_taken = graph_.blocks[edge.to].address == branch.target;
      const std::vector<Test> tests =
          tests_of(values_, branch.flags, is_taken ? branch.condition : opposite(branch.condition));
      if (tests.size() != 1 || !tests[0].right.is_number() || tests[0].left.offset != 0) continue;
      const Value& load = values_[tests[0].left];
      if (load.kind != Value::Kind::load || load.size > sizeof(int64_t)) continue;
      Question question{{from, edge.to}, tests[0], {},
                        load.size,       0,        named_.name_of(tests[0].left, branch.address).value_or(Name()).text};
      const Term place = values_.plain(load.first);
      for (const Field& field : named_.fields_at(place)) question.places.push_back({{0, field.record}, field.offset});
      const bool is_field = !question.places.empty() && !question.name.empty() && !question.name.ends_with(']') &&
                            question.places.back().second != 0;
      if (is_field) question.places.push_back({{0, unknown_record}, question.places.back().second});
      if (is_field || (place.is_number() && place_variable(static_cast<Address>(place.offset), question)))
        out_.questions.push_back(std::move(question));
    }
  }

  const Origins& origins_;
  const Graph& graph_;
  const Routine& routine_;
  const program::Image& image_;
  const NamedValues named_;
  const Values& values_;
  Survey out_;
};

bool may_pass(const Test& test, int64_t value) {
  const int64_t left = Test{.right = {Term::zero, value}, .size = test.size}.signed_number(),
                right = test.signed_number();
  if (test.is_equality()) return (left == right) == (test.wanted == Condition::equal);
  if (left < 0 || right < 0) return true;  // A test does not say whether its order is signed.
  switch (test.wanted) {
    case Condition::less: return left < right;
    case Condition::at_least: return left >= right;
    case Condition::greater: return left > right;
    case Condition::at_most: return left <= right;
    default: return true;
  }
}

// Empty if it may have any.
std::set<int64_t> possible_values(const Question& question, const std::map<Owner, std::vector<Write>>& writes) {
  std::set<int64_t> values;
  bool is_set = question.places.front().first.second == all_variables;
  for (const auto& [owner, offset] : question.places) {
    const auto found = writes.find(owner);
    for (const Write& write : found != writes.end() ? std::span(found->second) : std::span<const Write>()) {
      const bool is_same = write.offset == offset && write.size == question.size;
      const bool overlaps = offset - write.offset < write.size || write.offset - offset < question.size;
      if (owner.second == unknown_record ? !is_same : !overlaps) continue;
      if (!write.constant || (!is_same && *write.constant != 0)) return {};
      values.insert(*write.constant);
      is_set |= owner.second != unknown_record;
    }
  }
  values.insert(question.first_value);
  return is_set ? values : std::set<int64_t>();
}

}  // namespace

ClosedWays find_closed_ways(const Origins& origins, const std::vector<bool>& is_reachable) {
  const Graph& graph = origins.graph();
  std::vector<Survey> surveys(graph.routines.size());
  parallel_for(surveys.size(), [&](size_t id) {
    const Routine& routine = graph.routines[id];
    const bool may_run = is_reachable[routine.entry] || graph.blocks[routine.entry].coverage == Coverage::run;
    if (may_run && routine.function != nullptr && routine.fold != Fold::runtime)
      surveys[id] = Surveyor(origins, routine).run();
  });
  std::map<Owner, std::vector<Write>> writes;
  for (const Survey& survey : surveys) {
    for (const auto& [owner, write] : survey.writes) writes[owner].push_back(write);
  }
  ClosedWays closed;
  std::map<std::pair<std::vector<std::pair<Owner, uint64_t>>, uint8_t>, std::set<int64_t>> known;
  for (size_t id = 0; id < surveys.size(); ++id) {
    for (const Question& question :
         graph.routines[id].fold == Fold::none ? std::span(surveys[id].questions) : std::span<Question>()) {
      const auto [place, is_new] = known.try_emplace({question.places, question.size});
      if (is_new) place->second = possible_values(question, writes);
      const std::set<int64_t>& values = place->second;
      if (values.empty() || std::ranges::any_of(values, [&](int64_t value) { return may_pass(question.test, value); }))
        continue;
      closed[question.way] = values.size() == 1 ? fmt::format("{} is always {}", question.name, *values.begin())
                                                : fmt::format("{} is always one of a few constants", question.name);
    }
  }
  return closed;
}

}  // namespace binsmith::reach
