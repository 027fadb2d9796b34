#include "rewrite/safety/intrusions.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/writer.h"
#include "elf/encoded_pointer.h"
#include "program/image.h"
#include "rewrite/safety/address_lists.h"
#include "rewrite/safety/proof.h"
#include "rewrite/safety/reads.h"

namespace binsmith::rewrite {
namespace {

using isa::Use;
using Kind = Intrusion::Kind;
using program::Extent;
using program::Function;

// A table's targets may go on in a cold part that was not recognised as this function's.
void add_rest_of_table(const program::Program& program, const Function& function, const program::Body& body,
                       const program::JumpTable& table, std::vector<Intrusion>& out) {
  if (table.is_bounded || table.entry_size != 4 || table.base != table.table) return;
  const Bytes entries = program.image().bytes_from(table.table).substr(0, 16 * KiB);
  for (size_t at = table.targets.size() * 4; at + 4 <= entries.size(); at += 4) {
    const Address target = table.base + static_cast<Address>(int64_t{load_raw<int32_t>(&entries[at])});
    const Function* owner = program.function_at(target);
    const auto is_jump_there = [&](const program::Reference& reference) {
      return body.instructions[reference.instruction].flow != isa::Flow::call && reference.use == isa::Use::control &&
             owner->contains(reference.target);
    };
    if (owner == nullptr) return;
    if (owner == &function
            ? !std::ranges::binary_search(body.instructions, target, {}, &isa::Instruction::address)
            : owner->address() > function.address() && std::ranges::none_of(body.references, is_jump_there))
      return;
    if (owner != &function) out.push_back({target, Kind::number});
  }
}

// Only a table that names a base for its landing pads can have them outside its own code, as LLVM's of a split
// function do.
void add_foreign_landing_pads(const program::Program& program, const elf::FrameRecord& fde,
                              std::vector<Intrusion>& out) {
  const Address table = fde.handler.target;
  const Bytes bytes = table != 0 ? program.image().bytes_from(table) : Bytes();
  if (bytes.empty() || bytes.starts_with(static_cast<char>(elf::omitted))) return;
  try {
    for (const Address pad : elf::read_exception_table(bytes, table, fde.code.target).landing_pads) {
      const Function* owner = program.function_at(pad);
      if (owner != nullptr && !owner->contains(fde.code.target) && pad != owner->address())
        out.push_back({pad, Kind::jump});
    }
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): its function is left alone.
  }
}

bool is_code(const program::Image& image, Address address) {
  const program::Region* region = image.region_at(address);
  return region != nullptr && region->section->is_code() && !region->holds_stubs();
}

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

struct Intrusions::Found {
  std::vector<Intrusion> intrusions;
  Reads reads;
  std::vector<size_t> pointed_to;  // Indexes of functions.
  std::vector<Address> bounds;     // Starts and ends of `own_sections_` whose address is taken.
};

Intrusions::Intrusions(const program::Program& program) : program_(program) {
  const std::vector<Address> listed = listed_addresses(program);
  for (const bool is_proved : proved_functions(program)) pins_.push_back(is_proved ? Reason::none : Reason::not_proved);
  for (const program::Region& region : program.image().regions()) {
    if (region.section->is_code() && !region.section->name.starts_with('.')) own_sections_.push_back(region.extent);
  }

  const std::span<const Function> functions = program.functions();
  constexpr size_t batch_size = 64;
  std::vector<Found> batches((functions.size() + batch_size - 1) / batch_size);
  parallel_for(batches.size(), [&](size_t batch) {
    for (const Function& function :
         functions.subspan(batch * batch_size, std::min(batch_size, functions.size() - batch * batch_size)))
      add_those_by(function, batches[batch]);
  });
  Found all;
  add_those_by_data(all);
  for (const Found& batch : batches) {
    append(all.intrusions, batch.intrusions);
    append(all.reads.reads, batch.reads.reads);
    append(all.reads.measured, batch.reads.measured);
    append(all.reads.compared, batch.reads.compared);
    append(all.pointed_to, batch.pointed_to);
    append(all.bounds, batch.bounds);
  }
  is_pointed_to_.resize(functions.size());
  for (const size_t index : all.pointed_to) is_pointed_to_[index] = true;
  intrusions_ = std::move(all.intrusions);
  std::ranges::sort(intrusions_);
  intrusions_.erase(std::ranges::unique(intrusions_).begin(), intrusions_.end());
  reads_ = all.reads.extents();

  for (const Address address : listed) pin({address, address}, Reason::inner_address);
  pin_bounded_sections(all.bounds);
  pin_compared(all.reads.compared);
  pin_v8_builtins();
}

std::span<const Intrusion> Intrusions::within(Extent extent) const {
  return {std::ranges::lower_bound(intrusions_, extent.begin, {}, &Intrusion::address),
          std::ranges::lower_bound(intrusions_, extent.end, {}, &Intrusion::address)};
}

bool Intrusions::is_read(Extent extent) const {
  const auto first = std::ranges::upper_bound(reads_, extent.begin, {}, &Extent::end);
  return first != reads_.end() && first->begin < extent.end;
}

void Intrusions::add(Address target, Kind kind, Found& out) const {
  const auto is_bound = [&](const Extent& section) { return target == section.begin || target == section.end; };
  if (kind >= Kind::pointer && std::ranges::any_of(own_sections_, is_bound)) out.bounds.push_back(target);
  if (!is_code(program_.image(), target)) return;
  const Function* owner = program_.function_at(target);
  if (owner == nullptr || target != owner->address()) return out.intrusions.push_back({target, kind});
  if (kind >= Kind::pointer) out.pointed_to.push_back(index_of(*owner));
}

void Intrusions::add_those_by(const Function& function, Found& out) const {
  const program::Image& image = program_.image();
  const auto note = [&](Address target, Use use, uint8_t size) {
    if (use == Use::access && is_code(image, target))
      out.reads.reads.push_back({target, {target, target + std::max<uint8_t>(size, 1)}});
    if (use == Use::access || use == Use::page || (function.contains(target) && target != function.address())) return;
    add(target, use == Use::address ? Kind::pointer : is_proved(function) ? Kind::jump : Kind::possible_jump, out);
  };
  // The address of code, or of its end, that an instruction gives: by itself, or from a slot such as the GOT's.
  const auto code_taken = [&](Address target, Use use) -> Address {
    const Address taken = use == Use::address ? target : use == Use::access ? image.pointer_at(target).value_or(0) : 0;
    return taken != 0 && (is_code(image, taken) || is_code(image, taken - 1)) ? taken : 0;
  };
  const auto takes_code = [&](const program::Operand& operand) { return code_taken(operand.target, operand.use) != 0; };
  if (function.operands && std::ranges::none_of(*function.operands, takes_code)) {
    for (const program::Operand& operand : *function.operands) note(operand.target, operand.use, operand.access_size);
    return;
  }
  const program::Body body = program_.body_of(function);
  for (const auto& [index, field_offset, field_size, use, target] : body.references) {
    const isa::Instruction& instruction = body.instructions[index];
    note(target, use, instruction.access_size);
    if (const Address taken = code_taken(target, use); taken != 0 && is_proved(function))
      follow_address(program_, instruction, taken, out.reads);
  }
  for (const program::JumpTable& table : body.jump_tables)
    add_rest_of_table(program_, function, body, table, out.intrusions);
}

void Intrusions::add_those_by_data(Found& out) const {
  const program::Image& image = program_.image();
  for (const elf::FrameRecord& frame : image.frames()) {
    if (frame.cie && frame.code_size > 0) add_foreign_landing_pads(program_, frame, out.intrusions);
  }
  for (const program::Relocation& relocation : image.relocations()) {
    const program::Region* region = relocation.target ? image.region_at(relocation.at) : nullptr;
    if (region != nullptr && region->section->name != "__sancov_pcs") add(*relocation.target, Kind::pointer, out);
  }
  for (const program::Symbol& symbol : image.symbols()) {
    if (!symbol.is_local && symbol.type == STT_FUNC) add(symbol.address, Kind::jump, out);
  }
  for (const program::Region& region : image.regions()) {
    if (!image.has_fixed_address() || !holds_programs_data(*region.section)) continue;
    for (uint64_t offset = -region.extent.begin % 8; offset + 8 <= region.bytes.size(); offset += 8)
      add(load_raw<Address>(&region.bytes[offset]), Kind::number, out);
  }
}

void Intrusions::pin(Extent extent, Reason reason) {
  const std::span<const Function> functions = program_.functions();
  const auto pin_one = [&](const Function* function) {
    if (function != nullptr && pin_of(*function) == Reason::none) pins_[index_of(*function)] = reason;
  };
  pin_one(program_.function_at(extent.begin));
  for (auto next = std::ranges::lower_bound(functions, extent.begin, {}, &Function::address);
       next != functions.end() && next->address() < extent.end; ++next)
    pin_one(&*next);
}

// A program that takes both ends of a section hashes it, copies it, or asks whether an address lies in it.
void Intrusions::pin_bounded_sections(std::span<const Address> bounds) {
  for (const Extent& section : own_sections_) {
    if (std::ranges::count(bounds, section.begin) > 0 && std::ranges::count(bounds, section.end) > 0)
      pin(section, Reason::bounded_section);
  }
  // BoringSSL and AWS-LC check a hash of the code between these two.
  const auto address_of = [&](std::string_view name) {
    const auto symbols = program_.image().symbols();
    const auto found = std::ranges::find_if(symbols, [&](const auto& symbol) { return symbol.name.ends_with(name); });
    return found != symbols.end() ? found->address : 0;
  };
  for (const auto& [start, end] : {std::pair("bcm_text_start", "bcm_text_end"), {"FIPS_text_start", "FIPS_text_end"}}) {
    if (const Address begin = address_of(start)) pin({begin, address_of(end)}, Reason::read_as_data);
  }
}

// Compilers compare the addresses of functions, which is harmless. But two kinds of address are compared with where
// control really is:
//  - One after a call, with the return address. Clang's hardening against speculation does that.
//  - That of a load which may fault, in a signal handler. In HotSpot's SafeFetch it is a function's first instruction.
//    Such a function is written by hand: it has no unwind entry, or a plain label beside its symbol.
void Intrusions::pin_compared(std::span<const Address> compared) {
  const program::Image& image = program_.image();
  for (const Address address : compared) {
    const Function* function = program_.function_at(address);
    if (function == nullptr || std::ranges::count(own_sections_, address, &Extent::end) > 0) continue;
    const auto names = std::ranges::equal_range(image.symbols(), address, {}, &program::Symbol::address);
    const bool has_label = std::ranges::count(names, STT_NOTYPE, &program::Symbol::type) > 0;
    if (function->address() != address) {
      if (follows_call(program_, address)) pin({address, address}, Reason::own_address);
    } else if (has_label || image.frame_for(address) == nullptr) {
      pin({address, address}, Reason::inner_address);
    }
  }
}

// V8 maps these a second time, near its heap, where a patch's relative jump would go astray. They have no unwind
// entries, so in a stripped file nothing proves them to be code.
void Intrusions::pin_v8_builtins() {
  const std::span<const program::Symbol> symbols = program_.image().symbols();
  const auto names_blob = [](const program::Symbol& symbol) {
    return symbol.name.starts_with("v8_") && contains(symbol.name, "_embedded_blob_");
  };
  if (std::ranges::none_of(symbols, names_blob)) return;
  for (const program::Symbol& symbol : symbols) {
    if (symbol.name.starts_with("Builtins_") || names_blob(symbol))
      pin({symbol.address, symbol.address + symbol.size}, Reason::run_time);
  }
}

}  // namespace binsmith::rewrite
