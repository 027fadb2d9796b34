#include "diff/evidence/unified.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::diff {
namespace {

std::string range_text(size_t begin, size_t size) {
  return size == 1 ? std::to_string(begin + 1) : fmt::format("{},{}", size == 0 ? begin : begin + 1, size);
}

size_t count_lines(Bytes text) {
  size_t count = 0;
#pragma omp simd reduction(+ : count)
  for (const char c : text) count += c == '\n' ? 1U : 0U;
  return count;
}

Bytes first_lines(Bytes text) {
  if (text.size() <= LineDiff::most_lines || count_lines(text) < LineDiff::most_lines) return text;
  Bytes rest = text;
  for (size_t line = 0; line < LineDiff::most_lines; ++line) rest = cut(rest, '\n').second;
  return text.substr(0, text.size() - rest.size());
}

}  // namespace

std::string UnifiedDiff::render() const {
  std::string out;
  size_t lines = 0;
  const auto put = [&](char mark, Side side, Range range) {
    const size_t room = most_lines == 0 ? range.size() : most_lines - std::min(most_lines, lines);
    for (size_t line = range.begin; line < range.begin + std::min(room, range.size()); ++line) {
      out += mark;
      append_line(out, side, line);
    }
    lines += range.size();
  };

  for (std::span<const Edit> rest = edits; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() && rest[count].a.begin - rest[count - 1].a.end <= 2 * context) ++count;
    const Edit& first = rest.front();
    const Edit& last = rest[count - 1];
    const size_t before = std::min(context, first.a.begin);
    const size_t after = std::min(context, lines_in_a - last.a.end);
    if (most_lines == 0 || lines < most_lines) {
      const auto extent = [&](Side side) {
        return range_text(lines_before + first[side].begin - before,
                          before + last[side].end - first[side].begin + after);
      };
      out += fmt::format("@@ -{} +{} @@\n", extent(Side::a), extent(Side::b));
    }
    size_t shown = first.a.begin - before;
    for (const Edit& edit : rest.first(count)) {
      put(' ', Side::a, {shown, edit.a.begin});
      put('-', Side::a, edit.a);
      put('+', Side::b, edit.b);
      shown = edit.a.end;
    }
    put(' ', Side::a, {shown, shown + after});
    rest = rest.subspan(count);
  }
  if (most_lines != 0 && lines > most_lines) {
    out += fmt::format("[ {} left out (--max-diff-block-lines) ]\n", counted(lines - most_lines, "line"));
  }
  return out;
}

LineDiff::LineDiff(const Scope& scope, Both<Bytes> texts) : options_(scope.options()) {
  const size_t context = options_.wants_detail ? options_.context_lines : 0;
  size_t start = texts.a.substr(0, common_prefix(texts.a, texts.b)).rfind('\n') + 1;
  size_t tail = common_suffix(texts.a.substr(start), texts.b.substr(start));
  for (size_t kept = 0; kept < context && start > 0; ++kept) start = texts.a.substr(0, start - 1).rfind('\n') + 1;
  for (size_t kept = 0; kept <= context && tail > 0; ++kept) {
    tail = cut(texts.a.substr(texts.a.size() - tail), '\n').second.size();
  }
  lines_before_ = count_lines(texts.a.substr(0, start));

  const Both<Bytes> middles = texts.map([&](Bytes text) { return text.substr(start, text.size() - start - tail); });
  const Both<Bytes> aligned = middles.map(first_lines);
  is_partial_ = aligned.a.size() < middles.a.size() || aligned.b.size() < middles.b.size();
  lines_ = for_both([&](Side side) { return split_lines(aligned[side]); }, aligned.a.size() > MiB);
  edits_ = diff_sequences({lines_.a, lines_.b}, scope.clock());
}

std::string LineDiff::unified() const {
  if (!options_.wants_detail) return {};
  const auto append_line = [&](std::string& out, Side side, size_t index) {
    out += line(side, index);
    if (!line(side, index).ends_with('\n')) out += "\n\\ No newline at end of file\n";
  };
  return UnifiedDiff{edits_,        lines_.a.size(),        append_line,
                     lines_before_, options_.context_lines, options_.most_block_lines.value_or(0)}
      .render();
}

std::string unified_diff(const Scope& scope, Both<Bytes> texts) {
  return scope.options().wants_detail ? LineDiff(scope, texts).unified() : "";
}

}  // namespace binsmith::diff
