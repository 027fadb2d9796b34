#include "listing/instruction_text.h"

#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <array>
#include <mutex>

#include "base/digest.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/text.h"

namespace binsmith::listing {
namespace {

const llvm::Target& target_for(const std::string& triple) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64Disassembler();
    LLVMInitializeARMTargetInfo();
    LLVMInitializeARMTargetMC();
    LLVMInitializeARMDisassembler();
    LLVMInitializeRISCVTargetInfo();
    LLVMInitializeRISCVTargetMC();
    LLVMInitializeRISCVDisassembler();
  });
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw Error("cannot disassemble for {}: {}", triple, problem);
  return *target;
}

// LLVM's printers keep state, so each thread has its own.
class Disassembler {
 public:
  Disassembler(const std::string& triple, const char* features)
      : target_(target_for(triple)),
        registers_(target_.createMCRegInfo(triple)),
        syntax_(target_.createMCAsmInfo(*registers_, triple, llvm::MCTargetOptions())),
        opcodes_(target_.createMCInstrInfo()),
        processor_(target_.createMCSubtargetInfo(triple, "", features)),
        context_(llvm::Triple(triple), syntax_.get(), registers_.get(), processor_.get()),
        decoder_(target_.createMCDisassembler(*processor_, context_)),
        printer_(target_.createMCInstPrinter(llvm::Triple(triple), 0, *syntax_, *opcodes_, *registers_)) {
    printer_->setPrintImmHex(true);
    printer_->setPrintBranchImmAsAddress(true);
  }

  // Empty if LLVM does not know the instruction.
  std::string text_of(Bytes code, Address at) {
    llvm::SmallString<128> printed;
    llvm::raw_svector_ostream out(printed);
    // To LLVM, some x86 prefixes are instructions of their own.
    for (uint64_t size = 0; !code.empty(); code.remove_prefix(size), at += size) {
      llvm::MCInst decoded;
      const auto status =
          decoder_->getInstruction(decoded, size, {unsigned_data(code), code.size()}, at, llvm::nulls());
      if (status == llvm::MCDisassembler::Fail || size == 0 || size > code.size()) return "";
      printer_->printInst(&decoded, at, "", *processor_, out);
      out << ' ';
    }
    return with_single_spaces(printed.str());
  }

 private:
  static std::string with_single_spaces(std::string_view printed) {
    std::string text(trim(printed));
    std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
    text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(), text.end());
    return text;
  }

  const llvm::Target& target_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> syntax_;
  std::unique_ptr<llvm::MCInstrInfo> opcodes_;
  std::unique_ptr<llvm::MCSubtargetInfo> processor_;
  llvm::MCContext context_;
  std::unique_ptr<llvm::MCDisassembler> decoder_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
};

void replace_last_operand(std::string& text, std::string_view operand) {
  text.replace(text.rfind(' ') + 1, std::string::npos, operand);
}

Disassembler& disassembler_for(isa::Dialect dialect) {
  constexpr const char* for_arm = "+vfp4,+neon,+hwdiv,+hwdiv-arm,+crypto,+crc";
  constexpr const char* for_riscv = "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zcb,+zfa,+zfh,+zicond";
  constexpr std::array<std::pair<const char*, const char*>, 7> targets = {{{"x86_64-linux-gnu", ""},
                                                                           {"i686-linux-gnu", ""},
                                                                           {"aarch64-linux-gnu", "+all"},
                                                                           {"armv8a-linux-gnueabihf", for_arm},
                                                                           {"thumbv8a-linux-gnueabihf", for_arm},
                                                                           {"riscv64-linux-gnu", for_riscv},
                                                                           {"riscv32-linux-gnu", for_riscv}}};
  thread_local std::array<std::unique_ptr<Disassembler>, targets.size()> made;
  const auto index = static_cast<size_t>(dialect);
  if (!made.at(index)) made[index] = std::make_unique<Disassembler>(targets[index].first, targets[index].second);
  return *made[index];
}

// Spelling takes a microsecond, and few of a program's instructions are new. Without a target, x86's spelling does not
// depend on the address.
const std::string& remembered_text(Disassembler& disassembler, Bytes code) {
  struct Entry {
    const Disassembler* disassembler = nullptr;
    std::string code;
    std::string text;
  };
  thread_local std::vector<Entry> entries(4096);
  Entry& entry = entries[fast_hash(code) % entries.size()];
  if (entry.disassembler != &disassembler || entry.code != code)
    entry = {&disassembler, std::string(code), disassembler.text_of(code, 0)};
  return entry.text;
}

std::string x86_text(Disassembler& disassembler, const isa::Instruction& instruction, std::string_view target) {
  const size_t field_end = size_t{instruction.field_offset} + instruction.field_size;
  const bool is_direct_branch = instruction.flow == isa::Flow::call || instruction.flow == isa::Flow::branch ||
                                instruction.flow == isa::Flow::jump;

  if (is_direct_branch && !target.empty() && field_end <= instruction.size) {
    std::string code(instruction.bytes());
    std::string text = remembered_text(
        disassembler, code.replace(instruction.field_offset, instruction.field_size, instruction.field_size, '\0'));
    if (!text.empty()) replace_last_operand(text, target);
    return text;
  }
  if (target.empty() || instruction.field_size < 4 || field_end > instruction.size) {
    const std::string text = instruction.use == isa::Use::control
                                 ? disassembler.text_of(instruction.bytes(), instruction.address)
                                 : remembered_text(disassembler, instruction.bytes());
    return text.empty() || target.empty() ? text : fmt::format("{} # {}", text, target);
  }

  // A field may be printed signed, or not at all if it is zero. So we put a number there that we can find again.
  constexpr std::string_view marker = "0x7a5b3c1d";
  std::string code(instruction.bytes());
  code.replace(instruction.field_offset, instruction.field_size, "\x1d\x3c\x5b\x7a\0\0\0\0",
               std::min<size_t>(instruction.field_size, 8));
  std::string text = remembered_text(disassembler, code);
  // An immediate is encoded last and printed first.
  const size_t at = field_end == instruction.size ? text.find(marker) : text.rfind(marker);
  if (at != std::string::npos) text.replace(at, marker.size(), target);
  return text;
}

std::string aarch64_text(Disassembler& disassembler, const isa::Instruction& instruction, std::string_view target) {
  std::string text = disassembler.text_of(instruction.bytes(), instruction.address);
  if (text.empty() || target.empty()) return text;

  const uint32_t word = Reader(instruction.bytes(), "instruction").u32();
  const bool is_adr_or_adrp = (word & 0x1f000000) == 0x10000000;
  const bool loads_literal = (word & 0x3b000000) == 0x18000000;
  const bool is_direct_branch = (word & 0x1c000000) == 0x14000000 && (word & 0xfe000000) != 0xd6000000;
  const bool adds_immediate = (word & 0x7fc00000) == 0x11000000 && text.starts_with("add ");
  const size_t bracket = text.rfind('[');
  if (is_adr_or_adrp || loads_literal || is_direct_branch) {
    replace_last_operand(text, target);
  } else if (adds_immediate) {
    replace_last_operand(text, fmt::format(":lo12:{}", target));
  } else if (bracket != std::string::npos && text.ends_with(']')) {
    text.replace(text.find_first_of(",]", bracket), std::string::npos, fmt::format(", :lo12:{}]", target));
  } else {
    text += fmt::format(" // {}", target);
  }
  return text;
}

std::string arm_or_riscv_text(Disassembler& disassembler, const isa::Instruction& instruction,
                              std::string_view target) {
  if (instruction.size == 8 && !target.empty())
    return fmt::format("{} {}", instruction.flow == isa::Flow::call ? "call" : "tail", target);
  std::string text = disassembler.text_of(instruction.bytes(), instruction.address);
  // LLVM would make the next four that it is asked about conditional, and those may be any.
  if (text.starts_with("it")) disassembler.text_of(Bytes("\0\xbf\0\xbf\0\xbf\0\xbf", 8), 0);
  if (text.empty() || target.empty()) return text;
  if (instruction.use != isa::Use::control && instruction.use != isa::Use::page)
    return fmt::format("{} # {}", text, target);
  replace_last_operand(text, target);
  return text;
}

}  // namespace

std::string instruction_text(const isa::Isa& isa, const isa::Instruction& instruction, std::string_view target) {
  const isa::Dialect dialect = isa.dialect_at(instruction.address);
  const auto spell = dialect <= isa::Dialect::i386      ? x86_text
                     : dialect == isa::Dialect::aarch64 ? aarch64_text
                                                        : arm_or_riscv_text;
  std::string text = spell(disassembler_for(dialect), instruction, target);
  if (text.empty()) return "(unknown) " + to_hex(instruction.bytes());
  return text;
}

}  // namespace binsmith::listing
