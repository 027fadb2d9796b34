#include "trace/log/lineage.h"

#include "trace/log/notation.h"

namespace binsmith::trace::log {
namespace {

using Kind = Record::Kind;

constexpr size_t most_held_bytes = 8 * MiB;

// -z prints a clone only when it has returned, so one may be under way unseen.
constexpr size_t least_held_records = 64;

constexpr int most_guesses = 16;

// The task whose end the record tells of, or zero.
Tid death_in(const Record& record) {
  if (record.ends_task() || (record.starts_call() && record.name.starts_with("exit"))) return record.thread;
  if (record.kind != Kind::signal || record.name != "SIGCHLD") return 0;
  return static_cast<Tid>(number_in(field(record.arguments, "si_pid")).value_or(0));
}

void tally(std::map<Tid, int>& counts, Tid id, int change) {
  int& count = counts[id];
  count += change;
  if (count == 0) counts.erase(id);
}

}  // namespace

void Lineage::take(const Record& record) {
  if (held_.empty() && !is_stranger(record)) return narrator_.take(record);
  held_bytes_ += held_.emplace_back(record).footprint();
  index(held_.back().get(), +1);
  release(false);
}

void Lineage::finish() {
  release(true);
  narrator_.finish();
}

bool Lineage::is_stranger(const Record& record) {
  if (record.thread == 0 || record.is_notice()) return false;
  const Task* task = tasks_.find(record.thread);
  if (task == nullptr) return !tasks_.empty();
  // With -qq, this is all that shows a pid to be in use again.
  return !task->is_placed || (task->standing == Standing::leaving && record.starts_call());
}

void Lineage::release(bool is_last_chance) {
  while (!held_.empty()) {
    const Record& record = held_.front().get();
    if (is_stranger(record) && !place(record, is_last_chance || held_bytes_ > most_held_bytes)) return;
    index(record, -1);
    narrator_.take(record);
    held_bytes_ -= held_.front().footprint();
    held_.pop_front();
  }
}

// False if it is too early to tell.
bool Lineage::place(const Record& first, bool is_last_chance) {
  const Tid id = first.thread;
  const bool is_announced = tasks_.find(id) != nullptr;
  const Task* const zero = is_announced ? nullptr : tasks_.find(0);
  if (zero != nullptr && first.kind == Kind::resumed && zero->call == first.name) {
    narrator_.identify(id);
    return true;
  }
  if (place_by_birth(id)) return true;

  const bool clone_is_open =
      (!tasks_.cloners().empty() && std::ssize(tasks_.cloners()) + clones_opened_ > 0) || has_unreturned_clone();
  // Where -e and -q hide all births, the first task is the one that is left when the pids vanish again.
  const bool is_blind = zero != nullptr && !narrator_.tells_of_births();
  if (!is_last_chance && (clone_is_open || held_.size() < least_held_records || (is_blind && without_pid_ == 0)))
    return false;
  if (clone_is_open && first.kind != Kind::resumed && place_by_guess(id)) return true;
  if (is_announced || narrator_.adopt_as_attached_thread(id)) return true;
  const bool seems_child = is_blind && (is_exec(first.name) || (without_pid_ > 0 && deaths_.contains(id)));
  if (zero != nullptr && !seems_child) narrator_.identify(id);
  return true;
}

bool Lineage::place_by_birth(Tid child) {
  const auto found = births_.lower_bound(child);
  if (found == births_.end() || found->first != child) return false;
  const Record& birth = *found->second;
  const bool is_resumed = birth.kind == Kind::resumed;
  Task* parent = tasks_.find(birth.thread);
  if (parent == nullptr && birth.thread != 0) parent = tasks_.find(0);
  if (parent == nullptr && birth.thread == 0)
    parent = tasks_.cloners().empty() ? tasks_.likeliest() : tasks_.find(*tasks_.cloners().begin());
  // A clone that has yet to start makes a later task of the same pid.
  if (parent == nullptr || birth.thread == child || (is_resumed && !tasks_.cloners().contains(parent->id)))
    return false;
  if (parent->id == 0 && birth.thread != 0) narrator_.identify(birth.thread);
  narrator_.spawn_early(*parent, child, birth.arguments);
  return true;
}

// For a clone whose return is too far away, or is not in the log.
bool Lineage::place_by_guess(Tid child) {
  int guesses = 0;
  for (const Tid cloner : tasks_.cloners()) {
    if (++guesses > most_guesses) break;
    if (clone_returns_.contains(cloner) || !could_have_made(*tasks_.find(cloner), child)) continue;
    narrator_.spawn_early(*tasks_.find(cloner), child, {});
    return true;
  }
  return false;
}

// The count of open clones misses one if the held records have the return of another, whose child has been met.
bool Lineage::has_unreturned_clone() const {
  int looked_at = 0;
  for (const Tid cloner : tasks_.cloners()) {
    if (++looked_at > most_guesses) break;
    if (!clone_returns_.contains(cloner)) return true;
  }
  return false;
}

// A thread whose maker ended inside the clone must have ended in the same way.
bool Lineage::could_have_made(const Task& cloner, Tid child) const {
  const auto fate_of = [&](Tid id) {
    const auto end = ends_.lower_bound(id);
    return end != ends_.end() && end->first == id ? fate_in(*end->second) : "";
  };
  const bool has_ended = ends_.contains(cloner.id) || cut_off_clones_.contains(cloner.id);
  return !has_ended || (clone_flags(cloner.arguments) & clone_thread) == 0 || fate_of(cloner.id) == fate_of(child);
}

// Notes a record that joins the held ones, or forgets one that leaves them.
void Lineage::index(const Record& record, int change) {
  if (record.thread == 0 && !record.is_notice() && record.kind != Kind::frame) without_pid_ += change;
  if (const Tid dead = death_in(record); dead != 0) tally(deaths_, dead, change);
  if (record.ends_task() || record.kind == Kind::superseded) {
    if (change > 0) ends_.emplace(record.thread, &record);
    if (change < 0) ends_.erase(ends_.lower_bound(record.thread));
  }
  if (is_cut_off_clone(record)) tally(cut_off_clones_, record.thread, change);
  if (!is_clone(record.name) || is_cut_off_clone(record)) return;
  if (record.kind == Kind::unfinished) clones_opened_ += change;
  if (record.kind == Kind::resumed) {
    clones_opened_ -= change;
    tally(clone_returns_, record.thread, change);
  }
  const Tid child = child_in(record);
  if (child != 0 && change > 0) births_.emplace(child, &record);
  if (child != 0 && change < 0) births_.erase(births_.lower_bound(child));
}

}  // namespace binsmith::trace::log
