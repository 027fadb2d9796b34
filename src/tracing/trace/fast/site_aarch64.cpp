#ifdef __aarch64__

#include <array>

#include "isa/isa.h"
#include "trace/calls/records.h"
#include "trace/fast/site.h"

namespace binsmith::trace {
namespace {

constexpr uint64_t instruction_size = 4;

// The steps of a stub. runtime/recorder/aarch64.S knows where `declined`, `made` and `site_address` are.
enum StubWord : uint8_t {
  copy,
  park,
  load_entry,
  load_way_back,
  enter,
  declined,
  to_call,
  made,
  past_call,
  entry_address = 10,
  site_address = 12,
  stub_words = 14
};

// Between an exclusive load and its store nothing else may be stored, and a hint may mark a place to land on.
bool can_be_copied(const isa::Instruction& instruction) {
  const auto word = load<uint32_t>(instruction.bytes());
  const bool is_exclusive = (word & 0x3f000000) == 0x08000000;
  const bool is_branch_or_system = (word & 0x1c000000) == 0x14000000 && word != 0xd503201f;  // But for nop.
  return instruction.flow == isa::Flow::next && instruction.use == isa::Use::none && !is_exclusive &&
         !is_branch_or_system;
}

std::optional<uint32_t> branch(uint64_t from, uint64_t to) {
  const auto distance = static_cast<int64_t>(to - from);
  if (std::abs(distance) >= (1 << 27) - 1024) return {};
  return 0x14000000 | (static_cast<uint32_t>(distance >> 2) & 0x03ffffff);
}

}  // namespace

constinit const Bytes call_instruction("\x01\x00\x00\xd4", instruction_size);
const uint64_t stub_distance = uint64_t{32} << 20;

std::optional<Site> plan_site(Bytes code, uint64_t call, const std::vector<Site>& /*others*/) {
  if (call % instruction_size != 0 || call == 0) return {};
  const uint64_t jump = call - instruction_size;
  const std::optional<isa::Instruction> replaced = isa::aarch64().decode(code.substr(jump), jump);
  if (!replaced || !can_be_copied(*replaced)) return {};
  Site site{.jump = jump, .call = call, .original = std::string(code.substr(jump, 2 * instruction_size))};
  if (const auto word = load<uint32_t>(site.original); (word & 0x7fe0001f) == 0x52800008)  // movz x8, #number
    site.number = word >> 5 & 0xffff;
  return site;
}

std::string stub_for(const Site& site, uint64_t bias, uint64_t stub, uint64_t recorder_entry) {
  const uint64_t call = site.call + bias;
  const auto back = branch(stub + to_call * instruction_size, call);
  const auto on = branch(stub + past_call * instruction_size, call + instruction_size);
  if (!back || !on) return {};
  // Go keeps its frame pointer in the word below the stack.
  std::array<uint32_t, stub_words> words{};
  words[copy] = load<uint32_t>(site.original);
  words[park] = 0xa93e47f0;                                             // stp x16, x17, [sp, #-32]
  words[load_entry] = 0x58000010 | (entry_address - load_entry) << 5;   // ldr x16, entry_address
  words[load_way_back] = 0x10000011 | (declined - load_way_back) << 5;  // adr x17, declined
  words[enter] = 0xd61f0200;                                            // br x16
  words[declined] = words[made] = 0xa97e47f0;                           // ldp x16, x17, [sp, #-32]
  words[to_call] = *back;
  words[past_call] = *on;
  std::memcpy(&words[entry_address], &recorder_entry, sizeof recorder_entry);
  std::memcpy(&words[site_address], &call, sizeof call);
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

std::vector<Patch> patches_for(const Site& site, uint64_t bias, uint64_t stub) {
  const uint32_t jump = branch(site.jump + bias, stub).value_or(load<uint32_t>(site.original));
  return {{site.jump + bias, site.original,
           std::string(reinterpret_cast<const char*>(&jump), sizeof jump).append(call_instruction)}};
}

StubStep step_in_stub(const Site& site, uint64_t offset) {
  const uint64_t word = offset / instruction_size;
  if (word == copy) return {.place = site.jump, .is_copy = true};
  return {.place = site.call,
          .is_parked = word != park && word != to_call && word != past_call,
          .is_past_call = word >= made};
}

}  // namespace binsmith::trace

#endif
