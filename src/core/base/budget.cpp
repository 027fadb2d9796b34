#include "base/budget.h"

#include "base/error.h"
#include "base/text.h"

namespace binsmith {

void Budget::add_unpacked(uint64_t size) {
  check_time();
  const uint64_t total = unpacked_ += size;
  check_unpacked(total);
  // A nested bomb keeps each stream modest, so the ratio also holds for the input as a whole. It starts later than a
  // single stream's, so that one refused stream does not condemn its neighbours.
  if (total > 2 * GiB && input_ > 0 && total / limits_.unpack_ratio > input_) {
    throw LimitError("the input unpacks to over {} times its size (--max-unpack-ratio)",
                     with_commas(limits_.unpack_ratio));
  }
}

void Budget::add_members(uint64_t count) { check_members(members_ += count); }

void Budget::check_members(uint64_t count) const {
  if (count > limits_.members) {
    throw LimitError("the input has over {} (--max-members)", counted(limits_.members, "member"));
  }
}

void Budget::check_stream(uint64_t packed, uint64_t unpacked) const {
  check_unpacked(unpacked);
  if (unpacked > GiB && unpacked / limits_.unpack_ratio > packed) {
    throw LimitError("a stream of {} unpacks to over {} times its size (--max-unpack-ratio)", byte_size(packed),
                     with_commas(limits_.unpack_ratio));
  }
}

void Budget::check_depth(unsigned depth) const {
  if (depth > limits_.container_depth) {
    throw LimitError("containers nest over {} deep (--max-container-depth)", limits_.container_depth);
  }
}

void Budget::check_time() const {
  if (is_out_of_time()) throw LimitError("time ran out after {:g} s (--timeout)", limits_.timeout_seconds.value_or(0));
}

bool Budget::is_out_of_time() const {
  using Seconds = std::chrono::duration<double>;
  return limits_.timeout_seconds && std::chrono::steady_clock::now() - start_ >= Seconds(*limits_.timeout_seconds);
}

void Budget::check_unpacked(uint64_t size) const {
  if (size > limits_.unpacked_size) {
    throw LimitError("the input unpacks to over {} (--max-unpacked-size)", byte_size(limits_.unpacked_size));
  }
}

}  // namespace binsmith
