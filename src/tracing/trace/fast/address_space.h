// What we have put into the memory of a process: the recorder, stubs, and the jumps to them.
#pragma once

#include "trace/fast/code_file.h"
#include "trace/fast/shared_part.h"

namespace binsmith::trace {

class AddressSpace {
 public:
  // A file's code that has stubs.
  struct Module {
    std::shared_ptr<CodeFile> file;
    uint64_t start = 0;  // Of its code, and so what is added to a site's places.
    uint64_t end = 0;
    uint64_t stubs = 0;
    size_t patched = 0;  // How many of the file's sites.

    bool contains(uint64_t address) const { return address >= start && address < end; }
  };

  AddressSpace(const RecorderProgram& program, CodeFiles& files) : program_(program), files_(files) {}

  // What a child of fork starts with.
  std::shared_ptr<AddressSpace> copy() const;

  // Null until the recorder is at work.
  SharedPart* shared() const { return shared_.get(); }
  bool has_recorder() const { return has_recorder_; }
  bool has_threads() const { return has_threads_; }

  // A call that the recorder would have taken has stopped, at the instruction `call`.
  void learn(uint64_t call, Errands& errands);

  // A second thread is about to run in it. Code cannot be changed under a running thread, so this patches all there is.
  void expect_threads(uint64_t call, Errands& errands);

  // Puts the code back as it was, for good. Stubs and recorder stay, as threads may be in them.
  void withdraw(Errands& errands);
  bool has_patches() const { return has_patches_; }

  // Nothing more is patched or recorded, but what has been patched may still be.
  void close();
  bool is_closed() const { return is_closed_; }

  // Gives back nearly all the memory that we take. A thread that is in the recorder faults, and is taken out then.
  void shrink(Errands& errands);

  // Whether a process with these mappings can be a copy of it.
  bool fits(const std::vector<Mapping>& mappings) const;

  // Whether anything of ours is there. Once it is withdrawn, the program may put something else in its place.
  bool overlaps(uint64_t start, uint64_t size) const;
  bool overlaps_own_mappings(uint64_t start, uint64_t size) const;
  void forget_range(uint64_t start, uint64_t size);

  // A fault that the program handles. True once there have been so many that more are to be expected.
  bool count_fault();

  // Null if there is none. It stays known when the veil has been lifted.
  const CodeFile* veiled_file_at(uint64_t address) const;

  // The step of a stub or a detour at `pc`, with its place as an address. Empty if there is none.
  std::optional<StubStep> step_at(uint64_t pc) const;

 private:
  // Code from which calls have stopped.
  struct Caller {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t call = 0;  // One of them.
    bool is_given_up = false;
    unsigned calls = 0;
  };

  Module* module_at(uint64_t address);
  Module* module_for(uint64_t call, bool is_urgent, Errands& errands);
  Module* add_module(const Mapping& mapping, std::shared_ptr<CodeFile> file, Errands& errands);
  bool start_recording(Errands& errands);
  bool add_recorder(Errands& errands);
  void publish_ranges() const;
  void patch(Module& module, Tid thread) const;

  const RecorderProgram& program_;
  CodeFiles& files_;
  std::vector<Module> modules_;
  std::vector<Caller> callers_;
  std::unique_ptr<SharedPart> shared_;
  uint64_t vdso_ = 0;
  unsigned calls_to_wait_ = 0;
  unsigned faults_ = 0;
  bool has_recorder_ = false;
  bool has_threads_ = false;
  bool has_patches_ = false;  // Or a veil.
  bool is_closed_ = false;
};

}  // namespace binsmith::trace
