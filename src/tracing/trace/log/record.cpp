#include "trace/log/record.h"

#include <fmt/core.h>

#include "base/text.h"
#include "trace/log/notation.h"

namespace binsmith::trace::log {

KeptRecord::KeptRecord(const Record& record) : record_(record) {
  const auto views = {&record_.name, &record_.arguments, &record_.result, &record_.error, &record_.note};
  size_t size = 0;
  for (const std::string_view* view : views) size += view->size();
  text_.resize(size);
  char* next = text_.data();
  for (std::string_view* view : views) {
    *view = {next, view->copy(next, view->size())};
    next += view->size();
  }
}

uint64_t clone_flags(std::string_view arguments) {
  auto flags = static_cast<uint64_t>(number_in(field(arguments, "flags")).value_or(0));  // -X raw
  if (has_word(arguments, "CLONE_FILES")) flags |= clone_files;
  if (has_word(arguments, "CLONE_THREAD")) flags |= clone_thread;
  return flags;
}

Tid child_in(const Record& record) {
  if (!record.ends_call() || !is_clone(record.name) || record.is_injected) return 0;
  const int64_t child = record.other != 0 ? record.other : number_in(record.result).value_or(0);
  return child > 0 && child <= highest_tid ? static_cast<Tid>(child) : 0;
}

bool is_cut_off_clone(const Record& record) {
  return record.ends_call() && is_clone(record.name) && record.result == "?" && record.error.empty();
}

std::string fate_in(const Record& record) {
  if (record.kind == Record::Kind::exited) return std::to_string(record.number);
  return record.kind == Record::Kind::killed ? std::string(record.name) : "";
}

// A small step back is not midnight: summer time ends, and -z prints calls in the order of their returns.
Time unwrapped(Time of_day, Time previous) {
  using namespace std::chrono_literals;
  previous = std::min<Time>(previous, Time::max() - 200h);
  const Time time = previous - previous % 24h + of_day;
  if (time < previous - 2h) return time + 24h;
  return time > previous + 22h && time >= 24h ? time - 24h : time;
}

void count_unreadable(LogSummary& summary, Place place, std::string_view why) {
  if (summary.unreadable++ == 0) summary.first_unreadable = fmt::format("{}, line {}: {}", place.file, place.line, why);
}

}  // namespace binsmith::trace::log
