#include "isa/relocations.h"

#include <elf.h>

namespace binsmith::isa {
namespace {

bool is_known_aarch64(uint32_t type) {
  return type == R_AARCH64_NONE || (type >= R_AARCH64_ABS64 && type <= R_AARCH64_LD64_GOTPAGE_LO15) ||
         (type >= R_AARCH64_TLSGD_ADR_PREL21 && type <= R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC) ||
         (type >= R_AARCH64_COPY && type <= R_AARCH64_IRELATIVE);
}

bool is_thread_local_aarch64(uint32_t type) { return type >= R_AARCH64_TLS_DTPMOD && type <= R_AARCH64_TLSDESC; }

void apply_aarch64(uint32_t type, std::span<char> field, Address at, Address target) {
  const auto put_split = [&](uint64_t value) {
    put_bits(field, 4, 29, 2, value);
    put_bits(field, 4, 5, 19, value >> 2);
  };
  const auto put_low_bits = [&](unsigned scale) { put_bits(field, 4, 10, 12, (target & 0xfff) >> scale); };
  switch (type) {
    case R_AARCH64_ABS64: put_bits(field, 8, 0, 64, target); break;
    case R_AARCH64_PREL64: put_bits(field, 8, 0, 64, target - at); break;
    case R_AARCH64_PREL32: put_bits(field, 4, 0, 32, target - at); break;
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: put_bits(field, 4, 0, 26, (target - at) >> 2); break;
    case R_AARCH64_GOT_LD_PREL19:
    case R_AARCH64_TLSIE_LD_GOTTPREL_PREL19:
    case R_AARCH64_TLSDESC_LD_PREL19:
    case R_AARCH64_LD_PREL_LO19:
    case R_AARCH64_CONDBR19: put_bits(field, 4, 5, 19, (target - at) >> 2); break;
    case R_AARCH64_TSTBR14: put_bits(field, 4, 5, 14, (target - at) >> 2); break;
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

const RelocationTypes aarch64_relocations{R_AARCH64_RELATIVE, R_AARCH64_IRELATIVE,     R_AARCH64_TLS_DTPMOD,
                                          is_known_aarch64,   is_thread_local_aarch64, apply_aarch64};

}  // namespace binsmith::isa
