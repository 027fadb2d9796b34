// Compares two .pyc files by the objects that they load as, to tell a build path or a time from a change of code.
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/properties.h"
#include "diff/evidence/unified.h"
#include "diff/kinds/leaves.h"
#include "diff/suspects/values.h"
#include "pyc/file.h"

namespace binsmith::diff {
namespace {

using ObjectId = pyc::File::Id;

std::string_view function_name(const pyc::File& file, ObjectId code) {
  return file[file.children(code)[7]].bytes;  // The qualified name, or before 3.11 the name.
}

// Nested tuples are shown only so deep and so long: through references, a small file can hold a vast one.
std::string spell(const pyc::File& file, ObjectId id, unsigned depth = 0) {
  const pyc::File::Object& object = file[id];
  switch (object.type) {
    case 'N': return "None";
    case 'T': return "True";
    case 'F': return "False";
    case '.': return "...";
    case 'i': return std::to_string(static_cast<int32_t>(Reader(object.bytes, "integer").u32()));
    case 'g': return fmt::format("{}", std::bit_cast<double>(Reader(object.bytes, "float").u64()));
    case 'u': return fmt::format("'{}'", elide_end(object.bytes, 400));
    case 'c': return fmt::format("<code {}>", elide_end(function_name(file, id), 100));
    default: break;
  }
  if (!object.bytes.empty()) return spell_bytes(object.bytes);
  std::vector<std::string> items(object.child_count);
  const size_t most = depth < 2 ? 6 : 0;
  for (size_t at = 0; at < std::min(most, items.size()); ++at)
    items[at] = spell(file, file.children(id)[at], depth + 1);
  return fmt::format("({})", some_of(items, most));
}

// Every code object, a part or an item a line. Each has its file's name, which is given only where it is a new one.
std::string object_listing(const pyc::File& file, bool only_file_names) {
  std::string out;
  std::optional<Bytes> file_name;
  for (ObjectId id = 0; id < file.object_count() && out.size() < 16 * MiB; ++id) {
    if (file[id].type != 'c') continue;
    if (!only_file_names) out += fmt::format("{}, counts and flags {}\n", spell(file, id), to_hex(file[id].bytes));
    for (size_t part = 0; part < file.code_parts().size(); ++part) {
      const ObjectId child = file.children(id)[part];
      const std::string_view name = file.code_parts()[part];
      if (name == "file name" ? std::exchange(file_name, file[child].bytes) == file[child].bytes : only_file_names)
        continue;
      if (name == "line numbers") out += fmt::format("  first line: {}\n", file[id].first_line);
      for (const ObjectId item : file[child].type == '(' ? file.children(child) : std::span(&child, 1))
        out += fmt::format("  {}: {}\n", name, printable(spell(file, item)));
    }
  }
  return out;
}

class ObjectComparer {
 public:
  ObjectComparer(const Scope& scope, Both<const pyc::File*> files, Difference& out)
      : scope_(scope), files_(files), out_(out) {}

  // Returns whether the two must come from different sources.
  bool run() {
    compare({files_.a->root(), files_.b->root()}, {"<module>", "value"}, 0);
    if (changed_.empty() && moved_) out_.add(Cause::code, "the same code on other lines");
    if (!changed_.empty())
      out_.add(Cause::code, fmt::format("{}: {}", some_of(changed_), first_change_)).suspect = suspect_;
    return !changed_.empty() || moved_ || has_path_in_source_;
  }

 private:
  struct Place {
    std::string_view function;
    std::string_view part;
  };

  template <typename Describe>
  void note_change(const Place& place, Describe describe, std::optional<Guess> guess = std::nullopt) {
    if (changed_.empty() || !guess) suspect_ = guess ? std::optional(guess->cause) : std::nullopt;
    if (changed_.empty()) first_change_ = describe();
    if (seen_functions_.insert(place.function).second) changed_.push_back(elide_end(place.function, 100));
  }

  void compare(Both<ObjectId> ids, const Place& place, unsigned depth) {
    const pyc::File::Object& a = (*files_.a)[ids.a];
    const pyc::File::Object& b = (*files_.b)[ids.b];
    if (a.type == b.type && a.child_count == 0 && b.child_count == 0 && a.bytes == b.bytes) return;
    if (a.child_count > 0 && (a.is_shared || b.is_shared) && !visited_.emplace(ids.a, ids.b).second) return;
    if (depth > 1000) throw LimitError("a .pyc nests objects over 1,000 deep");
    if (++steps_ % 4096 == 0) scope_.clock().check_time();

    if (a.type == 'c' && b.type == 'c') {
      compare_code(ids, depth);
    } else if (a.type == b.type && a.child_count == b.child_count && a.child_count > 0) {
      for (size_t at = 0; at < a.child_count; ++at) compare(child(ids, at), place, depth + 1);
    } else if (place.part == "line numbers") {
      moved_ = true;
    } else if (a.type != 'u' || b.type != 'u' || !prove_strings({a.bytes, b.bytes}, place)) {
      const auto spelled = [&](Side side) {
        const pyc::File::Object& own = side == Side::a ? a : b;
        // The first change is described, and its strings may differ far from their start.
        return own.type == 'u' && changed_.empty() ? fmt::format("'{}'", own.bytes) : spell(*files_[side], ids[side]);
      };
      const auto describe = [&] {
        if (a.type == 's' || a.child_count > 0) return fmt::format("other {}", place.part);
        return fmt::format("{} {}", place.part, change_text({spelled(Side::a), spelled(Side::b)}));
      };
      const bool is_worth_a_guess = place.part == "constants" && (changed_.empty() || suspect_);
      note_change(place, describe,
                  is_worth_a_guess ? guess_value(scope_, {spelled(Side::a), spelled(Side::b)}) : std::nullopt);
    }
  }

  void compare_code(Both<ObjectId> ids, unsigned depth) {
    const pyc::File::Object& a = (*files_.a)[ids.a];
    const pyc::File::Object& b = (*files_.b)[ids.b];
    const std::string_view function = function_name(*files_.a, ids.a);
    moved_ |= a.first_line != b.first_line;
    for (size_t part = 0; part < a.child_count; ++part)
      compare(child(ids, part), {function, files_.a->code_parts()[part]}, depth + 1);
    if (a.bytes != b.bytes) note_change({function}, [] { return "other arguments or flags"; });
  }

  bool prove_strings(Both<Bytes> strings, const Place& place) {
    if (place.part == "constants" && add_proofs(prove_build_paths(scope_, strings), out_))
      return has_path_in_source_ = true;
    if (place.part != "file name") return false;
    if (!strings.map(base_name).same()) return false;
    if (!std::exchange(has_path_, true))
      out_.add(Cause::build_path, change_text(strings)).producer = Producer::compileall;
    return true;
  }

  Both<ObjectId> child(Both<ObjectId> ids, size_t at) const {
    return {files_.a->children(ids.a)[at], files_.b->children(ids.b)[at]};
  }

  const Scope& scope_;
  Both<const pyc::File*> files_;
  Difference& out_;
  std::set<std::pair<ObjectId, ObjectId>> visited_;
  std::set<std::string_view> seen_functions_;
  std::vector<std::string> changed_;
  std::string first_change_;
  std::optional<Cause> suspect_;  // Of the first change, as long as each has one.
  size_t steps_ = 0;
  bool moved_ = false;
  bool has_path_ = false;
  bool has_path_in_source_ = false;
};

// A size or hash of the source that changed follows from changed code. With the same code, the source changed in a way
// that the code does not show, or the file is stale.
Properties pyc_properties(const pyc::File& file, Cause source_cause) {
  const pyc::Header& header = file.header();
  const bool is_checked = header.checks_source();
  Properties properties{{is_checked ? Cause::pyc_mtime : Cause::data, "invalidation",
                         header.flags == 0 ? "timestamp"
                         : is_checked      ? "checked hash"
                                           : fmt::format("unchecked, flags {}", header.flags)}};
  Reader stamp(header.source_stamp, ".pyc header");
  if (header.is_hash_based()) {
    properties.push_back({source_cause, "source hash", to_hex(stamp.rest())});
  } else {
    properties.push_back({Cause::pyc_mtime, "source mtime", utc_time(stamp.u32())});
    if (!stamp.at_end()) properties.push_back({source_cause, "source size", std::to_string(stamp.u32())});
  }
  if (!file.trailing_bytes().empty())
    properties.push_back({Cause::unexplained, "trailing bytes", spell_bytes(file.trailing_bytes())});
  return properties;
}

}  // namespace

bool is_pyc(Bytes bytes) { return pyc::read_header(bytes) && !looks_like_text(bytes); }

void compare_pyc(const Scope& scope, const Both<Blob>& blobs, Difference& out) {
  const Both<Bytes> bytes = blobs.map(&Blob::bytes);
  const Both<pyc::File> files = for_both([&](Side side) { return pyc::File(bytes[side]); });
  bool source_differs = files.a.header().magic != files.b.header().magic;
  if (source_differs) {
    const auto versions = files.map([](const pyc::File& file) {
      const pyc::Header& header = file.header();
      return fmt::format("{}.{} (magic {})", header.version / 100, header.version % 100, header.magic & 0xffff);
    });
    out.add(Cause::code, fmt::format("compiled for Python {} → {}", versions.a, versions.b)).suspect =
        Cause::toolchain_version;
  } else if (files.a.body() != files.b.body()) {
    source_differs = ObjectComparer(scope, {&files.a, &files.b}, out).run();
    if (out.findings.empty()) out.add(Cause::pyc_encoding, "the same objects, shared or ordered differently");
  }
  if (scope.options().wants_detail && files.a.body() != files.b.body()) {
    const Both<std::string> listings =
        files.map([&](const pyc::File& file) { return object_listing(file, !source_differs); });
    out.unified_diff = unified_diff(scope, {listings.a, listings.b});
  }

  PropertyChanges changes = changes_between(files.map(
      [&](const pyc::File& file) { return pyc_properties(file, source_differs ? Cause::checksum : Cause::data); }));
  if (files.a.header().is_hash_based() != files.b.header().is_hash_based()) drop_one_sided(changes);
  add_changes(scope, changes, "header", out);
}

}  // namespace binsmith::diff
