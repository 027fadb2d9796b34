#include "trace/print/printer.h"

#include <fmt/format.h>

#include <ctime>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "trace/live/proc.h"
#include "trace/print/argument_names.h"

namespace binsmith::trace {
namespace {

using Kind = Event::Kind;

int64_t whole_seconds(Time time) { return std::chrono::floor<std::chrono::seconds>(time).count(); }

// With its point.
std::string fraction_of(Time time, int digits) {
  return digits == 0 ? ""
                     : fmt::format(".{:09}", time.count() % 1'000'000'000).substr(0, static_cast<size_t>(digits) + 1);
}

// One call of append costs more than copying a piece does, and a line has a dozen pieces.
template <typename... Pieces>
void append_all(std::string& out, const Pieces&... pieces) {
  size_t end = out.size();
  out.resize(end + (Bytes(pieces).size() + ...));
  ((end += Bytes(pieces).copy(&out[end], Bytes::npos)), ...);
}

void append_dump(std::string& out, Bytes data) {
  constexpr size_t row_size = 16;
  for (size_t at = 0; at < data.size(); at += row_size) {
    std::string hex;
    std::string text;
    for (const char c : data.substr(at, row_size)) {
      hex += to_hex({&c, 1}) + (text.size() == 7 ? "  " : " ");
      text += c >= ' ' && c <= '~' ? c : '.';
    }
    fmt::format_to(std::back_inserter(out), " | {:05x}  {:49} {:16} |\n", at, hex, text);
  }
}

void append_frame(std::string& out, const Frame& frame) {
  const std::string place =
      frame.function.empty() ? "" : fmt::format("{}+{:#x}", symbols::demangle(frame.function), frame.offset);
  out += printable(fmt::format(" > {}({}) [{:#x}]", frame.module, place, frame.address));
  out += (frame.source.empty() ? "" : " " + printable(frame.source)) + '\n';
}

}  // namespace

Printer::Printer(Layout layout, std::string prefix, bool appends)
    : layout_(std::move(layout)), prefix_(std::move(prefix)), appends_(appends) {
  const std::string folder = prefix_.substr(0, prefix_.rfind('/') + 1) + '.';
  if (access(folder.c_str(), W_OK) != 0) throw_system_error("write", prefix_ + ".PID");
}

void Printer::take(const Event& event) {
  if (event.kind == Kind::spawn) {
    ++threads_;
    return notify(fmt::format("Process {} attached", event.other));
  }
  if (Page* page = page_of(event.thread)) {
    if (event.kind == Kind::entry) {
      print_entry(*page, event);
    } else if (event.kind == Kind::return_) {
      print_return(*page, event);
    } else {
      print_other(*page, event);
    }
    page->file->settle(event);
  }

  if (event.kind == Kind::entry || event.kind == Kind::return_) return;
  if (event.kind == Kind::detached) notify(fmt::format("Process {} detached", event.thread));
  if (event.kind == Kind::superseded) thread_of(event.thread).printed_arguments = known_[event.other].printed_arguments;
  if (event.kind == Kind::exited || event.kind == Kind::killed || event.kind == Kind::superseded ||
      event.kind == Kind::detached) {
    const Tid ended = event.kind == Kind::superseded ? event.other : event.thread;
    --threads_;
    latest_ = {};
    known_.erase(ended);
    close_page(ended);
  }
}

Printer::Thread& Printer::thread_of(Tid id) {
  if (latest_.second == nullptr || latest_.first != id) latest_ = {id, &known_[id]};
  return *latest_.second;
}

void Printer::notify(std::string_view message) {
  if (layout_.notice_prefix.empty()) return;
  if (shared_.file != nullptr && shared_.file->is_shared()) {
    break_line(shared_);
    shared_.file->flush();
  }
  (void)write_all(STDERR_FILENO, fmt::format("{}: {}\n", layout_.notice_prefix, message));
}

void Printer::break_line(Page& page) {
  if (std::exchange(page.open_call, 0) != 0) page.file->text() += " <unfinished ...>\n";
}

void Printer::start_line(Page& page, const Event& event) {
  using Ids = Layout::Ids;
  break_line(page);
  std::string& text = page.file->text();
  const size_t start = text.size();
  Thread& thread = thread_of(event.thread);
  if (thread.id.empty()) {
    const std::string name = layout_.has_program ? proc_file(event.thread, "comm") : "";
    const std::string program = name.empty() ? "" : fmt::format("<{}>", printable(trim(name, "\n")));
    thread.id = layout_.ids == Ids::always ? fmt::format("{:<5} ", std::to_string(event.thread) + program)
                                           : fmt::format("[pid {:5}{}] ", event.thread, program);
  }
  if (layout_.ids != Ids::none && (layout_.ids != Ids::when_several || threads_ > 1)) text += thread.id;
  if (layout_.clock != Layout::Clock::none || layout_.relative_time_digits) append_times(text, event);
  if (layout_.has_number) text += fmt::format("[{:4}] ", event.number);
  if (layout_.has_instruction)
    text += event.instruction ? fmt::format("[{:016x}] ", *event.instruction) : "[????????????????] ";
  page.line_size = text.size() - start;
}

void Printer::append_times(std::string& text, const Event& event) {
  const Time time = event.time.value_or(Time());
  const std::time_t seconds = whole_seconds(time);
  if (layout_.clock == Layout::Clock::since_epoch) text += std::to_string(seconds);
  if (layout_.clock == Layout::Clock::of_day) {
    std::tm local{};
    localtime_r(&seconds, &local);
    text += fmt::format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
  }
  const bool has_clock = layout_.clock != Layout::Clock::none;
  if (has_clock) text.append(fraction_of(time, layout_.clock_digits)).push_back(' ');
  if (!layout_.relative_time_digits) return;
  const Time gap = std::max(Time(), time - std::exchange(last_time_, time).value_or(time));
  const std::string spelled =
      fmt::format("{:6}{}", whole_seconds(gap), fraction_of(gap, *layout_.relative_time_digits));
  text += has_clock ? "(+" + spelled + ") " : spelled + ' ';
}

void Printer::print_entry(Page& page, const Event& event) {
  Thread& thread = thread_of(event.thread);
  start_line(page, event);
  const std::string named = layout_.has_argument_names ? with_argument_names(event.name, event.arguments) : "";
  const Bytes arguments = layout_.has_argument_names ? named : event.arguments;
  append_all(page.file->text(), event.name, "(", arguments);
  page.line_size += event.name.size() + 1 + arguments.size();
  page.open_call = event.thread;
  thread.printed_arguments = arguments.size();
}

void Printer::print_return(Page& page, const Event& event) {
  std::string& out = page.file->text();
  Thread& thread = thread_of(event.thread);
  if (layout_.has_program && is_among(event.name, {"execve", "execveat", "prctl"})) thread.id.clear();
  const bool is_resumed = page.open_call != event.thread;
  if (is_resumed) start_line(page, event);
  const size_t start = out.size();
  if (is_resumed) append_all(out, "<... ", event.name, " resumed>");
  const std::string named = layout_.has_argument_names ? with_argument_names(event.name, event.arguments) : "";
  const Bytes rest = clamped(layout_.has_argument_names ? named : event.arguments, thread.printed_arguments);
  const Bytes end = event.result == "?" && event.arguments.ends_with(", ") ? " <unfinished ...>) " : ") ";
  const size_t column = page.line_size + out.size() - start + rest.size() + end.size();
  append_all(out, rest, end, clamped(padding_, column), "= ", event.result);
  if (!event.error.empty()) append_all(out, " ", event.error);
  if (!event.note.empty()) append_all(out, " (", event.note, ")");
  if (event.has_injected_arguments) out += event.is_injected ? " (INJECTED: args, retval)" : " (INJECTED: args)";
  if (event.is_injected && !event.has_injected_arguments) out += " (INJECTED)";
  if (event.is_delayed) out += " (DELAYED)";
  if (layout_.duration_digits && event.duration)
    out +=
        fmt::format(" <{}{}>", whole_seconds(*event.duration), fraction_of(*event.duration, *layout_.duration_digits));
  out.push_back('\n');
  if (!event.data.empty()) append_dump(out, event.data);
  page.open_call = 0;
}

void Printer::print_other(Page& page, const Event& event) {
  std::string& out = page.file->text();
  std::string line;
  if (event.kind == Kind::signal) line = fmt::format("--- {} {} ---", event.name, event.arguments);
  if (event.kind == Kind::stop) line = fmt::format("--- stopped by {} ---", event.name);
  if (event.kind == Kind::exited && layout_.shows_exits) line = fmt::format("+++ exited with {} +++", event.status);
  if (event.kind == Kind::killed && !event.name.empty())
    line = fmt::format("+++ killed by {}{} +++", event.name, event.dumped_core ? " (core dumped)" : "");
  if (event.kind == Kind::superseded && layout_.shows_thread_execve)
    line = fmt::format("+++ superseded by execve in pid {} +++", event.other);
  if (event.kind == Kind::detached && page.open_call == event.thread) {
    out += " <detached ...>\n";
    page.open_call = 0;
  }
  if (!event.frames.empty()) break_line(page);
  for (const Frame& frame : event.frames) append_frame(out, frame);
  if (line.empty()) return;
  start_line(page, event);
  out.append(line).push_back('\n');
}

Printer::Page* Printer::page_of(Tid thread) {
  if (shared_.file != nullptr) return &shared_;
  const auto [place, is_new] = pages_.try_emplace(thread);
  Page& page = place->second;
  try {
    if (is_new) page.file = &page.own.emplace(fmt::format("{}.{}", prefix_, thread), appends_);
  } catch (const Error& error) {
    if (first_trouble_.empty()) first_trouble_ = error.what();
  }
  return page.file != nullptr ? &page : nullptr;
}

void Printer::close_page(Tid thread) {
  auto node = pages_.extract(thread);
  if (!node || !node.mapped().own) return;
  break_line(node.mapped());
  try {
    node.mapped().own->close();
  } catch (const Error& error) {
    if (first_trouble_.empty()) first_trouble_ = error.what();
  }
}

void Printer::flush() {
  for (auto& [thread, page] : pages_) {
    if (page.own) page.own->flush();
  }
}

void Printer::close() {
  if (shared_.file != nullptr) break_line(shared_);
  while (!pages_.empty()) close_page(pages_.begin()->first);
  if (!first_trouble_.empty()) throw Error("{}", first_trouble_);
}

}  // namespace binsmith::trace
