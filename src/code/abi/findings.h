// Turns what was found into ranked lines.
#pragma once

#include "abi/changes.h"
#include "abi/details.h"

namespace binsmith::abi {

struct Finding {
  std::string subject;  // "struct parcel"
  Details details;
  std::string user;  // Empty if the subject is itself exported.
  Exposure exposure = Exposure::by_value;
  std::string whole_line;  // Said in place of the rest, if it is short enough.
};

std::vector<Change> ranked_changes(std::vector<Finding> findings);

}  // namespace binsmith::abi
