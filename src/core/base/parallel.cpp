// Nested parallel loops on a pool whose threads sleep when they have nothing to do.
//
// oneTBB's waiting threads spin. Our loops are lopsided, often one large member among small ones, and the spinning took
// 40% of the CPU time for a package that is mostly one library.
#include "base/parallel.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/optional_thread.h"
#include "base/serial.h"

namespace binsmith {
namespace {

struct Loop {
  const std::function<void(size_t)>& body;
  const size_t count;
  const Loop* const outer;
  std::atomic<size_t> next = 0;
  // The pool's mutex guards the rest.
  unsigned helpers = 0;
  size_t failed_at = SIZE_MAX;
  std::exception_ptr failure;

  bool lies_within(const Loop* other) const {
    return outer == other || (outer != nullptr && outer->lies_within(other));
  }
};

// Asks for huge pages at the start of this thread's heap, where small ones cost a tenth of the time in faults.
void prepare_heap() {
  // Each block stays under the size that glibc would map apart, and both under the 64 MiB of a thread's heap.
  constexpr size_t size = 30 * MiB;
  const std::array blocks = {std::aligned_alloc(4 * KiB, size), std::aligned_alloc(4 * KiB, size)};
  for (void* block : blocks) {
    if (block != nullptr) madvise(block, size, MADV_HUGEPAGE);
    std::free(block);
  }
}

// Each thread reserves a stack and a heap. Under ulimit -v or -d, starting threads until one fails would leave no room
// for their work, so together they get a quarter of what is free.
size_t affordable_workers() {
  rlimit addresses{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &addresses);
  getrlimit(RLIMIT_DATA, &data);
  const uint64_t limit = std::min(addresses.rlim_cur, data.rlim_cur);
  if (limit == RLIM_INFINITY) return SIZE_MAX;

  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const uint64_t used = std::min(limit, pages * static_cast<uint64_t>(getpagesize()));
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  size_t stack = 0;
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  constexpr size_t heap = 64 * MiB;
  return (limit - used) / 4 / (stack + heap);
}

class Pool;
thread_local Pool* current_pool = nullptr;
thread_local const Loop* current_loop = nullptr;

class Pool {
 public:
  explicit Pool(size_t most_workers) : most_workers_(most_workers), outer_(std::exchange(current_pool, this)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    current_pool = outer_;
    {
      const std::scoped_lock lock(mutex_);
      is_closing_ = true;
    }
    changed_.notify_all();
  }

  bool has_workers() const { return most_workers_ > 0; }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    while (idle_workers_ < loop.count - 1 && workers_.size() < most_workers_) start_worker();
    open_.push_back(&loop);
    changed_.notify_all();
    drain(loop, lock);
    std::erase(open_, &loop);
    // Starting an outer loop's next member meanwhile would pile up open members without bound.
    while (loop.helpers > 0) help_or_sleep(&loop, lock);
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  void start_worker() {
    std::jthread worker = start_optional_thread([this] {
      current_pool = this;
      prepare_heap();
      std::unique_lock lock(mutex_);
      while (!is_closing_) help_or_sleep(nullptr, lock);
    });
    if (!worker.joinable()) {
      most_workers_ = workers_.size();
      return;
    }
    workers_.push_back(std::move(worker));
    ++idle_workers_;
  }

  void help_or_sleep(const Loop* within, std::unique_lock<std::mutex>& lock) {
    const auto found = std::ranges::find_if(
        open_, [&](const Loop* loop) { return loop->next < loop->count && loop->lies_within(within); });
    if (found == open_.end()) return changed_.wait(lock);
    Loop& loop = **found;
    const size_t as_worker = within == nullptr ? 1 : 0;
    idle_workers_ -= as_worker;
    ++loop.helpers;
    drain(loop, lock);
    idle_workers_ += as_worker;
    if (--loop.helpers == 0) changed_.notify_all();
  }

  // Pieces are claimed in order and the earliest failure wins, so the error is the one that a single thread would meet.
  static void drain(Loop& loop, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    const Loop* before = std::exchange(current_loop, &loop);
    const size_t piece = loop.count / 4096 + 1;  // Small, since members differ in cost by orders of magnitude.
    size_t start = 0;
    std::exception_ptr failure;
    try {
      while ((start = loop.next.fetch_add(piece)) < loop.count) {
        for (size_t index = start; index < std::min(start + piece, loop.count); ++index) loop.body(index);
      }
    } catch (...) {
      failure = std::current_exception();
      loop.next = loop.count;
    }
    current_loop = before;
    lock.lock();
    if (!failure || start > loop.failed_at) return;
    loop.failed_at = start;
    loop.failure = failure;
  }

  std::atomic<size_t> most_workers_;
  Pool* const outer_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> open_;
  size_t idle_workers_ = 0;
  bool is_closing_ = false;
  std::vector<std::jthread> workers_;  // Last, so that they end before the rest does.
};

}  // namespace

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores))
                                                         : std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
  if (count <= 1 || current_pool == nullptr || !current_pool->has_workers() || SerialLoops::is_in_force) {
    for (size_t index = 0; index < count; ++index) body(index);
    return;
  }
  Loop loop{body, count, current_loop};
  current_pool->run(loop);
}

void with_threads(unsigned threads, const std::function<void()>& work) {
  // By default glibc hands each block of over 128 KiB back to the kernel, and the next one is faulted in page by page.
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(31 * MiB));
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(64 * MiB));
  prepare_heap();
  Pool pool(std::min<size_t>((threads == 0 ? usable_cores() : threads) - 1, affordable_workers()));
  work();
}

}  // namespace binsmith
