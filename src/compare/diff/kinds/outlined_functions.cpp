#include "diff/kinds/outlined_functions.h"

#include "base/text.h"
#include "diff/evidence/long_lines.h"
#include "diff/evidence/proofs.h"
#include "diff/suspects/values.h"
#include "diff/walk/pair_by_key.h"
#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

struct ListedFunction {
  std::string_view name;
  Bytes body;
  size_t number = 0;
};

using ListedPair = Both<const ListedFunction*>;

// A line without its number, if it has a note on one.
std::pair<Bytes, Bytes> around_number(Bytes line) {
  const size_t note = line.find(outline::address_note);
  if (note == Bytes::npos) return {line, ""};
  return {line.substr(0, line.substr(0, note).rfind(' ')), line.substr(note)};
}

bool is_same_body(Both<Bytes> bodies) {
  if (bodies.same()) return true;
  if (!contains(bodies.a, outline::address_note)) return false;
  return std::ranges::equal(split_lines(bodies.a), split_lines(bodies.b), [](Bytes a, Bytes b) {
    const auto without_note = [](Bytes line) { return trim(line.substr(0, line.find(outline::address_note))); };
    return without_note(a) == without_note(b) || around_number(a) == around_number(b);
  });
}

// Without names, those with the same operations keep each other's place, and the others between them pair in order.
void pair_nameless(const Scope& scope, const Both<std::vector<ListedFunction>>& functions,
                   std::vector<ListedPair>& pairs) {
  const auto shapes = functions.map([](const std::vector<ListedFunction>& side) {
    std::vector<std::string> texts(side.size());
    for (size_t at = 0; at < side.size(); ++at) {
      for (const Bytes line : split_lines(side[at].body)) texts[at] += cut(line, ' ').first;
    }
    return texts;
  });
  const auto views =
      shapes.map([](const std::vector<std::string>& side) { return std::vector<Bytes>(side.begin(), side.end()); });
  std::vector<Edit> edits = diff_sequences({views.a, views.b}, scope.clock());
  edits.push_back({{views.a.size(), views.a.size()}, {views.b.size(), views.b.size()}});
  Both<size_t> next{};
  for (const Edit& edit : edits) {
    while (next.a < edit.a.end || next.b < edit.b.end)
      pairs.push_back(
          for_both([&](Side side) { return next[side] < edit[side].end ? &functions[side][next[side]++] : nullptr; }));
  }
}

// Returns its name, without the types of its parameters.
std::string add_listed_function(const Scope& scope, ListedPair pair, Difference& out) {
  using Status = FunctionChange::Status;
  const ListedFunction& either = pair.a != nullptr ? *pair.a : *pair.b;
  const std::string name = either.name.empty() ? fmt::format("function {}", either.number) : std::string(either.name);
  Difference node{
      .names = {name, name}, .kind = Difference::Kind::function, .function = std::make_unique<FunctionChange>()};
  node.function->status = pair.a == nullptr ? Status::added : pair.b == nullptr ? Status::removed : Status::changed;
  node.function->name = symbols::demangle(cut(either.name, '(').first);
  node.unified_diff =
      readable_diff(scope, pair.map([](const ListedFunction* side) { return side != nullptr ? side->body : Bytes(); }));
  std::string shown = either.name.empty() ? name : node.function->name;
  out.details.push_back(std::move(node));
  return shown;
}

// One string is worth showing, and may hold a date or a path. Returns whether it is all that changed.
bool add_changed_string(const Scope& scope, ListedPair pair, std::string_view name, Difference& out) {
  const auto lines = pair.map([](const ListedFunction* side) { return split(side->body, "\n"); });
  const auto [a, b] = std::ranges::mismatch(lines.a, lines.b);
  if (lines.a.size() != lines.b.size() || a == lines.a.end() || !a->ends_with('"') || !b->ends_with('"')) return false;
  const Both<Bytes> strings{a->substr(a->find('"')), b->substr(b->find('"'))};
  if (strings.same()) return false;
  blame(guess_value(scope, strings), out.add(Cause::string, fmt::format("{}, in {}", change_text(strings), name)));
  return replace_all(pair.a->body, *a, *b) == pair.b->body;
}

}  // namespace

void compare_listed_functions(const Scope& scope, Both<std::span<const outline::Entry>> entries, Difference& out) {
  Both<std::vector<ListedFunction>> named, nameless;
  for (const Side side : sides) {
    for (const outline::Entry& entry : entries[side]) {
      if (entry.kind != outline::Entry::Kind::function) continue;
      (entry.name.empty() ? nameless : named)[side].push_back(
          {entry.name, entry.value, named[side].size() + nameless[side].size()});
    }
  }
  std::vector<ListedPair> pairs;
  for (const auto [a, b] : pair_by_key(named.a, named.b, &ListedFunction::name)) pairs.push_back({a, b});
  if (!nameless.all(&std::vector<ListedFunction>::empty)) pair_nameless(scope, nameless, pairs);
  std::erase_if(pairs, [](ListedPair pair) {
    return pair.a != nullptr && pair.b != nullptr && is_same_body({pair.a->body, pair.b->body});
  });

  constexpr size_t most_with_strings = 3;
  std::vector<std::string> changed;
  Both<std::vector<std::string>> only;
  for (const ListedPair pair : pairs) {
    std::string name = add_listed_function(scope, pair, out);
    if (pair.a == nullptr || pair.b == nullptr) {
      only[pair.a != nullptr ? Side::a : Side::b].push_back(std::move(name));
    } else if (pairs.size() > most_with_strings || !add_changed_string(scope, pair, name, out)) {
      changed.push_back(std::move(name));
    }
  }
  if (!changed.empty())
    out.add(Cause::code, fmt::format("{} of {} changed: {}", with_commas(changed.size()),
                                     counted(named.a.size() + nameless.a.size(), "function"), some_of(changed)))
        .weight = changed.size();
  for (const Side side : sides) {
    if (!only[side].empty())
      out.add(Cause::code, fmt::format("{} {}: {}", counted(only[side].size(), "function"),
                                       side == Side::a ? "removed" : "added", some_of(only[side])));
  }
}

}  // namespace binsmith::diff
