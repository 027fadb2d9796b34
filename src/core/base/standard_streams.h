// A new file gets the lowest free descriptor. If we were started with standard output closed, that is 1, and whatever
// is printed then lands in the file.
#pragma once

#include "base/descriptor.h"

namespace binsmith {

// Puts a stand-in at each of the three that is closed. They close on exec, so a command finds them as we did. What is
// written to a closed standard error is dropped; to use one of the others is an error.
void reserve_standard_streams();

// A descriptor of our own for one of the three. Empty, with errno set, if it cannot be used.
Descriptor duplicate_stream(int stream);

}  // namespace binsmith
