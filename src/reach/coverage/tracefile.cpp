// lcov's tracefiles, as geninfo(1) describes them. Each line is KEY:VALUE, and a source file's record runs from SF to
// end_of_record. Totals, branches and keys that we do not know are passed over.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "reach/coverage/formats.h"

namespace binsmith::reach {
namespace {

// Splitting a file of 100 MB at once would take twice its size.
std::string_view take_line(Bytes& text) {
  const std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text = clamped(text, text.starts_with("\r\n") ? 2 : 1);
  return trim(line);
}

bool is_comment(std::string_view line) { return line.empty() || line.starts_with('#'); }

uint32_t line_number(std::string_view field) {
  const std::optional<uint64_t> number = parse_number(trim(field));
  if (!number || *number > UINT32_MAX) throw FormatError("a line number is missing or wrong");
  return static_cast<uint32_t>(*number);
}

// Perl writes a large sum with an exponent. Threads that race make gcov's counts negative, which lcov takes for zero.
uint64_t count_of(std::string_view field) {
  field = trim(field);
  if (const std::optional<uint64_t> whole = parse_number(field)) return *whole;
  double number = 0;
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
  if (error != std::errc() || end != field.end() || !std::isfinite(number))
    throw FormatError("a count is missing or wrong");
  return static_cast<uint64_t>(std::clamp(std::ceil(number), 0.0, 0x1p63));
}

std::string_view name(std::string_view field) {
  if (trim(field).empty()) throw FormatError("a name is missing");
  return trim(field);
}

class TracefileReader {
 public:
  void read(std::string_view line) {
    if (line == "end_of_record") {
      file_ = nullptr;
      return;
    }
    const auto [key, value] = cut(line, ':');
    const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
    if (key.empty() || key == line || !std::ranges::all_of(key, is_capital))
      throw FormatError("this is no line of a tracefile");
    const auto [first, rest] = cut(value, ',');
    const auto [second, third] = cut(rest, ',');
    if (key == "SF" || key == "KF") {
      file_ = &coverage_[std::string(name(value))];
      starts_.clear();
    } else if (key == "DA") {  // LINE,COUNT[,CHECKSUM]
      file().add_line(line_number(first), count_of(second));
    } else if (key == "FN") {  // LINE[,LAST_LINE],NAME
      file().add_function(name(parse_number(trim(second)) ? third : rest), {.line = line_number(first)});
    } else if (key == "FNDA") {  // COUNT,NAME
      file().add_function(name(rest), {.calls = count_of(first)});
    } else if (key == "FNL") {  // INDEX,LINE[,LAST_LINE]
      starts_[trim(first)] = line_number(second);
    } else if (key == "FNA") {  // INDEX,COUNT,NAME
      file().add_function(name(third), {starts_[trim(first)], count_of(second)});
    }
  }

  LineCoverage finish() {
    if (file_ != nullptr) throw FormatError("it is cut short: its last record has no end_of_record");
    return std::move(coverage_);
  }

 private:
  FileCoverage& file() {
    if (file_ == nullptr) throw FormatError("no SF line has named the source file");
    return *file_;
  }

  LineCoverage coverage_;
  FileCoverage* file_ = nullptr;
  std::map<std::string_view, uint32_t> starts_;  // The lines of the record's functions, by their index.
};

}  // namespace

bool is_tracefile(Bytes text) {
  // Not only its first line: a tool's warnings may have been saved with it, and the reader says so better.
  for (int lines = 0; lines < 20 && !text.empty();) {
    const std::string_view line = take_line(text);
    if (line.starts_with("TN:") || line.starts_with("SF:")) return true;
    if (!is_comment(line)) ++lines;
  }
  return false;
}

LineCoverage read_tracefile(Bytes text) {
  TracefileReader reader;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    try {
      if (!is_comment(line)) reader.read(line);
    } catch (const FormatError& error) {
      throw FormatError("line {}: {}: {}", number, error.what(), elide_end(printable(line.substr(0, 400)), 80));
    }
  }
  return reader.finish();
}

}  // namespace binsmith::reach
