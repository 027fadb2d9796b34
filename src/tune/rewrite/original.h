// The file to be rewritten, and what one function's copy must know of all the others.
#pragma once

#include <atomic>
#include <unordered_map>

#include "elf/frame_rows.h"
#include "isa/encoder.h"
#include "program/image.h"
#include "rewrite/safety/intrusions.h"

namespace binsmith::rewrite {

class Original {
 public:
  // Throws an Error that names the file, and says why it cannot be rewritten.
  explicit Original(std::string path);

  const std::string& path() const { return path_; }
  const elf::File& file() const { return *file_; }
  const program::Program& program() const { return *program_; }
  const program::Image& image() const { return program_->image(); }
  const isa::Encoder& encoder() const { return encoder_of(program().image().machine()); }

  // Whether new code, which goes after all the old data, may be out of a jump's reach. Then the two meet only at
  // functions' entries, through veneers.
  bool needs_veneers() const { return needs_veneers_; }
  isa::Code jump_between(Address to) const;

  const Intrusions& intrusions() const { return *intrusions_; }

  // Whether it reads what follows the call to it, so that the call cannot move.
  bool looks_past_its_call(const program::Function& function) const;

  // The FDE that covers an address, and that FDE's CIE. Null if there is none, or it cannot be read.
  const elf::FrameRecord* frame_at(Address address) const;
  const elf::Cie* cie_of(const elf::FrameRecord& fde) const;

 private:
  enum class Answer : uint8_t { unknown, no, yes };

  void read();
  void index_frames();
  void measure_reach();

  std::string path_;
  Blob content_;
  std::optional<elf::File> file_;
  std::optional<program::Program> program_;
  bool needs_veneers_ = false;
  bool has_guarded_branches_ = false;
  std::optional<Intrusions> intrusions_;
  mutable std::vector<std::atomic<Answer>> looks_past_its_call_;
  std::vector<const elf::FrameRecord*> frames_;
  std::unordered_map<Address, elf::Cie> cies_;
};

}  // namespace binsmith::rewrite
