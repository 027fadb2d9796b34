// Reads zip archives, from the central directory at their end. If that is lost, as in a truncated download, the
// members are recovered from their local headers.
#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "archive/formats.h"
#include "archive/sealed.h"
#include "archive/zip_entry.h"
#include "archive/zip_readers.h"
#include "base/error.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

constexpr Bytes end_magic = "PK\5\6";
constexpr Bytes end64_magic = "PK\6\6";
constexpr Bytes locator_magic = "PK\6\7";
constexpr size_t end_size = 22;
constexpr size_t end64_size = 56;
constexpr size_t locator_size = 20;

struct End {
  uint64_t count = 0;
  Bytes directory;
  // What turns a recorded offset into one within our bytes. It is positive if something was put before the archive
  // afterwards, and negative if the offsets count the program that our bytes are appended to.
  int64_t shift = 0;
  bool is_zip64 = false;
  bool has_directory_in_front = false;
  Bytes record;
  Bytes comment;
  Bytes trailer;
  Fields fields;
};

// Reads the zip64 record and its locator, which stand just before the plain end record.
void read_end64(Bytes records, uint64_t& size, uint64_t& offset, End& end) {
  Reader in(records, "zip64 end record");
  if (!in.skip(end64_magic) || in.u64() != end64_size - 12) in.fail("it is not where it should be");
  end.fields.add_bytes(FieldKind::padding, "zip64 versions", in.take(4));
  end.fields.add_slack("zip64 disk numbers", in.take(8));
  const uint64_t count_on_disk = in.u64();
  const auto widen = [&](uint64_t& value, uint64_t saturated) {
    const uint64_t wide = in.u64();
    if (value != saturated && value != (wide & saturated)) in.fail("it disagrees with the plain end record");
    value = wide;
  };
  widen(end.count, 0xffff);
  widen(size, 0xffffffff);
  widen(offset, 0xffffffff);
  in.take(locator_magic.size());
  if (count_on_disk != end.count || in.u32() != 0 || in.u64() != offset + size) in.fail("its locator is wrong");
  const uint32_t disk_count = in.u32();
  if (disk_count > 1) in.fail("its locator is wrong");
  if (disk_count == 0) end.fields.add_demand("a zip64 locator that counts no disks");
}

End read_end(Bytes bytes, size_t at, uint64_t offset_in_file) {
  End end;
  Reader in(bytes, "zip end record");
  in.seek(at + end_magic.size());
  const uint32_t disks = in.u32();
  if (disks != 0 && disks != 0xffffffff) in.fail("the archive is split over several files");
  const uint16_t count_on_disk = in.u16();
  end.count = in.u16();
  if (count_on_disk != end.count) in.fail("its two counts disagree");
  uint64_t size = in.u32();
  uint64_t offset = in.u32();
  end.comment = in.take(in.u16(), "the comment");
  if (!end.comment.empty()) end.fields.add_bytes(FieldKind::layout, "comment", end.comment);
  if (contains(end.comment, end_magic)) end.fields.add_demand("a comment that readers take for the end record");
  end.record = in.since(at);
  end.trailer = in.rest();
  if (end.comment.size() + end.trailer.size() > 0xffff)
    end.fields.add_demand("more bytes after the end record than readers search");

  if (at >= end64_size + locator_size && bytes.substr(at - locator_size).starts_with(locator_magic)) {
    end.is_zip64 = true;
    at -= end64_size + locator_size;
    read_end64(bytes.substr(at, end64_size + locator_size), size, offset, end);
  }
  // Firefox's omni.ja starts with how much to read ahead, its directory, and a copy of this record.
  if (offset == 4 && size + end.record.size() <= at && bytes.substr(4).starts_with(zip_central_magic) &&
      clamped(bytes, 4 + size).starts_with(end.record)) {
    end.has_directory_in_front = true;
    end.directory = bytes.substr(4, size);
    end.fields.add_demand("a directory in front, as Mozilla has it");
    end.fields.add(FieldKind::padding, "bytes to read ahead", Reader(bytes, "zip archive").u32());
    return end;
  }
  if (size > at || (offset > at - size && offset != offset_in_file + at - size))
    in.fail("the directory lies outside the file");
  end.directory = bytes.substr(at - size, size);
  end.shift = static_cast<int64_t>(at - size - offset);
  if (end.count > 0 ? !end.directory.starts_with(zip_central_magic) : at > 0) in.fail("no directory is where it says");
  return end;
}

// In a truncated file, the last end record may be that of a stored member.
bool is_inner_archive(const End& end) { return end.shift > 0 && !end.trailer.empty(); }

std::optional<End> find_end(Bytes bytes, uint64_t offset_in_file) {
  // Only a file that starts as a zip is searched throughout. For any other, the end record must end the file.
  const bool starts_as_zip = bytes.starts_with(zip_local_magic);
  const size_t first = starts_as_zip ? 0 : bytes.size() - std::min<size_t>(bytes.size(), end_size + 0xffff);
  for (Bytes rest = bytes.substr(first); !rest.empty();) {
    const void* found = memrchr(rest.data(), end_magic.back(), rest.size());
    if (found == nullptr) break;
    rest = Bytes(rest.begin(), static_cast<const char*>(found));
    if (!rest.ends_with(end_magic.substr(0, 3))) continue;
    try {
      End end = read_end(bytes, first + rest.size() - 3, offset_in_file);
      if (starts_as_zip ? !is_inner_archive(end) : all_zero(end.trailer)) return end;
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): these four bytes were something else.
    }
  }
  return std::nullopt;
}

class Zip final : public Container {
 public:
  Zip(const Blob& bytes, std::optional<End> end, Budget& budget) : Container(zip_format, bytes, budget) {
    try {
      if (!end) throw FormatError("truncated or damaged: the zip archive has no directory at its end");
      read_directory(*end);
    } catch (const FormatError& error) {
      note_damage(error.what());
      members_.clear();
      places_.clear();
      fields_.clear();
      recover();
    }
  }

  Fields fields_of(const Member& member) const override {
    if (member.index >= places_.size()) return {};
    const Place& place = places_[member.index];
    Reader in = reader_at(place.local);
    const ZipHeader local = read_zip_local_header(in);
    if (!place.central) return zip_fields(local, nullptr);
    const size_t data_offset = in.offset();
    in.seek(*place.central);
    const ZipCentralHeader central = read_zip_central_header(in);
    Fields fields = zip_fields(local, &central);
    readers_.add_demands(local, central, data_offset, fields);
    if (local.has_descriptor()) fields.add(FieldKind::padding, "descriptor size", place.descriptor_size);
    if (member.type != MemberType::file && member.type != MemberType::symbolic_link && central.size > 0) {
      fields.add_bytes(FieldKind::hidden, "unused data", member.stored);
    }
    return fields;
  }

  Blob content(const Member& member) const override {
    if (member.index >= places_.size()) return Container::content(member);
    const Place& place = places_[member.index];
    Reader in = reader_at(place.central.value_or(place.local));
    ZipHeader header = place.central ? read_zip_central_header(in) : read_zip_local_header(in);
    if (member.is_cut && header.method == zip_stored) return Container::content(member);
    if (!place.central && header.has_descriptor()) find_descriptor(in.rest(), header);
    return zip_content(header, bytes_.slice(member.stored), budget_);
  }

 private:
  struct Place {
    size_t local = 0;
    size_t end = 0;
    std::optional<size_t> central;
    size_t descriptor_size = 0;
  };

  Reader reader_at(size_t offset) const { return Reader(bytes_.bytes(), "zip archive").seek(offset); }

  void read_directory(const End& end) {
    const auto start = static_cast<size_t>(end.directory.begin() - bytes_.bytes().begin());
    budget_.check_members(end.count);
    Reader in(bytes_.bytes().substr(0, start + end.directory.size()), "zip directory");
    for (in.seek(start); !in.at_end();) {
      const size_t central = in.offset();
      read_member(read_zip_central_header(in), central, end.shift);
    }
    // Some writers let the count wrap.
    if (((members_.size() + lost_) & 0xffff) != (end.count & 0xffff)) in.fail("the count of entries is wrong");
    fields_ = end.fields;
    fields_.add_trailer(end.trailer);
    if (end.is_zip64 && readers_.include_python()) fields_.add_demand("a zip64 end record, which Python cannot import");
    if (end.has_directory_in_front) {
      account_for_gaps(in.offset() + end.record.size(), static_cast<size_t>(end.record.data() - bytes_.bytes().data()),
                       0);
    } else {
      account_for_gaps(0, start, end.shift);
    }
    if (is_signed_as_a_whole(bytes_.bytes().substr(0, start), end.comment)) add_signed_bytes(bytes_.bytes(), fields_);
  }

  // Android's packages and updates, Chrome's extensions, NuGet and MSIX packages, and what signs in the comment.
  bool is_signed_as_a_whole(Bytes before_directory, Bytes comment) const {
    const auto is_signature = [](std::string_view name) {
      return name == ".signature.p7s" || name == "AppxSignature.p7x";
    };
    return before_directory.ends_with("APK Sig Block 42") || before_directory.starts_with("Cr24") ||
           comment.starts_with("signed by SignApk") || comment.starts_with("ZipSign=") ||
           contains(comment, "-----BEGIN PGP") || std::ranges::any_of(members_, is_signature, &Member::name);
  }

  void read_member(const ZipCentralHeader& header, size_t central, int64_t shift) {
    // An offset that wraps must not come round to a place in the file.
    Reader in = reader_at(std::min<uint64_t>(header.local_offset, INT64_MAX) + static_cast<uint64_t>(shift));
    readers_.notice(header.name);
    Place place{.local = in.offset(), .central = central};
    try {
      const ZipHeader local = read_zip_local_header(in);
      const Bytes packed = in.take(header.packed_size, "the data");
      // A descriptor that disagrees is left over as a gap.
      if (local.has_descriptor()) place.descriptor_size = zip_descriptor_size(in.rest(), header).value_or(0);
      place.end = in.offset() + place.descriptor_size;
      add({.name = header.name, .stored = packed, .type = header.type()});
      places_.push_back(place);
    } catch (const FormatError& error) {
      note_damage(fmt::format("at {}: {}", header.name, error.what()));
      ++lost_;
    }
  }

  // The members lie from `start` up to `end`. If `start` is zero, something else may come before them.
  void account_for_gaps(size_t start, size_t end, int64_t shift) {
    std::vector<uint32_t> by_place(places_.size());
    std::iota(by_place.begin(), by_place.end(), 0);
    const auto place_of = [&](uint32_t index) { return places_[index].local; };
    if (!std::ranges::is_sorted(by_place, {}, place_of)) {
      std::ranges::sort(by_place, {}, place_of);
      add_data_order(by_place);
    }

    const size_t first = by_place.empty() ? end : place_of(by_place.front());
    size_t covered = start != 0 ? start : first;
    const auto reach = [&](size_t next, std::string_view name) {
      // Members that share their data are how a small zip unpacks to terabytes without nesting.
      if (next < covered) throw LimitError("{} overlaps the member before it, as in a zip bomb", name);
      Bytes gap = bytes_.bytes().substr(covered, next - covered);
      if (next == end) gap.remove_suffix(add_android_signatures(gap, fields_));
      if (gap.empty()) return;
      fields_.add_bytes(all_zero(gap) ? FieldKind::padding : FieldKind::hidden, fmt::format("bytes before {}", name),
                        gap);
    };
    for (const uint32_t index : by_place) {
      reach(places_[index].local, members_[index].name);
      covered = places_[index].end;
    }
    reach(end, "the directory");

    if (shift < 0) fields_.add(FieldKind::layout, "offsets count", "the program before the archive");
    if (first == 0 || start != 0 || lost_ > 0) return;
    const Bytes leading = bytes_.bytes().substr(0, first);
    // A packer that was ready to split the archive, and had no need to, leaves one of these.
    if (shift == 0 && (leading == "PK\7\10" || leading == "PK00")) {
      fields_.add_bytes(FieldKind::layout, "spanning marker", leading);
      return;
    }
    // A launcher script or the stub of a self-extracting archive.
    add({.name = "(leading bytes)", .stored = leading});
    fields_.add(FieldKind::layout, "offsets count from", shift <= 0 ? "the file's start" : "the archive's start");
  }

  // An unpacker that streams goes by this order and not the directory's, which matters if a name occurs twice or
  // must come first.
  void add_data_order(const std::vector<uint32_t>& by_place) {
    std::unordered_set<std::string> paths;
    std::string order;
    bool matters = false;
    for (const uint32_t index : by_place) {
      const std::string path = plain_path(members_[index].name);
      matters |= !paths.insert(path).second || format_.must_lead(path);
      order += fmt::format("{} ", index);
    }
    fields_.add_bytes(matters ? FieldKind::content : FieldKind::order, "order of the data", order);
  }

  // Without the directory, the end of streamed data is the first descriptor that gives its own distance as the size.
  static std::optional<size_t> find_descriptor(Bytes data, ZipHeader& header) {
    for (size_t at = data.find("PK\7\10"); at != Bytes::npos && data.size() - at >= 24;
         at = data.find("PK\7\10", at + 1)) {
      Reader in(data.substr(at + 4), "zip data descriptor");
      header.crc = in.u32();
      header.packed_size = in.word(header.is_zip64);
      header.size = in.word(header.is_zip64);
      if (header.packed_size == at) return 4 + in.offset();
    }
    header.packed_size = UINT64_MAX;
    return std::nullopt;
  }

  void recover() {
    try {
      for (Reader in = reader_at(0); in.rest().starts_with(zip_local_magic);) {
        const size_t start = in.offset();
        ZipHeader header = read_zip_local_header(in);
        const size_t descriptor_size = header.has_descriptor() ? find_descriptor(in.rest(), header).value_or(0) : 0;
        const Bytes packed = in.take(std::min<uint64_t>(header.packed_size, in.remaining()));
        add({.name = header.name,
             .stored = packed,
             .type = header.name.ends_with('/') ? MemberType::directory : MemberType::file,
             .is_cut = packed.size() < header.packed_size});
        places_.push_back({.local = start});
        in.take(descriptor_size);
      }
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): the damage is noted, and this is where it begins.
    }
  }

  std::vector<Place> places_;  // By member index.
  size_t lost_ = 0;
  ZipReaders readers_;
};

}  // namespace

std::unique_ptr<Container> open_zip(const Blob& bytes, Budget& budget, Surroundings surroundings) {
  // An executable with an archive appended is an executable first.
  if (bytes.bytes().starts_with("\177ELF")) return nullptr;
  std::optional<End> end = find_end(bytes.bytes(), surroundings.offset);
  if (!end && !bytes.bytes().starts_with(zip_local_magic)) return nullptr;
  return std::make_unique<Zip>(bytes, std::move(end), budget);
}

}  // namespace binsmith::archive
