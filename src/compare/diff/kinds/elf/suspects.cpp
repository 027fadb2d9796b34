#include "diff/kinds/elf/suspects.h"

#include <bit>

#include "base/digest.h"
#include "diff/suspects/binary.h"

namespace binsmith::diff {
namespace {

using Kind = Node::Kind;

// Those that only one of the two points at.
Both<std::vector<Bytes>> own_strings(const ProgramPair& programs, Both<NodeId> nodes) {
  const auto all = for_both([&](Side side) {
    std::vector<Bytes> strings;
    for (const Edge* edge : programs.graph(side).all_edges(nodes[side])) {
      if (const Bytes text = programs.graph(side).string_behind(*edge); text.size() >= 4) strings.push_back(text);
    }
    return strings;
  });
  if (all.same()) return {};
  return for_both([&](Side side) {
    std::set<Bytes> seen(all[other(side)].begin(), all[other(side)].end());
    std::vector<Bytes> own;
    std::ranges::copy_if(all[side], std::back_inserter(own),
                         [&](Bytes text) { return seen.insert(text).second && looks_like_text(text); });
    return own;
  });
}

// A compiler copies a short string in pieces, and keeps no whole one to point at.
std::string copied_text(const ProgramPair& programs, Side side, NodeId id) {
  std::string text;
  for (const Edge* each : programs.graph(side).all_edges(id)) {
    const Edge& edge = *each;
    const Node& target = programs.node(side, edge.target);
    const Bytes piece = target.kind == Kind::constant && edge.access_size >= 16
                            ? clamped(target.bytes, edge.offset, edge.access_size)
                            : "";
    if (printable(piece) == piece) text += piece;
  }
  return text;
}

// The same for rows with equal bytes that point at the same things.
std::vector<uint64_t> row_keys(const ProgramPair& programs, Side side, const Node& table, uint64_t stride) {
  std::vector<uint64_t> keys(table.size / stride);
  for (size_t row = 0; row < keys.size(); ++row) {
    const Bytes bytes = clamped(table.bytes, row * stride, stride);
    keys[row] = fast_hash(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
  }
  for (const Edge& edge : table.edges) {
    const bool is_constant = programs.node(side, edge.target).kind == Kind::constant;
    const uint64_t target =
        is_constant
            ? fast_hash(programs.graph(side).string_behind(edge))
            : (side == Side::a ? edge.target : programs.partner(side, edge.target)) * 0x9e3779b97f4a7c15 + edge.offset;
    if (edge.at / stride < keys.size())
      keys[edge.at / stride] += std::rotl(target, static_cast<int>(edge.at % stride / 4));
  }
  return keys;
}

}  // namespace

Producer producer_of(const Proof& value, Bytes string) {
  if (value.cause == Cause::embedded_timestamp) {
    const std::optional<Stamp> stamp = find_stamp(value.values.a);
    return stamp && stamp->has_compilers_form ? Producer::c_compiler : Producer::unknown;
  }
  if (is_in_a_prefix_map(value, string)) return Producer::record_of_flags;
  const size_t at = string.find(value.values.a);
  if (value.cause != Cause::build_path || at == Bytes::npos) return Producer::unknown;
  return contains(string.substr(at), ".rs") ? Producer::rustc
         : source_path_at(string, at)       ? Producer::c_compiler
                                            : Producer::unknown;
}

std::optional<Guess> guess_string(const Scope& scope, Both<Bytes> strings) {
  std::optional<Guess> guess = guess_value(scope, strings);
  if (guess) guess->producer = producer_of(*guess, strings.a);
  return guess;
}

std::optional<Guess> guess_node(const Scope& scope, const ProgramPair& programs, Both<NodeId> nodes) {
  const Node& a = programs.node(Side::a, nodes.a);
  const Node& b = programs.node(Side::b, nodes.b);
  if (a.bytes != b.bytes) {
    if (const std::optional<BinaryGuess> number = guess_numbers(scope, {a.bytes, b.bytes}, a.name))
      return Guess{number->cause, {number->summary, ""}, number->producer};
  }
  const auto copies = for_both([&](Side side) { return copied_text(programs, side, nodes[side]); });
  if (!copies.same() &&
      copies.all([](const std::string& text) { return text.starts_with('/') && could_be_build_path(text); }))
    return Guess{Cause::build_path, {}, Producer::c_compiler};
  const Both<std::vector<Bytes>> strings = own_strings(programs, nodes);
  const auto has_other_length = [](Bytes in_a, Bytes in_b) { return in_a.size() != in_b.size(); };
  if (strings.a.size() != strings.b.size() || std::ranges::equal(strings.a, strings.b, std::not_fn(has_other_length)))
    return std::nullopt;
  std::optional<Guess> guess = guess_strings(scope, strings);
  if (guess) guess = Guess{guess->cause, {}, producer_of(*guess, strings.a.front())};
  return guess;
}

size_t reordered_rows(const ProgramPair& programs, Both<NodeId> tables) {
  constexpr uint64_t least_rows = 3;
  constexpr uint64_t longest_row = 256;
  const Both<const Node*> nodes{&programs.node(Side::a, tables.a), &programs.node(Side::b, tables.b)};
  const uint64_t size = nodes.a->size;
  if (size != nodes.b->size || size > MiB || nodes.a->edges.size() != nodes.b->edges.size()) return 0;
  const auto is_stride = [&](uint64_t stride) {
    auto keys = for_both([&](Side side) { return row_keys(programs, side, *nodes[side], stride); });
    if (keys.same()) return false;
    for (const Side side : sides) std::ranges::sort(keys[side]);
    return keys.same();
  };
  // Whatever the rows are, the words in them are in another order too.
  const uint64_t word = nodes.a->edges.empty() ? 4 : 8;
  if (size % word != 0 || size < least_rows * word || !is_stride(word)) return 0;
  uint64_t stride = std::min(longest_row, size / least_rows) / word * word;
  while (stride > word && (size % stride != 0 || !is_stride(stride))) stride -= word;
  return size / stride;
}

}  // namespace binsmith::diff
