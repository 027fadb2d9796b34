// Compares one pair of members: first their fields, such as mode and owner, and then their content.
//
// A package has thousands of members and few differ, so the cheapest test comes first. If two members lie in their
// archives as the same bytes, header and all, nothing is unpacked. The exception is a member that speaks of others,
// such as a list of hashes: it can be wrong just because it stayed the same.
#include "diff/walk/members.h"

#include "archive/formats.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "diff/conditions/signatures.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/unified.h"
#include "diff/kinds/leaves.h"
#include "diff/packages/oci.h"
#include "diff/walk/containers.h"
#include "diff/walk/content.h"
#include "diff/walk/debug_files.h"
#include "diff/walk/privileges.h"

namespace binsmith::diff {

using archive::Container;
using archive::Member;
using archive::MemberType;

namespace {

void compare_layers(Scope scope, const Both<Blob>& contents, Difference& out) {
  // The image format binds every runtime to read these two, and leaves zstd to each.
  scope.may_repack = contents.all([](const Blob& layer) {
    const std::string_view compression = archive::compression_of(layer.bytes());
    return compression == "gzip" || compression == archive::uncompressed;
  });
  scope.is_layer = true;
  Item a(contents.a, scope.budget(Side::a), {.is_tarball = true});
  Item b(contents.b, scope.budget(Side::b), {.is_tarball = true});
  compare_items(scope, {&a, &b}, out);
}

bool has_usual_mode(const Container& container, const Member& folder) {
  return std::ranges::all_of(container.fields_of(folder), [](const archive::Field& field) {
    return !field.name.ends_with("mode") || field.value.ends_with("0755");
  });
}

}  // namespace

void drop_unread_attributes(const Options& options, PropertyChanges& changes) {
  if (!options.reads_extended_attributes)
    std::erase_if(changes, [](const PropertyChange& change) { return change.name.starts_with("xattr "); });
}

MemberComparer::MemberComparer(const Scope& scope, Both<const Container*> containers, const Both<Package>& packages,
                               const std::vector<MemberPair>& pairs, Installer installer)
    : scope_(scope),
      containers_(containers),
      packages_(packages),
      installer_(installer),
      records_(scope, containers),
      owners_(containers, pairs, installer),
      format_(containers.a->format()),
      is_like_for_like_(format_ == containers.b->format() && containers.a->damage().empty() &&
                        containers.b->damage().empty()) {
  std::map<std::pair<const char*, const char*>, bool> contents;
  for (const MemberPair& pair : pairs) {
    const auto& members = pair.members;
    const auto is_plain_link = [&](Side side) {
      const Member* member = members[side];
      return member != nullptr && member->has_context && !member->stored.empty() &&
             records_.kind_of(side, *member) == Record::none;
    };
    if (!std::ranges::all_of(sides, is_plain_link) || is_excluded(members)) continue;
    const auto [content, is_first] = contents.try_emplace({members.a->stored.data(), members.b->stored.data()});
    if (is_first) content->second = members.a->stored != members.b->stored;
    if (!is_first) repeats_.emplace(members.a, content->second);
  }
}

std::unique_ptr<Difference> MemberComparer::compare(MemberPair& pair) const {
  const Members members = pair.members;
  const bool is_paired = members.a != nullptr && members.b != nullptr;
  pair.is_ordinary = is_paired && is_ordinary(members);
  if (is_paired) note_skimmed(members.a->stored.size() + members.b->stored.size() + KiB);
  if (is_paired && is_plainly_equal(members) && !speaks_of_others(*members.a)) return nullptr;

  Difference out{.names = {archive::plain_path((members.a != nullptr ? members.a : members.b)->name),
                           archive::plain_path((members.b != nullptr ? members.b : members.a)->name)}};
  if (packages_.a.opened.contains(members.a)) out.kind = Difference::Kind::wrapper;
  if (is_excluded(members)) {
    // Members on disk are not even read. In an archive, comparing them as they are stored costs little.
    const bool is_equal =
        is_paired && !format_.is_on_disk &&
        (format_.packs_members ? members.a->stored == members.b->stored &&
                                     changes_between({as_properties(containers_.a->fields_of(*members.a)),
                                                      as_properties(containers_.b->fields_of(*members.b))})
                                         .empty()
                               : is_plainly_equal(members));
    if (!is_equal) out.set_aside(Cause::excluded, "not compared");
  } else {
    attempt(out, [&] {
      is_paired ? compare_paired(pair, out) : compare_unpaired(members, out);
      const auto may_grant = [](Cause cause) { return cause == Cause::file_mode || cause == Cause::member_added; };
      if (std::ranges::any_of(out.findings, may_grant, &Finding::cause)) review_privileges(containers_, members, out);
    });
  }
  for (const Side side : sides) {
    if (out.sizes[side] == 0 && members[side] != nullptr) out.sizes[side] = members[side]->stored.size();
  }
  if (out.empty() && pair.by != MemberPair::By::likeness) return nullptr;
  return std::make_unique<Difference>(std::move(out));
}

bool MemberComparer::is_plainly_equal(Members members) const {
  return !members.a->record.empty() && !members.a->has_context && !members.b->has_context &&
         members.a->record == members.b->record;
}

bool MemberComparer::speaks_of_others(const Member& member) const {
  return is_manifest(records_.kind_of(Side::a, member)) || packages_.a.opened.contains(&member);
}

bool MemberComparer::is_ordinary(Members members) const {
  const Record record = records_.kind_of(Side::a, *members.a);
  // These may hold anything beside what is known of them.
  const bool is_open_ended =
      record == Record::jar_manifest || record == Record::npm_description || record == Record::gem_metadata;
  return (record == Record::none || record == Record::image_payload || is_open_ended) && !is_excluded(members);
}

bool MemberComparer::is_excluded(Members members) const {
  // Both names must match: a file renamed out of an excluded folder still counts.
  return std::ranges::all_of(sides, [&](Side side) {
    const bool is_on_disk = containers_[side]->format().is_on_disk;
    return members[side] == nullptr ||
           scope_.options().excludes(members[side]->name, is_on_disk ? scope_.job->inputs[side] : "");
  });
}

// Both tarballs of a .conda unpack into one folder, and builders disagree on which gets info/licenses.
bool MemberComparer::lies_in_other_tarball(Side side, const Member& member) const {
  if (scope_.package == nullptr || !scope_.package->a.is(conda_package)) return false;
  const Package& here = (*scope_.package)[side];
  const Package& there = (*scope_.package)[other(side)];
  if (containers_[side] != here.files && containers_[side] != here.records) return false;
  const Container* elsewhere = containers_[side] == here.files ? there.records : there.files;
  const std::string path = archive::plain_path(member.name);
  if (elsewhere == nullptr || here.files == here.records || !(path + '/').starts_with("info/")) return false;
  if (member.type == MemberType::directory) return true;
  if (member.type != MemberType::file || !path.starts_with("info/licenses/")) return false;
  const std::optional<Blob> twin = read_member(*elsewhere, path);
  return twin && twin->bytes() == containers_[side]->content(member).bytes();
}

void MemberComparer::compare_unpaired(Members members, Difference& out) const {
  const Side side = members.a != nullptr ? Side::a : Side::b;
  const Member& member = *members[side];
  if (containers_[other(side)]->format().is_on_disk && out.names.a == ".") return;
  if (lies_in_other_tarball(side, member)) {
    out.add(Cause::package_metadata, fmt::format("{} has it in the other tarball", label(other(side))));
    return;
  }
  if (is_build_id_folder(member) && has_usual_mode(*containers_[side], member)) {
    out.add_consequence(Cause::build_id, fmt::format("a folder for the build-ids of {}", label(side)));
    return;
  }
  const Cause cause = side == Side::a ? Cause::member_removed : Cause::member_added;
  out.add(records_.kind_of(side, member) == Record::origin ? Cause::package_metadata : cause,
          fmt::format("{} only in {}", name_of(member.type), label(side)));
  if (!scope_.options().absent_is_empty || !scope_.options().wants_detail || member.type != MemberType::file) return;
  const Blob content = containers_[side]->content(member);
  Both<Bytes> bytes{};
  bytes[side] = content.bytes();
  out.unified_diff = looks_like_text(content.bytes()) ? unified_diff(scope_, bytes) : hex_diff(scope_, bytes);
}

void MemberComparer::compare_names(const MemberPair& pair, PropertyChanges& changes) const {
  const Both<std::string_view> names = pair.members.map([](const Member* member) { return member->name; });
  if (names.same() || pair.by >= MemberPair::By::program || !is_like_for_like_) return;
  const std::optional<Cause> by_role = packages_.a.kind->renamed_part;
  if (pair.by == MemberPair::By::role && !by_role) return;
  // npm drops the first part of each name, whatever it is.
  const bool unpacks = format_.names_are_paths && installer_ != Installer::npm &&
                       (pair.members.a->type == MemberType::directory || names.map(base_name).same());
  const Cause cause = pair.by == MemberPair::By::role ? *by_role
                      : unpacks                       ? Cause::archive_metadata
                                                      : Cause::member_renamed;
  changes.push_back({cause, "name", {std::string(names.a), std::string(names.b)}});
}

// Makes a change of owner substantive unless it is the packer's. Returns whether it is then all that changes access.
bool MemberComparer::escalate_owners(PropertyChanges& changes) const {
  const auto has = [&](Cause cause) {
    return std::ranges::find(changes, cause, &PropertyChange::cause) != changes.end();
  };
  if (!has(Cause::archive_owner) || format_ != containers_.b->format() || owners_.follow_the_packer()) return false;
  const bool is_alone = !has(Cause::file_mode);
  for (PropertyChange& change : changes) {
    if (change.cause == Cause::archive_owner) change.cause = Cause::file_mode;
  }
  return is_alone;
}

void MemberComparer::compare_paired(MemberPair& pair, Difference& out) const {
  const Members members = pair.members;
  const Both<MemberType> types = members.map([](const Member* member) { return member->type; });
  if (types.a == MemberType::missing || types.b == MemberType::missing) {
    // A list has hashes to say whether two missing files differ. A thin archive has not.
    if (types.same() && format_ == archive::listing_format) return;
    out.add(Cause::not_compared,
            fmt::format("not in the folder of {}", types.same()                     ? "either input"
                                                   : types.a == MemberType::missing ? "A"
                                                                                    : "B"),
            "put the file beside the input that names it; no other folder is read");
    return;
  }

  const bool skips_metadata = format_.is_on_disk && scope_.options().excluded_metadata != ExcludedMetadata::automatic &&
                              scope_.options().excluded_metadata != ExcludedMetadata::none;
  PropertyChanges changes =
      changes_between(for_both([&](Side side) { return as_properties(containers_[side]->fields_of(*members[side])); }));
  if (skips_metadata) std::erase_if(changes, [](const PropertyChange& change) { return change.name != "device"; });
  if (format_.is_on_disk) drop_unread_attributes(scope_.options(), changes);
  if (!is_like_for_like_) drop_one_sided(changes);
  compare_names(pair, changes);
  if (pair.by == MemberPair::By::program) out.add_consequence(Cause::build_id, "its name follows the build-id");
  const bool has_chosen_owner = escalate_owners(changes);

  // Packed members are unpacked only if there is any sign that they differ.
  const bool are_packed = format_.packs_members && format_ == containers_.b->format();
  const bool is_repacked = are_packed && members.a->stored != members.b->stored;
  const bool is_known_equal =
      are_packed && !is_repacked && !speaks_of_others(*members.a) &&
      std::ranges::none_of(changes, [](const PropertyChange& change) { return is_consequence(change.cause); });

  Difference content;
  bool same_content = is_known_equal;
  if (!types.same()) {
    content.add(Cause::file_mode, fmt::format("{} → {}", name_of(types.a), name_of(types.b)),
                "if this is not intended, check the install step");
  } else if (repeats_.contains(members.a)) {
    same_content = !repeats_.at(members.a);
  } else if (!is_known_equal) {
    attempt(content, [&] {
      same_content =
          (!speaks_of_others(*members.a) && containers_.a->stores_alike(*members.a, *containers_.b, *members.b)) ||
          compare_contents(pair, content);
    });
  }
  pair.has_other_content = types.same() && types.a == MemberType::file && !same_content;

  if (same_content && are_packed) {
    for (PropertyChange& change : changes)
      change.cause = change.cause == Cause::packing ? Cause::compression : change.cause;
    const Both<std::string> sizes =
        members.map([](const Member* member) { return counted(member->stored.size(), "byte"); });
    if (is_repacked)
      changes.push_back({Cause::compression, "packed as", {sizes.a, sizes.same() ? "as many other bytes" : sizes.b}});
  }
  if (changes.empty() && same_content && is_like_for_like_ && members.a->name == members.b->name &&
      members.a->record != members.b->record) {
    changes.push_back({Cause::layout, "header", {"one spelling", "another, of the same values"}});
  }
  add_changes(scope_, changes, "metadata", out);
  for (Finding& finding : out.findings) {
    if (has_chosen_owner && finding.cause == Cause::file_mode)
      finding.exact_fix = "give each file the same owner in both, and pack with a fixed owner where none is meant";
  }
  out.absorb(std::move(content));
}

// Returns whether they are the same bytes.
bool MemberComparer::compare_contents(const MemberPair& pair, Difference& out) const {
  const Members members = pair.members;
  Scope scope = scope_;
  scope.containers = containers_;
  scope.members = members;
  scope.is_cut = members.a->is_cut || members.b->is_cut;
  scope.may_repack =
      pair.by == MemberPair::By::role && packages_.a.kind->parts_may_repack && members.a->name != members.b->name;

  if (packages_.a.opened.contains(members.a) && packages_.b.opened.contains(members.b)) {
    const Both<Item*> items{packages_.a.opened.at(members.a).get(), packages_.b.opened.at(members.b).get()};
    scope.is_package_part = true;
    compare_items(scope, items, out);
    // Equal records are still compared, as the files that they list may have changed under them.
    const Both<const Container*> records = packages_.map(&Package::records);
    const bool holds_records =
        packages_.a.roles.at(members.a) == "records" && records.a != nullptr && records.b != nullptr;
    if (holds_records && items.a->unpacked().bytes() == items.b->unpacked().bytes())
      compare_containers(scope, records, out);
    return items.map(&Item::bytes).same();
  }

  const bool is_large = format_.packs_members && members.a->stored.size() > 256 * KiB;
  const Both<Blob> contents = for_both([&](Side side) { return containers_[side]->content(*members[side]); }, is_large);
  const Both<Bytes> bytes = contents.map(&Blob::bytes);
  const bool is_same = bytes.same();
  out.sizes = {bytes.a.size(), bytes.b.size()};
  const Record record = records_.kind_of(Side::a, *members.a) == records_.kind_of(Side::b, *members.b)
                            ? records_.kind_of(Side::a, *members.a)
                            : Record::none;
  if (members.a->type == MemberType::symbolic_link || members.a->type == MemberType::hard_link) {
    add_changes(scope, changes_between(bytes.map([](Bytes target) {
                  return Properties{{Cause::text, "link target", std::string(target)}};
                })),
                "link", out);
  } else if (record != Record::none && !scope.is_cut) {
    const bool is_blob = record == Record::image_document || record == Record::image_payload;
    if (is_blob && (!is_same || members.a->name != members.b->name)) check_blob_names(members, contents, out);
    if (record == Record::image_payload) {
      compare_layers(scope, contents, out);
    } else {
      records_.compare(scope, record, {members.a->name, members.b->name}, contents, out);
      check_own_signature(scope, bytes, out);
    }
  } else if (!is_same) {
    Item a(contents.a, scope.budget(Side::a));
    Item b(contents.b, scope.budget(Side::b));
    compare_items(scope, {&a, &b}, out);
    check_own_signature(scope, Both<Item*>{&a, &b}, out);
  }
  return is_same;
}

}  // namespace binsmith::diff
