// The threads that are alive at some point of a log.
#pragma once

#include <set>
#include <tuple>
#include <unordered_map>

#include "trace/log/record.h"

namespace binsmith::trace::log {

// In order of how likely a task is to be the one that a line without a pid is about.
enum class Standing : uint8_t {
  running,
  unseen,   // Made or attached, but silent so far. Without -f, it stays so.
  leaving,  // Its last call did not return. With -qq, nothing more is said of its end.
};

struct Task {
  Tid id = 0;
  Standing standing = Standing::unseen;
  uint64_t serial = 0;
  std::optional<Tid> leader;  // If it is not the first thread of its process.
  bool is_placed = false;     // It is settled where it came from.
  bool was_spawned = false;

  // The unfinished call.
  std::string call;
  std::string arguments;
  std::optional<Place> unmarked_at;
  Tid early_child = 0;  // It has been spawned ahead of the call's return.
};

class Tasks {
 public:
  Task* find(Tid id) {
    if (recent_ != nullptr && recent_->id == id) return recent_;
    const auto found = tasks_.find(id);
    return found == tasks_.end() ? nullptr : recent_ = &found->second;
  }

  // Replaces any task of that id.
  Task& add(Tid id);
  void remove(Tid id);
  void rename(Task& task, Tid id);
  void set_standing(Task& task, Standing standing);

  // Forgets the least likely tasks if there are too many. References to them end.
  void trim();

  void begin_call(Task& task, std::string_view name, std::string_view arguments);
  void end_call(Task& task);
  void set_early_child(Task& task, Tid child);

  // The oldest of the best standing. Null if there is none.
  Task* likeliest();
  Task* latest_leaving();
  bool empty() const { return tasks_.empty(); }

  // Those in a clone whose child has not been met.
  const std::set<Tid>& cloners() const { return cloners_; }

 private:
  using Rank = std::tuple<Standing, uint64_t, Tid>;
  static Rank rank_of(const Task& task) { return {task.standing, task.serial, task.id}; }

  std::unordered_map<Tid, Task> tasks_;
  std::set<Rank> ranks_;
  std::set<Tid> cloners_;
  Task* recent_ = nullptr;
  uint64_t serials_ = 0;
  size_t unfinished_bytes_ = 0;
};

}  // namespace binsmith::trace::log
