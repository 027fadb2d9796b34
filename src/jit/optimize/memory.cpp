#include "jit/optimize/memory.h"

#include <algorithm>

namespace binsmith::jit {
namespace {

// Every exit lists the cells, so there must not be many.
constexpr size_t most_cells = 72;
// Offsets further apart than this are unlikely to be in one object, and might have the region between them.
constexpr int64_t largest_object = 512;
constexpr uint64_t largest_region = 1 << 30;
// How much of a frame LOCALS covers. Compilers put what they spill at the bottom.
constexpr int64_t hinted_frame = 2048;
// A local may start there and end further up. The hint promises that none is larger than this.
constexpr int64_t largest_local = 2048;
constexpr uint64_t own_frames = 1 << 20;
// A separation's guard costs about as much as this many stores.
constexpr size_t stores_per_guard = 3;

bool overlap(const Cell& a, const Cell& b) { return a.offset < b.offset + b.size && b.offset < a.offset + a.size; }
bool covers(const Cell& outer, const Cell& inner) {
  return outer.offset <= inner.offset && inner.offset + inner.size <= outer.offset + outer.size;
}

Offsets joined(Offsets offsets, const Cell& cell) {
  if (offsets.empty()) return {cell.offset, cell.offset + cell.size};
  return {std::min(offsets.low, cell.offset), std::max(offsets.high, cell.offset + cell.size)};
}

int64_t distance(uint64_t to, uint64_t from) { return static_cast<int64_t>(to - from); }

}  // namespace

Memory::Memory(Values& values, const Module& module, const RangeSet& immutable, uint64_t stack)
    : values_(&values), module_(&module), immutable_(&immutable), stack_(stack) {}

Ref Memory::load(Access access) {
  Values& values = *values_;
  promote_base(access);
  if (const Ref address = values.resolve(access.address); values.is_constant(address)) {
    const uint64_t at = values.value_of(address);
    const bool declared = immutable_->contains(at, access.size);
    if (declared) folded_.push_back({at, at + access.size});
    if (declared || module_->is_read_only(at, access.size)) return values.constant(peek(at, access.size));
  }

  Cell wanted = locate(access);
  const Node& indexed = values[wanted.base];
  const bool is_in_table =
      indexed.op == Op::add && values.is_constant(indexed.b) && module_->is_read_only(values.value_of(indexed.b), 1);
  Separation* separation =
      is_in_table && module_->is_read_only(access.observed, access.size) ? nullptr : separate(wanted);
  for (Cell& cell : cells_) {
    if (cell.base != wanted.base || !covers(cell, wanted)) continue;
    if (separation != nullptr && cell.region_stores != region_stores_) separation->is_needed = true;
    values.mark_read(cell.value);
    const Ref shift = values.constant(8 * static_cast<uint64_t>(wanted.offset - cell.offset));
    return values.low_bytes(values.make(Op::shift_right, 8, values.resolve(cell.value), shift), access.size);
  }

  for (Cell& cell : cells_) {
    if (cell.base == wanted.base && overlap(cell, wanted)) commit(cell);
    if (separation != nullptr && cell.store != 0 && cell.zone == Zone::region)
      separation->bypassed.push_back(cell.store);
  }
  wanted.value = values.append({.op = Op::load, .size = access.size, .a = wanted.base, .immediate = wanted.offset});
  remember(wanted);
  return wanted.value;
}

bool Memory::store(const Access& access, Ref value) {
  Values& values = *values_;
  Cell written = locate(access);
  written.value = values.low_bytes(values.resolve(value), access.size);
  if (Separation* separation = separate(written)) {
    separation->is_needed = separation->is_needed || region_stores_ != 0 ||
                            std::ranges::any_of(cells_, [](const Cell& cell) { return cell.zone == Zone::region; });
  }
  const bool redundant = std::ranges::any_of(cells_, [&](const Cell& cell) {
    return cell.base == written.base && cell.offset == written.offset && cell.size == written.size &&
           values.resolve(cell.value) == written.value;
  });
  if (redundant) return false;

  for (Cell& cell : cells_) {
    if (cell.base == written.base && overlap(cell, written) && !covers(written, cell)) commit(cell);
  }
  std::erase_if(cells_, [&](const Cell& cell) { return may_alias(cell, written); });
  if (written.zone == Zone::region) ++region_stores_;
  defer_store(written);
  if (written.zone == Zone::heap) commit(written);
  remember(written);
  return true;
}

void Memory::defer_store(Cell& cell) {
  cell.store = values_->append({.op = Op::store,
                                .size = cell.size,
                                .deferred = true,
                                .a = cell.base,
                                .b = cell.value,
                                .immediate = cell.offset});
}

bool Memory::may_alias(const Cell& a, const Cell& b) const {
  if (a.base == b.base) return overlap(a, b);
  if (a.zone != Zone::heap || b.zone != Zone::heap) return false;
  if (!is_field(a)) return !is_field(b) || a.base != stack_ref;
  if (!is_field(b)) return b.base != stack_ref;
  if (values_->marking_of(a.pointer) != values_->marking_of(b.pointer)) return false;
  Cell moved = a;
  moved.offset += values_->as_sum(b.pointer).offset - values_->as_sum(a.pointer).offset;
  return overlap(moved, b);
}

// The base does not tell: folding turns the next object of an array, or of an allocator, into an offset from this one.
bool Memory::is_field(const Cell& cell) const {
  const Marking marking = values_->marking_of(cell.pointer);
  const int64_t offset = cell.offset - values_->as_sum(cell.pointer).offset;
  return marking == any_object || (offset >= 0 && offset + cell.size <= marking);
}

void Memory::remember(Cell cell) {
  if (cells_.size() == most_cells) {
    auto oldest = std::ranges::find(cells_, Zone::heap, &Cell::zone);
    if (oldest == cells_.end()) oldest = cells_.begin();
    commit(*oldest);
    cells_.erase(oldest);
  }
  cell.region_stores = region_stores_;
  cells_.push_back(cell);
}

// A pointer into immutable memory is worth a guard, since all that is loaded through it then folds. The same goes for
// a table of the interpreter's own, whose address the compiler keeps in a register or on the stack.
void Memory::promote_base(Access& access) {
  Values& values = *values_;
  const Values::Sum indexed = values.as_sum(values.resolve(access.address));
  if (const Node sum = values[indexed.base];
      sum.op == Op::add && sum.size == 8 && module_->is_read_only(access.observed, access.size)) {
    for (const Ref term : {values.resolve(sum.a), values.resolve(sum.b)}) {
      const bool is_table =
          values[term].op == Op::load && values[term].a == stack_ref && module_->is_read_only(values.observed(term), 1);
      if (is_table) values.guard_equal(term, values.constant(values.observed(term)));
    }
    access.address = values.plus(values.make(Op::add, 8, values.resolve(sum.a), values.resolve(sum.b)), indexed.offset);
  }

  const Values::Sum sum = values.as_sum(values.resolve(access.address));
  const Node& base = values[sum.base];
  if (base.op != Op::input && base.op != Op::load && base.op != Op::phi) return;
  const bool kept_by_compiler = base.op == Op::input || base.a == stack_ref;
  if (immutable_->contains(access.observed, access.size) ||
      (kept_by_compiler && module_->is_read_only(access.observed, access.size))) {
    values.guard_equal(sum.base, values.constant(access.observed - static_cast<uint64_t>(sum.offset)));
  }
}

Cell Memory::locate(const Access& access) {
  Values& values = *values_;
  Values::Sum sum = values.as_sum(values.resolve(access.address));
  if (extent_.contains(access.observed, access.size)) return in_region(sum, access);

  // A frame pointer, most likely.
  const int64_t from_stack = distance(access.observed, stack_);
  const bool is_near = from_stack >= -frame_size && from_stack < frame_size;
  const bool is_covered = from_stack >= -frame_size && privacy_.covers(from_stack, access.size);
  if (sum.base != stack_ref && (is_covered || (is_near && values[sum.base].op == Op::input && anchor() != sum.base))) {
    values.guard_equal(sum.base, values.plus(stack_ref, from_stack - sum.offset));
    sum = {stack_ref, from_stack};
  }
  if (access.is_from_stack_pointer) privacy_.frame_end = std::max(privacy_.frame_end, sum.offset + access.size);
  const bool is_private = sum.base == stack_ref && privacy_.owns(sum.offset, access.size);
  const Ref pointer = values.resolve(access.pointer);
  return {.base = sum.base,
          .pointer = sum.base != stack_ref && values.as_sum(pointer).base == sum.base ? pointer : 0,
          .offset = sum.offset,
          .size = access.size,
          .zone = is_private ? Zone::frame : Zone::heap};
}

Cell Memory::in_region(Values::Sum sum, const Access& access) {
  const uint64_t observed_base = access.observed - static_cast<uint64_t>(sum.offset);
  if (!is_anchored_) choose_anchor(sum.base, observed_base);
  Window& window = windows_.back();
  if (sum.base != window.anchor) {
    values_->guard_equal(sum.base, values_->plus(window.anchor, distance(observed_base, observed_anchor_)));
    sum = {window.anchor, distance(access.observed, observed_anchor_)};
  }
  const Cell cell = {.base = sum.base, .offset = sum.offset, .size = access.size, .zone = Zone::region};
  window.used = joined(window.used, cell);
  return cell;
}

void Memory::choose_anchor(Ref base, uint64_t observed_base) {
  const bool is_local_array = extent_.start - (stack_ - frame_size) < own_frames;
  if (is_local_array) return anchor_at(stack_ref, stack_, true);
  if (!hinted_start_) return anchor_at(base, observed_base, false);
  const Values::Sum start = values_->as_sum(values_->resolve(*hinted_start_));
  anchor_at(start.base, observed_start_ - static_cast<uint64_t>(start.offset), true);
}

Memory::Separation* Memory::separate(const Cell& cell) {
  if (cell.zone != Zone::heap || !is_anchored_ || cell.base == windows_.back().anchor ||
      (is_field(cell) && is_vouched_for_)) {
    return nullptr;
  }
  const size_t window = windows_.size() - 1;
  for (auto known = separations_.rbegin(); known != separations_.rend() && known->window == window; ++known) {
    const Offsets wider = joined(known->offsets, cell);
    if (known->base != cell.base || wider.high - wider.low > largest_object) continue;
    known->offsets = wider;
    return &*known;
  }
  const Ref guard = values_->append_exit({.op = Op::apart, .a = cell.base, .b = windows_.back().anchor});
  return &separations_.emplace_back(Separation{guard, cell.base, joined({}, cell), window});
}

void Memory::anchor_at(Ref anchor, uint64_t observed, bool is_vouched_for) {
  values_->pin(anchor);
  windows_.push_back({anchor, {}});
  observed_anchor_ = observed;
  is_anchored_ = true;
  is_vouched_for_ = is_vouched_for;
  region_stores_ = 0;
  for (Cell& cell : cells_) cell.region_stores = 0;
}

void Memory::mark_region(Ref start, Range observed) {
  if (observed.end < observed.start) return;
  if (!extent_.contains(observed.start)) {
    end_region();
    extent_.start = observed.start;
  }
  extent_.end = std::min(observed.end, extent_.start + largest_region);
  hinted_start_ = start;
  observed_start_ = observed.start;
  is_vouched_for_ = is_vouched_for_ || anchor() == values_->as_sum(start).base;
}

void Memory::end_region() {
  if (!is_anchored_) return;
  for (Cell& cell : cells_) {
    if (cell.zone != Zone::frame) commit(cell);
  }
  std::erase_if(cells_, [&](const Cell& cell) {
    return cell.zone == Zone::region || (cell.zone == Zone::heap && !(is_vouched_for_ && is_field(cell)));
  });
  is_anchored_ = false;
}

void Memory::mark_locals(Range shared, int64_t stack) {
  const Offsets offsets = {distance(shared.start, stack_), distance(shared.end, stack_)};
  const Privacy promised = {stack + hinted_frame, shared.start < shared.end ? offsets : Offsets{}, stack, stack};
  if (privacy_.hinted_at == stack && privacy_.shared == promised.shared) return;
  end_privacy();
  privacy_ = promised;
  std::erase_if(cells_, [](const Cell& cell) { return cell.base == stack_ref && cell.zone == Zone::heap; });
}

// The compiler may keep the address of a local for itself, such as one that it has hoisted out of the main loop.
void Memory::recognise(Ref value, uint64_t observed) {
  const int64_t offset = distance(observed, stack_);
  if (offset >= privacy_.hinted_at && offset <= privacy_.below + largest_local && !privacy_.shares(offset))
    values_->guard_equal(value, values_->plus(stack_ref, offset));
}

void Memory::enter_call(int64_t stack) {
  leave_call(stack);
  privacy_.below = std::max(privacy_.below, stack);
}

void Memory::leave_call(int64_t stack) {
  std::erase_if(cells_, [&](const Cell& cell) { return cell.base == stack_ref && cell.offset + cell.size <= stack; });
  if (stack > privacy_.hinted_at) end_privacy();
}

void Memory::escape(Ref value) {
  const Values::Sum sum = values_->as_sum(value);
  if (sum.base != stack_ref) return;
  if (privacy_.is_hinted() ? !privacy_.shares(sum.offset) : privacy_.covers(sum.offset, 1)) end_privacy();
}

void Memory::end_privacy() {
  for (Cell& cell : cells_) {
    if (cell.zone != Zone::frame) continue;
    commit(cell);
    cell.zone = Zone::heap;
  }
  privacy_ = {};
}

void Memory::commit(Cell& cell) {
  if (cell.store != 0) values_->edit(cell.store).deferred = false;
  cell.store = 0;
}

void Memory::commit_all() {
  for (Cell& cell : cells_) commit(cell);
}

void Memory::forget_all() {
  commit_all();
  cells_.clear();
  hinted_start_.reset();
  is_anchored_ = false;
  privacy_ = {};
}

void Memory::describe(Snapshot& snapshot, int64_t dead_below) {
  for (Cell cell : cells_) {
    if (cell.base == stack_ref ? cell.offset < dead_below : cell.zone != Zone::region) continue;
    cell.value = values_->resolve(cell.value);
    if (cell.store != 0 || values_->is_constant(cell.value)) snapshot.cells.push_back(cell);
  }
  if (!is_anchored_) return;
  const Offsets extent = {distance(extent_.start, observed_anchor_), distance(extent_.end, observed_anchor_)};
  snapshot.region = {true, windows_.back().anchor, extent, windows_.back().used, extent_.end, is_vouched_for_};
}

void Memory::inherit(const Snapshot& snapshot, uint64_t observed_anchor) {
  privacy_ = snapshot.privacy;
  if (const AnchoredRegion& region = snapshot.region; region.is_anchored) {
    anchor_at(region.anchor, observed_anchor, region.is_vouched_for);
    windows_.back().used = region.used;
    extent_ = {observed_anchor + static_cast<uint64_t>(region.extent.low),
               observed_anchor + static_cast<uint64_t>(region.extent.high)};
    // Deeper in the same stack, less of it is left.
    if (extent_.contains(region.observed_end)) extent_.end = region.observed_end;
  }
  for (Cell cell : snapshot.cells) {
    const bool is_private = cell.base == stack_ref && privacy_.owns(cell.offset, cell.size);
    if (cell.zone == Zone::frame && !is_private) cell.zone = Zone::heap;
    if (cell.store != 0) defer_store(cell);
    if (cell.zone == Zone::heap) commit(cell);
    remember(cell);
  }
  // The parent may have stored to the region since a cell of the C stack became known.
  ++region_stores_;
}

Vector<Range> Memory::finish(Ref loop) {
  for (Separation& separation : separations_) {
    Vector<Ref>& bypassed = separation.bypassed;
    std::ranges::sort(bypassed);
    bypassed.erase(std::unique(bypassed.begin(), bypassed.end()), bypassed.end());
    std::erase_if(bypassed, [&](Ref store) { return !(*values_)[store].deferred; });
    const bool spares_a_loop = separation.guard < loop && !bypassed.empty() && bypassed.back() > loop;

    Node& guard = values_->edit(separation.guard);
    const Offsets used = windows_[separation.window].used;
    if (used.empty() || (!separation.is_needed && !spares_a_loop && bypassed.size() <= stores_per_guard)) {
      guard = {.op = Op::nothing};
      for (const Ref store : bypassed) values_->edit(store).deferred = false;
      continue;
    }
    guard.immediate = separation.offsets.high - used.low - 1;
    guard.c = static_cast<Ref>(separation.offsets.high - separation.offsets.low + used.high - used.low - 1);
  }
  std::ranges::sort(folded_);
  folded_.erase(std::unique(folded_.begin(), folded_.end()), folded_.end());
  return std::move(folded_);
}

}  // namespace binsmith::jit
