// perf's samples hold addresses in a process, so we replay each process's mappings to find the place in our file.
#include <linux/perf_event.h>

#include <bit>
#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "profile/perf_file.h"
#include "profile/records.h"
#include "symbols/debug_file.h"

namespace binsmith::profile {
namespace {

// perf may pad an id with zeros, or cut it to 20 bytes.
bool has_build_id(const elf::File& file, Bytes id) {
  const Bytes own = symbols::build_id_of(file).substr(0, id.size());
  return !own.empty() && id.starts_with(own) && id.find_first_not_of('\0', own.size()) == Bytes::npos;
}

bool is_still_there(const std::string& path, Bytes id) {
  std::error_code ignored;
  Budget budget;
  return std::filesystem::is_regular_file(path, ignored) &&
         has_build_id(elf::File(read_file(path, budget).bytes()), id);
}

void skip_words(Reader& in, uint64_t count) {
  in.take(std::min<uint64_t>(count, UINT32_MAX) * sizeof(uint64_t), "a sample's field");
}
void skip_fields(Reader& in, uint64_t flags) { skip_words(in, static_cast<uint64_t>(std::popcount(flags))); }

// From a sample's pid on, to its branches.
void skip_to_branches(Reader& in, const PerfFile::Layout& layout) {
  skip_fields(in, layout.sample & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                   PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD));
  if ((layout.sample & PERF_SAMPLE_READ) != 0) {
    constexpr uint64_t lost = 16;
    const uint64_t values = (layout.read & PERF_FORMAT_GROUP) != 0 ? in.u64() : 1;
    skip_fields(in, layout.read & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    for (uint64_t value = 0; value < values; ++value) skip_fields(in, 1 | (layout.read & (PERF_FORMAT_ID | lost)));
  }
  if ((layout.sample & PERF_SAMPLE_CALLCHAIN) != 0) skip_words(in, in.u64());
  if ((layout.sample & PERF_SAMPLE_RAW) != 0) in.take(in.u32(), "a sample's raw data");
}

class PerfReplay {
 public:
  PerfReplay(Bytes bytes, const program::Program& program, std::string_view path)
      : perf_(bytes), files_(program, path), path_(path) {}

  Records read() {
    for (const PerfFile::Record& record : perf_.records()) {
      Reader in(record.body, "a record of perf's");
      if (record.type == PERF_RECORD_SAMPLE) {
        read_sample(in, *record.layout);
      } else if (record.type == PERF_RECORD_FORK) {
        const uint32_t child = in.u32(), parent = in.u32();
        if (child != parent) processes_[child] = processes_[parent];
      } else if (record.type != PERF_RECORD_COMM) {
        read_mapping(in, record);
      } else if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
        processes_.erase(in.u32());
      }
    }
    if (!records_.branches.empty()) records_.samples.clear();
    if (!records_.samples.empty() || !records_.branches.empty()) return std::move(records_);
    const auto [other, id] = other_build_;
    if (other.empty())
      throw FormatError("none of its {} is in a file named {}", counted(samples_, "sample"), base_name(path_));
    if (files_.find(other)->is_optimized() || !is_still_there(std::string(other), id))
      throw FormatError("its samples are of another build, which is no longer at {}", other);
    return {.other_build = std::string(other)};
  }

 private:
  void read_mapping(Reader& in, const PerfFile::Record& record) {
    const uint32_t process = in.u32();
    in.u32();
    const uint64_t start = in.u64(), size = in.u64(), offset = in.u64();
    const Bytes details = record.type == PERF_RECORD_MMAP2 ? in.take(32, "a mapping's details") : Bytes();
    const std::string_view path = until_nul(in.rest());
    constexpr uint16_t details_hold_build_id = 1U << 14U;
    const Bytes id = (record.misc & details_hold_build_id) != 0 && !details.empty()
                         ? details.substr(4, std::min<size_t>(static_cast<uint8_t>(details[0]), 20))
                         : perf_.build_id_of(path);
    const SampledFile* file = files_.find(path);
    if (file != nullptr && !id.empty() && !has_build_id(file->file(), id)) {
      other_build_ = {path, id};
      file = nullptr;
    }
    // The others matter only where they replace ours.
    SampledMappings& mappings = processes_[process];
    if (file != nullptr || mappings.find(start).file != nullptr) mappings.add(start, size, offset, file);
  }

  void read_sample(Reader& in, const PerfFile::Layout& layout) {
    ++samples_;
    if ((layout.sample & PERF_SAMPLE_IP) == 0 || (layout.sample & PERF_SAMPLE_TID) == 0) return;
    skip_fields(in, layout.sample & PERF_SAMPLE_IDENTIFIER);
    const uint64_t instruction = in.u64();
    const auto process = processes_.find(static_cast<uint32_t>(in.u64()));
    if (process == processes_.end()) return;
    const SampledMappings& mappings = process->second;
    if (const Address address = mappings.find(instruction).address) records_.samples[address] += 1;

    // A record of only some kinds of branch, such as a call stack, says nothing of the code between two of them.
    if ((layout.sample & PERF_SAMPLE_BRANCH_STACK) == 0 || (layout.branch & PERF_SAMPLE_BRANCH_ANY) == 0) return;
    skip_to_branches(in, layout);
    const uint64_t count = in.u64();
    constexpr uint64_t has_hardware_index = 1U << 17U;
    skip_fields(in, layout.branch & has_hardware_index);
    stack_.clear();
    for (uint64_t at = 0; at < count; ++at) {
      const auto from = mappings.find(in.u64());
      stack_.emplace_back(from, mappings.find(in.u64()));
      in.u64();
    }
    records_.add_branches(stack_);
  }

  const PerfFile perf_;
  SampledFiles files_;
  std::string_view path_;
  std::map<uint32_t, SampledMappings> processes_;
  std::pair<std::string_view, Bytes> other_build_;  // A file of our name, and its build-id.
  std::vector<Records::Branch> stack_;
  Records records_;
  uint64_t samples_ = 0;
};

}  // namespace

Records read_perf_data(Bytes bytes, const program::Program& program, std::string_view path) {
  return PerfReplay(bytes, program, path).read();
}

}  // namespace binsmith::profile
