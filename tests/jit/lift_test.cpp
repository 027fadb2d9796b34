// The lifter against the processor. Every opcode is tried with random prefixes and operand bytes, and whatever the
// lifter accepts is both emulated and single-stepped, so a newly lifted instruction is tested without being listed
// here.
// --gtest_random_seed=N gives other operands.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <random>
#include <set>
#include <sstream>

#include "jit/record/emulate.h"
#include "jit/single_step.h"
#include "jit/x86/decoded.h"

namespace binsmith::test {
namespace {

using namespace jit;

// Stays within the data, so that a wrong address fails the test and does not end it.
struct DataMemory {
  Range data;
  bool strayed = false;

  uint64_t load(uint64_t address, unsigned size) { return allows(address, size) ? peek(address, size) : 0; }
  void store(uint64_t address, unsigned size, uint64_t value) {
    if (allows(address, size)) poke(address, size, value);
  }
  bool allows(uint64_t address, unsigned size) {
    strayed = strayed || !data.contains(address, size);
    return !strayed;
  }
};

struct State {
  Machine machine;
  SingleStep::Data data;
};

class JitLift : public testing::Test {
 protected:
  // Gives false if the bytes are nothing that the lifter accepts.
  bool try_bytes(std::vector<uint8_t> bytes) {
    if (!decoded_.read(bytes)) return false;
    bytes.resize(decoded_.instruction.length);
    bytes_ = std::move(bytes);
    if (lifted().state != Instruction::State::lifted) return false;
    randomize();
    if (aim_at_data()) compare();
    EXPECT_FALSE(HasFailure()) << fmt::format("{} ({:02x}) with {:#x}", disassemble(bytes_, cpu_.code()),
                                              fmt::join(bytes_, " "), fmt::join(before_.machine.registers, " "));
    return true;
  }

  std::vector<uint8_t> random_encoding(uint8_t prefix, bool escaped, uint8_t opcode) {
    std::vector<uint8_t> bytes;
    constexpr auto rare_prefixes = std::to_array<uint8_t>({0x64, 0x64, 0x65, 0x2e, 0x3e, 0x66, 0x67, 0xf0});
    if (random_() % 10 == 0) bytes.push_back(rare_prefixes[random_() % rare_prefixes.size()]);
    if (prefix != 0) bytes.push_back(prefix);
    if (random_() % 2 == 0) bytes.push_back(0x40 | random_() % 16);
    if (escaped) bytes.push_back(0x0f);
    bytes.push_back(opcode);
    // Half have only registers, and often the same one twice.
    const uint64_t form = random_() % 8;
    bytes.push_back(static_cast<uint8_t>(form == 0  ? 0xc0 | random_() % 8 * 9
                                         : form < 3 ? 0xc0 | random_()
                                                    : random_()));
    while (bytes.size() < 15) bytes.push_back(static_cast<uint8_t>(random_() % 3 == 0 ? integer() : random_()));
    return bytes;
  }

  std::set<std::string> compared_;

 private:
  Instruction lifted() {
    Instruction instruction = decode(bytes_, cpu_.code());
    unclaimed_ = 0;
    lift(instruction, bytes_, [&](uint64_t bits) {
      unclaimed_ |= bits;
      return false;
    });
    EXPECT_LE(instruction.nodes.size(), most_nodes_in_an_instruction);
    trim_nodes(instruction, true);
    return instruction;
  }

  uint64_t integer() {
    switch (random_() % 6) {
      case 0: return random_() % 3 - 1;
      case 1: return random_() % 70;
      case 2: return (uint64_t{1} << ((8 << random_() % 4) - 1)) + random_() % 3 - 1;
      case 3: return random_() >> random_() % 64;
      case 4: return -(random_() >> random_() % 64);
      default: return random_();
    }
  }

  uint64_t value() {
    using Limits = std::numeric_limits<double>;
    constexpr auto special = std::to_array({0.0, 1.0, 0.5, 0x1p31, 0x1p63, Limits::infinity(), Limits::quiet_NaN(),
                                            Limits::signaling_NaN(), Limits::denorm_min(), Limits::max()});
    switch (random_() % 6) {
      case 0: return std::bit_cast<uint64_t>(special[random_() % special.size()]) ^ random_() << 63;
      case 1: return std::bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(integer())) / 4);
      default: return integer();
    }
  }

  void randomize() {
    auto& registers = before_.machine.registers;
    const uint64_t common = value();
    for (uint64_t& word : registers) word = random_() % 4 == 0 ? common : value();
    for (uint64_t& word : before_.data) word = random_() % 4 == 0 ? common : value();
    registers[flags] = random_() & all_flags;
    registers[rsp] = cpu_.data().start + 64;
    if (decoded_.instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE) registers[rbp] = cpu_.data().start + 32;
    // Otherwise hardly a division would fit.
    if (random_() % 2 == 0) registers[rdx] = random_() % 2 == 0 ? 0 : ~uint64_t{0};
    before_.machine.rip = cpu_.code();
  }

  // Changes a base register or displacement so that the memory operand is in the data.
  bool aim_at_data() {
    const ZydisDecodedInstruction& instruction = decoded_.instruction;
    const auto operands = std::span(decoded_.operands).first(instruction.operand_count_visible);
    const auto operand = std::ranges::find(operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type);
    if (operand == operands.end() || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) return true;
    const auto& memory = operand->mem;
    auto& registers = before_.machine.registers;
    uint64_t wanted =
        cpu_.data().start + (operand->size == 128 || random_() % 2 == 0 ? random_() % 6 * 16 : random_() % 96);
    if (memory.segment == ZYDIS_REGISTER_FS) wanted -= address_of(__builtin_thread_pointer());

    const auto base = number_of(memory.base);
    const auto index = number_of(memory.index);
    if (index && (!base || index == base)) registers[*index] %= 1000;
    if (index) wanted -= registers[*index] * memory.scale;
    if (base && base != index) {
      registers[*base] = wanted - static_cast<uint64_t>(memory.disp.value);
      const bool uses_stack =
          instruction.mnemonic == ZYDIS_MNEMONIC_PUSH || instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
      return !uses_stack || cpu_.data().contains(registers[rsp] - 8, 8);
    }
    if (base) wanted -= registers[*base];
    if (memory.base == ZYDIS_REGISTER_RIP) wanted -= cpu_.code() + instruction.length;
    const unsigned size = instruction.raw.disp.size / 8;
    const auto extended = static_cast<uint64_t>(size < 4 ? 0 : sign_extended(wanted, size));
    if (size < 4 || extended != wanted) return false;
    std::memcpy(&bytes_[instruction.raw.disp.offset], &wanted, size);
    return true;
  }

  void compare() {
    const Instruction instruction = lifted();
    if (instruction.hook != Hook::none) return;
    State emulated = before_;
    DataMemory memory{cpu_.data()};
    cpu_.memory() = before_.data;
    const bool is_done = emulate(instruction, emulated.machine, memory);
    if (instruction.flow == Flow::call) memory.store(emulated.machine.registers[rsp] -= 8, 8, instruction.next);
    emulated.data = cpu_.memory();
    ASSERT_FALSE(memory.strayed);
    if (!is_done) return expect_same(emulated, before_, everything);
    // The processor faults at a jump to what cannot be an address.
    if (emulated.machine.rip >> 47 != 0) return;

    const ZydisAccessedFlags* used = decoded_.instruction.cpu_flags;
    const RegisterSet claimed = everything & ~((unclaimed_ | (used != nullptr ? used->undefined : 0)) << flags);
    const State real = execute(before_);
    expect_same(emulated, real, claimed);
    compare_liveness(instruction, real, claimed);
    compared_.insert(ZydisMnemonicGetString(decoded_.instruction.mnemonic));
  }

  // An exit drops the registers that are overwritten before they are read, so those must not matter.
  void compare_liveness(const Instruction& instruction, const State& real, RegisterSet claimed) {
    SCOPED_TRACE("with other values in the registers that it does not read");
    State other = before_;
    for (Register name = 0; name < flags; ++name) {
      if (!contains(instruction.reads, name)) other.machine.registers[name] = random_();
    }
    other.machine.registers[flags] ^= random_() & all_flags & ~(instruction.reads >> flags);
    expect_same(execute(other), real, claimed & (instruction.overwrites | instruction.reads));
  }

  State execute(State state) {
    cpu_.memory() = state.data;
    EXPECT_TRUE(cpu_.step(bytes_, state.machine)) << "the processor faults";
    state.data = cpu_.memory();
    return state;
  }

  static void expect_same(const State& a, const State& b, RegisterSet which) {
    for (Register name = 0; name < register_count; ++name) {
      const uint64_t mask = name == flags ? which >> flags : contains(which, name) ? ~uint64_t{0} : 0;
      EXPECT_EQ(a.machine.registers[name] & mask, b.machine.registers[name] & mask) << "register " << int{name};
    }
    EXPECT_EQ(a.machine.rip, b.machine.rip);
    EXPECT_EQ(a.data, b.data);
  }

  SingleStep cpu_;
  std::mt19937_64 random_{static_cast<uint64_t>(GTEST_FLAG_GET(random_seed))};
  Decoded decoded_;
  std::vector<uint8_t> bytes_;
  uint64_t unclaimed_ = 0;
  State before_;
};

TEST_F(JitLift, EveryInstructionDoesWhatTheProcessorDoes) {
  for (const uint8_t prefix : std::to_array<uint8_t>({0, 0x66, 0xf2, 0xf3})) {
    for (unsigned opcode = 0; opcode < 0x200; ++opcode) {
      for (int round = 0; round < (prefix == 0 ? 120 : 50); ++round) {
        try_bytes(random_encoding(prefix, opcode > 0xff, static_cast<uint8_t>(opcode)));
        if (HasFailure()) return;
      }
    }
  }
  EXPECT_TRUE(try_bytes({0xf3, 0x0f, 0x1e, 0xfa}));

  std::istringstream wanted(
      "adc add addpd addsd and andnpd andnps andpd andps bsf bsr bswap bt btc btr bts call cbw cdq cdqe cmovb cmovnle "
      "cmp cmpsd comisd "
      "cmppd cqo divpd movmskpd movss tzcnt "
      "cvtsi2sd cvttsd2si cwde dec div divsd endbr64 idiv imul inc jb jmp jnle lea leave maxsd minsd mov movapd movaps "
      "movd movdqa movdqu movhlps movhpd movhps movlhps movlpd movlps movq movsd movsx movsxd movupd movups movzx mul "
      "mulpd mulsd neg nop not or orpd orps paddq pand pandn pop por prefetcht0 pshufd psubq punpckhqdq punpckldq "
      "punpcklqdq push pxor ret rol ror sar sbb setb setnle shl shr shufpd sqrtsd sub subpd subsd test ucomisd "
      "unpckhpd "
      "unpcklpd xchg xor xorpd xorps");
  for (std::string mnemonic; wanted >> mnemonic;) EXPECT_TRUE(compared_.contains(mnemonic)) << mnemonic;
}

}  // namespace
}  // namespace binsmith::test
