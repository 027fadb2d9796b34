// A thread-local variable's first value lies in .tdata, and nothing holds that address: each thread works on a copy.
// In a library, a relocation names the variable or at least its module. In an executable the linker leaves only a
// number that is added to the thread pointer. Where that number is not plain, any variable of the block may be meant.
#include "reach/pointers/thread_locals.h"

#include "base/error.h"
#include "elf/tables.h"
#include "isa/thread_local_fields.h"

namespace binsmith::reach {
namespace {

using Uses = std::vector<ThreadLocalUse>;

bool reads_tpidr_el0(const isa::Instruction& instruction) {
  return (Reader(instruction.bytes(), "instruction").u32() & ~uint32_t{31}) == 0xd53bd040;
}

// Some of the fields are other numbers, which does no harm.
Uses x86_64_uses(std::span<const isa::Instruction> code) {
  const auto first = std::ranges::find_if(code, isa::uses_thread_pointer);
  if (first == code.end()) return {};
  Uses uses;
  for (const isa::OffsetField& field : isa::offset_fields(code, true)) {
    if (field.value >= 0) continue;
    const isa::Instruction& instruction = *program::last_at_or_before(code, field.at, &isa::Instruction::address);
    const bool is_indexed = field.is_base && isa::uses_thread_pointer(instruction);
    uses.push_back({instruction.address, is_indexed ? std::nullopt : std::optional(field.value)});
  }
  return uses.empty() ? Uses{{first->address}} : uses;
}

// GCC reaches all the variables of a source file from the offset of one.
Uses aarch64_uses(std::span<const isa::Instruction> code) {
  Uses uses;
  for (const isa::Instruction& instruction : code) {
    if (reads_tpidr_el0(instruction)) uses.push_back({instruction.address});
  }
  return uses;
}

}  // namespace

Uses find_thread_local_uses(const program::Program& program, const program::Body& body) {
  const isa::Machine& machine = program.image().machine();
  switch (machine.number) {
    case EM_X86_64: return x86_64_uses(body.instructions);
    case EM_AARCH64: return aarch64_uses(body.instructions);
    default: throw Error("cannot find the uses of thread-local variables on {}", machine.name);
  }
}

ThreadLocalBlock::ThreadLocalBlock(const elf::File& file) {
  const auto segment = std::ranges::find(file.segments(), uint32_t{PT_TLS}, &elf::Segment::type);
  if (segment == file.segments().end()) return;
  const Address end = segment->address + segment->memory_size;
  extent = {segment->address, end + (0 - end) % std::max<uint64_t>(segment->alignment, 1)};
  first_zeroed = segment->address + segment->file_size;
  const elf::Section* table = file.find(SHT_SYMTAB) != nullptr ? file.find(SHT_SYMTAB) : file.find(SHT_DYNSYM);
  for (const elf::Symbol& symbol : table != nullptr ? elf::read_symbols(file, *table) : std::vector<elf::Symbol>()) {
    if (symbol.type == STT_TLS && symbol.is_defined() && symbol.size > 0 && symbol.value < segment->memory_size &&
        symbol.size <= segment->memory_size - symbol.value)
      variables.push_back({symbol.name, segment->address + symbol.value, symbol.size, symbol.type, symbol.is_local()});
  }
  std::ranges::stable_sort(variables, {}, &program::Symbol::address);
}

const program::Symbol* ThreadLocalBlock::variable_at(Address address) const {
  const program::Symbol* variable = program::last_at_or_before(variables, address, &program::Symbol::address);
  return variable != nullptr && address - variable->address < variable->size ? variable : nullptr;
}

const program::Symbol* ThreadLocalBlock::exported(std::string_view name) const {
  const auto found = std::ranges::find_if(
      variables, [&](const program::Symbol& variable) { return !variable.is_local && variable.name == name; });
  return found != variables.end() ? &*found : nullptr;
}

}  // namespace binsmith::reach
