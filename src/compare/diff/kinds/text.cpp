// Compares texts line by line, and says in one line what changed. JSON and XML are text too, described by their values.
#include "base/text.h"

#include "diff/evidence/excerpts.h"
#include "diff/evidence/json_changes.h"
#include "diff/evidence/line_proofs.h"
#include "diff/evidence/long_lines.h"
#include "diff/kinds/leaves.h"
#include "diff/kinds/outlined.h"
#include "diff/suspects/lines.h"

namespace binsmith::diff {
namespace {

// Whether the two are equal but for characters in `blanks`.
bool equal_without(Both<Bytes> texts, std::string_view blanks) {
  while (true) {
    const size_t same = common_prefix(texts.a, texts.b);
    size_t skipped = 0;
    for (const Side side : sides) {
      const size_t end = std::min(texts[side].find_first_not_of(blanks, same), texts[side].size());
      skipped += end - same;
      texts[side].remove_prefix(end);
    }
    if (skipped == 0) return texts.a.empty() && texts.b.empty();
  }
}

// A block may start with a bracket or a blank line, which says nothing.
std::string describe_block(const LineDiff& diff, Side side, Range lines) {
  size_t at = lines.begin;
  while (at < lines.end && std::ranges::none_of(diff.line(side, at), is_word_character)) ++at;
  if (at == lines.end) at = lines.begin;
  return fmt::format("line {} {}: {}", diff.line_number(at), side == Side::a ? "removed" : "added",
                     elide_middle(trim(diff.line(side, at)), 100));
}

std::string describe_edit(const Scope& scope, const LineDiff& diff, const Edit& edit) {
  const auto first = [&](Side side) { return trim(diff.line(side, edit[side].begin)); };
  if (edit.a.empty()) return describe_block(diff, Side::b, edit.b);
  if (edit.b.empty()) return describe_block(diff, Side::a, edit.a);
  if (changes_a_long_line(diff, edit)) return describe_places(scope, diff, {&edit, 1});
  return fmt::format("line {}: {}", diff.line_number(edit.a.begin), change_text({first(Side::a), first(Side::b)}));
}

std::string describe_text(const Scope& scope, Both<Bytes> texts, const LineDiff& diff, const std::vector<Edit>& edits) {
  constexpr Bytes byte_order_mark = "\xef\xbb\xbf";
  for (const Side side : sides) {
    if (texts[side].starts_with(byte_order_mark) && texts[side].substr(3) == texts[other(side)]) {
      return fmt::format("only a byte order mark, in {}", label(side));
    }
  }
  if (equal_without(texts, " \t\r\n"))
    return fmt::format("only white space, first in line {}", diff.line_number(edits.front().a.begin));

  if (!diff.is_partial() &&
      std::ranges::any_of(edits, [&](const Edit& edit) { return changes_a_long_line(diff, edit); }))
    return describe_places(scope, diff, edits);

  Both<size_t> changed{};
  for (const Edit& edit : edits) changed = {changed.a + edit.a.size(), changed.b + edit.b.size()};
  if (changed.a <= 1 && changed.b <= 1 && edits.size() == 1) return describe_edit(scope, diff, edits.front());
  return fmt::format("{}-{} +{} lines; {}", diff.is_partial() ? "over " : "", with_commas(changed.a),
                     with_commas(changed.b), describe_edit(scope, diff, edits.front()));
}

// A finding for each suspect, and one for the lines that have none. Returns whether it added any.
bool add_suspected_lines(const Scope& scope, const LineDiff& diff, const std::vector<Edit>& edits, Difference& out) {
  Both<std::vector<size_t>> places;
  Both<std::vector<Bytes>> lines;
  for (const Edit& edit : edits) {
    for (const Side side : sides) {
      for (size_t at = edit[side].begin; at < edit[side].end; ++at) {
        places[side].push_back(at);
        lines[side].push_back(diff.line(side, at));
      }
    }
  }
  const std::vector<LineGroup> groups = diff.is_partial() ? std::vector<LineGroup>() : guess_lines(scope, lines);
  for (const auto& [guess, count, first, are_moved] : groups) {
    const Edit example =
        for_both([&](Side side) { return Range{places[side][first[side]], places[side][first[side]] + 1}; });
    const std::string lead = guess && guess->cause == Cause::unsorted ? "the same items in another order; "
                             : count > 1 ? fmt::format("-{0} +{0} lines; ", with_commas(count))
                                         : "";
    Finding& finding =
        out.add(Cause::text, are_moved ? fmt::format("the same lines in another order ({} moved)", with_commas(count))
                                       : lead + describe_edit(scope, diff, example));
    blame(guess, finding);
  }
  return !groups.empty();
}

// False unless both are JSON, and not huge: each value takes some hundred bytes, however short it is.
bool add_json_changes(const Scope& scope, Both<Bytes> texts, Difference& out) {
  constexpr ptrdiff_t most_values = 1'000'000;
  const auto may_be_json = [](Bytes text) {
    const Bytes start = trim(text.substr(0, KiB), "\xef\xbb\xbf \t\r\n");
    return text.size() <= 32 * MiB && (start.starts_with('{') || start.starts_with('[')) &&
           std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; }) <= most_values;
  };
  if (!texts.all(may_be_json)) return false;
  Both<std::optional<Json>> documents = texts.map(parse_json);
  if (!documents.a || !documents.b) return false;
  const auto [edits, shuffles] = json_changes({&*documents.a, &*documents.b}, scope.clock());
  add_changes(scope, edits, "JSON values", out);
  if (!shuffles.empty()) {
    // Where values were edited, a single move was made by the same hand.
    const auto is_edit = [](const Finding& finding) { return finding.is_substantive() && !finding.suspect; };
    const bool is_suspect = shuffles.size() > 1 || std::ranges::none_of(out.findings, is_edit);
    std::vector<std::string> moves(shuffles.size());
    std::ranges::transform(shuffles, moves.begin(), &PropertyChange::description);
    Finding& finding = out.add(Cause::text, "the same items in another order; " + some_of(moves));
    if (is_suspect) finding.suspect = Cause::unsorted;
  }
  if (!edits.empty() || !shuffles.empty()) return true;
  if (documents.a->spelled() == documents.b->spelled()) {
    out.add(Cause::text, "the same JSON values, with other spacing");
  } else {
    out.add(Cause::text, "the same JSON values, with the keys in another order").suspect = Cause::unsorted;
  }
  return true;
}

// The edits that no proof explains. The proofs of the others are added to `out`.
std::vector<Edit> unproved_edits(const Scope& scope, Both<Bytes> texts, const LineDiff& diff, Difference& out) {
  LineProver prover(scope, texts);
  std::vector<Edit> unproved;
  for (const Edit& edit : diff.edits()) {
    if (edit.a.size() != edit.b.size()) {
      unproved.push_back(edit);
      continue;
    }
    for (size_t a = edit.a.begin, b = edit.b.begin; a < edit.a.end; ++a, ++b) {
      if (a % 1024 == 0) scope.clock().check_time();
      const Both<Bytes> lines{diff.line(Side::a, a), diff.line(Side::b, b)};
      if (lines.same() || add_proofs(prover.prove(lines), out)) continue;
      if (unproved.empty() || unproved.back().a.end != a || unproved.back().b.end != b)
        unproved.push_back({{a, a}, {b, b}});
      ++unproved.back().a.end;
      ++unproved.back().b.end;
    }
  }
  return unproved;
}

void compare_unmasked(const Scope& scope, Both<Bytes> texts, Difference& out) {
  const LineDiff diff(scope, texts);
  out.unified_diff = readable_diff(scope, diff);
  const std::vector<Edit> edits = unproved_edits(scope, texts, diff, out);
  if (edits.empty()) {
    if (diff.is_partial())
      out.add(Cause::text, fmt::format("differs past {} that were aligned", counted(LineDiff::most_lines, "line")));
    return;
  }
  if (equal_without(texts, "\r")) {
    out.add(Cause::text, "only line endings (CRLF and LF)").suspect = Cause::line_endings;
    return;
  }
  constexpr size_t long_line = 300;
  const Side side = edits.front().a.empty() ? Side::b : Side::a;
  const bool has_long_lines = diff.line(side, edits.front()[side].begin).size() > long_line;
  // What was proved of some lines would be found again as a change of their elements.
  const bool may_go_by_element = out.findings.empty() && !scope.is_literal && !diff.is_partial();
  if (may_go_by_element && compare_xml(scope, texts, has_long_lines, out)) return;
  if (!add_json_changes(scope, texts, out) && !add_suspected_lines(scope, diff, edits, out))
    out.add(Cause::text, describe_text(scope, texts, diff, edits));
}

}  // namespace

void compare_text(const Scope& scope, Both<Bytes> texts, Difference& out) {
  const Masks& masks = scope.options().masks;
  if (masks.empty()) {
    compare_unmasked(scope, texts, out);
  } else if (const auto masked = texts.map([&](Bytes text) { return masks.apply(text); }); masked.same()) {
    out.set_aside(Cause::masked, "differs only in masked text");
  } else {
    compare_unmasked(scope, {masked.a, masked.b}, out);
  }
  if (contains(texts.a.substr(0, KiB), "<!-- Generated by javadoc")) out.attribute_to(Producer::javadoc);
}

}  // namespace binsmith::diff
