#include "symbols/dwarf_checks.h"

#include <vector>

#include "base/leb128.h"
#include "symbols/dwarf/forms.h"

namespace binsmith::symbols {
namespace {

using namespace dwarf;

// LLVM keeps only the low bits of a larger one, and would then read something else than we do.
uint64_t read_at_most(Reader& in, uint64_t most) {
  const uint64_t value = read_uleb128(in);
  if (value > most) in.fail("a number is too large");
  return value;
}

void skip_entry(Reader& info, Reader abbreviations, const Encoding& encoding) {
  const uint64_t wanted = read_at_most(info, UINT32_MAX);
  for (uint64_t code = 0; code != wanted;) {
    code = read_at_most(abbreviations, UINT32_MAX);
    if (code == 0) info.fail("an entry has no abbreviation");
    read_uleb128(abbreviations);  // The tag.
    abbreviations.u8();           // Whether it has children.
    while (true) {
      const uint64_t attribute = read_at_most(abbreviations, UINT16_MAX);
      const uint64_t form = read_at_most(abbreviations, UINT16_MAX);
      if (attribute == 0 && form == 0) break;
      if (form == implicit_const) {
        read_signed_leb128(abbreviations);
      } else if (code == wanted) {
        read_value(info, form == indirect ? read_uleb128(info) : form, encoding);
      }
    }
  }
}

// Of directories or of files.
void skip_list(Reader& in, const Encoding& encoding) {
  enum Content : uint8_t { directory_index = 2, timestamp, size, md5 };  // DW_LNCT_*
  std::vector<uint64_t> forms(in.u8());
  for (uint64_t& form : forms) {
    const uint64_t content = read_at_most(in, UINT16_MAX);
    form = read_uleb128(in);
    const bool is_number = form == data1 || form == data2 || form == data4 || form == data8 || form == udata;
    const bool is_text = form == string || form == strp || form == line_strp;
    const bool fits =
        content == md5 ? form == data16 : is_number || (is_text && (content < directory_index || content > size));
    if (!fits) in.fail("a list of files has a form that does not fit");
  }
  // Each of those forms takes a byte or more, so the section's size bounds the count.
  uint64_t count = read_uleb128(in);
  if (forms.empty() && count > 0) in.fail("a list of files has no format");
  for (; count > 0; --count) {
    for (const uint64_t form : forms) read_value(in, form, encoding);
  }
}

}  // namespace

void check_units(Reader info, const Reader& abbreviations) {
  while (!info.at_end()) {
    const UnitHeader header = read_unit_header(info);
    skip_entry(info, Reader(abbreviations).seek(header.abbreviations), header.encoding);
    if (info.offset() > header.end) info.fail("an entry runs past its unit");
    info.seek(header.end);
  }
}

void check_line_header(Reader lines) {
  Encoding encoding;
  const uint64_t end = read_start(lines, encoding);
  if (encoding.version < 5) return;
  encoding.address_size = lines.u8();
  lines.u8();  // The size of a segment selector.
  const uint64_t header_length = lines.word(encoding.is_dwarf64);
  const uint64_t start = lines.offset();
  lines.take(5);  // The parameters of the state machine.
  const uint8_t opcode_base = lines.u8();
  lines.take(opcode_base == 0 ? 0 : opcode_base - 1U);
  skip_list(lines, encoding);
  skip_list(lines, encoding);
  if (lines.offset() > end || lines.offset() - start > header_length) lines.fail("a header runs past its end");
}

}  // namespace binsmith::symbols
