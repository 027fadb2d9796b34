#pragma once

#include "diff/difference.h"
#include "diff/scope.h"
#include "elf/file.h"

namespace binsmith::diff {

// Compares the content of two sections of one name. Either may be null. What may merely follow from a change
// elsewhere in the file is added as a consequence, for compare_elf to settle.
//
// With `by_model`, code, data and what the linker derives from them are left to the comparison of the programs.
void compare_sections(const Scope& scope, Both<const elf::File*> files, Both<const elf::Section*> sections,
                      bool by_model, Difference& out);

// Whether the section is only for debuggers: no loader maps it, and no linker puts it into a program.
bool is_debug_section(const elf::File& file, const elf::Section& section);

}  // namespace binsmith::diff
