#include "diff/packages/records.h"

#include "archive/formats.h"
#include "base/text.h"
#include "diff/evidence/unified.h"
#include "diff/packages/documents.h"
#include "diff/packages/jar_manifest.h"
#include "diff/packages/oci.h"
#include "diff/walk/content.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Member;
using archive::MemberType;

// What may be in any container: the records of wheels, jars, crates and npm's packages, also once unpacked, and
// Debian's lists beside their files.
Record portable_kind(std::string_view name) {
  if (name.ends_with(".dist-info/RECORD")) return Record::wheel_record;
  if (name.ends_with(".dist-info/WHEEL")) return Record::wheel_description;
  if (name.ends_with(".dist-info/direct_url.json")) return Record::origin;
  if (name.ends_with(".changes") || name.ends_with(".buildinfo") || name.ends_with(".dsc"))
    return Record::debian_listing;
  if (name == "META-INF/MANIFEST.MF" || name.ends_with("/META-INF/MANIFEST.MF")) return Record::jar_manifest;
  if (name.ends_with("/package.json")) return Record::npm_description;
  if (name.ends_with(".cargo_vcs_info.json")) return Record::cargo_checkout;
  return Record::none;
}

std::optional<Manifest> read_manifest(Record record, Bytes text, std::string_view own_name, const FileIndex* files) {
  const std::string own_path = archive::plain_path(own_name);
  switch (record) {
    case Record::wheel_record: return read_wheel_record(text, own_path);
    case Record::conda_paths: return read_conda_paths(text);
    case Record::conda_files: return read_file_list(text);
    case Record::md5sums: return read_md5sums(text);
    case Record::jar_manifest: return read_jar_digests(text, own_path);
    case Record::mtree: return files != nullptr ? read_mtree(text, *files) : std::nullopt;
    default:
      if (!archive::is_debian_listing(text)) return std::nullopt;
      Manifest manifest = archive::listed_files(archive::read_deb822(text));
      for (archive::ListedFile& entry : manifest) entry.name.insert(0, folder_of(own_path));
      return manifest;
  }
}

uint64_t bulk_of(const Container& container) {
  uint64_t bulk = 0;
  for (const Member& member : container.members()) bulk += KiB + member.stored.size();
  return bulk;
}

// Whatever differs in it, it is one record of how the package was made.
void compare_origin(const Scope& scope, const Both<Blob>& contents, Difference& out) {
  Difference content;
  Scope record = scope;
  record.is_record = true;
  compare_blobs(record, contents, content);
  const auto is_change = [](const Finding& finding) {
    return finding.role == Role::root && !leaves_incomplete(finding.cause);
  };
  const auto fold = [&](const auto& self, Difference& node) -> void {
    const auto first = std::ranges::min_element(
        node.findings, {}, [&](const Finding& finding) { return std::pair(!is_change(finding), finding.cause); });
    if (first != node.findings.end() && is_change(*first)) {
      std::string summary = std::move(first->summary);
      std::erase_if(node.findings, is_change);
      node.add(Cause::package_metadata, std::move(summary));
    }
    for (Difference& detail : node.details) self(self, detail);
  };
  fold(fold, content);
  out.absorb(std::move(content));
}

}  // namespace

Records::Records(const Scope& scope, Both<const Container*> containers) {
  const auto index = [](const Container* container) { return std::make_unique<FileIndex>(*container); };
  if (scope.package != nullptr && scope.package->a.records == containers.a &&
      scope.package->b.records == containers.b) {
    package_ = scope.package;
    const Both<const Container*> files = package_->map(&Package::files);
    if (files.all([](const Container* container) { return container != nullptr && container->damage().empty(); })) {
      package_files_ = for_both([&](Side side) { return index(files[side]); }, files.a->members().size() > 1000);
    }
  }
  for (const Side side : sides) {
    for (const Member& member : containers[side]->members()) {
      if (member.type == MemberType::symbolic_link) links_[side].insert(archive::plain_path(member.name) + '/');
    }
    // Keep the outermost, so that one look-up finds whether a path lies behind any.
    for (auto link = links_[side].begin(); link != links_[side].end(); ++link) {
      while (std::next(link) != links_[side].end() && std::next(link)->starts_with(*link))
        links_[side].erase(std::next(link));
    }
  }
  const bool has_manifest = std::ranges::any_of(
      containers.a->members(), [](const Member& member) { return is_manifest(portable_kind(member.name)); });
  if ((has_manifest || containers.a->format() == archive::listing_format) &&
      containers.all([](const Container* container) { return container->damage().empty(); })) {
    own_files_ = for_both([&](Side side) { return index(containers[side]); }, containers.a->members().size() > 1000);
  }
}

Record Records::kind_of(Side side, const Member& member) const {
  const Record record = kind_by_name(side, member);
  return record == Record::origin && !stays_in_its_folder(side, member) ? Record::none : record;
}

// info/recipe/../../bin/tool is no recipe, and nor is what lies behind a link.
bool Records::stays_in_its_folder(Side side, const Member& member) const {
  if (contains(member.name, "..") || (member.type != MemberType::file && member.type != MemberType::directory))
    return false;
  const std::string path = archive::plain_path(member.name);
  const auto link = links_[side].upper_bound(path);
  return link == links_[side].begin() || !path.starts_with(*std::prev(link));
}

Record Records::kind_by_name(Side side, const Member& member) const {
  const Record own = package_ != nullptr
                         ? package_->a.kind->record_of((*package_)[side], member, archive::plain_path(member.name))
                         : Record::none;
  return own != Record::none ? own : portable_kind(member.name);
}

bool Records::compare_as_manifest(const Scope& scope, Record record, Both<std::string_view> names, Both<Bytes> texts,
                                  Difference& out) const {
  const bool has_fields = record == Record::debian_listing || record == Record::jar_manifest;
  const Both<std::unique_ptr<FileIndex>>& files =
      has_fields || record == Record::wheel_record ? own_files_ : package_files_;
  const auto manifests =
      for_both([&](Side side) { return read_manifest(record, texts[side], names[side], files[side].get()); },
               texts.a.size() > 64 * KiB);
  if (!manifests.a || !manifests.b) return false;
  if (files.a) {
    const bool is_in_conda_package = record == Record::wheel_record && scope.package != nullptr &&
                                     scope.package->a.is(conda_package) &&
                                     scope.package->a.files == &files.a->container();
    compare_manifests(scope, {*manifests.a, *manifests.b}, {files.a.get(), files.b.get()},
                      is_in_conda_package ? Written::before_patching : Written::last, out);
  } else if (!texts.same()) {
    out.add(Cause::not_compared, "its hashes were not checked, as not all of the files could be read",
            "see what stopped the files from being read");
  }
  if (record == Record::mtree && !texts.same() && out.findings.empty())
    out.add_consequence(Cause::manifest, "follows the files' times");
  return !has_fields || compare_as_document(scope, record, texts, out);
}

bool Records::compare_as_document(const Scope& scope, Record record, Both<Bytes> texts, Difference& out) const {
  if (record == Record::image_document) return compare_image_documents(scope, *package_, texts, out);
  const auto documents = texts.map([&](Bytes text) { return read_document(record, text); });
  if (!documents.a || !documents.b) return false;
  PropertyChanges changes = changes_between({*documents.a, *documents.b});
  // Beyond those records, it is a JSON file like any other.
  const auto is_edit = [](const PropertyChange& change) { return change.cause == Cause::text; };
  if (record == Record::npm_description && (changes.empty() || std::ranges::any_of(changes, is_edit))) return false;
  for (PropertyChange& change : changes) {
    // Packagers compute it in different ways, so all that can be checked is that there was something to follow.
    const bool is_size = record == Record::deb_control && change.name == "Installed-Size" && package_files_.a;
    if (is_size && !package_->map([](const Package& package) { return bulk_of(*package.files); }).same())
      change.cause = Cause::checksum;
  }
  add_changes(scope, changes, "", out);
  return true;
}

void Records::compare(const Scope& scope, Record record, Both<std::string_view> names, const Both<Blob>& contents,
                      Difference& out) const {
  if (record != Record::mtree && record != Record::gem_metadata) {
    compare_unpacked(scope, record, names, contents, out);
    return;
  }
  Item a(contents.a, scope.budget(Side::a));
  Item b(contents.b, scope.budget(Side::b));
  const auto is_whole_gzip = [](Item& item) {
    return item.stream() != nullptr && item.stream()->format == "gzip" && item.stream()->damage.empty();
  };
  if (!is_whole_gzip(a) || !is_whole_gzip(b)) {
    compare_items(scope, {&a, &b}, out);
    return;
  }
  compare_packing(scope, {&a, &b}, out);
  compare_unpacked(scope, record, names, {a.unpacked().blob(), b.unpacked().blob()}, out);
}

void Records::compare_unpacked(const Scope& scope, Record record, Both<std::string_view> names,
                               const Both<Blob>& contents, Difference& out) const {
  const Both<Bytes> texts = contents.map(&Blob::bytes);
  if (texts.same() && !is_manifest(record)) return;
  if (record == Record::origin) {
    compare_origin(scope, contents, out);
    return;
  }
  Difference found;
  const bool is_understood = is_manifest(record)
                                 ? compare_as_manifest(scope, record, names, texts, found)
                                 : record != Record::install_script && compare_as_document(scope, record, texts, found);
  if (!is_understood) {
    Scope literal = scope;
    literal.is_literal = record != Record::image_document;
    compare_blobs(literal, contents, out);
    return;
  }
  if (!texts.same()) {
    if (found.findings.empty()) found.add(Cause::package_metadata, "it says the same, spelled differently");
    found.unified_diff = unified_diff(scope, texts);
  }
  out.absorb(std::move(found));
}

}  // namespace binsmith::diff
