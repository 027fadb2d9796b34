// The formats are those of the Linux Standard Base ("Exception Frames") and of the Itanium C++ ABI's LSDA.
#include "elf/unwind.h"

#include <algorithm>
#include <unordered_map>

#include "base/reader.h"

namespace binsmith::elf {
namespace {

constexpr uint8_t omitted = 0xff;
constexpr uint8_t format_bits = 0x0f;
constexpr uint8_t relative_to_field = 0x10;
constexpr uint8_t relative_to_data = 0x30;

uint64_t read_leb128(Reader& in, bool is_signed = false) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = in.u8();
    value |= uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80) != 0) continue;
    return is_signed && (byte & 0x40) != 0 && shift < 57 ? value | ~uint64_t{0} << (shift + 7) : value;
  }
  in.fail("a number is too long");
}

uint64_t read_value(Reader& in, uint8_t encoding) {
  switch (encoding & format_bits) {
    case 0x0:
    case 0x4:
    case 0xc: return in.u64();
    case 0x1: return read_leb128(in);
    case 0x2: return in.u16();
    case 0x3: return in.u32();
    case 0x9: return read_leb128(in, true);
    case 0xa: return static_cast<uint64_t>(static_cast<int16_t>(in.u16()));
    case 0xb: return static_cast<uint64_t>(static_cast<int32_t>(in.u32()));
    default: in.fail("a pointer's format is unknown");
  }
}

// `start` is the address of the reader's first byte. An indirect pointer's target is the word that holds the address.
EncodedPointer read_pointer(Reader& in, uint8_t encoding, uint64_t start) {
  if (encoding == omitted) return {};
  const size_t offset = in.offset();
  const uint64_t value = read_value(in, encoding);
  const unsigned relation = encoding & 0x70U;
  if (relation != 0 && relation != relative_to_field && relation != relative_to_data)
    in.fail("a pointer's base is unknown");
  const uint64_t base = relation == 0 ? 0 : start + (relation == relative_to_field ? offset : 0);
  return {start + offset, static_cast<uint8_t>(in.offset() - offset), value == 0 ? 0 : base + value};
}

struct Encodings {
  bool has_augmentation = false;
  uint8_t code = 0;
  uint8_t exception_table = omitted;
};

Encodings read_cie(Reader& in, FrameRecord& record) {
  const uint8_t version = in.u8();
  if (version != 1 && version != 3) in.fail("a CIE's version is unknown");
  const Bytes augmentation = in.c_string();
  read_leb128(in);        // Code alignment
  read_leb128(in, true);  // Data alignment
  version == 1 ? in.u8() : read_leb128(in);
  Encodings encodings{augmentation.starts_with('z')};
  if (!encodings.has_augmentation) return encodings;
  const uint64_t size = read_leb128(in);
  const uint64_t start = in.offset();
  for (const char letter : augmentation.substr(1)) {
    if (letter == 'R') encodings.code = in.u8();
    if (letter == 'L') encodings.exception_table = in.u8();
    if (letter == 'P') record.handler = read_pointer(in, in.u8(), record.at);
  }
  in.seek(start).take(size, "the augmentation");
  return encodings;
}

void read_fde(Reader& in, const Encodings& encodings, FrameRecord& record) {
  record.code = read_pointer(in, encodings.code, record.at);
  record.code_size = read_value(in, encodings.code);
  if (!encodings.has_augmentation) return;
  const uint64_t size = read_leb128(in);
  const uint64_t start = in.offset();
  if (size > 0) record.handler = read_pointer(in, encodings.exception_table, record.at);
  in.seek(start).take(size, "the augmentation");
}

// The highest index into the table of types that a chain of actions uses.
uint64_t highest_type(Reader in, uint64_t action, uint64_t types_end) {
  constexpr int longest_chain = 1000;
  uint64_t highest = 0;
  for (int step = 0; step < longest_chain; ++step) {
    const auto filter = static_cast<int64_t>(read_leb128(in.seek(action), true));
    action = in.offset();
    const uint64_t next = read_leb128(in, true);
    if (filter > 0) highest = std::max(highest, static_cast<uint64_t>(filter));
    if (filter < 0) {  // An exception specification: a list of indexes after the types.
      in.seek(types_end + ~static_cast<uint64_t>(filter));
      for (int listed = 0; listed < longest_chain; ++listed) {
        const uint64_t index = read_leb128(in);
        if (index == 0) break;
        highest = std::max(highest, index);
      }
    }
    if (next == 0) return highest;
    action += next;
  }
  in.fail("a chain of actions has no end");
}

}  // namespace

bool FrameRecord::starts_within_frame() const {
  constexpr char def_cfa = 0x0c;
  constexpr char def_cfa_offset = 0x0e;
  constexpr char def_cfa_expression = 0x0f;
  return instructions.starts_with(def_cfa) || instructions.starts_with(def_cfa_offset) ||
         instructions.starts_with(def_cfa_expression);
}

std::vector<FrameRecord> read_frames(Bytes section, uint64_t address) {
  std::vector<FrameRecord> records;
  std::unordered_map<uint64_t, Encodings> cies;
  for (Reader all(section, ".eh_frame"); all.remaining() >= 4;) {
    const size_t start = all.offset();
    const uint32_t length = all.u32();
    if (length == 0) continue;
    all.take(length, "a record");
    FrameRecord record{.at = address + start, .size = all.offset() - start};
    Reader in = Reader(all.since(start), ".eh_frame record").seek(4);
    if (const uint32_t distance = in.u32()) {
      record.cie = record.at + 4 - distance;
      const auto cie = cies.find(*record.cie);
      if (cie == cies.end()) all.fail("an FDE has no CIE");
      read_fde(in, cie->second, record);
    } else {
      cies.emplace(record.at, read_cie(in, record));
    }
    record.instructions = in.rest();
    records.push_back(record);
  }
  return records;
}

FrameIndex read_frame_index(Bytes section, uint64_t address) {
  Reader in(section, ".eh_frame_hdr");
  if (in.u8() != 1) in.fail("its version is unknown");
  const uint8_t frames_encoding = in.u8();
  const uint8_t count_encoding = in.u8();
  const uint8_t entry_encoding = in.u8();
  FrameIndex index{read_pointer(in, frames_encoding, address).target};
  if (count_encoding == omitted || entry_encoding == omitted) return index;
  for (uint64_t count = read_pointer(in, count_encoding, address).target; count > 0; --count) {
    const uint64_t code = read_pointer(in, entry_encoding, address).target;
    index.entries.emplace_back(code, read_pointer(in, entry_encoding, address).target);
  }
  if (!all_zero(in.rest())) in.fail("there are bytes after its table");
  return index;
}

ExceptionTable read_exception_table(Bytes bytes, uint64_t address, uint64_t code) {
  Reader in(bytes, "exception table");
  const uint8_t base_encoding = in.u8();
  const uint64_t base = base_encoding == omitted ? code : read_pointer(in, base_encoding, address).target;
  const uint8_t type_encoding = in.u8();
  uint64_t types_end = type_encoding == omitted ? 0 : read_leb128(in);
  types_end += in.offset();
  const uint8_t site_encoding = in.u8();
  Reader sites(in.take(read_leb128(in), "the call sites"), "exception table's call sites");

  ExceptionTable table;
  uint64_t type_count = 0;
  while (!sites.at_end()) {
    read_value(sites, site_encoding);  // Start
    read_value(sites, site_encoding);  // Length
    if (const uint64_t pad = read_value(sites, site_encoding)) table.landing_pads.push_back(base + pad);
    const uint64_t action = read_leb128(sites);
    if (action != 0 && type_encoding != omitted)
      type_count = std::max(type_count, highest_type(in, in.offset() + action - 1, types_end));
  }
  const unsigned format = type_encoding & 7U;
  const uint64_t type_size = format == 2 ? 2 : format == 3 ? 4 : 8;
  // GCC gives a cold part all the actions and types of its function, used or not.
  for (; type_encoding != omitted && in.offset() + 2 + type_count * type_size <= types_end; read_leb128(in, true)) {
    const auto filter = static_cast<int64_t>(read_leb128(in, true));
    if (filter > 0 && in.offset() + static_cast<uint64_t>(filter) * type_size < types_end)
      type_count = std::max(type_count, static_cast<uint64_t>(filter));
  }
  for (uint64_t index = 1; index <= type_count; ++index)
    table.types.push_back(read_pointer(in.seek(types_end - index * type_size), type_encoding, address));
  return table;
}

}  // namespace binsmith::elf
