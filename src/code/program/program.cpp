#include "program/program.h"

#include "base/error.h"
#include "base/merge_runs.h"
#include "base/text.h"
#include "program/discovery.h"

namespace binsmith::program {
namespace {

std::unique_ptr<Image> image_of(const elf::File& file) {
  if (!Program::can_read(file))
    throw Error("only little-endian x86, Arm and RISC-V files with a section table can be decoded");
  return std::make_unique<Image>(file);
}

}  // namespace

uint64_t Function::size() const {
  uint64_t size = 0;
  for (const Extent& part : parts) size += part.size();
  return size;
}

bool Function::contains(Address address) const {
  return std::ranges::any_of(parts, [&](const Extent& part) { return part.contains(address); });
}

std::string_view describe(Doubt doubt) {
  switch (doubt) {
    case Doubt::unknown_instruction: return "it reaches bytes that are no known instruction";
    case Doubt::overlapping_instructions: return "it jumps into the middle of an instruction";
    case Doubt::unknown_jump: return "the targets of an indirect jump are not known";
    case Doubt::damaged_exception_table: return "its exception table is damaged";
    default: return "";
  }
}

const isa::Isa& Program::isa() const { return image_->isa(); }

bool Program::can_read(const elf::File& file) {
  const elf::Header& header = file.header();
  return header.identity[EI_DATA] == ELFDATA2LSB &&
         isa::machine_numbered(header.machine, file.is_64_bit()) != nullptr && !file.sections().empty();
}

bool Program::can_read(const outline::Layout& layout) {
  const isa::Machine* machine = isa::machine_named(layout.machine);
  return machine != nullptr && machine->isa != nullptr;
}

Program::Program(const elf::File& file) : image_(image_of(file)), functions_(find_functions(*image_, Budget())) {
  index_parts();
}

Program::Program(const outline::Layout& layout)
    : image_(std::make_unique<Image>(layout)), functions_(find_functions(*image_, Budget())) {
  index_parts();
}

Program::Program(std::unique_ptr<const Image> image, std::vector<Function> functions)
    : image_(std::move(image)), functions_(std::move(functions)) {
  index_parts();
}

void Program::index_parts() {
  parts_.reserve(functions_.size());
  // Entries are in order already, so the cold parts come after them all.
  for (uint32_t index = 0; index < functions_.size(); ++index)
    parts_.push_back({functions_[index].parts.front(), index});
  for (uint32_t index = 0; index < functions_.size(); ++index) {
    for (const Extent& extent : std::span(functions_[index].parts).subspan(1)) parts_.push_back({extent, index});
  }
  merge_runs(parts_, [](const Part& part) { return part.extent.begin; });
}

Program::~Program() = default;

const Function* Program::function_at(Address address) const {
  const Part* part = last_at_or_before(parts_, address, [](const Part& candidate) { return candidate.extent.begin; });
  return part != nullptr && part->extent.contains(address) ? &functions_[part->function] : nullptr;
}

Address Program::shown(Address address) const {
  const Region* region = image_->is_object() ? image_->region_at(address) : nullptr;
  return region != nullptr ? address - region->extent.begin : address;
}

Program::Place Program::place_of(Address address) const {
  using Kind = Place::Kind;
  const Region* region = image_->region_at(address);
  if (region == nullptr)
    return image_->import_at(address).empty() ? Place() : Place{Kind::symbol, image_->import_at(address)};
  const Function* function = region->holds_stubs() ? function_at(address) : nullptr;
  if (function != nullptr && !function->symbol.empty())
    return {Kind::stub, function->symbol, address - function->address()};
  const Relocation* slot = region->role == Role::slots ? image_->relocation_at(address) : nullptr;
  if (slot != nullptr && !slot->symbol.empty()) return {Kind::slot, slot->symbol};
  if (const Symbol* symbol = image_->symbol_at(address)) return {Kind::symbol, symbol->name, address - symbol->address};

  const Bytes text = until_nul(image_->bytes_from(address).substr(0, 4 * KiB));
  const bool is_constant = (region->section->flags & (SHF_WRITE | SHF_EXECINSTR)) == 0;
  if (is_constant && text.size() >= 2 && looks_like_text(text) && valid_utf8(text) == text) return {Kind::string, text};
  return {Kind::section, region->section->name, address - region->extent.begin};
}

}  // namespace binsmith::program
