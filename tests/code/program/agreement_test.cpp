// The model against two witnesses, on real code: objdump for where instructions start, and the symbol table for where
// functions do. The model sees only a stripped copy.
#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "elf/tables.h"
#include "program/program.h"
#include "support/workspace.h"

namespace binsmith::test {
namespace {

using Complaints = std::vector<std::string>;

struct Subject {
  const char* name;
  const char* tools;    // The prefix of its binutils.
  const char* command;  // Links it, given the output.
};

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

bool is_padding(std::string_view text) {
  return contains(text, "nop") || text.starts_with("int3") || text.starts_with("xchg   %ax,%ax") ||
         text.starts_with("udf");
}

class Agreement : public Workspace, public testing::WithParamInterface<Subject> {
 protected:
  void SetUp() override {
    if (std::string_view(GetParam().command).starts_with("rustc") && run("rustc --version").status != 0)
      GTEST_SKIP() << "rustc is not installed";
    write("main.c", "#include <stdio.h>\nint main(int count) { return printf(\"%d\\n\", count); }\n");
    write("main.rs", "fn main() { println!(\"{:?}\", std::env::args().collect::<Vec<_>>()); }\n");
    sh(
        fmt::format("library='-shared -Wl,--whole-archive -l:libstdc++.a -Wl,--no-whole-archive'\n"
                    "{} -o full; {}strip full -o stripped",
                    GetParam().command, GetParam().tools));
    full_ = read("full");
    stripped_ = read("stripped");
    const elf::File file(full_);
    for (const elf::Symbol& symbol : read_symbols(file, *file.find(SHT_SYMTAB))) {
      if ((symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) && symbol.is_defined() &&
          !contains(file.section(symbol.section).name, "plt"))
        symbols_.emplace(symbol.value, symbol);
    }
  }

  std::string place(Address address) const {
    const auto after = symbols_.upper_bound(address);
    return fmt::format("{:#x} ({})", address, after == symbols_.begin() ? "" : std::prev(after)->second.name);
  }

  Complaints about_instructions(const program::Program& program) const {
    std::set<Address> ours;
    for (const program::Function& function : program.functions()) {
      if (function.is_stub) continue;
      for (const isa::Instruction& instruction : program.body_of(function).instructions)
        ours.insert(instruction.address);
    }
    EXPECT_GT(ours.size(), 20'000U);

    Complaints complaints;
    const std::string dump = sh(fmt::format("{}objdump -dz --no-show-raw-insn full", GetParam().tools));
    bool is_in_stubs = false;
    for (const std::string_view line : split(dump, "\n")) {
      if (line.starts_with("Disassembly of section")) is_in_stubs = contains(line, "plt");
      const auto [label, rest] = cut(line, ':');
      const auto address = rest.starts_with('\t') ? parse_number(trim(label), 16) : std::nullopt;
      if (!address || is_in_stubs) continue;
      const std::string_view text = trim(rest);
      const bool is_ours = ours.erase(*address) > 0;
      if (text.starts_with(".word") ? is_ours : !is_ours && !is_padding(text) && is_in_a_function(*address))
        complaints.push_back(fmt::format("objdump has {} at {}", text, place(*address)));
    }
    for (const Address address : ours) complaints.push_back("objdump has no instruction at " + place(address));
    return complaints;
  }

  bool is_in_a_function(Address address) const {
    const auto after = symbols_.upper_bound(address);
    return after != symbols_.begin() && address - std::prev(after)->first < std::prev(after)->second.size;
  }

  Complaints about_functions(const program::Program& program) const {
    Complaints complaints;
    for (const auto& [address, symbol] : symbols_) {
      const program::Function* function = program.function_at(address);
      if (!contains(symbol.name, ".cold") && (function == nullptr || function->address() != address))
        complaints.push_back("no function starts at " + place(address));
    }
    for (const program::Function& function : program.functions()) {
      // bfd puts a jump without a symbol in front of its workarounds for Cortex-A53.
      const auto next = symbols_.find(function.address() + 8);
      const bool skips_veneers = next != symbols_.end() && next->second.name.starts_with("e843419@");
      if (!function.is_stub && !skips_veneers && !symbols_.contains(function.address()))
        complaints.push_back("no symbol starts at " + place(function.address()));
    }
    return complaints;
  }

  Complaints about_cold_parts(const program::Program& program) const {
    Complaints complaints;
    for (const auto& [address, symbol] : symbols_) {
      const program::Function* function = program.function_at(address);
      if (contains(symbol.name, ".cold") && (function == nullptr || function->address() == address))
        complaints.push_back("no function has the cold part at " + place(address));
    }
    return complaints;
  }

  std::string full_;
  std::string stripped_;
  std::map<Address, elf::Symbol> symbols_;
};

TEST_P(Agreement, OnInstructionsAndFunctions) {
  const elf::File file(stripped_);
  const program::Program program(file);
  const auto expect_none = [](const Complaints& complaints) { EXPECT_EQ(some_of(complaints, 10), ""); };
  expect_none(about_instructions(program));
  expect_none(about_functions(program));
  expect_none(about_cold_parts(program));
}

INSTANTIATE_TEST_SUITE_P(
    RealCode, Agreement,
    testing::Values(Subject{"LibraryByBfd", "", "gcc $library"},
                    Subject{"LibraryByLld", "", "clang -fuse-ld=lld -Wl,-z,pack-relative-relocs $library"},
                    Subject{"LibraryByMold", "", "gcc -fuse-ld=mold $library"},
                    Subject{"LibraryForAArch64", "aarch64-linux-gnu-", "aarch64-linux-gnu-gcc $library"},
                    Subject{"StaticProgram", "", "gcc -static main.c"},
                    Subject{"StaticProgramForAArch64", "aarch64-linux-gnu-", "aarch64-linux-gnu-gcc -static main.c"},
                    Subject{"RustProgram", "", "rustc -O main.rs"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace binsmith::test
