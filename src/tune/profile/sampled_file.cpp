#include "profile/sampled_file.h"

#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

// Optimizing changes the bytes of the old code, but neither its place nor the constants.
bool is_made_from(const elf::File& optimized, const elf::File& original) {
  return std::ranges::all_of(original.sections(), [&](const elf::Section& old) {
    if (!old.is_code() && old.name != ".rodata") return true;
    const elf::Section* kept = optimized.find(old.name);
    return kept != nullptr && kept->address == old.address && kept->size == old.size &&
           (old.is_code() || kept->bytes == old.bytes);
  });
}

}  // namespace

Address SampledFile::from_offset(uint64_t offset) const {
  for (const elf::Segment& segment : file_.segments()) {
    if (segment.type == PT_LOAD && offset - segment.offset < segment.file_size)
      return from_address(segment.address + offset - segment.offset);
  }
  return 0;
}

Address SampledFile::from_address(Address address) const { return map_.origin_of(address).value_or(address); }

SampledFiles::SampledFiles(const program::Program& program, std::string_view path)
    : original_(program.image().file()), path_(path) {
  std::error_code ignored;
  real_path_ = std::filesystem::canonical(path, ignored);
}

// perf names the file behind a link.
bool SampledFiles::has_our_name(std::string_view path) const {
  return base_name(path) == base_name(path_) || (!real_path_.empty() && base_name(path) == base_name(real_path_));
}

std::optional<SampledFile> SampledFiles::open_optimized(const std::string& path) const {
  std::error_code ignored;
  if (!path.starts_with('/') || !std::filesystem::is_regular_file(path, ignored)) return {};
  Blob content;
  std::unique_ptr<elf::File> file;
  try {
    Budget budget;
    content = read_file(path, budget);
    file = std::make_unique<elf::File>(content.bytes());
  } catch (const Error&) {
    return {};
  }
  if (file->find(elf::address_map_section) == nullptr) return {};
  if (is_made_from(*file, original_.file())) return SampledFile(std::move(content), std::move(file));
  if (has_our_name(path))
    throw FormatError("its samples are of {}, which was optimized from another build than {}", path, path_);
  return {};
}

const SampledFile* SampledFiles::find(std::string_view path) {
  auto known = optimized_.find(path);
  if (known == optimized_.end()) known = optimized_.emplace(path, open_optimized(std::string(path))).first;
  if (const std::optional<SampledFile>& file = known->second) return &*file;
  return has_our_name(path) ? &original_ : nullptr;
}

void SampledMappings::add(uint64_t start, uint64_t size, uint64_t offset, const SampledFile* file) {
  const uint64_t end = start + std::min(size, ~start);
  by_start_.erase(by_start_.lower_bound(start), by_start_.lower_bound(end));
  by_start_[start] = {end, offset, file};
}

SampledMappings::Place SampledMappings::find(uint64_t address) const {
  const auto after = by_start_.upper_bound(address);
  if (after == by_start_.begin()) return {};
  const auto& [start, mapping] = *std::prev(after);
  if (mapping.file == nullptr || address >= mapping.end) return {};
  return {mapping.file, mapping.file->from_offset(address - start + mapping.offset)};
}

}  // namespace binsmith::profile
