#include "cuda/cubin.h"

#include <array>
#include <unordered_map>

#include "base/error.h"
#include "elf/tables.h"

namespace binsmith::cuda {
namespace {

constexpr uint8_t kernel_mark = 0x10;  // In a symbol's st_other.
constexpr std::string_view code_prefix = ".text.";

// The NAME of .nv.info.NAME, .nv.constant0.NAME and the like.
std::string_view owner_of(std::string_view section) {
  for (const std::string_view prefix : {".rela.", ".rel."}) {
    if (section.starts_with(prefix)) section.remove_prefix(prefix.size() - 1);
  }
  for (const std::string_view prefix : {".text", ".nv.info", ".nv.constant", ".nv.shared", ".nv.local"}) {
    const size_t dot = section.starts_with(prefix) ? section.find('.', prefix.size()) : Bytes::npos;
    if (dot != Bytes::npos) return section.substr(dot + 1);
  }
  return {};
}

std::optional<ToolNote> read_tool_note(Reader& in) {
  constexpr Bytes owner{"NVIDIA Corp\0", 12};
  constexpr uint32_t type = 2000;
  if (in.u32() != owner.size()) return {};
  const uint32_t size = in.u32();
  if (in.u32() != type || !in.skip(owner)) return {};

  Reader offsets(in.take(size, "its payload"), "cubin tool note");
  ToolNote note{.format = offsets.u32()};
  const std::array fields{&note.object, &note.tool, &note.version, &note.build, &note.options};
  Reader strings(clamped(offsets.rest(), 4 * fields.size()), "cubin tool note");
  for (Bytes* field : fields) {
    if (offsets.u32() != strings.offset()) return {};
    *field = strings.c_string();
  }
  if (size % 4 != 0 || strings.remaining() > 4 || !all_zero(strings.rest())) return {};
  return note;
}

}  // namespace

bool is_cubin(const elf::File& file) { return file.header().machine == EM_CUDA; }

std::string architecture_of(const elf::File& cubin) {
  const bool is_second_flavour = cubin.header().identity[EI_ABIVERSION] >= 8;
  return fmt::format("sm_{}", cubin.header().flags >> (is_second_flavour ? 8 : 0) & 0xff);
}

std::vector<CubinFunction> functions_of(const elf::File& cubin) {
  std::vector<CubinFunction> functions;
  std::unordered_map<std::string_view, size_t> by_name;
  for (const elf::Section& section : cubin.sections()) {
    if (!section.name.starts_with(code_prefix)) continue;
    const std::string_view name = section.name.substr(code_prefix.size());
    by_name.emplace(name, functions.size());
    functions.push_back({name, false, {&section}});
  }
  for (const elf::Section& section : cubin.sections()) {
    const auto owner = by_name.find(owner_of(section.name));
    if (owner != by_name.end() && !section.name.starts_with(code_prefix))
      functions[owner->second].sections.push_back(&section);
  }
  if (const elf::Section* table = cubin.find(SHT_SYMTAB)) {
    for (const elf::Symbol& symbol : elf::read_symbols(cubin, *table)) {
      if (symbol.type != STT_FUNC || (symbol.other & kernel_mark) == 0) continue;
      if (const auto found = by_name.find(symbol.name); found != by_name.end())
        functions[found->second].is_kernel = true;
    }
  }
  return functions;
}

std::optional<std::vector<ToolNote>> read_tool_notes(Bytes section) {
  std::vector<ToolNote> notes;
  try {
    for (Reader in(section, "cubin tool note"); !in.at_end();) {
      const std::optional<ToolNote> note = read_tool_note(in);
      if (!note) return {};
      notes.push_back(*note);
    }
  } catch (const FormatError&) {
    return {};  // Another release may lay it out differently.
  }
  return notes;
}

}  // namespace binsmith::cuda
