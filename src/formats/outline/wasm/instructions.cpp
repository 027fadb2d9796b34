#include "outline/wasm/instructions.h"

#include <fmt/core.h>

#include <array>

#include "base/leb128.h"
#include "base/text.h"

namespace binsmith::outline {
namespace {

using WasmMnemonics = std::array<std::string, 256>;

WasmMnemonics make_wasm_mnemonics() {
  WasmMnemonics names;
  size_t next = 0;
  const auto add = [&](std::string_view prefixes, std::string_view operations) {
    for (const std::string_view prefix : split(prefixes, " ")) {
      for (const std::string_view operation : split(operations, " "))
        names.at(next++) = operation == "-" ? ""
                           : prefix == "-"  ? std::string(operation)
                                            : fmt::format("{}.{}", prefix, operation);
    }
  };
  add("-",
      "unreachable nop block loop if else try catch throw rethrow throw_ref end br br_if br_table return call "
      "call_indirect "
      "return_call return_call_indirect call_ref return_call_ref - - delegate catch_all drop select select - - "
      "try_table "
      "local.get local.set local.tee global.get global.set table.get table.set -");
  add("i32 i64 f32 f64", "load");
  add("i32 i64", "load8_s load8_u load16_s load16_u");
  add("i64", "load32_s load32_u");
  add("i32 i64 f32 f64", "store");
  add("i32 i64", "store8 store16");
  add("-", "i64.store32 memory.size memory.grow");
  add("i32 i64 f32 f64", "const");
  add("i32 i64", "eqz eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u");
  add("f32 f64", "eq ne lt gt le ge");
  add("i32 i64", "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr");
  add("f32 f64", "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign");
  add("i32", "wrap_i64 trunc_f32_s trunc_f32_u trunc_f64_s trunc_f64_u");
  add("i64", "extend_i32_s extend_i32_u trunc_f32_s trunc_f32_u trunc_f64_s trunc_f64_u");
  add("f32", "convert_i32_s convert_i32_u convert_i64_s convert_i64_u demote_f64");
  add("f64", "convert_i32_s convert_i32_u convert_i64_s convert_i64_u promote_f32");
  add("-", "i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64");
  add("i32 i64", "extend8_s extend16_s");
  add("i64", "extend32_s");
  next = 0xd0;
  add("ref", "null is_null func eq as_non_null");
  add("-", "br_on_null br_on_non_null");
  return names;
}

std::string read_numbers(Reader& in, uint64_t count) {
  std::string text;
  for (; count > 0; --count) text += fmt::format(" {}", read_leb128(in));
  return text;
}

std::string read_memory_operand(Reader& in, const WasmNames& names) {
  const uint64_t alignment = read_leb128(in);
  const std::string memory = read_numbers(in, alignment >> 6U & 1U);
  const uint64_t offset = read_leb128(in);
  return fmt::format("{} align=2^{} offset {}{}", memory, alignment & 63U, offset, names.note(offset));
}

std::string read_block_type(Reader& in, const WasmNames& names) {
  constexpr Bytes no_result = "@";
  if (in.skip(no_result)) return "";
  const bool is_value = !in.at_end() && (static_cast<uint8_t>(in.rest().front()) & 0xc0U) == 0x40;
  return ' ' + (is_value ? read_wasm_type(in) : names.type(read_leb128(in)));
}

std::string read_catch_clauses(Reader& in) {
  constexpr std::array kinds = {"catch", "catch_ref", "catch_all", "catch_all_ref"};
  std::string text;
  for (uint64_t count = read_leb128(in); count > 0; --count) {
    const uint8_t kind = in.u8();
    if (kind >= kinds.size()) in.fail("a try_table has a clause of no known kind");
    text += fmt::format(" ({}{})", kinds.at(kind), read_numbers(in, kind < 2 ? 2 : 1));
  }
  return text;
}

std::string read_operands(uint8_t opcode, Reader& in, const WasmNames& names) {
  if (opcode >= 0x28 && opcode <= 0x3e) return read_memory_operand(in, names);
  if ((opcode >= 0x20 && opcode <= 0x26) || (opcode >= 7 && opcode <= 9)) return read_numbers(in, 1);
  switch (opcode) {
    case 0x02:
    case 0x03:
    case 0x04:
    case 0x06: return read_block_type(in, names);
    case 0x0c:
    case 0x0d:
    case 0x18:
    case 0x3f:
    case 0x40:
    case 0xd5:
    case 0xd6: return read_numbers(in, 1);
    case 0xd0: {
      const int64_t type = read_signed_leb128(in);
      return type == -0x10 ? " func" : type == -0x11 ? " extern" : fmt::format(" {}", type);
    }
    case 0x1f: {
      const std::string type = read_block_type(in, names);
      return type + read_catch_clauses(in);
    }
    case 0x0e: return read_numbers(in, std::min<uint64_t>(read_leb128(in), UINT32_MAX) + 1);
    case 0x10:
    case 0x12:
    case 0xd2: return ' ' + names.function(read_leb128(in));
    case 0x11:
    case 0x13: {
      const std::string type = names.type(read_leb128(in));
      return ' ' + type + read_numbers(in, 1);
    }
    case 0x14:
    case 0x15: return ' ' + names.type(read_leb128(in));
    case 0x1c: return in.u8() == 1 ? ' ' + read_wasm_type(in) : "";
    case 0x41: {
      const int64_t number = read_signed_leb128(in);
      return fmt::format(" {}{}", number, names.note(static_cast<uint64_t>(number)));
    }
    case 0x42: return fmt::format(" {}", read_signed_leb128(in));
    case 0x43: return fmt::format(" {}", std::bit_cast<float>(in.u32()));
    case 0x44: return fmt::format(" {}", std::bit_cast<double>(in.u64()));
    default: return "";
  }
}

// Vector and atomic instructions go by their numbers. Empty if its length is not known.
std::string read_prefixed(uint8_t prefix, Reader& in, const WasmNames& names) {
  const uint64_t number = read_leb128(in);
  if (prefix == 0xfc) {
    constexpr std::array<std::pair<std::string_view, uint8_t>, 10> bulk = {{{"memory.init", 2},
                                                                            {"data.drop", 1},
                                                                            {"memory.copy", 2},
                                                                            {"memory.fill", 1},
                                                                            {"table.init", 2},
                                                                            {"elem.drop", 1},
                                                                            {"table.copy", 2},
                                                                            {"table.grow", 1},
                                                                            {"table.size", 1},
                                                                            {"table.fill", 1}}};
    if (number < 8)
      return fmt::format("i{}.trunc_sat_f{}_{}", number < 4 ? 32 : 64, number % 4 < 2 ? 32 : 64,
                         number % 2 == 0 ? 's' : 'u');
    return number - 8 < bulk.size()
               ? std::string(bulk.at(number - 8).first) + read_numbers(in, bulk.at(number - 8).second)
               : "";
  }
  if (prefix == 0xfe)
    return fmt::format("atomic {}{}", number, number == 3 ? read_numbers(in, 1) : read_memory_operand(in, names));
  const bool has_lane = (number >= 21 && number <= 34) || (number >= 84 && number <= 91);
  const std::string memory = number <= 11 || (number >= 84 && number <= 93) ? read_memory_operand(in, names) : "";
  const Bytes rest = in.take(number == 12 || number == 13 ? 16 : has_lane ? 1 : 0);
  return fmt::format("vector {}{}{}{}", number, rest.empty() ? "" : " ", to_hex(rest), memory);
}

}  // namespace

std::string read_wasm_type(Reader& in) {
  constexpr std::array numbers = {"v128", "f64", "f32", "i64", "i32"};
  const uint8_t type = in.u8();
  if (type >= 0x7b && type <= 0x7f) return numbers.at(type - 0x7bU);
  if (type == 0x63 || type == 0x64) return fmt::format("ref {}{}", type == 0x63 ? "null " : "", read_signed_leb128(in));
  return type == 0x70 ? "funcref" : type == 0x6f ? "externref" : fmt::format("type {:#x}", type);
}

std::string list_wasm_body(Bytes body, const WasmNames& names) {
  static const WasmMnemonics mnemonics = make_wasm_mnemonics();
  Reader in(body, "WebAssembly function");
  std::string text;
  for (uint64_t groups = read_leb128(in); groups > 0; --groups) {
    const uint64_t count = read_leb128(in);
    text += fmt::format("locals {} {}\n", count, read_wasm_type(in));
  }
  while (!in.at_end()) {
    const size_t start = in.offset();
    const uint8_t opcode = in.u8();
    const std::string line = opcode >= 0xfc && opcode <= 0xfe ? read_prefixed(opcode, in, names)
                                                              : mnemonics[opcode] + read_operands(opcode, in, names);
    if (line.empty()) {
      for (Bytes rest = body.substr(start); !rest.empty(); rest = clamped(rest, 16))
        text += to_hex(rest.substr(0, 16)) + '\n';
      break;
    }
    text.append(line).push_back('\n');
  }
  return text;
}

}  // namespace binsmith::outline
