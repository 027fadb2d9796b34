// To find a seed takes thousands of trials, and a harness with AddressSanitizer needs 20 ms to start. So we start it
// once, and hold it at its entry as a template. For each trial the template is made to fork, and the child gets the
// input and runs until the entry returns.
//
// The harness is the original, with traps in place of counters. Each block that has never run has one in the template,
// so a trial that finds nothing new runs at full speed. Traps that read a comparison's operands go into the child
// alone.
#include "reach/seeds/puppet.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "program/image.h"
#include "reach/corpus/launcher.h"

namespace binsmith::reach {
namespace {

using Clock = std::chrono::steady_clock;

Descriptor open_in_proc(pid_t process, std::string_view name, int mode) {
  return Descriptor(open(fmt::format("/proc/{}/{}", process, name).c_str(), mode | O_CLOEXEC));
}

// A process that has just been killed takes no more writes, and needs none.
void poke(int memory, uint64_t address, Bytes bytes) {
  std::ignore = pwrite(memory, bytes.data(), bytes.size(), static_cast<off_t>(address));
}

std::string peek(int memory, uint64_t address, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(
      static_cast<size_t>(std::max<ssize_t>(pread(memory, bytes.data(), size, static_cast<off_t>(address)), 0)));
  return bytes;
}

void resume(pid_t thread, int signal = 0) { ptrace(PTRACE_CONT, thread, 0, signal); }
int event_in(int status) { return status >> 16; }

pid_t new_process_of(pid_t thread) {
  unsigned long process = 0;
  ptrace(PTRACE_GETEVENTMSG, thread, 0, &process);
  return static_cast<pid_t>(process);
}

}  // namespace

uint64_t Stop::value_of(const isa::Place& place, uint8_t size, uint64_t bias) const {
  const auto in = [&](isa::Register number) { return number < isa::flags_register ? uint64_t{registers_[number]} : 0; };
  uint64_t value = in(place.base) + in(place.index) * place.scale + static_cast<uint64_t>(place.number);
  if (place.kind == isa::Place::Kind::memory) {
    const bool is_fixed = place.base == isa::no_register && place.index == isa::no_register;
    const std::string bytes = bytes_at(std::exchange(value, 0) + (is_fixed ? bias : 0), size);
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  return size < sizeof value ? value & ((uint64_t{1} << 8 * size) - 1) : value;
}

std::string Stop::bytes_at(uint64_t address, size_t size) const { return peek(memory_, address, size); }

// waitpid has no time limit, so another thread kills a process that overstays.
class Puppet::Watchdog {
 public:
  void watch(pid_t process, double seconds) {
    const std::scoped_lock lock(mutex_);
    process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
    deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
    has_struck_ = false;
  }

  // Returns whether it was killed.
  bool release() {
    const std::scoped_lock lock(mutex_);
    process_ = Descriptor();
    return has_struck_;
  }

 private:
  void patrol(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
      const std::scoped_lock lock(mutex_);
      if (!process_ || Clock::now() < deadline_) continue;
      syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
      has_struck_ = true;
    }
  }

  std::mutex mutex_;
  Descriptor process_;
  Clock::time_point deadline_;
  bool has_struck_ = false;
  std::jthread thread_{[this](const std::stop_token& stop) { patrol(stop); }};
};

Puppet::Puppet(const Graph& graph, const Routine& entry, bool takes_buffer, ChildOptions options, std::string input)
    : graph_(graph),
      takes_buffer_(takes_buffer),
      input_path_(std::move(input)),
      input_(open(input_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)),
      watchdog_(std::make_unique<Watchdog>()) {
  if (!input_ || !write_all(input_.get(), "\n") || lseek(input_.get(), 0, SEEK_SET) != 0)
    throw_system_error("write", input_path_);
  options.input = input_.get();
  template_ = start_traced_child(options);
  try {
    hold_at_entry(entry, options.timeout_seconds.value_or(10));
  } catch (...) {
    end_processes();
    throw;
  }
}

Puppet::~Puppet() { end_processes(); }

void Puppet::end_processes() {
  kill(-template_, SIGKILL);
  while (TEMP_FAILURE_RETRY(waitpid(-template_, nullptr, __WALL)) > 0) {
  }
}

int Puppet::wait_for_template() const {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(template_, &status, __WALL)) < 0 || !WIFSTOPPED(status))
    throw Error("it ended, or ran out of time, before it got to its entry");
  return status;
}

void Puppet::find_biases() {
  const std::string maps = read_all(open_in_proc(template_, "maps", O_RDONLY).get());
  biases_.assign(graph_.modules.size(), std::nullopt);
  for (size_t index = 0; index < biases_.size(); ++index) {
    const Module& module = graph_.modules[index];
    if (!module.input) continue;
    const Address first = std::ranges::find(module.input->file().segments(), PT_LOAD, &elf::Segment::type)->address;
    const std::string path = fmt::format(" {}\n", std::filesystem::canonical(module.path).native());
    const std::vector<std::string_view> lines = split_lines(maps);
    const auto line = std::ranges::find_if(lines, [&](std::string_view it) { return it.ends_with(path); });
    if (line != lines.end())
      biases_[index] =
          parse_number(cut(*line, '-').first, 16).value_or(0) - (first - first % static_cast<Address>(getpagesize()));
  }
}

void Puppet::run_to(uint64_t address) {
  if (Registers(template_).next_instruction() == address) return;
  set_lasting_trap(address);
  for (int signal = 0; signal != SIGTRAP; signal = WSTOPSIG(wait_for_template())) resume(template_, signal);
  lift_lasting_trap(address);
  Registers registers(template_);
  registers.next_instruction() -= Registers::past_trap;
  if (registers.next_instruction() != address) throw Error("it started another program before it got to its entry");
  registers.give_to(template_);
}

// The libraries are in place once the program's own start-up code begins. That runs only once, so it can hold our
// gadget.
void Puppet::hold_at_entry(const Routine& entry, double seconds) {
  watchdog_->watch(template_, seconds);
  wait_for_template();
  ptrace(PTRACE_SETOPTIONS, template_, 0, PTRACE_O_EXITKILL);
  memory_ = open_in_proc(template_, "mem", O_RDWR);
  find_biases();
  if (!memory_ || !biases_[0]) throw Error("its memory cannot be read through /proc");
  gadget_ = *biases_[0] + graph_.modules[0].input->file().header().entry;
  run_to(gadget_);
  find_biases();
  if (!biases_[entry.module]) throw Error("it did not load {}", graph_.module_of(entry).path);
  run_to(*biases_[entry.module] + entry.address);
  watchdog_->release();

  at_entry_.emplace(template_);
  poke(memory_.get(), gadget_, std::string(Registers::system_call).append(Registers::trap));
  ptrace(PTRACE_SETOPTIONS, template_, 0,
         PTRACE_O_EXITKILL | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC);
  if (!takes_buffer_) return;

  // An input ends at a page that cannot be read, so reading past it fails as it would under a sanitizer.
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t buffer = call_in_template(
      {SYS_mmap, 0, largest_input + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX, 0});
  end_of_buffer_ = buffer + largest_input;
  call_in_template({SYS_mprotect, end_of_buffer_, page, PROT_NONE});
  const isa::Semantics& semantics = isa::semantics_of(graph_.modules[0].program().image().machine());
  return_address_ = Stop(*at_entry_, memory_.get()).value_of(semantics.convention().return_address, sizeof(Address), 0);
  set_lasting_trap(return_address_);
}

uint64_t Puppet::call_in_template(std::initializer_list<uint64_t> number_and_arguments) {
  Registers registers = *at_entry_;
  registers.next_instruction() = gadget_;
  for (size_t at = 0; at < number_and_arguments.size(); ++at)
    registers[Registers::system_call_registers[at]] = number_and_arguments.begin()[at];
  registers.give_to(template_);
  for (int status = 0; WSTOPSIG(status) != SIGTRAP || event_in(status) != 0; status = wait_for_template())
    resume(template_);
  const uint64_t result = Registers(template_)[0];
  if (static_cast<int64_t>(result) < 0)
    throw Error("it cannot be copied: {}", std::generic_category().message(-static_cast<int>(result)));
  return result;
}

void Puppet::set_trap(int memory, uint64_t address) {
  if (!under_traps_.contains(address)) under_traps_[address] = peek(memory_.get(), address, Registers::trap.size());
  poke(memory, address, Registers::trap);
}

void Puppet::set_lasting_trap(uint64_t address) { set_trap(memory_.get(), address); }

void Puppet::lift_lasting_trap(uint64_t address) {
  if (address != return_address_) poke(memory_.get(), address, under_traps_.at(address));
}

// The last run may have removed the file, which standard input still is.
void Puppet::hand_over(Bytes input, int memory, Registers& registers) const {
  if (takes_buffer_) {
    const auto arguments = isa::semantics_of(graph_.modules[0].program().image().machine()).convention().arguments;
    poke(memory, end_of_buffer_ - input.size(), input);
    registers[arguments[0]] = end_of_buffer_ - input.size();
    registers[arguments[1]] = input.size();
    return;
  }
  const Descriptor named(open(input_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  for (const int file : {named.get(), input_.get()}) {
    if (pwrite(file, input.data(), input.size(), 0) != std::ssize(input) || ftruncate(file, std::ssize(input)) != 0 ||
        lseek(file, 0, SEEK_SET) != 0)
      throw_system_error("write", input_path_);
  }
}

// Whatever ends the trial kills the child. We then wait until all its threads are gone.
Puppet::End Puppet::follow(pid_t child, int memory, const OnTrap& on_trap) {
  std::optional<End> end;
  std::unordered_map<pid_t, uint64_t> stepping;  // Over the trap at this address.
  const auto finish = [&](End how) {
    if (!end) end = how;
    kill(child, SIGKILL);
  };
  for (int status = 0;;) {
    const auto thread = static_cast<pid_t>(TEMP_FAILURE_RETRY(waitpid(-template_, &status, __WALL)));
    if (thread < 0 || thread == template_) throw Error("it was ended from outside");
    if (!WIFSTOPPED(status)) {
      if (thread != child) continue;
      const bool is_fine = WIFEXITED(status) && !takes_buffer_ && WEXITSTATUS(status) != crash_status;
      return end.value_or(is_fine ? End::finished : End::crashed);
    }
    if (end) continue;
    const int event = event_in(status), signal = WSTOPSIG(status);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_EXEC) {
      if (const pid_t started = new_process_of(thread); event != PTRACE_EVENT_EXEC && started > 0)
        kill(started, SIGKILL);
      finish(End::started_a_process);
      continue;
    }
    const auto stepped = stepping.extract(thread);
    if (stepped) poke(memory, stepped.mapped(), Registers::trap);
    // A new process may report before its parent does, and must not get to run.
    if (signal == SIGSTOP && syscall(SYS_tgkill, child, thread, 0) != 0) continue;
    if (signal != SIGTRAP || stepped || event != 0) {
      resume(thread, signal == SIGTRAP || signal == SIGSTOP ? 0 : signal);
      continue;
    }
    Registers registers(thread);
    const uint64_t address = registers.next_instruction() -= Registers::past_trap;
    const auto original = under_traps_.find(address);
    if (address == return_address_ || original == under_traps_.end() || original->second == Registers::trap) {
      finish(address == return_address_ ? End::finished : End::crashed);
      continue;
    }
    registers.give_to(thread);
    poke(memory, address, original->second);
    const bool stays = on_trap(address, Stop(registers, memory));
    if (stays) stepping[thread] = address;
    ptrace(stays ? PTRACE_SINGLESTEP : PTRACE_CONT, thread, 0, 0);
  }
}

Puppet::End Puppet::run(Bytes input, std::span<const uint64_t> traps, double seconds, const OnTrap& on_trap) {
  throw_if_interrupted();
  // As our own child, it needs nothing of the template to be reaped.
  const auto child = static_cast<pid_t>(call_in_template({SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0}));
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, __WALL));
  const Descriptor memory = open_in_proc(child, "mem", O_RDWR);
  Registers registers = *at_entry_;
  hand_over(input.substr(0, largest_input), memory.get(), registers);
  for (const uint64_t address : traps) set_trap(memory.get(), address);
  registers.give_to(child);
  watchdog_->watch(child, seconds);
  resume(child);
  const End end = follow(child, memory.get(), on_trap);
  return watchdog_->release() && end == End::crashed ? End::out_of_time : end;
}

}  // namespace binsmith::reach
