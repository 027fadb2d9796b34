// Untrusted text in Markdown. Both forms are code, in which no renderer sees links, mentions or HTML.
#pragma once

#include <string>

#include "base/bytes.h"

namespace binsmith::report {

std::string markdown_code(Bytes text);
std::string markdown_block(std::string_view language, Bytes lines);

}  // namespace binsmith::report
