// Spells Dalvik's instructions. An instruction's format, such as "22c", is its size in units of 16 bits, its number of
// registers, and the kind of its last operand.
#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "outline/android/dex.h"

namespace binsmith::outline {
namespace {

struct DalvikOpcode {
  std::string name = "(unused)";
  std::string_view format =
      "10x";  // After a "c" comes what the constant is: a string, type, field, method or prototype.
};

std::array<DalvikOpcode, 256> make_dalvik_opcodes() {
  std::array<DalvikOpcode, 256> opcodes;
  size_t next = 0;
  const auto add = [&](std::string_view format, std::string_view stems, std::string_view suffixes = "_") {
    for (const std::string_view stem : split(stems, " ")) {
      for (const std::string_view suffix : split(suffixes, " "))
        opcodes.at(next++) = {fmt::format("{}{}", stem, trim(suffix, "_")), format};
    }
  };
  constexpr std::string_view widths = "_ -wide -object -boolean -byte -char -short";
  constexpr std::string_view calls = "invoke-virtual invoke-super invoke-direct invoke-static invoke-interface";
  add("10x", "nop");
  for (const std::string_view move : {"move", "move-wide", "move-object"}) {
    add("12x", move);
    add("22x", move, "/from16");
    add("32x", move, "/16");
  }
  add("11x", "move-result move-result-wide move-result-object move-exception");
  add("10x", "return-void");
  add("11x", "return", "_ -wide -object");
  for (const auto& [format, name] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"11n", "const/4"},
           {"21s", "const/16"},
           {"31i", "const"},
           {"21h", "const/high16"},
           {"21s", "const-wide/16"},
           {"31i", "const-wide/32"},
           {"51l", "const-wide"},
           {"21H", "const-wide/high16"},
           {"21cs", "const-string"},
           {"31cs", "const-string/jumbo"},
           {"21ct", "const-class"},
           {"11x", "monitor-enter monitor-exit"},
           {"21ct", "check-cast"},
           {"22ct", "instance-of"},
           {"12x", "array-length"},
           {"21ct", "new-instance"},
           {"22ct", "new-array"},
           {"35ct", "filled-new-array"},
           {"3rct", "filled-new-array/range"},
           {"31t", "fill-array-data"},
           {"11x", "throw"},
           {"10t", "goto"},
           {"20t", "goto/16"},
           {"30t", "goto/32"},
           {"31t", "packed-switch sparse-switch"},
           {"23x", "cmpl-float cmpg-float cmpl-double cmpg-double cmp-long"}})
    add(format, name);
  add("22t", "if-", "eq ne lt ge gt le");
  add("21t", "if-", "eqz nez ltz gez gtz lez");
  next = 0x44;
  add("23x", "aget aput", widths);
  add("22cf", "iget iput", widths);
  add("21cf", "sget sput", widths);
  add("35cm", calls);
  next = 0x74;
  add("3rcm", calls, "/range");
  next = 0x7b;
  add("12x",
      "neg-int not-int neg-long not-long neg-float neg-double int-to-long int-to-float int-to-double long-to-int "
      "long-to-float "
      "long-to-double float-to-int float-to-long float-to-double double-to-int double-to-long double-to-float "
      "int-to-byte "
      "int-to-char int-to-short");
  for (const std::string_view form : {"", "/2addr"}) {
    for (const std::string_view type : {"int", "long", "float", "double"}) {
      add(form.empty() ? "23x" : "12x",
          type.size() <= 4 ? "add sub mul div rem and or xor shl shr ushr" : "add sub mul div rem",
          fmt::format("-{}{}", type, form));
    }
  }
  add("22s", "add-int/lit16 rsub-int");
  add("22s", "mul div rem and or xor", "-int/lit16");
  add("22b", "add rsub mul div rem and or xor shl shr ushr", "-int/lit8");
  next = 0xfa;
  add("45cm", "invoke-polymorphic");
  add("4rcm", "invoke-polymorphic/range");
  add("35c#", "invoke-custom");
  add("3rc#", "invoke-custom/range");
  add("21c#", "const-method-handle");
  add("21cp", "const-method-type");
  return opcodes;
}

std::string dalvik_registers(std::string_view format, const Structure& own) {
  const unsigned first = own.u8(1);
  switch (format[1]) {
    case '1': return fmt::format(" v{}", format == "11n" ? first % 16 : first);
    case '2':
      if (format == "22x" || format == "22b")
        return fmt::format(" v{}, v{}", first, format == "22x" ? own.u16(2) : own.u8(2));
      return format == "32x" ? fmt::format(" v{}, v{}", own.u16(2), own.u16(4))
                             : fmt::format(" v{}, v{}", first % 16, first / 16);
    case '3': return fmt::format(" v{}, v{}, v{}", first, own.u8(2), own.u8(3));
    case 'r': return fmt::format(" {} from v{}", first, own.u16(4));
    case '5': {
      std::string list;
      for (unsigned each = 0; each < std::min(first / 16, 5U); ++each)
        list += fmt::format("{}v{}", each > 0 ? ", " : "", each == 4 ? first % 16 : own.u16(4) >> (4 * each) & 15U);
      return fmt::format(" {{{}}}", list);
    }
    default: return "";
  }
}

std::string dalvik_operand(std::string_view format, const Structure& own, DexNames& names) {
  const bool is_wide = format[0] == '3' && format[1] <= '1';
  const auto number = [&]() -> int32_t {
    return is_wide ? static_cast<int32_t>(own.u32(2)) : static_cast<int16_t>(own.u16(2));
  };
  switch (format[2]) {
    case 'n': return std::to_string(static_cast<int8_t>(own.u8(1)) >> 4);
    case 'b': return std::to_string(static_cast<int8_t>(own.u8(3)));
    case 's':
    case 'i': return std::to_string(number());
    case 'h': return std::to_string(int64_t{number()} << 16);
    case 'H': return std::to_string(int64_t{number()} << 48);
    case 'l': return std::to_string(static_cast<int64_t>(own.u64(2)));
    case 't': return fmt::format("{:+}", format[0] == '1' ? static_cast<int8_t>(own.u8(1)) : number());
    case 'c': break;
    default: return "";
  }
  const uint32_t index = is_wide ? own.u32(2) : own.u16(2);
  switch (format[3]) {
    case 's': return names.quoted(index);
    case 't': return names.class_name(index);
    case 'f': return names.field(index);
    case 'm': return names.method(index) + (format[0] == '4' ? " as " + names.prototype(own.u16(6)) : "");
    case 'p': return names.prototype(index);
    default: return fmt::format("#{}", index);
  }
}

}  // namespace

std::string list_dalvik_code(Bytes code, DexNames& names) {
  static const std::array<DalvikOpcode, 256> opcodes = make_dalvik_opcodes();
  std::string text;
  for (Reader in(code, "Dalvik code"); !in.at_end(); text += '\n') {
    const Structure rest(in.rest(), "Dalvik code");
    // The table of a switch, or an array's data, starts as a nop would.
    if (const uint8_t kind = rest.u8(0) == 0 ? rest.u8(1) : 0; kind != 0) {
      const uint64_t count = rest.u16(2);
      text += "table " + value_text(in.take(kind == 1   ? 8 + 4 * count
                                            : kind == 2 ? 4 + 8 * count
                                                        : 8 + (count * rest.u32(4) + 1) / 2 * 2));
      continue;
    }
    const auto& [name, format] = opcodes[rest.u8(0)];
    const Structure own(in.take(2 * static_cast<size_t>(format[0] - '0')), "Dalvik code");
    const std::string operand = dalvik_operand(format, own, names);
    text.append(name)
        .append(dalvik_registers(format, own))
        .append(operand.empty()    ? ""
                : format[1] == '0' ? " "
                                   : ", ")
        .append(operand);
  }
  return text;
}

}  // namespace binsmith::outline
