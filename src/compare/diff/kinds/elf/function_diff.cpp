#include "diff/kinds/elf/function_diff.h"

#include "diff/evidence/unified.h"

namespace binsmith::diff {

FunctionDiff::FunctionDiff(const Scope& scope, const ProgramPair& programs, Both<NodeId> functions)
    : scope_(scope),
      programs_(programs),
      listings_{{programs, Side::a, functions.a}, {programs, Side::b, functions.b}},
      line_numbers_{LineNumbers(listings_.a), LineNumbers(listings_.b)},
      may_have_line_numbers_(functions.a != no_node && functions.b != no_node &&
                             names_its_source(programs, Side::a, functions.a)) {}

bool FunctionDiff::are_line_numbers(Both<size_t> lines) {
  const std::optional<size_t> argument = line_numbers_.a.argument_loaded_by(lines.a);
  return argument && argument == line_numbers_.b.argument_loaded_by(lines.b);
}

bool FunctionDiff::is_only_line_numbers() {
  const Both<std::span<const FunctionListing::Line>> lines = listings_.map(&FunctionListing::lines);
  if (!may_have_line_numbers_ || lines.a.size() != lines.b.size()) return false;
  bool has_one = false;
  for (size_t at = 0; at < lines.a.size(); ++at) {
    if (lines.a[at].key != lines.b[at].key) {
      if (!are_line_numbers({at, at})) return false;
      has_one = true;
    } else if (lines.a[at].is_inner_jump && lines.b[at].is_inner_jump) {
      if (listings_.a.line_at(lines.a[at].instruction->target) != listings_.b.line_at(lines.b[at].instruction->target))
        return false;
    } else if (listings_.a.exact_key(lines.a[at]) != listings_.b.exact_key(lines.b[at])) {
      return false;
    }
  }
  return has_one;
}

bool FunctionDiff::has_other_condition() const {
  const Both<std::span<const FunctionListing::Line>> lines = listings_.map(&FunctionListing::lines);
  const auto branches = [](const FunctionListing::Line& line) {
    return line.instruction != nullptr && line.instruction->flow == isa::Flow::branch;
  };
  if (!std::ranges::equal(lines.a, lines.b, {}, branches, branches)) return false;
  return !std::ranges::equal(lines.a, lines.b,
                             [&](const auto& a, const auto& b) { return !branches(a) || a.key == b.key; });
}

void FunctionDiff::align() {
  if (is_aligned_) return;
  is_aligned_ = true;
  for (const bool is_exact : {false, true}) {
    Both<std::vector<uint64_t>> keys;
    for (const Side side : sides) {
      keys[side].reserve(listings_[side].lines().size());
      for (const FunctionListing::Line& line : listings_[side].lines())
        keys[side].push_back(is_exact ? listings_[side].exact_key(line) : line.key);
    }
    edits_ = diff_hashes({keys.a, keys.b}, scope_.clock());
    real_edits_ = edits_;
    std::erase_if(real_edits_, [&](const Edit& edit) {
      return may_have_line_numbers_ && edit.a.size() == 1 && edit.b.size() == 1 &&
             are_line_numbers({edit.a.begin, edit.b.begin});
    });
    if (!real_edits_.empty()) return;
  }
  real_edits_ = edits_;
}

// A changed line number that lay in the context of a hunk would be shown as unchanged, so those stay.
std::vector<Edit> FunctionDiff::edits_to_show(size_t context) const {
  std::vector<Edit> shown;
  for (std::span<const Edit> rest = edits_; !rest.empty();) {
    size_t count = 1;
    while (count < rest.size() && rest[count].a.begin - rest[count - 1].a.end <= 2 * context) ++count;
    const auto real =
        std::ranges::lower_bound(real_edits_, rest.front().a.begin, {}, [](const Edit& edit) { return edit.a.begin; });
    if (real != real_edits_.end() && real->a.begin <= rest[count - 1].a.begin)
      std::ranges::copy(rest.first(count), std::back_inserter(shown));
    rest = rest.subspan(count);
  }
  return shown;
}

std::string FunctionDiff::source_of(Side side, size_t line) const {
  const isa::Instruction* instruction = listings_[side].lines()[line].instruction;
  return instruction != nullptr ? programs_.source_line(side, instruction->address) : "";
}

std::string FunctionDiff::source_line() {
  align();
  if (real_edits_.empty()) return {};
  // A change anywhere tends to change which registers the first few instructions save, so the largest edit counts.
  const Edit& largest = *std::ranges::max_element(real_edits_, {}, [](const Edit& edit) {
    return std::max(edit.a.size(), edit.b.size()) - std::min(edit.a.size(), edit.b.size());
  });
  const Side side = largest.b.empty() ? Side::a : Side::b;
  const std::string line = source_of(side, largest[side].begin);
  return line.empty() && !largest.a.empty() ? source_of(Side::a, largest.a.begin) : line;
}

std::string FunctionDiff::unified() {
  align();
  Both<std::string> last_source;
  const auto append_line = [&](std::string& out, Side side, size_t index) {
    const bool is_changed = out.back() != ' ';
    listings_[side].append_text(listings_[side].lines()[index], out);
    std::string source = is_changed ? source_of(side, index) : "";
    if (!source.empty() && source != last_source[side]) out.append("  ; ").append(source);
    last_source[side] = std::move(source);
    out += '\n';
  };
  constexpr size_t most_context = 3;
  constexpr size_t default_most_lines = 1024;
  const Options& options = scope_.options();
  const size_t context = std::min(options.context_lines, most_context);
  const std::vector<Edit> shown = edits_to_show(context);
  std::string diff = UnifiedDiff{shown,       listings_.a.lines().size(),
                                 append_line, 0,
                                 context,     options.most_block_lines.value_or(default_most_lines)}
                         .render();
  if (shown.size() < edits_.size())
    diff += fmt::format("[ {} left out ]\n", counted(edits_.size() - shown.size(), "changed line number"));
  return diff;
}

}  // namespace binsmith::diff
