// Times, clocks and timers.
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/times.h>
#include <utime.h>

#include "trace/calls/constants.h"
#include "trace/calls/errors.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

// In local time. Empty for the epoch itself, and for what is no time.
std::string date_of(int64_t seconds, uint64_t fraction, int digits) {
  const std::string decimals = std::to_string(fraction);
  const auto width = static_cast<size_t>(digits);
  tm parts{};
  if ((seconds == 0 && fraction == 0) || decimals.size() > width || !localtime_r(&seconds, &parts)) return {};
  const auto format = [&](const char* pattern) {
    std::array<char, 64> text;
    return std::string(text.data(), std::strftime(text.data(), text.size(), pattern, &parts));
  };
  const std::string tail = fraction == 0 ? "" : "." + std::string(width - decimals.size(), '0') + decimals;
  return format("%FT%T") + tail + format("%z");
}

template <typename Timer>
void write_timer(Decoder& out, uint64_t address) {
  if (const auto timer = out.fetch<Timer>(address)) {
    write_time(out << "{it_interval=", timer->it_interval);
    write_time(out << ", it_value=", timer->it_value);
    out << '}';
  }
}

void timeval_part(Decoder& out, std::string_view bytes) { write_time(out, load<timeval>(bytes)); }

constexpr auto timex_members =
    std::to_array<Member>({{"modes", 4, adjustments},  {"offset", 8, i64},    {"freq", 8, i64},
                           {"maxerror", 8, i64},       {"esterror", 8, i64},  {"status", 4, clock_statuses},
                           {"constant", 8, i64},       {"precision", 8, i64}, {"tolerance", 8, i64},
                           {"time", 16, timeval_part}, {"tick", 8, i64},      {"ppsfreq", 8, i64},
                           {"jitter", 8, i64},         {"shift", 4, i32},     {"stabil", 8, i64},
                           {"jitcnt", 8, i64},         {"calcnt", 8, i64},    {"errcnt", 8, i64},
                           {"stbcnt", 8, i64},         {"tai", 4, i32}});

}  // namespace

void write_time(Decoder& out, const timespec& time) {
  out << "{tv_sec=" << time.tv_sec << ", tv_nsec=" << static_cast<uint64_t>(time.tv_nsec) << '}';
}

void write_time(Decoder& out, const timeval& time) {
  out << "{tv_sec=" << time.tv_sec << ", tv_usec=" << static_cast<uint64_t>(time.tv_usec) << '}';
}

void write_date(Decoder& out, int64_t seconds, uint64_t fraction, int digits) {
  if (const std::string date = date_of(seconds, fraction, digits); !date.empty()) out << " /* " << date << " */";
}

void write_ticks(Decoder& out, clock_t ticks) {
  out << static_cast<uint64_t>(ticks);
  if (ticks > 0 && !out.is_raw()) out << " /* " << ticks / 100 << '.' << ticks / 10 % 10 << ticks % 10 << " s */";
}

void timespec_at(Decoder& out, uint64_t value) {
  if (const auto time = out.fetch<timespec>(value)) write_time(out, *time);
}

void timeval_at(Decoder& out, uint64_t value) {
  if (const auto time = out.fetch<timeval>(value)) write_time(out, *time);
}

void timezone_at(Decoder& out, uint64_t value) {
  if (const auto zone = out.fetch<struct timezone>(value)) {
    out << "{tz_minuteswest=" << zone->tz_minuteswest << ", tz_dsttime=" << zone->tz_dsttime << '}';
  }
}

void itimerspec_at(Decoder& out, uint64_t value) { write_timer<itimerspec>(out, value); }
void itimerval_at(Decoder& out, uint64_t value) { write_timer<itimerval>(out, value); }

// The kernel fills it only if a signal cuts short a sleep for a length of time.
void time_left(Decoder& out, uint64_t value) {
  if (out.waits_for_return()) return;
  const bool is_deadline = out.index == 3 && (out.registers[1] & TIMER_ABSTIME) != 0;
  const bool was_cut = out.has_failed && is_restart(static_cast<int>(-out.result));
  was_cut && !is_deadline ? timespec_at(out, value) : address(out, value);
}

void time_at(Decoder& out, uint64_t value) {
  if (const auto time = out.fetch<int64_t>(value)) {
    write_date(out << '[' << *time, *time);
    out << ']';
  }
}

void time_result(Decoder& out, uint64_t value) { (out << value).begin_note() << date_of(out.result, 0, 9); }

void file_timespecs(Decoder& out, uint64_t value) {
  if (!out.fetch<std::array<timespec, 2>>(value)) return;
  out.array<timespec>(value, 2, [&](const timespec& time) {
    if (time.tv_nsec == UTIME_NOW || time.tv_nsec == UTIME_OMIT) {
      if (out.notation != Style::Notation::abbreviated) write_time(out, time);
      const std::string_view name = time.tv_nsec == UTIME_NOW ? "UTIME_NOW" : "UTIME_OMIT";
      if (out.notation == Style::Notation::abbreviated) out << name;
      if (out.notation == Style::Notation::verbose) out << " /* " << name << " */";
    } else {
      write_time(out, time);
      write_date(out, time.tv_sec, static_cast<uint64_t>(time.tv_nsec));
    }
  });
}

void file_timevals(Decoder& out, uint64_t value) {
  if (!out.fetch<std::array<timeval, 2>>(value)) return;
  out.array<timeval>(value, 2, [&](const timeval& time) {
    write_time(out, time);
    write_date(out, time.tv_sec, static_cast<uint64_t>(time.tv_usec), 6);
  });
}

void utimbuf_at(Decoder& out, uint64_t value) {
  if (const auto times = out.fetch<utimbuf>(value)) {
    write_date(out << "{actime=" << times->actime, times->actime);
    write_date(out << ", modtime=" << times->modtime, times->modtime);
    out << '}';
  }
}

void timex_at(Decoder& out, uint64_t value) {
  out.syscall->is_native ? struct_at<timex_members>(out, value) : address(out, value);
}

void clock_state(Decoder& out, uint64_t value) { (out << value).begin_note() << clock_states.find(out.result); }

void tms_at(Decoder& out, uint64_t value) {
  if (const auto times = out.fetch<tms>(value)) {
    write_ticks(out << "{tms_utime=", times->tms_utime);
    write_ticks(out << ", tms_stime=", times->tms_stime);
    write_ticks(out << ", tms_cutime=", times->tms_cutime);
    write_ticks(out << ", tms_cstime=", times->tms_cstime);
    out << '}';
  }
}

}  // namespace binsmith::trace::type
