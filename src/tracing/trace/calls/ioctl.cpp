// The requests that programs make of terminals and files. The kernel's termios is not the C library's.
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <net/if.h>

#include <bit>

#include "trace/calls/decoder.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

const Names input_modes = FLAGS("", IGNBRK, BRKINT, IGNPAR, PARMRK, INPCK, ISTRIP, INLCR, IGNCR, ICRNL, IUCLC, IXON,
                                IXANY, IXOFF, IMAXBEL, IUTF8);
const Names output_modes = FLAGS("", OPOST, OLCUC, ONLCR, OCRNL, ONOCR, ONLRET, OFILL, OFDEL);
const Names control_modes = FLAGS("", CSTOPB, CREAD, PARENB, PARODD, HUPCL, CLOCAL, CMSPAR, CRTSCTS);
const Names local_modes = FLAGS("", ISIG, ICANON, XCASE, ECHO, ECHOE, ECHOK, ECHONL, NOFLSH, IEXTEN, ECHOCTL, ECHOPRT,
                                ECHOKE, FLUSHO, PENDIN, TOSTOP, EXTPROC);
const Names speeds = CHOICE("B???", B0, B50, B75, B110, B134, B150, B200, B300, B600, B1200, B1800, B2400, B4800, B9600,
                            B19200, B38400, BOTHER, B57600, B115200, B230400, B460800, B500000, B576000, B921600,
                            B1000000, B1152000, B1500000, B2000000, B2500000, B3000000, B3500000, B4000000);
const Names character_sizes = CHOICE("", CS5, CS6, CS7, CS8);
const Names special_characters = CHOICE("", VINTR, VQUIT, VERASE, VKILL, VEOF, VTIME, VMIN, VSWTC, VSTART, VSTOP, VSUSP,
                                        VEOL, VREPRINT, VDISCARD, VWERASE, VLNEXT, VEOL2);
const Names flow_actions = CHOICE("TC???", TCOOFF, TCOON, TCIOFF, TCION);
const Names flushed_queues = CHOICE("TC???", TCIFLUSH, TCOFLUSH, TCIOFLUSH);
const Names directions = FLAGS("", _IOC_NONE, _IOC_READ, _IOC_WRITE);
const Names inode_flags = FLAGS(
    "FS_???_FL", FS_SECRM_FL, FS_UNRM_FL, FS_COMPR_FL, FS_SYNC_FL, FS_IMMUTABLE_FL, FS_APPEND_FL, FS_NODUMP_FL,
    FS_NOATIME_FL, FS_ENCRYPT_FL, FS_INDEX_FL, FS_JOURNAL_DATA_FL, FS_NOTAIL_FL, FS_DIRSYNC_FL, FS_TOPDIR_FL,
    FS_HUGE_FILE_FL, FS_EXTENT_FL, FS_VERITY_FL, FS_NOCOW_FL, FS_INLINE_DATA_FL, FS_PROJINHERIT_FL, FS_CASEFOLD_FL);

void write_delays(Decoder& out, tcflag_t modes) {
  constexpr auto delays = std::to_array<std::pair<std::string_view, tcflag_t>>(
      {{"NL", NLDLY}, {"CR", CRDLY}, {"TAB", TABDLY}, {"BS", BSDLY}, {"VT", VTDLY}, {"FF", FFDLY}});
  for (const auto& [name, mask] : delays) {
    const tcflag_t delay = modes & mask;
    (delay == XTABS ? out << "XTABS" : out << name << (delay >> std::countr_zero(mask))) << '|';
    modes &= ~mask;
  }
  if (modes != 0) out << output_modes(modes);
}

void termios_at(Decoder& out, uint64_t value) {
  const auto terminal = out.fetch<termios>(value);
  if (!terminal) return;
  // No flags at all are written as nothing.
  const auto write_modes = [&](const Names& names, tcflag_t modes) {
    if (modes != 0) out << names(modes);
  };
  out << "{c_iflag=";
  write_modes(input_modes, terminal->c_iflag);
  write_delays(out << ", c_oflag=", terminal->c_oflag);
  const tcflag_t control = terminal->c_cflag;
  out << ", c_cflag=" << speeds(control & CBAUD) << '|';
  if (control & CIBAUD) out << speeds((control & CIBAUD) >> IBSHIFT) << "<<IBSHIFT|";
  out << character_sizes(control & CSIZE) << '|';
  write_modes(control_modes, control & ~tcflag_t{CBAUD | CIBAUD | CSIZE});
  out << ", c_lflag=";
  write_modes(local_modes, terminal->c_lflag);
  if (!out.style.is_verbose) return void(out << ", ...}");

  out << ", c_line=";
  terminal->c_line == 0 ? out << "N_TTY" : out << Hex{terminal->c_line};
  Separator comma;
  out << ", c_cc=[";
  for (size_t i = 0; i < NCCS; ++i) out << comma() << '[' << special_characters(i) << "]=" << Hex{terminal->c_cc[i]};
  out << "]}";
}

void winsize_at(Decoder& out, uint64_t value) {
  if (const auto window = out.fetch<winsize>(value)) {
    out << "{ws_row=" << window->ws_row << ", ws_col=" << window->ws_col << ", ws_xpixel=" << window->ws_xpixel
        << ", ws_ypixel=" << window->ws_ypixel << '}';
  }
}

void clone_range_at(Decoder& out, uint64_t value) {
  if (const auto range = out.fetch<file_clone_range>(value)) {
    out << "{src_fd=" << Fd{static_cast<int>(range->src_fd)} << ", src_offset=" << range->src_offset
        << ", src_length=" << range->src_length << ", dest_offset=" << range->dest_offset << '}';
  }
}

void inode_flags_at(Decoder& out, uint64_t value) {
  if (const auto flags = out.fetch<uint32_t>(value)) out << '[' << inode_flags(*flags) << ']';
}

// Programs give the name and get the index, or the other way round.
void write_interface_request(Decoder& out, uint64_t address, bool gives_name) {
  const auto request = out.read<ifreq>(address);
  if (!request) return out.has_returned ? void() : void(out << Address(address));
  const auto write_field = [&](bool is_name) {
    is_name ? out << "ifr_name=" << Quote{until_null(request->ifr_name)}
            : out << "ifr_ifindex=" << request->ifr_ifindex;
  };
  if (out.waits_for_return()) {
    out << '{';
    return write_field(gives_name);
  }
  if (!out.has_failed) {
    out << ", ";
    write_field(!gives_name);
  }
  out << '}';
}

void index_request(Decoder& out, uint64_t value) { write_interface_request(out, value, true); }
void name_request(Decoder& out, uint64_t value) { write_interface_request(out, value, false); }

struct Request {
  uint32_t number;
  std::string_view name;
  Type argument;
  std::string_view namesake;  // Another driver's request of the same number, which strace also gives.
};

#define NAMED(request) request, #request

constexpr auto requests = std::to_array<Request>({
    {NAMED(TCGETS), filled(termios_at)},
    {NAMED(TCSETS), termios_at, "SNDCTL_TMR_START"},
    {NAMED(TCSETSW), termios_at, "SNDCTL_TMR_STOP"},
    {NAMED(TCSETSF), termios_at, "SNDCTL_TMR_CONTINUE"},
    {NAMED(TCGETS2), filled(termios_at)},
    {NAMED(TCSETS2), termios_at},
    {NAMED(TCSETSW2), termios_at},
    {NAMED(TCSETSF2), termios_at},
    {NAMED(TCSBRK), i32},
    {NAMED(TCSBRKP), i32},
    {NAMED(TCXONC), flow_actions},
    {NAMED(TCFLSH), flushed_queues},
    {NAMED(TIOCEXCL), unused},
    {NAMED(TIOCNXCL), unused},
    {NAMED(TIOCSCTTY), i32},
    {NAMED(TIOCNOTTY), unused},
    {NAMED(TIOCCONS), unused},
    {NAMED(TIOCGPGRP), filled(i32_at)},
    {NAMED(TIOCSPGRP), i32_at},
    {NAMED(TIOCGSID), filled(i32_at)},
    {NAMED(TIOCOUTQ), filled(i32_at)},
    {NAMED(TIOCGWINSZ), filled(winsize_at)},
    {NAMED(TIOCSWINSZ), winsize_at},
    {NAMED(TIOCGETD), filled(i32_at)},
    {NAMED(TIOCSETD), i32_at},
    {NAMED(TIOCPKT), i32_at},
    {NAMED(TIOCGPTN), filled(i32_at)},
    {NAMED(TIOCSPTLCK), i32_at},
    {NAMED(TIOCGPTPEER), hex},
    {NAMED(TIOCMGET), address},
    {NAMED(TIOCMSET), address},
    {NAMED(TIOCSTI), address},
    {NAMED(TIOCLINUX), address},
    {NAMED(FIONREAD), filled(i32_at)},
    {NAMED(FIONBIO), i32_at},
    {NAMED(FIOASYNC), i32_at},
    {NAMED(FIOCLEX), unused},
    {NAMED(FIONCLEX), unused},
    {NAMED(FICLONE), i32, "BTRFS_IOC_CLONE"},
    {NAMED(FICLONERANGE), clone_range_at, "BTRFS_IOC_CLONE_RANGE"},
    {NAMED(FIDEDUPERANGE), address, "BTRFS_IOC_FILE_EXTENT_SAME"},
    {NAMED(FIGETBSZ), address},
    {NAMED(FS_IOC_GETFLAGS), filled(inode_flags_at)},
    {NAMED(FS_IOC_SETFLAGS), inode_flags_at},
    {NAMED(FS_IOC_FIEMAP), address},
    {NAMED(FS_IOC_FSGETXATTR), address},
    {NAMED(BLKGETSIZE64), filled(u64_at)},
    {NAMED(BLKSSZGET), filled(i32_at)},
    {NAMED(SIOCATMARK), filled(i32_at)},
    {NAMED(SIOCGIFCONF), address},
    {NAMED(SIOCGIFNAME), name_request},
    {NAMED(SIOCGIFINDEX), index_request},
    {NAMED(SIOCGIFFLAGS), address},
    {NAMED(SIOCGIFADDR), address},
    {NAMED(SIOCGIFNETMASK), address},
    {NAMED(SIOCGIFHWADDR), address},
    {NAMED(SIOCGIFMTU), address},
    {NAMED(SIOCETHTOOL), address},
});

const Request* request_for(uint64_t value) {
  const auto found = std::ranges::find(requests, static_cast<uint32_t>(value), &Request::number);
  return found == requests.end() ? nullptr : &*found;
}

}  // namespace

void ioctl_request(Decoder& out, uint64_t value) {
  if (const Request* request = request_for(value)) {
    out << request->namesake << (request->namesake.empty() ? "" : " or ") << request->name;
  } else {
    out << "_IOC(" << directions(_IOC_DIR(value)) << ", " << Hex{_IOC_TYPE(value)} << ", " << Hex{_IOC_NR(value)}
        << ", " << Hex{_IOC_SIZE(value)} << ')';
  }
}

void ioctl_argument(Decoder& out, uint64_t value) {
  const Request* request = request_for(out.registers[1]);
  out.write(request ? request->argument : hex, value);
}

}  // namespace binsmith::trace::type
