#include "reach/graph/outline.h"

#include "elf/call_sites.h"
#include "program/image.h"
#include "reach/pointers/unmarked_pointers.h"

namespace binsmith::reach {
namespace {

using isa::Flow;

class Outliner {
 public:
  Outliner(const Module& module, const program::Function& function)
      : module_(module),
        image_(module.program().image()),
        function_(function),
        body_(module.program().body_of(function)) {}

  Outline run() {
    out_.entry = body_.entry_block;
    for (const isa::Block& block : body_.blocks) add_block(block);
    if (out_.blocks.empty()) return {{{function_.address()}}, {{}}};
    for (const program::Reference& reference : body_.references) {
      const isa::Instruction& instruction = body_.instructions[reference.instruction];
      if (reference.use == isa::Use::page) continue;
      mention({instruction.address, reference.target, reference.use, instruction.flow != Flow::next,
               instruction.access_size});
      if (reference.use != isa::Use::control) add_pointers_in_code(instruction.address, reference);
    }
    for (const program::JumpTable& table : body_.jump_tables)
      out_.jump_tables.push_back({table.table, table.table + table.targets.size() * table.entry_size});
    add_ways_off_the_end();
    add_computed_addresses();
    out_.thread_locals = find_thread_local_uses(module_.program(), body_);
    if (!body_.landing_pads.empty()) add_exceptions();
    adopt_orphans();
    return std::move(out_);
  }

 private:
  uint32_t block_at(Address address) const {
    const Block* block = program::last_at_or_before(out_.blocks, address, &Block::address);
    return block != nullptr && address - block->address < block->size
               ? static_cast<uint32_t>(block - out_.blocks.data())
               : no_index;
  }

  void mention(const Outline::Mention& mention) {
    const bool is_call = mention.use == isa::Use::control && mention.target == function_.address();
    if (!function_.contains(mention.target) || (is_call && instruction_at(mention.from).flow == Flow::call))
      out_.mentions.push_back(mention);
  }

  const isa::Instruction& instruction_at(Address address) const {
    return *program::last_at_or_before(body_.instructions, address, &isa::Instruction::address);
  }

  void add_block(const isa::Block& block) {
    const auto code = std::span(body_.instructions).subspan(block.first, block.count);
    const isa::Instruction& last = code.back();
    const size_t ways = last.flow == Flow::branch ? 2 : std::max<size_t>(block.successors.size(), 1);
    const auto index = static_cast<uint32_t>(out_.blocks.size());
    out_.blocks.push_back({.address = code.front().address,
                           .size = static_cast<uint32_t>(last.end() - code.front().address),
                           .instructions = block.count,
                           .decisions = static_cast<uint16_t>(std::min<size_t>(ways - 1, UINT16_MAX)),
                           .last_size = last.size});
    std::vector<Edge>& edges = out_.edges.emplace_back();
    for (const uint32_t successor : block.successors) edges.push_back({last.address, successor});
    if (module_.source.scopes.empty()) return;
    for (const isa::Instruction& instruction : code) {
      const uint32_t scope = module_.source.scope_at(instruction.address);
      if (scope == no_index || module_.source.scopes[scope].parent == no_index) continue;
      if (out_.inlined.empty() || out_.inlined.back().block != index || out_.inlined.back().scope != scope)
        out_.inlined.push_back({index, scope, instruction.address});
      Routine::Piece& piece = out_.inlined.back();
      piece.size += instruction.size;
      piece.instructions += 1;
      piece.has_transfer = piece.has_transfer || instruction.flow != Flow::next;
      piece.ends_block = &instruction == &last;
    }
  }

  // Hand-written code may run on into the next function. After a call, the compiler knew that it would not return.
  void add_ways_off_the_end() {
    for (const program::Extent& part : function_.parts) {
      const uint32_t block = block_at(part.end - 1);
      if (block == no_index || !out_.edges[block].empty()) continue;
      const isa::Instruction& last = instruction_at(part.end - 1);
      const bool is_padding = module_.program().isa().padding_size(last.bytes()) > 0;
      if (last.flow == Flow::next && !is_padding) mention({last.address, part.end, isa::Use::control, true});
    }
  }

  void add_pointers_in_code(Address from, const program::Reference& reference) {
    for (const UnmarkedPointer& pointer : pointers_in_code(module_.program(), reference.target))
      mention({from, pointer.target, isa::Use::address});
  }

  void add_computed_addresses() {
    ComputedAddresses computed = find_computed_addresses(module_.program(), function_, body_);
    for (const auto& [from, target, use, size, is_called] : computed.fixed)
      mention({from, target, use, is_called, size});
    out_.walks = std::move(computed.walks);
  }

  // The unwinder calls it for this frame. A compiler names it by a variable that holds its address.
  void add_personality(const elf::FrameRecord& frame) {
    const elf::FrameRecord* shared =
        program::last_at_or_before(image_.frames(), frame.cie.value_or(0), &elf::FrameRecord::at);
    const Address named = shared != nullptr ? shared->handler.target : 0;
    const Address routine =
        module_.program().function_at(named) != nullptr ? named : image_.pointer_at(named).value_or(0);
    const program::Function* function = module_.program().function_at(routine);
    if (function != nullptr && !function->is_stub) mention({function_.address(), routine, isa::Use::address});
  }

  void add_exceptions() {
    for (const program::Extent& part : function_.parts) {
      const elf::FrameRecord* frame = image_.frame_for(part.begin);
      if (frame == nullptr || frame->handler.target == 0) continue;
      add_personality(*frame);
      try {
        const Address table = frame->handler.target;
        for (const elf::CallSite& site : elf::read_call_sites(image_.bytes_from(table), table, part.begin).sites)
          add_exception(site);
      } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): its landing pads become orphans.
      }
    }
  }

  void add_exception(const elf::CallSite& site) {
    const uint32_t pad = block_at(site.landing_pad);
    auto at = std::ranges::lower_bound(body_.instructions, site.begin, {}, &isa::Instruction::address);
    for (; pad != no_index && at != body_.instructions.end() && at->address < site.end; ++at) {
      if (at->flow == Flow::call || at->flow == Flow::indirect_call)
        out_.edges[block_at(at->address)].push_back({at->address, pad, Edge::Kind::exception});
    }
  }

  void adopt_orphans() {
    std::vector<bool> is_reached(out_.blocks.size());
    for (uint32_t turn = 0; turn <= out_.blocks.size(); ++turn) {
      const uint32_t root = turn == 0 ? out_.entry : turn - 1;
      if (is_reached[root]) continue;
      if (root != out_.entry) out_.edges[out_.entry].push_back({function_.address(), root, Edge::Kind::unknown});
      is_reached[root] = true;
      for (std::vector<uint32_t> pending = {root}; !pending.empty();) {
        const uint32_t block = pending.back();
        pending.pop_back();
        for (const Edge& edge : out_.edges[block]) {
          if (!is_reached[edge.to]) pending.push_back(edge.to);
          is_reached[edge.to] = true;
        }
      }
    }
  }

  const Module& module_;
  const program::Image& image_;
  const program::Function& function_;
  const program::Body body_;
  Outline out_;
};

}  // namespace

Outline outline_of(const Module& module, const program::Function& function) { return Outliner(module, function).run(); }

}  // namespace binsmith::reach
