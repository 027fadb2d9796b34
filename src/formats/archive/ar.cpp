#include "archive/ar.h"

#include <algorithm>

#include "archive/directory.h"
#include "archive/formats.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

constexpr Bytes magic = "!<arch>\n";
constexpr Bytes thin_magic = "!<thin>\n";
constexpr size_t header_size = 60;

struct Header {
  std::string_view name;
  uint64_t mtime = 0, uid = 0, gid = 0, mode = 0, size = 0;
};

Header read_header(Reader& in) {
  const Bytes name = in.take(16, "a header");
  const Header header{name.substr(0, name.find_last_not_of(' ') + 1),
                      in.ascii_number(12, 10, "the time"),
                      in.ascii_number(6, 10, "the uid"),
                      in.ascii_number(6, 10, "the gid"),
                      in.ascii_number(8, 8, "the mode"),
                      in.ascii_number(10, 10, "the size")};
  if (in.take(2, "a header") != "`\n") in.fail("a header does not end as it should");
  return header;
}

}  // namespace

Ar::Ar(const Blob& bytes, Budget& budget, std::optional<std::string> folder)
    : Container(bytes.bytes().starts_with(thin_magic) ? thin_ar_format : ar_format, bytes, budget),
      folder_(std::move(folder)) {
  Reader in(bytes.bytes(), "ar archive");
  in.take(magic.size());
  try {
    while (!in.at_end()) read_member(in);
    if (index_name_.starts_with('/')) read_gnu_index(index_name_ != "/");
    if (index_name_.starts_with('_')) read_bsd_index();
  } catch (const FormatError& error) {
    note_damage(members_.empty() ? error.what() : fmt::format("after {}: {}", members_.back().name, error.what()));
  }
  std::string unused;
  for (size_t at = 0; at < long_names_.size(); ++at) {
    if (!long_name_bytes_used_[at] && long_names_[at] != '\n') unused += long_names_[at];
  }
  fields_.add_slack("unused long names", unused);
}

void Ar::read_member(Reader& in) {
  const size_t start = in.offset();
  const Header header = read_header(in);
  const bool is_gnu_table = header.name == "/" || header.name == "/SYM64/" || header.name == "//";
  const uint64_t size = format_ == thin_ar_format && !is_gnu_table ? 0 : header.size;
  Member member{.name = header.name, .is_cut = size > in.remaining()};
  member.stored = in.take(std::min<uint64_t>(size, in.remaining()));
  const Bytes padding = in.align(2);
  member.record = in.since(start);

  // "/NAME:OFFSET" in a thin archive is the member at that offset of the archive with that name.
  const auto [reference, nested] = format_ == thin_ar_format && header.name.starts_with('/')
                                       ? cut(header.name, ':')
                                       : std::pair(header.name, Bytes());
  if (header.name.starts_with("#1/")) {  // BSD puts a long name before the content.
    liberties_.insert(Liberty::bsd_names);
    const std::optional<uint64_t> length = parse_number(header.name.substr(3));
    if (!length || *length > member.stored.size()) in.fail("a long name is longer than its member");
    member.name = until_nul(member.stored.substr(0, *length));
    member.stored.remove_prefix(*length);
  } else if (header.name.starts_with('/') && !is_gnu_table) {
    member.name = long_name(reference.substr(1), in);
  } else if (header.name.ends_with('/') && !is_gnu_table) {
    member.name.remove_suffix(1);
  }
  if (member.is_cut) note_damage(fmt::format("truncated in {}", member.name));

  if (member.name == "//" && long_names_.empty()) {
    long_names_ = member.stored;
    long_name_bytes_used_.resize(long_names_.size());
    add_table_fields("name table", member.record, padding);
  } else if (start == magic.size() &&
             (is_gnu_table ||
              is_among(member.name, {"__.SYMDEF", "__.SYMDEF SORTED", "__.SYMDEF_64", "__.SYMDEF_64 SORTED"}))) {
    index_name_ = member.name;
    index_ = member.stored;
    if (header.name.starts_with("#1/"))
      fields_.add_slack("bytes after the index's name", Bytes(member.name.end(), index_.begin()));
    add_table_fields("index", member.record, padding);
  } else {
    member.has_context = header.name.starts_with('/') || format_ == thin_ar_format;
    if (folder_ && !file_within(*folder_, member.name)) member.type = MemberType::missing;
    if (!nested.empty()) {
      const std::optional<uint64_t> offset = parse_number(trim(nested, " /"));
      if (!offset) in.fail("the place of a member in another archive is not a number");
      if (folder_) find_nested(member, *offset);
    }
    add(member);
  }
}

void Ar::find_nested(Member& member, uint64_t header_offset) {
  const std::optional<std::string> path = file_within(*folder_, member.name);
  if (!path) return;
  const auto [known, is_new] = nested_archives_.try_emplace(member.name);
  if (is_new) {
    const Blob bytes = read_file(*path, budget_);
    if (bytes.bytes().starts_with(magic)) known->second = std::make_unique<Ar>(bytes, budget_, std::nullopt);
  }
  const Member* inner = known->second ? known->second->member_at(header_offset) : nullptr;
  if (inner == nullptr || inner->is_cut)
    throw FormatError("{} has no member at offset {:#x}, where the thin archive expects one", member.name,
                      header_offset);
  nested_contents_[static_cast<uint32_t>(members_.size())] = known->second->content(*inner);
  member.name = keep(fmt::format("{}({})", member.name, inner->name));
}

const Member* Ar::member_at(uint64_t header_offset) const {
  const auto offset_of = [&](const Member& member) {
    return static_cast<uint64_t>(member.record.begin() - bytes_.bytes().begin());
  };
  const auto member = std::ranges::lower_bound(members_, header_offset, {}, offset_of);
  return member == members_.end() || offset_of(*member) != header_offset ? nullptr : &*member;
}

std::string_view Ar::long_name(std::string_view reference, const Reader& in) {
  const std::optional<uint64_t> offset = parse_number(trim(reference, " /"));
  if (!offset || *offset >= long_names_.size()) in.fail("a name lies outside the table of long names");
  constexpr size_t longest = 4096;
  const Bytes rest = long_names_.substr(*offset, longest);
  const std::string_view name = rest.substr(0, rest.find_first_of(Bytes("\n\0", 2)));
  std::fill_n(long_name_bytes_used_.begin() + static_cast<ptrdiff_t>(*offset), name.size(), true);
  return name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0));
}

void Ar::add_table_fields(std::string_view table, Bytes header_bytes, Bytes padding) {
  liberties_.insert(Liberty::ar_tables);
  Reader in(header_bytes, "ar archive");
  const Header header = read_header(in);
  if (header.mtime != 0) fields_.add_time(fmt::format("{} mtime", table), static_cast<int64_t>(header.mtime));
  if (header.uid != 0 || header.gid != 0 || header.mode != 0) {
    fields_.add(FieldKind::owner, fmt::format("{} owner and mode", table),
                fmt::format("{}:{} {:o}", header.uid, header.gid, header.mode));
  }
  const auto spelled = [&](auto mtime, auto uid, auto gid, auto mode) {
    return fmt::format("{:<12}{:<6}{:<6}{:<8}{:<10}", mtime, uid, gid, mode, header.size);
  };
  const Bytes numbers = header_bytes.substr(16, 42);
  if (numbers != spelled(header.mtime, header.uid, header.gid, fmt::format("{:o}", header.mode)) &&
      numbers != spelled("", "", "", ""))
    fields_.add_bytes(FieldKind::layout, fmt::format("{} header", table), numbers);
  fields_.add_slack(fmt::format("{} padding", table), trim(padding, "\n"));
}

void Ar::read_gnu_index(bool wide) {
  Reader in(index_, "ar symbol index", std::endian::big);
  const uint64_t count = in.word(wide);
  if (count > in.remaining()) in.fail("there are more symbols than bytes");
  Reader offsets(in.take(count * (wide ? 8 : 4), "the offsets"), "ar symbol index", std::endian::big);
  while (!offsets.at_end()) add_symbol(in.c_string(), offsets.word(wide), in);
  fields_.add_slack("bytes after the index", in.rest());
}

void Ar::read_bsd_index() {
  const bool wide = index_name_.starts_with("__.SYMDEF_64");
  Reader in(index_, "ar symbol index");
  Reader entries(in.take(in.word(wide), "the entries"), "ar symbol index");
  const Bytes names = in.take(in.word(wide), "the names");
  std::string unused(names);
  while (!entries.at_end()) {
    budget_.check_time();
    const uint64_t offset = entries.word(wide);
    const std::string_view name = Reader(names, "ar symbol index").seek(offset).c_string();
    std::fill_n(unused.begin() + static_cast<ptrdiff_t>(offset), name.size(), '\0');
    add_symbol(name, entries.word(wide), in);
  }
  fields_.add_slack("unused bytes in the index", unused.append(in.rest()));
}

void Ar::add_symbol(std::string_view name, uint64_t header_offset, const Reader& in) {
  const Member* member = member_at(header_offset);
  if (member == nullptr) in.fail(fmt::format("no member is where {} should be", name));
  symbols_.push_back({name, member->index});
}

Fields Ar::fields_of(const Member& member) const {
  Reader in(member.record, "ar archive");
  const Header header = read_header(in);
  Fields fields;
  fields.add_mode(header.mode);
  if (header.mode > 07777) fields.add_odd_type(header.mode);
  fields.add_time("mtime", static_cast<int64_t>(header.mtime));
  fields.add(owner_kind(header.mode), "uid", header.uid);
  fields.add(owner_kind(header.mode), "gid", header.gid);
  if (format_ == thin_ar_format) {
    // With the file at hand, the size follows from it. Without, the size is all that we know of it.
    const bool holds = folder_ && member.type == MemberType::file && content(member).size() == header.size;
    fields.add(holds ? FieldKind::checksum : FieldKind::content, "size", header.size);
    if (!folder_ && contains(header.name, ":"))
      fields.add(FieldKind::content, "offset in its archive", trim(cut(header.name, ':').second, " /"));
    return fields;
  }
  if (header.name.starts_with("#1/"))
    fields.add_slack("bytes after the name",
                     Bytes(member.record.begin() + header_size + member.name.size(), member.stored.begin()));
  fields.add_slack("padding", trim(clamped(member.record, header_size + header.size), "\n"));
  return fields;
}

Blob Ar::content(const Member& member) const {
  if (!folder_) return Container::content(member);
  if (const auto nested = nested_contents_.find(member.index); nested != nested_contents_.end()) return nested->second;
  const std::optional<std::string> path = file_within(*folder_, member.name);
  if (!path) throw Error("it is not in the archive's folder");
  return read_file(*path, budget_);
}

std::unique_ptr<Container> open_ar(const Blob& bytes, Budget& budget, Surroundings /*surroundings*/) {
  if (!bytes.bytes().starts_with(magic) && !bytes.bytes().starts_with(thin_magic)) return nullptr;
  return std::make_unique<Ar>(bytes, budget, std::nullopt);
}

}  // namespace binsmith::archive
