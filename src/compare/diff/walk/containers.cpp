// What is compared about a container as a whole. members.cpp compares each pair of members.
#include "diff/walk/containers.h"

#include <set>

#include "base/text.h"
#include "diff/conditions/bytecode_cache.h"
#include "diff/conditions/digest_lists.h"
#include "diff/conditions/installers.h"
#include "diff/conditions/order.h"
#include "diff/conditions/signatures.h"
#include "diff/conditions/volumes.h"
#include "diff/evidence/properties.h"
#include "diff/packages/packer.h"
#include "diff/packages/static_library.h"
#include "diff/suspects/members.h"
#include "diff/walk/debug_shelf.h"
#include "diff/walk/members.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Format;

Both<Package> recognise_packages(const Scope& scope, Both<const Container*> containers) {
  // The records of a .conda look like a package of the older kind, without its files.
  if (scope.package != nullptr && scope.package->a.records == containers.a) return {};
  Both<Package> packages =
      for_both([&](Side side) { return recognise_package(*containers[side], scope.budget(side)); }, true);
  return packages.a.kind == packages.b.kind ? std::move(packages) : Both<Package>();
}

std::vector<Both<std::string>> build_paths(const Scope& scope, const Both<Package>& packages) {
  std::vector<Both<std::string>> paths;
  for (size_t at = 0; at < std::min(packages.a.build_paths.size(), packages.b.build_paths.size()); ++at) {
    const Both<std::string> path{packages.a.build_paths[at], packages.b.build_paths[at]};
    if (!path.same()) paths.push_back(path);
  }
  paths.insert(paths.end(), scope.build_paths.begin(), scope.build_paths.end());
  return paths;
}

// A renamed folder is one finding, however many members it holds.
void report_renames(const Scope& scope, const std::vector<MemberPair>& pairs,
                    std::vector<std::unique_ptr<Difference>>& results) {
  std::set<std::pair<std::string_view, std::string_view>> reported;
  for (size_t at = 0; at < pairs.size(); ++at) {
    if (pairs[at].by != MemberPair::By::likeness || !results[at]) continue;
    Difference& result = *results[at];
    if (!result.findings.empty() && result.findings.front().cause == Cause::excluded) continue;
    const Both<std::string_view> part = renamed_part({result.names.a, result.names.b});
    if (!reported.emplace(part.a, part.b).second) continue;
    const size_t shared = folder_of(part.a) == folder_of(part.b) ? folder_of(part.a).size() : 0;
    Finding& rename =
        result.add(Cause::member_renamed, fmt::format("{} → {}", part.a.substr(shared), part.b.substr(shared)));
    rename.suspect = suspect_of_rename(scope, part);
  }
}

// One for each pair, or null if they are equal.
using Results = std::vector<std::unique_ptr<Difference>>;

Results compare_all_members(const MemberComparer& comparer, const Scope& scope, std::vector<MemberPair>& pairs,
                            Difference& out) {
  Results results(pairs.size());
  std::atomic<uint64_t> skipped = 0;
  scope.job->members_found += pairs.size();
  parallel_for(pairs.size(), [&](size_t at) {
    if (scope.clock().is_out_of_time()) {
      ++skipped;
      return;
    }
    results[at] = comparer.compare(pairs[at]);
    ++scope.job->members_done;
  });
  if (skipped > 0)
    out.add(Cause::not_compared, fmt::format("time ran out with {} of {} left (--timeout)", with_commas(skipped),
                                             counted(pairs.size(), "member")));
  report_renames(scope, pairs, results);
  return results;
}

void adopt_all(Results results, Difference& out) {
  out.details.reserve(out.details.size() + static_cast<size_t>(std::ranges::count_if(
                                               results, [](const auto& result) { return result != nullptr; })));
  for (std::unique_ptr<Difference>& result : results) {
    if (result) out.adopt(std::move(*std::exchange(result, nullptr)));
  }
}

// A tarball without an end marker is valid, but so looks one that was cut between two members. It is taken as cut if
// the stream around it is, or if the other side has a marker and more members. Layers often have none.
std::string damage_of(Side side, Both<const Container*> containers, const Scope& outer) {
  const Container& own = *containers[side];
  const Container& others = *containers[other(side)];
  if (!own.damage().empty() || !own.takes(archive::Liberty::no_end_marker)) return own.damage();
  const bool stops_short = !outer.is_layer && !others.takes(archive::Liberty::no_end_marker) &&
                           own.members().size() < others.members().size();
  return outer.is_cut || stops_short ? "truncated: the tar archive has no end marker" : "";
}

void compare_own_fields(const Scope& scope, Both<const Container*> containers, Installer installer, Difference& out) {
  PropertyChanges changes =
      changes_between(containers.map([](const Container* container) { return as_properties(container->fields()); }));
  for (PropertyChange& change : changes) {
    // All that a tarball as a whole demands is an unfilled last block, and runtimes read that.
    if (installer == Installer::image_runtime && change.cause == Cause::format) change.cause = Cause::layout;
  }
  add_changes(scope, changes, "metadata", out);
}

// Padding, inode numbers and the like follow from almost any other change. If there is none, they are the change.
void promote_consequences(Difference& out) {
  if (out.has_reason()) return;
  out.each([](Finding& finding) {
    if (finding.cause != Cause::layout && finding.cause != Cause::packing && finding.cause != Cause::manifest) return;
    finding.cause = finding.cause == Cause::layout    ? Cause::archive_metadata
                    : finding.cause == Cause::packing ? Cause::compression
                                                      : Cause::package_metadata;
    finding.role = Role::root;
  });
}

}  // namespace

void compare_containers(const Scope& outer, Both<const Container*> containers, Difference& out) {
  Scope scope = outer;
  scope.may_repack = scope.is_package_part = scope.is_layer = scope.is_cut = false;
  const Both<const Format*> formats{&containers.a->format(), &containers.b->format()};
  if (!formats.a->is_on_disk) scope.clock().check_depth(++scope.depth);

  const Both<std::string> damage = for_both([&](Side side) { return damage_of(side, containers, outer); });
  const bool is_whole = damage.all(&std::string::empty);
  for (const Side side : sides) {
    if (damage[side].empty()) continue;
    out.add(formats[side]->is_on_disk ? Cause::not_compared : Cause::damaged,
            fmt::format("in {}: {}", label(side), damage[side]));
  }
  if (!formats.same()) out.add(Cause::format, fmt::format("{} → {}", formats.a->name, formats.b->name));

  const Both<Package> packages = recognise_packages(scope, containers);
  const Installer installer = installer_of(outer, *containers.a, packages.a);
  const Producer packer = outer.packer != Producer::unknown ? outer.packer : packer_of(*containers.a, packages.a);
  scope.packer = packages.a.kind->packs_its_members ? packer : Producer::unknown;
  if (formats.same() && is_whole && containers.a->members().empty() == containers.b->members().empty())
    compare_own_fields(scope, containers, installer, out);
  if (is_whole) compare_obstacles(containers, packages, out);
  if (is_whole && packages.a.kind->check != nullptr) packages.a.kind->check(scope, packages, out);
  const std::vector<Both<std::string>> paths = build_paths(scope, packages);
  scope.build_paths = paths;
  if (!packages.a.is(no_package)) scope.package = &packages;
  const DebugShelf shelf(outer, containers);
  scope.debug_shelf = &shelf;

  std::vector<MemberPair> pairs = pair_members(containers, packages, scope.clock(), scope.options().pairs_by_likeness);
  compare_order(scope, containers, *packages.a.kind, installer, pairs, out);
  const Both<const archive::Ar*> archives =
      containers.map([](const Container* container) { return dynamic_cast<const archive::Ar*>(container); });
  if (archives.a != nullptr && archives.b != nullptr && is_whole) compare_symbol_indexes(scope, archives, pairs, out);

  // What a damaged side lacks was lost, not removed.
  const size_t lost = std::erase_if(pairs, [&](const MemberPair& pair) {
    return (pair.members.a == nullptr && !damage.a.empty()) || (pair.members.b == nullptr && !damage.b.empty());
  });
  if (lost > 0)
    out.add(Cause::damaged, fmt::format("{} could not be found in the damaged side", counted(lost, "member")));

  Results results =
      compare_all_members(MemberComparer(scope, containers, packages, pairs, installer), scope, pairs, out);
  if (is_whole) {
    compare_bytecode_caches(scope, containers, outer.is_layer, pairs, results);
    explain_changed_digests(scope, containers, pairs, results);
  }
  suspect_by_names(results);
  adopt_all(std::move(results), out);
  attempt(out, [&] {
    check_signed_members(scope, *containers.a, pairs, out);
    find_stale_digests(scope, containers, pairs, out);
  });
  compare_bytecode_across_layers(scope, packages, out);
  attempt(out, [&] {
    compare_skeletons(scope, containers, out);
    find_named_volumes(scope, *containers.a, pairs, out);
    check_journals(scope, *containers.a, pairs, out);
  });

  // The parts of a package answer to the package: a changed md5sums has its reason in another tarball.
  if (!outer.is_package_part) promote_consequences(out);
  out.attribute_to(packer);
  // One run of rustc makes all the members of an rlib.
  if (archives.a != nullptr && std::ranges::count(containers.a->members(), "lib.rmeta", &archive::Member::name) > 0)
    suspect_by_company(out);
}

}  // namespace binsmith::diff
