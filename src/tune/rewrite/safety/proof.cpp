// The model of a program takes any address in .text that is pointed to, and that decodes, for a function. That serves a
// reader, for whom a function too many is only noise. But hand-written assembly keeps its tables in .text, and nearly
// any bytes decode on x86-64: a jump written over the "entry" of SHA-512's round constants gives a library that loads,
// runs, and computes wrong hashes, on those processors only for which that code is chosen.
//
// So we write only over what is proved to be code. Proof is that the file declares it (a symbol of type function, or an
// unwind entry), that the loader calls it, or that proved code calls it or jumps to it. A pointer is no proof.
#include "rewrite/safety/proof.h"

#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "program/image.h"

namespace binsmith::rewrite {
namespace {

using isa::Flow;
using program::Function;

// The blocks that the entry and the landing pads lead to. The others only decode as if they were code.
std::vector<const isa::Block*> reached_blocks(const program::Body& body) {
  std::vector<const isa::Block*> reached;
  std::vector<bool> is_reached(body.blocks.size());
  const auto reach = [&](size_t block) {
    if (!is_reached[block]) reached.push_back(&body.blocks[block]);
    is_reached[block] = true;
  };
  for (size_t block = 0; block < body.blocks.size(); ++block) {
    const Address start = body.instructions[body.blocks[block].first].address;
    if (block == body.entry_block || std::ranges::binary_search(body.landing_pads, start)) reach(block);
  }
  for (size_t next = 0; next < reached.size();) std::ranges::for_each(reached[next++]->successors, reach);
  return reached;
}

class Prover {
 public:
  explicit Prover(const program::Program& program)
      : program_(program), image_(program.image()), is_proved_(program.functions().size()) {}

  std::vector<bool> run() {
    add_declared();
    add_called_by_loader();
    add_main();
    for (const Function& function : program_.functions()) {
      if (unproved_at(function.address()) != nullptr) undeclared_.push_back(function.address());
    }
    while (!pending_.empty() && !undeclared_.empty()) {
      const std::vector<const Function*> callers = std::exchange(pending_, {});
      std::vector<std::vector<Address>> callees(callers.size());
      parallel_for(callers.size(), [&](size_t at) {
        if (may_prove_more(*callers[at])) callees[at] = undeclared_callees(*callers[at]);
      });
      for (const Address callee : callees | std::views::join) prove(callee);
    }
    return std::move(is_proved_);
  }

 private:
  const Function* unproved_at(Address address) const {
    const Function* function = program_.function_at(address);
    const bool is_entry = function != nullptr && function->address() == address;
    return is_entry && !is_proved_[static_cast<size_t>(function - program_.functions().data())] ? function : nullptr;
  }

  void prove(Address address) {
    const Function* function = unproved_at(address);
    if (function == nullptr) return;
    is_proved_[static_cast<size_t>(function - program_.functions().data())] = true;
    pending_.push_back(function);
  }

  void add_declared() {
    for (const program::Symbol& symbol : image_.symbols()) {
      if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) prove(symbol.address);
    }
    for (const elf::FrameRecord& frame : image_.frames()) {
      if (!frame.cie || frame.code_size == 0) continue;
      // Some of glibc's unwind entries start in the padding before their function.
      const Address start = frame.code.target;
      const bool is_early = program_.function_at(start) == nullptr;
      const Bytes padding = image_.bytes_from(start).substr(0, std::min(-start % 16, frame.code_size - 1));
      prove(start + (is_early ? program_.isa().padding_size(padding) : 0));
    }
    for (const Function& function : program_.functions()) {
      if (function.is_stub) prove(function.address());
    }
  }

  void add_called_by_loader() {
    prove(image_.file().header().entry);
    for (const program::Region& region : image_.regions()) {
      const elf::Section& section = *region.section;
      if (section.name == ".init" || section.name == ".fini") prove(region.extent.begin);
      if (section.type != SHT_INIT_ARRAY && section.type != SHT_FINI_ARRAY && section.type != SHT_PREINIT_ARRAY)
        continue;
      for (size_t offset = 0; offset < region.bytes.size(); offset += 8)
        prove(image_.pointer_at(region.extent.begin + offset).value_or(0));
    }
  }

  // A stripped program without unwind entries has only a pointer to main, which the C library promises to call.
  void add_main() {
    const Function* start = program_.function_at(image_.file().header().entry);
    if (start == nullptr) return;
    const program::Body body = program_.body_of(*start);
    const auto starts_main = [&](const program::Reference& reference) {
      return program_.place_of(reference.target).name == "__libc_start_main";
    };
    if (std::ranges::none_of(body.references, starts_main)) return;
    for (const program::Reference& reference : body.references) {
      if (reference.use == isa::Use::address) prove(reference.target);
      if (reference.use == isa::Use::access) prove(image_.pointer_at(reference.target).value_or(0));
    }
  }

  // A linear pass is much cheaper than a body, and nearly always shows that all callees are proved already.
  bool may_prove_more(const Function& function) const {
    const auto leads_to_undeclared = [&](const auto& transfer) {
      return transfer.use == isa::Use::control && is_undeclared(transfer.target);
    };
    if (is_undeclared(function.parts.front().end)) return true;
    if (function.operands) return std::ranges::any_of(*function.operands, leads_to_undeclared);
    for (const program::Extent& part : function.parts) {
      const Bytes code = image_.bytes_from(part.begin).substr(0, part.size());
      for (size_t offset = 0; offset < code.size();) {
        const std::optional<isa::Instruction> next = program_.isa().decode(code.substr(offset), part.begin + offset);
        if (!next || leads_to_undeclared(*next)) return true;
        offset += next->size;
      }
    }
    return false;
  }

  bool is_undeclared(Address address) const { return std::ranges::binary_search(undeclared_, address); }

  std::vector<Address> undeclared_callees(const Function& function) const {
    const program::Body body = program_.body_of(function);
    std::vector<Address> callees;
    for (const isa::Block* block : reached_blocks(body)) {
      const auto code = std::span(body.instructions).subspan(block->first, block->count);
      for (const isa::Instruction& instruction : code) {
        if (instruction.use == isa::Use::control) callees.push_back(instruction.target);
      }
      // What follows a call may be anything, as the call may never return.
      if (code.back().flow == Flow::next || code.back().flow == Flow::branch) callees.push_back(code.back().end());
    }
    std::erase_if(callees, [&](Address callee) { return !is_undeclared(callee); });
    return callees;
  }

  const program::Program& program_;
  const program::Image& image_;
  std::vector<bool> is_proved_;
  std::vector<Address> undeclared_;  // The entries of the functions that need a call to prove them, sorted.
  std::vector<const Function*> pending_;
};

}  // namespace

std::vector<bool> proved_functions(const program::Program& program) { return Prover(program).run(); }

}  // namespace binsmith::rewrite
