#ifdef __x86_64__

#include <algorithm>
#include <bitset>

#include "isa/isa.h"
#include "trace/calls/records.h"
#include "trace/fast/site.h"

namespace binsmith::trace {
namespace {

using isa::Flow;
using isa::Instruction;

constexpr size_t long_jump_size = 5, short_jump_size = 2, longest_instruction = 15;
constexpr size_t most_copied = 24;

std::optional<Instruction> instruction_at(Bytes code, uint64_t at) { return isa::x86_64().decode(code.substr(at), at); }

// The instructions that lead up to `call`, as far back as they are certain.
//
// Code cannot be decoded backwards. But of any 15 bytes in a row, one starts an instruction. So we follow all 15, and
// once those that make sense have run into each other, what follows is the true sequence.
std::vector<Instruction> instructions_before(Bytes code, uint64_t call) {
  constexpr size_t window = 128;
  const uint64_t start = call - std::min<uint64_t>(call, window);
  std::bitset<window + longest_instruction> starts(start == 0 ? 1 : (1U << longest_instruction) - 1);
  std::vector<Instruction> certain;
  for (uint64_t at = start; at < call; ++at) {
    if (!starts[at - start]) continue;
    const bool is_certain = starts.count() == 1;
    starts.reset(at - start);
    const std::optional<Instruction> instruction = instruction_at(code, at);
    if (instruction) starts.set(instruction->end() - start);
    if (instruction && is_certain) certain.push_back(*instruction);
  }
  return !certain.empty() && certain.back().end() == call ? certain : std::vector<Instruction>();
}

// Its condition, if it is a jcc.
std::optional<char> condition_of(const Instruction& instruction) {
  const Bytes bytes = instruction.bytes();
  if (bytes.size() == 2 && (bytes[0] & 0xf0) == 0x70) return bytes[0] & 0x0f;
  if (bytes.size() == 6 && bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80) return bytes[1] & 0x0f;
  return {};
}

bool can_be_copied(const Instruction& instruction) {
  if (instruction.flow == Flow::branch) return condition_of(instruction).has_value();
  const bool is_landing_mark = instruction.bytes().starts_with("\xf3\x0f\x1e");
  return instruction.flow == Flow::next && instruction.use != isa::Use::control && !is_landing_mark &&
         instruction.bytes() != call_instruction && instruction.bytes() != "\xcd\x80";
}

size_t size_of_copy(const Instruction& instruction) { return instruction.flow == Flow::branch ? 6 : instruction.size; }

// What an assembler put between the end of a function or a jump and the next aligned place. Nothing runs it.
std::optional<uint64_t> padding_after(Bytes code, uint64_t jump, const std::vector<Site>& others) {
  for (uint64_t at = jump; at <= jump + short_jump_size + INT8_MAX;) {
    const std::optional<Instruction> instruction = instruction_at(code, at);
    if (!instruction) break;
    at = instruction->end();
    if (instruction->flow != Flow::return_ && instruction->flow != Flow::jump) continue;
    const Bytes rest = code.substr(at, 32);
    const uint64_t room = rest.starts_with('\xcc') ? std::min(rest.find_first_not_of('\xcc'), rest.size()) : -at % 16;
    if (room >= long_jump_size && at <= jump + short_jump_size + INT8_MAX && !rest.starts_with('\0') &&
        isa::x86_64().padding_size(rest.substr(0, room)) == room && std::ranges::count(others, at, &Site::detour) == 0)
      return at;
  }
  return {};
}

std::optional<uint64_t> number_set_by(Bytes bytes) {
  if (bytes.size() == 5 && bytes[0] == '\xb8') return load<uint32_t>(bytes.substr(1));
  if (bytes.size() == 7 && bytes.starts_with("\x48\xc7\xc0")) return load<uint32_t>(bytes.substr(3));
  return {};
}

std::vector<Instruction> copied_by(const Site& site) {
  std::vector<Instruction> copied;
  for (uint64_t at = site.jump; at < site.call; at = copied.back().end())
    copied.push_back(isa::x86_64().decode(Bytes(site.original).substr(at - site.jump), at).value());
  return copied;
}

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string long_jump(uint64_t from, uint64_t to) {
  return "\xe9" + bytes_of(static_cast<uint32_t>(to - from - long_jump_size));
}

}  // namespace

constinit const Bytes call_instruction = "\x0f\x05";
const uint64_t stub_distance = uint64_t{1} << 30;

// The nearer to the call, the fewer branches get around the jump.
std::optional<Site> plan_site(Bytes code, uint64_t call, const std::vector<Site>& others) {
  const std::vector<Instruction> before = instructions_before(code, call);
  size_t copied = 0;
  for (auto replaced = before.rbegin(); replaced != before.rend() && can_be_copied(*replaced); ++replaced) {
    copied += size_of_copy(*replaced);
    if (copied > most_copied) break;
    Site site{.jump = replaced->address, .call = call, .number = number_set_by(before.back().bytes())};
    site.original = code.substr(site.jump, call + call_instruction.size() - site.jump);
    if (replaced->size >= long_jump_size) return site;
    const auto padding = replaced->size >= short_jump_size ? padding_after(code, site.jump, others) : std::nullopt;
    if (!padding) continue;
    site.detour = *padding;
    site.padding = code.substr(site.detour, long_jump_size);
    return site;
  }
  return {};
}

std::string stub_for(const Site& site, uint64_t bias, uint64_t stub, uint64_t recorder_entry) {
  std::string code;
  bool is_in_reach = true;
  const auto aim = [&](size_t field, uint64_t target) {
    const auto distance = static_cast<int64_t>(target + bias - stub - code.size());
    // The margin is for the jump to the stub.
    is_in_reach = is_in_reach && std::abs(distance) < INT32_MAX - 1024;
    code.replace(field, 4, bytes_of(static_cast<int32_t>(distance)));
  };
  for (const Instruction& instruction : copied_by(site)) {
    const size_t start = code.size();
    if (const std::optional<char> condition = condition_of(instruction)) {
      code.append({'\x0f', static_cast<char>(0x80 | *condition)}).append(4, '\0');
      aim(start + 2, instruction.target);
    } else {
      code += instruction.bytes();
      if (instruction.use != isa::Use::none) aim(start + instruction.field_offset, instruction.target);
    }
  }
  code.append("\x4c\x8d\x1d").append(4, '\0');  // lea call(%rip), %r11
  aim(code.size() - 4, site.call);
  code.append("\x48\xb9").append(bytes_of(recorder_entry));  // movabs $entry, %rcx
  code.append("\xff\xe1");                                   // jmp *%rcx
  return is_in_reach ? code : "";
}

std::vector<Patch> patches_for(const Site& site, uint64_t bias, uint64_t stub) {
  const uint64_t jump = site.jump + bias, detour = site.detour + bias;
  if (site.detour == 0) return {{jump, site.original, long_jump(jump, stub) + site.original.substr(long_jump_size)}};
  const std::string short_jump = {'\xeb', static_cast<char>(detour - jump - short_jump_size)};
  return {{jump, site.original, short_jump + site.original.substr(short_jump_size)},
          {detour, site.padding, long_jump(detour, stub)}};
}

StubStep step_in_stub(const Site& site, uint64_t offset) {
  uint64_t start = 0;
  for (const Instruction& instruction : copied_by(site)) {
    if (offset == start) return {.place = instruction.address, .is_copy = true};
    start += size_of_copy(instruction);
  }
  return {.place = site.call};
}

}  // namespace binsmith::trace

#endif
