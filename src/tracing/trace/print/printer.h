// Writes events as strace does.
#pragma once

#include <map>
#include <unordered_map>

#include "trace/event.h"
#include "trace/print/log_file.h"

namespace binsmith::trace {

struct Layout {
  // With `when_several`, "[pid N]" stands only while more than one thread lives.
  enum class Ids : uint8_t { none, when_several, always };

  enum class Clock : uint8_t { none, of_day, since_epoch };

  Ids ids = Ids::when_several;
  bool has_program = false;  // With the id.
  Clock clock = Clock::none;
  int clock_digits = 0;  // After the point, as in the next two.
  std::optional<int> relative_time_digits;
  std::optional<int> duration_digits;
  bool has_number = false;
  bool has_instruction = false;
  bool has_argument_names = false;
  bool shows_exits = true;
  bool shows_thread_execve = true;
  size_t result_column = 40;
  std::string notice_prefix;  // If not empty, standard error hears of threads that come and go.
};

class Printer : public EventSink {
 public:
  Printer(Layout layout, LogFile& file) : layout_(std::move(layout)), shared_{&file} {}

  // With a file PREFIX.TID for each thread. Throws if their folder cannot be written.
  Printer(Layout layout, std::string prefix, bool appends);

  // For threads that no spawn announces.
  void add_threads(size_t count) { threads_ += count; }
  void notify(std::string_view message);

  void take(const Event& event) override;
  void flush();

  // Closes the files that it opened itself. Throws if one could not be written.
  void close();

 private:
  struct Page {
    LogFile* file = nullptr;
    Tid open_call = 0;  // The thread whose entry ends the last line.
    size_t line_size = 0;
    std::optional<LogFile> own;
  };

  struct Thread {
    size_t printed_arguments = 0;
    std::string id;  // As it starts a line.
  };

  Thread& thread_of(Tid id);
  Page* page_of(Tid thread);
  void close_page(Tid thread);
  void break_line(Page& page);
  void start_line(Page& page, const Event& event);
  void append_times(std::string& text, const Event& event);
  void print_entry(Page& page, const Event& event);
  void print_return(Page& page, const Event& event);
  void print_other(Page& page, const Event& event);

  Layout layout_;
  std::string padding_ = std::string(layout_.result_column, ' ');
  Page shared_;
  std::string prefix_;
  bool appends_ = false;
  std::map<Tid, Page> pages_;
  std::unordered_map<Tid, Thread> known_;
  std::pair<Tid, Thread*> latest_;
  size_t threads_ = 0;
  std::optional<Time> last_time_;
  std::string first_trouble_;
};

}  // namespace binsmith::trace
