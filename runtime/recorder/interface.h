// What the tracer and the recorder agree on. src/tracing/trace/fast/capture.cpp explains the whole.
#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): there is no C++ library in the recorder.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#include "layout.h"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace binsmith::recorder {

// The recorder's first bytes: where its steps are, so that the tracer can tell how far a stopped thread has come.
struct Directory {
  uint16_t rung;    // Just past the doorbell, the one call of the recorder's that stops.
  uint16_t errand;  // Runs an Errand, and rings with its result.
  uint16_t enter;   // Stubs jump here.
  uint16_t parked;  // From here on, some of the program's registers lie below its stack,
  uint16_t flags_parked;
  uint16_t saved;  // and from here on, all are in the lane.
  uint16_t call;   // The program's own call.
  uint16_t noted;  // The lane has its result.
};

// Why the doorbell rings. It is the second argument of a prctl that means nothing.
enum class Bell : uint8_t {
  turn,       // Half of a lane is full, and the tracer is to move its head to the other.
  hand_over,  // The call has been made, but the tracer must see its outcome for itself.
  errand,     // An errand is done, and the third argument is its result.
};

enum class Errand : uint8_t {
  settle,        // Maps the private part. It has no stack, and so comes first.
  call,          // Any system call, with its number last.
  share,         // (size): maps a new file as the shared part, and returns its descriptor.
  prepare_code,  // (stubs, size of stubs, code, size of code): maps stubs near there, and veils the code if it has a
                 // size.
};

// The protection key of code that may run but not be read.
inline constexpr uint64_t veil_key = 15;

// Some memory that a call's arguments lead to, or a descriptor whose target is wanted.
struct Piece {
  enum class Shape : uint8_t {
    bytes,        // `unit` bytes, times argument `count` if there is one.
    string,       // Up to its null.
    descriptors,  // One of select's sets.
    sized,        // Argument `count` points to its size.
    vectors,      // `count` iovecs, and the bytes of each.
    message,      // A msghdr, and all that it points to.
    target,       // What the descriptor `pointer` is open on.
    folder,       // The same, but only if the path that follows it is relative.
  };

  static constexpr uint8_t none = 0xff;
  static constexpr uint8_t result = 6;  // In place of an argument.

  Shape shape = Shape::bytes;
  uint8_t pointer = 0;
  uint8_t count = none;
  bool needs_success = false;
  bool is_bounded_by_result = false;  // Which counts units.
  bool is_written = false;            // By the kernel, so that it is known to be readable.
  uint16_t unit = 1;
  uint32_t most = UINT32_MAX;  // Of a buffer or a string, only this many bytes matter.
};

struct Test {
  uint64_t mask = 0;
  uint64_t value = 0;
  uint8_t argument = 0;
  bool is_lower_bound = false;  // Otherwise the bits under the mask must equal the value.

  constexpr bool holds(const uint64_t* arguments) const {
    const uint64_t bits = arguments[argument] & mask;
    return is_lower_bound ? bits >= value : bits == value;
  }
};

// Of a call's rules, the first that matches says what to do. The last always matches.
struct Rule {
  enum class Action : uint8_t {
    decline,  // Make it where the program would have, so that the kernel filter decides whether it stops.
    pass,     // Make it here, without a record.
    record,
  };

  // What else keeps it from being made here, or from being finished here.
  enum class Check : uint8_t {
    none,
    range,        // Its first two arguments cover something of ours.
    not_netlink,  // Its descriptor is a netlink socket, whose protocol only the tracer can ask for.
    not_cut,      // It fails with EINTR, perhaps only because it is traced.
    dull_path,    // It opens a file for reading whose name is not among the dull ones. The path is its first piece.
  };

  Test test;
  bool is_negated = false;
  Action action = Action::decline;
  Check check = Check::none;
  uint8_t entry_pieces = 0;
  uint8_t return_pieces = 0;  // These follow those of the entry.
  uint16_t first_piece = 0;
};

// It follows the recorder's code, and is the same in every process.
struct Plan {
  static constexpr uint32_t calls = 512;

  bool measures_cpu_time;
  char dull_names[511];  // Each ends in a null, and an empty one ends the list. "^/usr/" is a start and "$.h" an end.
  uint16_t first_rule[calls];
  Piece pieces[768];
  Rule rules[512];  // The first declines.

  constexpr const Rule& rule_for(uint64_t number, const uint64_t* arguments) const {
    const Rule* rule = &rules[first_rule[number]];
    while (rule->test.holds(arguments) == rule->is_negated) ++rule;
    return *rule;
  }
};

inline constexpr size_t plan_offset = 0x2000;

struct Control {
  struct Range {
    uint64_t start, end;
  };

  // A thread finds its lane in the row of the low byte of its id.
  struct Seat {
    uint32_t thread, lane;
  };

  uint32_t is_on;
  uint32_t only_lane;  // As an offset from the recorder's start, like a seat's. Zero once there are threads.
  uint64_t clock;      // The vDSO's clock_gettime, or zero.
  uint64_t range_count;
  Range ranges[30];  // The recorder, its stubs, and the code that jumps to them.
  uint64_t unused;
  Seat seats[256][4];
};

// A record is a header, a body for its kind, and copies, each padded to eight bytes.
struct Header {
  enum class Kind : uint16_t { entry, return_ };

  uint32_t size;
  Kind kind;
  uint16_t number;
  uint64_t time;  // By CLOCK_MONOTONIC, in nanoseconds.
};

struct EntryBody {
  uint64_t arguments[6];
  uint64_t site;
};

struct ReturnBody {
  int64_t result;
  uint64_t cpu_time;
};

struct Copy {
  uint64_t place;  // An address, or a descriptor.
  uint32_t size;
  uint32_t is_target;
};

// One thread's registers, stack and records. The thread fills one half while the tracer reads the other.
struct Lane {
  static constexpr size_t half_size = 104 << 10;
  static constexpr size_t turn_at = 64 << 10;  // What is left holds one call's records, such as a folder's 32 KiB.

  uint64_t arguments[6];
  uint64_t number;
  uint64_t site;  // The program's instruction that would have made the call.
  uint64_t stack_pointer;
  uint64_t flags;
  int64_t result;
  uint64_t is_made;
  uint64_t kept[24];  // The other registers.

  const Rule* rule;
  uint64_t readable_page;  // The last that the kernel was asked about, unless the thread has changed a mapping since.
  uint64_t cpu_time;
  uint64_t entry_at;
  uint64_t head;  // Counts bytes from the first half on, without wrapping. What lies before it is complete.

  char stack[LANE_STACK_TOP - 328];
  char halves[2 * half_size];

  constexpr char* at(uint64_t position) { return halves + position % sizeof halves; }
};

inline constexpr size_t first_lane_offset = 12 << 10;  // In the shared part.

static_assert(sizeof(Plan) <= RECORDER_PRIVATE - plan_offset && sizeof(Control) <= first_lane_offset);
static_assert(offsetof(Control, is_on) == CONTROL_IS_ON && offsetof(Control, only_lane) == CONTROL_ONLY_LANE &&
              offsetof(Control, seats) == CONTROL_SEATS);
static_assert(offsetof(Lane, arguments) == LANE_ARGUMENTS && offsetof(Lane, number) == LANE_NUMBER &&
              offsetof(Lane, site) == LANE_SITE && offsetof(Lane, stack_pointer) == LANE_STACK_POINTER &&
              offsetof(Lane, flags) == LANE_FLAGS && offsetof(Lane, result) == LANE_RESULT &&
              offsetof(Lane, is_made) == LANE_IS_MADE && offsetof(Lane, kept) == LANE_KEPT &&
              offsetof(Lane, halves) == LANE_STACK_TOP);

}  // namespace binsmith::recorder
// NOLINTEND(modernize-avoid-c-arrays)
