// Indirect jumps are copied as they are, so they compute old addresses, and no table or pointer needs to change. What
// brings control back is a jump written over the old code at each place where it may arrive, as at the entry.
//
// Translating the address at the jump would need a free register, or a slot below the stack that a signal may
// overwrite. The price of a patch is one more jump, and that on x86-64 it covers five bytes, which nothing else may
// need. Where they are needed, the indirect jump first compares its target with that one address.
//
// If we have missed a target, old code runs from there: that costs counts or speed, and is still right.
#include <algorithm>
#include <array>

#include "rewrite/copy/graph.h"

namespace binsmith::rewrite {
namespace {

using isa::Flow;
using program::Extent;

constexpr size_t most_diversions = 4096;  // In one function. Each takes 25 bytes.
constexpr size_t most_at_one_jump = 64;

class PatchPlanner {
 public:
  PatchPlanner(const Original& original, Graph& graph)
      : original_(original), graph_(graph), encoder_(original.encoder()) {}

  void plan() {
    const bool may_be_dead = !may_run_old_code();
    choose(may_be_dead);
    const bool is_whole = divert() && graph_.arrival_at(graph_.function->address())->is_patched;
    if (may_be_dead && !is_whole) {
      choose(false);
      divert();
    }
    const elf::FrameRecord* frame = original_.frame_at(graph_.function->address());
    if (!graph_.arrival_at(graph_.function->address())->is_patched &&
        (frame == nullptr || !frame->starts_within_frame()))
      graph_.shortfall = Reason::entry_kept;
  }

 private:
  bool may_run_old_code() const {
    const auto is_open = [&](const Node& node) {
      const program::JumpTable* table =
          graph_.last(node).flow == Flow::indirect_jump ? graph_.table_of(graph_.last(node)) : nullptr;
      return graph_.last(node).flow == Flow::indirect_jump && (table == nullptr || !table->is_bounded);
    };
    const auto is_unsure = [](const Arrival& arrival) {
      return (arrival.ways & (Arrival::label | Arrival::foreign)) != 0 || arrival.ways == Arrival::pointer;
    };
    const auto is_jumped_into = [&](const Extent& part) {
      return std::ranges::any_of(original_.intrusions().within(part),
                                 [](const Intrusion& intrusion) { return intrusion.kind < Intrusion::Kind::pointer; });
    };
    return std::ranges::any_of(graph_.nodes, is_open) || std::ranges::any_of(graph_.arrivals, is_unsure) ||
           std::ranges::any_of(graph_.function->parts, is_jumped_into);
  }

  // The addresses that no patch may cover, except as its first byte.
  std::vector<Address> guarded(bool is_old_code_dead) const {
    std::vector<Address> addresses;
    addresses.reserve(graph_.arrivals.size());
    for (const Arrival& arrival : graph_.arrivals) addresses.push_back(arrival.address);
    for (const Node& node : graph_.nodes) {
      if (!is_old_code_dead && !node.is_return_site) addresses.push_back(node.origin);
      if (node.next.space == Goal::Space::old_code && node.is_next_expected) addresses.push_back(node.next.value);
    }
    for (const Extent& part : graph_.function->parts) {
      for (const auto& [address, kind] : original_.intrusions().within(part)) {
        if (kind != Intrusion::Kind::number) addresses.push_back(address);
      }
    }
    std::ranges::sort(addresses);
    return addresses;
  }

  // Padding is ours to use too. But zeros and 0xcccccccc are also constants, so it must run up to proved code.
  bool covers_only_code(Extent patch) const {
    const Intrusions& intrusions = original_.intrusions();
    for (Address at = patch.begin; at < patch.end;) {
      if (const Node* node = node_at(at)) {
        if (!node->is_proved) return false;
        at = graph_.last(*node).end();
        continue;
      }
      const Bytes rest = original_.image().bytes_from(at);
      const Extent padding{at, at + original_.program().isa().padding_size(rest.substr(0, 4 * KiB))};
      const auto is_another = [&](Address address) {
        const program::Function* owner = original_.program().function_at(address);
        return owner != nullptr && owner != graph_.function;
      };
      for (Address address = at; address < patch.end; ++address) {
        if (is_another(address)) return false;
      }
      const auto is_known = [](const Intrusion& intrusion) { return intrusion.kind != Intrusion::Kind::number; };
      if (padding.size() == 0 || std::ranges::any_of(intrusions.within({at, patch.end}), is_known) ||
          (padding.size() < rest.size() && !starts_proved_code(padding.end)))
        return false;
      at = padding.end;
    }
    const auto overlaps = [&](const Extent& data) { return data.begin < patch.end && patch.begin < data.end; };
    return std::ranges::none_of(graph_.body.data, overlaps) && !intrusions.is_read(patch);
  }

  const Node* node_at(Address address) const {
    const Node* node = program::last_at_or_before(graph_.nodes, address, &Node::origin);
    return node != nullptr && address < graph_.last(*node).end() ? node : nullptr;
  }

  bool starts_proved_code(Address address) const {
    if (const Node* node = node_at(address)) return node->is_proved;
    const program::Function* owner = original_.program().function_at(address);
    return owner != nullptr && owner != graph_.function && original_.intrusions().is_proved(*owner);
  }

  void choose(bool is_old_code_dead) {
    const std::vector<Address> guards = guarded(is_old_code_dead);
    for (Arrival& arrival : graph_.arrivals) {
      // A label may be the base of a computed jump that lands two bytes on, or be data after all.
      bool is_wanted = (arrival.ways & (Arrival::entry | Arrival::table | Arrival::pointer | Arrival::foreign)) != 0;
      // A cold part that was taken for a function is never called, and its function's tables may lead into it.
      const elf::FrameRecord* frame = arrival.ways == Arrival::entry ? original_.frame_at(arrival.address) : nullptr;
      is_wanted = is_wanted && !(frame != nullptr && frame->code.target == arrival.address &&
                                 frame->starts_within_frame() && graph_.function->symbol.empty() && has_frame(*frame));
      is_wanted = is_wanted && (!original_.needs_veneers() || arrival.ways == Arrival::entry);
      const size_t mark = encoder_.landing_mark(original_.image().bytes_from(arrival.address)).size();
      const Extent patch{arrival.address, arrival.address + mark + jump_size_};
      const auto next = std::ranges::upper_bound(guards, patch.begin);
      arrival.is_patched = is_wanted && (next == guards.end() || *next >= patch.end) && covers_only_code(patch);
    }
  }

  // Hand-written functions often start by restating what their CIE says.
  bool has_frame(const elf::FrameRecord& frame) const {
    const elf::Cie* cie = original_.cie_of(frame);
    if (cie == nullptr) return false;
    const std::vector<elf::FrameRow> rows = elf::frame_rows(*cie, frame);
    return rows[0].cfa_offset != rows[1].cfa_offset || rows[0].cfa_register != rows[1].cfa_register ||
           !rows[1].cfa_expression.empty();
  }

  // Returns whether every known target is reached.
  bool divert() {
    graph_.diversions.clear();
    graph_.shortfall = Reason::none;
    std::vector<Address> labels;
    for (const Arrival& arrival : graph_.arrivals) {
      if (!arrival.is_patched && (arrival.ways & (Arrival::pointer | Arrival::label)) != 0)
        labels.push_back(arrival.address);
    }
    size_t total = 0;
    for (const Node& node : graph_.nodes) {
      const isa::Instruction& jump = graph_.last(node);
      // A jump through the GOT is a tail call.
      if (jump.flow != Flow::indirect_jump || (jump.use == isa::Use::access && is_import(jump.target))) continue;
      const program::JumpTable* table = graph_.table_of(jump);
      std::vector<Address> targets = table != nullptr && table->is_bounded ? std::vector<Address>() : labels;
      for (const Address target :
           table != nullptr ? std::span<const Address>(table->targets) : std::span<const Address>()) {
        const Arrival* arrival = graph_.arrival_at(target);
        if (arrival != nullptr && !arrival->is_patched) targets.push_back(target);
      }
      std::ranges::sort(targets);
      targets.erase(std::ranges::unique(targets).begin(), targets.end());
      if (targets.empty()) continue;
      total += targets.size();
      isa::Code trial;
      if (targets.size() <= most_at_one_jump && total <= most_diversions &&
          encoder_.divert(jump, std::array{isa::Diversion{}}, trial)) {
        graph_.diversions[node.first + node.count - 1] = std::move(targets);
      } else {
        graph_.shortfall = Reason::jump_not_followed;
      }
    }
    return graph_.shortfall == Reason::none;
  }

  bool is_import(Address slot) const {
    const program::Relocation* relocation = original_.image().relocation_at(slot);
    return relocation != nullptr && !relocation->symbol.empty();
  }

  const Original& original_;
  Graph& graph_;
  const isa::Encoder& encoder_;
  const size_t jump_size_ = original_.jump_between(0).size();
};

}  // namespace

void plan_patches(const Original& original, Graph& graph) { PatchPlanner(original, graph).plan(); }

}  // namespace binsmith::rewrite
