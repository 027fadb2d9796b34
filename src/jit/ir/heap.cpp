#include "jit/ir/heap.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace binsmith::jit {
namespace {

constexpr size_t chunk_size = 1 << 20;
#ifdef __SANITIZE_ADDRESS__
constexpr size_t largest_block = 0;  // The sanitizer knows only its own blocks.
#else
constexpr size_t largest_block = chunk_size / 4;
#endif

[[gnu::tls_model("initial-exec")]] constinit thread_local Heap* current_heap = nullptr;

// Sizes go 32, 48, 64, 96, 128 and so on.
constexpr size_t size_of_class(size_t size_class) { return (32 + size_class % 2 * 16) << size_class / 2; }

constexpr size_t class_of(size_t size) {
  const size_t power = 2 * static_cast<size_t>(std::bit_width((size - 1) / 32));
  return power > 0 && size <= size_of_class(power - 1) ? power - 1 : power;
}

bool is_from_heap(size_t size) { return current_heap != nullptr && size != 0 && size <= largest_block; }

}  // namespace

Heap::Heap() { current_heap = this; }
Heap::~Heap() { current_heap = nullptr; }

void* Heap::allocate(size_t size) {
  return is_from_heap(size) ? current_heap->take(class_of(size)) : operator new(size);
}

void Heap::release(void* block, size_t size) {
  if (!is_from_heap(size)) return operator delete(block);
  Free*& first = current_heap->free_[class_of(size)];
  first = new (block) Free{first};
}

void* Heap::take(size_t size_class) {
  if (Free*& first = free_[size_class]; first != nullptr) return std::exchange(first, first->next);
  const size_t size = size_of_class(size_class);
  if (left_ < size) {
    // Most threads need little.
    const size_t room = std::clamp(chunks_.size() * chunk_size / 8, std::max<size_t>(size, 32 << 10), chunk_size);
    next_ =
        chunks_.emplace_back(std::make_unique_for_overwrite<char[]>(room)).get();  // NOLINT(modernize-avoid-c-arrays)
    left_ = room;
  }
  left_ -= size;
  return std::exchange(next_, next_ + size);
}

}  // namespace binsmith::jit
