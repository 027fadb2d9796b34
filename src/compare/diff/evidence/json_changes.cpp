#include "diff/evidence/json_changes.h"

#include "base/text.h"
#include "diff/evidence/excerpts.h"
#include "diff/evidence/json_items.h"
#include "diff/evidence/json_properties.h"
#include "diff/walk/pair_by_key.h"

namespace binsmith::diff {
namespace {

constexpr size_t widest_item = 100;

bool is_same_value(const Json& a, const Json& b) {
  return a.kind == b.kind && a.text == b.text && a.key == b.key && std::ranges::equal(a.items, b.items, is_same_value);
}

// Such as a point or a version, in which each place has its own meaning.
bool are_tuples(Both<const Json*> arrays) {
  const auto is_literal = [](const Json& item) { return item.kind == Json::Kind::literal; };
  return arrays.a->items.size() == arrays.b->items.size() && arrays.a->items.size() < 5 &&
         arrays.all([&](const Json* array) { return std::ranges::all_of(array->items, is_literal); });
}

class JsonComparer {
 public:
  explicit JsonComparer(const Budget& clock) : clock_(clock) {}

  void compare(Both<const Json*> values, std::string path) {
    constexpr size_t longest_path = 160;
    if (is_same_value(*values.a, *values.b)) return;
    if (path.size() > longest_path) path = elide_middle(path, longest_path);
    const auto are = [&](Json::Kind kind) { return values.a->kind == kind && values.b->kind == kind; };
    if (are(Json::Kind::array)) {
      compare_arrays(values, path);
    } else if (are(Json::Kind::object) && !repeats_a_key(*values.a) && !repeats_a_key(*values.b)) {
      compare_objects(values, path);
    } else {
      changes.edits.push_back({Cause::text, path.empty() ? "(all)" : path, {values.a->spelled(), values.b->spelled()}});
    }
  }

  JsonChanges changes;

 private:
  void compare_objects(Both<const Json*> objects, const std::string& path) {
    for (const Both<const Json*> pair : pair_by_key(objects.a->items, objects.b->items, &Json::key)) {
      const Side side = pair.a != nullptr ? Side::a : Side::b;
      if (pair[other(side)] != nullptr) {
        compare(pair, json_path(path, pair.a->key));
        continue;
      }
      for (Property& leaf : json_properties(*pair[side], json_path(path, pair[side]->key)))
        changes.edits.emplace_back(Cause::text, std::move(leaf.name)).values[side] = std::move(leaf.value);
    }
  }

  void compare_arrays(Both<const Json*> arrays, const std::string& path) {
    const auto compare_items = [&](size_t a, size_t b) {
      const Both<const Json*> items{&arrays.a->items[a], &arrays.b->items[b]};
      if (!is_same_value(*items.a, *items.b)) compare(items, fmt::format("{}[{}]", path, a));
    };
    clock_.check_time();
    if (are_tuples(arrays) || (arrays.a->items.size() == 1 && arrays.b->items.size() == 1)) {
      for (size_t at = 0; at < arrays.a->items.size(); ++at) compare_items(at, at);
      return;
    }
    const std::vector<ItemPair> pairs = pair_items(arrays, clock_);
    const bool keeps_its_items = pairs.size() == arrays.a->items.size() && pairs.size() == arrays.b->items.size();
    for (size_t begin = 0, end = 1; begin < pairs.size(); begin = end++) {
      while (end < pairs.size() && continues(pairs[end - 1], pairs[end])) ++end;
      const auto [a, b] = pairs[begin].indexes;
      const size_t count = end - begin;
      if (b == ItemPair::absent) {
        changes.edits.push_back(change_of_run(path, *arrays.a, Side::a, {a, a + count}, "removed"));
      } else if (a == ItemPair::absent) {
        changes.edits.push_back(change_of_run(path, *arrays.b, Side::b, {b, b + count}, "added"));
      } else {
        if (pairs[begin].is_moved)
          (keeps_its_items ? changes.shuffles : changes.edits)
              .push_back(change_of_run(path, *arrays.a, Side::a, {a, a + count}, fmt::format("moved to [{}]", b)));
        for (size_t at = 0; at < count; ++at) compare_items(a + at, b + at);
      }
    }
  }

  // Whether two pairs are neighbours to which the same was done.
  static bool continues(const ItemPair& first, const ItemPair& second) {
    return first.is_moved == second.is_moved && std::ranges::all_of(sides, [&](Side side) {
             const size_t index = first.indexes[side];
             return second.indexes[side] == (index == ItemPair::absent ? index : index + 1);
           });
  }

  static PropertyChange change_of_run(const std::string& path, const Json& array, Side side, Range run,
                                      std::string_view deed) {
    constexpr size_t most_shown = 3;
    const std::string last = run.size() > 1 ? fmt::format("..{}", run.end - 1) : "";
    PropertyChange change{Cause::text, fmt::format("{}[{}{}] {}", path, run.begin, last, deed)};
    std::string& list = change.values[side].emplace();
    std::vector<std::string> shown(run.size());
    for (size_t at = 0; at < run.size(); ++at) {
      const std::string item = array.items[run.begin + at].spelled();
      list.append(at > 0 ? "\n" : "").append(item);
      if (at < most_shown) shown[at] = elide_middle(item, widest_item);
    }
    change.description = fmt::format("{}: {}", change.name, some_of(shown, most_shown));
    return change;
  }

  const Budget& clock_;
};

}  // namespace

JsonChanges json_changes(Both<const Json*> documents, const Budget& clock) {
  JsonComparer comparer(clock);
  comparer.compare(documents, "");
  return std::move(comparer.changes);
}

}  // namespace binsmith::diff
