#include "program/image.h"

#include "base/error.h"
#include "base/merge_runs.h"
#include "elf/names.h"
#include "elf/relocations.h"
#include "elf/tables.h"

namespace binsmith::program {
namespace {

constexpr Address first_object_address = 0x10000;
constexpr uint64_t object_spacing = 64;  // So that an address just outside one thing is not taken for the next.
constexpr Address highest_address = Address{1} << 63;

// AArch64's $x and $d only mark code and data, and .L labels are an assembler's own.
bool is_a_name(const elf::Symbol& symbol) {
  return !symbol.name.empty() && symbol.type != STT_SECTION && symbol.type != STT_FILE &&
         !symbol.name.starts_with('$') && !symbol.name.starts_with(".L");
}

const isa::Machine& machine_of(const elf::File& file) {
  const isa::Machine* machine = isa::machine_numbered(file.header().machine, file.is_64_bit());
  if (machine == nullptr) throw Error("cannot decode code for {}", elf::machine_name(file.header().machine));
  return *machine;
}

uint32_t relocation_type(const isa::Machine& machine) {
  return machine.relocations.holds_addend != nullptr ? SHT_REL : SHT_RELA;
}

// In a section of no known role, such as .init_array or a list that the linker gathers, the order is part of the
// meaning.
Role role_of(const elf::Section& section, const isa::Machine& machine) {
  const auto is_like = [&](std::string_view name) { return section.name.starts_with(name); };
  if (section.is_code()) return is_like(".plt") || section.name == ".iplt" ? Role::stubs : Role::objects;
  if (is_like(".got")) return Role::slots;
  if (machine.pointer_size == 4 && (section.type == SHT_REL || is_like(".ARM.ex"))) return Role::table;
  const bool is_small_data =
      machine.number == EM_RISCV && (is_like(".sdata") || is_like(".sbss") || is_like(".srodata"));
  constexpr std::array usual = {".data",      ".rodata", ".bss", ".gcc_except_table", ".nvFatBinSegment",
                                ".gopclntab", ".noptr"};
  return is_small_data || std::ranges::any_of(usual, is_like) ? Role::objects : Role::other;
}

}  // namespace

Image::Image(const elf::File& file)
    : file_(&file), machine_(machine_of(file)), isa_(machine_.isa), entry_(file.header().entry) {
  setting_.is_object = file.header().type == ET_REL;
  setting_.has_fixed_address = file.header().type == ET_EXEC;
  place_sections();
  find_anchor();
  if (isa_ == nullptr) {
    find_thumb_code();
    read_arm_index();
  }
  read_symbols();
  if (is_object()) {
    link_object();
  } else {
    read_dynamic_relocations();
  }
  merge_runs(relocations_, &Relocation::at);
  if (is_exact_) go_module_ = find_go_module(*this);
  if (go_module_ && file_->find(SHT_SYMTAB) == nullptr) name_go_functions(*go_module_);
  sort_symbols();
  read_frames();
}

void Image::place_sections() {
  Address next = first_object_address;
  for (const elf::Section& section : file_->sections()) {
    const Address address = is_object() ? next : section.address;
    section_addresses_.push_back(address);
    // Zeroed thread-local data has addresses only as offsets, and overlaps what follows it.
    const bool is_template = section.type == SHT_NOBITS && (section.flags & SHF_TLS) != 0 && !is_object();
    if (!section.is_loaded() || section.size == 0 || is_template) continue;
    if (section.size > (is_object() ? 64 * GiB : highest_address) || address > ~section.size)
      throw FormatError("ELF section {} is too large", section.name);
    regions_.push_back({&section, {address, address + section.size}, section.bytes, role_of(section, machine_)});
    next = (address + section.size + 2 * object_spacing) / object_spacing * object_spacing;
  }
  imports_start_ = next;
  sort_regions();
}

void Image::sort_regions() {
  std::ranges::stable_sort(regions_, {}, [](const Region& region) { return region.extent.begin; });
  const auto overlap = std::ranges::adjacent_find(
      regions_, [](const Region& a, const Region& b) { return a.extent.end > b.extent.begin; });
  if (overlap != regions_.end())
    throw FormatError("sections {} and {} overlap in memory", overlap[0].section->name, overlap[1].section->name);
}

void Image::read_symbols() {
  for (const elf::Symbol& symbol : elf::read_fullest_symbols(*file_)) {
    if (!symbol.is_defined() || symbol.section >= section_addresses_.size() || !is_a_name(symbol)) continue;
    if (symbol.type == STT_TLS && !is_object()) continue;
    const Address thumb_bit = machine_.number == EM_ARM && symbol.type == STT_FUNC ? 1 : 0;
    const Address address = (symbol.value & ~thumb_bit) + (is_object() ? section_addresses_[symbol.section] : 0);
    const Region* region = region_at(address);
    if (region == nullptr || region->section->index != symbol.section) continue;
    symbols_.push_back(
        {symbol.name, address, std::min(symbol.size, region->extent.end - address), symbol.type, symbol.is_local()});
  }
}

void Image::name_go_functions(const GoModule& module) {
  for (const go::Function& function : module.table.functions()) {
    const Address address = function.entry + (module.table.version() < 118 ? 0 : module.text.begin);
    const Region* region = region_at(address);
    if (region == nullptr || !region->section->is_code()) continue;
    // The table counts the padding before the next function.
    const Bytes code = bytes_from(address).substr(0, function.size);
    const size_t size = code.find_last_not_of(isa_->alignment() == 1 ? '\xcc' : '\0') + 1;
    const size_t unit = isa_->alignment();
    symbols_.push_back({function.name, address, std::min((size + unit - 1) / unit * unit, code.size()), STT_FUNC});
  }
}

void Image::sort_symbols() {
  std::ranges::sort(symbols_, [](const Symbol& a, const Symbol& b) {
    if (a.address != b.address) return a.address < b.address;
    const auto rank = [](const Symbol& symbol) {
      return std::tuple(symbol.type == STT_NOTYPE, symbol.size == 0, symbol.is_local, symbol.name.size(), symbol.name);
    };
    return rank(a) < rank(b);
  });
}

int64_t Image::addend_in(uint32_t type, Bytes place) const {
  if (!machine_.relocations.holds_addend(type) || place.size() < 4) return 0;
  const uint32_t word = Reader(place, "an addend").u32();
  return is_object() ? int64_t{static_cast<int32_t>(word)} : int64_t{word};
}

void Image::read_dynamic_relocations() {
  const std::vector<elf::Symbol> symbols = elf::read_symbols(*file_, SHT_DYNSYM);
  size_t expected = 0;
  for (const Region& region : regions_)
    expected += region.section->type == SHT_RELA ? region.bytes.size() / sizeof(Elf64_Rela) : 0;
  relocations_.reserve(expected);
  for (const Region& region : regions_) {
    if (region.section->type == SHT_RELR) {
      for (const Address at : elf::read_relative_places(*file_, *region.section)) {
        const Address target = Reader(bytes_from(at), "the place of a relative relocation").word(file_->is_64_bit());
        relocations_.push_back({at, machine_.relocations.relative, static_cast<int64_t>(target), {}, target});
      }
    }
    if (region.section->type != relocation_type(machine_)) continue;
    for (auto [at, type, index, addend] : elf::read_relocations(*file_, *region.section)) {
      if (region.section->type == SHT_REL) addend = addend_in(type, bytes_from(at));
      if (index != 0 && index >= symbols.size())
        throw FormatError("ELF relocation at {:#x}: symbol {} does not exist", at, index);
      Relocation& relocation = relocations_.emplace_back(at, type, addend);
      if (machine_.relocations.is_relative(type) && index == 0) relocation.target = static_cast<Address>(addend);
      if (index != 0) relocation.symbol = symbols[index].name;
      if (index != 0 && symbols[index].is_defined() && symbols[index].type != STT_TLS)
        relocation.target = symbols[index].value + static_cast<Address>(addend);
      if (region.section->name == ".rela.plt") lazy_slots_.push_back(at);
    }
  }
}

void Image::link_object() {
  const std::vector<elf::Symbol> symbols = elf::read_symbols(*file_, SHT_SYMTAB);
  for (const elf::Symbol& symbol : symbols) imports_.push_back(symbol.name);

  std::vector<Region*> region_of(file_->sections().size());
  for (Region& region : regions_) region_of[region.section->index] = &region;
  for (const elf::Section& section : file_->sections()) {
    Region* region = section.type == relocation_type(machine_) && section.info < region_of.size()
                         ? std::exchange(region_of[section.info], nullptr)
                         : nullptr;
    if (region == nullptr) continue;
    std::string& bytes = linked_sections_.emplace_back(region->bytes);
    region->bytes = bytes;
    for (auto [offset, type, index, addend] : elf::read_relocations(*file_, section)) {
      if (index >= symbols.size() || offset >= bytes.size())
        throw FormatError("ELF section {}: a relocation is out of range", section.name);
      if (section.type == SHT_REL) addend = addend_in(type, Bytes(bytes).substr(offset));
      const elf::Symbol& symbol = symbols[index];
      const bool is_here = symbol.is_defined() && symbol.section < section_addresses_.size();
      const Address target =
          (is_here ? section_addresses_[symbol.section] + symbol.value : imports_start_ + index * object_spacing) +
          static_cast<Address>(addend);
      const Address at = region->extent.begin + offset;
      machine_.relocations.apply(type, std::span(bytes).subspan(offset), at, target);
      relocations_.push_back({at, type, addend, symbol.is_local() && is_here ? "" : symbol.name,
                              is_here ? std::optional(target) : std::nullopt});
      if (section.type == SHT_REL && machine_.relocations.holds_addend(type)) relocations_.back().spent_size = 4;
    }
  }
}

void Image::read_frames() {
  const Region* region = region_named(".eh_frame");
  if (region == nullptr) return;
  frames_ = elf::read_frames(region->bytes, region->extent.begin);
  index_frames();
}

void Image::index_frames() {
  frames_by_code_ = decltype(frames_by_code_)();
  for (const elf::FrameRecord& frame : frames_) {
    if (frame.cie && frame.code_size > 0) frames_by_code_.emplace_back(frame.code.target, &frame);
  }
  merge_runs(frames_by_code_, std::identity());
}

void Image::narrow_to(std::span<const Extent> kept) {
  for (const Region& whole : std::exchange(regions_, {})) {
    for (auto next = std::ranges::upper_bound(kept, whole.extent.begin, {}, &Extent::end);
         next != kept.end() && next->begin < whole.extent.end; ++next) {
      const Extent part{std::max(next->begin, whole.extent.begin), std::min(next->end, whole.extent.end)};
      regions_.push_back(
          {whole.section, part, clamped(whole.bytes, part.begin - whole.extent.begin, part.size()), whole.role});
    }
  }
  const auto keep_within = [&](auto& things, auto address_of) {
    std::erase_if(things, [&](const auto& thing) { return region_at(std::invoke(address_of, thing)) == nullptr; });
    things.shrink_to_fit();
  };
  keep_within(symbols_, &Symbol::address);
  keep_within(relocations_, &Relocation::at);
  keep_within(frames_, [](const elf::FrameRecord& frame) { return frame.code.target; });
  for (Symbol& symbol : symbols_)
    symbol.size = std::min(symbol.size, region_at(symbol.address)->extent.end - symbol.address);
  index_frames();
  go_module_.reset();
  is_exact_ = false;
  is_excerpt_ = true;
}

const Region* Image::region_named(std::string_view name) const {
  const auto region = std::ranges::find(regions_, name, [](const Region& each) { return each.section->name; });
  return region != regions_.end() ? &*region : nullptr;
}

const Region* Image::region_at(Address address) const {
  const Region* region =
      last_at_or_before(regions_, address, [](const Region& candidate) { return candidate.extent.begin; });
  return region != nullptr && region->extent.contains(address) ? region : nullptr;
}

Bytes Image::bytes_from(Address address) const {
  const Region* region = region_at(address);
  return region == nullptr ? Bytes() : clamped(region->bytes, address - region->extent.begin);
}

const Symbol* Image::symbol_at(Address address) const {
  const Symbol* last = last_at_or_before(symbols_, address, &Symbol::address);
  if (last == nullptr) return nullptr;
  const Symbol& best = *std::ranges::lower_bound(symbols_, last->address, {}, &Symbol::address);
  return address == best.address || address - best.address < best.size ? &best : nullptr;
}

const Relocation* Image::relocation_at(Address address) const {
  const Relocation* relocation = last_at_or_before(relocations_, address, &Relocation::at);
  return relocation != nullptr && relocation->at == address ? relocation : nullptr;
}

const elf::FrameRecord* Image::frame_for(Address code) const {
  const auto* entry = last_at_or_before(frames_by_code_, code, [](const auto& candidate) { return candidate.first; });
  return entry != nullptr && entry->first == code ? entry->second : nullptr;
}

std::optional<Address> Image::pointer_at(Address address) const {
  if (const Relocation* relocation = relocation_at(address)) return relocation->target;
  return has_fixed_address() ? word_at(address) : std::nullopt;
}

std::optional<uint64_t> Image::word_at(Address address) const {
  const Bytes bytes = bytes_from(address);
  if (bytes.size() < machine_.pointer_size) return std::nullopt;
  return Reader(bytes, "pointer").word(machine_.pointer_size == 8);
}

std::string_view Image::import_at(Address address) const {
  const uint64_t index = (address - imports_start_ + object_spacing / 2) / object_spacing;
  return index < imports_.size() ? imports_[index] : "";
}

}  // namespace binsmith::program
