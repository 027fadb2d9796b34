// Numbers, strings and buffers.
#include <fcntl.h>
#include <sys/uio.h>

#include <climits>

#include "trace/calls/decoder.h"
#include "trace/calls/targets.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

template <typename T>
void bracketed(Decoder& out, uint64_t address, Writer& item) {
  if (const auto value = out.fetch<T>(address)) {
    item(out << '[', *value);
    out << ']';
  }
}

// A call that cuts what it gives may return the full size.
uint64_t size_got(const Decoder& out) { return std::min(static_cast<uint64_t>(out.result), out.next_argument()); }

template <typename Word>
void write_vectors_of(Decoder& out, uint64_t address, uint64_t count, uint64_t total, std::optional<int> netlink) {
  out.array<std::array<Word, 2>>(address, count, [&](const auto& vector) {
    const auto [base, length] = vector;
    const uint64_t shown = std::min<uint64_t>(length, total);
    if (total != UINT64_MAX) total -= shown;
    out << "{iov_base=";
    netlink ? write_netlink_data(out, *netlink, base, shown) : out.buffer(base, shown);
    out << ", iov_len=" << length << '}';
  });
}

}  // namespace

void i32(Decoder& out, uint64_t value) { out << static_cast<int32_t>(value); }
void i16(Decoder& out, uint64_t value) { out << static_cast<int16_t>(value); }
void i64(Decoder& out, uint64_t value) { out << static_cast<int64_t>(value); }
void u32(Decoder& out, uint64_t value) { out << static_cast<uint32_t>(value); }
void word(Decoder& out, uint64_t value) { out << out.to_signed(value); }
void size(Decoder& out, uint64_t value) { out << value; }
void hex(Decoder& out, uint64_t value) { out << Hex{value}; }
void hex32(Decoder& out, uint64_t value) { out << Hex{static_cast<uint32_t>(value)}; }
void address(Decoder& out, uint64_t value) { out << Address(value); }
void unused(Decoder& out, uint64_t) { out.omit(); }
void mode(Decoder& out, uint64_t value) { out << Octal{static_cast<uint16_t>(value)}; }
void mode_result(Decoder& out, uint64_t value) { out << Octal{value}; }
void page_offset(Decoder& out, uint64_t value) { out << Hex{value * 4096}; }

// A 32-bit process passes it in two registers.
void wide_offset(Decoder& out, uint64_t value) {
  out << static_cast<int64_t>(out.syscall->is_native ? value : value | out.next_argument() << 32);
}

// Of a user or a group.
void id(Decoder& out, uint64_t value) { static_cast<int32_t>(value) == -1 ? i32(out, value) : u32(out, value); }

void pid(Decoder& out, uint64_t value) { out << Pid{static_cast<int>(value)}; }
void group(Decoder& out, uint64_t value) { out << Pid{static_cast<int>(value), true}; }

// As kill and wait4 take it: a group is negated.
void pid_or_group(Decoder& out, uint64_t value) {
  const auto number = static_cast<int>(value);
  number < -1 && number != INT_MIN ? out << '-' << Pid{-number, true} : out << Pid{number};
}

void error_code(Decoder& out, uint64_t value) {
  const std::string_view name = error_name(static_cast<int>(value));
  name.empty() ? u32(out, value) : void(out.spell(static_cast<uint32_t>(value), name));
}

void negated_error(Decoder& out, uint64_t value) {
  const auto number = static_cast<int>(value);
  const std::string_view name = number < 0 && number != INT_MIN ? error_name(-number) : "";
  name.empty() ? out << number : out.spell(number, [&] { out << '-' << name; });
}

void write_more_flags(Decoder& out, Named more) {
  const auto is_set = [&](const Names::Entry& entry) { return entry.value != 0 && (entry.value & ~more.value) == 0; };
  std::ranges::any_of(more.names.entries(), is_set) ? out << '|' << more : out << '|' << Hex{more.value};
}

void write_commented(Decoder& out, Named named) {
  const Style::Notation outer = out.notation;
  if (!out.is_raw()) out.notation = Style::Notation::verbose;
  out << named;
  out.notation = outer;
}

void write_abbreviated(Decoder& out, const Type& words, uint64_t value) {
  const Style::Notation outer = std::exchange(out.notation, Style::Notation::abbreviated);
  out.write(words, value);
  out.notation = outer;
}

void write_note(Decoder& out, const Type& words, uint64_t value) {
  if (!out.is_raw()) write_abbreviated(out.begin_note(), words, value);
}

void pid_at(Decoder& out, uint64_t value) { bracketed<uint32_t>(out, value, pid); }
void group_at(Decoder& out, uint64_t value) { bracketed<uint32_t>(out, value, group); }
void i64_at(Decoder& out, uint64_t value) { bracketed<uint64_t>(out, value, i64); }
void hex_at(Decoder& out, uint64_t value) { bracketed<uint64_t>(out, value, hex); }
void i32_at(Decoder& out, uint64_t value) { bracketed<uint32_t>(out, value, i32); }
void u32_at(Decoder& out, uint64_t value) { bracketed<uint32_t>(out, value, u32); }
void u64_at(Decoder& out, uint64_t value) { bracketed<uint64_t>(out, value, size); }
void address_at(Decoder& out, uint64_t value) { bracketed<uint64_t>(out, value, address); }
void fd_at(Decoder& out, uint64_t value) { bracketed<uint32_t>(out, value, fd); }
void id_at(Decoder& out, uint64_t value) { bracketed<uint32_t>(out, value, id); }

void id_list(Decoder& out, uint64_t value) {
  out.array<uint32_t>(value, static_cast<uint32_t>(out.registers[0]), [&](uint32_t item) { id(out, item); });
}

void fd(Decoder& out, uint64_t value) { out << Fd{static_cast<int>(value)}; }

// The folder that a relative path starts from.
void at(Decoder& out, uint64_t value) {
  if (static_cast<int>(value) != AT_FDCWD) return fd(out, value);
  out.spell(AT_FDCWD, "AT_FDCWD");
  if (out.style.targets != Style::Targets::none) write_target(out, AT_FDCWD);
}

void fd_pair(Decoder& out, uint64_t value) {
  out.array<int>(value, 2, [&](int end) { out << Fd{end}; });
}

void path(Decoder& out, uint64_t value) { out.string(value, PATH_MAX - 1); }
void string(Decoder& out, uint64_t value) { out.string(value, out.style.string_limit); }

void write_short_string(Decoder& out, uint64_t address, size_t room) {
  const size_t limit = std::min(room, out.style.string_limit);
  const auto text = out.read_string(address, std::min(limit, room - 1));
  if (!text) return void(out << Address(address));
  out << Quote{text->substr(0, limit)} << (text->size() > limit || text->size() == room ? "..." : "");
}

void bytes(Decoder& out, uint64_t value) { out.buffer(value, out.next_argument()); }
void bytes_got(Decoder& out, uint64_t value) { out.buffer(value, size_got(out)); }
void name_got(Decoder& out, uint64_t value) { out.buffer(value, static_cast<uint64_t>(out.result)); }
void binary_got(Decoder& out, uint64_t value) { out.buffer(value, size_got(out), true); }

void write_vectors(Decoder& out, uint64_t address, uint64_t count, uint64_t total, std::optional<int> netlink) {
  (out.syscall->is_native ? write_vectors_of<uint64_t> : write_vectors_of<uint32_t>)(out, address, count, total,
                                                                                     netlink);
}

void vectors(Decoder& out, uint64_t value) { write_vectors(out, value, out.next_argument(), UINT64_MAX); }

void vectors_got(Decoder& out, uint64_t value) {
  write_vectors(out, value, out.next_argument(), static_cast<uint64_t>(out.result));
}

// They point into a third process.
void remote_vectors(Decoder& out, uint64_t value) { write_remote_vectors(out, value, out.next_argument()); }

void write_remote_vectors(Decoder& out, uint64_t address, uint64_t count) {
  out.array<iovec>(address, count, [&](const iovec& vector) {
    out << "{iov_base=" << Address(vector.iov_base) << ", iov_len=" << vector.iov_len << '}';
  });
}

void resumed_call(Decoder& out, uint64_t) {
  out << "<... resuming interrupted " << (out.previous_syscall ? out.previous_syscall->name : "system call") << " ...>";
}

}  // namespace binsmith::trace::type
