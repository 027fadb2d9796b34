// strace's logs, the values in their arguments, and the reports that explain them.

#include "base/text.h"
#include "explain/render/render.h"
#include "target.h"
#include "trace/calls/decoder.h"
#include "trace/calls/types.h"
#include "trace/log/notation.h"
#include "trace/log/reader.h"

namespace binsmith::fuzz {
namespace {

using namespace trace;

void read_values(std::string_view list) {
  touch(argument(list, 1));
  touch(field(list, "flags"));
  for (Items items(list); !items.at_end();) {
    const std::string_view item = items.next();
    for (const std::string_view element : elements(item)) touch(element);
    number_in(item);
    string_in(item);
    target_in(item);
  }
}

class Checker : public EventSink {
 public:
  explicit Checker(EventSink& next) : next_(next) {}

  void take(const Event& event) override {
    for (const Bytes text : {event.name, event.arguments, event.result, event.error, event.note}) touch(text);
    read_values(event.arguments);
    require(event.thread >= 0, "an id is not negative");
    require(!event.time || *event.time >= Time(), "a time is not negative");
    if (event.kind == Event::Kind::return_) require(!event.result.empty(), "a return has a result");
    if (event.kind == Event::Kind::spawn) require(event.other > 0 && event.other != event.thread, "a child is another");
    if (event.kind == Event::Kind::stack) require(!event.frames.empty(), "a stack has frames");
    next_.take(event);
  }

 private:
  EventSink& next_;
};

void check_reports(explain::Explanation& explanation) {
  conclude(explanation);
  if (explanation.cause) {
    require(!contains(explanation.cause->summary, "\x1b"), "a log cannot drive the terminal");
    size_t size = character_count(explanation.cause->summary);
    for (const explain::Exhibit& exhibit : explanation.cause->evidence) {
      for (const std::string& line : exhibit.lines) size += character_count(line);
    }
    require(size < 4000, "a cause is short");
    const explain::End& end = explanation.history[0].end;
    require(!end.has_come() || end.is_failure() || explanation.cause->is_guess,
            "a run that succeeded has no sure cause");
  }
  static OutputFile nowhere("/dev/null");
  report::Sink out(nowhere);
  render_text(explanation, {}, out);
  render_json(explanation, out);
  render_html(explanation, out);
}

void log(Bytes input) {
  explain::Explanation explanation;
  Checker checker(explanation.history);
  // Small enough for an input to pass it.
  const LogSummary summary = read_log_text(input, checker, {.most_record_bytes = 2 * KiB});
  require((summary.unreadable == 0) == summary.first_unreadable.empty(), "the first unreadable record is named");
  explanation.log = summary;
  check_reports(explanation);
}

// The first line is a secret, and the rest is text to look in.
void secrets(Bytes input) {
  const auto [secret, text] = cut(input, '\n');
  report::Secrets known;
  known.learn(secret);
  known.learn_command(std::vector{std::string(secret), std::string(text)});
  report::SecretSources().learn("token", text, known);
  touch(known.hidden(text));
  for (const report::Secrets::Span& span : known.spans_in(text))
    require(span.start <= span.end && span.end <= text.size(), "a secret lies within its text");
}

// What a program gives a socket. The first byte chooses netlink's protocol and the notation.
void socket_data(Bytes input) {
  if (input.empty()) return;
  const auto choice = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  constexpr uint64_t address = 4096;
  Snapshot memory;
  memory.add_memory(address, input);
  const Style style{.notation = static_cast<Style::Notation>(choice / 32 % 3)};
  Decoder out(style);
  out.snapshot = &memory;
  out.syscall = native_syscalls().front();
  out.is_verbose = true;
  type::write_netlink_data(out, choice % 32, address, input.size());
  type::write_control(out, address, input.size());
  type::write_sockaddr(out, address, static_cast<int>(input.size()));
  require(std::ranges::all_of(out.arguments, [](char c) { return c >= ' ' && c <= '~'; }), "decoded text is printable");
}

}  // namespace

std::vector<Target> trace_targets() { return {{"log", log}, {"secrets", secrets}, {"socket-data", socket_data}}; }

}  // namespace binsmith::fuzz
