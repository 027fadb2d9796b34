#include "elf/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "elf/constants.h"

namespace binsmith::elf {
namespace {

struct Named {
  uint64_t number;
  const char* name;
  DynamicValue value = DynamicValue::address;
};

constexpr auto file_types = std::to_array<Named>(
    {{ET_REL, "relocatable object"}, {ET_EXEC, "executable"}, {ET_DYN, "shared object"}, {ET_CORE, "core dump"}});

constexpr auto machines = std::to_array<Named>({{EM_386, "i386"},
                                                {EM_X86_64, "x86-64"},
                                                {EM_ARM, "Arm"},
                                                {EM_AARCH64, "AArch64"},
                                                {EM_PPC, "PowerPC"},
                                                {EM_PPC64, "PowerPC64"},
                                                {EM_S390, "s390"},
                                                {EM_MIPS, "MIPS"},
                                                {EM_RISCV, "RISC-V"},
                                                {EM_SPARCV9, "SPARC V9"},
                                                {EM_BPF, "BPF"},
                                                {EM_CUDA, "CUDA"},
                                                {EM_AMDGPU, "AMD GPU"}});

constexpr auto segment_types = std::to_array<Named>({{PT_NULL, "NULL"},
                                                     {PT_LOAD, "LOAD"},
                                                     {PT_DYNAMIC, "DYNAMIC"},
                                                     {PT_INTERP, "INTERP"},
                                                     {PT_NOTE, "NOTE"},
                                                     {PT_PHDR, "PHDR"},
                                                     {PT_TLS, "TLS"},
                                                     {PT_GNU_EH_FRAME, "GNU_EH_FRAME"},
                                                     {PT_GNU_STACK, "GNU_STACK"},
                                                     {PT_GNU_RELRO, "GNU_RELRO"},
                                                     {PT_GNU_PROPERTY, "GNU_PROPERTY"}});

using enum DynamicValue;

constexpr auto dynamic_tags = std::to_array<Named>({{DT_NEEDED, "NEEDED", string},
                                                    {DT_SONAME, "SONAME", string},
                                                    {DT_RPATH, "RPATH", string},
                                                    {DT_RUNPATH, "RUNPATH", string},
                                                    {DT_AUXILIARY, "AUXILIARY", string},
                                                    {DT_FILTER, "FILTER", string},
                                                    {DT_AUDIT, "AUDIT", string},
                                                    {DT_DEPAUDIT, "DEPAUDIT", string},
                                                    {DT_FLAGS, "FLAGS", setting},
                                                    {DT_FLAGS_1, "FLAGS_1", setting},
                                                    {DT_BIND_NOW, "BIND_NOW", setting},
                                                    {DT_SYMBOLIC, "SYMBOLIC", setting},
                                                    {DT_TEXTREL, "TEXTREL", setting},
                                                    {DT_DEBUG, "DEBUG", setting},
                                                    {DT_PLTRELSZ, "PLTRELSZ", amount},
                                                    {DT_PLTGOT, "PLTGOT"},
                                                    {DT_HASH, "HASH"},
                                                    {DT_GNU_HASH, "GNU_HASH"},
                                                    {DT_STRTAB, "STRTAB"},
                                                    {DT_SYMTAB, "SYMTAB"},
                                                    {DT_STRSZ, "STRSZ", amount},
                                                    {DT_SYMENT, "SYMENT", amount},
                                                    {DT_RELA, "RELA"},
                                                    {DT_RELASZ, "RELASZ", amount},
                                                    {DT_RELAENT, "RELAENT", amount},
                                                    {DT_RELACOUNT, "RELACOUNT", amount},
                                                    {DT_REL, "REL"},
                                                    {DT_RELSZ, "RELSZ", amount},
                                                    {DT_RELENT, "RELENT", amount},
                                                    {DT_RELCOUNT, "RELCOUNT", amount},
                                                    {DT_RELR, "RELR"},
                                                    {DT_RELRSZ, "RELRSZ", amount},
                                                    {DT_RELRENT, "RELRENT", amount},
                                                    {DT_PLTREL, "PLTREL", amount},
                                                    {DT_JMPREL, "JMPREL"},
                                                    {DT_INIT, "INIT"},
                                                    {DT_FINI, "FINI"},
                                                    {DT_INIT_ARRAY, "INIT_ARRAY"},
                                                    {DT_INIT_ARRAYSZ, "INIT_ARRAYSZ", amount},
                                                    {DT_FINI_ARRAY, "FINI_ARRAY"},
                                                    {DT_FINI_ARRAYSZ, "FINI_ARRAYSZ", amount},
                                                    {DT_PREINIT_ARRAY, "PREINIT_ARRAY"},
                                                    {DT_PREINIT_ARRAYSZ, "PREINIT_ARRAYSZ", amount},
                                                    {DT_VERSYM, "VERSYM"},
                                                    {DT_VERDEF, "VERDEF"},
                                                    {DT_VERDEFNUM, "VERDEFNUM", amount},
                                                    {DT_VERNEED, "VERNEED"},
                                                    {DT_VERNEEDNUM, "VERNEEDNUM", amount},
                                                    {DT_TLSDESC_PLT, "TLSDESC_PLT"},
                                                    {DT_TLSDESC_GOT, "TLSDESC_GOT"}});

const Named* find(std::span<const Named> table, uint64_t number) {
  const auto found = std::ranges::find(table, number, &Named::number);
  return found == table.end() ? nullptr : &*found;
}

std::string name_in(std::span<const Named> table, uint64_t number) {
  const Named* named = find(table, number);
  return named != nullptr ? named->name : fmt::format("{:#x}", number);
}

}  // namespace

std::string file_type_name(uint16_t type) { return name_in(file_types, type); }
std::string machine_name(uint16_t machine) { return name_in(machines, machine); }
std::string segment_type_name(uint32_t type) { return name_in(segment_types, type); }
std::string dynamic_tag_name(uint64_t tag) { return name_in(dynamic_tags, tag); }

std::string segment_flags_text(uint32_t flags) {
  if (flags > (PF_R | PF_W | PF_X)) return fmt::format("{:#x}", flags);
  return {(flags & PF_R) != 0 ? 'r' : '-', (flags & PF_W) != 0 ? 'w' : '-', (flags & PF_X) != 0 ? 'x' : '-'};
}

DynamicValue dynamic_value_kind(uint64_t tag) {
  const Named* named = find(dynamic_tags, tag);
  return named != nullptr ? named->value : setting;
}

}  // namespace binsmith::elf
