#include "diff/evidence/properties.h"

#include <fmt/ranges.h>

#include <map>
#include <unordered_map>

#include "base/text.h"
#include "diff/evidence/excerpts.h"
#include "diff/evidence/long_lines.h"
#include "diff/evidence/proofs.h"
#include "diff/suspects/values.h"
#include "diff/walk/pair_by_key.h"

namespace binsmith::diff {
namespace {

using archive::FieldKind;

Cause cause_of(FieldKind kind) {
  switch (kind) {
    case FieldKind::checksum: return Cause::checksum;
    case FieldKind::padding: return Cause::layout;
    case FieldKind::method: return Cause::packing;
    case FieldKind::layout: return Cause::archive_metadata;
    case FieldKind::order: return Cause::member_order;
    case FieldKind::compression: return Cause::compression;
    case FieldKind::gzip_time: return Cause::gzip_mtime;
    case FieldKind::time: return Cause::archive_mtime;
    case FieldKind::owner: return Cause::archive_owner;
    case FieldKind::origin: return Cause::package_metadata;
    case FieldKind::identifier: return Cause::random_seed;
    case FieldKind::signature: return Cause::signature;
    case FieldKind::access: return Cause::file_mode;
    case FieldKind::content: return Cause::text;
    case FieldKind::demand: return Cause::format;
    case FieldKind::stale: return Cause::manifest_mismatch;
    default: return Cause::unexplained;
  }
}

std::string_view value_or_none(const std::optional<std::string>& value) { return value ? *value : std::string_view(); }

constexpr size_t most_items_shown = 3;

std::string some_items(const std::vector<Bytes>& items) {
  std::vector<std::string> shown(items.size());
  for (size_t at = 0; at < std::min(most_items_shown, items.size()); ++at) shown[at] = elide_middle(items[at], 100);
  return some_of(shown, most_items_shown);
}

// Puts opposite each of the shorter list's first items the one that it probably became, so that shortening the two
// lists finds what they share.
void face_alike_items(Both<std::vector<Bytes>>& items) {
  constexpr size_t most_tried = 256;
  const Side fewer = items.a.size() <= items.b.size() ? Side::a : Side::b;
  const std::span others = std::span(items[other(fewer)]).first(std::min(most_tried, items[other(fewer)].size()));
  for (size_t at = 0; at < std::min(most_items_shown, items[fewer].size()); ++at) {
    const Bytes own = items[fewer][at];
    const auto shared = [&](Bytes item) { return common_prefix(own, item) + common_suffix(own, item); };
    const std::span rest = others.subspan(at);
    const auto best = std::ranges::max_element(rest, {}, shared);
    if (shared(*best) > 2 * shared(rest.front()) + 4) std::rotate(rest.begin(), best, best + 1);
  }
}

std::string describe_replaced_items(Both<std::vector<Bytes>> items) {
  face_alike_items(items);
  const auto count_shown = [&](Side side) { return std::min(most_items_shown, items[side].size()); };
  // An empty item may have no address, which fmt::join would pass to memcpy.
  const Both<std::string> joined = for_both([&](Side side) {
    std::string text;
    for (size_t at = 0; at < count_shown(side); ++at) text.append(at > 0 ? ", " : "").append(items[side][at]);
    return text;
  });
  Both<std::string> shown = changed_parts({joined.a, joined.b});
  for (const Side side : sides) {
    if (const size_t more = items[side].size() - count_shown(side); more > 0)
      shown[side] += fmt::format(" and {} more", with_commas(more));
  }
  return fmt::format("{} → {}", shown.a, shown.b);
}

std::string describe_list(Both<std::string_view> lists) {
  const Both<std::vector<std::string_view>> items = lists.map([](std::string_view list) { return split(list, "\n"); });
  Both<std::vector<Bytes>> only;
  for (const Side side : sides) {
    std::unordered_map<std::string_view, size_t> others;
    for (const std::string_view item : items[other(side)]) ++others[item];
    for (const std::string_view item : items[side]) {
      size_t& left = others[item];
      if (left == 0) only[side].push_back(trim(item));
      if (left > 0) --left;
    }
  }
  if (only.a.empty() && only.b.empty()) return items.same() ? "differs in blank lines" : "is in another order";
  if (only.a.empty()) return "adds " + some_items(only.b);
  if (only.b.empty()) return "drops " + some_items(only.a);
  return describe_replaced_items(std::move(only));
}

Finding classify(const Scope& scope, const PropertyChange& change) {
  const Options& options = scope.options();
  const Both<std::string_view> values = change.values.map(value_or_none);
  if (!options.masks.empty() && !values.same() && options.masks.apply(values.a) == options.masks.apply(values.b)) {
    return {Cause::masked, Role::set_aside};
  }
  if (is_consequence(change.cause)) return {change.cause, Role::follows};
  const bool is_metadata =
      change.cause == Cause::archive_mtime || change.cause == Cause::archive_owner || change.cause == Cause::file_mode;
  return {change.cause,
          is_metadata && options.excluded_metadata == ExcludedMetadata::everywhere ? Role::set_aside : Role::root};
}

std::optional<Cause> suspect_of(const Scope& scope, const PropertyChange& change) {
  if (!change.values.a || !change.values.b) return std::nullopt;
  const Both<std::string_view> values = change.values.map(value_or_none);
  if (change.cause == Cause::file_mode)
    return change.name.ends_with("mode") && follow_umasks(values) ? std::optional(Cause::umask) : std::nullopt;
  if (change.cause == Cause::manifest_mismatch || change.cause == Cause::format || change.cause == Cause::unexplained ||
      change.cause == Cause::signature)
    return std::nullopt;
  const std::optional<Guess> guess = guess_labelled(scope, change.name, values);
  if (!guess) return std::nullopt;
  return change.cause == Cause::needed_library && guess->cause == Cause::unsorted ? Cause::link_order : guess->cause;
}

std::string changes_view(const Scope& scope, const PropertyChanges& changes) {
  Both<std::string> texts;
  for (const PropertyChange& change : changes) {
    for (const Side side : sides) {
      const std::optional<std::string>& value = change.values[side];
      if (value)
        texts[side] += fmt::format("{}:{}{}\n", change.name, contains(*value, "\n") ? "\n  " : " ",
                                   replace_all(*value, "\n", "\n  "));
    }
  }
  return readable_diff(scope, {texts.a, texts.b});
}

}  // namespace

Properties as_properties(archive::Fields fields) {
  Properties properties;
  properties.reserve(fields.size());
  for (auto& [kind, name, value] : fields) properties.push_back({cause_of(kind), std::move(name), std::move(value)});
  return properties;
}

PropertyChanges changes_between(Both<Properties> properties) {
  PropertyChanges changes;
  const auto compare = [&](Property& a, Property& b) {
    const bool is_stale = (a.cause == Cause::manifest_mismatch) != (b.cause == Cause::manifest_mismatch);
    if (a.value == b.value && !is_stale) return;
    const bool only_stale = a.value == b.value;
    changes.push_back(
        {graver(a.cause, b.cause), std::move(a.name), {std::move(a.value), std::move(b.value)}, only_stale});
  };

  for (const auto [a, b] : pair_by_key(properties.a, properties.b, &Property::name)) {
    if (a != nullptr && b != nullptr) {
      compare(*a, *b);
    } else if (a != nullptr) {
      changes.push_back({a->cause, std::move(a->name), {std::move(a->value), std::nullopt}});
    } else {
      changes.push_back({b->cause, std::move(b->name), {std::nullopt, std::move(b->value)}});
    }
  }
  return changes;
}

std::string describe(const PropertyChange& change) {
  const Both<std::string_view> values = change.values.map(value_or_none);
  if (!change.description.empty()) return change.description;
  if (change.is_stale) return fmt::format("{} holds on one side only", change.name);
  if (values.same())
    return fmt::format("{}{} only in {}", change.name, contains(change.name, ", ") ? "," : "",
                       change.values.a ? "A" : "B");
  const auto digests =
      values.map([](std::string_view value) { return value.starts_with("SHA-256 ") ? value.substr(8, 12) : ""; });
  if (!digests.same() && !digests.a.empty() && !digests.b.empty())
    return fmt::format("{} (hash {}… → {}…)", change.name, digests.a, digests.b);
  const bool is_list = contains(values.a, "\n") || contains(values.b, "\n");
  return fmt::format("{} {}", change.name, is_list ? describe_list(values) : change_text(values));
}

void add_changes(const Scope& scope, const PropertyChanges& changes, const std::string& view, Difference& out) {
  if (changes.empty()) return;
  constexpr size_t most_described = 4;
  std::map<std::tuple<Cause, Role, std::optional<Cause>>, std::vector<std::string>> descriptions;
  Patience patience;
  for (const PropertyChange& change : changes) {
    Finding finding = classify(scope, change);
    if (finding.is_substantive() && patience.lasts()) finding.suspect = patience.count(suspect_of(scope, change));
    std::vector<std::string>& list = descriptions[{finding.cause, finding.role, finding.suspect}];
    const bool is_reordered = finding.suspect == Cause::unsorted || finding.suspect == Cause::link_order;
    list.push_back(list.size() >= most_described ? ""
                   : is_reordered                ? change.name + " is in another order"
                                                 : describe(change));
  }
  for (const auto& [kind, list] : descriptions) {
    const auto [cause, role, suspect] = kind;
    out.findings.push_back(
        {.cause = cause, .role = role, .summary = some_of(list, most_described), .suspect = suspect});
  }
  if (scope.options().wants_detail && !view.empty()) out.add_view(view, changes_view(scope, changes));
}

void drop_one_sided(PropertyChanges& changes) {
  std::erase_if(changes, [](const PropertyChange& change) {
    return (!change.values.a || !change.values.b) && change.cause != Cause::unexplained &&
           change.cause != Cause::format && change.cause != Cause::manifest_mismatch;
  });
}

}  // namespace binsmith::diff
