#include "base/parallel.h"

#include <malloc.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "base/bytes.h"
#include "base/serial.h"

namespace binsmith {

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
  if (count == 1 || SerialLoops::is_in_force) {
    for (size_t index = 0; index < count; ++index) body(index);
    return;
  }
  // Isolation keeps a thread that waits for this loop from starting an outer loop's next member meanwhile, which would
  // pile up open members without bound. An isolated context keeps another loop's exception from cutting this one short.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    // Members differ in cost by orders of magnitude, so each piece is small.
    const tbb::blocked_range<size_t> indices(0, count, count / 4096 + 1);
    const auto run = [&](const tbb::blocked_range<size_t>& piece) {
      for (size_t index = piece.begin(); index != piece.end(); ++index) body(index);
    };
    tbb::parallel_for(indices, run, tbb::simple_partitioner(), context);
  });
}

void with_threads(unsigned threads, const std::function<void()>& work) {
  // By default glibc hands each block of over 128 KiB back to the kernel, and the next one is faulted in page by page.
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(16 * MiB));
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(32 * MiB));
  const int count = threads == 0 ? tbb::info::default_concurrency() : static_cast<int>(threads);
  const tbb::global_control workers(tbb::global_control::max_allowed_parallelism, static_cast<size_t>(count));
  const tbb::global_control stack(tbb::global_control::thread_stack_size, 8 * MiB);  // As the main thread has.
  tbb::task_arena(count).execute(work);
}

}  // namespace binsmith
