#include "profile/perf_file.h"

#include <linux/perf_event.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace binsmith::profile {
namespace {

// The records that perf adds to the kernel's.
enum : uint8_t {
  attributes_record = 64,
  tracing_data = 66,
  build_id_record = 67,
  auxiliary_trace = 71,
  compressed = 81,
  compressed_2 = 83
};

constexpr uint64_t header_of_a_pipe = 16;

Bytes part_of(Bytes file, Reader& in, const char* what) {
  const uint64_t offset = in.u64(), size = in.u64();
  if (offset > file.size() || size > file.size() - offset) throw FormatError("it is cut short: {} is missing", what);
  return file.substr(offset, size);
}

uint64_t word_in(Bytes body, size_t index) {
  Reader in(clamped(body, index < body.size() ? index * sizeof(uint64_t) : body.size()), "a record of perf's");
  return in.u64();
}

size_t count_of(uint64_t flags) { return static_cast<size_t>(std::popcount(flags)); }

uint64_t time_in(uint32_t type, Bytes body, const PerfFile::Layout& layout) {
  const uint64_t fields = layout.sample;
  if ((fields & PERF_SAMPLE_TIME) == 0) return 0;
  if (type == PERF_RECORD_SAMPLE)
    return word_in(body, count_of(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)));
  const uint64_t later = fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
  return layout.has_trailer ? word_in(body, body.size() / sizeof(uint64_t) - count_of(later) - 1) : 0;
}

// It is one stream, which perf flushes and never ends.
std::string unpacked_stream(Bytes packed) {
  const std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream(ZSTD_createDStream(), ZSTD_freeDStream);
  std::string out;
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  for (bool is_full = true; in.pos < in.size || is_full;) {
    if (out.size() > std::max<uint64_t>(64 * MiB, 200 * packed.size()))
      throw FormatError("it unpacks to over 200 times its size");
    out.resize(out.size() + MiB);
    ZSTD_outBuffer to{out.data(), out.size(), out.size() - MiB};
    if (ZSTD_isError(ZSTD_decompressStream(stream.get(), &to, &in)) != 0)
      throw FormatError("its compressed records are damaged");
    is_full = to.pos == to.size;
    out.resize(to.pos);
  }
  return out;
}

}  // namespace

PerfFile::PerfFile(Bytes bytes) {
  Reader in(bytes, "perf.data");
  in.u64();
  if (in.u64() == header_of_a_pipe) {
    read_records(in.rest(), false);
  } else {
    const uint64_t event_size = in.u64();
    for (Reader events(part_of(bytes, in, "its table of events"), "perf's events"); !events.at_end();) {
      const Bytes attributes = events.take(event_size - 2 * sizeof(uint64_t), "an event");
      add_event(attributes, part_of(bytes, events, "an event's ids"));
    }
    const Bytes data = part_of(bytes, in, "its data");
    if (data.empty()) throw FormatError("it has no data, so perf record did not end in order");
    read_records(data, false);

    // A table after the data has an entry for each feature that is there.
    in.take(2 * sizeof(uint64_t), "the header");
    constexpr uint64_t tracing_feature = 2, build_id_feature = 4;
    const uint64_t features = in.u64();
    Reader table(Bytes(data.end(), bytes.end()), "perf's features");
    if ((features & tracing_feature) != 0) part_of(bytes, table, "its tracing data");
    if ((features & build_id_feature) != 0) {
      for (Reader ids(part_of(bytes, table, "its table of build-ids"), "perf's build-ids"); !ids.at_end();) {
        ids.u32();
        const uint16_t misc = ids.u16();
        add_build_id(ids.take(ids.u16() - sizeof(perf_event_header), "a build-id"), misc);
      }
    }
  }
  if (!packed_.empty()) read_records(unpacked_ = unpacked_stream(packed_), true);
  std::ranges::stable_sort(records_, {}, &Record::time);
}

void PerfFile::add_event(Bytes attributes, Bytes ids) {
  perf_event_attr event{};
  attributes.copy(reinterpret_cast<char*>(&event), sizeof event);
  layouts_.push_back({event.sample_type, event.read_format, event.branch_sample_type, event.sample_id_all != 0});
  for (Reader in(ids, "perf's ids"); in.remaining() >= sizeof(uint64_t);) by_id_[in.u64()] = &layouts_.back();
}

// A pid, 20 bytes and their count, and a path.
void PerfFile::add_build_id(Bytes body, uint16_t misc) {
  constexpr uint16_t has_size = 0x8000;
  Reader in(body, "perf's build-id");
  in.u32();
  const Bytes id = in.take(24, "the build-id");
  build_ids_[until_nul(in.rest())] =
      id.substr(0, (misc & has_size) != 0 ? std::min<size_t>(static_cast<uint8_t>(id[20]), 20) : 20);
}

Bytes PerfFile::build_id_of(std::string_view path) const {
  const auto found = build_ids_.find(path);
  return found != build_ids_.end() ? found->second : Bytes();
}

// If events differ in their fields, each record has its event's id at a fixed place.
const PerfFile::Layout& PerfFile::layout_of(uint32_t type, Bytes body) const {
  if (layouts_.empty()) throw FormatError("it describes no event");
  const Layout& first = layouts_.front();
  const bool is_sample = type == PERF_RECORD_SAMPLE;
  if ((first.sample & PERF_SAMPLE_IDENTIFIER) == 0 || (!is_sample && !first.has_trailer)) return first;
  const auto found = by_id_.find(word_in(body, is_sample ? 0 : body.size() / sizeof(uint64_t) - 1));
  return found != by_id_.end() ? *found->second : first;
}

void PerfFile::read_records(Bytes data, bool is_unpacked) {
  for (Reader in(data, "perf's records"); !in.at_end();) {
    const uint32_t type = in.u32();
    const uint16_t misc = in.u16();
    const Bytes body = in.take(in.u16() - sizeof(perf_event_header), "a record");
    Reader fields(body, "a record of perf's");
    switch (type) {
      case PERF_RECORD_SAMPLE:
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2:
      case PERF_RECORD_COMM:
      case PERF_RECORD_FORK: {
        const Layout& layout = layout_of(type, body);
        records_.push_back({time_in(type, body, layout), type, misc, &layout, body});
        break;
      }
      case attributes_record: {
        const uint64_t size = word_in(body, 0) >> 32U;
        add_event(body.substr(0, size), clamped(body, size));
        break;
      }
      case build_id_record: add_build_id(body, misc); break;
      case tracing_data: in.take(fields.u32(), "tracing data"); break;
      case auxiliary_trace: in.take(fields.u64(), "a processor's trace"); break;
      case compressed: packed_ += is_unpacked ? "" : body; break;
      case compressed_2: packed_ += is_unpacked ? "" : fields.take(fields.u64(), "compressed records"); break;
      default: break;
    }
  }
}

}  // namespace binsmith::profile
