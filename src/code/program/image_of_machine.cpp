// What an image must know of an ELF file for i386, Arm or RISC-V before it can decode the code.
#include "elf/tables.h"
#include "program/image.h"

namespace binsmith::program {
namespace {

uint64_t dynamic_value(const elf::File& file, uint64_t tag) {
  const elf::Section* section = file.find(SHT_DYNAMIC);
  if (section == nullptr) return 0;
  const std::vector<elf::DynamicEntry> entries = elf::read_dynamic(file, *section);
  const auto found = std::ranges::find(entries, tag, &elf::DynamicEntry::tag);
  return found != entries.end() ? found->value : 0;
}

}  // namespace

void Image::find_anchor() {
  is_exact_ = machine_.semantics != nullptr;
  if (machine_.number == EM_RISCV) {
    for (const elf::Symbol& symbol : elf::read_fullest_symbols(*file_)) {
      if (symbol.name == "__global_pointer$" && !is_object()) setting_.anchor = symbol.value;
    }
    // In an executable, the linker also makes addresses of gp and of plain numbers. In an object it has yet to make
    // any.
    is_exact_ &= file_->header().type == ET_DYN && setting_.anchor == 0 && file_->find(".interp") == nullptr &&
                 (dynamic_value(*file_, DT_FLAGS_1) & DF_1_PIE) == 0;
  } else if (!is_exact_ && !is_object()) {
    setting_.anchor = dynamic_value(*file_, DT_PLTGOT);
    for (const std::string_view name : {".got.plt", ".got"}) {
      if (const Region* table = region_named(name); table != nullptr && setting_.anchor == 0)
        setting_.anchor = table->extent.begin;
    }
  }
}

// The symbols $a and $t mark each change. Once they are stripped, an odd address still marks a named function as Thumb,
// and the others are taken to be as most of those are.
void Image::find_thumb_code() {
  isa::ThumbMarks marked;
  std::vector<std::pair<Extent, bool>> functions;
  for (const elf::Symbol& symbol : elf::read_fullest_symbols(*file_)) {
    if (!symbol.is_defined() || symbol.section >= section_addresses_.size()) continue;
    const Address address = (symbol.value & ~Address{1}) + (is_object() ? section_addresses_[symbol.section] : 0);
    if (symbol.name.starts_with("$a") || symbol.name.starts_with("$t")) marked[address] = symbol.name[1] == 't';
    if (symbol.type == STT_FUNC) functions.push_back({{address, address + symbol.size}, symbol.value % 2 != 0});
  }
  if (marked.empty()) {
    const auto in_thumb = static_cast<size_t>(std::ranges::count(functions, true, &std::pair<Extent, bool>::second));
    const bool is_mostly_thumb = entry_ % 2 != 0 || 2 * in_thumb > functions.size();
    for (const auto& [extent, is_thumb] : functions) marked[extent.end] = is_mostly_thumb;
    for (const Region& region : regions_)
      marked[region.extent.begin] =
          is_mostly_thumb && region.section->name != ".init" && region.section->name != ".fini";
    for (const auto& [extent, is_thumb] : functions) marked[extent.begin] = is_thumb;
  }
  for (const Region& region : regions_) {
    if (!region.holds_stubs()) continue;
    marked.erase(marked.lower_bound(region.extent.begin), marked.lower_bound(region.extent.end));
    marked[region.extent.begin] = false;
  }
  own_isa_ = isa::arm(std::move(marked));
  isa_ = own_isa_.get();
}

// Arm's unwind index gives the start of each function that unwinds unlike the one before it.
void Image::read_arm_index() {
  const Region* index = is_object() ? nullptr : region_named(".ARM.exidx");
  if (index == nullptr) return;
  for (Reader in(index->bytes, "Arm's unwind index"); in.remaining() >= 8; in.u32()) {
    const Address at = index->extent.begin + in.offset();
    const auto distance = static_cast<int32_t>(in.u32() << 1U) >> 1;
    known_entries_.push_back(at + static_cast<Address>(distance));
  }
}

}  // namespace binsmith::program
