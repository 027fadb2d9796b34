// A linker writes a thread-local variable's offset into the code as a plain number, and leaves no relocation.
//
// To miss one would hide a use of another variable, and to take an ordinary number for one would hide a changed
// constant. So every 32-bit field that could be an offset is found, and must name the same variable in both files. Only
// those in a form that nothing else produces are sure, and may have another value.
#include "diff/elf/thread_locals.h"

#include <map>

#include "base/text.h"
#include "elf/tables.h"

namespace binsmith::diff {
namespace {

using isa::Instruction;
using Variable = ThreadLocals::Variable;

ThreadLocals read_thread_locals(const elf::File& file) {
  const elf::Section* table = file.find(SHT_SYMTAB);
  const auto segment = std::ranges::find(file.segments(), uint32_t{PT_TLS}, &elf::Segment::type);
  if (file.header().machine != EM_X86_64 || table == nullptr || segment == file.segments().end()) return {};
  const uint64_t alignment = std::max<uint64_t>(segment->alignment, 1);
  if (segment->memory_size > GiB || alignment > GiB || segment->address % alignment != 0) return {};

  ThreadLocals block{{}, segment->address, (segment->memory_size + alignment - 1) / alignment * alignment};
  std::multimap<std::string_view, std::pair<std::string_view, elf::Symbol>> by_name;
  std::string_view source;
  for (const elf::Symbol& symbol : elf::read_symbols(file, *table)) {
    if (symbol.type == STT_FILE) source = symbol.name;
    if (symbol.type != STT_TLS || !symbol.is_defined() || symbol.size == 0) continue;
    if (symbol.value > block.size || symbol.size > block.size - symbol.value) return {};
    by_name.emplace(symbol.name, std::pair(symbol.is_local() ? source : "", symbol));
  }
  for (const auto& [name, entry] : by_name) {
    const auto& [its_source, symbol] = entry;
    const bool is_shared = std::next(by_name.lower_bound(name)) != by_name.upper_bound(name);
    block.variables.push_back(
        {is_shared ? fmt::format("{} of {}", name, its_source) : std::string(name), symbol.value, symbol.size});
  }
  std::ranges::sort(block.variables, {}, &Variable::name);
  return std::ranges::adjacent_find(block.variables, {}, &Variable::name) == block.variables.end() ? block
                                                                                                   : ThreadLocals();
}

uint8_t byte_at(const Instruction& instruction, size_t at) {
  return at < instruction.size ? static_cast<uint8_t>(instruction.code[at]) : 0;
}

int64_t field_at(const Instruction& instruction, size_t at) {
  return static_cast<int32_t>(Reader(instruction.bytes().substr(at), "instruction").u32());
}

// Where its %fs prefix is, or npos.
size_t fs_prefix(const Instruction& instruction) {
  const Bytes bytes = instruction.bytes();
  return bytes.substr(0, bytes.find_first_not_of("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3")).find('\x64');
}

bool uses_thread_pointer(const Instruction& instruction) {
  const bool is_stack_guard = instruction.bytes().ends_with(Bytes("\x25\x28\0\0\0", 5));
  return fs_prefix(instruction) != Bytes::npos && !is_stack_guard;
}

// mov $offset, %reg, and then an access of %fs:(%reg).
bool loads_offset_for(const Instruction& load, const Instruction& access) {
  if (byte_at(load, 1) != 0xc7 || byte_at(load, 2) >> 3 != 0x18 || byte_at(access, 0) != 0x64) return false;
  const uint8_t rex = byte_at(access, 1) >> 4 == 4 ? byte_at(access, 1) : 0;
  const size_t opcode = rex != 0 ? 2 : 1;
  const uint8_t modrm = byte_at(access, opcode + (byte_at(access, opcode) == 0x0f ? 2 : 1));
  const int low = byte_at(load, 2) & 7;
  return low != 4 && low != 5 && (modrm & 0xc7) == low && (rex & 1) == (byte_at(load, 0) & 1);
}

class OffsetFinder {
 public:
  OffsetFinder(const program::Program& program, uint64_t block_size)
      : program_(program), image_(program.image()), size_(static_cast<int64_t>(block_size)) {}

  std::vector<ThreadLocalOffset> run(const Budget& clock) {
    for (const program::Function& function : program_.functions()) {
      clock.check_time();
      const std::vector<Instruction> code = program_.body_of(function).instructions;
      bool uses_block_start = false;
      for (const Instruction& instruction : code) uses_block_start |= add_slot(instruction);
      // An executable's offsets count back from the thread pointer, and a library's on from the start of its block.
      if (std::ranges::any_of(code, uses_thread_pointer)) add_fields(code, size_);
      if (uses_block_start) add_fields(code, 0);
    }
    return std::move(found_);
  }

 private:
  // How far before the block a biased index may start, if it is not sure to be one. Stack frames lie further out.
  static constexpr int64_t most_bias = 32;

  int64_t word_at(Address address) const {
    const Bytes bytes = image_.bytes_from(address);
    return bytes.size() < 8 ? 0 : static_cast<int64_t>(Reader(bytes, "GOT").u64());
  }

  // Returns whether the instruction may ask the loader where the block starts.
  bool add_slot(const Instruction& instruction) {
    const Address slot = instruction.target;
    const program::Region* region = instruction.use == isa::Use::none ? nullptr : image_.region_at(slot);
    if (region == nullptr || !region->section->name.starts_with(".got")) return false;
    const program::Relocation* relocation = image_.relocation_at(slot);
    if (relocation == nullptr && word_at(slot) < 0 && word_at(slot) >= -size_)
      found_.push_back({slot, word_at(slot) + size_, 8});
    if (relocation != nullptr && relocation->type == R_X86_64_TLSDESC) return true;
    const bool is_own_module = relocation != nullptr
                                   ? relocation->type == R_X86_64_DTPMOD64 && relocation->symbol.empty()
                                   : word_at(slot) == 1;
    if (!is_own_module) return false;
    // The ABI's sequence for one variable starts with a spare prefix, and that for the whole block does not.
    const bool is_for_variable = byte_at(instruction, 0) == 0x66 || word_at(slot + 8) != 0;
    if (is_for_variable) found_.push_back({slot + 8, word_at(slot + 8), 8});
    return !is_for_variable;
  }

  uint8_t displacement_of(const Instruction& instruction) const {
    const size_t prefix = fs_prefix(instruction);
    if (prefix == Bytes::npos) return instruction.displacement_offset;
    // The decoder tells only of displacements that could be addresses.
    std::string plain(instruction.bytes());
    plain[prefix] = '\x3e';
    return program_.isa().decode(plain, instruction.address).value_or(Instruction()).displacement_offset;
  }

  void add_fields(std::span<const Instruction> code, int64_t origin) {
    for (size_t index = 0; index < code.size(); ++index) {
      const Instruction& instruction = code[index];
      const auto add = [&](uint8_t at, bool is_sure, bool is_base) {
        const int64_t offset = field_at(instruction, at) + origin;
        if ((is_sure || offset >= -most_bias) && offset < size_)
          found_.push_back({instruction.address + at, offset, static_cast<uint8_t>(is_sure ? 4 : 0), is_base});
      };
      // An assembler that knew the number would have spent one byte on it.
      const auto is_overlong = [&](uint8_t at) {
        return field_at(instruction, at) >= INT8_MIN && field_at(instruction, at) <= INT8_MAX;
      };

      if (const uint8_t at = displacement_of(instruction); at != 0) {
        const bool has_no_base =
            (byte_at(instruction, at - 2U) & 0xc7) == 4 && (byte_at(instruction, at - 1U) & 7) == 5;
        const bool is_evex = byte_at(instruction, 0) == 0x62;  // Its short displacements are scaled.
        if (fs_prefix(instruction) == Bytes::npos) {
          add(at, is_overlong(at) && !has_no_base && !is_evex, true);
        } else if (origin != 0) {
          add(at, true, !has_no_base || byte_at(instruction, at - 1U) != 0x25);
        }
      }
      // An offset as an immediate has 64 bits, if only by sign extension.
      if (const uint8_t at = instruction.immediate_offset; at != 0 && byte_at(instruction, 0) >> 3 == 9) {
        const bool is_add = byte_at(instruction, 1) == 0x05 ||
                            (byte_at(instruction, 1) == 0x81 && byte_at(instruction, 2) >> 3 == 0x18);
        const bool is_loaded = origin != 0 && index + 1 < code.size() && loads_offset_for(instruction, code[index + 1]);
        add(at, is_loaded || (is_add && is_overlong(at)), true);
      }
    }
  }

  const program::Program& program_;
  const program::Image& image_;
  int64_t size_;
  std::vector<ThreadLocalOffset> found_;
};

}  // namespace

const Variable* ThreadLocals::variable_at(int64_t offset) const {
  return offset < 0 ? nullptr : program::last_at_or_before(variables, static_cast<uint64_t>(offset), &Variable::offset);
}

Both<ThreadLocals> reordered_thread_locals(Both<const elf::File*> files) {
  Both<ThreadLocals> blocks{read_thread_locals(*files.a), read_thread_locals(*files.b)};
  const auto agree_in = [&](auto field) {
    return std::ranges::equal(blocks.a.variables, blocks.b.variables, {}, field, field);
  };
  if (!agree_in(&Variable::name) || !agree_in(&Variable::size) || agree_in(&Variable::offset)) return {};
  for (const Side side : sides) std::ranges::stable_sort(blocks[side].variables, {}, &Variable::offset);
  return blocks;
}

std::vector<ThreadLocalOffset> find_thread_local_offsets(const program::Program& program, uint64_t block_size,
                                                         const Budget& clock) {
  return OffsetFinder(program, block_size).run(clock);
}

}  // namespace binsmith::diff
