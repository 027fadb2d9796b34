// Settles where each new pid came from, before its first record is told.
//
// A child often runs, and may even end, before the clone that made it returns with its pid. Taking the one clone under
// way for its origin is not enough: there may be several, old logs give the flags only at the return, and the new pid
// may be that of the first task, which had none so far. So from a stranger's first record on, all records wait in
// their order, until a later one tells.
#pragma once

#include <deque>
#include <map>

#include "trace/log/narrator.h"

namespace binsmith::trace::log {

class Lineage {
 public:
  Lineage(EventSink& sink, LogSummary& summary) : narrator_(sink, summary), tasks_(narrator_.tasks()) {}

  void take(const Record& record);
  void finish();

 private:
  bool is_stranger(const Record& record);
  void release(bool is_last_chance);
  bool place(const Record& first, bool is_last_chance);
  bool place_by_birth(Tid child);
  bool place_by_guess(Tid child);
  bool has_unreturned_clone() const;
  bool could_have_made(const Task& cloner, Tid child) const;
  void index(const Record& record, int change);

  Narrator narrator_;
  Tasks& tasks_;
  std::deque<KeptRecord> held_;
  size_t held_bytes_ = 0;

  // What the held records say.
  std::multimap<Tid, const Record*> births_;  // By child.
  std::multimap<Tid, const Record*> ends_;
  std::map<Tid, int> clone_returns_;
  std::map<Tid, int> cut_off_clones_;
  std::map<Tid, int> deaths_;
  int64_t clones_opened_ = 0;  // Less those resumed.
  int64_t without_pid_ = 0;
};

}  // namespace binsmith::trace::log
