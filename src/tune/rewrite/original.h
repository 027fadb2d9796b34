// The file to be rewritten, and what one function's copy must know of all the others.
#pragma once

#include <atomic>
#include <unordered_map>

#include "elf/frame_rows.h"
#include "isa/encoder.h"
#include "program/image.h"
#include "rewrite/safety/intrusions.h"
#include "symbols/debug_file.h"

namespace binsmith::rewrite {

class Original {
 public:
  // Throws an Error that names the file, and says why it cannot be rewritten.
  // Its separate debug file is sought beside it, and under `debug_roots`.
  explicit Original(std::string path, std::span<const std::string> debug_roots = {});

  const std::string& path() const { return path_; }
  const elf::File& file() const { return *file_; }
  const program::Program& program() const { return *program_; }
  const program::Image& image() const { return program_->image(); }
  const isa::Encoder& encoder() const { return encoder_of(program().image().machine()); }

  // Null if it has its DWARF in itself, or nowhere.
  const symbols::DebugFile* debug_file() const { return debug_file_ ? &*debug_file_ : nullptr; }
  const elf::File& file_with_dwarf() const { return debug_file_ ? debug_file_->file : *file_; }

  // From the debug file if it has no symbol. Empty if that has none either.
  std::string_view name_of(const program::Function& function) const;

  // Whether new code, which goes after all the old data, may be out of a jump's reach. Then the two meet only at
  // functions' entries, through veneers.
  bool needs_veneers() const { return needs_veneers_; }
  Address start_of_code() const { return start_of_code_; }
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
  void find_debug_file(std::span<const std::string> roots);
  void index_frames();
  void measure_reach();

  std::string path_;
  Blob content_;
  std::optional<elf::File> file_;
  std::optional<program::Program> program_;
  std::optional<symbols::DebugFile> debug_file_;
  std::unordered_map<Address, std::string_view> stripped_names_;
  Address start_of_code_ = UINT64_MAX;
  bool needs_veneers_ = false;
  bool has_guarded_branches_ = false;
  std::optional<Intrusions> intrusions_;
  mutable std::vector<std::atomic<Answer>> looks_past_its_call_;
  std::vector<const elf::FrameRecord*> frames_;
  std::unordered_map<Address, elf::Cie> cies_;
};

}  // namespace binsmith::rewrite
