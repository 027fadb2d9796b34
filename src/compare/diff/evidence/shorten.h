#pragma once

#include <string>
#include <string_view>

namespace binsmith::diff {

// A finding's summary in at most `width` characters. Of each "old → new" in it, what differs stays in view.
std::string shorten_summary(std::string_view summary, size_t width);

}  // namespace binsmith::diff
