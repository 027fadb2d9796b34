#include "diff/conditions/bytecode_cache.h"

#include <ctime>
#include <list>
#include <utility>

#include "archive/formats.h"
#include "archive/zip_readers.h"
#include "base/reader.h"
#include "base/text.h"
#include "diff/packages/file_index.h"
#include "pyc/header.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Member;

// When Python runs the bytecode, in words. Empty if it never does.
using Freshness = std::string;

constexpr const char* always = "always";

constexpr std::string_view bytecode_fix =
    "compile with --invalidation-mode checked-hash, after the last change to the sources";

bool is_bytecode(const Member* member) {
  return member != nullptr && member->type == archive::MemberType::file &&
         (member->name.ends_with(".pyc") || member->name.ends_with(".pyo"));
}

bool is_in_cache_folder(std::string_view path) {
  return folder_of(path) == "__pycache__/" || folder_of(path).ends_with("/__pycache__/");
}

// "a/m.py", for both a/__pycache__/m.cpython-311.pyc and a/m.pyc.
std::string source_path(std::string_view path) {
  if (!is_in_cache_folder(path)) return std::string(path.substr(0, path.size() - 1));
  const std::string_view cache = folder_of(path);
  return fmt::format("{}{}.py", folder_of(cache.substr(0, cache.size() - 1)), cut(base_name(path), '.').first);
}

// The time that starts the first field of this name, or follows its flags.
std::optional<int64_t> time_in(const archive::Fields& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &archive::Field::name);
  if (field == fields.end()) return std::nullopt;
  const std::string text(field->value.starts_with("flags") ? cut(field->value, ',').second : field->value);
  std::tm time{};
  if (strptime(text.c_str(), " %Y-%m-%d %H:%M:%S", &time) == nullptr) return std::nullopt;
  return timegm(&time);
}

class Cache {
 public:
  explicit Cache(const Container& container)
      : files_(container),
        is_wheel_(container.format() == archive::zip_format &&
                  std::ranges::any_of(container.members(), archive::marks_wheel, &Member::name)) {
    for (const Member& member : container.members()) {
      if (container.format() == archive::tar_format && member.has_context)
        first_names_.try_emplace(member.stored.data(), &member);
    }
  }

  // Null if it has none here.
  const Member* source_of(const Member& bytecode) const {
    const Member* source = files_.follow_links(files_.find(source_path(archive::plain_path(bytecode.name))));
    if (source == nullptr || source->type != archive::MemberType::file) return nullptr;
    const auto first = first_names_.find(source->stored.data());
    return first != first_names_.end() ? first->second : source;
  }

  // `source` is ours, and `bytecode` is a member of `holder`.
  Freshness freshness(const Container& holder, const Member& bytecode, const Member& source) const {
    const Container& container = files_.container();
    const Blob bytes = holder.content(bytecode);
    const std::optional<pyc::Header> header = pyc::read_header(bytes.bytes());
    if (!header) return "";
    // Beside its source, Python 3 looks at a .pyc only when it imports from a zip.
    const bool is_beside = !is_in_cache_folder(archive::plain_path(bytecode.name));
    if (is_beside && header->version >= 300 && container.format() != archive::zip_format) return "";
    if (header->is_hash_based()) {
      const bool is_run = !header->checks_source() || header->is_hash_of(container.content(source).bytes());
      return is_run ? always : "";
    }
    if (is_wheel_) return "";  // pip gives every file the time of installing.
    Reader stamp(header->source_stamp, ".pyc header");
    const Freshness by_time = freshness_by_time(stamp.u32(), source, is_beside);
    const bool is_run =
        !by_time.empty() && (stamp.at_end() || stamp.u32() == static_cast<uint32_t>(container.content(source).size()));
    return is_run ? by_time : "";
  }

  // What it asks of a source that another package brings. Empty if no source can make Python choose it.
  std::string wanted_source(const Member& bytecode) const {
    const Blob bytes = files_.container().content(bytecode);
    const std::optional<pyc::Header> header = pyc::read_header(bytes.bytes());
    if (!header || (header->version >= 300 && !is_in_cache_folder(archive::plain_path(bytecode.name)))) return "";
    return fmt::format("{} {}", header->flags, header->source_stamp);
  }

 private:
  Freshness freshness_by_time(uint32_t recorded, const Member& source, bool is_beside) const {
    const Container& container = files_.container();
    const archive::Fields fields = container.fields_of(source);
    const bool is_zip = container.format() == archive::zip_format;
    // unzip prefers the exact time, if there is one. Python's own reader does not, and forgives a second.
    const std::optional<int64_t> exact = !is_zip     ? time_in(fields, "mtime")
                                         : is_beside ? std::nullopt
                                                     : time_in(fields, "local Unix times");
    if (exact || !is_zip) {
      const auto fits = [&](std::optional<int64_t> time) {
        return time && std::cmp_equal(*time & 0xffff'ffff, recorded);
      };
      const std::optional<int64_t> global = time_in(fields, "global mtime");
      if (global && fits(global) != fits(exact)) return fits(global) ? "after GNU tar" : "after bsdtar";
      return fits(exact) ? always : "";
    }

    constexpr int64_t quarter = 15 * 60;
    constexpr int64_t farthest_zone = 14 * 4;
    const int64_t ahead = time_in(fields, "mtime").value_or(0) - recorded;
    const int64_t zone = (ahead + (ahead < 0 ? -1 : 1)) / quarter;
    const bool fits = std::abs(ahead - zone * quarter) <= (is_beside ? 1 : 0) && std::abs(zone) <= farthest_zone;
    return !fits ? "" : zone == 0 ? always : fmt::format("{:+} minutes from UTC", zone * 15);
  }

  FileIndex files_;
  bool is_wheel_;
  std::unordered_map<const char*, const Member*> first_names_;  // By content. A hard link's own time is not restored.
};

std::string describe_freshness(const Both<Freshness>& freshness, std::string_view source) {
  if (!freshness.a.empty() && !freshness.b.empty())
    return fmt::format("Python runs it in place of {}: in A {}, and in B {}", source, freshness.a, freshness.b);
  const Side stale = freshness.a.empty() ? Side::a : Side::b;
  return fmt::format("Python runs it in {}, but finds it stale in {} and runs {}", label(other(stale)), label(stale),
                     source);
}

bool touches_python(const Difference& node) {
  return node.names.a.ends_with(".py") || node.names.a.ends_with(".pyc") ||
         std::ranges::any_of(node.details, touches_python);
}

// Each .pyc that is fresh for a source in another layer, in words. Which layer hides which is not asked, as more pairs
// than can meet do no harm.
std::set<std::string> fresh_across_layers(const Package& image, Budget& budget) {
  std::list<Item> items;
  std::map<std::string_view, const Container*> layers;
  for (const auto& [role, layer] : image.layers) {
    const Container* files = items.emplace_back(image.files->content(*layer.member), budget).unpacked().container();
    if (files != nullptr) layers[role] = files;
  }
  std::set<std::string> fresh;
  for (const auto& [source_role, sources] : layers) {
    const Cache cache(*sources);
    for (const auto& [role, holder] : layers) {
      budget.check_time();
      for (const Member& member : holder->members()) {
        const Member* source = holder != sources && is_bytecode(&member) ? cache.source_of(member) : nullptr;
        const Freshness when = source != nullptr ? cache.freshness(*holder, member, *source) : "";
        if (!when.empty())
          fresh.insert(fmt::format("{} of {} in place of its source in {} ({})", archive::plain_path(member.name), role,
                                   source_role, when));
      }
    }
  }
  return fresh;
}

}  // namespace

void compare_bytecode_caches(const Scope& scope, Both<const Container*> containers, bool is_layer,
                             const std::vector<MemberPair>& pairs, std::vector<std::unique_ptr<Difference>>& results) {
  std::vector<size_t> candidates;
  for (size_t at = 0; at < pairs.size(); ++at) {
    if (pairs[at].members.all(is_bytecode)) candidates.push_back(at);
  }
  if (candidates.empty()) return;
  const Both<Cache> caches{Cache(*containers.a), Cache(*containers.b)};
  const auto has_changed = [&](size_t at) {
    return results[at] && results[at]->any([](const Finding& finding) { return finding.role == Role::root; });
  };
  const auto fails_anyway = [&](size_t at) {
    return results[at] && results[at]->has_substantive_reason(scope.options().ignored);
  };

  std::vector<Difference> found(candidates.size());
  parallel_for(candidates.size(), [&](size_t index) {
    const size_t at = candidates[index];
    const Both<const Member*> bytecode = pairs[at].members;
    attempt(found[index], [&] {
      const auto sources = for_both([&](Side side) { return caches[side].source_of(*bytecode[side]); });
      if (sources.a == nullptr && sources.b == nullptr && !is_layer && has_changed(at) && !fails_anyway(at) &&
          !for_both([&](Side side) { return caches[side].wanted_source(*bytecode[side]); }).same())
        found[index].add(Cause::code, "its source is not here, and may fit the bytecode of one side only",
                         bytecode_fix);
      if (sources.a == nullptr || sources.b == nullptr) return;
      const size_t source_at = sources.a->index;
      if (fails_anyway(at) || fails_anyway(source_at) || (!has_changed(at) && !has_changed(source_at))) return;
      scope.clock().check_time();
      const auto freshness = for_both(
          [&](Side side) { return caches[side].freshness(*containers[side], *bytecode[side], *sources[side]); });
      if (!freshness.same())
        found[index].add(Cause::code, describe_freshness(freshness, base_name(sources.a->name)), bytecode_fix);
    });
  });
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (found[index].empty()) continue;
    std::unique_ptr<Difference>& result = results[candidates[index]];
    if (!result)
      result = std::make_unique<Difference>(
          pairs[candidates[index]].members.map([](const Member* member) { return archive::plain_path(member->name); }));
    result->absorb(std::move(found[index]));
  }
}

void compare_bytecode_across_layers(const Scope& scope, const Both<Package>& images, Difference& out) {
  if (images.a.layers.size() < 2 || out.has_substantive_reason(scope.options().ignored) || !touches_python(out)) return;
  attempt(out, [&] {
    const auto fresh = for_both([&](Side side) { return fresh_across_layers(images[side], scope.budget(side)); }, true);
    for (const Side side : sides) {
      std::vector<std::string> alone;
      std::ranges::set_difference(fresh[side], fresh[other(side)], std::back_inserter(alone));
      if (!alone.empty())
        out.add(Cause::code, fmt::format("only in {}, Python runs {}", label(side), some_of(alone, 1)), bytecode_fix);
    }
  });
}

}  // namespace binsmith::diff
