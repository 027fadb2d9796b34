#include "rewrite/output/frame_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/writer.h"
#include "elf/encoded_pointer.h"

namespace binsmith::rewrite {
namespace {

constexpr char relative = elf::relative_to_field | elf::signed_4_bytes;

int32_t narrowed(Address distance) {
  if (!std::in_range<int32_t>(static_cast<int64_t>(distance)))
    throw Error("its unwind tables would be over 2 GiB from its code");
  return static_cast<int32_t>(distance);
}

}  // namespace

// A zero length ends the table for some readers, so the records are put side by side.
FrameTable::FrameTable(const Original& original) {
  std::unordered_map<Address, uint32_t> old_cies;
  for (const elf::FrameRecord& record : original.image().frames()) {
    const auto start = static_cast<uint32_t>(bytes_.size());
    bytes_ += original.image().bytes_from(record.at).substr(0, record.size);
    if (record.cie) {
      store_raw(&bytes_[start + 4], start + 4 - old_cies.at(*record.cie));
      if (record.code_size > 0 && record.code.target != 0) entries_.push_back({{.offset = record.code.target}, start});
    } else {
      old_cies[record.at] = start;
    }
    for (const elf::EncodedPointer& pointer : {record.code, record.handler}) {
      if (pointer.size == 0) continue;
      const auto at = static_cast<uint32_t>(start + pointer.at - record.at);
      if (original.image().relocation_at(pointer.at) != nullptr) throw Error("the loader patches its unwind tables");
      if (pointer.size != 4 && pointer.size != 8) throw Error("its unwind tables hold addresses of an unusual size");
      const Address held = pointer.size == 4 ? load_raw<uint32_t>(&bytes_[at]) : load_raw<uint64_t>(&bytes_[at]);
      if (held != pointer.target) pointers_.push_back({at, pointer.size, nullptr, pointer.target});
    }
  }
}

void FrameTable::append_pointer(const Address* base, Address offset) {
  pointers_.push_back({static_cast<uint32_t>(bytes_.size()), 4, base, offset});
  append_raw(bytes_, uint32_t{0});
}

void FrameTable::close_record(size_t start) {
  bytes_.resize(start + aligned_up(bytes_.size() - start, 4));
  store_raw(&bytes_[start], static_cast<uint32_t>(bytes_.size() - start - 4));
}

// The same but for its encodings and its code alignment.
uint32_t FrameTable::cie_for(const elf::Cie& cie) {
  const auto [place, is_new] = cies_.try_emplace(&cie, bytes_.size());
  if (!is_new) return place->second;
  bytes_.append(8, '\0').append(cie.personality != 0 ? "\1zPLR" : "\1zR");
  for (const char* mark : {"B", "G"})
    bytes_ += contains(cie.augmentation, mark) ? mark : "";  // AArch64's second key, and tagged stacks.
  bytes_.append({'\0', '\1'});
  append_signed_leb128(bytes_, cie.data_alignment);
  bytes_ += static_cast<char>(cie.return_register);
  if (cie.personality != 0) {
    bytes_.append({'\7', static_cast<char>(cie.is_personality_indirect ? relative | elf::indirect : relative)});
    append_pointer(nullptr, cie.personality);
    bytes_.append({relative, relative});
  } else {
    bytes_.append({'\1', relative});
  }
  bytes_ += cie.instructions;
  close_record(place->second);
  return place->second;
}

void FrameTable::add(const Frame& frame, const Address* fragment, const Address* tables) {
  const uint32_t cie = cie_for(*frame.cie);
  const auto start = static_cast<uint32_t>(bytes_.size());
  append_raw(bytes_, uint32_t{0});
  append_raw(bytes_, start + 4 - cie);
  append_pointer(fragment, frame.offset);
  entries_.emplace_back(pointers_.back(), start);
  append_raw(bytes_, frame.size);
  bytes_ += frame.cie->personality != 0 ? '\4' : '\0';
  if (frame.cie->personality != 0)
    frame.exception_table ? append_pointer(tables, *frame.exception_table) : append_raw(bytes_, uint32_t{0});
  bytes_ += frame.instructions;
  close_record(start);
}

void FrameTable::write(char* bytes, Address address, char* index, Address index_address) const {
  std::ranges::copy(bytes_, bytes);
  for (const Pointer& pointer : pointers_) {
    const Address distance = pointer.target() - (address + pointer.at);
    pointer.size == 4 ? store_raw(bytes + pointer.at, narrowed(distance)) : store_raw(bytes + pointer.at, distance);
  }
  std::vector<std::pair<int32_t, int32_t>> entries;
  entries.reserve(entries_.size());
  for (const auto& [code, fde] : entries_)
    entries.emplace_back(narrowed(code.target() - index_address), narrowed(address + fde - index_address));
  std::ranges::sort(entries);

  std::string out{'\1', relative, elf::unsigned_4_bytes, elf::relative_to_data | elf::signed_4_bytes};
  append_raw(out, narrowed(address - (index_address + 4)));
  append_raw(out, static_cast<uint32_t>(entries.size()));
  for (const auto& [code, fde] : entries) append_raw(out, std::array{code, fde});
  std::ranges::copy(out, index);
}

}  // namespace binsmith::rewrite
