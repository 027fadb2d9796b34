// What comparing one translation unit's device code for one architecture yields. A library has hundreds of such pairs
// and one change shows in a dozen of them, so they are summed up before anything is reported.
#pragma once

#include <span>

#include "diff/difference.h"
#include "diff/scope.h"
#include "elf/file.h"

namespace binsmith::diff {

struct DeviceFunction {
  DeviceFunction(std::string_view mangled, bool kernel, uint64_t bytes);

  std::string symbol;
  std::string key;  // The symbol without what nvcc made up.
  bool is_kernel = false;
  uint64_t size = 0;
};

struct DeviceComparison {
  struct Note {
    Cause cause = Cause::device_code;
    std::string text;
  };
  struct Renaming {
    Cause cause = Cause::nvcc_random_name;
    Both<std::string> names;  // They may be equal.
  };
  struct Change {
    std::string key;
    Difference difference;
  };

  std::string architecture;
  size_t container = 0;                         // Within which the renamings must agree.
  Both<std::vector<DeviceFunction>> functions;  // Not listed if the two are proved to be the same code.
  std::vector<Change> changes;
  std::vector<Note> notes;  // All that is neither a function nor a name.
  std::vector<Renaming> renamings;
  std::string unified_diff;  // Of what lies outside the functions.

  // Indexes into `functions`, paired by key. Those of one key pair in order.
  std::vector<Both<std::optional<size_t>>> paired_functions() const;

  // Returns the new node, for its diff.
  Difference& add_change(Both<std::optional<size_t>> pair);

  // For texts that are equal without nvcc's names. Returns false if those do not stand in the same places.
  bool add_renamings(Both<Bytes> texts);
};

// A side that is missing has no functions. If the two differ, `out` gets a change, a note or a renaming.
void compare_cubin_code(const Scope& scope, Both<const elf::File*> cubins, DeviceComparison& out);
void compare_ptx_code(const Scope& scope, Both<Bytes> payloads, DeviceComparison& out);

// Notes how the tools and names differ, and returns what else does, such as "section .nv.info". If that is nothing,
// every byte is accounted for.
std::vector<std::string> prove_same_cubin(const Scope& scope, Both<const elf::File*> cubins, DeviceComparison& out);

// Adds a finding for each cause, and takes over the changed functions.
void report_device_code(std::span<DeviceComparison> comparisons, Difference& out);

}  // namespace binsmith::diff
