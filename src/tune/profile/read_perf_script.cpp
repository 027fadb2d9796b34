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

// The last words are "(PATH)", and the path may have spaces.
std::string_view path_in(std::span<const std::string_view> words) {
  const auto first =
      std::find_if(words.rbegin(), words.rend(), [](std::string_view word) { return word.starts_with("(/"); });
  return trim(first != words.rend() ? std::string_view(first->begin(), words.back().end()) : words.back(), "()");
}

class ScriptReader {
 public:
  ScriptReader(const program::Program& program, std::string_view path)
      : program_(program), names_(program), path_(path), files_(program, path) {}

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
    if (samples_ == 0) throw FormatError("it is neither a binsmith profile, nor a .fdata file, nor perf's");
    if (unplaced_ * 20 > unplaced_ + placed_)
      throw FormatError("{} of its samples in {} cannot be placed; use perf script --show-mmap-events",
                        with_commas(unplaced_), base_name(path_));
    if (records_.samples.empty() && records_.branches.empty())
      throw FormatError("none of its {} is known to be in a file named {}{}", counted(samples_, "sample"),
                        base_name(path_),
                        latest_.empty() ? "; if that did run, use perf script --show-mmap-events" : "");
    if (!records_.branches.empty()) records_.samples.clear();
    return std::move(records_);
  }

 private:
  // Samples need not name their process, so where two processes use one address, the later is taken to be running.
  void read_mapping(std::string_view line) {
    const std::vector<std::string_view> words = split(clamped(line, line.find("[0x")), "[]()@ ");
    if (words.size() < 3 || !hex(words[0]) || !hex(words[1]) || !hex(words[2])) return;
    const std::string_view mode_and_path = clamped(clamped(line, line.rfind("]: ")), 3);
    const SampledFile* file = files_.find(cut(mode_and_path, ' ').second);
    latest_.add(*hex(words[0]), *hex(words[1]), *hex(words[2]), file);
    if (file != nullptr) ours_[file].add(*hex(words[0]), *hex(words[1]), *hex(words[2]), file);
  }

  Address from_fixed(const SampledFile& file, uint64_t address) const {
    const Address origin = file.from_address(address);
    return program_.image().has_fixed_address() && program_.image().region_at(origin) != nullptr ? origin : 0;
  }

  SampledMappings::Place from_memory(uint64_t address) const {
    return latest_.empty() ? SampledMappings::Place{nullptr, from_fixed(files_.original(), address)}
                           : latest_.find(address);
  }

  // For a sample that names its file. In a call chain, newer versions of perf give offsets into it.
  Address from_named(const SampledFile& file, std::span<const std::string_view> words, bool is_frame) {
    const auto [name, offset] = cut(words[1], '+');
    const std::optional<Address> start = names_.find(name) ? names_.find(name) : names_.find(fmt::format("{}/1", name));
    const uint64_t value = *hex(words[0]);
    const SampledMappings& mappings = ours_[&file];
    if (start && hex(offset) && mappings.empty() && !file.is_optimized()) return *start + *hex(offset);
    if (is_frame && file.from_offset(value) != 0) return file.from_offset(value);
    return mappings.empty() ? from_fixed(file, value) : mappings.find(value).address;
  }

  void read_branches(std::span<const std::string_view> words) {
    std::vector<Records::Branch> stack;
    for (const std::string_view word : words) {
      const std::vector<std::string_view> fields =
          word.starts_with("0x") ? split(word, "/") : std::vector<std::string_view>();
      if (fields.size() >= 3 && hex(fields[0]) && hex(fields[1]))
        stack.emplace_back(from_memory(*hex(fields[0])), from_memory(*hex(fields[1])));
    }
    records_.add_branches(stack);
  }

  void read_sample(std::vector<std::string_view> words, bool is_frame) {
    const auto branches = std::ranges::find_if(
        words, [](std::string_view word) { return word.starts_with("0x") && contains(word, "/0x"); });
    if (branches != words.end()) {
      ++samples_;
      return read_branches({branches, words.end()});
    }
    // The address follows the event's name, which ends in a colon, or else any command and pid.
    const auto is_number = [](std::string_view word) { return hex(word).has_value(); };
    auto at =
        std::find_if(words.rbegin(), words.rend(), [](std::string_view word) { return word.ends_with(':'); }).base();
    if (at == words.begin() && !is_frame) {
      at = std::ranges::find_if(words, is_number);
      while (words.end() - at > 1 && is_number(at[1]) && at[1].size() > 3) ++at;
    }
    const std::span<const std::string_view> rest(at, words.end());
    if (rest.empty() || !hex(rest[0]) || rest[0].size() < 3) return;
    ++samples_;
    const bool names_a_file = std::ranges::any_of(
        rest, [](std::string_view word) { return word.starts_with("(/") || word.starts_with("(["); });
    const SampledFile* file = names_a_file ? files_.find(path_in(rest)) : nullptr;
    if (names_a_file && file == nullptr) return;
    const Address address = names_a_file ? from_named(*file, rest, is_frame)
                            : is_frame   ? 0
                                         : from_memory(*hex(rest[0])).address;
    if (address != 0) records_.samples[address] += 1;
    if (names_a_file) ++(address != 0 ? placed_ : unplaced_);
  }

  const program::Program& program_;
  const BoltNames names_;
  std::string_view path_;
  SampledFiles files_;
  std::map<const SampledFile*, SampledMappings> ours_;
  SampledMappings latest_;
  uint64_t placed_ = 0;
  uint64_t unplaced_ = 0;
  Records records_;
  uint64_t samples_ = 0;
};

}  // namespace

Records read_perf_script(Bytes text, const program::Program& program, std::string_view path) {
  return ScriptReader(program, path).read(text);
}

}  // namespace binsmith::profile
