// The memory in which a thread's JIT works.
//
// An interpreter churns small objects through malloc. Sharing that heap scatters our data over pages that are never in
// the cache, and each large request of ours has malloc merge the free lists that the interpreter is about to use.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

namespace binsmith::jit {

// While it exists, it serves the containers below in its thread. They must be gone before it is.
class Heap {
 public:
  Heap();
  ~Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  static void* allocate(size_t size);
  static void release(void* block, size_t size);

 private:
  struct Free {
    Free* next;
  };

  void* take(size_t size_class);

  std::array<Free*, 32> free_ = {};
  std::vector<std::unique_ptr<char[]>> chunks_;  // NOLINT(modernize-avoid-c-arrays)
  char* next_ = nullptr;                         // In the last chunk.
  size_t left_ = 0;
};

template <typename T>
struct FromHeap {
  using value_type = T;

  FromHeap() = default;
  template <typename Other>
  FromHeap(const FromHeap<Other>&) {}  // NOLINT(google-explicit-constructor): containers convert it.

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(size_t count) { return static_cast<T*>(Heap::allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { Heap::release(static_cast<void*>(block), count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const FromHeap&) const = default;
};

template <typename T>
using Vector = std::vector<T, FromHeap<T>>;

template <typename T>
using ByAddress =
    std::unordered_map<uint64_t, T, std::hash<uint64_t>, std::equal_to<>, FromHeap<std::pair<const uint64_t, T>>>;

}  // namespace binsmith::jit
