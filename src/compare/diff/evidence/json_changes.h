// Says which values of a JSON document changed. It only describes: equal values do not make two texts equivalent.
#pragma once

#include "base/json.h"
#include "diff/evidence/properties.h"

namespace binsmith::diff {

// A path such as `items[3].name` has the indexes of A, but for an item that B adds.
struct JsonChanges {
  PropertyChanges edits;
  PropertyChanges shuffles;  // The moves within arrays that neither gain nor lose an item.
};

JsonChanges json_changes(Both<const Json*> documents, const Budget& clock);

}  // namespace binsmith::diff
