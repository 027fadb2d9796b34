#include "trace/log/tasks.h"

namespace binsmith::trace::log {
namespace {

// Without -f or with -qq, a log never says that a task has ended.
constexpr size_t most_tasks = 50'000;

// Beyond this in all, unfinished calls keep no arguments.
constexpr size_t most_unfinished_bytes = 17 * MiB;
constexpr size_t most_idle_bytes = 256;

}  // namespace

Task& Tasks::add(Tid id) {
  remove(id);
  Task& task = tasks_[id];
  task.id = id;
  task.serial = ++serials_;
  ranks_.insert(rank_of(task));
  return task;
}

void Tasks::remove(Tid id) {
  Task* task = find(id);
  if (task == nullptr) return;
  end_call(*task);
  ranks_.erase(rank_of(*task));
  tasks_.erase(id);
  recent_ = nullptr;
}

void Tasks::rename(Task& task, Tid id) {
  remove(id);
  ranks_.erase(rank_of(task));
  if (cloners_.erase(task.id) > 0) cloners_.insert(id);
  auto node = tasks_.extract(task.id);
  node.key() = task.id = id;
  tasks_.insert(std::move(node));
  ranks_.insert(rank_of(task));
}

void Tasks::set_standing(Task& task, Standing standing) {
  if (task.standing == standing) return;
  auto node = ranks_.extract(rank_of(task));
  task.standing = standing;
  node.value() = rank_of(task);
  ranks_.insert(std::move(node));
}

void Tasks::trim() {
  while (tasks_.size() > most_tasks) {
    const Standing worst = std::get<Standing>(*ranks_.rbegin());
    remove(std::get<Tid>(*ranks_.lower_bound({worst, 0, 0})));
  }
}

void Tasks::begin_call(Task& task, std::string_view name, std::string_view arguments) {
  end_call(task);
  task.call = name.substr(0, most_idle_bytes);
  if (unfinished_bytes_ + arguments.size() <= most_unfinished_bytes) task.arguments = arguments;
  unfinished_bytes_ += task.arguments.size();
  if (is_clone(name)) cloners_.insert(task.id);
}

void Tasks::end_call(Task& task) {
  if (task.call.empty()) return;
  if (is_clone(task.call)) cloners_.erase(task.id);
  unfinished_bytes_ -= task.arguments.size();
  task.call.clear();
  task.arguments.clear();
  if (task.arguments.capacity() > most_idle_bytes) task.arguments.shrink_to_fit();
  task.unmarked_at.reset();
}

void Tasks::set_early_child(Task& task, Tid child) {
  task.early_child = child;
  cloners_.erase(task.id);
}

Task* Tasks::likeliest() { return ranks_.empty() ? nullptr : find(std::get<Tid>(*ranks_.begin())); }

Task* Tasks::latest_leaving() {
  if (ranks_.empty() || std::get<Standing>(*ranks_.rbegin()) != Standing::leaving) return nullptr;
  return find(std::get<Tid>(*ranks_.rbegin()));
}

}  // namespace binsmith::trace::log
