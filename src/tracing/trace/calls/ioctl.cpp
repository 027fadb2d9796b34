// The requests that programs make of terminals and files. The kernel's termios is not the C library's.
#include <asm/termbits.h>
#include <asm/termios.h>
#include <linux/fs.h>
#include <net/if.h>

#include <bit>
#include <unordered_map>

#include "base/text.h"
#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

void write_delays(Decoder& out, tcflag_t modes) {
  constexpr auto delays = std::to_array<std::pair<std::string_view, tcflag_t>>(
      {{"NL", NLDLY}, {"CR", CRDLY}, {"TAB", TABDLY}, {"BS", BSDLY}, {"VT", VTDLY}, {"FF", FFDLY}});
  for (const auto& [name, mask] : delays) {
    const tcflag_t delay = modes & mask;
    const std::string words =
        delay == XTABS ? "XTABS" : std::string(name) + std::to_string(delay >> std::countr_zero(mask));
    out.spell(Hex{delay}, words) << '|';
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
  if (!out.is_verbose) return void(out << ", ...}");

  out << ", c_line=" << disciplines(terminal->c_line);
  Separator comma;
  out << ", c_cc=[";
  for (size_t i = 0; i < NCCS; ++i) {
    write_abbreviated(out << comma() << '[', special_characters, i);
    out << "]=" << Hex{terminal->c_cc[i]};
  }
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

void typed_character(Decoder& out, uint64_t value) { out.buffer(value, 1); }

void range_at(Decoder& out, uint64_t value) {
  out.array<uint64_t>(value, 2, [&](uint64_t number) { out << number; });
}

constexpr auto trim_range = std::to_array<Member>({{"start", 8, hex}, {"len", 8}, {"minlen", 8}});
template <bool is_got>
constexpr auto inode_attributes = std::to_array<Member>({{"fsx_xflags", 4, extended_inode_flags},
                                                         {"fsx_extsize", 4},
                                                         {is_got ? "fsx_nextents" : "", 4},
                                                         {"fsx_projid", 4, hex},
                                                         {"fsx_cowextsize", 4}});

void hardware_sockaddr(Decoder& out, std::string_view bytes) {
  out << "{sa_family=" << hardware_types(load<uint16_t>(bytes)) << ", sa_data=";
  const std::string_view kind = hardware_types(load<uint16_t>(bytes)).name();
  const std::string_view data = bytes.substr(2);
  out.spell(Quote{data, true},
            [&] { hardware_address(out, has_word("ARPHRD_ETHER ARPHRD_LOOPBACK", kind) ? data.substr(0, 6) : data); });
  out << '}';
}

// The member of struct ifreq that a request gets or sets, by the end of the request's name.
constexpr auto interface_members = std::to_array<Case<Member>>({
    {"ADDR", {"ifr_addr", 16, sockaddr_part}},
    {"DSTADDR", {"ifr_dstaddr", 16, sockaddr_part}},
    {"BRDADDR", {"ifr_broadaddr", 16, sockaddr_part}},
    {"NETMASK", {"ifr_netmask", 16, sockaddr_part}},
    {"HWADDR", {"ifr_hwaddr", 16, hardware_sockaddr}},
    {"FLAGS", {"ifr_flags", 2, interface_flags}},
    {"METRIC", {"ifr_metric", 4, i32}},
    {"MTU", {"ifr_mtu", 4, i32}},
    {"TXQLEN", {"ifr_qlen", 4, i32}},
    {"INDEX", {"ifr_ifindex", 4, i32}},
    {"NAME", {"ifr_newname", 16, text_part}},
});

// Programs give an interface's name, and get or set one fact. SIOCGIFNAME alone goes from the index to the name.
void interface_request(Decoder& out, uint64_t value) {
  const std::string_view request = ioctl_requests(out.registers[1]).name();
  const bool gets = request.starts_with("SIOCG"), gets_name = request == "SIOCGIFNAME";
  const auto given = out.read<std::array<char, sizeof(ifreq)>>(value);
  if (!given) return out.has_returned ? void(out << '}') : address(out, value);
  const std::string_view bytes(given->data(), given->size());
  const auto* fact = case_for<Member>(interface_members, gets_name ? "INDEX" : request.substr(sizeof "SIOCGIF" - 1));
  const auto write_half = [&](bool is_name) {
    is_name ? text_part(out << "ifr_name=", bytes.substr(0, IFNAMSIZ))
            : write_members(out, bytes.substr(IFNAMSIZ), {fact, 1});
  };
  if (!out.has_returned) out << '{', write_half(!gets_name);
  if (gets && out.waits_for_return()) return;
  if (!out.has_failed) out << ", ", write_half(gets_name);
  out << '}';
}

void interface_list(Decoder& out, uint64_t value) {
  const auto list = out.read<ifconf>(value);
  if (!list) return out.has_returned ? void(out << '}') : address(out, value);
  const auto write_length = [&] {
    out << list->ifc_len;
    const bool is_whole = list->ifc_len > 0 && list->ifc_len % int{sizeof(ifreq)} == 0;
    if (is_whole) out << " /* " << list->ifc_len / int{sizeof(ifreq)} << " * sizeof(struct ifreq) */";
  };
  if (out.waits_for_return()) {
    out.remembered = static_cast<uint32_t>(list->ifc_len);
    out << "{ifc_len=";
    return write_length();
  }
  if (!out.has_failed && out.remembered != static_cast<uint32_t>(list->ifc_len)) out << " => ", write_length();
  out << ", ifc_buf=";
  if (out.has_failed) return void(out << Address(list->ifc_buf) << '}');
  using Entry = std::array<char, sizeof(ifreq)>;
  out.array<Entry>(Address(list->ifc_buf).value, static_cast<uint32_t>(list->ifc_len) / sizeof(Entry),
                   [&](const Entry& entry) {
                     text_part(out << "{ifr_name=", {entry.data(), IFNAMSIZ});
                     sockaddr_part(out << ", ifr_addr=", {entry.data() + IFNAMSIZ, sizeof(sockaddr)});
                     out << '}';
                   });
  out << '}';
}

constexpr auto request_cases = std::to_array<Case<Type>>({
    {"TCGETS TCGETS2 TIOCGLCKTRMIOS", filled(termios_at)},
    {"TCSETS TCSETSW TCSETSF TCSETS2 TCSETSW2 TCSETSF2 TIOCSLCKTRMIOS", termios_at},
    {"TCSBRK TCSBRKP TIOCSCTTY FICLONE", i32},
    {"TCXONC", flow_actions},
    {"TCFLSH", flushed_queues},
    {"TIOCEXCL TIOCNXCL TIOCNOTTY TIOCCONS TIOCSBRK TIOCCBRK TIOCVHANGUP FIOCLEX FIONCLEX FIFREEZE FITHAW BLKRRPART "
     "BLKFLSBUF LOOP_CLR_FD LOOP_SET_CAPACITY LOOP_CTL_GET_FREE NS_GET_USERNS NS_GET_PARENT NS_GET_NSTYPE "
     "RNDZAPENTCNT RNDCLEARPOOL RNDRESEEDCRNG",
     unused},
    {"TIOCGPGRP TIOCGSID", filled(group_at)},
    {"TIOCSPGRP", group_at},
    {"TIOCOUTQ TIOCGETD TIOCGPTN TIOCGPTLCK TIOCGEXCL TIOCGDEV TIOCGSOFTCAR FIONREAD FIOGETOWN SIOCGPGRP SIOCATMARK "
     "SIOCOUTQNSD "
     "BLKSSZGET BLKROGET BLKBSZGET BLKALIGNOFF RNDGETENTCNT",
     filled(i32_at)},
    {"TIOCSETD TIOCPKT TIOCSPTLCK TIOCSSOFTCAR FIONBIO FIOASYNC FIOSETOWN SIOCSPGRP BLKROSET BLKBSZSET RNDADDTOENTCNT",
     i32_at},
    {"BLKPBSZGET BLKIOMIN BLKIOOPT BLKDISCARDZEROES NS_GET_OWNER_UID", filled(u32_at)},
    {"BLKGETSIZE64 BLKGETSIZE BLKRAGET BLKGETDISKSEQ", filled(u64_at)},
    {"BLKDISCARD BLKSECDISCARD BLKZEROOUT", range_at},
    {"TIOCGWINSZ", filled(winsize_at)},
    {"TIOCSWINSZ", winsize_at},
    {"TIOCMGET", filled(named_at<modem_lines>)},
    {"TIOCMSET TIOCMBIS TIOCMBIC", named_at<modem_lines>},
    {"TIOCSTI", typed_character},
    {"LOOP_SET_FD LOOP_CHANGE_FD", fd},
    {"LOOP_CTL_ADD LOOP_CTL_REMOVE LOOP_SET_DIRECT_IO LOOP_SET_BLOCK_SIZE BLKRASET", size},
    {"FICLONERANGE", clone_range_at},
    {"FITRIM", struct_at<trim_range>},
    {"FS_IOC_GETFLAGS", filled(named_at<inode_flags>)},
    {"FS_IOC_SETFLAGS", named_at<inode_flags>},
    {"FS_IOC_FSGETXATTR", filled(struct_at<inode_attributes<true>>)},
    {"FS_IOC_FSSETXATTR", struct_at<inode_attributes<false>>},
    {"SIOCGIFCONF", interface_list},
    {"SIOCGIFNAME SIOCSIFNAME SIOCGIFINDEX SIOCGIFFLAGS SIOCSIFFLAGS SIOCGIFADDR SIOCSIFADDR SIOCGIFDSTADDR "
     "SIOCSIFDSTADDR "
     "SIOCGIFBRDADDR SIOCSIFBRDADDR SIOCGIFNETMASK SIOCSIFNETMASK SIOCGIFHWADDR SIOCSIFHWADDR SIOCGIFMETRIC "
     "SIOCSIFMETRIC "
     "SIOCGIFMTU SIOCSIFMTU SIOCGIFTXQLEN SIOCSIFTXQLEN",
     interface_request},
});

struct Request {
  std::string names;  // "SNDCTL_TMR_START or TCSETS"
  Type argument = hex;
};

// Null if it is unknown.
const Request* request_for(uint64_t value) {
  static const auto requests = [] {
    std::unordered_map<uint64_t, Request> all;
    for (const auto& [number, name] : ioctl_requests.entries()) {
      Request& request = all[number];
      request.names.append(request.names.empty() ? "" : " or ").append(name);
    }
    for (const auto& [names, argument] : request_cases) {
      for (const std::string_view name : split(names, " ")) {
        const auto entry = std::ranges::find(ioctl_requests.entries(), name, &Names::Entry::name);
        if (entry != ioctl_requests.entries().end()) all[entry->value].argument = argument;
      }
    }
    return all;
  }();
  const auto found = requests.find(static_cast<uint32_t>(value));
  return found == requests.end() ? nullptr : &found->second;
}

}  // namespace

void ioctl_request(Decoder& out, uint64_t value) {
  const auto number = static_cast<uint32_t>(value);
  out.spell(Hex{number}, [&] {
    if (const Request* request = request_for(number)) return void(out << request->names);
    out << "_IOC(" << directions(_IOC_DIR(number)) << ", " << Hex{_IOC_TYPE(number)} << ", " << Hex{_IOC_NR(number)}
        << ", " << Hex{_IOC_SIZE(number)} << ')';
  });
}

void ioctl_argument(Decoder& out, uint64_t value) {
  const Request* request = request_for(out.registers[1]);
  out.write(request ? request->argument : hex, value);
}

}  // namespace binsmith::trace::type
