// One thread's JIT: it decides what to record and when, and owns the traces.
#pragma once

#include <list>

#include "jit/engine/process.h"
#include "jit/engine/referee.h"
#include "jit/engine/verifier.h"
#include "jit/record/recorder.h"

namespace binsmith::jit {

constexpr uint64_t exits_before_shortcut = 64;
// Traces look at the clock at most this often, so none may claim more at once.
constexpr int64_t most_passages = 1024;

class Engine final : Surroundings {
 public:
  // The calling thread's, which ends with it.
  static Engine& get();

  Engine();
  ~Engine() override;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // A hook's counter has run out.
  void on_hook(Machine& machine, uint64_t hook, uint64_t id);
  // The countdown of a tree that has no code has run out.
  void on_hot(Machine& machine, Tree& tree);
  // Traces have passed enough loops and calls. It also goes on with the current match.
  void keep_time();
  void on_exit(Machine& machine, Exit& exit);
  // A call has returned that was made while recording.
  void on_return(Machine& machine, Pad pad);

  // In a new child, whose CPU time starts from zero.
  void restart_clocks();

  // Any thread may call these, with the lock.
  void drop_users_of(Range range);
  void add_tallies(std::vector<Tally>& tallies) const;
  bool is_of_this_thread() const { return binsmith_jit_local == &local_; }

 private:
  struct Recording {
    Recorder recorder;
    Tree* tree;
    Exit* origin = nullptr;
    uint64_t observed_anchor = 0;
    uint32_t repeats = 0;
    bool uses_regions = true;
    bool is_shortcut = false;
    // While it waits for a call.
    std::optional<Pad> pad;
  };

  bool may_inline(uint64_t site, uint64_t id, uint64_t function) const override;
  bool has_trace(const Junction& junction) const override;
  bool is_overcopied(const Junction& junction) const override;

  // In engine.cpp: when to record.
  Module& module_at(uint64_t address);
  Tree& tree_at(const Junction& junction, Module& module);
  Tree*& recent(const Junction& junction);
  int64_t patience_for(const Tree& tree) const;
  bool passes_check(Machine& machine, const Exit& exit);
  void record_side(Machine& machine, Exit& exit, uint64_t stack, uint64_t anchor);
  bool end_waiting(const Tree* tree, const Exit* origin);
  Recording take_waiting(std::list<Recording>::iterator found);
  void abandon(Recording recording, Reason reason);
  void record(Machine& machine, Recording recording);

  // In install.cpp: what becomes of a recording.
  void finish(Recording& recording);
  static void check_worth(const Recording& recording);
  void install(Recording& recording);
  Lowered write_code(Trace& trace, const Recording& recording);
  Lowered place_code(const Body& body, Linkage& linkage);
  void set_back(const Recording& recording, Reason reason);
  void drop(Tree& tree, Reason reason);
  void charge(uint64_t bytes);
  void flush();

  // In timing.cpp.
  bool is_over_budget();
  void audit(std::chrono::nanoseconds period);
  int64_t progress() const;
  void set_aside_or_resume();
  uint64_t passages_between_looks() const { return referee_.is_in_match() ? 400 : 0x4000; }

  Heap heap_;
  Process& process_ = Process::get();
  Local local_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::unordered_map<Junction, Tree, Junction::Hash, std::equal_to<>, FromHeap<std::pair<const Junction, Tree>>> trees_;
  Vector<Tree*> compiled_;                             // Those that have ever had code.
  std::unordered_map<size_t, uint8_t> copies_;         // Of a junction, by its hash.
  std::set<std::pair<uint64_t, uint64_t>> regretted_;  // Calls, by site and id.
  std::set<std::pair<Range, Tree*>> folded_;
  std::list<Recording> waiting_;
  const Tree* recording_for_ = nullptr;
  Pads pads_;
  Range chunk_;
  uint64_t bookkeeping_bytes_ = 0;
  bool wants_flush_ = false;
  Verifier verifier_;

  std::chrono::nanoseconds last_audit_ = {};
  Referee referee_;
  bool are_traces_aside_ = false;
  int64_t passages_granted_ = 0;
  int64_t progress_at_start_ = 0;
  std::chrono::nanoseconds stretch_start_ = {};
  std::optional<std::chrono::steady_clock::time_point> stretch_end_;  // None until there is a trace to time.
};

}  // namespace binsmith::jit
