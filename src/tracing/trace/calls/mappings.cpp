// Mappings of memory, and the NUMA nodes that hold them.
#include <unistd.h>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// The kernel takes `count` to be one more than the bits that it reads.
void write_nodes(Decoder& out, uint64_t address, uint64_t count) {
  if (count == 1 || count > UINT64_MAX - 62) return void(out << Address(address));
  out.array<uint64_t>(address, (count + 62) / 64, [&](uint64_t bits) {
    std::array<char, 24> text;
    std::snprintf(text.data(), text.size(), "%#016lx", bits);
    out << text.data();
  });
}

}  // namespace

void write_page_size(Decoder& out, uint64_t bits, std::string_view shift) { (out << bits << "<<").spell(26, shift); }

void mremap_target(Decoder& out, uint64_t value) {
  constexpr uint64_t may_move = 1, is_fixed = 2, keeps_old = 4;
  const uint64_t given = out.registers[3];
  (given & may_move) && (given & (is_fixed | keeps_old)) ? address(out, value) : out.omit();
}

// The top bits give the size of huge pages.
void mapping_flags(Decoder& out, uint64_t value) {
  const uint64_t page_bits = value >> 26 & 63;
  if (page_bits == 0) return void(out << map_flags(value));
  out.spell(Hex{static_cast<uint32_t>(value)},
            [&] { write_page_size(out << map_flags(value - (page_bits << 26)) << '|', page_bits, "MAP_HUGE_SHIFT"); });
}

void resident_pages(Decoder& out, uint64_t value) {
  const auto page_size = static_cast<uint64_t>(getpagesize());
  out.array<uint8_t>(value, (out.registers[1] + page_size - 1) / page_size, [&](uint8_t state) { out << (state & 1); });
}

void memory_policy(Decoder& out, uint64_t value) {
  constexpr uint64_t flag_bits = 0xe000;
  if (out.index == 0) value = static_cast<uint32_t>(value);  // set_mempolicy takes an int, and mbind a long.
  const Named mode = memory_policies(value & ~flag_bits);
  if (mode.value == value) return void(out << mode);
  if (mode.name().empty()) return void(out << policy_flags(value));
  out.spell(Hex{value}, [&] { out << mode << '|' << policy_flags(value & flag_bits); });
}

void policy_got(Decoder& out, uint64_t value) { named_at<memory_policies>(out, value); }
void node_mask(Decoder& out, uint64_t value) { write_nodes(out, value, out.next_argument()); }
void nodes_after_count(Decoder& out, uint64_t value) { write_nodes(out, value, out.registers[1]); }

void page_list(Decoder& out, uint64_t value) {
  out.array<uint64_t>(value, out.registers[1], [&](uint64_t page) { address(out, page); });
}

void node_list(Decoder& out, uint64_t value) {
  out.array<int>(value, out.registers[1], [&](int node) { out << node; });
}

void page_states(Decoder& out, uint64_t value) {
  out.array<uint32_t>(value, out.registers[1], [&](uint32_t state) { negated_error(out, state); });
}

}  // namespace binsmith::trace::type
