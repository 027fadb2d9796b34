// What `stats` says stood in the traces' way, and what would help.
#pragma once

#include <map>

#include "jit/engine/tree.h"

namespace binsmith::jit {

class Advice {
 public:
  void note_recording(const Path& path);
  void note_trace(const Trace& trace, const Path& path);

  std::string text() const;

 private:
  enum class Kind : uint8_t { ends_trace, keeps_call, dispatches, has_no_region, checks_overlap };

  std::map<std::pair<Kind, uint64_t>, uint64_t> counts_;  // By the address of an instruction.
};

}  // namespace binsmith::jit
