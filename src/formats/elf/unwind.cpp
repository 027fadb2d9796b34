// The formats are those of the Linux Standard Base, under "Exception Frames".
#include "elf/unwind.h"

#include <algorithm>
#include <unordered_map>

#include "elf/encoded_pointer.h"

namespace binsmith::elf {
namespace {

struct Encodings {
  bool has_augmentation = false;
  uint8_t code = 0;
  uint8_t exception_table = omitted;
};

Encodings read_encodings(Reader& in, FrameRecord& record) {
  const uint8_t version = in.u8();
  if (version != 1 && version != 3 && version != 4) in.fail("a CIE's version is unknown");
  const Bytes augmentation = in.c_string();
  if (version == 4 && (in.u8() != 8 || in.u8() != 0)) in.fail("a CIE's addresses are not plain ones of 8 bytes");
  read_leb128(in);         // Code alignment
  read_signed_leb128(in);  // Data alignment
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
      cies.emplace(record.at, read_encodings(in, record));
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

}  // namespace binsmith::elf
