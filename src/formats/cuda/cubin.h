// A cubin is ELF in which each function has sections of its own, so it can be taken apart with no disassembler.
#pragma once

#include <optional>

#include "elf/file.h"

namespace binsmith::cuda {

bool is_cubin(const elf::File& file);

// Such as "sm_90".
std::string architecture_of(const elf::File& cubin);

struct CubinFunction {
  std::string_view name;  // Mangled.
  bool is_kernel = false;
  std::vector<const elf::Section*> sections;  // Its code, then its attributes, constants, memory and relocations.
};

std::vector<CubinFunction> functions_of(const elf::File& cubin);

inline constexpr std::string_view tool_notes_name = ".note.nv.tkinfo";

// What ptxas or nvlink says about itself.
struct ToolNote {
  uint32_t format = 0;
  Bytes object;
  Bytes tool;
  Bytes version;  // "Cuda compilation tools, release 13.0, V13.0.88"
  Bytes build;    // "Build cuda_13.0.r13.0/compiler.36424714_0"
  Bytes options;
};

// Empty unless these fields determine every byte of the section.
std::optional<std::vector<ToolNote>> read_tool_notes(Bytes section);

}  // namespace binsmith::cuda
