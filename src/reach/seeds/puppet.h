// Runs a harness on one input after another, and stops it at the instructions that we choose.
#pragma once

#include <memory>
#include <unordered_map>

#include "base/child.h"
#include "base/descriptor.h"
#include "reach/graph/graph.h"
#include "reach/seeds/registers.h"

namespace binsmith::reach {

// A thread that has met a trap.
class Stop {
 public:
  Stop(Registers& registers, int memory) : registers_(registers), memory_(memory) {}

  // `bias` is how far the instruction's module lies from its link-time addresses.
  uint64_t value_of(const isa::Place& place, uint8_t size, uint64_t bias) const;
  std::string bytes_at(uint64_t address, size_t size) const;  // Fewer if the memory ends.

 private:
  Registers& registers_;
  int memory_;
};

class Puppet {
 public:
  static constexpr size_t largest_input = MiB;

  enum class End : uint8_t { finished, crashed, out_of_time, started_a_process };

  // Gets the trap's run-time address. Returns whether the trap is to stay for the rest of this run.
  using OnTrap = std::function<bool(uint64_t address, const Stop& stop)>;

  // Starts the harness, and holds it at `entry`. That takes a pointer and a size, or else it is `main`, and reads the
  // file `input` by its name or as standard input. Only the thread that makes a puppet may use it.
  Puppet(const Graph& graph, const Routine& entry, bool takes_buffer, ChildOptions options, std::string input);
  Puppet(const Puppet&) = delete;
  Puppet& operator=(const Puppet&) = delete;
  ~Puppet();

  std::optional<uint64_t> bias_of(uint32_t module) const { return biases_[module]; }  // None if it is not loaded.

  // A lasting trap is in every run until it is lifted.
  void set_lasting_trap(uint64_t address);
  void lift_lasting_trap(uint64_t address);

  End run(Bytes input, std::span<const uint64_t> traps, double seconds, const OnTrap& on_trap);

 private:
  class Watchdog;

  void hold_at_entry(const Routine& entry, double seconds);
  void find_biases();
  void run_to(uint64_t address);
  int wait_for_template() const;
  uint64_t call_in_template(std::initializer_list<uint64_t> number_and_arguments);
  void set_trap(int memory, uint64_t address);
  void hand_over(Bytes input, int memory, Registers& registers) const;
  End follow(pid_t child, int memory, const OnTrap& on_trap);
  void end_processes();

  const Graph& graph_;
  bool takes_buffer_;
  std::string input_path_;
  Descriptor input_;
  std::unique_ptr<Watchdog> watchdog_;
  pid_t template_ = 0;
  Descriptor memory_;
  std::optional<Registers> at_entry_;
  std::vector<std::optional<uint64_t>> biases_;
  std::unordered_map<uint64_t, std::string> under_traps_;
  uint64_t gadget_ = 0;  // A system call, and then a trap.
  uint64_t end_of_buffer_ = 0;
  uint64_t return_address_ = 0;
};

}  // namespace binsmith::reach
