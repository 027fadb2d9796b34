#include "archive/tar_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.h"

namespace binsmith::archive {
namespace {

struct Slot {
  size_t offset;
  size_t size;
  const char* name;

  Bytes in(Bytes block) const { return block.substr(offset, size); }
  std::string_view text(Bytes block) const { return until_nul(in(block)); }
};

namespace slot {
constexpr Slot name{0, 100, "name"};
constexpr Slot mode{100, 8, "mode"};
constexpr Slot uid{108, 8, "uid"};
constexpr Slot gid{116, 8, "gid"};
constexpr Slot size{124, 12, "size"};
constexpr Slot mtime{136, 12, "mtime"};
constexpr Slot checksum{148, 8, "checksum"};
constexpr Slot type{156, 1, "type"};
constexpr Slot link{157, 100, "link target"};
constexpr Slot magic{257, 8, "magic"};
constexpr Slot user{265, 32, "user"};
constexpr Slot group{297, 32, "group"};
constexpr Slot major{329, 8, "device major"};
constexpr Slot minor{337, 8, "device minor"};
constexpr Slot prefix{345, 155, "name prefix"};
constexpr Slot ustar_end{500, 12, "end of header"};
constexpr Slot gnu_atime{345, 12, "atime"};
constexpr Slot gnu_ctime{357, 12, "ctime"};
constexpr Slot gnu_end{369, 143, "end of header"};
constexpr Slot v7_end{257, 255, "end of header"};
}  // namespace slot

constexpr size_t gnu_sparse_continues = 482;
constexpr size_t sparse_block_continues = 504;

enum class Dialect : uint8_t { v7, ustar, gnu };

Dialect dialect_of(Bytes block) {
  if (slot::magic.text(block) == "ustar") return Dialect::ustar;
  return slot::magic.text(block) == "ustar  " ? Dialect::gnu : Dialect::v7;
}

}  // namespace

std::optional<uint64_t> tar_number(Bytes field) {
  if ((field[0] & 0x80) == 0) {
    const Bytes digits = trim(field, Bytes(" \0", 2));
    if (digits.empty()) return 0;
    // Readers stop at a NUL, so digits behind one would be read differently by each.
    return contains(Bytes(field.begin(), digits.begin()), Bytes("\0", 1)) ? std::nullopt : parse_number(digits, 8);
  }
  const Bytes high = field.substr(1, field.size() - std::min<size_t>(field.size(), 9));
  if (high.find_first_not_of(field[0] == '\xff' ? '\xff' : '\0') != Bytes::npos) return std::nullopt;
  if (field[0] != '\x80' && field[0] != '\xff') return std::nullopt;
  uint64_t value = field[0] == '\xff' ? ~uint64_t{0} : 0;
  for (const char byte : field.substr(1)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

namespace {

std::optional<uint64_t> number_in(Bytes block, const Slot& where) { return tar_number(where.in(block)); }

void read_pax(Bytes data, std::vector<PaxRecord>& records) {
  Reader in(data, "pax header");
  while (!in.at_end()) {
    const Bytes digits = cut(in.rest(), ' ').first;
    const uint64_t length = parse_number(digits).value_or(0);
    if (length < digits.size() + 3) in.fail("a record has no length");
    const Bytes record = in.take(length, "a record").substr(digits.size() + 1);
    if (!record.ends_with('\n')) in.fail("a record does not end its line");
    const auto [key, value] = cut(record.substr(0, record.size() - 1), '=');
    records.push_back({key, value});
  }
}

void add_header_slack(Bytes block, Fields& fields) {
  const auto add_text_slack = [&](const Slot& where) {
    const Bytes slack = where.in(block).substr(where.text(block).size());
    if (!all_zero(slack)) fields.add_slack(fmt::format("bytes after the {}", where.name), slack);
  };
  add_text_slack(slot::name);
  add_text_slack(slot::link);
  const Dialect dialect = dialect_of(block);
  if (dialect != Dialect::v7) {
    add_text_slack(slot::user);
    add_text_slack(slot::group);
  }
  if (dialect == Dialect::ustar) add_text_slack(slot::prefix);
  const Slot& end = dialect == Dialect::ustar ? slot::ustar_end
                    : dialect == Dialect::gnu ? slot::gnu_end
                                              : slot::v7_end;
  // GNU tar spells out device numbers of zero even in v7's format, which has none.
  const bool is_spelled_zero = dialect == Dialect::v7 && number_in(block, slot::major) == 0 &&
                               number_in(block, slot::minor) == 0 &&
                               all_zero(block.substr(end.offset, slot::major.offset - end.offset)) &&
                               all_zero(block.substr(slot::prefix.offset));
  if (slot::type.in(block) != "S" && !is_spelled_zero) fields.add_slack(end.name, end.in(block));
}

// Readers disagree about which of two overrides wins, so a second one that differs must show.
void override(std::optional<std::string_view>& current, std::string_view value, Fields& oddities) {
  if (current && *current != value) oddities.add(FieldKind::hidden, "overridden value", *current);
  current = value;
}

struct Overrides {
  std::optional<std::string_view> name;
  std::optional<std::string_view> link_target;
  std::optional<std::string_view> size;
};

void apply(Overrides overrides, TarEntry& entry, const Reader& in) {
  for (const auto& [key, value] : entry.pax) {
    if (key == "path") override(overrides.name, value, entry.oddities);
    if (key == "linkpath") override(overrides.link_target, value, entry.oddities);
    if (key == "size") override(overrides.size, value, entry.oddities);
  }
  for (const auto& [key, value] : entry.pax) {
    if (key == "GNU.sparse.name") overrides.name = value;
  }
  entry.name = overrides.name.value_or(slot::name.text(entry.block));
  if (!overrides.name && dialect_of(entry.block) == Dialect::ustar) entry.prefix = slot::prefix.text(entry.block);
  entry.link_target = overrides.link_target.value_or(slot::link.text(entry.block));

  const uint64_t plain_size = entry.size;
  if (overrides.size) {
    const std::optional<uint64_t> size = parse_number(*overrides.size);
    if (!size) in.fail("the pax size is not a number");
    entry.size = *size;
  }
  if (entry.type == '1' || entry.type == '5') entry.size = 0;
  if (plain_size != 0 && plain_size != entry.size) entry.oddities.add(FieldKind::hidden, "unused size", plain_size);
}

Bytes read_sparse_blocks(Reader& in, Bytes header) {
  const size_t start = in.offset();
  for (bool more = header[gnu_sparse_continues] != 0; more;)
    more = in.take(tar_block, "a sparse map")[sparse_block_continues] != 0;
  return in.since(start);
}

std::string pax_time(std::string_view value) {
  const auto [seconds, fraction] = cut(value, '.');
  const std::optional<uint64_t> whole = parse_number(seconds);
  if (!whole) return std::string(value);
  const std::string time = utc_time(static_cast<int64_t>(*whole));
  return fraction.find_first_not_of('0') == Bytes::npos ? time : fmt::format("{}.{}", time, fraction);
}

void add_pax_fields(const std::vector<PaxRecord>& records, uint64_t mode, Fields& fields) {
  const auto plain_count = static_cast<ptrdiff_t>(fields.size());
  for (const auto& [key, value] : records) {
    const std::optional<FieldKind> kind = pax_kind(key, mode);
    if (!kind) continue;
    const std::string_view name = key == "uname" ? slot::user.name : key == "gname" ? slot::group.name : key;
    if (*kind != FieldKind::time && *kind != FieldKind::owner && name != "uid" && name != "gid") {
      fields.add_bytes(*kind, name, value);
      continue;
    }
    const std::string text = *kind == FieldKind::time ? pax_time(value) : std::string(value);
    const auto plain = std::ranges::find(fields.begin(), fields.begin() + plain_count, name, &Field::name);
    if (plain == fields.begin() + plain_count) {
      fields.add(*kind, name, text);
    } else {
      plain->value = text;
    }
  }
}

}  // namespace

bool is_tar_header(Bytes block) {
  if (block.size() < tar_block) return false;
  const std::optional<uint64_t> recorded = number_in(block, slot::checksum);
  if (!recorded || *recorded == 0) return false;
  // The sum counts its own field as spaces. Some old writers summed signed bytes.
  const auto sum_as = [&]<typename Byte>(Byte) {
    const auto add = [](int sum, char c) { return sum + static_cast<Byte>(c); };
    const Bytes own = slot::checksum.in(block);
    return std::accumulate(block.begin(), block.begin() + tar_block, 8 * ' ', add) -
           std::accumulate(own.begin(), own.end(), 0, add);
  };
  return std::cmp_equal(*recorded, sum_as(uint8_t())) || std::cmp_equal(*recorded, sum_as(int8_t()));
}

TarEntry read_tar_entry(Reader& in) {
  TarEntry entry;
  Overrides overrides;
  while (true) {
    if (in.remaining() >= tar_block && !is_tar_header(in.rest())) in.fail("the header's checksum is wrong");
    entry.block = in.take(tar_block, "a header");
    entry.type = slot::type.in(entry.block)[0];
    const std::optional<uint64_t> size = number_in(entry.block, slot::size);
    if (!size) in.fail("the size is not a number");
    entry.size = *size;
    if (!contains("LKxg", Bytes(&entry.type, 1))) break;

    add_header_slack(entry.block, entry.oddities);
    const Bytes data = in.take(std::exchange(entry.size, 0), "an extended header");
    entry.oddities.add_slack("padding of an extended header", in.align(tar_block));
    if (entry.type == 'L' || entry.type == 'K') {
      override(entry.type == 'L' ? overrides.name : overrides.link_target, until_nul(data), entry.oddities);
      entry.oddities.add_slack("bytes after a long name", data.substr(until_nul(data).size()));
    } else {
      entry.has_pax_header = true;
      read_pax(data, entry.pax);
    }
    if (entry.type == 'g') {
      if (overrides.name || overrides.link_target) in.fail("a long name stands before a global header");
      return entry;
    }
  }
  apply(overrides, entry, in);
  if (entry.type == 'S') entry.sparse_blocks = read_sparse_blocks(in, entry.block);
  return entry;
}

std::optional<FieldKind> pax_kind(std::string_view key, uint64_t mode) {
  const auto is_among = [key](std::initializer_list<std::string_view> keys) {
    return std::ranges::find(keys, key) != keys.end();
  };
  if (is_among({"path", "linkpath", "size"}) || key.starts_with("GNU.sparse.")) return std::nullopt;
  if (is_among({"mtime", "atime", "ctime", "LIBARCHIVE.creationtime"})) return FieldKind::time;
  if (is_among({"uid", "gid", "uname", "gname"})) return owner_kind(mode);
  if (is_among({"comment", "charset", "hdrcharset", "SCHILY.dev", "SCHILY.ino", "SCHILY.nlink"}))
    return FieldKind::layout;
  if (key.starts_with("GNU.")) return FieldKind::content;
  // Extended attributes, ACLs and file flags each have several spellings, and an unknown keyword may be one more.
  return FieldKind::access;
}

Fields tar_fields(TarEntry entry) {
  const Bytes block = entry.block;
  Fields fields;
  const auto number = [&](const Slot& where) {
    const std::optional<uint64_t> value = number_in(block, where);
    if (!value) fields.add_bytes(FieldKind::hidden, fmt::format("unreadable {}", where.name), where.in(block));
    return value.value_or(0);
  };

  const uint64_t mode = number(slot::mode);
  fields.add_mode(mode);
  fields.add_time(slot::mtime.name, static_cast<int64_t>(number(slot::mtime)));
  for (const Slot& id : {slot::uid, slot::gid}) fields.add(owner_kind(mode), id.name, number(id));

  const Dialect dialect = dialect_of(block);
  constexpr std::array dialect_names = {"v7", "ustar or pax", "GNU"};
  fields.add(FieldKind::layout, "tar format", dialect_names.at(static_cast<size_t>(dialect)));
  if (dialect != Dialect::v7) {
    for (const Slot& who : {slot::user, slot::group}) {
      if (!who.text(block).empty()) fields.add(owner_kind(mode), who.name, who.text(block));
    }
    const std::pair device(number(slot::major), number(slot::minor));
    if (entry.type == '3' || entry.type == '4' || device.first != 0 || device.second != 0) {
      fields.add(FieldKind::access, "device", fmt::format("{},{}", device.first, device.second));
    }
  }
  if (dialect == Dialect::gnu) {
    for (const Slot& time : {slot::gnu_atime, slot::gnu_ctime}) {
      if (const uint64_t seconds = number(time)) fields.add_time(time.name, static_cast<int64_t>(seconds));
    }
  }
  if (entry.type != '\0' && entry.type != 'S' && (entry.type < '0' || entry.type > '6')) {
    fields.add_bytes(FieldKind::access, "entry type", slot::type.in(block));
  }
  if (entry.type != '1' && entry.type != '2') fields.add_slack("unused link target", entry.link_target);

  add_pax_fields(entry.pax, mode, fields);
  add_header_slack(block, fields);
  fields.insert(fields.end(), entry.oddities.begin(), entry.oddities.end());
  return fields;
}

}  // namespace binsmith::archive
