#include "program/linking.h"

#include <elf.h>

#include <cstring>
#include <utility>

namespace binsmith::program {
namespace {

// Replaces `width` bits from bit `low` of a little-endian field of `size` bytes.
void put(std::span<char> field, size_t size, unsigned low, unsigned width, uint64_t value) {
  if (field.size() < size) return;
  const uint64_t mask = (width == 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1) << low;
  uint64_t bits = 0;
  std::memcpy(&bits, field.data(), size);
  bits = (bits & ~mask) | (value << low & mask);
  std::memcpy(field.data(), &bits, size);
}

void apply_x86_64(uint32_t type, std::span<char> field, Address at, Address target) {
  if (counts_from_field(EM_X86_64, type)) put(field, 4, 0, 32, target - at);
  if (type == R_X86_64_64) put(field, 8, 0, 64, target);
  if (type == R_X86_64_PC64) put(field, 8, 0, 64, target - at);
  if (type == R_X86_64_32 || type == R_X86_64_32S) put(field, 4, 0, 32, target);
}

void apply_aarch64(uint32_t type, std::span<char> field, Address at, Address target) {
  const auto put_split = [&](uint64_t value) {
    put(field, 4, 29, 2, value);
    put(field, 4, 5, 19, value >> 2);
  };
  const auto put_low_bits = [&](unsigned scale) { put(field, 4, 10, 12, (target & 0xfff) >> scale); };
  switch (type) {
    case R_AARCH64_ABS64: put(field, 8, 0, 64, target); break;
    case R_AARCH64_PREL64: put(field, 8, 0, 64, target - at); break;
    case R_AARCH64_PREL32: put(field, 4, 0, 32, target - at); break;
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: put(field, 4, 0, 26, (target - at) >> 2); break;
    case R_AARCH64_GOT_LD_PREL19:
    case R_AARCH64_TLSIE_LD_GOTTPREL_PREL19:
    case R_AARCH64_TLSDESC_LD_PREL19:
    case R_AARCH64_LD_PREL_LO19:
    case R_AARCH64_CONDBR19: put(field, 4, 5, 19, (target - at) >> 2); break;
    case R_AARCH64_TSTBR14: put(field, 4, 5, 14, (target - at) >> 2); break;
    case R_AARCH64_TLSGD_ADR_PREL21:
    case R_AARCH64_TLSLD_ADR_PREL21:
    case R_AARCH64_TLSDESC_ADR_PREL21:
    case R_AARCH64_ADR_PREL_LO21: put_split(target - at); break;
    case R_AARCH64_TLSGD_ADR_PAGE21:
    case R_AARCH64_TLSLD_ADR_PAGE21:
    case R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21:
    case R_AARCH64_TLSDESC_ADR_PAGE21:
    case R_AARCH64_ADR_PREL_PG_HI21_NC:
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_ADR_PREL_PG_HI21: put_split((target >> 12) - (at >> 12)); break;
    case R_AARCH64_TLSGD_ADD_LO12_NC:
    case R_AARCH64_TLSLD_ADD_LO12_NC:
    case R_AARCH64_TLSDESC_ADD_LO12:
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: put_low_bits(0); break;
    case R_AARCH64_LDST16_ABS_LO12_NC: put_low_bits(1); break;
    case R_AARCH64_LDST32_ABS_LO12_NC: put_low_bits(2); break;
    case R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC:
    case R_AARCH64_TLSDESC_LD64_LO12:
    case R_AARCH64_LD64_GOT_LO12_NC:
    case R_AARCH64_LDST64_ABS_LO12_NC: put_low_bits(3); break;
    case R_AARCH64_LDST128_ABS_LO12_NC: put_low_bits(4); break;
    default: break;
  }
}

}  // namespace

uint32_t relative_type(uint16_t machine) { return machine == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE; }

bool is_relative(uint16_t machine, uint32_t type) {
  return type == relative_type(machine) ||
         std::cmp_equal(type, machine == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE);
}

bool counts_from_field(uint16_t machine, uint32_t type) {
  switch (type) {
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
    case R_X86_64_GOTPC32:
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
    case R_X86_64_GOTTPOFF:
    case R_X86_64_GOTPC32_TLSDESC:
    case R_X86_64_TLSGD:
    case R_X86_64_TLSLD: return machine == EM_X86_64;
    default: return false;
  }
}

void apply_relocation(uint16_t machine, uint32_t type, std::span<char> field, Address at, Address target) {
  (machine == EM_X86_64 ? apply_x86_64 : apply_aarch64)(type, field, at, target);
}

}  // namespace binsmith::program
