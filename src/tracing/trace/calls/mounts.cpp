// Mounts, swap and quotas.
#include <sys/mount.h>

#include <climits>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// The kernel ignores the type and the options when a mount is only being moved or changed, so they may be anything.
constexpr uint64_t changes_to_a_mount = MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE;

// Flags once had to carry this mark, which the kernel now takes off.
bool has_old_mark(uint64_t given) { return (given & MS_MGC_MSK) == MS_MGC_VAL; }
uint64_t without_old_mark(uint64_t given) { return has_old_mark(given) ? given & ~uint64_t{MS_MGC_MSK} : given; }

void setting_text(Decoder& out, uint64_t value) { write_short_string(out, value, 256); }

void setting_bytes(Decoder& out, uint64_t value) {
  constexpr uint32_t most = 1 << 20;
  const auto count = static_cast<uint32_t>(out.next_argument());
  count <= most ? out.buffer(value, count, true) : address(out, value);
}

constexpr auto fsconfig_cases = std::to_array<Case<Rest>>({
    {"FSCONFIG_SET_FLAG", {setting_text, address, i32}},
    {"FSCONFIG_SET_STRING", {setting_text, setting_text, i32}},
    {"FSCONFIG_SET_BINARY", {setting_text, setting_bytes, i32}},
    {"FSCONFIG_SET_PATH FSCONFIG_SET_PATH_EMPTY", {setting_text, path, at}},
    {"FSCONFIG_SET_FD", {setting_text, address, fd}},
});

template <bool is_listing>
constexpr auto mount_request = std::to_array<Member>({{"size", 4},
                                                      {"mnt_ns_fd", 4, fd},
                                                      {"mnt_id", 8, hex},
                                                      {"param", 8, is_listing ? Type(hex) : statmount_fields},
                                                      {"mnt_ns_id", 8, hex}});
constexpr auto namespace_request = std::to_array<Member>({{"size", 4},
                                                          if_set({"spare", 4, hex}),
                                                          {"ns_id", 8, hex},
                                                          {"ns_type", 4, namespaces},
                                                          if_set({"spare2", 4, hex}),
                                                          {"user_ns_id", 8, hex}});

// For a structure whose first member is its size.
void write_request(Decoder& out, uint64_t address, Members layout) {
  const auto size = out.fetch<uint32_t>(address);
  if (size) write_sized_struct(out, address, std::max<uint32_t>(*size, sizeof *size), 0, layout);
}

// A member of what statmount gives, which is there if the mask has `bit`. A string is an offset from the fixed part's
// end.
struct MountFact {
  uint64_t bit;
  size_t offset;
  Member member;
  bool is_string = false;
};

constexpr auto mount_facts = std::to_array<MountFact>({
    {0, 0, {"size", 4}},
    {0x80, 4, {"mnt_opts", 4}, true},
    {0, 8, {"mask", 8, statmount_fields}},
    {0x1, 16, {"sb_dev_major", 4}},
    {0x1, 20, {"sb_dev_minor", 4}},
    {0x1, 24, {"sb_magic", 8, file_systems}},
    {0x1, 32, {"sb_flags", 4, mount_flags}},
    {0x20, 36, {"fs_type", 4}, true},
    {0x2, 40, {"mnt_id", 8, hex}},
    {0x2, 48, {"mnt_parent_id", 8, hex}},
    {0x2, 56, {"mnt_id_old", 4, hex}},
    {0x2, 60, {"mnt_parent_id_old", 4, hex}},
    {0x2, 64, {"mnt_attr", 8, changed_mount_attributes}},
    {0x2, 72, {"mnt_propagation", 8, mount_flags}},
    {0x2, 80, {"mnt_peer_group", 8, hex}},
    {0x2, 88, {"mnt_master", 8, hex}},
    {0x4, 96, {"propagate_from", 8, hex}},
    {0x8, 104, {"mnt_root", 4}, true},
    {0x10, 108, {"mnt_point", 4}, true},
    {0x40, 112, {"mnt_ns_id", 8, hex}},
    {0x100, 120, {"fs_subtype", 4}, true},
    {0x200, 124, {"sb_source", 4}, true},
});

constexpr auto quota_cases = std::to_array<Case<Rest>>({
    {"Q_SYNC Q_QUOTAOFF Q_XQUOTASYNC", {}},
    {"Q_QUOTAON", {u32, path}},
    {"Q_GETFMT Q_GETINFO Q_SETINFO Q_XGETQSTAT Q_XGETQSTATV Q_XQUOTAON Q_XQUOTAOFF Q_XQUOTARM", {unused, address}},
});

}  // namespace

void mount_type(Decoder& out, uint64_t value) {
  without_old_mark(out.registers[3]) & (changes_to_a_mount | MS_REMOUNT) ? address(out, value) : string(out, value);
}

void mount_options(Decoder& out, uint64_t value) {
  without_old_mark(out.registers[3]) & changes_to_a_mount ? address(out, value) : string(out, value);
}

void mount_mode(Decoder& out, uint64_t value) {
  if (!has_old_mark(value)) return void(out << mount_flags(value));
  out.spell(Hex{MS_MGC_VAL}, "MS_MGC_VAL");
  if (without_old_mark(value) != 0) out << '|' << mount_flags(without_old_mark(value));
}

void mount_attributes_at(Decoder& out, uint64_t value) {
  using Words = std::array<uint64_t, 4>;
  constexpr uint64_t maps_ids = 0x100000;
  if (out.next_argument() < sizeof(Words)) return address(out, value);
  const auto given = out.fetch<Words>(value);
  if (!given) return;
  const auto [set, cleared, propagation, users] = *given;
  out << "{attr_set=" << changed_mount_attributes(set) << ", attr_clr=" << changed_mount_attributes(cleared)
      << ", propagation=" << propagations(propagation) << ", userns_fd=";
  (users <= INT_MAX && ((set | cleared) & maps_ids) ? fd : size)(out, users);
  write_unknown_tail(out, value, sizeof(Words), out.next_argument());
  out << '}';
}

void fsconfig_arguments(Decoder& out, uint64_t) {
  write_case(out, fsconfig_cases, fsconfig_commands(out.registers[1]), {address, address, i32});
}

void mount_request_at(Decoder& out, uint64_t value) {
  write_request(out, value, out.syscall->name == "listmount" ? mount_request<true> : mount_request<false>);
}

void namespace_request_at(Decoder& out, uint64_t value) { write_request(out, value, namespace_request); }

void mount_state_at(Decoder& out, uint64_t value) {
  constexpr uint64_t fixed_size = 512;
  const auto copy = fetch_bytes(out, value, std::min(out.next_argument(), fixed_size));
  if (!copy) return;
  const auto number_at = [&](size_t offset, size_t width) {
    return load<uint64_t>(std::string_view(*copy).substr(std::min(offset, copy->size()), width));
  };
  Separator comma;
  out << '{';
  for (const auto& [bit, offset, member, is_string] : mount_facts) {
    if (offset >= copy->size() || (bit & ~number_at(8, 8)) != 0) continue;
    const uint64_t number = number_at(offset, member.width);
    out << comma() << member.name << '=';
    is_string ? string(out, value + fixed_size + number) : out.write(member.type, number);
  }
  out << '}';
}

void ids_got(Decoder& out, uint64_t value) {
  out.array<uint64_t>(value, static_cast<uint64_t>(out.result), [&](uint64_t number) { out << Hex{number}; });
}

// The low bits are a priority.
void swap_options(Decoder& out, uint64_t value) {
  constexpr uint32_t priority_bits = 0x7fff;
  const uint32_t rest = static_cast<uint32_t>(value) & ~priority_bits;
  if (rest != 0) out << swap_flags(rest) << '|';
  out << (value & priority_bits);
}

void quota_command(Decoder& out, uint64_t value) {
  const auto given = static_cast<uint32_t>(value);
  out.spell(given, [&] { out << "QCMD(" << quota_commands(given >> 8) << ", " << quota_kinds(given & 0xff) << ')'; });
}

void quota_arguments(Decoder& out, uint64_t) {
  const auto command = static_cast<uint32_t>(out.registers[out.syscall->name == "quotactl" ? 0 : 1]);
  write_case(out, quota_cases, quota_commands(command >> 8), {id, address});
}

}  // namespace binsmith::trace::type
