// Some programs read their own instructions: to check a hash of them, to copy a template of a trampoline, or to find
// arguments that stand after a call. A jump written over such code changes what they compute.
//
// Taking a function's address is no sign of that, as every callback's is taken. So we follow the address from the
// instruction that takes it, through registers, stack slots and direct calls, until it is loaded from or lost. That is
// usually two or three instructions, since most are stored into an object at once.
//
// This only ever makes us leave more code alone, so a rough model of instructions is enough. Tables do not depend on
// it: they are safe because nothing proves them to be code.
#include "rewrite/safety/reads.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "isa/semantics.h"
#include "program/image.h"

namespace binsmith::rewrite {
namespace {

using isa::Flow;
using isa::Instruction;
using isa::Operation;
using isa::Place;
using program::Extent;

// The C library's and common hashes' functions that read through an argument, or prepare a write, with a bit for each
// such argument.
constexpr auto readers = std::to_array<std::pair<std::string_view, unsigned>>({
    {"memcpy", 3},
    {"memmove", 3},
    {"mempcpy", 3},
    {"__memcpy_chk", 3},
    {"__memmove_chk", 3},
    {"memcmp", 3},
    {"bcmp", 3},
    {"memchr", 1},
    {"memmem", 1},
    {"fwrite", 1},
    {"write", 2},
    {"crc32", 2},
    {"adler32", 2},
    {"MD5", 1},
    {"SHA1", 1},
    {"SHA256", 1},
    {"SHA512", 1},
    {"EVP_Digest", 1},
    {"EVP_DigestUpdate", 2},
    {"mprotect", 1},
});

struct Value {
  enum class Kind : uint8_t { unknown, address, length, frame };

  Kind kind = Kind::unknown;
  bool is_followed = false;  // It comes from the address that we follow.
  Address base = 0;          // Of a length, where it starts. Of a frame, the register that first pointed into it.
  int64_t offset = 0;

  Address sum() const { return base + static_cast<Address>(offset); }
};

// What one path through the code holds.
struct Path {
  Address at = 0;
  unsigned depth = 0;  // Of calls.
  std::array<Value, isa::no_register + 1> registers{};
  std::map<std::pair<Address, int64_t>, Value> slots;
  std::shared_ptr<const Path> caller;  // As it will be after the call.

  bool is_in_register() const {
    return std::ranges::any_of(std::span(registers).first(isa::flags_register), &Value::is_followed);
  }
  bool has_lost_it() const {
    return !is_in_register() && std::ranges::none_of(slots, [](const auto& slot) { return slot.second.is_followed; });
  }
};

class Follower {
 public:
  Follower(const program::Program& program, Reads& out)
      : program_(program),
        image_(program.image()),
        semantics_(isa::semantics_of(image_.machine())),
        convention_(semantics_.convention()),
        out_(out) {}

  void follow_from(const Instruction& taker, Address address) {
    Path path = path_at(taker.address, 0);
    taken_ = {Value::Kind::address, true, address};
    if (taker.flow != Flow::next || !step(path)) return;
    taken_.reset();
    run(std::move(path), 512);
  }

  // Returns whether the function went back to another place than the one that it was given.
  bool follow_return_address(Address function) {
    Path path = path_at(function, 0);
    write(path, convention_.return_address, {Value::Kind::address, true});
    is_return_address_ = true;
    run(std::move(path), 12);
    return returns_elsewhere_;
  }

 private:
  Path path_at(Address address, unsigned depth) const {
    Path path{address, depth};
    for (const isa::Register pointer : {convention_.stack_pointer, convention_.frame_pointer})
      path.registers[pointer] = {Value::Kind::frame, false, pointer};
    return path;
  }

  void run(Path first, unsigned steps) {
    steps_left_ = steps;
    for (pending_ = {std::move(first)}; !pending_.empty();) {
      Path path = std::move(pending_.back());
      pending_.pop_back();
      // Twice round a loop shows how far a pointer steps.
      while (steps_left_ > 0 && !path.has_lost_it() && ++visits_[{path.at, path.caller ? path.caller->at : 0}] <= 2 &&
             step(path))
        --steps_left_;
    }
  }

  // Returns whether the path goes on.
  bool step(Path& path) {
    const std::optional<Instruction> instruction = program_.isa().decode(image_.bytes_from(path.at), path.at);
    if (!instruction) return false;
    holds_addresses_ = instruction->use != isa::Use::none || image_.has_fixed_address();
    effects_.clear();
    semantics_.add_effects(*instruction, effects_);
    for (const isa::Effect& effect : effects_) apply(path, effect);
    path.at = instruction->end();
    switch (instruction->flow) {
      case Flow::next: return true;
      case Flow::call:
      case Flow::indirect_call: return call(path, *instruction);
      case Flow::branch: pending_.emplace_back(path).at = instruction->target; return true;
      case Flow::jump:
        path.at = instruction->target;
        read_arguments(path, *instruction);
        return true;
      case Flow::return_: return come_back(path);
      default: read_arguments(path, *instruction); return false;
    }
  }

  // The caller goes on by itself, so this is only for a function that returns the address.
  bool come_back(Path& path) {
    leave_for(read(path, convention_.return_address, 8));
    const Value result = path.registers[convention_.result];
    if (!path.caller || !result.is_followed) return false;
    path = *std::exchange(path.caller, {});
    path.registers[convention_.result] = result;
    return true;
  }

  void leave_for(const Value& target) {
    returns_elsewhere_ |= is_return_address_ && target.is_followed && target.offset != 0;
  }

  bool call(Path& path, const Instruction& instruction) {
    if (is_return_address_) return false;
    read_arguments(path, instruction);
    Path callee = path_at(instruction.target, path.depth + 1);
    for (const isa::Register argument : convention_.arguments) {
      if (path.registers[argument].kind != Value::Kind::frame) callee.registers[argument] = path.registers[argument];
    }
    for (isa::Register number = 0; number < isa::flags_register; ++number) {
      if ((convention_.kept_by_calls >> number & 1) == 0) path.registers[number] = {};
    }
    const program::Function* function =
        instruction.flow == Flow::call ? program_.function_at(instruction.target) : nullptr;
    const bool returns = function == nullptr || function->returns;
    if (function == nullptr || function->is_stub || path.depth == 3 || !callee.is_in_register()) return returns;
    // The callee comes first, as the rest of the caller can use up our steps.
    callee.caller = std::make_shared<const Path>(path);
    if (returns) pending_.push_back(std::move(path));
    path = std::move(callee);
    return true;
  }

  // We cannot see into another library. But a function that is given a start and a length reads them.
  void read_arguments(const Path& path, const Instruction& transfer) {
    const auto argument = [&](size_t index) { return path.registers[convention_.arguments[index]]; };
    for (size_t index = 0; index + 1 < convention_.arguments.size(); ++index) {
      const Value start = argument(index);
      const Value next = argument(index + 1);
      if (start.kind != Value::Kind::address) continue;
      if (next.kind == Value::Kind::length && next.base == start.base) note_read(start, 1);
      if (!start.is_followed || transfer.use == isa::Use::none) continue;
      const auto* reader = std::ranges::find(readers, program_.place_of(transfer.target).name,
                                             &std::pair<std::string_view, unsigned>::first);
      if (reader != readers.end() && (reader->second >> index & 1) != 0) note_read(start, 1);
    }
  }

  // A read that starts before the address is of something kept there, as a sanitizer keeps a function's type.
  void note_read(const Value& address, uint8_t size) {
    const Address end = address.sum() + std::max<uint8_t>(size, 1);
    out_.reads.push_back({address.base, {address.sum(), address.offset < 0 ? std::min(end, address.base) : end}});
  }

  // The sum that a place names, without loading from it.
  Value sum_of(const Path& path, const Place& place) const {
    if (place.kind == Place::Kind::unknown) return {};
    if (place.base == isa::no_register && place.index == isa::no_register)
      return holds_addresses_ ? Value{Value::Kind::address, false, static_cast<Address>(place.number)} : Value();
    const Value& index = path.registers[place.index];
    Value sum = index.is_followed && place.scale == 1 ? index : path.registers[place.base];
    if (sum.kind == Value::Kind::frame && place.index != isa::no_register) return {};
    return moved(sum, static_cast<uint64_t>(place.number));
  }

  static Value moved(Value value, uint64_t distance) {
    value.offset = static_cast<int64_t>(static_cast<uint64_t>(value.offset) + distance);
    return value;
  }

  Value read(const Path& path, const Place& place, uint8_t size) {
    const Value sum = sum_of(path, place);
    if (place.kind != Place::Kind::memory) return sum;
    if (sum.kind == Value::Kind::frame) {
      const auto slot = path.slots.find({sum.base, sum.offset});
      return slot != path.slots.end() ? slot->second : Value();
    }
    if (sum.kind != Value::Kind::address) return {};
    if (sum.is_followed) note_read(sum, size);
    const std::optional<Address> pointer = sum.is_followed ? std::nullopt : image_.pointer_at(sum.sum());
    return pointer ? Value{Value::Kind::address, false, *pointer} : Value();
  }

  void write(Path& path, const Place& place, const Value& value) {
    if (place.kind == Place::Kind::value && place.base != isa::no_register) path.registers[place.base] = value;
    if (place.kind != Place::Kind::memory) return;
    const Value sum = sum_of(path, place);
    if (sum.kind == Value::Kind::address && sum.is_followed) note_read(sum, 1);
    if (sum.kind != Value::Kind::frame) return;
    path.slots.erase({sum.base, sum.offset});
    if (value.kind != Value::Kind::unknown) path.slots[{sum.base, sum.offset}] = value;
  }

  static bool is_number(const Place& place) {
    return place.kind == Place::Kind::value && place.base == isa::no_register && place.index == isa::no_register;
  }

  // Of two addresses of code, one of which we follow.
  std::optional<Extent> between(const Value& one, const Value& other) const {
    const auto is_code = [&](const Value& value) {
      const auto holds_code = [&](Address address) {
        const program::Region* region = image_.region_at(address);
        return region != nullptr && region->section->is_code();
      };
      return value.kind == Value::Kind::address && (holds_code(value.sum()) || holds_code(value.sum() - 1));
    };
    if (!(one.is_followed || other.is_followed) || !is_code(one) || !is_code(other)) return std::nullopt;
    const auto [low, high] = std::minmax(one, other, [](const Value& a, const Value& b) { return a.sum() < b.sum(); });
    return Extent{low.base, high.sum()};
  }

  Value result_of(const isa::Effect& effect, const Value& first, const Value& second) const {
    const Value followed = second.is_followed ? second : first.is_followed ? first : Value();
    const bool has_number = is_number(effect.second) && !second.is_followed;
    const auto number = static_cast<uint64_t>(effect.second.number);
    switch (effect.operation) {
      case Operation::move: return first;
      case Operation::add:
        // AArch64 makes an address of a page and an offset.
        if (has_number && first.kind == Value::Kind::address && !first.is_followed && first.base % 4096 == 0)
          return {Value::Kind::address, false, first.base + number};
        return has_number ? moved(first, number) : followed;
      case Operation::subtract:
        if (const std::optional<Extent> extent = between(first, second))
          return {Value::Kind::length, true, extent->begin, static_cast<int64_t>(extent->size())};
        return has_number ? moved(first, -number) : Value();
      // It spells a move as zero or'ed with a register that is shifted by zero.
      case Operation::shift_left: return has_number && number == 0 ? first : Value();
      case Operation::bit_or: return is_number(effect.first) && effect.first.number == 0 ? second : Value();
      // Rounding down to a page keeps the address in sight, and testing its low bits does not.
      case Operation::bit_and: return has_number && effect.second.number >= -2 ? Value() : followed;
      case Operation::choose:
      case Operation::mix: return followed;
      default: return {};
    }
  }

  // Function pointers are compared with each other too, but never after a step.
  void note_comparison(const Value& first, const Value& second) {
    for (const Value& side : {first, second}) {
      if (side.is_followed && side.offset == 0) out_.compared.push_back(side.base);
    }
    const std::optional<Extent> extent = between(first, second);
    if (extent && (first.offset != 0 || second.offset != 0)) out_.measured.push_back(*extent);
  }

  void apply(Path& path, const isa::Effect& effect) {
    Value first = read(path, effect.first, effect.size);
    Value second = read(path, effect.second, effect.size);
    for (Value* source : {&first, &second}) {
      // On AArch64 an earlier instruction gave half of the address, so it is whatever this one moves.
      if (taken_ && (source->sum() == taken_->base || effect.operation == Operation::move))
        *source = *std::exchange(taken_, {});
    }
    // Any arithmetic compares its result with zero.
    const bool is_with_zero = is_number(effect.second) && effect.second.number == 0;
    if (effect.operation == Operation::compare && !is_with_zero) note_comparison(first, second);
    if (effect.operation == Operation::go) leave_for(first);
    const Value result = result_of(effect, first, second);
    // AArch64 compares by subtracting into no register.
    if (result.kind == Value::Kind::length && effect.to.base < isa::flags_register)
      out_.measured.push_back({result.base, result.sum()});
    write(path, effect.to, result);
    // Whoever takes a return address out of its place is worth following further.
    if (is_return_address_ && result.is_followed && effect.to.kind == Place::Kind::value &&
        effect.to.base < isa::flags_register && !std::exchange(has_taken_return_address_, true))
      steps_left_ = 64;
  }

  const program::Program& program_;
  const program::Image& image_;
  const isa::Semantics& semantics_;
  const isa::Semantics::Convention convention_;
  Reads& out_;
  std::vector<Path> pending_;
  std::map<std::pair<Address, Address>, unsigned> visits_;  // By instruction, and by the call that led there.
  std::vector<isa::Effect> effects_;
  std::optional<Value> taken_;  // Until the first instruction has used it.
  unsigned steps_left_ = 0;
  bool holds_addresses_ = false;  // Whether the numbers in the instruction at hand may be addresses.
  bool is_return_address_ = false;
  bool has_taken_return_address_ = false;
  bool returns_elsewhere_ = false;
};

}  // namespace

std::vector<Extent> Reads::extents() const {
  std::vector<Extent> all;
  std::vector<Address> starts;
  for (const auto& [base, bytes] : reads) {
    if (bytes.begin < bytes.end) all.push_back(bytes);
    if (bytes.begin >= base) starts.push_back(base);
  }
  std::ranges::sort(starts);
  std::ranges::copy_if(measured, std::back_inserter(all),
                       [&](const Extent& extent) { return std::ranges::binary_search(starts, extent.begin); });
  std::ranges::sort(all, {}, &Extent::begin);
  std::vector<Extent> joined;
  for (const Extent& extent : all) {
    if (joined.empty() || joined.back().end < extent.begin) joined.push_back(extent);
    joined.back().end = std::max(joined.back().end, extent.end);
  }
  return joined;
}

void follow_address(const program::Program& program, const Instruction& taker, Address address, Reads& out) {
  Follower(program, out).follow_from(taker, address);
}

bool looks_past_its_call(const program::Program& program, Address function) {
  Reads found;
  const bool returns_elsewhere = Follower(program, found).follow_return_address(function);
  return returns_elsewhere || !found.reads.empty();
}

}  // namespace binsmith::rewrite
