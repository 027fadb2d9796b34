#pragma once

#include "base/reader.h"

namespace binsmith::symbols {

// LLVM trusts the forms and counts in the header of a DWARF 5 line table: it crashes on a form that it does not know,
// and follows a wrong count until memory runs out. This throws a FormatError for such a header first.
void check_line_header(Reader in);

}  // namespace binsmith::symbols
