// ELF files, the code and debug information in them, and CUDA's fat binaries.
#include <algorithm>

#include "abi/changes.h"
#include "cuda/cubin.h"
#include "cuda/fatbin.h"
#include "cuda/nvcc_names.h"
#include "cuda/ptx.h"
#include "dwarf/compile_units.h"
#include "dwarf/line_finder.h"
#include "dwarf/statements.h"
#include "elf/relocations.h"
#include "elf/tables.h"
#include "elf/unwind.h"
#include "elf/versions.h"
#include "program/program.h"
#include "symbols/declarations.h"
#include "symbols/demangle.h"
#include "symbols/source_map.h"
#include "target.h"

namespace binsmith::fuzz {
namespace {

void read_section(const elf::File& file, const elf::Section& section) {
  const uint32_t type = section.type;
  if (type == SHT_NOTE) {
    for (const elf::Note& note : read_notes(file, section)) touch(note.payload);
  } else if (type == SHT_DYNAMIC) {
    for (const elf::DynamicEntry& entry : read_dynamic(file, section)) touch(entry.text);
  } else if (type == SHT_SYMTAB || type == SHT_DYNSYM) {
    for (const elf::Symbol& symbol : read_symbols(file, section)) touch(symbol.name);
  } else if (type == SHT_RELA) {
    read_relocations(file, section);
  } else if (type == SHT_RELR) {
    read_relative_places(file, section);
  } else if (section.name == ".eh_frame") {
    for (const elf::FrameRecord& record : elf::read_frames(section.bytes, section.address))
      record.starts_within_frame();
  } else if (section.name == ".eh_frame_hdr") {
    elf::read_frame_index(section.bytes, section.address);
  } else if (section.name == ".gcc_except_table") {
    elf::read_exception_table(section.bytes, section.address, 0);
  }
}

void elf_tables(Bytes input) {
  const elf::File file(input);
  for (const elf::Gap& gap : file.gaps()) touch(gap.bytes);
  for (const elf::Section& section : file.sections()) {
    touch(section.name);
    touch(section.bytes);
    tolerate([&] { read_section(file, section); });
  }
  tolerate([&] { read_needed_versions(file); });
  read_defined_versions(file);
}

void check_body(const program::Program& model, const program::Body& body) {
  for (const isa::Instruction& instruction : body.instructions) touch(instruction.bytes());
  for (const isa::Block& block : body.blocks) {
    require(uint64_t{block.first} + block.count <= body.instructions.size(), "a block holds instructions");
    for (const uint32_t next : block.successors) require(next < body.blocks.size(), "an edge leads to a block");
  }
  for (const program::Reference& reference : body.references) {
    require(reference.instruction < body.instructions.size(), "a reference comes from an instruction");
    touch(model.place_of(reference.target).name);
  }
}

void functions(Bytes input) {
  const elf::File file(input);
  if (!program::Program::can_read(file)) return;
  const program::Program model(file);
  try {
    for (const program::Function& function : model.functions()) check_body(model, model.body_of(function));
  } catch (const Error&) {
    require(false, "bad input makes a function doubtful, and does not throw");
  }
}

void check_source_map(const symbols::SourceMap& map) {
  const auto check = [&](const symbols::Position& position) {
    require(position.file == symbols::no_index || position.file < map.files.size(), "a position is in a file");
  };
  for (const symbols::SourceFunction& function : map.functions) check(function.declared);
  for (const symbols::LineRow& row : map.line_rows) check(row.position);
  for (size_t i = 0; i < map.scopes.size(); ++i) {
    const symbols::Scope& scope = map.scopes[i];
    require(scope.function < map.functions.size(), "a scope is of a function");
    require(scope.parent == symbols::no_index || scope.parent < i, "a scope follows its parent");
    check(scope.called_at);
  }
  require(std::ranges::is_sorted(map.line_rows, {}, &symbols::LineRow::address), "lines are by address");
  require(std::ranges::is_sorted(map.scope_rows, {}, &symbols::ScopeRow::address), "scopes are by address");
}

// Against a copy with one bit changed, which also reaches the code that tells of changes.
void compare_interfaces(const elf::File& file) {
  std::vector<std::string> problems;
  dwarf::Sections sections = dwarf::read_sections(file);
  const dwarf::DebugInfo debug(sections, nullptr, problems);
  const Budget clock(limits);

  Blob& entries = sections.contents[static_cast<size_t>(dwarf::Section::info)];
  std::string changed(entries.bytes());
  if (changed.empty()) return;
  changed[std::hash<Bytes>()(file.bytes()) % changed.size()] ^= 4;
  entries = Blob(std::move(changed));
  const dwarf::DebugInfo other(sections, nullptr, problems);
  for (const abi::Change& change : abi::interface_changes({&file, &debug}, {&file, &other}, clock))
    touch(change.summary);
}

void read_type(const symbols::Type& type) {
  touch(type.name());
  touch(type.enumerator_of(static_cast<int64_t>(type.size())));
  for (const symbols::Type::Member& member : type.inner().members()) touch(member.name);
}

void read_declarations(const elf::File& file) {
  const symbols::Declarations declarations(file, "", {});
  const elf::Section* table = file.find(".symtab");
  if (table == nullptr) return;
  const auto all = read_symbols(file, *table);
  for (const elf::Symbol& symbol : std::span(all).first(std::min<size_t>(all.size(), 64))) {
    for (const symbols::Variable& variable : declarations.variables_of(symbol.value)) read_type(variable.type);
    if (const auto signature = declarations.signature_of(symbol.value)) read_type(signature->result);
    if (const auto global = declarations.global_before(symbol.value)) read_type(global->type);
  }
}

void debug_information(Bytes input) {
  const elf::File file(input);
  try {
    check_source_map(symbols::read_source_map(file, "", {}));
  } catch (const Error&) {
    require(false, "damage is a problem of the source map, and does not throw");
  }
  tolerate([&] { dwarf::read_compile_units(file); });
  tolerate([&] { dwarf::read_statements(file); });
  tolerate([&] { compare_interfaces(file); });
  tolerate([&] { read_declarations(file); });
  dwarf::LineFinder lines(file);
  for (const elf::Section& section : file.sections()) {
    if (section.is_code()) lines.line_at(section.address + section.size / 2);
  }
}

void demangle(Bytes input) {
  touch(symbols::demangle(input));
  touch(symbols::demangle_with_parameters(input));
}

void read_payload(Bytes payload) {
  cuda::without_nvcc_names(payload);
  for (const cuda::PtxFunction& function : cuda::ptx_functions(cuda::ptx_text(payload))) touch(function.text);
  const elf::File cubin(payload);
  if (!cuda::is_cubin(cubin)) return;
  cuda::architecture_of(cubin);
  for (const cuda::CubinFunction& function : cuda::functions_of(cubin)) touch(function.name);
  if (const elf::Section* notes = cubin.find(cuda::tool_notes_name)) cuda::read_tool_notes(notes->bytes);
}

void fatbin(Bytes input) {
  Budget budget(limits);
  for (const cuda::Entry& entry : cuda::read_fatbin(input, budget).entries) {
    for (const Bytes view : {entry.stored(), entry.options, entry.source_name}) touch(view);
    entry.header_without_packing();
    tolerate([&] { read_payload(unpack(entry, budget).bytes()); });
  }
}

}  // namespace

std::vector<Target> binary_targets() {
  return {{"elf", elf_tables},
          {"program", functions},
          {"dwarf", debug_information},
          {"demangle", demangle},
          {"fatbin", fatbin}};
}

}  // namespace binsmith::fuzz
