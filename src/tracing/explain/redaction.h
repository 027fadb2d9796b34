// The one step in which an explanation loses its secrets. Every report is made of what it leaves.
#pragma once

#include "explain/explanation.h"

namespace binsmith::explain {

void hide_secrets(Explanation& explanation);

}  // namespace binsmith::explain
