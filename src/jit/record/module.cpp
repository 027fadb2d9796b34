#include "jit/record/module.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

namespace binsmith::jit {

std::unique_ptr<Module> Module::containing(uint64_t address, Range pads) {
  struct Search {
    uint64_t address;
    std::unique_ptr<Module> module;
    const char* name;
  } search{address, nullptr, nullptr};

  dl_iterate_phdr(
      [](dl_phdr_info* file, size_t, void* data) {
        auto& found = *static_cast<Search*>(data);
        auto module = std::make_unique<Module>();
        for (const ElfW(Phdr) & segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          const Range range{file->dlpi_addr + segment.p_vaddr, file->dlpi_addr + segment.p_vaddr + segment.p_memsz};
          if (segment.p_type == PT_GNU_RELRO) module->read_only_.push_back(range);
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
          module->read_only_.push_back(range);
          if (range.contains(found.address)) module->code_ = range;
        }
        if (!module->has_code_at(found.address)) return 0;
        found.module = std::move(module);
        found.name = file->dlpi_name;
        return 1;
      },
      &search);
  if (search.module) search.module->pads_ = pads;
  if (search.module && *search.name != 0) dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  return std::move(search.module);
}

bool Module::is_read_only(uint64_t address, unsigned size) const {
  return std::ranges::any_of(read_only_, [&](const Range& range) { return range.contains(address, size); });
}

std::span<const uint8_t> Module::code_at(uint64_t address) const {
  return {pointer_to<const uint8_t>(address), code_.end - address};
}

Instruction& Module::decoded(uint64_t address) {
  auto& recent = recent_[address / 2 % recent_.size()];
  if (recent.first == address) return *recent.second;
  const auto [found, is_new] = instructions_.try_emplace(address);
  if (is_new) found->second = decode(code_at(address), address);
  recent = {address, &found->second};
  return found->second;
}

const Instruction& Module::lifted(uint64_t address) {
  Instruction& instruction = decoded(address);
  if (instruction.state == Instruction::State::decoded) {
    lift(instruction, code_at(address),
         [&](uint64_t bits) { return scan(instruction.next, bits << flags, 0).read != 0; });
    const bool sets_flags = (instruction.overwrites & flag_set) != 0 && instruction.hook == Hook::none;
    trim_nodes(instruction, !sets_flags || !are_flags_dead_at(instruction.next));
  }
  return instruction;
}

// Most are overwritten within a few instructions.
bool Module::are_flags_dead_at(uint64_t address) {
  RegisterSet undecided = flag_set;
  for (int step = 0; step < 12 && undecided != 0 && has_code_at(address); ++step) {
    const Instruction& instruction = decoded(address);
    if ((instruction.reads & undecided) != 0) return false;
    undecided &= ~instruction.overwrites;
    if (instruction.flow != Flow::next) break;
    address = instruction.next;
  }
  return undecided == 0;
}

RegisterSet Module::live_at(uint64_t address, std::span<const uint64_t> returns) {
  constexpr int calls_followed = 2;
  const Liveness here = liveness(address, calls_followed);
  if (returns.empty() || here.returned == 0) return here.read | here.returned | only(rsp);
  return here.read | (here.returned & live_at(returns.back(), returns.first(returns.size() - 1))) | only(rsp);
}

Liveness Module::liveness(uint64_t address, int depth) {
  if (const auto found = liveness_.find(address); found != liveness_.end()) return found->second;
  return liveness_[address] = scan(address, everything & ~callee_saved, depth);
}

// Follows every path from `address` until each wanted register is read or overwritten. An interpreter's main function
// is too large to solve whole while the program waits, and its computed jumps hide most edges; but scratch registers
// die within a few instructions. Whatever is undecided where the search stops counts as read. So do callee-saved
// registers, which an exception handler may want.
Liveness Module::scan(uint64_t address, RegisterSet wanted, int depth) {
  struct Visit {
    uint64_t address;
    RegisterSet undecided;
  };
  constexpr size_t most_instructions = 100;
  Liveness result;
  Vector<Visit> pending = {{address, wanted}};
  Vector<Visit> seen;
  while (!pending.empty()) {
    auto [at, undecided] = pending.back();
    pending.pop_back();
    for (const Visit& visit : seen) undecided &= visit.address == at ? ~visit.undecided : everything;
    undecided &= ~result.read;
    if (undecided == 0) continue;
    if (seen.size() == most_instructions || !has_code_at(at)) {
      result.read |= undecided;
      continue;
    }
    seen.push_back({at, undecided});

    const Instruction& instruction = decoded(at);
    result.read |= undecided & instruction.reads;
    undecided &= ~instruction.overwrites;
    switch (instruction.flow) {
      case Flow::branch: pending.push_back({instruction.target, undecided}); [[fallthrough]];
      case Flow::next: pending.push_back({instruction.next, undecided}); break;
      case Flow::jump:
        // A comparison's flags may outlive a computed jump, but not the odd ones of a shift, which the lifter asks
        // about.
        if (instruction.target != 0 || (wanted & ~flag_set) != 0) pending.push_back({instruction.target, undecided});
        break;
      case Flow::ret: result.returned |= undecided & ~flag_set; break;
      case Flow::stop: break;
      case Flow::call: {
        Liveness callee = {arguments, everything};
        if (depth > 0 && has_code_at(instruction.target)) callee = liveness(instruction.target, depth - 1);
        result.read |= undecided & callee.read & ~flag_set;
        pending.push_back({instruction.next, undecided & callee.returned & ~flag_set});
        break;
      }
    }
  }
  if (wanted == (everything & ~callee_saved)) result.read |= callee_saved;
  return result;
}

}  // namespace binsmith::jit
