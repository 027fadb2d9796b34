#include "program/survey.h"

#include <array>
#include <map>

#include "base/text.h"

namespace binsmith::program {
namespace {

using isa::Flow;
using isa::Instruction;
using isa::Use;

Bytes bytes_of(const Image& image, Extent extent) { return image.bytes_from(extent.begin).substr(0, extent.size()); }

std::string_view stub_name(const Image& image, const isa::Isa& isa, std::vector<Instruction>& code) {
  const std::array<isa::Block, 1> blocks = {{{0, static_cast<uint32_t>(code.size())}}};
  isa.complete_addresses(code, blocks, 0, image.setting());
  for (const Instruction& instruction : code) {
    const Relocation* slot = instruction.use == Use::access ? image.relocation_at(instruction.target) : nullptr;
    if (slot != nullptr) return slot->symbol;
  }
  return "";
}

// Arm's compilers put literals and tables among the instructions. A linear pass steps over those that it has seen
// loaded.
class Pools {
 public:
  Pools(const Image& image, Extent code) : code_(image.machine().number == EM_ARM ? code : Extent()) {}

  void note(const Instruction& instruction) {
    if (instruction.use == Use::access && instruction.target > instruction.address &&
        code_.contains(instruction.target))
      ends_[instruction.target] = std::min(instruction.target + instruction.access_size, code_.end);
  }

  // For the end of an instruction that may not go on. Two bytes of padding may come first.
  Address after(Address at) const {
    for (auto pool = ends_.lower_bound(at); pool != ends_.end() && pool->first <= at + at % 4; ++pool)
      at = std::max(at, pool->second);
    return at;
  }

 private:
  Extent code_;
  std::map<Address, Address> ends_;
};

// Where the function at the front of `extent` ends: at the first jump or return that no branch goes past.
std::optional<Address> end_of_function(const Image& image, const isa::Isa& isa, Extent extent) {
  const Bytes code = bytes_of(image, extent);
  Pools pools(image, extent);
  constexpr Address usual_alignment = 16;
  Address furthest = extent.begin;
  bool has_indirect_jump = false;
  for (Address at = extent.begin; at < extent.end;) {
    at += isa.uneventful_size(clamped(code, at - extent.begin));
    const std::optional<Instruction> instruction = isa.decode(clamped(code, at - extent.begin), at);
    if (!instruction) return std::nullopt;
    pools.note(*instruction);
    at = instruction->flow == Flow::next || instruction->flow == Flow::branch ? instruction->end()
                                                                              : pools.after(instruction->end());
    const bool is_inner_jump = instruction->flow == Flow::branch ||
                               (instruction->flow == Flow::jump && instruction->target % usual_alignment != 0);
    if (is_inner_jump && extent.contains(instruction->target)) furthest = std::max(furthest, instruction->target);
    has_indirect_jump |= instruction->flow == Flow::indirect_jump;
    if (furthest >= at || (instruction->falls_through() && instruction->flow != Flow::call)) continue;

    const Address next = at + isa.padding_size(clamped(code, at - extent.begin));
    if (next == extent.end) return at;
    // The cases of a switch follow each other, with nothing that jumps to them.
    if (instruction->flow != Flow::call && (!has_indirect_jump || (next > at && next % usual_alignment == 0)))
      return at;
  }
  return std::nullopt;
}

}  // namespace

void survey(const Image& image, const isa::Isa& isa, Piece& piece) {
  piece.is_surveyed = true;
  piece.is_plain = !image.may_hold_absolute_addresses(piece.extent.begin) && image.is_exact();
  const Extent extent = piece.extent;
  Pools pools(image, extent);
  const Bytes code = bytes_of(image, extent);
  const size_t alignment = isa.alignment();
  thread_local std::vector<Operand> operands;
  operands.clear();
  Flow last = Flow::next;
  for (size_t offset = 0; offset < code.size();) {
    offset += isa.uneventful_size({code.data() + offset, code.size() - offset});
    const std::optional<Instruction> instruction =
        isa.decode({code.data() + offset, code.size() - offset}, extent.begin + offset);
    offset += instruction ? instruction->size : alignment;
    last = instruction ? instruction->flow : Flow::return_;
    if (last == Flow::next && instruction->use == Use::none) continue;

    if (instruction) pools.note(*instruction);
    if (last != Flow::next && last != Flow::branch) offset = pools.after(extent.begin + offset) - extent.begin;
    if (last > Flow::branch || offset + 32 > code.size())
      offset += isa.padding_size(clamped(code, offset)) / alignment * alignment;
    piece.may_return |= last == Flow::return_ || last == Flow::indirect_jump;
    piece.is_plain &= instruction && (last != Flow::indirect_jump || instruction->use != Use::none);
    if (!instruction || instruction->use == Use::none) continue;
    const bool is_jump = last == Flow::jump || last == Flow::branch;
    const bool is_inner = extent.contains(instruction->target);
    if (is_jump && is_inner) continue;
    piece.is_plain &= instruction->field_size != 0 && (!is_inner || instruction->target == extent.begin);
    if (is_jump) piece.exits.push_back({instruction->target, last == Flow::branch});
    operands.push_back({instruction->address + instruction->field_offset, instruction->target, instruction->field_size,
                        instruction->access_size, instruction->use, is_jump});
  }
  piece.operands = operands;
  // A call that ends a function does not return. Anything else runs on into the next.
  if (last == Flow::next || last == Flow::branch) piece.exits.push_back({extent.end, false});
}

bool survey_like(const Image& image, Piece& piece, const Image& other_image, const Piece& other) {
  const Bytes code = bytes_of(image, piece.extent);
  const Bytes model = bytes_of(other_image, other.extent);
  if (code.size() != model.size() || code.size() != piece.extent.size()) return false;
  const Address shift = piece.extent.begin - other.extent.begin;
  thread_local std::vector<Operand> operands;
  operands.clear();
  size_t done = 0;
  for (Operand operand : other.operands) {
    const size_t field = operand.field - other.extent.begin;
    if (operand.field_size == 0 || code.substr(done, field - done) != model.substr(done, field - done)) return false;
    done = field;
    const Address before = operand.target;
    operand.field += shift;
    operand.target += shift;
    // A field of any other width must be the same, which the next comparison sees to.
    if (operand.field_size == 4) {
      const auto distance = [&](Bytes bytes) {
        return static_cast<int32_t>(Reader(bytes.substr(field), "field").u32());
      };
      operand.target += static_cast<Address>(int64_t{distance(code)} - distance(model));
      done += 4;
    }
    const bool is_inner = piece.extent.contains(operand.target) || other.extent.contains(before);
    if (is_inner && operand.target != before + shift) return false;
    operands.push_back(operand);
  }
  if (code.substr(done) != model.substr(done)) return false;

  piece.is_surveyed = true;
  piece.may_return = other.may_return;
  piece.is_plain = other.is_plain;
  piece.operands = operands;
  piece.exits = other.exits;
  auto exit = piece.exits.begin();
  for (const Operand& operand : operands) {
    if (operand.is_jump) exit++->target = operand.target;
  }
  if (exit != piece.exits.end()) exit->target = piece.extent.end;
  return true;
}

void Piece::add_entries(std::vector<Address>& entries) const {
  for (const Operand& operand : operands) {
    const bool enters = operand.use == Use::address || (operand.use == Use::control && !operand.is_jump);
    if (enters && !extent.contains(operand.target)) entries.push_back(operand.target);
  }
}

std::vector<Piece> find_stubs(const Image& image, const isa::Isa& isa, const Region& region) {
  std::vector<Piece> stubs;
  std::vector<Instruction> code;
  for (Bytes rest = region.bytes; !rest.empty();) {
    if (code.empty()) rest.remove_prefix(isa.padding_size(rest));
    const std::optional<Instruction> instruction = isa.decode(rest, region.extent.end - rest.size());
    if (!instruction) break;
    code.push_back(*instruction);
    rest.remove_prefix(instruction->size);
    // x86-64's lazy stub goes on after its jump, by pushing its number.
    const bool goes_on = instruction->flow == Flow::indirect_jump && isa.alignment() == 1 && rest.starts_with('\x68');
    if (instruction->falls_through() || goes_on) continue;
    stubs.push_back({{code.front().address, instruction->end()}, stub_name(image, isa, code), true, true, true});
    code.clear();
  }
  return stubs;
}

std::vector<Piece> carve(const Image& image, Extent gap, std::span<const Address> entries, const Budget& clock) {
  const isa::Isa& isa = image.isa();
  std::vector<Piece> pieces;
  while (true) {
    clock.check_time();
    const auto next_entry = std::ranges::upper_bound(entries, gap.begin);
    Extent room{gap.begin, next_entry == entries.end() ? gap.end : std::min(*next_entry, gap.end)};
    if (!std::ranges::binary_search(entries, gap.begin)) room.begin += isa.padding_size(bytes_of(image, room));
    if (room.begin == gap.end) return pieces;
    // What does not decode as a whole function is data, up to the next known entry.
    const std::optional<Address> end = end_of_function(image, isa, room);
    if (end) pieces.push_back({{room.begin, *end}});
    gap.begin = end.value_or(room.end);
    if (gap.begin >= gap.end) return pieces;
  }
}

bool never_returns(std::string_view symbol) {
  constexpr auto names = std::to_array<std::string_view>({"abort",
                                                          "exit",
                                                          "_exit",
                                                          "_Exit",
                                                          "quick_exit",
                                                          "err",
                                                          "errx",
                                                          "verr",
                                                          "verrx",
                                                          "longjmp",
                                                          "_longjmp",
                                                          "siglongjmp",
                                                          "__longjmp_chk",
                                                          "pthread_exit",
                                                          "thrd_exit",
                                                          "__assert_fail",
                                                          "__assert_perror_fail",
                                                          "__stack_chk_fail",
                                                          "__chk_fail",
                                                          "__fortify_fail",
                                                          "__libc_start_main",
                                                          "__cxa_throw",
                                                          "__cxa_rethrow",
                                                          "__cxa_bad_cast",
                                                          "__cxa_bad_typeid",
                                                          "__cxa_call_unexpected",
                                                          "__cxa_throw_bad_array_new_length",
                                                          "_Unwind_Resume",
                                                          "_ZSt9terminatev"});
  if (symbol.starts_with("_ZSt") && contains(symbol.substr(0, 14), "__throw_")) return true;
  // AddressSanitizer's end in a return, yet compilers put unrelated code after a call to one.
  if (symbol.starts_with("__asan_report_") && (contains(symbol, "_load") || contains(symbol, "_store")))
    return !symbol.ends_with("_noabort");
  // These two handlers finish the check, and return if it passes.
  if (symbol.starts_with("__ubsan_handle_") && symbol.ends_with("_abort"))
    return !contains(symbol, "dynamic_type_cache_miss") && !contains(symbol, "function_type_mismatch");
  return symbol.size() <= 32 && std::ranges::find(names, symbol) != names.end();
}

}  // namespace binsmith::program
