// The text of `perf script`, whose fields the user chooses. These are the ones that matter:
//
//   PERF_RECORD_MMAP2 12/12: [0x55d0(0x1000) @ 0x2000 ...]: r-xp /bin/app      with --show-mmap-events
//   app 12 3.4: 250000 cycles:  55d0c8 parse+0x18 (/bin/app)                   a sample
//   55d0c8 0x55d0c0/0x55d010/P/-/-/1 0x55d0a0/0x55d0b0/P/-/-/2                 with branch records, the newest first
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "profile/fdata.h"
#include "profile/records.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

std::optional<uint64_t> hex(std::string_view text) {
  return parse_number(text.substr(text.starts_with("0x") ? 2 : 0), 16);
}

class ScriptReader {
 public:
  ScriptReader(const program::Program& program, std::string_view file_name)
      : program_(program), names_(program), file_name_(file_name) {}

  Records read(Bytes text) {
    bool is_in_chain = false;
    while (!text.empty()) {
      const auto [line, rest] = cut(text, '\n');
      text = rest;
      // Of a call chain, only the first line was running.
      const bool is_frame = line.starts_with('\t');
      if (contains(line, "PERF_RECORD_MMAP")) {
        read_mapping(trim(line));
      } else if (!(is_frame && is_in_chain) && !line.starts_with('#') && !contains(line, "PERF_RECORD_")) {
        read_sample(split(line, " \t\r"), is_frame);
      }
      is_in_chain = is_frame;
    }
    if (samples_ == 0)
      throw FormatError("it is neither a binsmith profile, nor a .fdata file, nor the text of perf script");
    if (records_.samples.empty() && records_.branches.empty() && records_.unknown_places == 0)
      throw FormatError("none of its {} can be placed in {}; if that did run, use perf script --show-mmap-events",
                        counted(samples_, "sample"), file_name_);
    if (!records_.branches.empty()) records_.samples.clear();
    return std::move(records_);
  }

 private:
  struct Mapping {
    program::Extent extent;
    uint64_t offset = 0;
  };

  // A library is often given by a link, and perf names the file behind it.
  bool is_ours(std::string_view path) const {
    const std::string_view name = base_name(path);
    return name == file_name_ ||
           (contains(file_name_, ".so") && name.starts_with(file_name_) && name[file_name_.size()] == '.');
  }

  void read_mapping(std::string_view line) {
    const std::vector<std::string_view> words = split(clamped(line, line.find("[0x")), "[]()@ ");
    if (words.size() < 3 || !is_ours(line) || !hex(words[0]) || !hex(words[1]) || !hex(words[2])) return;
    if (mappings_.size() == 64) mappings_.pop_back();
    mappings_.insert(mappings_.begin(), {{*hex(words[0]), *hex(words[0]) + *hex(words[1])}, *hex(words[2])});
  }

  Address from_offset(uint64_t offset) const {
    for (const elf::Segment& segment : program_.image().file().segments()) {
      if (segment.type == PT_LOAD && offset - segment.offset < segment.file_size)
        return segment.address + offset - segment.offset;
    }
    return 0;
  }

  Address from_memory(uint64_t address) const {
    const auto mapping =
        std::ranges::find_if(mappings_, [&](const Mapping& one) { return one.extent.contains(address); });
    if (mapping != mappings_.end()) return from_offset(address - mapping->extent.begin + mapping->offset);
    return program_.image().has_fixed_address() && program_.image().region_at(address) != nullptr ? address : 0;
  }

  void read_branches(std::span<const std::string_view> words) {
    Address newer_from = 0;
    for (const std::string_view word : words) {
      const std::vector<std::string_view> fields =
          word.starts_with("0x") ? split(word, "/") : std::vector<std::string_view>();
      if (fields.size() < 3 || !hex(fields[0]) || !hex(fields[1])) continue;
      const Address from = from_memory(*hex(fields[0]));
      const Address to = from_memory(*hex(fields[1]));
      if (from != 0 || to != 0) records_.branches[{from, to}] += 1;
      if (to != 0 && newer_from >= to) records_.runs[{to, newer_from}] += 1;
      newer_from = from;
    }
  }

  void read_sample(std::vector<std::string_view> words, bool is_frame) {
    const auto branches = std::ranges::find_if(
        words, [](std::string_view word) { return word.starts_with("0x") && contains(word, "/0x"); });
    if (branches != words.end()) {
      ++samples_;
      return read_branches({branches, words.end()});
    }
    // The address follows the event's name, which ends in a colon.
    const auto event =
        std::find_if(words.rbegin(), words.rend(), [](std::string_view word) { return word.ends_with(':'); });
    const std::span<const std::string_view> rest(event.base(), words.end());
    if (rest.empty() || !hex(rest[0]) || rest[0].size() < 3) return;
    ++samples_;
    const auto file = std::ranges::find_if(
        rest, [](std::string_view word) { return word.starts_with("(/") || word.starts_with("(["); });
    if (file != rest.end() && !is_ours(trim(rest.back(), "()"))) return;
    Address address = from_memory(*hex(rest[0]));
    if (address == 0 && file != rest.end() && is_frame) address = from_offset(*hex(rest[0]));
    if (address == 0 && file != rest.end() && rest.size() > 2 && contains(rest[1], "+0x")) {
      const auto [name, offset] = cut(rest[1], '+');
      const std::optional<Address> start =
          names_.find(name) ? names_.find(name) : names_.find(fmt::format("{}/1", name));
      if (start && hex(offset)) address = *start + *hex(offset);
    }
    if (address != 0) records_.samples[address] += 1;
  }

  const program::Program& program_;
  const BoltNames names_;
  std::string_view file_name_;
  std::vector<Mapping> mappings_;  // The newest first.
  Records records_;
  uint64_t samples_ = 0;
};

}  // namespace

Records read_perf_script(Bytes text, const program::Program& program, std::string_view file_name) {
  return ScriptReader(program, file_name).read(text);
}

}  // namespace binsmith::profile
