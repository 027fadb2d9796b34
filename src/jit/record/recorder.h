// Runs the interpreter one instruction at a time, in its own thread and on its own stack, and notes the path.
//
// Every call within the interpreter's module is inlined at first. If the callee proves unfit (it loops, runs long, or
// uses an instruction that we lack), the path is cut back to the call, and the callee finishes at full speed. So no
// recording is wasted on finding out, and no list of functions is needed.
#pragma once

#include <unordered_set>

#include "jit/record/module.h"
#include "jit/record/path.h"

namespace binsmith::jit {

constexpr size_t longest_trace = 20'000;

using Junctions = std::unordered_set<Junction, Junction::Hash, std::equal_to<>, FromHeap<Junction>>;

// What the recorder needs to know about other traces.
class Surroundings {
 public:
  virtual ~Surroundings() = default;
  virtual bool may_inline(uint64_t site, uint64_t id, uint64_t function) const = 0;
  virtual bool has_trace(const Junction& junction) const = 0;
  virtual bool is_overcopied(const Junction& junction) const = 0;
};

class Recorder {
 public:
  enum class Kind : uint8_t {
    loop,  // Goes on until it closes, whatever it passes.
    join,  // Stops where another trace starts.
    side,  // Also stops at code that other traces have copied often enough.
  };

  enum class Outcome : uint8_t {
    finished,
    // The machine is inside a call that stays one. Its return address is at return_slot().
    calling,
  };

  Recorder(Module& module, const Surroundings& surroundings, Kind kind, uint64_t start, uint64_t stack, Scope scope);

  // Inlines nothing before the next junction: for an instruction whose callees have taken too many paths.
  void keep_first_calls() { keeps_calls_ = true; }

  void record_nothing(Reason reason) {
    leave(reason, path_.start);
    is_finished_ = true;
  }

  // Starts, or goes on after a call has returned. The machine is left ready to run on natively.
  Outcome run(Machine& machine);

  // Ends the path before the call that it waits for.
  void abandon_call(Reason reason);

  uint64_t return_slot() const { return path_.stack + static_cast<uint64_t>(path_.steps.back().stack - 8); }
  const Path& path() const { return path_; }
  Module& module() const { return module_; }
  const Junctions& passed() const { return passed_; }

  // The site and id of a call that a parent trace inlined and that has proved unfit: the tree is better recorded again
  // without it.
  std::optional<std::pair<uint64_t, uint64_t>> regretted_call() const { return regretted_; }

  uint64_t load(uint64_t address, unsigned size);
  void store(uint64_t address, unsigned size, uint64_t value);

 private:
  struct OpenCall {
    size_t step;  // `inherited` if a parent trace made it.
    size_t first_own_step;
    unsigned jumps_back = 0;
  };
  static constexpr size_t inherited = ~size_t{0};

  std::optional<Outcome> step(Machine& machine);
  Reason execute(const Instruction& instruction, Machine& machine);
  std::optional<Outcome> enter_call(const Instruction& call, Machine& machine);
  std::optional<Outcome> check_calls(const Instruction& instruction, const Machine& machine);
  std::optional<Outcome> pass_junction(const Instruction& instruction, uint64_t id);
  bool ends_at(const Junction& junction);
  Outcome keep_call(Reason reason);
  Outcome stop(Reason reason, const Machine& machine);
  Outcome leave(Reason reason, uint64_t at);
  void cut_back_to(size_t step);
  Scope& changed_scope();

  Module& module_;
  const Surroundings& surroundings_;
  const Kind kind_;
  Path path_;
  Scope scope_;
  bool scope_is_saved_ = false;
  Vector<OpenCall> open_;  // Parallel to scope_.calls.
  Junctions passed_;
  std::optional<size_t> returned_at_;  // The step that left the function of the last junction.
  uint64_t stack_floor_ = 0;
  bool is_finished_ = false;
  bool keeps_calls_ = false;
  std::optional<std::pair<uint64_t, uint64_t>> regretted_;
};

}  // namespace binsmith::jit
