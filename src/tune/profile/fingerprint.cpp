#include "profile/fingerprint.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "base/writer.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

// Without what compilers add to tell their own copies apart: ".llvm.123", ".part.0", and the hash that ends Rust's.
std::string_view lasting_name(std::string_view symbol) {
  constexpr size_t rust_hash = std::string_view("17h0123456789abcdefE").size();
  const bool is_part = contains(symbol, ".part.");
  const bool is_rusts = symbol.starts_with("_ZN") && symbol.size() > rust_hash && symbol.ends_with('E') &&
                        symbol.substr(symbol.size() - rust_hash).starts_with("17h");
  if (is_rusts) return symbol.substr(0, symbol.size() - rust_hash);
  return symbol.substr(0, is_part ? symbol.find(".part.") + 5 : symbol.find('.', 1));
}

void append_without_addresses(const program::Image& image, const isa::Instruction& instruction, std::string& out) {
  // A branch has several sizes, and a new layout may invert it.
  if (instruction.flow == isa::Flow::branch || instruction.flow == isa::Flow::jump)
    return out.push_back(static_cast<char>(instruction.flow));
  out += instruction.bytes();
  char* copy = &out[out.size() - instruction.size];
  for (const uint8_t field : {instruction.displacement_offset, instruction.immediate_offset}) {
    if (field != 0 && image.has_fixed_address() && image.region_at(load_raw<uint32_t>(copy + field)) != nullptr)
      store_raw(copy + field, uint32_t{0});
  }
  if (instruction.use != isa::Use::none) image.isa().clear_target(instruction, copy);
}

}  // namespace

Fingerprint fingerprint_of(const program::Program& program, const program::Function& function,
                           const program::Body& body) {
  Fingerprint print{.name = function.symbol.empty() ? 0 : fast_hash(lasting_name(function.symbol))};
  print.blocks.reserve(body.blocks.size());
  std::string exact, loose, whole;
  for (const isa::Block& block : body.blocks) {
    const std::span<const isa::Instruction> code = std::span(body.instructions).subspan(block.first, block.count);
    exact.clear();
    loose.clear();
    // Padding comes before an aligned block, and changes with the addresses.
    size_t count = code.size();
    while (count > 0 && program.isa().padding_size(code[count - 1].bytes()) == code[count - 1].size) --count;
    for (const isa::Instruction& instruction : code.first(count)) {
      append_without_addresses(program.image(), instruction, exact);
      loose +=
          static_cast<char>(static_cast<unsigned>(instruction.flow) << 4U | static_cast<unsigned>(instruction.use));
    }
    const uint64_t hash = fast_hash(exact);
    append_raw(whole, hash);
    print.blocks.push_back({code.front().address, static_cast<uint32_t>(code.back().end() - code.front().address),
                            static_cast<uint16_t>(hash), static_cast<uint8_t>(fast_hash(loose))});
  }
  print.body = fast_hash(whole) | 1;
  return print;
}

}  // namespace binsmith::profile
