// LLVM's DWARF reader survives most damage, but not all. It reads out of bounds after a value that runs past its
// section, crashes on a line table's unknown form, and follows a wrong count until memory runs out. So we first walk
// the parts that it will trust. Each function throws a FormatError.
#pragma once

#include "base/reader.h"

namespace binsmith::symbols {

// The header and first entry of every unit.
void check_units(Reader info, const Reader& abbreviations);

// The header of the line table that comes next.
void check_line_header(Reader lines);

}  // namespace binsmith::symbols
