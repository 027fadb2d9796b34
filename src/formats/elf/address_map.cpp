#include "elf/address_map.h"

#include <algorithm>

#include "base/leb128.h"
#include "base/writer.h"

namespace binsmith::elf {

void AddressMapWriter::add(const MovedCode& code) {
  append_leb128(bytes_, code.address - last_.address - last_.size);
  append_leb128(bytes_, uint64_t{code.size} * 2 + (code.is_verbatim ? 1 : 0));
  append_signed_leb128(bytes_, static_cast<int64_t>(code.origin - last_.origin));
  last_ = code;
}

AddressMap::AddressMap(const File& file) {
  const Section* section = file.find(address_map_section);
  if (section == nullptr) return;
  Reader in(section->bytes, "address map");
  if (in.u8() != 1) in.fail("its version is unknown");
  for (MovedCode last; !in.at_end(); stretches_.push_back(last)) {
    const uint64_t address = last.address + last.size + read_leb128(in);
    const uint64_t size = read_leb128(in);
    if (address < last.address) in.fail("it is out of order");
    last = {address, static_cast<uint32_t>(size / 2), size % 2 == 1,
            last.origin + static_cast<uint64_t>(read_signed_leb128(in))};
  }
}

std::optional<uint64_t> AddressMap::origin_of(uint64_t address) const {
  const auto after = std::ranges::upper_bound(stretches_, address, {}, &MovedCode::address);
  if (after == stretches_.begin() || address - after[-1].address >= after[-1].size) return {};
  return after[-1].origin + (after[-1].is_verbatim ? address - after[-1].address : 0);
}

}  // namespace binsmith::elf
