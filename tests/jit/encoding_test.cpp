// Our own encoder of common instructions, against Zydis's reading of what it wrote.
#include <gtest/gtest.h>

#include <random>

#include "jit/backend/common_forms.h"
#include "jit/x86/decoded.h"

namespace binsmith::test {
namespace {

using namespace jit;

void expect_read_as(const ZydisDecodedOperand& read, const Operand& wanted, uint8_t size) {
  if (wanted.kind == Operand::Kind::immediate) {
    EXPECT_EQ(read.imm.value.u & mask_of(size), static_cast<uint64_t>(wanted.value) & mask_of(size));
    return;
  }
  EXPECT_EQ(read.size, 8 * wanted.size);
  if (wanted.kind == Operand::Kind::reg) {
    EXPECT_EQ(number_of(read.reg.value), wanted.base);
    EXPECT_FALSE(read.reg.value >= ZYDIS_REGISTER_AH && read.reg.value <= ZYDIS_REGISTER_BH);
    return;
  }
  EXPECT_EQ(number_of(read.mem.base), wanted.base);
  EXPECT_EQ(read.mem.index, ZYDIS_REGISTER_NONE);
  EXPECT_EQ(read.mem.disp.value, wanted.value);
}

TEST(JitEncoding, EachCommonFormReadsBackAsWhatWasAsked) {
  std::mt19937_64 random(1);
  const auto number = [&](unsigned size) { return sign_extended(random(), size) >> random() % (8 * size); };
  const auto place = [&](bool is_memory, uint8_t size) {
    const auto name = static_cast<Register>(random() % 16);
    return is_memory ? memory(name, number(4), size) : reg(name, size);
  };
  int encoded = 0;
  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    const ZydisMnemonic mnemonic =
        std::array{ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_CMP, ZYDIS_MNEMONIC_TEST, ZYDIS_MNEMONIC_MOVZX}[random() % 4];
    const bool widens = mnemonic == ZYDIS_MNEMONIC_MOVZX;
    const auto size = static_cast<uint8_t>(widens ? 4 : 1 << random() % 4);
    const Operand first = place(!widens && random() % 2 == 0, size);
    const bool may_load = first.kind == Operand::Kind::reg && mnemonic != ZYDIS_MNEMONIC_TEST;
    const Operand second = !widens && random() % 2 == 0
                               ? immediate(number(size))
                               : place(may_load && random() % 2 == 0, widens ? 1 + random() % 2 : size);
    Vector<uint8_t> code;
    if (!append_common(mnemonic, first, second, code)) continue;
    ++encoded;
    Decoded decoded;
    ASSERT_TRUE(decoded.read(code));
    EXPECT_EQ(decoded.instruction.length, code.size());
    EXPECT_EQ(decoded.instruction.mnemonic, mnemonic);
    expect_read_as(decoded.operands[0], first, size);
    expect_read_as(decoded.operands[1], second, size);
  }
  EXPECT_GT(encoded, 10'000);
}

}  // namespace
}  // namespace binsmith::test
