#pragma once

#include <cstddef>
#include <functional>

namespace binsmith {

// Calls `body` with each index below `count`, in parallel if within with_threads. Loops may nest. An exception ends
// the loop, and that of the lowest index is rethrown.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

unsigned usable_cores();

// Runs `work` with at most `threads` threads for its parallel loops; zero means one for each core.
void with_threads(unsigned threads, const std::function<void()>& work);

}  // namespace binsmith
