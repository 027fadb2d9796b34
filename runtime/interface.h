// What the rewriter and the run-time agree on. docs/profile-format.md describes the file.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): there is no C++ library in the run-time.

namespace binsmith::runtime {

// The start of a profile. Counters follow, then call sites, then the map that says what each stands for.
struct ProfileHeader {
  char magic[16];  // NOLINT(modernize-avoid-c-arrays)
  uint32_t version;
  uint32_t is_exact;
  uint8_t program[32];  // NOLINT(modernize-avoid-c-arrays)
  uint64_t map_hash;
  uint64_t counters;
  uint64_t call_sites;
  uint64_t map_size;
  uint64_t reserved[4];  // NOLINT(modernize-avoid-c-arrays)
  uint64_t runs;         // The one field that changes.
};

// The first few targets of an indirect call, as link-time addresses.
struct CallSite {
  static constexpr uint32_t slots = 4;
  static constexpr uint32_t in_another_module = 1;

  uint32_t targets[slots];  // NOLINT(modernize-avoid-c-arrays)
  uint64_t counts[slots];   // NOLINT(modernize-avoid-c-arrays)
  uint64_t overflow;
};

static_assert(sizeof(ProfileHeader) == 128 && sizeof(CallSite) == 56);

constexpr uint64_t map_offset(const ProfileHeader& header) {
  return sizeof header + header.counters * sizeof(uint64_t) + header.call_sites * sizeof(CallSite);
}

// The run-time's first bytes. Offsets count from here.
struct Directory {
  // The assembly fills these in. Each start ends in a `jump`, a return that may be replaced.
  uint32_t start_program;
  uint32_t start_program_jump;
  uint32_t start_library;
  uint32_t start_library_jump;
  uint32_t record_target;
  uint32_t record_target_atomically;

  // The rewriter fills these in.
  uint64_t own_address;     // At link time. All of the original lies below it,
  uint64_t lowest_address;  // and none below this.
  int64_t counters;         // Where the profile is to be mapped.
  int64_t new_profile;      // A header, the map, and the profile's path.
};

static_assert(sizeof(Directory) == 56);

}  // namespace binsmith::runtime
