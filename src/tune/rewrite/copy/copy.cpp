// Turns a graph into bytes.
//
// On x86-64 a branch takes two bytes if its goal is within 127, and five or six otherwise. Its size so depends on the
// distance, and the distance on the sizes of the branches between. One pass cannot settle that.
//
// Starting with every branch long and shrinking those that fit is safe, but misses pairs that fit only when both are
// short. So we start short, and grow those that do not reach until none is left. Nothing shrinks again, so that ends
// even when the padding before an aligned block shifts.
//
// The copy has no address yet. A goal outside it becomes a fixup for output/linker.cpp, and each stretch of bytes gets
// a span that says which old instruction it stands for. Unwind tables and debug information are made from the spans.
#include "rewrite/copy/copy.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/ensure.h"
#include "base/writer.h"

namespace binsmith::rewrite {
namespace {

using isa::Code;
using isa::Fixup;
using isa::Flow;
using isa::Instruction;

// A node's own bytes within the scratch code, and the one or two branches after them.
struct Piece {
  struct Exit {
    isa::Branch branch;
    Goal goal;
    Address origin = 0;
    Span::Kind kind = Span::Kind::changed;
    uint32_t size = 0;
    bool is_far = false;
  };

  uint32_t begin = 0;
  uint32_t end = 0;
  std::array<Exit, 2> exits;
  bool drops_jump = false;
  Goal place;  // Once it is laid out.
};

class Copier {
 public:
  Copier(const Original& original, const Graph& graph, Goal recorder)
      : encoder_(original.encoder()), graph_(graph), recorder_(recorder), pieces_(graph.nodes.size()) {
    for (const NodeId id : graph.hot) pieces_[id].place.space = Goal::Space::hot;
    for (const NodeId id : graph.cold) pieces_[id].place.space = Goal::Space::cold;
  }

  Copy make() {
    for (const TableClone& clone : graph_.clones) add_clone(clone);
    write_fragment(graph_.hot, copy_.hot);
    write_fragment(graph_.cold, copy_.cold);
    for (Code* code : {&copy_.hot.code, &copy_.cold.code, &copy_.tables}) {
      for (Fixup& fixup : code->fixups) {
        if (fixup.space != Goal::Space::node) continue;
        ensure(pieces_[fixup.value].place.space != Goal::Space::none, "every block that is led to was laid out");
        fixup.space = pieces_[fixup.value].place.space;
        fixup.value = pieces_[fixup.value].place.value;
      }
    }
    for (const Arrival& arrival : graph_.arrivals)
      copy_.entrances.push_back({arrival.address, pieces_[arrival.node].place, arrival.is_patched});
    copy_.reason = graph_.shortfall;
    return std::move(copy_);
  }

 private:
  Goal goal_for(Address old) const {
    const Arrival* arrival = graph_.arrival_at(old);
    return arrival != nullptr ? to_node(arrival->node) : Goal{Goal::Space::old_code, old};
  }

  void add_clone(const TableClone& clone) {
    Code& tables = copy_.tables;
    tables.bytes.resize(aligned_up(tables.size(), 8));
    clone_offsets_[clone.load] = {tables.size(), &clone};
    for (const Address target : clone.table->targets)
      tables.append_field(clone.table->entry_size == 8 ? Fixup::Kind::absolute_64 : Fixup::Kind::absolute_32,
                          goal_for(target), -static_cast<int64_t>(clone.table->base));
  }

  void start_span(Address origin, Span::Kind kind) {
    if (!spans_.empty() && spans_.back().offset == scratch_.size()) spans_.pop_back();
    spans_.push_back({scratch_.size(), kind, origin});
  }

  // Returns whether it has written the instruction too.
  bool write_additions(uint32_t index, const Instruction& instruction) {
    if (const auto site = graph_.call_sites.find(index); site != graph_.call_sites.end()) {
      start_span(instruction.address, Span::Kind::added);
      encoder_.record_target(instruction, {Goal::Space::call_site, site->second}, recorder_, scratch_);
    }
    if (const auto targets = graph_.diversions.find(index); targets != graph_.diversions.end()) {
      std::vector<isa::Diversion> diversions;
      for (const Address target : targets->second) diversions.push_back({target, goal_for(target)});
      start_span(instruction.address, Span::Kind::added);
      encoder_.divert(instruction, diversions, scratch_);
    }
    if (const auto slot = graph_.slots.find(index); slot != graph_.slots.end()) {
      start_span(instruction.address, Span::Kind::changed);
      return encoder_.call_through(slot->second, scratch_);
    }
    const auto clone = clone_offsets_.find(index);
    if (clone == clone_offsets_.end()) return false;
    start_span(instruction.address, Span::Kind::changed);
    return clone->second.second->write_load(encoder_, instruction, {Goal::Space::tables, clone->second.first},
                                            scratch_);
  }

  void write_instruction(uint32_t index) {
    const Instruction& instruction = graph_.body.instructions[index];
    if (instruction.flow == Flow::jump || instruction.flow == Flow::branch) return;
    const bool may_have_additions = instruction.flow == Flow::indirect_call ||
                                    instruction.flow == Flow::indirect_jump || !clone_offsets_.empty() ||
                                    (instruction.flow == Flow::call && !graph_.slots.empty());
    if (may_have_additions && write_additions(index, instruction)) return;
    const uint32_t start = scratch_.size();
    encoder_.move(instruction, scratch_);
    const bool is_verbatim = scratch_.size() - start == instruction.size;
    const bool continues = is_verbatim && spans_.back().is_verbatim() &&
                           spans_.back().origin + (start - spans_.back().offset) == instruction.address;
    if (continues) return;
    if (spans_.back().offset == start) spans_.pop_back();
    spans_.push_back({start, is_verbatim ? Span::Kind::verbatim : Span::Kind::changed, instruction.address});
  }

  void write_node(const Node& node) {
    start_span(node.origin, Span::Kind::added);
    scratch_.bytes += node.landing_mark;
    uint32_t index = node.first;
    const Bytes first = node.count > 0 ? graph_.body.instructions[index].bytes() : Bytes();
    if (!node.counters.empty() && !first.empty() && encoder_.landing_mark(first) == first) {
      write_instruction(index++);
      start_span(node.origin, Span::Kind::added);
    }
    for (const Counter& counter : node.counters) write_counter(counter);
    for (; index + 1 < node.first + node.count; ++index) write_instruction(index);
    if (node.last_counter) {
      start_span(graph_.last(node).address, Span::Kind::added);
      write_counter(*node.last_counter);
    }
    if (index < node.first + node.count) write_instruction(index);
  }

  void write_counter(const Counter& counter) {
    encoder_.count({Goal::Space::counter, counter.number}, graph_.counts_atomically, counter.keeps_state, scratch_);
  }

  void choose_exits(const Node& node, Goal following, Piece& piece) const {
    const Instruction* last = node.count > 0 ? &graph_.last(node) : nullptr;
    // After an instruction that may have changed the frame, the frame is as at the one that follows it.
    const bool has_moved_on = last != nullptr && last->flow == Flow::next && graph_.function->contains(last->end());
    const Address origin = last == nullptr ? node.origin : has_moved_on ? last->end() : last->address;
    const bool inverts = node.taken && node.taken == following && node.next != following && encoder_.can_invert(*last);
    if (node.taken) piece.exits[0] = {{last, inverts}, inverts ? node.next : node.taken, origin};
    const bool is_jump = last != nullptr && last->flow == Flow::jump;
    if (node.next && node.next != following && !inverts)
      piece.exits[1] = {{}, node.next, origin, is_jump ? Span::Kind::changed : Span::Kind::added};
    piece.drops_jump = is_jump && node.next == following;
    for (Piece::Exit& exit : piece.exits) {
      if (!exit.goal) continue;
      exit.size = static_cast<uint32_t>(encoder_.near_branch(exit.branch, 0).size());
      if (exit.size == 0 || !is_node(exit.goal) || pieces_[exit.goal.value].place.space != piece.place.space)
        make_far(exit);
    }
  }

  void make_far(Piece::Exit& exit) const {
    trial_.bytes.clear();
    trial_.fixups.clear();
    encoder_.far_branch(exit.branch, exit.goal, trial_);
    exit.is_far = true;
    exit.size = trial_.size();
  }

  int64_t distance(const Piece::Exit& exit, uint64_t from) const {
    return static_cast<int64_t>(pieces_[exit.goal.value].place.value - from);
  }

  void relax(std::span<const NodeId> order) {
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      uint64_t offset = 0;
      for (const NodeId id : order) {
        Piece& piece = pieces_[id];
        piece.place.value = aligned_up(offset, graph_.nodes[id].alignment);
        offset = piece.place.value + (piece.end - piece.begin) + piece.exits[0].size + piece.exits[1].size;
      }
      for (const NodeId id : order) {
        offset = pieces_[id].place.value + (pieces_[id].end - pieces_[id].begin);
        for (Piece::Exit& exit : pieces_[id].exits) {
          const uint64_t from = std::exchange(offset, offset + exit.size);
          if (!exit.goal || exit.is_far || !encoder_.near_branch(exit.branch, distance(exit, from)).empty()) continue;
          make_far(exit);
          has_grown = true;
        }
      }
    }
  }

  // Moves the items of the scratch code that belong to a piece, which are next in line, to where the piece now is.
  template <typename Item>
  static void carry(const std::vector<Item>& from, size_t& next, uint32_t end, uint32_t shift, std::vector<Item>& to) {
    for (; next < from.size() && from[next].offset < end; ++next) to.emplace_back(from[next]).offset += shift;
  }

  void write_fragment(std::span<const NodeId> order, Fragment& out) {
    scratch_ = {};
    spans_.clear();
    for (size_t at = 0; at < order.size(); ++at) {
      Piece& piece = pieces_[order[at]];
      piece.begin = scratch_.size();
      write_node(graph_.nodes[order[at]]);
      piece.end = scratch_.size();
      scratch_.bytes += '\0';  // Keeps what is noted at a piece's end apart from the next one's start.
      choose_exits(graph_.nodes[order[at]], at + 1 < order.size() ? to_node(order[at + 1]) : Goal(), piece);
    }
    relax(order);

    Code& code = out.code;
    std::array<size_t, 3> next{};
    for (const NodeId id : order) {
      const Piece& piece = pieces_[id];
      out.alignment = std::max<uint32_t>(out.alignment, graph_.nodes[id].alignment);
      ensure(piece.place.value >= code.size(), "a block starts where the branches to it lead");
      if (piece.place.value > code.size()) {
        out.spans.push_back({code.size(), Span::Kind::added, graph_.nodes[id].origin});
        encoder_.pad(piece.place.value - code.size(), code.bytes);
      }
      const uint32_t shift = code.size() - piece.begin;
      carry(scratch_.fixups, next[0], piece.end + 1, shift, code.fixups);
      carry(scratch_.shifts, next[1], piece.end + 1, shift, code.shifts);
      carry(spans_, next[2], piece.end + 1, shift, out.spans);
      code.bytes.append(scratch_.bytes, piece.begin, piece.end - piece.begin);
      if (piece.drops_jump)
        out.dropped_jumps.push_back({code.size(), Span::Kind::changed, graph_.last(graph_.nodes[id]).address});
      for (const Piece::Exit& exit : piece.exits) {
        if (!exit.goal) continue;
        out.spans.push_back({code.size(), exit.kind, exit.origin});
        exit.is_far ? encoder_.far_branch(exit.branch, exit.goal, code)
                    : void(code.bytes += encoder_.near_branch(exit.branch, distance(exit, code.size())));
        ensure(code.size() - out.spans.back().offset == exit.size, "a branch takes the room that was left for it");
      }
    }
    // Of several spans at one offset, only the last has any bytes.
    std::ranges::reverse(out.spans);
    out.spans.erase(std::ranges::unique(out.spans, {}, &Span::offset).begin(), out.spans.end());
    std::ranges::reverse(out.spans);
    if (!out.spans.empty() && out.spans.back().offset == code.size()) out.spans.pop_back();
  }

  const isa::Encoder& encoder_;
  const Graph& graph_;
  Goal recorder_;
  std::vector<Piece> pieces_;
  std::map<uint32_t, std::pair<uint32_t, const TableClone*>> clone_offsets_;
  Code scratch_;
  mutable Code trial_;
  std::vector<Span> spans_;
  Copy copy_;
};

}  // namespace

Copy make_copy(const Original& original, const Graph& graph, Goal recorder) {
  Copy copy = Copier(original, graph, recorder).make();
  if (const Reason reason = add_unwind_tables(original, copy); reason != Reason::none) return {reason};
  for (Fragment* fragment : {&copy.hot, &copy.cold}) {
    fragment->code.shifts = std::vector<Code::StackShift>();
    fragment->code.bytes.shrink_to_fit();
    fragment->code.fixups.shrink_to_fit();
  }
  return copy;
}

}  // namespace binsmith::rewrite
