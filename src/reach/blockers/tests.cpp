#include "reach/blockers/tests.h"

#include <algorithm>
#include <ranges>

#include "base/writer.h"

namespace binsmith::reach {
namespace {

using isa::Condition;
using isa::Operation;

constexpr int most_steps = 256;

Condition mirrored(Condition condition) {
  using enum Condition;
  return std::array{
      equal, not_equal, greater, at_most, less, at_least, other, not_other}[static_cast<size_t>(condition)];
}

Condition signless(Condition condition) {
  using enum Condition;
  if (condition < below) return condition;
  return std::array{less, at_least, greater, at_most}[static_cast<size_t>(condition) - static_cast<size_t>(below)];
}

bool is_truth(const Values& values, Term term, int depth = 0) {
  const Value& value = values[values.plain(term)];
  if (value.is(Operation::choose)) return value.first.is_number() && value.second.is_number();
  if (value.kind == Value::Kind::merge) {
    // What `a && b` yields.
    auto open = values.merges[value.index] | std::views::filter([](Term input) { return !input.is_number(); });
    return depth < 3 && !open.empty() &&
           std::ranges::all_of(open, [&](Term input) { return is_truth(values, input, depth + 1); });
  }
  const bool is_logic = value.is(Operation::bit_and) || value.is(Operation::bit_or) || value.is(Operation::bit_xor);
  return is_logic && depth < 8 && is_truth(values, value.first, depth + 1);
}

class Simplifier {
 public:
  explicit Simplifier(const Values& values) : values_(values) {}

  void add_flags(Term flags, Condition wanted) {
    const Value& value = values_[values_.plain(flags)];
    if (value.is(Operation::compare)) add({signless(wanted), value.first, value.second, value.size});
    if (!value.is(Operation::choose) || ++steps_ > most_steps) return;
    // A chain of comparisons. Either skipping this one is another way through, or the one before has to pass too.
    add_flags(value.first, wanted);
    const bool passes_if_skipped = (value.second.offset & bit_of(wanted)) != 0;
    if (passes_if_skipped) ++way_;
    add_flags(value.flags, passes_if_skipped ? opposite(value.condition) : value.condition);
  }

  void add(Test test) {
    test.left = values_.plain(test.left);
    test.right = values_.plain(test.right);
    if (test.left.is_number() && !test.right.is_number())
      test = {mirrored(test.wanted), test.right, test.left, test.size};
    test.way = way_;
    if (!test.right.is_number() || !test.is_equality() || ++steps_ > most_steps) return tests.push_back(test);
    test.right.offset =
        static_cast<int64_t>(static_cast<uint64_t>(test.right.offset) - static_cast<uint64_t>(test.left.offset));
    test.left.offset = 0;
    if (!undo(test, values_[test.left])) tests.push_back(test);
  }

  std::vector<Test> tests;

 private:
  bool undo(const Test& test, const Value& value) {
    const bool is_equal = test.wanted == Condition::equal;
    if (value.is(Operation::choose) && is_truth(values_, test.left)) {
      const bool wants_first = (value.first.offset == test.signed_number()) == is_equal;
      const bool wants_second = (value.second.offset == test.signed_number()) == is_equal;
      if (wants_first != wants_second)
        add_flags(value.flags, wants_first ? value.condition : opposite(value.condition));
      return wants_first != wants_second;
    }
    if (value.kind == Value::Kind::merge && is_truth(values_, test.left)) {
      for (const Term input : values_.merges[value.index]) {
        if (!input.is_number()) add({test.wanted, input, test.right, test.size});
      }
    } else if ((value.is(Operation::bit_and) || value.is(Operation::bit_or)) && test.is_against(1) &&
               is_truth(values_, test.left)) {
      add({opposite(test.wanted), test.left, {Term::zero}, test.size});
    } else if (value.is(Operation::bit_xor) && value.second.is_number()) {
      const int64_t flipped = is_truth(values_, value.first) ? value.second.offset & 1 : value.second.offset;
      add({test.wanted, value.first, {Term::zero, test.right.offset ^ flipped}, value.size});
    } else if (value.is(Operation::bit_and) && value.second == Term{Term::zero, 1} &&
               (is_truth(values_, value.first) || values_[values_.plain(value.first)].kind == Value::Kind::result)) {
      add({test.wanted, value.first, test.right, test.size});
    } else if ((value.is(Operation::bit_xor) || value.is(Operation::subtract)) && test.is_against(0)) {
      add({test.wanted, value.first, value.second, value.size});
    } else if (test.is_against(0) && ((value.is(Operation::bit_or) && (is_equal || is_truth(values_, test.left))) ||
                                      (value.is(Operation::bit_and) && is_truth(values_, test.left)))) {
      const bool needs_both = value.is(Operation::bit_or) == is_equal;
      add({test.wanted, value.first, test.right, value.size});
      if (!needs_both) ++way_;
      add({test.wanted, value.second, test.right, value.size});
    } else {
      return false;
    }
    return true;
  }

  const Values& values_;
  int steps_ = 0;
  int way_ = 0;
};

}  // namespace

uint64_t Test::number() const {
  const auto bits = static_cast<uint64_t>(right.offset);
  return size == 0 || size >= 8 ? bits : bits & ((uint64_t{1} << 8 * size) - 1);
}

int64_t Test::signed_number() const {
  const unsigned unused = size == 0 || size >= 8 ? 0 : 64 - 8U * size;
  return static_cast<int64_t>(number() << unused) >> unused;
}

std::vector<Test> tests_of(const Values& values, Term flags, Condition wanted) {
  Simplifier simplifier(values);
  simplifier.add_flags(flags, wanted);
  return std::move(simplifier.tests);
}

std::vector<Test> simplified(const Values& values, Test test) {
  Simplifier simplifier(values);
  simplifier.add(test);
  return std::move(simplifier.tests);
}

std::vector<Signature> signatures_in(const Values& values, std::vector<Test> tests) {
  const auto place = [&](const Test& test) { return values[test.left].first; };
  const auto others = std::ranges::stable_partition(tests, [&](const Test& test) {
    const Value& load = values[test.left];
    return load.kind == Value::Kind::load && load.size <= 8 && test.wanted == Condition::equal &&
           test.right.is_number();
  });
  const std::span words(tests.begin(), others.begin());
  std::ranges::sort(words, {}, [&](const Test& test) { return std::pair(test.way, place(test)); });

  std::vector<Signature> signatures;
  const auto offset_in = [&](const Signature& signature, const Test& word) -> std::optional<size_t> {
    const Test& first = signature.words[0];
    const uint64_t offset = static_cast<uint64_t>(place(word).offset) - static_cast<uint64_t>(place(first).offset);
    const bool adjoins =
        word.way == first.way && place(word).value == place(first).value && offset <= signature.bytes.size();
    return adjoins ? std::optional(offset) : std::nullopt;
  };
  for (const Test& word : words) {
    const std::optional<size_t> offset = signatures.empty() ? std::nullopt : offset_in(signatures.back(), word);
    Signature& signature = offset ? signatures.back() : signatures.emplace_back();
    std::string bytes;
    append_raw(bytes, word.number());
    signature.bytes.replace(offset.value_or(0), values[word.left].size, bytes, 0, values[word.left].size);
    signature.words.push_back(word);
  }
  for (const Test& other : others) signatures.push_back({{other}});
  return signatures;
}

}  // namespace binsmith::reach
