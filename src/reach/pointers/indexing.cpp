// Compilers fold constants into addresses, so the address in an instruction need not lie in what it reads:
//
//   handlers[letter - 'a']()      call *handlers-776(,%rdi,8)
//   &commands[i]                  adrp x1, .LANCHOR0; add x1, x1, :lo12:.LANCHOR0; add x0, x1, x0, lsl 4; add x0, x0,
//   40
//
// The first names a place 776 bytes before its table, and the second whichever variable GCC put first in the section.
// So we write each address that the function forms as a constant plus multiples of indexes. What lies there is for
// data_layout.cpp to say.
#include "reach/pointers/indexing.h"

#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/writer.h"
#include "program/image.h"
#include "reach/graph/values.h"
#include "reach/pointers/unmarked_pointers.h"

namespace binsmith::reach {
namespace {

using isa::Operation;
using Purpose = FormedAddress::Kind;

constexpr uint64_t largest_stride = 1 << 16;
constexpr uint64_t largest_mask = 1023;
constexpr uint64_t largest_bias = 1 << 20;

uint64_t magnitude(uint64_t number) { return std::min(number, 0 - number); }
bool is_negative(uint64_t number) { return static_cast<int64_t>(number) < 0; }

// `constant + index * stride`. All arithmetic wraps, so a negative number is a large one.
struct Line {
  uint64_t constant = 0;
  uint64_t stride = 0;
  uint32_t index = Term::zero;  // Zero if it only counts the turns of loops, and unknown if there are several.
  std::optional<uint64_t> span = 0;
  bool is_next_turn = false;  // It counts from the value that a loop had one turn earlier.

  auto operator<=>(const Line&) const = default;
};

using Lines = std::vector<Line>;

uint64_t common_stride(uint64_t a, uint64_t b) {
  const uint64_t common = std::gcd(magnitude(a), magnitude(b));
  return is_negative(a) || is_negative(b) ? 0 - common : common;
}

Line sum(const Line& a, const Line& b) {
  const bool share_index = a.index == b.index && a.index > Term::unknown;
  return {a.constant + b.constant, share_index ? a.stride + b.stride : common_stride(a.stride, b.stride),
          share_index || b.stride == 0 ? a.index
          : a.stride == 0              ? b.index
                                       : (a.index == Term::zero && b.index == Term::zero ? Term::zero : Term::unknown),
          a.span && b.span ? std::optional(*a.span + *b.span) : std::nullopt, a.is_next_turn || b.is_next_turn};
}

Lines times(Lines lines, uint64_t factor) {
  for (Line& line : lines) {
    line.constant *= factor;
    line.stride *= factor;
    line.span =
        line.span && (line.stride == 0 || !is_negative(factor)) ? std::optional(*line.span * factor) : std::nullopt;
  }
  return lines;
}

// Gives the lines that one term may follow.
class Expander {
 public:
  explicit Expander(const Values& values) : values_(values) {}

  Lines expand(Term term) {
    Lines lines = term.is_number() ? Lines(1) : steps_left_-- > 0 ? of_value(term.value) : opaque(term.value);
    for (Line& line : lines) line.constant += static_cast<uint64_t>(term.offset);
    std::ranges::sort(lines);
    lines.erase(std::ranges::unique(lines).begin(), lines.end());
    return lines;
  }

 private:
  static constexpr size_t most_products = 64;

  static Lines opaque(uint32_t value, std::optional<uint64_t> span = std::nullopt) { return {{0, 1, value, span}}; }

  Lines of_value(uint32_t index) {
    const Value& value = values_.all[index];
    const auto number = static_cast<uint64_t>(value.second.offset);
    if (value.kind == Value::Kind::merge) return of_merge(index);
    if (value.is(Operation::multiply) && value.second.is_number()) return times(expand(value.first), number);
    if (value.is(Operation::bit_and) && value.second.is_number() && number <= largest_mask)
      return opaque(index, number);
    if (!value.is(Operation::choose) && !value.is(Operation::add) && !value.is(Operation::subtract))
      return opaque(index);

    Lines first = expand(value.first);
    const Lines second = times(expand(value.second), value.is(Operation::subtract) ? UINT64_MAX : 1);
    if (value.is(Operation::choose)) {
      first.insert(first.end(), second.begin(), second.end());
      return first;
    }
    Lines sums;
    for (const Line& a : first) {
      for (const Line& b : second) {
        if (sums.size() < most_products) sums.push_back(sum(a, b));
      }
    }
    return sums;
  }

  // What comes round a loop gives the step, and the other inputs where it starts.
  Lines of_merge(uint32_t index) {
    if (std::ranges::count(open_, index) > 0) return {{.is_next_turn = true}};
    open_.push_back(index);
    Lines starts;
    Lines steps;
    for (const Term input : values_.merges[values_.all[index].index]) {
      for (const Line& line : expand(input)) (line.is_next_turn ? steps : starts).push_back(line);
    }
    open_.pop_back();
    uint64_t step = 0;
    for (const Line& line : steps) step = common_stride(step, common_stride(line.constant, line.stride));
    for (Line& line : step != 0 ? std::span(starts) : std::span<Line>())
      line = sum(line, {0, step, Term::zero, std::nullopt});
    return starts.empty() ? steps : starts;
  }

  const Values& values_;
  std::vector<uint32_t> open_;
  int steps_left_ = 64;
};

class AddressFinder {
 public:
  AddressFinder(const program::Program& program, const program::Function& function, const program::Body& body)
      : program_(program),
        image_(program.image()),
        function_(function),
        body_(body),
        has_anchors_(isa::semantics_of(image_.machine()).convention().has_anchors),
        is_large_model_(std::ranges::any_of(
            body.instructions, [&](const isa::Instruction& instruction) { return holds_long_offset(instruction); })) {}

  ComputedAddresses run() {
    find_bases();
    if (!may_compute_addresses()) return {};
    std::vector<FormedAddress> formed;
    values_ = find_addresses(program_, function_, body_, formed);
    index_uses();
    std::unordered_map<uint32_t, Lines> lines;  // By value.
    for (const FormedAddress& address : formed) {
      const auto [known, is_new] = lines.try_emplace(address.term.value);
      if (is_new) known->second = Expander(values_).expand({address.term.value});
      for (Line line : known->second) {
        line.constant += static_cast<uint64_t>(address.term.offset);
        if (may_be_address(line.constant))
          line.stride == 0 ? add_fixed(address, line.constant) : add_walk(address, line);
      }
    }
    add_computed_calls();
    return std::move(out_);
  }

 private:
  // Into the address of a variable. Otherwise they are added to it in a second step.
  bool folds_constants() const { return image_.has_fixed_address() || has_anchors_; }

  // Where the loader must patch pointers, none lies among the constants.
  bool may_lead_to_pointers(Address address) const {
    const program::Region* region = image_.region_at(address);
    if (region == nullptr) return true;
    return !region->section->is_code() && (image_.has_fixed_address() || !region->section->name.starts_with(".rodata"));
  }

  // A string, or the start of a variable that others are not reached from.
  bool is_plain(Address base) const {
    const program::Region* region = image_.region_at(base);
    if (has_anchors_ || region == nullptr) return false;
    if (region->section->is_code() || region->bytes.empty()) return true;
    const program::Symbol* symbol = image_.symbol_at(base);
    if (symbol != nullptr && symbol->address == base && symbol->size > 0)
      return region->section->name.starts_with(".data");
    return starts_text(image_, base);
  }

  bool adds(const isa::Instruction& instruction) const {
    std::vector<isa::Effect> effects;
    isa::semantics_of(image_.machine()).add_effects(instruction, effects);
    return std::ranges::count(effects, Operation::add, &isa::Effect::operation) > 0;
  }

  // Following the values takes several times as long as decoding, and few functions need it.
  bool may_compute_addresses() const {
    if (is_large_model_ || (has_anchors_ && image_.has_fixed_address())) return true;
    const auto holds_odd_address = [&](const isa::Instruction& instruction) {
      const auto field = [&](uint8_t at) -> Address { return at != 0 ? load_raw<uint32_t>(instruction.code + at) : 0; };
      const Address immediate = field(instruction.immediate_offset);
      return may_be_address(field(instruction.displacement_offset)) ||
             (may_be_address(immediate) && (!is_plain(immediate) || adds(instruction)));
    };
    return !std::ranges::all_of(bases_, [&](Address base) { return is_plain(base); }) ||
           (image_.has_fixed_address() && std::ranges::any_of(body_.instructions, holds_odd_address));
  }

  void find_bases() {
    for (const program::Reference& reference : body_.references) {
      const program::Region* region = image_.region_at(reference.target);
      const bool is_slot = reference.use == isa::Use::access && region != nullptr && region->section->name == ".got";
      const std::optional<Address> base = is_slot ? image_.pointer_at(reference.target) : reference.target;
      if ((is_slot || reference.use == isa::Use::address) && base && may_lead_to_pointers(*base))
        bases_.push_back(*base);
    }
  }

  // x86-64's large code model adds such offsets to the address of the GOT, even to call a function.
  bool holds_long_offset(const isa::Instruction& instruction) const {
    return instruction.immediate_offset != 0 && instruction.size - instruction.immediate_offset == 8 &&
           magnitude(load_raw<uint64_t>(instruction.code + instruction.immediate_offset)) <
               std::min<uint64_t>(image_.regions().back().extent.end, INT32_MAX);
  }

  void add_computed_calls() {
    for (const Values::Call& call : is_large_model_ ? std::span(values_.calls) : std::span<const Values::Call>()) {
      if (call.target.is_number() && !referenced_.contains(call.through))
        out_.fixed.push_back({call.address, call.through, isa::Use::control, 0, true});
    }
  }

  // As opposed to the offset of a field, which is added to a pointer that we cannot see.
  bool may_be_address(uint64_t number) const {
    const Address start = image_.regions().front().extent.begin;
    return number >= start - std::min(start / 2, largest_bias) &&
           number <= image_.regions().back().extent.end + largest_bias;
  }

  void index_uses() {
    for (const program::Reference& reference : body_.references) referenced_.insert(reference.target);
    for (const Values::Call& call : values_.calls) {
      const Value& target = values_[values_.plain(call.target)];
      if (target.kind == Value::Kind::load) calls_.emplace(target.first, call.address);
    }
    for (const Values::Branch& branch : values_.branches) {
      const Value& comparison = values_[branch.flags];
      if (comparison.is(Operation::compare) && comparison.second.is_number() &&
          branch.condition >= isa::Condition::below)
        range_checks_.emplace(values_.plain(comparison.first).value, &comparison);
    }
  }

  void add_fixed(const FormedAddress& address, Address target) {
    const program::Region* region = image_.region_at(target);
    if (address.kind == Purpose::passed_on || address.kind == Purpose::computed) {
      // Plain numbers are passed too, and registers keep pages from earlier, which look like arguments.
      const bool is_address = address.kind == Purpose::computed || (image_.has_fixed_address() && target % 4096 != 0);
      if (is_address && !referenced_.contains(target))
        out_.fixed.push_back({address.instruction, target, isa::Use::address});
    } else if (region != nullptr && !region->section->is_code()) {
      // A call through the GOT is a direct one, and AArch64 spells it in several instructions.
      const auto call = address.kind == Purpose::loaded_from ? calls_.find(address.term) : calls_.end();
      const bool is_called = call != calls_.end() && address.term.is_number();
      out_.fixed.push_back(
          {is_called ? call->second : address.instruction, target, isa::Use::access, address.size, is_called});
    }
  }

  std::vector<program::Extent> guards_of(const Line& line) const {
    std::vector<program::Extent> extents;
    for (auto [check, end] = range_checks_.equal_range(line.index); line.index > Term::unknown && check != end;
         ++check) {
      const Value& comparison = *check->second;
      const Address first = line.constant - static_cast<uint64_t>(values_.plain(comparison.first).offset) * line.stride;
      const Address last = first + static_cast<uint64_t>(comparison.second.offset) * line.stride;
      extents.push_back({std::min(first, last), std::max(first, last)});
    }
    return extents;
  }

  void add_walk(const FormedAddress& address, const Line& line) {
    const bool is_load = address.kind == Purpose::loaded_from && address.size >= 8;
    if (!is_load && address.kind != Purpose::passed_on) return;
    // An index may come as a number of bytes.
    const uint64_t stride = magnitude(line.stride) == 1 && is_load ? 8 : magnitude(line.stride);
    if (stride < 8 || stride > largest_stride ||
        std::ranges::count(body_.jump_tables, line.constant, &program::JumpTable::table) > 0)
      return;
    Walk walk{address.instruction,
              line.constant,
              stride,
              line.span,
              guards_of(line),
              is_negative(line.stride),
              is_load,
              is_load && calls_.contains(address.term),
              folds_constants() && line.index != Term::zero};
    if (!image_.has_fixed_address() && !is_large_model_) {
      if (bases_.empty()) return;
      // Every address here comes from one of these, so a constant that is nearer to zero is an offset.
      const Address base = std::ranges::min(bases_, {}, [&](Address other) { return magnitude(other - walk.origin); });
      if (magnitude(base - walk.origin) > std::min(walk.origin, largest_bias)) return;
      if (!folds_constants() && walk.origin + stride < base && !walk.span) walk.origin = base;
    }
    out_.walks.push_back(std::move(walk));
  }

  const program::Program& program_;
  const program::Image& image_;
  const program::Function& function_;
  const program::Body& body_;
  const bool has_anchors_;
  const bool is_large_model_;
  std::vector<Address> bases_;  // The addresses of data that it takes.
  Values values_;
  std::set<Address> referenced_;
  std::map<Term, Address> calls_;                       // By the place that their target is loaded from.
  std::multimap<uint32_t, const Value*> range_checks_;  // Unsigned comparisons with a number, by value.
  ComputedAddresses out_;
};

}  // namespace

ComputedAddresses find_computed_addresses(const program::Program& program, const program::Function& function,
                                          const program::Body& body) {
  return AddressFinder(program, function, body).run();
}

}  // namespace binsmith::reach
