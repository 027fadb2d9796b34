// A build may write a secret into its output, and then the output's diff has it. In a hex dump it is spelled twice and
// broken over rows, so the rows are joined into the bytes that they show, and those are searched.
#include "rebuild/redaction.h"

#include <fmt/core.h>

#include "base/text.h"

namespace binsmith::rebuild {
namespace {

using report::Secrets;
using Text = std::string_view;

constexpr Text ellipsis = "…";

// "-00000010: 7365 6372 6574 0a                        secret."
struct HexRow {
  static constexpr size_t text_column = 41;

  static size_t column_of(size_t byte) { return 2 * byte + byte / 2; }

  size_t start = 0;  // Of its first digit of data, in the diff.
  std::string bytes;
};

std::optional<HexRow> hex_row(Text diff, Text line) {
  const size_t colon = line.substr(0, 20).find(": ");
  if (colon == Text::npos || colon < 9 || !parse_number(line.substr(1, colon - 1), 16)) return {};
  const Text data = line.substr(colon + 2);
  if (data.size() <= HexRow::text_column) return {};
  HexRow row{static_cast<size_t>(data.data() - diff.data())};
  for (size_t byte = 0; byte < data.size() - HexRow::text_column; ++byte) {
    const std::optional<uint64_t> value = parse_number(clamped(data, HexRow::column_of(byte), 2), 16);
    if (!value) return {};
    row.bytes += static_cast<char>(*value);
  }
  return row;
}

// The rows follow each other in one of the files, and more may come before and after them.
void blot_out(const std::vector<HexRow>& rows, const Secrets& secrets, std::string& diff) {
  std::string bytes(ellipsis);
  for (const HexRow& row : rows) bytes += row.bytes;
  std::vector<bool> is_secret(bytes.size() + ellipsis.size());
  for (const Secrets::Span& span : secrets.spans_in(bytes.append(ellipsis))) {
    for (size_t at = span.start; at < span.end; ++at) is_secret[at] = true;
  }
  size_t at = ellipsis.size();
  for (const HexRow& row : rows) {
    for (size_t byte = 0; byte < row.bytes.size(); ++byte) {
      if (!is_secret[at++]) continue;
      diff.replace(row.start + HexRow::column_of(byte), 2, "**");
      diff[row.start + HexRow::text_column + byte] = '*';
    }
  }
}

std::string without_secret_bytes(Text diff, const Secrets& secrets) {
  std::string out(diff);
  for (const char other_side : {'+', '-'}) {
    std::vector<HexRow> rows;
    for (const Text line : split(diff, "\n")) {
      if (line[0] == other_side) continue;
      if (std::optional<HexRow> row = hex_row(diff, line)) {
        rows.push_back(*std::move(row));
      } else if (!rows.empty()) {
        blot_out(std::exchange(rows, {}), secrets, out);
      }
    }
    blot_out(rows, secrets, out);
  }
  return out;
}

// A compiler may copy a string eight bytes at a time, as in "movabsq $0x7465726365732061, %rax".
std::string without_secret_numbers(std::string line, const Secrets& secrets) {
  constexpr size_t fewest_digits = 8;
  for (size_t at = line.find("$0x"); at != Text::npos; at = line.find("$0x", at + 1)) {
    const size_t size = std::min(line.find_first_not_of("0123456789abcdef", at + 3), line.size()) - at - 3;
    if (size < fewest_digits) continue;
    std::string bytes(ellipsis);
    for (uint64_t rest = parse_number(Text(line).substr(at + 3, size), 16).value_or(0); rest != 0; rest >>= 8U)
      bytes += static_cast<char>(rest);
    if (!secrets.spans_in(bytes.append(ellipsis)).empty()) line.replace(at + 3, size, size, '*');
  }
  return line;
}

// Line by line, so that each keeps its mark and each hunk its size.
std::string hidden_in_diff(Text diff, const Secrets& secrets) {
  const std::string blotted = without_secret_bytes(diff, secrets);
  std::string out;
  for (const Text line : split_lines(blotted)) {
    const Text text = cut(line, '\n').first;
    const bool is_done =
        text.empty() || hex_row(diff, diff.substr(static_cast<size_t>(text.data() - blotted.data()), text.size()));
    out += is_done ? std::string(line)
                   : fmt::format("{}{}{}", line[0], without_secret_numbers(secrets.hidden(text.substr(1)), secrets),
                                 line.substr(text.size()));
  }
  return out;
}

// The summaries show pieces of the lines, without what says that they are secrets.
void learn_from(const diff::Difference& node, Secrets& secrets) {
  std::string text;
  for (const Text line : split_lines(node.unified_diff)) text += line.substr(1);
  secrets.learn_text(text);
  for (const diff::Difference& detail : node.details) learn_from(detail, secrets);
}

class Redaction {
 public:
  explicit Redaction(const Secrets& secrets) : secrets_(secrets) {}

  template <typename... Parts>
  void hide_all(Parts&... parts) const {
    (hide(parts), ...);
  }

 private:
  void hide(std::string& text) const { text = secrets_.hidden(text); }

  template <typename Item>
  void hide(std::vector<Item>& items) const {
    for (Item& item : items) hide(item);
  }

  void hide(Link& link) const { hide_all(link.program, link.command, link.file, link.written_as); }
  void hide(Origin& origin) const {
    hide_all(origin.chain, origin.folder, origin.detail, origin.example, origin.fix, origin.place, origin.tried);
  }
  void hide(Trial& trial) const {
    hide_all(trial.description, *trial.comparison.root);
    for (auto& [variation, change] : trial.changes) hide(change);
  }
  void hide(diff::Finding& finding) const { hide(finding.summary); }
  void hide(diff::Alert& alert) const { hide(alert.summary); }

  void hide(diff::Difference& node) const {
    hide_all(node.names.a, node.names.b, node.findings, node.alerts, node.details);
    if (node.function)
      hide_all(node.function->name, node.function->source, node.function->description, node.function->change);
    node.unified_diff = hidden_in_diff(node.unified_diff, secrets_);
  }

  const Secrets& secrets_;
};

}  // namespace

void hide_secrets(Result& result, Secrets& secrets) {
  for (const Trial& trial : result.trials) learn_from(*trial.comparison.root, secrets);
  const Redaction redaction(secrets);
  redaction.hide_all(result.outputs, result.trials, result.origins, result.notes);
  if (result.failure) redaction.hide_all(result.failure->headline, result.failure->last_lines);
}

}  // namespace binsmith::rebuild
