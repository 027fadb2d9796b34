#pragma once

#include "base/json.h"
#include "diff/evidence/properties.h"

namespace binsmith::diff {

// Each leaf under its path, such as `config.Env[]` or `layers[2].size`, as text. An array of leaves is one list.
// Documents give the same properties only if they hold the same values.
Properties json_properties(const Json& document);

}  // namespace binsmith::diff
