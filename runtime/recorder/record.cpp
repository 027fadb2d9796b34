// Writes a call's two records, inside the traced process.
//
// It runs in the middle of any program, on a stack of its own, and may be abandoned at any instruction: when a signal
// comes, the tracer takes the thread out and never brings it back. So it holds no lock, and a record counts only once
// `head` has moved past it, in one store.
//
// It should not fault either. The tracer hides the SIGSEGV, but if that signal is blocked, the kernel has by then reset
// the program's handler, and it is some time before that is put right. So a page is read only once the kernel has read
// it for us. Whatever is out of the ordinary, such as a bad pointer or a record that does not fit, is left to the
// tracer, which then sees the call as if we were not there.
#include "kernel.h"

namespace binsmith::recorder {
namespace {

using Shape = Piece::Shape;

constexpr uint64_t page_size = 4096;  // Or a multiple.
constexpr int at_fdcwd = -100;

template <typename T>
const T* pointer_to(uint64_t address) {
  return reinterpret_cast<const T*>(address);
}

uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

uint64_t time_by(uint64_t clock, uint64_t vdso) {
  uint64_t time[2];
  if (vdso != 0) {
    reinterpret_cast<int (*)(uint64_t, uint64_t*)>(vdso)(clock, time);
  } else {
    call(sys_clock_gettime, clock, address_of(time));
  }
  return time[0] * 1'000'000'000 + time[1];
}

uint64_t now() { return time_by(1 /* CLOCK_MONOTONIC */, control().clock); }
uint64_t cpu_time() { return time_by(3 /* CLOCK_THREAD_CPUTIME_ID */, 0); }

struct Vector {
  uint64_t base, size;
};

struct Message {
  uint64_t name;
  uint32_t name_size;
  uint64_t vectors, vector_count, control, control_size;
  int flags;
};

class RecordWriter {
 public:
  explicit RecordWriter(Lane& lane)
      : lane_(lane),
        start_(lane.at(lane.head)),
        next_(start_ + sizeof(Header)),
        end_(start_ - lane.head % Lane::half_size + Lane::half_size - closing_room) {}

  template <typename Body>
  Body& body() {
    return *reinterpret_cast<Body*>((next_ += sizeof(Body)) - sizeof(Body));
  }

  // False if the tracer has to look for itself.
  bool add(const Piece* pieces, uint32_t count) {
    for (const Piece* piece = pieces; piece != pieces + count; ++piece) {
      if (!(piece->needs_success && is_error(lane_.result)) && !add(*piece)) return false;
    }
    return true;
  }

  void commit(Header::Kind kind, uint64_t time) {
    const auto size = static_cast<uint32_t>(next_ - start_);
    *reinterpret_cast<Header*>(start_) = {size, kind, static_cast<uint16_t>(lane_.number), time};
    __atomic_store_n(&lane_.head, lane_.head + size, __ATOMIC_RELEASE);
  }

 private:
  // For a return without copies.
  static constexpr size_t closing_room = 128;

  uint64_t value(uint8_t index) const {
    return index == Piece::result ? static_cast<uint64_t>(lane_.result) : lane_.arguments[index];
  }

  bool add(const Piece& piece) {
    const uint64_t address = value(piece.pointer);
    const uint64_t bound = piece.is_bounded_by_result ? static_cast<uint64_t>(lane_.result) : UINT64_MAX;
    const uint64_t count = piece.count != Piece::none ? value(piece.count) : 1;
    switch (piece.shape) {
      case Shape::bytes:
        return copy(address, least(least(least(count, bound), UINT32_MAX) * piece.unit, piece.most), piece.is_written);
      case Shape::string: return copy_string(address, piece.most);
      case Shape::descriptors: return copy(address, (uint64_t{static_cast<uint32_t>(count)} + 7) / 8);
      case Shape::sized: return count == 0 || (copy(count, 4) && copy(address, *pointer_to<uint32_t>(count)));
      case Shape::vectors: return copy_vectors(address, count, bound, piece.most);
      case Shape::message: return copy_message(address, bound, piece.most);
      case Shape::folder:
        // The path has been copied, so it can be read.
        if (const uint64_t path = value(piece.pointer + 1); path != 0 && *pointer_to<char>(path) == '/') return true;
        [[fallthrough]];
      case Shape::target: return copy_target(static_cast<int>(address));
    }
    return false;
  }

  // This call reads the set before it looks at what to do with it, and then refuses.
  bool is_readable(uint64_t address) {
    const uint64_t page = address / page_size;
    if (page == lane_.stack_pointer / page_size || (page == lane_.readable_page && page != 0)) return true;
    if (page == 0 || call(sys_rt_sigprocmask, ~uint64_t{0}, address & ~uint64_t{7}, 0, 8) == -efault) return false;
    lane_.readable_page = page;
    return true;
  }

  char* data() const { return next_ + sizeof(Copy); }
  uint64_t room() const { return data() < end_ ? static_cast<uint64_t>(end_ - data()) : 0; }

  bool keep(uint64_t place, uint64_t size, bool is_target = false) {
    *reinterpret_cast<Copy*>(next_) = {place, static_cast<uint32_t>(size), is_target};
    next_ = data() + (size + 7) / 8 * 8;
    return true;
  }

  bool copy(uint64_t address, uint64_t size, bool is_written = false) {
    if (address == 0 || size == 0) return true;
    if (size > room() || address + size < address) return false;
    for (uint64_t at = address; !is_written && at < address + size; at = (at / page_size + 1) * page_size) {
      if (!is_readable(at)) return false;
    }
    const char* from = pointer_to<char>(address);
    char* to = data();
    uint64_t done = 0;
    for (; done + 8 <= size; done += 8) __builtin_memcpy(to + done, from + done, 8);
    for (; done < size; ++done) to[done] = from[done];
    return keep(address, size);
  }

  bool copy_string(uint64_t address, uint64_t most) {
    if (address == 0) return true;
    const char* from = pointer_to<char>(address);
    char* to = data();
    uint64_t size = 0;
    while (size < most) {
      const uint64_t stop = least(most, size + page_size - (address + size) % page_size);
      if (stop > room() || !is_readable(address + size)) return false;
      while (size < stop) {
        const char c = to[size] = from[size];
        ++size;
        if (c == '\0') return keep(address, size);
      }
    }
    return keep(address, size);
  }

  // These two go by their copies, as another thread might change the originals.
  bool copy_vectors(uint64_t address, uint64_t count, uint64_t total, uint64_t most) {
    const auto* vectors = reinterpret_cast<const Vector*>(data());
    if (count > 1024 || !copy(address, count * sizeof(Vector))) return false;
    for (uint64_t i = 0; i < count && address != 0; ++i) {
      const uint64_t size = least(vectors[i].size, total);
      total -= size;
      if (!copy(vectors[i].base, least(size, most))) return false;
    }
    return true;
  }

  bool copy_message(uint64_t address, uint64_t total, uint64_t most) {
    const auto& message = *reinterpret_cast<const Message*>(data());
    return address != 0 && copy(address, sizeof message) && copy(message.name, message.name_size) &&
           copy_vectors(message.vectors, message.vector_count, total, most) &&
           copy(message.control, message.control_size);
  }

  bool copy_target(int descriptor) {
    if (descriptor < 0 && descriptor != at_fdcwd) return true;
    char link[32] = "/proc/thread-self/fd/";
    char* digit = link + 21;
    for (int rest = descriptor; rest >= 10; rest /= 10) ++digit;
    for (int rest = descriptor; digit >= link + 21; rest /= 10) *digit-- = static_cast<char>('0' + rest % 10);
    if (room() < page_size) return false;
    const long size = call(sys_readlinkat, 0, address_of(descriptor < 0 ? "/proc/thread-self/cwd" : link),
                           address_of(data()), page_size);
    if (size >= 0) return keep(static_cast<uint32_t>(descriptor), static_cast<uint64_t>(size), true);
    // Either it is not open, or there is no /proc here.
    return descriptor >= 0 && call(sys_fcntl, static_cast<uint64_t>(descriptor), 1 /* F_GETFD */) < 0 &&
           keep(static_cast<uint32_t>(descriptor), 0, true);
  }

  Lane& lane_;
  char* start_;
  char* next_;
  char* end_;
};

// A thread may even unmap its own stack, below which the stubs park registers.
bool covers_something_of_ours(const Lane& lane) {
  const uint64_t start = lane.arguments[0], size = lane.arguments[1];
  if (lane.stack_pointer - start <= size) return true;
  for (uint64_t i = 0; i < control().range_count; ++i) {
    const Control::Range& range = control().ranges[i];
    if (start < range.end && (start >= range.start || size > range.start - start)) return true;
  }
  return false;
}

bool is_netlink(uint64_t descriptor) {
  constexpr uint64_t sol_socket = 1, so_domain = 39;
  int domain = 0, size = sizeof domain;
  call(sys_getsockopt, descriptor, sol_socket, so_domain, address_of(&domain), address_of(&size));
  return domain == 16;
}

uint64_t length_of(const char* text) {
  uint64_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}

bool starts_with(const char* text, const char* start) {
  while (*start != '\0' && *text == *start) ++text, ++start;
  return *start == '\0';
}

// Only for one that is `in_a_dull_folder` does the name as given say all, which spares asking for its real path.
enum class Opening : uint8_t { telling, dull, in_a_dull_folder };

Opening opening_by(const Lane& lane, uint8_t path_argument) {
  const uint64_t flags = lane.arguments[path_argument + 1];
  if (lane.result < 0 || (flags & 3) == 1 /* O_WRONLY */ || (flags & o_directory) != 0) return Opening::dull;
  const char* path = pointer_to<char>(lane.arguments[path_argument]);
  const uint64_t size = length_of(path);
  for (const char* name = plan().dull_names; *name != '\0'; name += length_of(name) + 1) {
    const uint64_t skipped = *name == '$' ? size - least(size, length_of(name + 1)) : 0;
    if (starts_with(path + skipped, name + 1))
      return *name == '^' && (flags & 3) == 0 && !starts_with(path, "/proc/") ? Opening::in_a_dull_folder
                                                                              : Opening::dull;
  }
  return Opening::telling;
}

}  // namespace

// Returns whether to make the call here.
extern "C" bool before_call(Lane& lane) {
  if (lane.number >= Plan::calls) return false;
  const Rule* rule = &plan().rule_for(lane.number, lane.arguments);
  lane.rule = rule;
  if (rule->action == Rule::Action::decline || rule->check == Rule::Check::range) lane.readable_page = 0;
  if (rule->action == Rule::Action::decline) return false;
  if (rule->check == Rule::Check::range && covers_something_of_ours(lane)) return false;
  if (rule->check == Rule::Check::not_netlink && is_netlink(lane.arguments[0])) return false;

  if (lane.head % Lane::half_size >= Lane::turn_at) ring(Bell::turn);
  RecordWriter record(lane);
  auto& entry = record.body<EntryBody>();
  for (int i = 0; i < 6; ++i) entry.arguments[i] = lane.arguments[i];
  entry.site = lane.site;
  if (!record.add(&plan().pieces[rule->first_piece], rule->entry_pieces)) return false;
  if (rule->action == Rule::Action::pass) return true;
  lane.entry_at = lane.head;
  record.commit(Header::Kind::entry, now());
  if (plan().measures_cpu_time) lane.cpu_time = cpu_time();
  return true;
}

// From a hand-over the thread does not come back here.
extern "C" void after_call(Lane& lane) {
  const Rule& rule = *lane.rule;
  if (rule.check == Rule::Check::not_cut && lane.result == -eintr) return ring(Bell::hand_over);
  if (rule.action == Rule::Action::pass) return;
  const Piece* pieces = &plan().pieces[rule.first_piece];
  RecordWriter record(lane);
  record.body<ReturnBody>() = {lane.result, plan().measures_cpu_time ? cpu_time() - lane.cpu_time : 0};
  const Opening opening = rule.check == Rule::Check::dull_path ? opening_by(lane, pieces->pointer) : Opening::dull;
  if (opening == Opening::telling ||
      (opening == Opening::dull && !record.add(pieces + rule.entry_pieces, rule.return_pieces)))
    return ring(Bell::hand_over);
  record.commit(Header::Kind::return_, now());
}

}  // namespace binsmith::recorder
