#include <algorithm>

#include "isa/isa.h"
#include "isa/x86_64/parts.h"

namespace binsmith::isa {
namespace {

using namespace std::string_view_literals;

// The forms that Intel recommends. Longer ones put 66 and 2e prefixes before these.
constexpr std::array no_operations = {"\x90"sv,
                                      "\x0f\x1f\x00"sv,
                                      "\x0f\x1f\x40\x00"sv,
                                      "\x0f\x1f\x44\x00\x00"sv,
                                      "\x0f\x1f\x80\x00\x00\x00\x00"sv,
                                      "\x0f\x1f\x84\x00\x00\x00\x00\x00"sv};

size_t filler_size(Bytes code) {
  if (code.empty() || (code[0] != '\x0f' && code[0] != '\x66' && code[0] != '\x90'))
    return code.starts_with('\xcc') ? 1 : 0;
  size_t prefixes = std::min(code.substr(0, 8).find_first_not_of('\x66'), code.size());
  if (prefixes > 0 && code.substr(prefixes).starts_with('\x2e')) ++prefixes;
  const auto* found =
      std::ranges::find_if(no_operations, [&](Bytes form) { return code.substr(prefixes).starts_with(form); });
  return found == no_operations.end() ? 0 : prefixes + found->size();
}

// For i386, the GNU assembler fills with "lea 0(%esi), %esi" and its like.
size_t lea_filler_size(Bytes code) {
  constexpr std::array forms = {"\x8d\x76\0"sv, "\x8d\x74\x26\0"sv, "\x8d\xb6\0\0\0\0"sv, "\x8d\xb4\x26\0\0\0\0"sv,
                                "\x8d\xbc\x27\0\0\0\0"sv};
  const size_t prefix = code.starts_with('\x2e') ? 1 : 0;
  const auto* found = std::ranges::find_if(forms, [&](Bytes form) { return code.substr(prefix).starts_with(form); });
  return found == forms.end() ? filler_size(code) : prefix + found->size();
}

template <bool is_64_bit>
class X86 final : public Isa {
 public:
  size_t alignment() const override { return 1; }
  std::optional<Instruction> decode(Bytes code, Address at) const override {
    return x86::decode_in_mode<is_64_bit>(code, at);
  }
  size_t uneventful_size(Bytes code) const override { return x86::uneventful_size<is_64_bit>(code); }
  Dialect dialect_at(Address /*address*/) const override { return is_64_bit ? Dialect::x86_64 : Dialect::i386; }

  size_t padding_size(Bytes code) const override {
    // No compiler emits 00 00, but one zero could begin an instruction.
    const size_t zeros = std::min(code.find_first_not_of('\0'), code.size());
    if (zeros >= 2 || zeros == code.size()) return zeros;
    size_t size = 0;
    while (const size_t more = (is_64_bit ? filler_size : lea_filler_size)(code.substr(size))) size += more;
    return size;
  }

  Literals complete_addresses(std::span<Instruction> code, std::span<const Block> /*blocks*/, uint32_t /*entry*/,
                              const Setting& setting) const override {
    x86::complete_offsets(code, is_64_bit, setting);
    return {};
  }

  std::vector<TableShape> jump_tables(std::span<const Instruction> code, size_t jump) const override {
    return is_64_bit ? x86::jump_tables(code, jump) : std::vector<TableShape>();
  }

  void clear_target(const Instruction& instruction, char* copy) const override {
    std::fill_n(copy + instruction.field_offset, instruction.field_size, '\0');
  }
};

}  // namespace

const Isa& x86_64() {
  static const X86<true> isa;
  return isa;
}

const Isa& x86_32() {
  static const X86<false> isa;
  return isa;
}

}  // namespace binsmith::isa
