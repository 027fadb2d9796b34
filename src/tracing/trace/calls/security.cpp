// Keys, Landlock and the other security modules.
#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// Its null is not shown.
void key_text_got(Decoder& out, uint64_t value) {
  const uint64_t count = std::min(static_cast<uint64_t>(out.result), out.next_argument());
  out.buffer(value, count - (count > 0 && out.read<char>(value + count - 1) == '\0'));
}

constexpr auto key_exchange =
    std::to_array<Member>({{"private", 4, keyrings}, {"prime", 4, keyrings}, {"base", 4, keyrings}});

constexpr auto keyctl_cases = std::to_array<Case<Rest>>({
    {"KEYCTL_GET_KEYRING_ID", {keyrings, i32}},
    {"KEYCTL_JOIN_SESSION_KEYRING", {string}},
    {"KEYCTL_UPDATE", {keyrings, bytes, size}},
    {"KEYCTL_REVOKE KEYCTL_CLEAR KEYCTL_INVALIDATE KEYCTL_ASSUME_AUTHORITY", {keyrings}},
    {"KEYCTL_LINK KEYCTL_UNLINK", {keyrings, keyrings}},
    {"KEYCTL_READ", {keyrings, filled(bytes_got), size}},
    {"KEYCTL_DESCRIBE KEYCTL_GET_SECURITY", {keyrings, filled(key_text_got), size}},
    {"KEYCTL_SEARCH", {keyrings, string, string, keyrings}},
    {"KEYCTL_CHOWN", {keyrings, id, id}},
    {"KEYCTL_SETPERM", {keyrings, key_permissions}},
    {"KEYCTL_INSTANTIATE", {keyrings, bytes, size, keyrings}},
    {"KEYCTL_INSTANTIATE_IOV", {keyrings, vectors, size, keyrings}},
    {"KEYCTL_NEGATE", {keyrings, u32, keyrings}},
    {"KEYCTL_REJECT", {keyrings, u32, error_code, keyrings}},
    {"KEYCTL_SET_REQKEY_KEYRING", {key_defaults}},
    {"KEYCTL_SET_TIMEOUT", {keyrings, u32}},
    {"KEYCTL_SESSION_TO_PARENT", {}},
    {"KEYCTL_GET_PERSISTENT", {id, keyrings}},
    {"KEYCTL_DH_COMPUTE", {struct_at<key_exchange>, filled(bytes_got), size, address}},
    {"KEYCTL_RESTRICT_KEYRING", {keyrings, string, string}},
    {"KEYCTL_MOVE", {keyrings, keyrings, keyrings, key_move_flags}},
    {"KEYCTL_PKEY_QUERY", {keyrings, hex, string, address}},
    {"KEYCTL_PKEY_ENCRYPT KEYCTL_PKEY_DECRYPT KEYCTL_PKEY_SIGN KEYCTL_PKEY_VERIFY",
     {address, string, address, address}},
    {"KEYCTL_CAPABILITIES", {address, size}},
});

constexpr auto ruleset_members = std::to_array<Member>({{"handled_access_fs", 8, landlock_file_rights},
                                                        {"handled_access_net", 8, landlock_network_rights},
                                                        {"scoped", 8, landlock_scopes}});
constexpr auto path_rule = std::to_array<Member>({{"allowed_access", 8, landlock_file_rights}, {"parent_fd", 4, fd}});
constexpr auto port_rule = std::to_array<Member>({{"allowed_access", 8, landlock_network_rights}, {"port", 8}});

}  // namespace

void keyctl_arguments(Decoder& out, uint64_t) {
  write_case(out, keyctl_cases, key_operations(out.registers[0]), {hex, hex, hex, hex});
}

void ruleset_at(Decoder& out, uint64_t value) {
  const uint64_t given = out.next_argument(), known = size_of(ruleset_members);
  if (given < sizeof(uint64_t)) return address(out, value);
  if (const auto copy = fetch_bytes(out, value, std::min(given, known))) {
    write_members(out << '{', *copy, ruleset_members);
    out << (given > known ? ", ...}" : "}");
  }
}

// With flags, the call only asks what the kernel supports.
void ruleset_result(Decoder& out, uint64_t value) { (static_cast<int>(out.registers[2]) == 0 ? fd : size)(out, value); }

void landlock_rule_at(Decoder& out, uint64_t value) {
  const std::string_view kind = landlock_rules(out.registers[1]).name();
  if (kind == "LANDLOCK_RULE_PATH_BENEATH") return struct_at<path_rule>(out, value);
  kind == "LANDLOCK_RULE_NET_PORT" ? struct_at<port_rule>(out, value) : address(out, value);
}

// With the next argument, which points to the size: the room before the call, and what was needed after.
void modules_got(Decoder& out, uint64_t value) {
  const auto room = out.read<int>(out.next_argument());
  if (out.waits_for_return()) return void(out.remembered = static_cast<uint32_t>(room.value_or(0)));
  if (out.has_failed || out.syscall->name != "lsm_list_modules") {
    address(out, value);
  } else {
    out.array<uint64_t>(value, static_cast<uint64_t>(out.result), [&](uint64_t module) { out << lsm_ids(module); });
  }
  room ? write_changed_size(out << ", ", static_cast<int>(out.remembered), *room)
       : address(out << ", ", out.next_argument());
}

}  // namespace binsmith::trace::type
