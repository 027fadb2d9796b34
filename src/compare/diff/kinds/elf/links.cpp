// Finds every place in a program that holds an address.
//
// A relocation marks some of them, but most are unmarked: the field of an instruction, the entry of a jump table, a
// pointer in a program that is linked at a fixed address. The two errors are not alike. If we miss an address, it is
// compared as a plain number, and a harmless shift is reported. If we take a number for an address, it is cleared, and
// its value is compared only through what it seems to point at.
#include "diff/kinds/elf/links.h"

#include <cstring>
#include <set>

#include "base/error.h"
#include "base/merge_runs.h"
#include "base/parallel.h"
#include "cuda/fatbin.h"
#include "go/build_info.h"

namespace binsmith::diff {
namespace {

using isa::Use;
using program::Body;
using program::Function;
using program::Image;
using program::Region;

constexpr Address page_mask = ~Address{0xfff};

Link::Kind link_kind_of(Use use) {
  return use == Use::control ? Link::Kind::control : use == Use::access ? Link::Kind::access : Link::Kind::address;
}

// No machine has so many types.
uint16_t short_type(uint32_t relocation) { return static_cast<uint16_t>(std::min(relocation, 0xffffU)); }

class LinkFinder {
 public:
  LinkFinder(const program::Program& program, const ThreadLocals& thread_locals)
      : program_(program), image_(program.image()), thread_locals_(thread_locals) {
    for (const Region& region : image_.regions())
      result_.cleared.emplace_back(is_linker_table(region) ? ""
                                   : image_.is_excerpt()   ? region.bytes
                                                           : region.section->bytes);
  }

  Links run(const Budget& clock) {
    add_functions(clock);
    add_string_tables();
    add_frames();
    clock.check_time();
    add_relocations();
    if (!thread_locals_.variables.empty()) add_thread_locals(clock);
    if (image_.has_fixed_address()) add_plain_pointers();
    clock.check_time();
    sort();
    return std::move(result_);
  }

 private:
  // Null unless all of it lies in bytes that are compared.
  char* copy_of(Address address, size_t size) {
    const Region* region = image_.region_at(address);
    if (region == nullptr) return nullptr;
    std::string& bytes = result_.cleared[static_cast<size_t>(region - image_.regions().data())];
    const uint64_t offset = address - region->extent.begin;
    return offset < bytes.size() && size <= bytes.size() - offset ? &bytes[offset] : nullptr;
  }

  void clear(Address address, size_t size) {
    if (char* copy = copy_of(address, size)) std::memset(copy, 0, size);
  }

  void add_reference(const Body& body, const program::Reference& reference, std::vector<Address>& pages, Links& out) {
    const isa::Instruction& instruction = body.instructions[reference.instruction];
    if (reference.use == Use::page) {
      // It is spoken for by the instructions that complete it. With none, it stays as it is.
      if (pages.empty()) {
        for (const program::Reference& other : body.references)
          pages.push_back(other.use == Use::page ? 1 : other.target & page_mask);
        std::ranges::sort(pages);
      }
      if (!std::ranges::binary_search(pages, reference.target)) return;
    } else {
      const Link::Kind kind = link_kind_of(reference.use);
      // With an index, an access may go anywhere in what it points at.
      const uint8_t size = reference.field_offset == instruction.field_offset ? instruction.access_size : 0;
      out.links.push_back({.at = instruction.address + reference.field_offset,
                           .target = reference.target,
                           .kind = kind,
                           .access_size = size});
    }
    if (reference.field_size != 0) {
      clear(instruction.address + reference.field_offset, reference.field_size);
    } else if (char* copy = copy_of(instruction.address, instruction.size)) {
      program_.isa().clear_target(instruction, copy);
    }
  }

  // Where the decoder does not follow a switch, its table is what the function points at and what leads back into it.
  void add_offset_tables(const Function& function, const Body& body, Links& out) {
    std::set<Address> tables;
    for (const program::Reference& reference : body.references) {
      if (reference.use == Use::address || reference.use == Use::access) tables.insert(reference.target);
    }
    for (auto table = tables.begin(); table != tables.end(); ++table) {
      const uint64_t room = std::next(table) != tables.end() ? *std::next(table) - *table : UINT64_MAX;
      const size_t first = out.links.size();
      for (const Address base : {*table, image_.setting().anchor}) {
        for (Reader in(image_.bytes_from(*table).substr(0, room), "table"); in.remaining() >= 4;) {
          const Address at = *table + in.offset();
          const Address target = base + static_cast<Address>(static_cast<int32_t>(in.u32()));
          if (base == 0 || !function.contains(target) || target == function.address() || target == *table) break;
          out.links.push_back({.at = at, .target = target, .kind = Link::Kind::control});
          clear(at, 4);
        }
        if (out.links.size() > first) break;
      }
    }
  }

  void add_functions(const Budget& clock) {
    constexpr size_t batch_size = 64;
    const auto functions = program_.functions();
    const auto batch_at = [&](size_t batch) {
      return functions.subspan(batch * batch_size, std::min(batch_size, functions.size() - batch * batch_size));
    };
    std::vector<Links> decoded((functions.size() + batch_size - 1) / batch_size);
    parallel_for(decoded.size(), [&](size_t batch) {
      clock.check_time();
      for (const Function& function : batch_at(batch)) {
        if (!function.operands) add_body(function, decoded[batch]);
      }
    });
    size_t total = 2 * image_.relocations().size() + 3 * image_.frames().size();
    for (const Function& function : functions) total += function.operands ? function.operands->size() : 0;
    for (const Links& batch : decoded) total += batch.links.size();
    result_.links.reserve(total);

    // What lies in cold parts and tables is kept apart, so that there are few runs to merge.
    std::vector<Link> elsewhere;
    for (size_t batch = 0; batch < decoded.size(); ++batch) {
      clock.check_time();
      const std::vector<Link> links = std::move(decoded[batch].links);
      auto next = links.begin();
      for (const Function& function : batch_at(batch)) {
        const program::Extent& first = function.parts.front();
        if (function.operands) add_operands(function, elsewhere);
        for (; !function.operands && next != links.end(); ++next) {
          if (next->at >= first.end && next->at < batch_at(batch).back().parts.front().end) break;
          (first.contains(next->at) ? result_.links : elsewhere).push_back(*next);
        }
      }
      elsewhere.insert(elsewhere.end(), next, links.end());
      std::ranges::copy(decoded[batch].jump_tables, std::back_inserter(result_.jump_tables));
    }
    merge_runs(elsewhere, &Link::at);
    result_.links.insert(result_.links.end(), elsewhere.begin(), elsewhere.end());
  }

  void add_operands(const Function& function, std::vector<Link>& elsewhere) {
    const program::Extent& first = function.parts.front();
    char* const copy = copy_of(first.begin, first.size());
    for (const program::Operand& operand : *function.operands) {
      const bool is_in_first = first.contains(operand.field);
      // Built in place: copying it after these narrow stores would stall.
      Link& link = (is_in_first ? result_.links : elsewhere).emplace_back();
      link.at = operand.field;
      link.target = operand.target;
      link.kind = link_kind_of(operand.use);
      link.access_size = operand.access_size;
      if (is_in_first && copy != nullptr && operand.field_size == 4) {
        std::memset(copy + (operand.field - first.begin), 0, 4);
      } else {
        clear(operand.field, operand.field_size);
      }
    }
  }

  uint32_t symbol_named(std::string_view name) {
    result_.symbols.push_back(name);
    return static_cast<uint32_t>(result_.symbols.size() - 1);
  }

  void add_body(const Function& function, Links& out) {
    const Body body = program_.body_of(function);
    std::vector<Address> pages;
    for (const program::Reference& reference : body.references) add_reference(body, reference, pages, out);
    for (const Address literal : body.literals) clear(literal, 4);
    if (body.doubt == program::Doubt::unknown_jump && (!image_.is_exact() || image_.machine().number == EM_RISCV))
      add_offset_tables(function, body, out);
    for (const isa::Instruction& instruction :
         function.is_stub ? body.instructions : std::span<const isa::Instruction>()) {
      // A lazy stub holds the number of its slot.
      if (instruction.immediate_offset == 0) continue;
      const uint32_t number = Reader(instruction.bytes().substr(instruction.immediate_offset), "stub").u32();
      if (number >= image_.lazy_slots().size()) continue;
      out.links.push_back(
          {.at = instruction.address + instruction.immediate_offset, .target = image_.lazy_slots()[number]});
      clear(out.links.back().at, 4);
    }
    for (const program::JumpTable& table : body.jump_tables) {
      if (function.contains(table.table)) continue;
      out.jump_tables.emplace_back(table.table, &function);
      // Entries that count from the function move with it, and addresses are found as any pointer is.
      for (size_t index = 0; table.base == table.table && index < table.targets.size(); ++index) {
        out.links.push_back({.at = table.table + index * table.entry_size,
                             .target = table.targets[index],
                             .kind = Link::Kind::table_entry,
                             .access_size = table.entry_size});
      }
    }
  }

  void add_pointer(const elf::EncodedPointer& pointer, Link::Kind kind) {
    if (pointer.target == 0) return;
    result_.links.push_back({.at = pointer.at, .target = pointer.target, .kind = kind});
    clear(pointer.at, pointer.size);
  }

  // What a table of offsets from its own start leads to, for as long as that is text.
  std::vector<Address> strings_from(Address table, Address end) const {
    std::vector<Address> targets;
    size_t at_starts = 0;
    for (Reader in(image_.bytes_from(table).substr(0, end - table), "table"); in.remaining() >= 4;) {
      const auto distance = static_cast<int32_t>(in.u32());
      if (distance >= 0 && std::cmp_less(distance, in.offset())) break;
      const Address target = table + static_cast<Address>(distance);
      const Region* region = image_.region_at(target);
      if (region == nullptr || !region->section->name.starts_with(".rodata")) break;
      const Bytes text = until_nul(image_.bytes_from(target).substr(0, 16));
      if (text.empty() || !std::ranges::all_of(text, [](char c) { return c >= '\t' && c <= '~'; })) break;
      at_starts += target == region->extent.begin || image_.bytes_from(target - 1).starts_with('\0') ? 1U : 0U;
      targets.push_back(target);
    }
    // An array of small numbers leads into strings too, but seldom to their starts.
    return at_starts >= 2 && at_starts * 3 >= targets.size() * 2 ? targets : std::vector<Address>();
  }

  // Clang turns an array of strings into such a table, which needs no relocations and so has none to show it.
  void add_string_tables() {
    std::vector<Address> tables;
    for (const Link& link : result_.links) {
      const Region* region =
          link.kind == Link::Kind::address && link.target % 4 == 0 ? image_.region_at(link.target) : nullptr;
      if (region != nullptr && region->section->name.starts_with(".rodata")) tables.push_back(link.target);
    }
    std::ranges::sort(tables);
    tables.erase(std::ranges::unique(tables).begin(), tables.end());
    for (size_t at = 0; at < tables.size(); ++at) {
      const Address end = at + 1 < tables.size() ? tables[at + 1] : UINT64_MAX;
      Address entry = tables[at];
      for (const Address target : strings_from(entry, end))
        add_pointer({std::exchange(entry, entry + 4), 4, target}, Link::Kind::pointer);
    }
  }

  void add_frames() {
    for (const elf::FrameRecord& frame : image_.frames()) {
      clear(frame.at, 4);  // Its length, which counts padding.
      if (frame.cie) add_pointer({frame.at + 4, 4, *frame.cie}, Link::Kind::pointer);
      add_pointer(frame.code, Link::Kind::frame);
      add_pointer(frame.handler, frame.cie ? Link::Kind::exception_table : Link::Kind::pointer);
      if (!frame.cie || frame.handler.target == 0) continue;
      try {
        const Address table = frame.handler.target;
        for (const auto& type : elf::read_exception_table(image_.bytes_from(table), table, frame.code.target).types)
          add_pointer(type, Link::Kind::pointer);
      } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): it is then compared as plain bytes.
      }
    }
  }

  void add_relocations() {
    for (const program::Relocation& relocation : image_.relocations()) {
      if (is_thread_local_offset(relocation)) {
        add_thread_local({relocation.at, relocation.addend}, relocation.type);
        continue;
      }
      const bool is_by_name = !relocation.symbol.empty() || !relocation.target;
      const auto addend = static_cast<Address>(relocation.addend);
      result_.links.push_back({relocation.at, is_by_name ? addend : *relocation.target,
                               is_by_name ? symbol_named(relocation.symbol) : 0, short_type(relocation.type)});
      clear(relocation.at, relocation.spent_size);
      char* copy = image_.is_object() ? nullptr : copy_of(relocation.at, word_);
      if (copy == nullptr) continue;

      // The loader ignores what the linker left in the place, unless it binds lazily.
      const Address held = Reader({copy, word_}, "pointer").word(word_ == 8);
      const Region* region = held == 0 ? nullptr : image_.region_at(held);
      const bool is_lazy = region != nullptr && region->holds_stubs();
      if (is_lazy) result_.links.push_back({.at = relocation.at + 1, .target = held, .kind = Link::Kind::lazy_binding});
      if (is_lazy || held == relocation.target) clear(relocation.at, word_);
    }
    // The first word of the GOT holds the address of the dynamic section, and no relocation says so.
    const elf::Section* dynamic = image_.is_elf() ? image_.file().find(SHT_DYNAMIC) : nullptr;
    for (const Region& region : image_.regions()) {
      if (dynamic != nullptr && region.role == program::Role::slots &&
          image_.word_at(region.extent.begin) == dynamic->address)
        add_pointer({region.extent.begin, word_, dynamic->address}, Link::Kind::pointer);
    }
  }

  // Links a place to a thread-local variable by its name.
  void add_thread_local(const ThreadLocalOffset& place, uint32_t relocation) {
    using Variable = ThreadLocals::Variable;
    const auto add = [&](Address at, std::string_view name, uint64_t start) {
      result_.links.push_back(
          {at, static_cast<uint64_t>(place.offset) - start, symbol_named(name), short_type(relocation)});
    };
    const Variable* variable = thread_locals_.variable_at(place.offset);
    if (variable != nullptr) add(place.at, variable->name, variable->offset);
    clear(place.at, place.sure_size);
    // It may be a biased index into the next one, which must then be the same too.
    if (variable != nullptr && static_cast<uint64_t>(place.offset) - variable->offset <
                                   (place.is_base ? (variable->size + 1) / 2 : variable->size))
      return;
    const Variable* next = variable != nullptr ? variable + 1 : thread_locals_.variables.data();
    if (next == std::to_address(thread_locals_.variables.end())) {
      add(place.at + 1, "(end of the thread-local variables)", thread_locals_.size);
    } else {
      add(place.at + 1, next->name, next->offset);
    }
  }

  bool is_thread_local_offset(const program::Relocation& relocation) const {
    return !thread_locals_.variables.empty() && relocation.symbol.empty() &&
           (relocation.type == R_X86_64_TPOFF64 || relocation.type == R_X86_64_DTPOFF64 ||
            relocation.type == R_X86_64_TLSDESC);
  }

  void add_thread_locals(const Budget& clock) {
    std::vector<ThreadLocalOffset> places = find_thread_local_offsets(program_, thread_locals_.size, clock);
    std::ranges::stable_sort(places, {}, &ThreadLocalOffset::at);
    places.erase(std::ranges::unique(places, {}, &ThreadLocalOffset::at).begin(), places.end());
    for (const ThreadLocalOffset& place : places) add_thread_local(place, 0);
  }

  // Go's record of the program has the end of each section, and nothing else points into its table of functions.
  bool is_address(Address place, Address held) const {
    const program::GoModule* go = image_.go_module();
    const Region* region = image_.region_at(held);
    if (go == nullptr) return region != nullptr;
    if (go->is_in_record(place)) return region != nullptr || image_.region_at(held - 1) != nullptr;
    return region != nullptr && region->section->name != ".gopclntab";
  }

  // Where nothing marks pointers, any aligned word that holds an address of the file is taken for one.
  void add_plain_pointers() {
    for (const Region& region : image_.regions()) {
      if (region.section->is_code() || region.section->name == ".eh_frame" || region.section->name == ".gopclntab")
        continue;
      const Address lowest = image_.regions().front().extent.begin;
      for (Address at = (region.extent.begin + word_ - 1) / word_ * word_; at + word_ <= region.extent.end;
           at += word_) {
        const char* copy = copy_of(at, word_);
        if (copy == nullptr) break;
        const Address held = Reader({copy, word_}, "pointer").word(word_ == 8);
        if (held >= lowest && is_address(at, held)) add_pointer({at, word_, held}, Link::Kind::pointer);
      }
    }
  }

  // In an object, a relocation and an instruction or table speak of the same place. A symbol's name says the most, and
  // after it the reader of the place, which knows what the addend makes up for.
  void sort() {
    std::vector<Link>& links = result_.links;
    merge_runs(links, &Link::at);
    size_t kept = 0;
    for (const Link& link : links) {
      Link* last = kept > 0 && links[kept - 1].at == link.at ? &links[kept - 1] : nullptr;
      const bool repeats_last = last != nullptr && last->relocation == 0 &&
                                (link.relocation != 0 ? image_.is_object() : link.target == last->target);
      if (!repeats_last) {
        links[kept++] = link;
      } else if (link.is_by_name() || !image_.is_elf()) {
        *last = {link.at, link.target, link.symbol, link.relocation, last->kind};
      } else {
        last->relocation = link.relocation;
      }
    }
    links.resize(kept);
  }

  const program::Program& program_;
  const Image& image_;
  const ThreadLocals& thread_locals_;
  const uint8_t word_ = image_.machine().pointer_size;
  Links result_;
};

}  // namespace

bool is_linker_table(const elf::Section& section) {
  switch (section.type) {
    case SHT_DYNSYM:
    case SHT_STRTAB:
    case SHT_HASH:
    case SHT_GNU_HASH:
    case SHT_GNU_versym:
    case SHT_GNU_verdef:
    case SHT_GNU_verneed:
    case SHT_RELA:
    case SHT_RELR:
    case SHT_DYNAMIC:
    case SHT_NOTE: return true;
    default:
      return section.name == ".eh_frame_hdr" || section.name == ".interp" || section.name == ".relro_padding" ||
             holds_fat_binaries(section) || holds_go_build_info(section);
  }
}

bool is_linker_table(const Region& region) {
  return region.role == program::Role::table || is_linker_table(*region.section);
}

bool holds_fat_binaries(const elf::Section& section) { return cuda::is_fatbin_section(section.name); }

bool holds_go_build_info(const elf::Section& section) {
  return section.name == ".go.buildinfo" && go::read_build_info(section.bytes);
}

Links find_links(const program::Program& program, const ThreadLocals& thread_locals, const Budget& clock) {
  return LinkFinder(program, thread_locals).run(clock);
}

}  // namespace binsmith::diff
