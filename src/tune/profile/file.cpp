#include "profile/file.h"

#include <zstd.h>

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/leb128.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "base/writer.h"
#include "runtime/interface.h"

namespace binsmith::profile {
namespace {

using Header = runtime::ProfileHeader;

constexpr Bytes magic = "binsmith-profile";
constexpr uint32_t version = 2, first_with_fingerprints = 2;

std::string packed(Bytes bytes) {
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  out.resize(ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), 1));
  return out;
}

Blob unpacked(Bytes bytes) {
  std::optional<Blob> map = unpack_whole(Packed::zstd, bytes, ZSTD_getFrameContentSize(bytes.data(), bytes.size()));
  if (!map) throw FormatError("its map is damaged");
  return std::move(*map);
}

// Each item takes a byte at least, so a count that lies cannot make us allocate.
uint64_t read_count(Reader& map) {
  const uint64_t number = read_leb128(map);
  if (number > map.remaining()) map.fail("a count is too large");
  return number;
}

Fingerprint read_fingerprint(Reader& map, Address function) {
  Fingerprint print{map.u64(), map.u64()};
  print.blocks.resize(read_count(map));
  Address end = function;
  for (Fingerprint::Block& block : print.blocks) {
    block = {end + static_cast<uint64_t>(read_signed_leb128(map)), static_cast<uint32_t>(read_leb128(map)), map.u16(),
             map.u8()};
    end = block.address + block.size;
  }
  if (!std::ranges::is_sorted(print.blocks, {}, &Fingerprint::Block::address))
    map.fail("its fingerprints are out of order");
  return print;
}

void append_fingerprint(std::string& out, const Fingerprint& print, Address function) {
  append_raw(out, std::array{print.name, print.body});
  append_leb128(out, print.blocks.size());
  Address end = function;
  for (const auto& [address, size, exact, loose] : print.blocks) {
    append_signed_leb128(out, static_cast<int64_t>(address - std::exchange(end, address + size)));
    append_leb128(out, size);
    append_raw(out, exact);
    append_raw(out, loose);
  }
}

Function read_function(Reader& map, Reader& counters, Reader& sites, bool has_fingerprint) {
  const auto count = [&] { return read_count(map); };
  Function function{read_leb128(map)};
  function.blocks.resize(count());
  Address end = function.address;
  for (Block& block : function.blocks) {
    block = {end + static_cast<uint64_t>(read_signed_leb128(map)), static_cast<uint32_t>(read_leb128(map))};
    end = block.address + block.size;
  }
  if (std::ranges::adjacent_find(function.blocks, std::greater_equal(), &Block::address) != function.blocks.end())
    map.fail("its blocks are out of order");

  bool has_run = false;
  uint32_t from = 0;
  function.edges.resize(count());
  for (Edge& edge : function.edges) {
    from += static_cast<uint32_t>(static_cast<uint64_t>(read_signed_leb128(map)));
    const int64_t to = read_signed_leb128(map);
    edge = {from, (to & 2) != 0 ? outside : from + static_cast<uint32_t>(to >> 2), 0, (to & 1) != 0};
    if (edge.has_counter) edge.count = counters.u64();
    has_run = has_run || edge.count != 0;
    for (const uint32_t block : {edge.from, edge.to}) {
      if (block != outside && block >= function.blocks.size()) map.fail("an edge has no block");
    }
  }
  function.is_partial =
      std::erase_if(function.edges, [](const Edge& edge) { return edge.from == outside && edge.to == outside; }) > 0;
  for (uint64_t left = count(); left > 0; --left) {
    const auto stored = load_raw<runtime::CallSite>(sites.take(sizeof(runtime::CallSite)).data());
    CallSite site{function.address + static_cast<uint64_t>(read_signed_leb128(map)), {}, stored.overflow};
    for (uint32_t slot = 0; slot < runtime::CallSite::slots; ++slot) {
      if (stored.counts[slot] != 0 && stored.targets[slot] != 0)
        site.targets.emplace_back(stored.targets[slot], stored.counts[slot]);
    }
    if (!site.targets.empty() || site.overflow != 0) function.call_sites.push_back(std::move(site));
  }
  if (has_fingerprint) function.print = read_fingerprint(map, function.address);
  if (!has_run)
    return {.address = function.address,
            .is_partial = function.is_partial,
            .print = {function.print.name, function.print.body}};
  solve(function);
  return function;
}

runtime::CallSite stored_form(CallSite site) {
  runtime::CallSite stored{.overflow = site.overflow};
  std::ranges::stable_sort(site.targets, std::greater(), &std::pair<Address, uint64_t>::second);
  for (size_t slot = 0; slot < site.targets.size(); ++slot) {
    const auto [target, count] = site.targets[slot];
    if (slot < runtime::CallSite::slots) stored.targets[slot] = static_cast<uint32_t>(target);
    (slot < runtime::CallSite::slots ? stored.counts[slot] : stored.overflow) += count;
  }
  return stored;
}

}  // namespace

std::string describe(const Function& function) {
  std::string out;
  append_leb128(out, function.address);
  append_leb128(out, function.blocks.size());
  Address end = function.address;
  for (const Block& block : function.blocks) {
    append_signed_leb128(out, static_cast<int64_t>(block.address - end));
    append_leb128(out, block.size);
    end = block.address + block.size;
  }
  std::vector<Edge> edges = function.edges;
  if (function.is_partial) edges.push_back({outside, outside});
  append_leb128(out, edges.size());
  uint32_t from = 0;
  for (const Edge& edge : edges) {
    append_signed_leb128(out, static_cast<int32_t>(edge.from - std::exchange(from, edge.from)));
    append_signed_leb128(
        out, (edge.to == outside ? 2 : int64_t{static_cast<int32_t>(edge.to - from)} * 4) + (edge.has_counter ? 1 : 0));
  }
  append_leb128(out, function.call_sites.size());
  for (const CallSite& site : function.call_sites)
    append_signed_leb128(out, static_cast<int64_t>(site.address - function.address));
  append_fingerprint(out, function.print, function.address);
  return out;
}

std::string blank_profile(const Shape& shape) {
  const std::string map = packed(shape.program_name + '\0' + shape.descriptions);
  Header header{.version = version,
                .is_exact = shape.is_exact ? 1U : 0U,
                .map_hash = fast_hash(map),
                .counters = shape.counters,
                .call_sites = shape.call_sites,
                .map_size = map.size()};
  std::ranges::copy(magic, header.magic);
  std::ranges::copy(shape.program, header.program);
  std::string out;
  append_raw(out, header);
  return out + map;
}

bool fits(Bytes blank, Bytes existing) {
  return existing.empty() || existing.starts_with(blank.substr(0, offsetof(Header, runs)));
}

std::string profile_bytes(const Profile& profile) {
  Shape shape{profile.program, profile.program_name, profile.is_exact};
  std::string counters;
  std::string sites;
  for (Function function : profile.functions) {
    for (Edge& edge : function.edges) {
      edge.has_counter = true;
      append_raw(counters, edge.count);
    }
    for (const CallSite& site : function.call_sites) append_raw(sites, stored_form(site));
    shape.counters += function.edges.size();
    shape.call_sites += function.call_sites.size();
    shape.descriptions += describe(function);
  }
  std::string out = blank_profile(shape);
  store_raw(&out[offsetof(Header, runs)], profile.runs);
  return out.insert(sizeof(Header), counters + sites);
}

bool is_profile(Bytes bytes) { return bytes.starts_with(magic); }

Profile parse_profile(Bytes bytes) {
  if (bytes.empty()) throw FormatError("it is empty");
  if (!is_profile(bytes)) throw FormatError("it is not a binsmith profile");
  Reader in(bytes, "profile");
  const auto header = load_raw<Header>(in.take(sizeof(Header), "its header").data());
  if (header.version == 0 || header.version > version)
    throw FormatError("it has format version {}, and this binsmith knows only those up to {}", header.version, version);
  Reader counters(
      in.take(std::min<uint64_t>(header.counters, bytes.size()) * sizeof(uint64_t), "its table of counters"),
      "profile's counters");
  Reader sites(
      in.take(std::min<uint64_t>(header.call_sites, bytes.size()) * sizeof(runtime::CallSite), "its table of calls"),
      "profile's calls");
  if (fast_hash(in.take(header.map_size, "its map")) != header.map_hash) throw FormatError("its map is damaged");
  if (!in.at_end()) throw FormatError("there are bytes after its end; use binsmith profile merge to join profiles");

  const Blob text = unpacked(bytes.substr(runtime::map_offset(header)));
  Reader map(text.bytes(), "profile's map");
  Profile profile{std::to_array(header.program), std::string(map.c_string()), header.is_exact != 0, header.runs};
  while (!map.at_end())
    profile.functions.push_back(read_function(map, counters, sites, header.version >= first_with_fingerprints));
  if (!counters.at_end() || !sites.at_end()) throw FormatError("its map does not match its counters");
  if (!std::ranges::is_sorted(profile.functions, {}, &Function::address))
    throw FormatError("its functions are out of order");
  return profile;
}

Profile read_profile(const std::string& path) {
  Budget budget;
  const Blob content = read_file(path, budget);
  try {
    return parse_profile(content.bytes());
  } catch (const FormatError& error) {
    throw FormatError("{}: {}", path, error.what());
  }
}

void require_program(const Profile& profile, const std::string& path, const Identity& program,
                     std::string_view program_path) {
  if (profile.program != program)
    throw Error("{} is the profile of another build, named {}, and not of {}", path, profile.program_name,
                program_path);
}

}  // namespace binsmith::profile
