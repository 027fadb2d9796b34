#include "diff/evidence/long_lines.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "diff/evidence/excerpts.h"

namespace binsmith::diff {
namespace {

constexpr size_t longest_whole_line = 500;

bool has_long_line(const LineDiff& diff, Side side, Range lines) {
  return std::ranges::any_of(std::span(diff.lines()[side]).subspan(lines.begin, lines.size()),
                             [](Bytes line) { return line.size() > longest_whole_line; });
}

// Columns count characters, and both start at 1.
struct TextPosition {
  size_t line = 1;
  size_t column = 1;

  void pass(Bytes text) {
    const size_t last_line = text.rfind('\n') + 1;
    line += static_cast<size_t>(std::ranges::count(text.substr(0, last_line), '\n'));
    column = (last_line > 0 ? 1 : column) + character_count(text.substr(last_line));
  }
};

// One changed place, or several that are close, with their surroundings.
struct Passage {
  Both<Bytes> texts;
  Both<TextPosition> positions;  // Of the first change.
  bool starts_a_line = false;
  bool ends_a_line = false;
};

Bytes joined_lines(const LineDiff& diff, Side side, Range lines) {
  return lines.empty() ? "" : Bytes(diff.line(side, lines.begin).begin(), diff.line(side, lines.end - 1).end());
}

std::vector<Edit> join_close_places(const std::vector<Edit>& places, size_t context) {
  std::vector<Edit> joined;
  for (const Edit& place : places) {
    const size_t gap = joined.empty() ? SIZE_MAX : place.a.begin - joined.back().a.end;
    // Where every name was changed, the joining would have no end.
    const bool is_full = joined.empty() || std::max(joined.back().a.size(), joined.back().b.size()) > 2 * context;
    if (gap > (is_full ? context / 4 : context) || (is_full && joined.back().a.size() > 4 * context))
      joined.push_back(place);
    for (const Side side : sides) joined.back()[side].end = place[side].end;
  }
  return joined;
}

// The surroundings are at most `context` bytes that both sides have, within the line.
std::vector<Passage> passages_in(const Scope& scope, const LineDiff& diff, const Edit& edit, size_t context) {
  const Both<Bytes> texts = for_both([&](Side side) { return joined_lines(diff, side, edit[side]); });
  const std::vector<Edit> places = join_close_places(changed_places(texts, scope.clock()), context);
  const auto is_line_start = [&](Side side, size_t at) { return at == 0 || texts[side][at - 1] == '\n'; };
  Both<TextPosition> positions = edit.map([&](Range lines) { return TextPosition{diff.line_number(lines.begin)}; });
  Both<size_t> passed{};
  std::vector<Passage> passages;
  for (size_t index = 0; index < places.size(); ++index) {
    const auto [a, b] = places[index];
    const size_t last = index > 0 ? places[index - 1].a.end : 0;
    const size_t next = index + 1 < places.size() ? places[index + 1].a.begin : texts.a.size();
    Bytes before = part_of_text(texts.a, {std::max(last, cut_before(texts.a, a.begin, context)), a.begin});
    Bytes after = part_of_text(texts.a, {a.end, std::min(next, cut_after(texts.a, a.end, context))});
    before.remove_prefix(before.rfind('\n') + 1);
    if (contains(after, "\n")) after = after.substr(0, after.find('\n') + 1);
    const bool has_whole_lines = before.empty() && is_line_start(Side::a, a.end) && is_line_start(Side::b, b.end);
    if (has_whole_lines) after = {};

    Passage& passage = passages.emplace_back();
    for (const Side side : sides) {
      const Range place = places[index][side];
      positions[side].pass(part_of_text(texts[side], {std::exchange(passed[side], place.begin), place.begin}));
      passage.texts[side] = part_of_text(texts[side], {place.begin - before.size(), place.end + after.size()});
    }
    passage.positions = positions;
    passage.starts_a_line = is_line_start(Side::a, a.begin - before.size());
    passage.ends_a_line = has_whole_lines || after.ends_with('\n') || a.end + after.size() == texts.a.size();
  }
  return passages;
}

std::string passage_hunk(const Passage& passage) {
  const Both<std::vector<Bytes>> rows = passage.texts.map(split_lines);
  const Both<std::string> extents = for_both([&](Side side) {
    const size_t line = passage.positions[side].line;
    const size_t count = rows[side].size();
    return count == 1 ? std::to_string(line) : fmt::format("{},{}", count == 0 ? line - 1 : line, count);
  });
  const Both<size_t> columns = passage.positions.map(&TextPosition::column);
  std::string hunk = fmt::format("@@ -{} +{} @@ column {}{}\n", extents.a, extents.b, columns.a,
                                 columns.same() ? "" : fmt::format(", in B {}", columns.b));
  for (const Side side : sides) {
    for (const Bytes& row : rows[side]) {
      hunk.append(side == Side::a ? "-" : "+").append(&row == rows[side].data() && !passage.starts_a_line ? "…" : "");
      hunk += row;
      if (row.ends_with('\n')) continue;
      hunk += !passage.ends_a_line                         ? "…\n"
              : passage.texts[other(side)].ends_with('\n') ? "\n\\ No newline at end of file\n"
                                                           : "\n";
    }
  }
  return hunk;
}

// `edits` are among those of the diff. A long line that did not change is shown by its ends.
std::string line_hunks(const LineDiff& diff, std::span<const Edit> edits, size_t context) {
  constexpr size_t context_width = 160;
  const auto is_changed = [&](Side side, size_t line) {
    const auto edit = std::ranges::upper_bound(edits, line, {}, [&](const Edit& each) { return each[side].end; });
    return edit != edits.end() && (*edit)[side].begin <= line;
  };
  const auto append_line = [&](std::string& out, Side side, size_t index) {
    const Bytes line = diff.line(side, index);
    out += line.size() <= longest_whole_line || is_changed(side, index) ? line : elide_middle(line, context_width);
    if (!line.ends_with('\n')) out += "\n\\ No newline at end of file\n";
  };
  return UnifiedDiff{edits, diff.lines().a.size(), append_line, diff.line_number(0) - 1, context}.render();
}

std::string first_rows(std::string diff, size_t most) {
  size_t rows = 0;
  size_t size = 0;
  for (const Bytes row : split_lines(diff)) {
    const bool is_note = row.starts_with('\\');
    if (rows < most || (rows == most && is_note)) size += row.size();
    if (!is_note && !row.starts_with('@')) ++rows;
  }
  if (rows <= most) return diff;
  diff.resize(size);
  return diff + fmt::format("[ {} left out (--max-diff-block-lines) ]\n", counted(rows - most, "line"));
}

std::string positions_text(std::span<const TextPosition> positions) {
  const size_t line = positions.front().line;
  const bool is_one_line = positions.back().line == line;
  std::vector<std::string> texts;
  for (const TextPosition& position : positions)
    texts.push_back(is_one_line ? std::to_string(position.column)
                                : fmt::format("{}:{}", position.line, position.column));
  return is_one_line ? fmt::format("line {}, column{} {}", line, texts.size() > 1 ? "s" : "", fmt::join(texts, ", "))
                     : fmt::format("lines {}", fmt::join(texts, ", "));
}

}  // namespace

bool changes_a_long_line(const LineDiff& diff, const Edit& edit) {
  return !edit.a.empty() && !edit.b.empty() &&
         (has_long_line(diff, Side::a, edit.a) || has_long_line(diff, Side::b, edit.b));
}

std::string describe_places(const Scope& scope, const LineDiff& diff, std::span<const Edit> edits) {
  constexpr size_t most_shown = 4;
  constexpr size_t context = 20;
  constexpr size_t room_of_each = 120;
  size_t count = 0;
  std::vector<TextPosition> positions;
  Both<std::string> shown;
  for (const Edit& edit : edits) {
    for (const Passage& passage : passages_in(scope, diff, edit, context)) {
      if (++count > most_shown) continue;
      positions.push_back(passage.positions.a);
      const Both<Bytes> texts = passage.texts.map([](Bytes text) { return trim(text, "\r\n"); });
      const Both<std::string> parts = Excerpts(texts).fit(room_of_each);
      for (const Side side : sides)
        shown[side] += fmt::format("{}{}{}", count > 1 || !passage.starts_a_line ? "…" : "", parts[side],
                                   passage.ends_a_line ? "" : "…");
    }
  }
  if (count == 0) return "the same text";
  for (const Side side : sides) shown[side] = replace_all(replace_all(shown[side], "……", "…"), "……", "…");
  const std::string where = count <= most_shown ? positions_text(positions)
                                                : fmt::format("{} from {}", counted(count, "place"),
                                                              positions_text(std::span(positions).first(1)));
  return fmt::format("{}: {} → {}", where, shown.a, shown.b);
}

std::string readable_diff(const Scope& scope, const LineDiff& diff) {
  constexpr size_t context_bytes = 40;
  const Options& options = scope.options();
  if (!options.wants_detail) return {};
  const auto has_any = [&](Side side) { return has_long_line(diff, side, {0, diff.lines()[side].size()}); };
  if (!has_any(Side::a) && !has_any(Side::b)) return diff.unified();

  const std::span<const Edit> edits = diff.edits();
  const auto gap_before = [&](size_t index) {
    return index == 0 || index == edits.size() ? SIZE_MAX : edits[index].a.begin - edits[index - 1].a.end;
  };
  std::string out;
  for (size_t begin = 0, end = 1; begin < edits.size(); begin = end++) {
    if (changes_a_long_line(diff, edits[begin])) {
      for (const Passage& passage : passages_in(scope, diff, edits[begin], context_bytes)) out += passage_hunk(passage);
      continue;
    }
    while (end < edits.size() && gap_before(end) <= 2 * options.context_lines && !changes_a_long_line(diff, edits[end]))
      ++end;
    // A hunk's context must stop short of a changed long line, which is not the same on both sides.
    out += line_hunks(diff, edits.subspan(begin, end - begin),
                      std::min({options.context_lines, gap_before(begin), gap_before(end)}));
  }
  const size_t most_rows = options.most_block_lines.value_or(0);
  return most_rows == 0 ? out : first_rows(std::move(out), most_rows);
}

std::string readable_diff(const Scope& scope, Both<Bytes> texts) {
  return scope.options().wants_detail ? readable_diff(scope, LineDiff(scope, texts)) : "";
}

}  // namespace binsmith::diff
