// Files, folders and file systems.
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <bit>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

struct [[gnu::packed]] EntryHeader {
  uint64_t inode, offset;
  uint16_t size;
};

struct HandleHeader {
  uint32_t size;
  int type;
};

bool creates(uint64_t flags) { return (flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))) != 0; }
bool is_device(uint64_t mode) { return S_ISCHR(mode) || S_ISBLK(mode); }
uint64_t previous_argument(const Decoder& out) { return out.registers[out.index - 1]; }

void write_stat_time(Decoder& out, std::string_view name, const timespec& time) {
  out << ", " << name << '=' << time.tv_sec;
  write_date(out, time.tv_sec, static_cast<uint64_t>(time.tv_nsec));
  out << ", " << name << "_nsec=" << time.tv_nsec;
}

void write_statx_details(Decoder& out, const struct statx& file) {
  const auto write_stamp = [&](uint32_t field, std::string_view name, const statx_timestamp& time) {
    if (!(file.stx_mask & field)) return;
    write_time(out << name, timespec{time.tv_sec, time.tv_nsec});
    write_date(out, time.tv_sec, time.tv_nsec);
  };
  if (file.stx_mask & STATX_BLOCKS) out << ", stx_blocks=" << file.stx_blocks;
  out << ", stx_attributes_mask=" << statx_attributes(file.stx_attributes_mask);
  write_stamp(STATX_ATIME, ", stx_atime=", file.stx_atime);
  write_stamp(STATX_BTIME, ", stx_btime=", file.stx_btime);
  write_stamp(STATX_CTIME, ", stx_ctime=", file.stx_ctime);
  write_stamp(STATX_MTIME, ", stx_mtime=", file.stx_mtime);
  out << ", stx_rdev_major=" << file.stx_rdev_major << ", stx_rdev_minor=" << file.stx_rdev_minor
      << ", stx_dev_major=" << file.stx_dev_major << ", stx_dev_minor=" << file.stx_dev_minor;
  constexpr uint32_t alignment_field = 0x2000, unique_mount_field = 0x4000;
  if (file.stx_mask & (STATX_MNT_ID | unique_mount_field)) out << ", stx_mnt_id=" << Hex{file.stx_mnt_id};
  if (file.stx_mask & alignment_field) {
    constexpr size_t offset = offsetof(struct statx, stx_mnt_id) + sizeof file.stx_mnt_id;
    const auto words = std::bit_cast<std::array<uint32_t, sizeof file / 4>>(file);
    out << ", stx_dio_mem_align=" << words[offset / 4] << ", stx_dio_offset_align=" << words[offset / 4 + 1];
  }
}

// getdents64 has the type before the name, and getdents in the last byte.
void write_entry(Decoder& out, const EntryHeader& header, std::string_view body) {
  out << "{d_ino=" << header.inode << ", d_off=" << header.offset << ", d_reclen=" << header.size;
  if (body.empty()) return void(out << '}');
  if (out.syscall->name == "getdents64") {
    out << ", d_type=" << entry_types(body.front()) << ", d_name=" << Quote{until_null(body.substr(1))} << '}';
  } else {
    out << ", d_name=" << Quote{until_null(body)} << ", d_type=" << entry_types(body.back()) << '}';
  }
}

// The null that ends a textual value is not shown.
void write_attribute(Decoder& out, uint64_t address, uint64_t size) {
  constexpr uint64_t largest = 64 << 10;
  if (size > largest) return void(out << Address(address));
  const bool may_be_text = out.style.hex != Style::Hex::unprintable && out.style.hex != Style::Hex::always;
  char last = 1;
  if (may_be_text && size > 0 && size - 1 <= out.style.string_limit) out.read_into(address + size - 1, {&last, 1});
  const bool ends_in_null = last == '\0';
  out.buffer(address, size - ends_in_null);
}

void write_attribute_arguments(Decoder& out, uint64_t address, bool is_got) {
  struct Arguments {
    uint64_t value;
    uint32_t size, flags;
  };
  if (out.next_argument() < sizeof(Arguments)) return void(out << Address(address));
  if (is_got && out.waits_for_return()) return;
  const auto given = out.fetch<Arguments>(address);
  if (!given) return;
  out << "{value=";
  const uint64_t size = is_got ? static_cast<uint64_t>(out.result) : given->size;
  out.has_failed || size > given->size ? void(out << Address(given->value)) : write_attribute(out, given->value, size);
  out << ", size=" << given->size << ", flags=" << attribute_flags(given->flags);
  write_unknown_tail(out, address, sizeof *given, out.next_argument());
  out << '}';
}

template <bool is_got>
constexpr auto file_attributes = std::to_array<Member>({{"fa_xflags", 8, extended_inode_flags},
                                                        {"fa_extsize", 4},
                                                        {is_got ? "fa_nextents" : "", 4},
                                                        {"fa_projid", 4},
                                                        {"fa_cowextsize", 4}});
constexpr auto cache_range = std::to_array<Member>({{"off", 8, hex}, {"len", 8}});
constexpr auto cache_state = std::to_array<Member>(
    {{"nr_cache", 8}, {"nr_dirty", 8}, {"nr_writeback", 8}, {"nr_evicted", 8}, {"nr_recently_evicted", 8}});

void write_handle(Decoder& out, uint64_t address, const HandleHeader& handle) {
  constexpr uint32_t longest = 128;
  out << ", handle_type=" << handle.type;
  if (handle.size == 0) return;
  const auto bytes = out.read_bytes(address + sizeof handle, std::min(handle.size, longest));
  if (bytes) out << ", f_handle=" << Quote{*bytes, true} << (handle.size > longest ? "..." : "");
}

void write_lock(Decoder& out, uint64_t address, bool has_owner) {
  const auto lock = out.fetch<struct flock>(address);
  if (!lock) return;
  out << "{l_type=" << lock_types(static_cast<uint16_t>(lock->l_type))
      << ", l_whence=" << seek_origins(static_cast<uint16_t>(lock->l_whence)) << ", l_start=" << lock->l_start
      << ", l_len=" << lock->l_len;
  if (has_owner) out << ", l_pid=" << Pid{lock->l_pid};
  out << '}';
}

void lock_at(Decoder& out, uint64_t value) { write_lock(out, value, false); }
void lock_got(Decoder& out, uint64_t value) { write_lock(out, value, true); }

void owner_at(Decoder& out, uint64_t value) {
  if (const auto owner = out.fetch<f_owner_ex>(value)) {
    out << "{type=" << owner_types(owner->type) << ", pid=" << Pid{owner->pid, owner->type == F_OWNER_PGRP} << '}';
  }
}

Type fcntl_type(int command) {
  constexpr int duplicate_query = 1027, created_query = 1028;
  switch (command) {
    case F_SETFD: return exec_flags;
    case F_SETFL: return open_flags;
    case F_SETLEASE: return lock_types;
    case F_NOTIFY: return notify_flags;
    case F_ADD_SEALS: return seals;
    case F_SETSIG: return signo;
    case F_SETOWN: return pid_or_group;
    case duplicate_query: return fd;
    case F_SETOWN_EX: return owner_at;
    case F_GETOWN_EX: return filled(owner_at);
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
    case F_SETPIPE_SZ: return word;
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW: return lock_at;
    case F_GETLK:
    case F_OFD_GETLK: return filled(lock_got);
    case F_GETFD:
    case F_GETFL:
    case F_GETOWN:
    case F_GETSIG:
    case F_GETLEASE:
    case F_GETPIPE_SZ:
    case created_query:
    case F_GET_SEALS: return unused;
    default: return hex;
  }
}

}  // namespace

void creation_mode(Decoder& out, uint64_t value) { creates(previous_argument(out)) ? mode(out, value) : out.omit(); }

void node_mode(Decoder& out, uint64_t value) {
  const std::string_view kind = file_types.find(static_cast<int64_t>(value & S_IFMT));
  if (kind.empty() && (value & S_IFMT) != 0) return mode(out, value);
  out.spell(Octal{static_cast<uint16_t>(value)}, [&] {
    if (!kind.empty()) out << kind << '|';
    if (value & S_ISUID) out << "S_ISUID|";
    if (value & S_ISGID) out << "S_ISGID|";
    if (value & S_ISVTX) out << "S_ISVTX|";
    out << Octal{value & ACCESSPERMS};
  });
}

void device(Decoder& out, uint64_t value) {
  out.spell(Hex{value}, [&] { out << "makedev(" << Hex{major(value)} << ", " << Hex{minor(value)} << ')'; });
}

void node_device(Decoder& out, uint64_t value) {
  is_device(previous_argument(out)) ? device(out, static_cast<uint32_t>(value)) : out.omit();
}

void stat_at(Decoder& out, uint64_t value) {
  const auto file = out.fetch<struct stat>(value);
  if (!file) return;
  const bool is_verbose = out.is_verbose;
  out << '{';
  if (is_verbose) {
    device(out << "st_dev=", file->st_dev);
    out << ", st_ino=" << file->st_ino << ", ";
  }
  node_mode(out << "st_mode=", file->st_mode);
  if (is_verbose) {
    out << ", st_nlink=" << file->st_nlink << ", st_uid=" << file->st_uid << ", st_gid=" << file->st_gid
        << ", st_blksize=" << file->st_blksize << ", st_blocks=" << file->st_blocks;
  }
  is_device(file->st_mode) ? device(out << ", st_rdev=", file->st_rdev) : void(out << ", st_size=" << file->st_size);
  if (!is_verbose) return void(out << ", ...}");
  write_stat_time(out, "st_atime", file->st_atim);
  write_stat_time(out, "st_mtime", file->st_mtim);
  write_stat_time(out, "st_ctime", file->st_ctim);
  out << '}';
}

void statx_at(Decoder& out, uint64_t value) {
  const auto file = out.fetch<struct statx>(value);
  if (!file) return;
  const uint32_t fields = file->stx_mask, details = out.is_verbose ? fields : 0;
  out << "{stx_mask=" << statx_fields(fields);
  if (out.is_verbose) out << ", stx_blksize=" << file->stx_blksize;
  out << ", stx_attributes=" << statx_attributes(file->stx_attributes);
  if (details & STATX_NLINK) out << ", stx_nlink=" << file->stx_nlink;
  if (details & STATX_UID) id(out << ", stx_uid=", file->stx_uid);
  if (details & STATX_GID) id(out << ", stx_gid=", file->stx_gid);
  if (fields & (STATX_TYPE | STATX_MODE)) node_mode(out << ", stx_mode=", file->stx_mode);
  if (details & STATX_INO) out << ", stx_ino=" << file->stx_ino;
  if (fields & STATX_SIZE) out << ", stx_size=" << file->stx_size;
  out.is_verbose ? write_statx_details(out, *file) : void(out << ", ...");
  out << '}';
}

void statfs_at(Decoder& out, uint64_t value) {
  const auto system = out.fetch<struct statfs>(value);
  if (!system) return;
  const auto ids = std::bit_cast<std::array<uint32_t, 2>>(system->f_fsid);
  out << "{f_type=" << file_systems(system->f_type) << ", f_bsize=" << system->f_bsize
      << ", f_blocks=" << system->f_blocks << ", f_bfree=" << system->f_bfree << ", f_bavail=" << system->f_bavail
      << ", f_files=" << system->f_files << ", f_ffree=" << system->f_ffree << ", f_fsid={val=[" << Hex{ids[0]} << ", "
      << Hex{ids[1]} << "]}, f_namelen=" << system->f_namelen << ", f_frsize=" << system->f_frsize;
  constexpr int has_flags = 0x20;  // ST_VALID
  if (system->f_flags & has_flags) out << ", f_flags=" << statfs_flags(system->f_flags);
  out << '}';
}

void entries_got(Decoder& out, uint64_t value) {
  const bool is_known_layout = out.syscall->is_native || out.syscall->name == "getdents64";
  const auto bytes = is_known_layout ? out.read_bytes(value, static_cast<size_t>(out.result)) : std::nullopt;
  if (!bytes) return address(out, value);
  Records entries(*bytes, 1);
  if (out.is_verbose) {
    Separator comma;
    out << '[';
    while (const auto entry = entries.next(&EntryHeader::size)) write_entry(out << comma(), entry->header, entry->body);
    out << ']';
  } else {
    size_t count = 0;
    while (entries.next(&EntryHeader::size)) ++count;
    out << Address(value) << " /* " << count << " entries */";
  }
}

void open_how_at(Decoder& out, uint64_t value) {
  if (out.next_argument() < sizeof(open_how)) return address(out, value);
  const auto how = out.fetch<open_how>(value);
  if (!how) return;
  static const Names all_flags(wide_flags, open_flags.unknown, open_flags.list, open_flags.field);
  out << "{flags=" << all_flags(how->flags);
  if (creates(how->flags) || how->mode != 0) out << ", mode=" << Octal{how->mode};
  out << ", resolve=" << resolve_flags(how->resolve);
  write_unknown_tail(out, value, sizeof *how, out.next_argument());
  out << '}';
}

void file_handle_got(Decoder& out, uint64_t value) {
  const auto handle = out.read<HandleHeader>(value);
  if (!handle) return out.has_returned ? void(out << '}') : address(out, value);
  if (out.waits_for_return()) return void(out << "{handle_bytes=" << (out.remembered = handle->size));
  if (handle->size != out.remembered) out << " => " << handle->size;
  if (!out.has_failed) write_handle(out, value, *handle);
  out << '}';
}

void file_handle_at(Decoder& out, uint64_t value) {
  if (const auto handle = out.fetch<HandleHeader>(value)) {
    write_handle(out << "{handle_bytes=" << handle->size, value, *handle);
    out << '}';
  }
}

void statx_flags(Decoder& out, uint64_t value) {
  constexpr uint32_t sync_bits = 0x6000;
  const uint32_t rest = static_cast<uint32_t>(value) & ~sync_bits;
  out << statx_syncs(value & sync_bits);
  if (rest != 0) write_more_flags(out, at_flags(rest));
}

void memfd_name(Decoder& out, uint64_t value) { write_short_string(out, value, 250); }

void memfd_options(Decoder& out, uint64_t value) {
  const uint32_t page_bits = static_cast<uint32_t>(value) >> 26, rest = value & ((1U << 26) - 1);
  if (page_bits == 0) return void(out << memfd_flags(value));
  out.spell(Hex{static_cast<uint32_t>(value)}, [&] {
    if (rest != 0) out << memfd_flags(rest) << '|';
    write_page_size(out, page_bits, "MFD_HUGE_SHIFT");
  });
}

void attribute_arguments(Decoder& out, uint64_t value) { write_attribute_arguments(out, value, false); }
void attribute_arguments_got(Decoder& out, uint64_t value) { write_attribute_arguments(out, value, true); }

void file_attributes_at(Decoder& out, uint64_t value) {
  write_sized_struct(out, value, out.next_argument(), size_of(file_attributes<false>), file_attributes<false>);
}

void file_attributes_got(Decoder& out, uint64_t value) {
  write_sized_struct(out, value, out.next_argument(), size_of(file_attributes<true>), file_attributes<true>);
}

void cache_range_at(Decoder& out, uint64_t value) { struct_at<cache_range>(out, value); }
void cache_state_at(Decoder& out, uint64_t value) { struct_at<cache_state>(out, value); }

void fanotify_options(Decoder& out, uint64_t value) {
  constexpr uint32_t class_bits = 0xc;
  const uint32_t rest = static_cast<uint32_t>(value) & ~class_bits;
  out << fanotify_classes(value & class_bits);
  if (rest != 0) out << '|' << fanotify_flags(rest);
}

void fanotify_folder(Decoder& out, uint64_t value) {
  static_cast<int>(value) == -1 ? void(out.spell(-1, "FAN_NOFD")) : at(out, value);
}

void attribute_value(Decoder& out, uint64_t value) { write_attribute(out, value, out.next_argument()); }

// With no room, these calls only give the size.
void attribute_got(Decoder& out, uint64_t value) {
  if (out.next_argument() == 0 && out.result != 0) return address(out, value);
  write_attribute(out, value, static_cast<uint64_t>(out.result));
}

void attribute_names_got(Decoder& out, uint64_t value) {
  out.next_argument() == 0 ? address(out, value) : name_got(out, value);
}

void moved_offset(Decoder& out, uint64_t value) {
  if (!out.read<uint64_t>(value)) return out.has_returned ? void() : address(out, value);
  if (out.waits_for_return()) return u64_at(out, value);
  if (!out.has_failed && out.result != 0) u64_at(out << " => ", value);
}

void fcntl_argument(Decoder& out, uint64_t value) { out.write(fcntl_type(static_cast<int>(out.registers[1])), value); }

void fcntl_result(Decoder& out, uint64_t value) {
  const auto explain = [&](std::string_view label, const Names& names) {
    (out << Hex{value}).begin_note() << label << names(value);
  };
  switch (static_cast<int>(out.registers[1])) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return fd(out, value);
    case F_GETFL: return write_abbreviated((out << Hex{value}).begin_note() << "flags ", open_flags, value);
    case F_GETLEASE: return explain("", lock_types);
    case F_GETOWN: return pid_or_group(out, value);
    case F_GETSIG: return signo_result(out, value);
    case F_GETFD: return value == 0 ? word(out, value) : explain("flags ", exec_flags);
    case F_GET_SEALS: return value == 0 ? word(out, value) : explain("seals ", seals);
    default: return word(out, value);
  }
}

}  // namespace binsmith::trace::type
