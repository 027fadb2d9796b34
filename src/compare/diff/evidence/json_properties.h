#pragma once

#include "base/json.h"
#include "diff/evidence/properties.h"

namespace binsmith::diff {

// Each leaf under its path, such as `config.Env[]` or `layers[2].size`, as text. An array of leaves is one list.
// Documents give the same properties only if they hold the same values.
Properties json_properties(const Json& document, const std::string& path = "");

std::string json_path(const std::string& parent, const std::string& key);

// Readers disagree on such an object, so it is compared as a whole.
bool repeats_a_key(const Json& value);

}  // namespace binsmith::diff
