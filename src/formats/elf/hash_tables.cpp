#include "elf/hash_tables.h"

#include <algorithm>

#include "elf/tables.h"

namespace binsmith::elf {
namespace {

uint32_t sysv_hash(std::string_view name) {
  uint32_t hash = 0;
  for (const char c : name) {
    hash = (hash << 4) + static_cast<uint8_t>(c);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<uint8_t>(c);
  return hash;
}

}  // namespace

// A linker may chain a bucket's symbols in any order, so this walks the table instead of making it again.
bool is_sysv_hash_right(const File& file, const Section& table) {
  const std::vector<Symbol> symbols = read_symbols(file, file.section(table.link));
  Reader in = file.reader(table.bytes, "ELF hash table");
  const uint64_t bucket_count = in.u32();
  if (in.u32() != symbols.size() || in.remaining() != 4 * (bucket_count + symbols.size())) return false;
  const auto word = [&](uint64_t index) { return in.seek(8 + 4 * index).u32(); };
  std::vector<bool> is_found(symbols.size());
  for (uint64_t bucket = 0; bucket < bucket_count; ++bucket) {
    for (uint32_t index = word(bucket); index != 0; index = word(bucket_count + index)) {
      if (index >= symbols.size() || is_found[index] || sysv_hash(symbols[index].name) % bucket_count != bucket)
        return false;
      is_found[index] = true;
    }
  }
  for (size_t index = 0; index < symbols.size(); ++index) {
    if (!is_found[index] && (!symbols[index].is_local() || word(bucket_count + index) != 0)) return false;
  }
  return true;
}

bool is_gnu_hash_right(const File& file, const Section& table) {
  const std::vector<Symbol> symbols = read_symbols(file, file.section(table.link));
  Reader in = file.reader(table.bytes, "ELF GNU hash table");
  const uint64_t bucket_count = in.u32();
  const uint64_t first = in.u32();
  const uint64_t filter_size = in.u32();
  const uint32_t shift = in.u32();
  if (bucket_count == 0 || filter_size == 0 || shift >= 32 || first > symbols.size()) return false;
  if (in.remaining() != 8 * filter_size + 4 * (bucket_count + symbols.size() - first)) return false;

  std::vector<uint64_t> filter(filter_size);
  std::vector<uint32_t> buckets(bucket_count);
  std::vector<uint32_t> chain;
  uint64_t last_bucket = bucket_count;
  for (uint64_t index = first; index < symbols.size(); ++index) {
    const uint32_t hash = gnu_hash(symbols[index].name);
    filter[hash / 64 % filter_size] |= uint64_t{1} << hash % 64 | uint64_t{1} << (hash >> shift) % 64;
    // The low bit marks the last symbol of a bucket.
    if (hash % bucket_count == last_bucket) {
      chain.back() &= ~1U;
    } else if (std::exchange(buckets[hash % bucket_count], static_cast<uint32_t>(index)) != 0) {
      return false;
    }
    chain.push_back(hash | 1);
    last_bucket = hash % bucket_count;
  }
  const auto comes_next = [&](uint32_t expected) { return in.u32() == expected; };
  return std::ranges::all_of(filter, [&](uint64_t expected) { return in.u64() == expected; }) &&
         std::ranges::all_of(buckets, comes_next) && std::ranges::all_of(chain, comes_next);
}

}  // namespace binsmith::elf
