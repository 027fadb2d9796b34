// DWARF 5, section 6.4.2.
#include "elf/frame_rows.h"

#include <algorithm>

#include "base/writer.h"
#include "elf/encoded_pointer.h"

namespace binsmith::elf {
namespace {

enum Operation : uint8_t {
  nop = 0x00,
  advance_loc1 = 0x02,
  advance_loc2 = 0x03,
  advance_loc4 = 0x04,
  offset_extended = 0x05,
  restore_extended = 0x06,
  undefined = 0x07,
  same_value = 0x08,
  in_register = 0x09,
  remember_state = 0x0a,
  restore_state = 0x0b,
  def_cfa = 0x0c,
  def_cfa_register = 0x0d,
  def_cfa_offset = 0x0e,
  def_cfa_expression = 0x0f,
  expression = 0x10,
  offset_extended_sf = 0x11,
  def_cfa_sf = 0x12,
  def_cfa_offset_sf = 0x13,
  val_offset = 0x14,
  val_offset_sf = 0x15,
  val_expression = 0x16,
  negate_ra_state = 0x2d,
  args_size = 0x2e,
  // These three hold an operand in their low six bits.
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
};

class Evaluator {
 public:
  Evaluator(const Cie& cie, const FrameRecord& fde) : cie_(cie), row_{.address = fde.code.target} {
    run(cie.instructions);
    row_.rules.clear();
    rows = {row_};
    run(fde.instructions);
    rows.push_back(row_);
  }

  std::vector<FrameRow> rows;

 private:
  void run(Bytes instructions) {
    for (Reader in(instructions, "call frame instructions"); !in.at_end();) step(in);
  }

  void advance(uint64_t distance) {
    if (distance == 0) return;
    rows.push_back(row_);
    row_.address += distance * cie_.code_alignment;
  }

  void set_rule(Reader& in, uint64_t number, Bytes instruction) {
    std::erase_if(row_.rules, [&](const auto& rule) { return rule.first == number; });
    if (!instruction.empty()) row_.rules.emplace_back(number, instruction);
    if (row_.rules.size() > 128) in.fail("it saves too many registers");
  }

  void step(Reader& in) {
    const size_t start = in.offset();
    const uint8_t byte = in.u8();
    const uint8_t operation = byte < advance_loc ? byte : byte & 0xc0;
    uint64_t number = byte & 0x3fU;
    switch (operation) {
      case nop: return;
      case advance_loc: return advance(number);
      case advance_loc1: return advance(in.u8());
      case advance_loc2: return advance(in.u16());
      case advance_loc4: return advance(in.u32());
      case restore: return set_rule(in, number, {});
      case restore_extended: return set_rule(in, read_leb128(in), {});
      case offset: read_leb128(in); return set_rule(in, number, in.since(start));
      case undefined:
      case same_value: number = read_leb128(in); return set_rule(in, number, in.since(start));
      case offset_extended:
      case offset_extended_sf:
      case in_register:
      case val_offset:
      case val_offset_sf:
      case expression:
      case val_expression: {
        number = read_leb128(in);
        const uint64_t operand = read_leb128(in);
        if (operation == expression || operation == val_expression) in.take(operand, "an expression");
        return set_rule(in, number, in.since(start));
      }
      case remember_state: return remembered_.push_back(row_);
      case restore_state: return recall(in);
      case negate_ra_state: row_.is_return_signed = !row_.is_return_signed; return;
      case args_size: row_.arguments_size = read_leb128(in); return;
      default: return define_cfa(in, operation, start);
    }
  }

  void recall(Reader& in) {
    if (remembered_.empty()) in.fail("it restores a state that it did not remember");
    remembered_.back().address = row_.address;
    remembered_.back().arguments_size = row_.arguments_size;
    row_ = std::move(remembered_.back());
    remembered_.pop_back();
  }

  void define_cfa(Reader& in, uint8_t operation, size_t start) {
    if (operation == def_cfa || operation == def_cfa_sf || operation == def_cfa_register) {
      row_.cfa_register = read_leb128(in);
      row_.cfa_expression = {};
    }
    if (operation == def_cfa || operation == def_cfa_offset) {
      row_.cfa_offset = static_cast<int32_t>(read_leb128(in));
    } else if (operation == def_cfa_sf || operation == def_cfa_offset_sf) {
      row_.cfa_offset = static_cast<int32_t>(read_signed_leb128(in)) * cie_.data_alignment;
    } else if (operation == def_cfa_expression) {
      in.take(read_leb128(in), "an expression");
      row_.cfa_expression = in.since(start);
    } else if (operation != def_cfa_register) {
      in.fail("an instruction is unknown");
    }
  }

  const Cie& cie_;
  FrameRow row_;
  std::vector<FrameRow> remembered_;
};

void append_cfa(std::string& out, const Cie& cie, const FrameRow& row, int64_t distance, bool keeps_register) {
  out += static_cast<char>(distance < 0 ? def_cfa_sf : keeps_register ? def_cfa_offset : def_cfa);
  if (distance < 0 || !keeps_register) append_leb128(out, row.cfa_register);
  distance < 0 ? append_signed_leb128(out, distance / cie.data_alignment)
               : append_leb128(out, static_cast<uint64_t>(distance));
}

}  // namespace

Cie read_cie(Bytes bytes, const FrameRecord& record) {
  Reader in = Reader(bytes, "CIE").seek(8);
  const uint8_t version = in.u8();
  const Bytes augmentation = in.c_string();
  if (version == 4) in.take(2, "the sizes of an address and a segment selector");
  Cie cie{augmentation, read_leb128(in), read_signed_leb128(in), version == 1 ? in.u8() : read_leb128(in)};
  if (cie.data_alignment == 0 || cie.data_alignment != static_cast<int8_t>(cie.data_alignment))
    in.fail("its data alignment is impossible");
  cie.personality = record.handler.target;
  cie.is_personality_indirect = record.handler.size != 0 && (bytes[record.handler.at - record.at - 1] & indirect) != 0;
  cie.instructions = record.instructions;
  return cie;
}

std::vector<FrameRow> frame_rows(const Cie& cie, const FrameRecord& fde) { return std::move(Evaluator(cie, fde).rows); }

void append_transition(std::string& out, const Cie& cie, const FrameRow& from, int64_t from_shift, const FrameRow& to,
                       int64_t to_shift) {
  const bool keeps_register = from.cfa_expression.empty() && from.cfa_register == to.cfa_register;
  if (!to.cfa_expression.empty()) {
    if (to.cfa_expression != from.cfa_expression) out += to.cfa_expression;
  } else if (!keeps_register || from.cfa_offset + from_shift != to.cfa_offset + to_shift) {
    append_cfa(out, cie, to, to.cfa_offset + to_shift, keeps_register);
  }
  if (&from == &to) return;
  for (const auto& [number, instruction] : from.rules) {
    if (std::ranges::count(to.rules, number, &std::pair<uint64_t, Bytes>::first) != 0) continue;
    out += static_cast<char>(number < 0x40 ? restore | number : uint64_t{restore_extended});
    if (number >= 0x40) append_leb128(out, number);
  }
  for (const auto& rule : to.rules) {
    if (std::ranges::count(from.rules, rule) == 0) out += rule.second;
  }
  if (from.is_return_signed != to.is_return_signed) out += static_cast<char>(negate_ra_state);
  if (from.arguments_size == to.arguments_size) return;
  out += static_cast<char>(args_size);
  append_leb128(out, to.arguments_size);
}

void append_advance(std::string& out, uint32_t distance) {
  if (distance == 0) return;
  const uint8_t size = distance < 0x40 ? 0 : distance <= UINT8_MAX ? 1 : distance <= UINT16_MAX ? 2 : 4;
  out += static_cast<char>(size == 0 ? advance_loc | distance : advance_loc1 + size / 2U);
  out.append(reinterpret_cast<const char*>(&distance), size);
}

}  // namespace binsmith::elf
