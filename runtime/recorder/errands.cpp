// What the tracer has a stopped thread do, because only the process itself can change its mappings.
#include "kernel.h"

namespace binsmith::recorder {
namespace {

constexpr uint64_t prot_read = 1, prot_write = 2, prot_exec = 4;
constexpr uint64_t map_shared = 1, map_private = 2, map_anonymous = 0x20, map_fixed_noreplace = 0x100000;
constexpr uint64_t madv_dontfork = 10, madv_wipeonfork = 18;

// A child of fork gets neither the lanes nor the word that says they are there. It may drop its privileges, and must
// not be able to read what its parent goes on to do.
long share(uint64_t size) {
  constexpr uint64_t cloexec_and_sealing = 3;
  const uint64_t own = address_of(directory) + RECORDER_PRIVATE, shared = address_of(&control());
  if (const long status = call(sys_madvise, own, RECORDER_SHARED - RECORDER_PRIVATE, madv_wipeonfork)) return status;
  const long file = call(sys_memfd_create, address_of("binsmith"), cloexec_and_sealing);
  if (file < 0) return file;
  const auto number = static_cast<uint64_t>(file);
  const long mapped = call(sys_mmap, shared, size, prot_read | prot_write, map_shared | map_fixed_noreplace, number);
  if (!is_error(mapped) && call(sys_madvise, shared, size, madv_dontfork) == 0) return file;
  call(sys_close, number);
  return -eexist;
}

// Gives code a protection key that lets it run but not be read. Keys are handed out from the lowest up, so we use the
// highest and keep none: the program gets the keys that it would have got alone.
bool veil(uint64_t start, uint64_t size) {
  constexpr uint64_t disable_access = 1;
  uint64_t taken = 0;
  for (long key; (key = call(sys_pkey_alloc, 0, disable_access)) > 0;) taken |= uint64_t{1} << key;
  const bool is_done =
      (taken >> veil_key & 1) != 0 && call(sys_pkey_mprotect, start, size, prot_read | prot_exec, veil_key) == 0;
  for (uint64_t key = 1; taken >> key != 0; ++key) {
    if (taken >> key & 1) call(sys_pkey_free, key);
  }
  return is_done;
}

long prepare_code(uint64_t stubs, uint64_t stubs_size, uint64_t code, uint64_t code_size) {
  long mapped = -eexist;
  for (uint64_t attempt = 0; attempt < 8 && mapped == -eexist; ++attempt) {
    mapped = call(sys_mmap, stubs + attempt * stubs_size, stubs_size, prot_read | prot_exec,
                  map_private | map_anonymous | map_fixed_noreplace, ~uint64_t{0});
  }
  return is_error(mapped) || code_size == 0 || veil(code, code_size) ? mapped : -efault;
}

}  // namespace

extern "C" long run_errand(Errand errand, uint64_t a, uint64_t b, uint64_t c, uint64_t d, long number) {
  if (errand == Errand::share) return share(a);
  return errand == Errand::prepare_code ? prepare_code(a, b, c, d) : call(number, a, b, c, d);
}

}  // namespace binsmith::recorder
