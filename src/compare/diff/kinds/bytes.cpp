// Compares bytes that no reader understands, and shows them as a hex dump.
#include <fmt/compile.h>

#include <array>

#include "base/text.h"
#include "diff/evidence/long_lines.h"
#include "diff/evidence/proofs.h"
#include "diff/kinds/leaves.h"
#include "diff/suspects/binary.h"

namespace binsmith::diff {
namespace {

constexpr size_t row_size = 16;
constexpr size_t default_most_lines = 1024;
constexpr size_t most_bytes_dumped = 64 * MiB;

// With rows of a fixed width, one inserted byte changes every later row. So where the sizes differ, a row also ends
// after certain pairs of bytes, and the two sides fall into step again.
std::vector<Bytes> split_rows(Bytes bytes, bool by_content) {
  std::vector<Bytes> rows;
  while (!bytes.empty()) {
    size_t size = std::min(row_size, bytes.size());
    for (size_t at = 3; by_content && at < size; ++at) {
      const uint32_t pair = static_cast<uint8_t>(bytes[at - 1]) * 256U + static_cast<uint8_t>(bytes[at]);
      if (pair * 2654435761U >> 27 == 31) size = at + 1;
    }
    rows.push_back(bytes.substr(0, size));
    bytes.remove_prefix(size);
  }
  return rows;
}

std::vector<Edit> edits_in_place(const Both<std::vector<Bytes>>& rows) {
  std::vector<Edit> edits;
  for (size_t row = 0; row < rows.a.size(); ++row) {
    if (rows.a[row] == rows.b[row]) continue;
    if (edits.empty() || edits.back().a.end != row) edits.push_back({{row, row}, {row, row}});
    edits.back().a.end = edits.back().b.end = row + 1;
  }
  return edits;
}

void append_row(std::string& out, size_t offset, Bytes row) {
  constexpr std::string_view digits = "0123456789abcdef";
  constexpr size_t text_column = 41;
  std::array<char, 20> start{};
  out.append(start.data(), fmt::format_to(start.data(), FMT_COMPILE("{:08x}: "), offset));
  out.append(text_column + row.size(), ' ').push_back('\n');
  char* line = &out[out.size() - 1 - row.size() - text_column];
  for (size_t at = 0; at < row.size(); ++at) {
    line[2 * at + at / 2] = digits[unsigned_data(row)[at] >> 4];
    line[2 * at + at / 2 + 1] = digits[unsigned_data(row)[at] & 15];
    line[text_column + at] = row[at] >= ' ' && row[at] <= '~' ? row[at] : '.';
  }
}

std::string describe_strings(const Both<std::vector<Bytes>>& strings) {
  const auto first =
      strings.map([](const std::vector<Bytes>& own) { return own.empty() ? "" : fmt::format("\"{}\"", own.front()); });
  const size_t count = std::max(strings.a.size(), strings.b.size());
  return change_text({first.a, first.b}) + (count > 1 ? " and " + counted(count - 1, "more string") : "");
}

std::string strings_diff(const Scope& scope, const Both<std::vector<Bytes>>& strings) {
  const auto lines = strings.map([](const std::vector<Bytes>& own) {
    std::string text;
    for (const Bytes string : std::span(own).first(std::min(own.size(), default_most_lines)))
      text.append(string.substr(0, MiB)).push_back('\n');
    return text;
  });
  return readable_diff(scope, {lines.a, lines.b});
}

}  // namespace

std::string describe_bytes(Both<Bytes> bytes) {
  const size_t first = common_prefix(bytes.a, bytes.b);
  if (bytes.a.size() != bytes.b.size()) {
    return fmt::format("{} → {}, first different at offset {:#x}", with_commas(bytes.a.size()),
                       counted(bytes.b.size(), "byte"), first);
  }
  size_t count = 0;
  for (size_t at = first; at < bytes.a.size(); at += 4 * KiB) {
    const Both<Bytes> pages = bytes.map([&](Bytes side) { return side.substr(at, 4 * KiB); });
    if (pages.same()) continue;
#pragma omp simd reduction(+ : count)
    for (size_t index = 0; index < pages.a.size(); ++index) count += pages.a[index] != pages.b[index] ? 1U : 0U;
  }
  return fmt::format("{} of {} changed, the first at offset {:#x}", with_commas(count), counted(bytes.a.size(), "byte"),
                     first);
}

std::string hex_diff(const Scope& scope, Both<Bytes> bytes) {
  const Options& options = scope.options();
  if (!options.wants_detail) return {};
  const size_t most_lines = options.most_block_lines.value_or(default_most_lines);
  const size_t context = std::min<size_t>(options.context_lines, 3);

  const size_t same_rows = common_prefix(bytes.a, bytes.b) / row_size;
  const size_t rows_before = same_rows - std::min(same_rows, context);
  // Enough to fill the lines allowed, unless the changes lie far apart.
  const size_t window =
      most_lines == 0 ? most_bytes_dumped : std::min(most_bytes_dumped, std::max(MiB, most_lines * row_size));
  const bool same_size = bytes.a.size() == bytes.b.size();
  const Both<Bytes> rest = bytes.map([&](Bytes side) { return side.substr(rows_before * row_size); });
  const Both<std::vector<Bytes>> rows =
      rest.map([&](Bytes side) { return split_rows(side.substr(0, window), !same_size); });

  std::vector<Edit> edits = same_size ? edits_in_place(rows) : diff_sequences({rows.a, rows.b}, scope.clock());
  const bool is_cut = clamped(rest.a, window) != clamped(rest.b, window);
  // Where one side is shifted, the window's end would pass for a change.
  if (is_cut && !same_size && edits.size() > 1 && edits.back().a.end == rows.a.size()) edits.pop_back();

  const auto append_line = [&](std::string& out, Side side, size_t row) {
    append_row(out, static_cast<size_t>(rows[side][row].begin() - bytes[side].begin()), rows[side][row]);
  };
  std::string diff = UnifiedDiff{edits, rows.a.size(), append_line, rows_before, context, most_lines}.render();
  if (is_cut) diff += fmt::format("[ bytes from offset {:#x} on are not shown ]\n", rows_before * row_size + window);
  return diff;
}

void compare_bytes(const Scope& scope, Both<Bytes> bytes, Cause cause, Difference& out) {
  if (add_proofs(prove_build_paths(scope, bytes), out)) {
    out.unified_diff = hex_diff(scope, bytes);
  } else {
    describe_binary(scope, bytes, cause, out);
  }
}

void describe_binary(const Scope& scope, Both<Bytes> bytes, Cause cause, Difference& out) {
  out.unified_diff = hex_diff(scope, bytes);
  Finding& finding = out.add(cause, describe_bytes(bytes));
  finding.is_vague = true;
  if (cause == Cause::code) return;
  if (const std::optional<BinaryGuess> guess = guess_numbers(scope, bytes)) {
    finding.summary = fmt::format("{}; {}", guess->summary, finding.summary);
    finding.suspect = guess->cause;
    finding.producer = guess->producer;
    return;
  }
  const Both<std::vector<Bytes>> strings = differing_strings(bytes);
  if (strings.all(&std::vector<Bytes>::empty)) return;
  if (const std::optional<Guess> guess = guess_strings(scope, strings)) finding.suspect = guess->cause;
  finding.summary = fmt::format("{}; {}", describe_strings(strings), finding.summary);
  if (scope.options().wants_detail) out.add_view("strings", strings_diff(scope, strings));
}

}  // namespace binsmith::diff
