// A linker writes a thread-local variable's offset into the code as a plain number, and leaves no relocation.
//
// To miss one would hide a use of another variable, and to take an ordinary number for one would hide a changed
// constant. So every 32-bit field that could be an offset is found, and must name the same variable in both files. Only
// those in a form that nothing else produces are sure, and may have another value.
#include "diff/kinds/elf/thread_locals.h"

#include <map>

#include "base/text.h"
#include "elf/tables.h"
#include "isa/thread_local_fields.h"
#include "symbols/demangle.h"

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
      if (std::ranges::any_of(code, isa::uses_thread_pointer)) add_fields(code, size_);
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
    const bool is_for_variable = isa::asks_for_one_variable(instruction) || word_at(slot + 8) != 0;
    if (is_for_variable) found_.push_back({slot + 8, word_at(slot + 8), 8});
    return !is_for_variable;
  }

  void add_fields(std::span<const Instruction> code, int64_t origin) {
    for (const auto& [at, value, is_sure, is_base] : isa::offset_fields(code, origin != 0)) {
      const int64_t offset = value + origin;
      if ((is_sure || offset >= -most_bias) && offset < size_)
        found_.push_back({at, offset, static_cast<uint8_t>(is_sure ? 4 : 0), is_base});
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
  const auto may_be_vector = [](const Variable& variable) { return variable.size >= 16 && variable.offset % 16 == 0; };
  if (!agree_in(may_be_vector)) return {};
  for (const Side side : sides) std::ranges::stable_sort(blocks[side].variables, {}, &Variable::offset);
  return blocks;
}

std::string changed_thread_locals(Both<const elf::File*> files, Both<const elf::File*> naming,
                                  std::string_view section) {
  std::map<std::string_view, Both<std::vector<std::pair<uint64_t, Bytes>>>> by_name;
  for (const Side side : sides) {
    const elf::Section* own = files[side]->find(section);
    const elf::Section* named = naming[side]->find(section);
    if (own == nullptr || named == nullptr) continue;
    const auto segment = std::ranges::find(files[side]->segments(), uint32_t{PT_TLS}, &elf::Segment::type);
    const uint64_t start = segment != files[side]->segments().end() ? own->address - segment->address : 0;
    for (const elf::Symbol& symbol : elf::read_fullest_symbols(*naming[side])) {
      if (symbol.type == STT_TLS && symbol.section == named->index && symbol.size > 0)
        by_name[symbol.name][side].emplace_back(symbol.size, clamped(own->bytes, symbol.value - start, symbol.size));
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, variables] : by_name) {
    if (!variables.same()) names.push_back(elide_end(symbols::demangle(name), 100));
  }
  return some_of(names);
}

std::vector<ThreadLocalOffset> find_thread_local_offsets(const program::Program& program, uint64_t block_size,
                                                         const Budget& clock) {
  return OffsetFinder(program, block_size).run(clock);
}

}  // namespace binsmith::diff
