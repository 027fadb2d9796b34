#include "trace/print/printer.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <ctime>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace binsmith::trace {
namespace {

using Kind = Event::Kind;

int64_t whole_seconds(Time time) { return std::chrono::floor<std::chrono::seconds>(time).count(); }
int64_t microseconds_past(Time time) { return time.count() / 1000 % 1'000'000; }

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
  out += printable(fmt::format(" > {}({}) [{:#x}]", frame.module, place, frame.address)) + '\n';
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
    std::string& out = page->file->text();
    if (event.kind == Kind::entry) {
      start_line(*page, event);
      out.append(event.name).append("(").append(event.arguments);
      page->line_size += event.name.size() + 1 + event.arguments.size();
      page->open_call = event.thread;
      printed_arguments_[event.thread] = event.arguments.size();
    } else if (event.kind == Kind::return_) {
      print_return(*page, event);
    } else {
      print_other(*page, event);
    }
    page->file->settle(event);
  }

  if (event.kind == Kind::detached) notify(fmt::format("Process {} detached", event.thread));
  if (event.kind == Kind::superseded) printed_arguments_[event.thread] = printed_arguments_[event.other];
  if (event.kind == Kind::exited || event.kind == Kind::killed || event.kind == Kind::superseded) {
    const Tid ended = event.kind == Kind::superseded ? event.other : event.thread;
    --threads_;
    printed_arguments_.erase(ended);
    close_page(ended);
  }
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
  break_line(page);
  std::string& text = page.file->text();
  const size_t start = text.size();
  const auto out = std::back_inserter(text);
  if (layout_.ids == Layout::Ids::always) fmt::format_to(out, FMT_COMPILE("{:<5} "), event.thread);
  if (layout_.ids == Layout::Ids::when_several && threads_ > 1) fmt::format_to(out, "[pid {:5}] ", event.thread);

  const Time time = event.time.value_or(Time());
  if (layout_.clock >= 3) {
    fmt::format_to(out, "{}.{:06} ", whole_seconds(time), microseconds_past(time));
  } else if (layout_.clock > 0) {
    const std::time_t seconds = whole_seconds(time);
    std::tm local{};
    localtime_r(&seconds, &local);
    fmt::format_to(out, "{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
    text += layout_.clock == 2 ? fmt::format(".{:06} ", microseconds_past(time)) : " ";
  }
  if (layout_.has_relative_time) {
    const Time gap = std::max(Time(), time - std::exchange(last_time_, time).value_or(time));
    const std::string spelled = fmt::format("{:6}.{:06}", whole_seconds(gap), microseconds_past(gap));
    text += layout_.clock > 0 ? "(+" + spelled + ") " : spelled + ' ';
  }
  if (layout_.has_instruction)
    text += event.instruction ? fmt::format("[{:016x}] ", *event.instruction) : "[????????????????] ";
  page.line_size = text.size() - start;
}

void Printer::print_return(Page& page, const Event& event) {
  std::string& out = page.file->text();
  const bool is_resumed = page.open_call != event.thread;
  if (is_resumed) start_line(page, event);
  const size_t start = out.size();
  if (is_resumed) out.append("<... ").append(event.name).append(" resumed>");
  out.append(clamped(event.arguments, printed_arguments_[event.thread]));
  out.append(event.result == "?" && event.arguments.ends_with(", ") ? " <unfinished ...>) " : ") ");
  const size_t column = page.line_size + out.size() - start;
  out.append(layout_.result_column - std::min(layout_.result_column, column), ' ').append("= ").append(event.result);
  if (!event.error.empty()) out.append(" ").append(event.error);
  if (!event.note.empty()) out.append(" (").append(event.note).append(")");
  if (event.is_injected) out.append(" (INJECTED)");
  if (layout_.has_duration && event.duration)
    fmt::format_to(std::back_inserter(out), " <{}.{:06}>", whole_seconds(*event.duration),
                   microseconds_past(*event.duration));
  out.push_back('\n');
  append_dump(out, event.data);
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
