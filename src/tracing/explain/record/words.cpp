#include "explain/record/words.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace binsmith::explain {
namespace {

constexpr size_t kept_bytes = 4 * KiB;
constexpr size_t longest_line = 400;

// A compiler's first error is the one to read, however many follow.
bool reports_an_error(std::string_view line) {
  const std::string text = lower_case(line);
  return !contains(text, "warning:") &&
         std::ranges::any_of(std::array{"error:", "error[", "error at ", "fatal:", "*** ", "panicked at",
                                        "panic:", "undefined reference", "exception in"},
                             [&](const char* mark) { return contains(text, mark); });
}

// Tools sign off with where help is, or with the news that there was an error.
bool is_sign_off(std::string_view line) {
  return line.starts_with("Try '") || line.starts_with("note: run with") || line.starts_with("Node.js v") ||
         contains(line, ": Exiting with failure");
}

std::string as_seen(std::string_view line) {
  line = trim(line, "\r\n");
  // A progress meter writes over itself. A carriage return in a name does not, and is worth seeing.
  if (std::ranges::count(line, '\r') > 2) line.remove_prefix(line.rfind('\r') + 1);
  std::string text;
  for (size_t at = line.find("\x1b["); at != std::string_view::npos; at = line.find("\x1b[")) {
    text += line.substr(0, at);
    line = clamped(line, std::min(line.find_first_not_of("0123456789;?", at + 2), line.size()) + 1);
  }
  text += line;
  text.erase(text.find_last_not_of(" \t") + 1);
  return elide_end(text, longest_line);
}

}  // namespace

void Words::add(Bytes bytes, bool is_cut, Order order) {
  if (bytes.empty() && !is_cut) return;
  text_ += bytes;
  if (is_cut) text_ += "…\n";
  ends_.emplace_back(text_.size(), order);
  if (text_.size() > 2 * kept_bytes) drop_old_lines();
}

void Words::drop_old_lines() {
  const size_t least = text_.size() - std::min(text_.size(), kept_bytes);
  const size_t newline = text_.find('\n', least);
  const size_t dropped = newline < least + kept_bytes / 2 ? newline + 1 : least;
  const Bytes old = Bytes(text_).substr(0, dropped);
  for (const std::string_view line :
       first_error_.text.empty() && contains(old, "rror") ? split_lines(old) : std::vector<Bytes>()) {
    if (first_error_.text.empty() && reports_an_error(line)) first_error_ = {as_seen(line), ends_.front().second};
  }
  text_.erase(0, dropped);
  std::erase_if(ends_, [&](const auto& end) { return end.first <= dropped; });
  for (auto& [end, order] : ends_) end -= dropped;
}

std::vector<Words::Line> Words::lines() const {
  std::vector<Line> result;
  if (!first_error_.text.empty()) result.push_back(first_error_);
  size_t end = 0;
  for (const std::string_view line : split_lines(text_)) {
    end += line.size();
    std::string text = as_seen(line);
    if (!trim(text).empty())
      result.push_back(
          {std::move(text), std::ranges::lower_bound(ends_, end, {}, &std::pair<size_t, Order>::first)->second});
  }
  return result;
}

std::string Words::headline() const {
  std::vector<Line> all = lines();
  while (all.size() > 1 && is_sign_off(all.back().text)) all.pop_back();
  if (all.empty()) return {};
  const bool is_traceback =
      std::ranges::any_of(all, [](const Line& line) { return line.text.starts_with("  File \""); });
  const auto error = is_traceback ? all.end() : std::ranges::find_if(all, reports_an_error, &Line::text);
  if (error == all.end()) return std::string(trim(all.back().text));
  const bool goes_on = error->text.ends_with(':') && error + 1 != all.end();
  return std::string(trim(error->text)) + (goes_on ? " " + std::string(trim(error[1].text)) : "");
}

}  // namespace binsmith::explain
