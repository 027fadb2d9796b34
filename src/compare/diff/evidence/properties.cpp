#include "diff/evidence/properties.h"

#include <array>
#include <map>
#include <unordered_map>

#include "archive/formats.h"
#include "base/text.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/unified.h"
#include "diff/walk/pair_by_key.h"

namespace binsmith::diff {
namespace {

using archive::FieldKind;
using archive::Format;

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
    case FieldKind::access: return Cause::file_mode;
    case FieldKind::content: return Cause::text;
    case FieldKind::demand: return Cause::format;
    case FieldKind::stale: return Cause::manifest_mismatch;
    default: return Cause::unexplained;
  }
}

struct ExactFix {
  Cause cause;
  const Format& format;
  std::string_view fix;
};

constexpr std::string_view deterministic_ar = "archive with ar D and ranlib -D";

constexpr auto exact_fixes = std::to_array<ExactFix>({
    {Cause::archive_mtime, archive::tar_format,
     "set SOURCE_DATE_EPOCH, or pack with tar --mtime=@$SOURCE_DATE_EPOCH --clamp-mtime"},
    {Cause::archive_mtime, archive::zip_format,
     "for a zip, set SOURCE_DATE_EPOCH, or touch the files to that time and run TZ=UTC zip -X"},
    {Cause::archive_mtime, archive::ar_format, deterministic_ar},
    {Cause::archive_mtime, archive::thin_ar_format, deterministic_ar},
    {Cause::archive_mtime, archive::rpm_format,
     "set SOURCE_DATE_EPOCH, and define %clamp_mtime_to_source_date_epoch as 1"},
    {Cause::archive_mtime, archive::directory_format,
     "touch the files to SOURCE_DATE_EPOCH, or compare with --exclude-directory-metadata yes"},
    {Cause::archive_owner, archive::tar_format,
     "pack with tar --owner=0 --group=0 --numeric-owner, or dpkg-deb --root-owner-group"},
    {Cause::archive_owner, archive::zip_format, "pack with zip -X"},
    {Cause::archive_owner, archive::ar_format, deterministic_ar},
    {Cause::archive_owner, archive::thin_ar_format, deterministic_ar},
    {Cause::archive_owner, archive::cpio_format, "pack with cpio --owner=0:0"},
    {Cause::archive_owner, archive::directory_format,
     "install as the same user, or compare with --exclude-directory-metadata yes"},
    {Cause::member_order, archive::tar_format, "pack with tar --sort=name, or sort the list of files with LC_ALL=C"},
    {Cause::format, archive::zip_format, "pack both with the same tool and options; every reader has deflate"},
    {Cause::archive_metadata, archive::cpio_format, "pack with cpio --reproducible, in the same format"},
});

std::string_view value_or_none(const std::optional<std::string>& value) { return value ? *value : std::string_view(); }

std::string describe_list(Both<std::string_view> lists) {
  const Both<std::vector<std::string_view>> items = lists.map([](std::string_view list) { return split(list, "\n"); });
  Both<std::vector<std::string>> only;
  for (const Side side : sides) {
    std::unordered_map<std::string_view, size_t> others;
    for (const std::string_view item : items[other(side)]) ++others[item];
    for (const std::string_view item : items[side]) {
      size_t& left = others[item];
      if (left == 0) only[side].push_back(elide_end(trim(item), 100));
      if (left > 0) --left;
    }
  }
  if (only.a.empty() && only.b.empty()) return items.same() ? "differs in blank lines" : "is in another order";
  if (only.a.empty()) return "adds " + some_of(only.b);
  if (only.b.empty()) return "drops " + some_of(only.a);
  if (only.a.size() == 1 && only.b.size() == 1) return change_text({only.a[0], only.b[0]});
  return fmt::format("{} → {}", some_of(only.a, 2), some_of(only.b, 2));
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
  return unified_diff(scope, {texts.a, texts.b});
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
  if (change.is_stale) return fmt::format("{} holds on one side only", change.name);
  if (values.same())
    return fmt::format("{}{} only in {}", change.name, contains(change.name, ", ") ? "," : "",
                       change.values.a ? "A" : "B");
  const bool is_list = contains(values.a, "\n") || contains(values.b, "\n");
  return fmt::format("{} {}", change.name, is_list ? describe_list(values) : change_text(values));
}

void add_changes(const Scope& scope, const PropertyChanges& changes, const std::string& view, Difference& out,
                 const Format* format) {
  if (changes.empty()) return;
  constexpr size_t most_described = 4;
  std::map<std::pair<Cause, Role>, std::vector<std::string>> descriptions;
  for (const PropertyChange& change : changes) {
    const Finding finding = classify(scope, change);
    std::vector<std::string>& list = descriptions[{finding.cause, finding.role}];
    list.push_back(list.size() < most_described ? describe(change) : "");
  }
  for (const auto& [kind, list] : descriptions) {
    out.findings.push_back({kind.first, kind.second, some_of(list, most_described),
                            format != nullptr ? fix_for(kind.first, *format) : ""});
  }
  if (scope.options().wants_detail && !view.empty()) out.add_view(view, changes_view(scope, changes));
}

void drop_one_sided(PropertyChanges& changes) {
  std::erase_if(changes, [](const PropertyChange& change) {
    return (!change.values.a || !change.values.b) && change.cause != Cause::unexplained &&
           change.cause != Cause::format && change.cause != Cause::manifest_mismatch;
  });
}

std::string_view fix_for(Cause cause, const Format& format) {
  const auto* found = std::ranges::find_if(
      exact_fixes, [&](const ExactFix& fix) { return fix.cause == cause && fix.format == format; });
  return found == exact_fixes.end() ? "" : found->fix;
}

}  // namespace binsmith::diff
