#include "isa/code.h"

#include "base/writer.h"

namespace binsmith::isa {
namespace {

bool fits(int64_t value, unsigned bits) {
  return value >= -(int64_t{1} << (bits - 1)) && value < int64_t{1} << (bits - 1);
}

void set_bits(char* field, unsigned low, unsigned width, int64_t value) {
  const uint32_t mask = ((1U << width) - 1) << low;
  store_raw(field, (load_raw<uint32_t>(field) & ~mask) | (static_cast<uint32_t>(value) << low & mask));
}

}  // namespace

bool Fixup::apply(char* field, Address place, Address target, Address runtime) const {
  target += static_cast<uint64_t>(addend);
  const auto from = [&](Address base) { return static_cast<int64_t>(target - base); };
  const auto store_32 = [&](int64_t number) {
    store_raw(field, static_cast<int32_t>(number));
    return fits(number, 32);
  };
  switch (kind) {
    case Kind::relative_32: return store_32(from(place));
    case Kind::absolute_32: return store_32(from(0));
    case Kind::from_runtime_32: return store_32(from(runtime));
    case Kind::absolute_64: store_raw(field, target); return true;
    case Kind::branch_26: set_bits(field, 0, 26, from(place) >> 2); return fits(from(place), 28);
    case Kind::page_21: {
      const auto pages = static_cast<int64_t>((target >> 12) - (place >> 12));
      set_bits(field, 29, 2, pages);
      set_bits(field, 5, 19, pages >> 2);
      return fits(pages, 21);
    }
    case Kind::add_12: set_bits(field, 10, 12, from(0)); return true;
    case Kind::load_12: set_bits(field, 10, 12, (from(0) & 0xfff) >> 3); return true;
  }
  return false;
}

}  // namespace binsmith::isa
