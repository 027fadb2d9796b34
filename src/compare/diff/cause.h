#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace binsmith::diff {

// In the order in which reports list them.
enum class Cause : uint8_t {
  // The comparison is incomplete.
  damaged,
  not_compared,
  // Substantive: the two may behave differently.
  code,
  device_code,
  data,
  string,
  text,
  symbol_removed,
  symbol_added,
  needed_library,
  rpath,
  compiler_flags,
  file_mode,
  member_removed,
  member_added,
  member_renamed,
  format,
  manifest_mismatch,
  unexplained,
  // Incidental: they differ in how they were made.
  build_path,
  embedded_timestamp,
  link_order,
  nvcc_temp_name,
  nvcc_random_name,
  temp_name,
  toolchain_version,
  debug_info,
  build_id,
  pyc_mtime,
  pyc_encoding,
  gzip_mtime,
  archive_mtime,
  member_order,
  archive_owner,
  archive_metadata,
  compression,
  package_metadata,
  // Only ever a consequence.
  manifest,
  size,
  checksum,
  layout,
  packing,
  // Only ever set aside.
  excluded,
  masked,
};

inline bool leaves_incomplete(Cause cause) { return cause <= Cause::not_compared; }
inline bool is_incidental(Cause cause) { return cause > Cause::unexplained; }
inline bool can_be_ignored(Cause cause) { return !leaves_incomplete(cause) && cause < Cause::manifest; }

struct CauseInfo {
  Cause cause;
  std::string_view name;
  std::string_view meaning;
  std::string_view fix;  // A finding may have a more exact one.
};

std::span<const CauseInfo> all_causes();
const CauseInfo& info(Cause cause);
std::optional<Cause> cause_named(std::string_view name);

}  // namespace binsmith::diff
