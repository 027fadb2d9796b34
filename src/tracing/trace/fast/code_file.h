// A file's code, whether it may be patched, and the sites that are known in it. Processes share what one has learned.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "trace/fast/program.h"
#include "trace/fast/site.h"
#include "trace/live/mappings.h"

namespace binsmith::trace {

class CodeFile {
 public:
  static constexpr size_t most_sites = 2048;

  // Throws if it is no ELF file that can be read.
  explicit CodeFile(std::string path);

  // Offsets into the file. Sites count from the start.
  uint64_t code_start() const { return code_start_; }
  uint64_t code_end() const { return code_end_; }

  // Its code is to be kept from being read, once it is patched.
  bool is_veiled() const { return is_veiled_; }

  // It is the C library, the loader or pure Go: nothing in its code is data, and nothing checks that code.
  bool is_trusted() const { return is_trusted_; }

  // New ones are added at the end.
  const std::vector<Site>& sites() const { return sites_; }

  // Each takes the offset of a call in the file.
  bool has_tried(uint64_t call) const { return knows_all_ || tried_.contains(call); }
  void learn(uint64_t call);
  void learn_all(const RecorderProgram& program);

 private:
  template <typename Look>
  void look_at_code(Look look) const;

  std::string path_;
  uint64_t code_start_ = 0;
  uint64_t code_end_ = 0;
  bool is_veiled_ = false;
  bool is_trusted_ = false;
  bool knows_all_ = false;
  std::vector<Site> sites_;
  std::set<uint64_t> tried_;
};

class CodeFiles {
 public:
  explicit CodeFiles(const Watch& watch);

  // Null if its code must be left alone.
  std::shared_ptr<CodeFile> behind(Tid thread, const Mapping& mapping);

 private:
  bool is_safe_to_touch(Tid thread, const Mapping& mapping);

  using Identity = std::array<uint64_t, 5>;
  std::map<Identity, std::shared_ptr<CodeFile>> known_;
  std::set<std::pair<uint64_t, uint64_t>> safe_to_touch_;  // Devices and inodes.
  bool sees_every_pointer_;
};

}  // namespace binsmith::trace
