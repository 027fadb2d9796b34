#include "rewrite/output/linker.h"

#include <algorithm>
#include <utility>

#include "base/ensure.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/writer.h"
#include "elf/address_map.h"
#include "elf/tables.h"
#include "rewrite/output/frame_table.h"
#include "runtime/interface.h"

namespace binsmith::rewrite {
namespace {

using Space = Goal::Space;

bool is_library(const elf::File& file) {
  const elf::Section* dynamic = file.find(SHT_DYNAMIC);
  const auto marks_a_program = [](const elf::DynamicEntry& entry) {
    return entry.tag == DT_FLAGS_1 && (entry.value & DF_1_PIE) != 0;
  };
  return file.header().type == ET_DYN && dynamic != nullptr &&
         std::ranges::none_of(elf::read_dynamic(file, *dynamic), marks_a_program);
}

}  // namespace

// Jumps that belong to no function go by the first one's place, so a library of data alone has one too.
Linker::Linker(const Original& original, std::span<const Copy> copies, std::span<const uint32_t> order,
               const Counting* counting)
    : original_(original),
      copies_(copies),
      order_(order),
      counting_(counting),
      file_(original.file(), original.encoder().facts().page_size, counting != nullptr),
      exports_(original, copies, file_),
      placements_(std::max<size_t>(copies.size(), 1)) {
  if (original.needs_veneers()) plan_veneers();
  place_everything();
  check_patches();
  for (const auto& [old, offset] : veneers_) write_code(0, original.jump_between(old), code_ + offset);
  parallel_for(order.size(), [&](size_t at) { write_function(order[at]); });
  for (const Copy& copy : copies) {
    for (const isa::Instruction& call : copy.calls_in_place) {
      isa::Code code;
      original.encoder().move(call, code);
      ensure(code.size() == call.size, "a call that is redirected in place keeps its size");
      write_code(0, code, call.address);
    }
  }
  if (counting != nullptr) install_runtime();
  if (std::ranges::any_of(copies, &Copy::takes_over_address)) redirect_relocations();
  for (const uint32_t index : order) {
    const program::Function& function = original.program().functions()[index];
    const std::string_view known = original.name_of(function);
    const std::string name = known.empty() ? fmt::format("sub_{:x}", function.address()) : std::string(known);
    const auto& [hot, cold] = std::tie(copies[index].hot.code, copies[index].cold.code);
    if (hot.size() > 0) file_.add_function_symbol(name, placements_[index].hot, hot.size());
    if (cold.size() > 0) file_.add_function_symbol(name + ".cold", placements_[index].cold, cold.size());
  }
  file_.renew_build_id();
}

void Linker::plan_veneers() {
  const auto need = [&](Address old) {
    if (!copy_of(old)) veneers_[old] = 0;
  };
  for (const Copy& copy : copies_) {
    for (const Fragment* fragment : {&copy.hot, &copy.cold}) {
      for (const isa::Fixup& fixup : fragment->code.fixups) {
        if (fixup.space == Space::old_code) need(fixup.value);
      }
    }
  }
  const elf::File& file = original_.file();
  need(file.header().entry);
  const elf::Section* dynamic = file.find(SHT_DYNAMIC);
  for (const elf::DynamicEntry& entry :
       dynamic != nullptr ? elf::read_dynamic(file, *dynamic) : std::vector<elf::DynamicEntry>()) {
    if (entry.tag == DT_INIT) need(entry.value);
  }
}

void Linker::place_everything() {
  const isa::Encoder::Facts facts = original_.encoder().facts();
  FrameTable frames(original_);
  uint64_t tables_size = 0;
  // A section must not be empty.
  code_size_ = counting_ != nullptr ? counting_->runtime.size() : 16;
  for (const bool is_hot : {true, false}) {
    for (const uint32_t index : order_) {
      const Fragment& fragment = is_hot ? copies_[index].hot : copies_[index].cold;
      Placement& place = placements_[index];
      Address& address = is_hot ? place.hot : place.cold;
      address = aligned_up(code_size_, is_hot ? fragment.alignment : original_.program().isa().alignment());
      code_size_ = address + fragment.code.size();
      for (const Frame& frame : fragment.frames) frames.add(frame, &address, &place.tables);
      if (!is_hot || copies_[index].tables.size() == 0) continue;
      place.tables = aligned_up(tables_size, 8);
      tables_size = place.tables + copies_[index].tables.size();
    }
  }

  for (auto& [old, offset] : veneers_)
    offset = std::exchange(code_size_, code_size_ + original_.jump_between(old).size());

  file_.rename_section(".eh_frame", ".binsmith.old_eh_frame");
  file_.rename_section(".eh_frame_hdr", ".binsmith.old_eh_frame_hdr");
  const Address frame_index = file_.add_section(".eh_frame_hdr", SHF_ALLOC, frames.index_size(), 4);
  const Address frame_table = file_.add_section(".eh_frame", SHF_ALLOC, frames.size(), 8);
  const Address tables = tables_size > 0 ? file_.add_section(".binsmith.tables", SHF_ALLOC, tables_size, 8) : 0;
  if (counting_ != nullptr)
    new_profile_ = file_.add_section(".binsmith.new_profile", SHF_ALLOC, counting_->new_profile.size(), 8);
  code_ = file_.add_section(std::string(elf::new_code_section), SHF_ALLOC | SHF_EXECINSTR, code_size_, 64);
  const uint16_t code_section = file_.last_section();
  std::fill_n(file_.at(code_, code_size_), code_size_, facts.trap);

  Address counter = 0;
  Address call_site = 0;
  if (counting_ != nullptr) {
    const auto header = load_raw<runtime::ProfileHeader>(counting_->new_profile.data());
    profile_ = file_.add_section(".binsmith.counters", SHF_ALLOC | SHF_WRITE,
                                 aligned_up(map_offset(header), facts.page_size), facts.page_size);
    counter = profile_ + sizeof header;
    call_site = counter + header.counters * sizeof(uint64_t);
  }
  for (size_t index = 0; index < copies_.size(); ++index) {
    Placement& place = placements_[index];
    place = {place.hot + code_, place.cold + code_, place.tables + tables, counter, call_site};
    counter += copies_[index].counters * sizeof(uint64_t);
    call_site += copies_[index].call_sites * sizeof(runtime::CallSite);
  }
  exports_.write(
      [&](size_t function, bool is_hot) { return is_hot ? placements_[function].hot : placements_[function].cold; },
      code_section, file_);
  frames.write(file_.at(frame_table, frames.size()), frame_table, file_.at(frame_index, frames.index_size()),
               frame_index);
  file_.set_frame_index(frame_index, frames.index_size());
}

Address Linker::address_of(size_t function, Goal goal) const {
  const Placement& place = placements_[function];
  switch (goal.space) {
    case Space::hot: return place.hot + goal.value;
    case Space::cold: return place.cold + goal.value;
    case Space::tables: return place.tables + goal.value;
    case Space::counter: return place.counters + goal.value * sizeof(uint64_t);
    case Space::call_site: return place.call_sites + goal.value * sizeof(runtime::CallSite);
    case Space::runtime: return code_ + goal.value;
    case Space::old_code: break;
    default: return goal.value;
  }
  if (const auto copy = copy_of(goal.value)) return address_of(copy->first, copy->second);
  const auto veneer = veneers_.find(goal.value);
  return veneer != veneers_.end() ? code_ + veneer->second : goal.value;
}

std::optional<std::pair<size_t, Goal>> Linker::copy_of(Address old) const {
  const program::Function* owner = original_.program().function_at(old);
  if (owner == nullptr) return {};
  const auto index = static_cast<size_t>(owner - original_.program().functions().data());
  const auto entrance = std::ranges::lower_bound(copies_[index].entrances, old, {}, &Copy::Entrance::old);
  if (entrance == copies_[index].entrances.end() || entrance->old != old) return {};
  return std::pair(index, entrance->goal);
}

void Linker::write_code(size_t function, const isa::Code& code, Address address) {
  if (code.size() == 0) return;
  char* bytes = file_.at(address, code.size());
  std::ranges::copy(code.bytes, bytes);
  for (const isa::Fixup& fixup : code.fixups) {
    ensure(fixup.offset < code.size() && fixup.space != Space::node, "a fixup lies in its code, and has a place to go");
    const Address target = address_of(function, {fixup.space, fixup.value});
    if (!fixup.apply(bytes + fixup.offset, address + fixup.offset, target, code_))
      throw Error("it is too large: an instruction at {:#x} would not reach {:#x}", address + fixup.offset, target);
  }
}

void Linker::write_patch(Address old, Address to) {
  const isa::Code mark{std::string(original_.encoder().landing_mark(original_.image().bytes_from(old)))};
  write_code(0, mark, old);
  write_code(0, original_.jump_between(to), old + mark.size());
}

std::vector<program::Extent> Linker::patches() const {
  const size_t jump_size = original_.jump_between(0).size();
  std::vector<program::Extent> all;
  for (const Copy& copy : copies_) {
    for (const auto& [old, goal, is_patched] : copy.entrances) {
      if (is_patched)
        all.push_back(
            {old, old + original_.encoder().landing_mark(original_.image().bytes_from(old)).size() + jump_size});
    }
  }
  std::ranges::sort(all, {}, &program::Extent::begin);
  return all;
}

// Each function chose its patches alone. These are the only old bytes that lose their meaning.
void Linker::check_patches() const {
  Address end = 0;
  for (const program::Extent& patch : patches()) {
    ensure(patch.begin >= end, "no two patches overlap");
    ensure(!original_.intrusions().is_read(patch), "no patch covers bytes that the program reads");
    end = patch.end;
  }
}

void Linker::write_jump_to_old(Address from, Address old) {
  isa::Code jump;
  original_.encoder().far_branch({}, {Space::old_code, old}, jump);
  write_code(0, jump, from);
}

void Linker::write_function(size_t function) {
  const Copy& copy = copies_[function];
  const Placement& place = placements_[function];
  write_code(function, copy.hot.code, place.hot);
  write_code(function, copy.cold.code, place.cold);
  write_code(function, copy.tables, place.tables);
  for (const auto& [old, goal, is_patched] : copy.entrances) {
    if (is_patched) write_patch(old, address_of(function, goal));
  }
}

// A relative relocation has its address in its record, or in its place, or in both.
void Linker::redirect_relocations() {
  const program::Image& image = original_.image();
  const auto redirect = [&](char* field) {
    const auto old = load_raw<Address>(field);
    const auto copy = copy_of(old);
    if (copy && copies_[copy->first].takes_over_address &&
        original_.program().functions()[copy->first].address() == old)
      store_raw(field, placements_[copy->first].hot);
  };
  for (const program::Relocation& relocation : image.relocations()) {
    if (relocation.type == image.machine().relocations.relative && image.word_at(relocation.at) == relocation.target)
      redirect(file_.at(relocation.at, sizeof(Address)));
  }
  for (const elf::Section& section : original_.file().sections()) {
    if (section.type != SHT_RELA || !section.is_loaded()) continue;
    char* records = file_.at(section.address, section.size);
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= section.size; at += sizeof(Elf64_Rela)) {
      if (load_raw<Elf64_Rela>(records + at).r_info == image.machine().relocations.relative)
        redirect(records + at + offsetof(Elf64_Rela, r_addend));
    }
  }
}

void Linker::install_runtime() {
  const elf::File& file = original_.file();
  auto directory = load_raw<runtime::Directory>(counting_->runtime.data());
  directory.own_address = code_;
  directory.lowest_address =
      std::ranges::find(file.segments(), PT_LOAD, &elf::Segment::type)->address + runtime::CallSite::in_another_module;
  directory.counters = static_cast<int64_t>(profile_ - code_);
  directory.new_profile = static_cast<int64_t>(new_profile_ - code_);
  char* bytes = file_.at(code_, counting_->runtime.size());
  std::ranges::copy(counting_->runtime, bytes);
  store_raw(bytes, directory);
  std::ranges::copy(counting_->new_profile, file_.at(new_profile_, counting_->new_profile.size()));
  file_.add_function_symbol("__binsmith_runtime", code_ + sizeof directory,
                            counting_->runtime.size() - sizeof directory);

  // A library such as libc may be run too.
  if (const Address entry = file.header().entry) {
    write_jump_to_old(code_ + directory.start_program_jump, entry);
    file_.set_entry(code_ + directory.start_program);
  }
  if (!is_library(file)) return;
  if (const Address initializer = file_.set_initializer(code_ + directory.start_library))
    write_jump_to_old(code_ + directory.start_library_jump, initializer);
}

}  // namespace binsmith::rewrite
