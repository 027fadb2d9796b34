// Profiles, through to their sum.

#include "base/writer.h"
#include "profile/file.h"
#include "runtime/interface.h"
#include "target.h"

namespace binsmith::fuzz {
namespace {

// A fuzzer cannot forge the map's hash, so the input is also tried as what a map holds.
std::string with_map(Bytes input) {
  const uint8_t counters = input.size() >= 2 ? static_cast<uint8_t>(input[0]) : 0;
  const uint8_t call_sites = input.size() >= 2 ? static_cast<uint8_t>(input[1]) : 0;
  const profile::Shape shape{
      .counters = counters, .call_sites = call_sites, .descriptions = std::string(clamped(input, 2, input.size()))};
  std::string bytes = profile::blank_profile(shape);
  const auto header = load_raw<runtime::ProfileHeader>(bytes.data());
  return bytes.insert(sizeof header, map_offset(header) - sizeof header, '\1');
}

void read_and_merge(Bytes bytes) {
  profile::Profile sum = profile::parse_profile(bytes);
  for (const profile::Function& function : sum.functions) {
    for (const profile::Edge& edge : function.edges) {
      for (const uint32_t block : {edge.from, edge.to})
        require(block == profile::outside || block < function.blocks.size(), "an edge joins blocks");
    }
  }
  merge(sum, sum);
  touch(profile_bytes(sum));
}

void read_profile(Bytes input) { profile::is_profile(input) ? read_and_merge(input) : read_and_merge(with_map(input)); }

}  // namespace

std::vector<Target> profile_targets() { return {{"profile", read_profile}}; }

}  // namespace binsmith::fuzz
