// The bpf call. Its one structure is a union with an arm for each command, and comes with its size.
#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// Another member of the structure that is being written.
uint32_t bpf_member(const Decoder& call, size_t offset) {
  return offset < static_cast<uint32_t>(call.registers[2]) ? call.read<uint32_t>(call.registers[1] + offset).value_or(0)
                                                           : 0;
}

void bpf_instructions(Decoder& out, uint64_t value) { write_extended_program(out, value, bpf_member(out, 4)); }
void bpf_types(Decoder& out, uint64_t value) { out.buffer(value, bpf_member(out, 16)); }

void bpf_log(Decoder& out, uint64_t value) {
  const uint32_t room = bpf_member(out, 28);
  room == 0 ? out.buffer(value, 0) : write_short_string(out, value, room);
}

void bpf_program_ids(Decoder& out, uint64_t value) {
  if (out.has_failed) return address(out, value);
  out.array<uint32_t>(value, bpf_member(out, 24), [&](uint32_t program) { out << program; });
}

void kernel_version(Decoder& out, uint64_t value) {
  out.spell(Hex{value}, [&] {
    out << "KERNEL_VERSION(" << (value >> 16) << ", " << (value >> 8 & 0xff) << ", " << (value & 0xff) << ')';
  });
}

template <bool has_node>
constexpr auto map_creation = std::to_array<Member>({{"map_type", 4, bpf_map_types},
                                                     {"key_size", 4},
                                                     {"value_size", 4},
                                                     {"max_entries", 4},
                                                     {"map_flags", 4, bpf_map_flags},
                                                     {"inner_map_fd", 4, fd},
                                                     {has_node ? "numa_node" : "", 4},
                                                     {"map_name", 16, text_part},
                                                     {"map_ifindex", 4, interface},
                                                     {"btf_fd", 4, fd},
                                                     {"btf_key_type_id", 4},
                                                     {"btf_value_type_id", 4},
                                                     {"btf_vmlinux_value_type_id", 4},
                                                     {"map_extra", 8}});
constexpr auto map_lookup = std::to_array<Member>(
    {{"map_fd", 4, fd}, {"key", 8, address}, {"value", 8, address}, {"flags", 8, bpf_lookup_flags}});
constexpr auto map_update = std::to_array<Member>(
    {{"map_fd", 4, fd}, {"key", 8, address}, {"value", 8, address}, {"flags", 8, bpf_update_modes}});
constexpr auto map_step = std::to_array<Member>({{"map_fd", 4, fd}, {"key", 8, address}, {"next_key", 8, address}});
template <bool looks_up>
constexpr auto map_batch = std::to_array<Member>({{looks_up ? "in_batch" : "", 8, address},
                                                  {looks_up ? "out_batch" : "", 8, address},
                                                  {"keys", 8, address},
                                                  {"values", 8, address},
                                                  {"count", 4},
                                                  {"map_fd", 4, fd},
                                                  {"elem_flags", 8, bpf_lookup_flags},
                                                  {"flags", 8, hex}});
constexpr auto program_load = std::to_array<Member>({{"prog_type", 4, bpf_program_types},
                                                     {"insn_cnt", 4},
                                                     {"insns", 8, bpf_instructions},
                                                     {"license", 8, string},
                                                     {"log_level", 4},
                                                     {"log_size", 4},
                                                     {"log_buf", 8, bpf_log},
                                                     {"kern_version", 4, kernel_version},
                                                     {"prog_flags", 4, bpf_program_flags},
                                                     {"prog_name", 16, text_part},
                                                     {"prog_ifindex", 4, interface},
                                                     {"expected_attach_type", 4, bpf_attach_types},
                                                     {"prog_btf_fd", 4, fd},
                                                     {"func_info_rec_size", 4},
                                                     {"func_info", 8, address},
                                                     {"func_info_cnt", 4},
                                                     {"line_info_rec_size", 4},
                                                     {"line_info", 8, address},
                                                     {"line_info_cnt", 4},
                                                     {"attach_btf_id", 4},
                                                     {"attach_prog_fd", 4, fd},
                                                     {"fd_array", 8, address}});
constexpr auto pinned_object =
    std::to_array<Member>({{"pathname", 8, path}, {"bpf_fd", 4, fd}, {"file_flags", 4, bpf_file_flags}});
constexpr auto program_attachment = std::to_array<Member>({{"target_fd", 4, fd},
                                                           {"attach_bpf_fd", 4, fd},
                                                           {"attach_type", 4, bpf_attach_types},
                                                           {"attach_flags", 4, bpf_attach_flags},
                                                           {"replace_bpf_fd", 4, fd}});
constexpr auto program_detachment =
    std::to_array<Member>({{"target_fd", 4, fd}, {"", 4}, {"attach_type", 4, bpf_attach_types}});
constexpr auto program_test = std::to_array<Member>({{"prog_fd", 4, fd},
                                                     {"retval", 4},
                                                     {"data_size_in", 4},
                                                     {"data_size_out", 4},
                                                     {"data_in", 8, address},
                                                     {"data_out", 8, address},
                                                     {"repeat", 4},
                                                     {"duration", 4},
                                                     {"ctx_size_in", 4},
                                                     {"ctx_size_out", 4},
                                                     {"ctx_in", 8, address},
                                                     {"ctx_out", 8, address},
                                                     {"flags", 4, bpf_test_flags},
                                                     {"cpu", 4},
                                                     {"batch_size", 4}});
constexpr auto program_query = std::to_array<Member>({{"target_fd", 4, fd},
                                                      {"attach_type", 4, bpf_attach_types},
                                                      {"query_flags", 4, bpf_query_flags},
                                                      {"attach_flags", 4, bpf_attach_flags},
                                                      {"prog_ids", 8, bpf_program_ids},
                                                      {"prog_cnt", 4}});
constexpr auto next_id = std::to_array<Member>({{"start_id", 4}, {"next_id", 4}, {"open_flags", 4, bpf_file_flags}});
constexpr auto program_id = std::to_array<Member>({{"prog_id", 4}, {"next_id", 4}, {"open_flags", 4, bpf_file_flags}});
constexpr auto map_id = std::to_array<Member>({{"map_id", 4}, {"next_id", 4}, {"open_flags", 4, bpf_file_flags}});
constexpr auto types_id = std::to_array<Member>({{"btf_id", 4}});
constexpr auto link_id = std::to_array<Member>({{"link_id", 4}});
constexpr auto object_query = std::to_array<Member>({{"bpf_fd", 4, fd}, {"info_len", 4}, {"info", 8, address}});
constexpr auto raw_tracepoint = std::to_array<Member>({{"name", 8, string}, {"prog_fd", 4, fd}});
constexpr auto types_load = std::to_array<Member>(
    {{"btf", 8, bpf_types}, {"btf_log_buf", 8, address}, {"btf_size", 4}, {"btf_log_size", 4}, {"btf_log_level", 4}});
constexpr auto link_creation = std::to_array<Member>(
    {{"prog_fd", 4, fd}, {"target_fd", 4, fd}, {"attach_type", 4, bpf_attach_types}, {"flags", 4, hex}});
constexpr auto link_update = std::to_array<Member>(
    {{"link_fd", 4, fd}, {"new_prog_fd", 4, fd}, {"flags", 4, bpf_attach_flags}, if_set({"old_prog_fd", 4, fd})});
constexpr auto program_binding = std::to_array<Member>({{"prog_fd", 4, fd}, {"map_fd", 4, fd}, {"flags", 4, hex}});
constexpr auto iterator_creation = std::to_array<Member>({{"link_fd", 4, fd}, {"flags", 4, hex}});
constexpr auto token_creation = std::to_array<Member>({{"flags", 4, hex}, {"bpffs_fd", 4, fd}});

struct BpfArm {
  Members layout;
  std::string_view name;  // Many have none.
  size_t first_size = 0;  // What is written even if the size is less: the members that it had from the start.
  bool is_filled = false;
};

constexpr auto bpf_arms = std::to_array<Case<BpfArm>>({
    {"BPF_MAP_CREATE", {map_creation<false>, "", 16}},
    {"BPF_MAP_LOOKUP_ELEM BPF_MAP_LOOKUP_AND_DELETE_ELEM", {map_lookup, "", 24}},
    {"BPF_MAP_UPDATE_ELEM", {map_update, "", 32}},
    {"BPF_MAP_DELETE_ELEM", {Members(map_lookup).first(2), "", 16}},
    {"BPF_MAP_FREEZE", {Members(map_lookup).first(1)}},
    {"BPF_MAP_GET_NEXT_KEY", {map_step, "", 24}},
    {"BPF_MAP_LOOKUP_BATCH BPF_MAP_LOOKUP_AND_DELETE_BATCH", {map_batch<true>, "batch", 56}},
    {"BPF_MAP_UPDATE_BATCH BPF_MAP_DELETE_BATCH", {map_batch<false>, "batch", 56}},
    {"BPF_PROG_LOAD", {program_load, "", 24}},
    {"BPF_OBJ_PIN BPF_OBJ_GET", {pinned_object, "", 12}},
    {"BPF_PROG_ATTACH", {program_attachment, "", 16}},
    {"BPF_PROG_DETACH", {program_detachment, "", 12}},
    {"BPF_PROG_TEST_RUN", {program_test, "test", 40}},
    {"BPF_PROG_QUERY", {program_query, "query", 28, true}},
    {"BPF_PROG_GET_NEXT_ID BPF_MAP_GET_NEXT_ID BPF_BTF_GET_NEXT_ID BPF_LINK_GET_NEXT_ID", {next_id, "", 8, true}},
    {"BPF_PROG_GET_FD_BY_ID", {program_id, "", 8}},
    {"BPF_MAP_GET_FD_BY_ID", {map_id, "", 8}},
    {"BPF_BTF_GET_FD_BY_ID", {types_id}},
    {"BPF_LINK_GET_FD_BY_ID", {link_id}},
    {"BPF_OBJ_GET_INFO_BY_FD", {object_query, "info", 16}},
    {"BPF_RAW_TRACEPOINT_OPEN", {raw_tracepoint, "raw_tracepoint", 12}},
    {"BPF_BTF_LOAD", {types_load, "", 28}},
    {"BPF_LINK_CREATE", {link_creation, "link_create", 16}},
    {"BPF_LINK_UPDATE", {link_update, "link_update", 12}},
    {"BPF_LINK_DETACH", {Members(link_update).first(1), "link_detach"}},
    {"BPF_ITER_CREATE", {iterator_creation, "iter_create", 8}},
    {"BPF_PROG_BIND_MAP", {program_binding, "prog_bind_map", 12}},
    {"BPF_TOKEN_CREATE", {token_creation, "token_create", 8}},
});

}  // namespace

void bpf_attributes(Decoder& out, uint64_t value) {
  const std::string_view command = bpf_commands(out.registers[0]).name();
  const auto* arm = case_for<BpfArm>(bpf_arms, command);
  const auto given = static_cast<uint32_t>(out.next_argument());
  if (arm == nullptr || given == 0 || given > most_struct_bytes) return address(out, value);
  if (arm->is_filled && out.waits_for_return()) return;
  std::optional<std::string> copy = fetch_bytes(out, value, given);
  if (!copy) return;
  copy->resize(std::max(copy->size(), arm->first_size));

  constexpr uint32_t node_flag = 4;
  const bool has_node = command == "BPF_MAP_CREATE" && (bpf_member(out, 16) & node_flag) != 0;
  out << '{';
  arm->name.empty() ? write_members(out, *copy, has_node ? map_creation<true> : arm->layout)
                    : write_struct(out << arm->name << '=', *copy, arm->layout);
  const size_t known = std::min(size_of(arm->layout), copy->size());
  if (const std::string_view rest = std::string_view(*copy).substr(known); !is_all_zero(rest)) {
    out.is_verbose ? out << ", extra_data=" << Quote{rest, true} << " /* bytes " << known << ".." << given - 1 << " */"
                   : out << ", ...";
  }
  out << '}';
}

void bpf_result(Decoder& out, uint64_t value) {
  constexpr std::string_view makers =
      "BPF_MAP_CREATE BPF_PROG_LOAD BPF_OBJ_GET BPF_PROG_GET_FD_BY_ID BPF_MAP_GET_FD_BY_ID BPF_BTF_GET_FD_BY_ID "
      "BPF_LINK_GET_FD_BY_ID BPF_BTF_LOAD BPF_LINK_CREATE BPF_ITER_CREATE BPF_TOKEN_CREATE BPF_ENABLE_STATS";
  (has_word(makers, bpf_commands(out.registers[0]).name()) ? fd : size)(out, value);
}

}  // namespace binsmith::trace::type
