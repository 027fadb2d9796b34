// What /proc says about the processes whose ids a call mentions.
#pragma once

#include <string>

#include "trace/event.h"

namespace binsmith::trace {

struct ProcessFacts {
  Tid our_id = 0;  // Zero if there is no such process.
  std::string name;
};

// Our id for what `viewer` knows as `id`. They differ if it is in a namespace below ours. Zero if there is none.
Tid id_in_our_namespace(Tid viewer, int id);

// Empty if it has gone.
std::string name_of_process(Tid process);

// The text of a file such as "status". Empty if it cannot be read.
std::string text_in_proc(Tid process, std::string_view file);

}  // namespace binsmith::trace
