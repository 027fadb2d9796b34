// Which of the files that perf saw stand for our program: itself, and what `binsmith optimize` made of it.
#pragma once

#include <map>
#include <memory>

#include "elf/address_map.h"
#include "program/program.h"

namespace binsmith::profile {

class SampledFile {
 public:
  explicit SampledFile(const elf::File& file) : file_(file), map_(file) {}
  SampledFile(Blob content, std::unique_ptr<elf::File> file)
      : content_(std::move(content)), own_(std::move(file)), file_(*own_), map_(file_) {}

  const elf::File& file() const { return file_; }
  bool is_optimized() const { return own_ != nullptr; }

  // Each gives the address in the original, or zero.
  Address from_offset(uint64_t offset) const;
  Address from_address(Address address) const;

 private:
  Blob content_;
  std::unique_ptr<elf::File> own_;
  const elf::File& file_;
  elf::AddressMap map_;
};

class SampledFiles {
 public:
  SampledFiles(const program::Program& program, std::string_view path);

  const SampledFile& original() const { return original_; }

  // Null for any other file. Throws a FormatError if it has our name, but was optimized from another build.
  const SampledFile* find(std::string_view path);

 private:
  std::optional<SampledFile> open_optimized(const std::string& path) const;
  bool has_our_name(std::string_view path) const;

  SampledFile original_;
  std::string_view path_;
  std::string real_path_;
  std::map<std::string, std::optional<SampledFile>, std::less<>> optimized_;
};

// Where the files are in one process.
class SampledMappings {
 public:
  struct Place {
    const SampledFile* file = nullptr;
    Address address = 0;
  };

  // `file` may be null. It takes the place of whatever was there.
  void add(uint64_t start, uint64_t size, uint64_t offset, const SampledFile* file);
  Place find(uint64_t address) const;
  bool empty() const { return by_start_.empty(); }

 private:
  struct Mapping {
    uint64_t end = 0;
    uint64_t offset = 0;
    const SampledFile* file = nullptr;
  };

  std::map<uint64_t, Mapping> by_start_;
};

}  // namespace binsmith::profile
