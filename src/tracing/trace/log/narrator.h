// Turns records into events: says whose each is and when it happened, and joins the halves of calls.
#pragma once

#include "trace/log/tasks.h"

namespace binsmith::trace::log {

class Narrator {
 public:
  Narrator(EventSink& sink, LogSummary& summary) : sink_(sink), summary_(summary) {}

  void take(const Record& record);
  void finish();

  // These settle where a task came from, before its first record. `arguments` are those of the clone's second half.
  void spawn_early(Task& parent, Tid child, std::string_view arguments);
  void identify(Tid id);
  bool adopt_as_attached_thread(Tid id);

  Tasks& tasks() { return tasks_; }

  // Whether the log tells of new tasks, by their clones or by notices.
  bool tells_of_births() const { return tells_of_births_; }

 private:
  Event event(Event::Kind kind, Tid thread) const;
  void advance_clock(const Record& record);
  Task& owner_of(const Record& record);
  Task* guess_owner(const Record& record);
  void take_notice(const Record& record);
  void start_call(Task& task, const Record& record);
  void resume_call(Task& task, const Record& record);
  void finish_call(Task& task, const Record& record, std::string_view arguments);
  void spawn(Task& parent, Tid child, uint64_t flags);
  void supersede(Task& leader, Tid other);
  void end(const Event& last);
  void flush_frames();

  EventSink& sink_;
  LogSummary& summary_;
  Tasks tasks_;
  std::optional<Time> now_;
  std::optional<Tid> previous_;  // Whose the last record was, if that task is alive.
  bool previous_had_pid_ = false;
  bool has_started_ = false;
  bool tells_of_births_ = false;
  Tid first_id_ = 0;   // What thread zero turned out to be.
  Tid last_exec_ = 0;  // The last to leave an execve unfinished.
  Tid attached_ = 0;
  int attached_threads_ = 0;  // Those of `attached_` that have not been met.
  std::string joined_;
  std::vector<Frame> frames_;
  Event blank_;  // Copying it is faster than the string instruction with which GCC clears an event.
};

}  // namespace binsmith::trace::log
