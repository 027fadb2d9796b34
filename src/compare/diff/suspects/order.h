// What comes out of a hash table or a folder is in another order each time.
#pragma once

#include "base/bytes.h"
#include "diff/both.h"

namespace binsmith::diff {

// Whether two differing texts have the same items, between commas, blanks or the like.
bool is_reordered_list(Both<Bytes> texts);

}  // namespace binsmith::diff
