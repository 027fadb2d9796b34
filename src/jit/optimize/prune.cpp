// Keeps the nodes that an effect or an exit needs, and decides which are worked out only where they are used.
//
// Deferred values take no register: comparisons, which the back end repeats at each test; offsets from the stack
// pointer or an anchor; a load or mask that only one comparison or store uses; and cheap values that only exits want.
#include <algorithm>
#include <ranges>

#include "jit/optimize/body.h"

namespace binsmith::jit {
namespace {

class Pruner {
 public:
  explicit Pruner(Body& body)
      : body_(body),
        nodes_(body.nodes),
        uses_(nodes_.size()),
        is_mentioned_(nodes_.size()),
        is_anchor_(nodes_.size()),
        is_snapshot_used_(body.snapshots.size()) {}

  void run() {
    settle_cells();
    is_mentioned_[0] = is_mentioned_[stack_ref] = is_anchor_[stack_ref] = true;
    for (Ref ref = 0; ref < nodes_.size(); ++ref) {
      const Op op = nodes_[ref].op;
      if ((op == Op::store && !nodes_[ref].deferred) || op == Op::guard || (op >= Op::apart && op != Op::nothing))
        use(ref);
    }
    while (!pending_.empty()) {
      const Ref ref = pending_.back();
      pending_.pop_back();
      use_operands(nodes_[ref]);
    }
    defer();
    renumber();
  }

 private:
  // A store that was committed after a snapshot listed it has happened before that exit after all.
  void settle_cells() {
    for (Snapshot& snapshot : body_.snapshots) {
      for (Cell& cell : snapshot.cells) cell.store = cell.store != 0 && nodes_[cell.store].deferred ? 1 : 0;
      std::erase_if(snapshot.cells, [&](const Cell& cell) { return cell.store == 0 && !is_constant(cell.value); });
      is_anchor_[snapshot.region.anchor] = true;
    }
  }

  bool is_constant(Ref ref) const { return nodes_[ref].op == Op::constant; }

  void use(Ref ref) {
    if (uses_[ref]++ == 0) pending_.push_back(ref);
  }

  void use_operands(const Node& node) {
    each_operand(node, [&](Ref operand) { use(operand); });
    if (is_transfer(node.op)) {
      Snapshot& snapshot = body_.snapshots[node.snapshot];
      snapshot.cells.clear();
      snapshot.region = {};
      Snapshot::each_ref(snapshot, [&](Ref ref) { use(ref); });
    } else if (is_exit(node.op) && !is_snapshot_used_[node.snapshot]) {
      Snapshot::each_ref(body_.snapshots[node.snapshot], [&](Ref ref) { mention(ref); });
    }
    if (is_transfer(node.op) || is_exit(node.op)) is_snapshot_used_[node.snapshot] = true;
  }

  void mention(Ref ref) {
    if (is_mentioned_[ref]) return;
    is_mentioned_[ref] = true;
    const Node& node = nodes_[ref];
    const bool is_cheap = node.op >= Op::add && node.op <= Op::extend_signed && is_constant(node.b) && !is_anchor_[ref];
    if (!is_cheap && !is_flags(node.op) && node.op != Op::holds) return use(ref);
    each_operand(node, [&](Ref operand) { mention(operand); });
  }

  bool is_kept(Ref ref) const { return uses_[ref] != 0 || is_mentioned_[ref]; }

  void defer() {
    Ref last_write = 0, last_test = 0;
    for (Ref ref = 0; ref < nodes_.size(); ++ref) {
      Node& node = nodes_[ref];
      if (!is_kept(ref)) continue;
      if (node.op == Op::store) fuse_into_store(node, last_write, last_test);
      if (node.op == Op::guard) last_test = node.a;
      if (node.op == Op::store || node.op == Op::loop) last_write = ref;
      const bool is_offset = node.op == Op::add && node.size == 8 && is_anchor_[node.a] && !is_anchor_[ref] &&
                             is_constant(node.b) && fits_32_bits(nodes_[node.b].immediate);
      if (is_pure(node.op)) node.deferred = uses_[ref] == 0 || is_flags(node.op) || is_offset;
      if (node.op == Op::guard) fuse_into_test(node, last_write);
    }
  }

  bool is_used_once(Ref ref) const { return uses_[ref] == 1 && !is_mentioned_[ref]; }

  // As when a reference count goes up, or is tested and goes down.
  void fuse_into_store(const Node& store, Ref last_write, Ref last_test) {
    Node& sum = nodes_[store.b];
    if (sum.op != Op::add || sum.size != store.size || !is_constant(sum.b) || !fits_32_bits(nodes_[sum.b].immediate))
      return;
    Node& old = nodes_[sum.a];
    const bool is_same_place =
        old.op == Op::load && old.a == store.a && old.immediate == store.immediate && old.size == store.size;
    const Node& test = nodes_[last_test];
    const bool is_also_tested = test.op == Op::flags_of_subtract && test.a == sum.a && test.size == old.size &&
                                is_used_once(last_test) && uses_[sum.a] == 2 && !is_mentioned_[sum.a];
    if (is_same_place && sum.a > last_write && is_used_once(store.b) && (is_used_once(sum.a) || is_also_tested))
      old.deferred = sum.deferred = true;
  }

  void fuse_into_test(const Node& guard, Ref last_write) {
    const Ref flags_value = guard.a;
    const Node& test = nodes_[flags_value];
    if (test.op != Op::flags_of_subtract || !is_used_once(flags_value) || !is_used_once(test.a)) return;
    Node& tested = nodes_[test.a];
    const bool is_memory = tested.op == Op::load && tested.size == test.size && test.a > last_write;
    const bool is_mask = tested.op == Op::bit_and && test.b == 0 && tested.size >= test.size && is_constant(tested.b);
    tested.deferred = is_memory || is_mask;
    Node& masked = nodes_[tested.a];
    if (is_mask && masked.op == Op::load && is_used_once(tested.a) && tested.a > last_write &&
        masked.size <= test.size &&
        static_cast<uint64_t>(nodes_[tested.b].immediate) <= mask_of(std::min<uint8_t>(masked.size, 4)) &&
        (masked.size < 8 || nodes_[tested.b].immediate <= INT32_MAX) && is_equality(guard.condition))
      masked.deferred = true;
  }

  void renumber() {
    Vector<Ref> new_ref(nodes_.size());
    Vector<Node> kept;
    Vector<uint32_t> steps;
    const auto count = static_cast<size_t>(std::ranges::count_if(
        std::views::iota(Ref{0}, static_cast<Ref>(nodes_.size())), [&](Ref ref) { return is_kept(ref); }));
    kept.reserve(count);
    steps.reserve(count);
    for (Ref ref = 0; ref < nodes_.size(); ++ref) {
      new_ref[ref] = static_cast<Ref>(kept.size());
      if (!is_kept(ref)) continue;
      kept.push_back(nodes_[ref]);
      steps.push_back(body_.steps[ref]);
    }
    Vector<uint32_t> new_snapshot(body_.snapshots.size());
    Vector<Snapshot> snapshots;
    for (size_t index = 0; index < body_.snapshots.size(); ++index) {
      new_snapshot[index] = static_cast<uint32_t>(snapshots.size());
      if (is_snapshot_used_[index]) snapshots.push_back(std::move(body_.snapshots[index]));
    }

    const auto rename = [&](Ref& ref) { ref = new_ref[ref]; };
    for (Snapshot& snapshot : snapshots) Snapshot::each_ref(snapshot, rename);
    for (Node& node : kept) {
      each_operand(node, rename);
      if (is_exit(node.op) || is_transfer(node.op)) node.snapshot = new_snapshot[node.snapshot];
    }
    nodes_ = std::move(kept);
    body_.steps = std::move(steps);
    body_.snapshots = std::move(snapshots);
  }

  Body& body_;
  Vector<Node>& nodes_;
  Vector<uint32_t> uses_;      // By code that runs on the trace.
  Vector<bool> is_mentioned_;  // By a snapshot.
  Vector<bool> is_anchor_;
  Vector<bool> is_snapshot_used_;
  Vector<Ref> pending_;
};

}  // namespace

void prune(Body& body) { Pruner(body).run(); }

}  // namespace binsmith::jit
