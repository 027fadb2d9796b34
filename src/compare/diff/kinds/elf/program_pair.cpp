#include "diff/kinds/elf/program_pair.h"

#include "base/digest.h"
#include "base/text.h"
#include "diff/kinds/elf/sources.h"
#include "program/discovery.h"
#include "symbols/demangle.h"

namespace binsmith::diff {

using Kind = Node::Kind;

namespace {

Both<std::unique_ptr<const Graph>> make_graphs(const Scope& scope, Images images) {
  const bool is_whole_elf = images.a->is_elf() && !images.a->is_excerpt();
  const Both<ThreadLocals> thread_locals =
      is_whole_elf ? reordered_thread_locals({&images.a->file(), &images.b->file()}) : Both<ThreadLocals>();
  auto functions = program::find_functions({images.a.get(), images.b.get()}, scope.clock());
  const auto make = [&](Side side) {
    auto own = std::make_unique<const program::Program>(std::move(images[side]),
                                                        std::move(functions.at(static_cast<size_t>(side))));
    return std::make_unique<const Graph>(std::move(own), thread_locals[side], scope.clock());
  };
  return for_both(make, true);
}

std::vector<std::string_view> names_lent_by(const Sources* sources, const Graph& graph) {
  if (sources == nullptr || !sources->lends_names()) return {};
  std::vector<std::string_view> names;
  names.reserve(graph.nodes().size());
  for (const Node& node : graph.nodes()) {
    const bool may_be_named = node.kind == Kind::function || node.kind == Kind::data || node.kind == Kind::constant;
    names.push_back(may_be_named && node.name.empty() ? sources->name_at(node.address) : "");
  }
  return names;
}

// What is shown of a constant: its text, or else its first bytes.
std::pair<Bytes, bool> shown_part(const Node& constant, const Edge& edge) {
  const Bytes bytes = clamped(constant.bytes, edge.offset);
  const Bytes text = until_nul(bytes.substr(0, KiB));
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  const bool is_text = edge.access_size == 0 &&
                       (std::ranges::all_of(text, is_plain) || (looks_like_text(text) && valid_utf8(text) == text));
  return {is_text ? text : bytes.substr(0, edge.access_size != 0 ? edge.access_size : 16), is_text};
}

}  // namespace

ProgramPair::ProgramPair(const Scope& scope, Images images, Both<const Sources*> sources)
    : graphs_(make_graphs(scope, std::move(images))),
      sources_(sources),
      lent_names_{names_lent_by(sources.a, *graphs_.a), names_lent_by(sources.b, *graphs_.b)},
      matching_(match_nodes({graphs_.a.get(), graphs_.b.get()}, lent_names_, scope.clock())),
      clock_(scope.clock()) {}

ProgramPair::ProgramPair(const Scope& scope, Both<const outline::Layout*> layouts)
    : ProgramPair(scope, for_both([&](Side side) { return std::make_unique<program::Image>(*layouts[side]); })) {}

std::string_view ProgramPair::symbol(Side side, NodeId id) const {
  return node(side, id).name.empty() && !lent_names_[side].empty() ? lent_names_[side][id] : node(side, id).name;
}

std::string ProgramPair::source_line(Side side, Address address) const {
  return sources_[side] != nullptr ? sources_[side]->line_at(graph(side).program().image(), address) : "";
}

uint64_t ProgramPair::target_key(Side side, const Edge& edge) const {
  constexpr uint64_t spread = 0x9e3779b97f4a7c15;
  const Node& target = node(side, edge.target);
  if (target.kind == Kind::constant) return fast_hash(shown_part(target, edge).first);
  if (target.kind == Kind::jump_table) return spread;
  const NodeId twin = partner(side, edge.target);
  if (twin != no_node) return (uint64_t{side == Side::a ? edge.target : twin} + 2) * spread + edge.offset;
  const std::string_view name = symbol(side, edge.target);
  return (name.empty() ? ~(uint64_t{edge.target} * 2 + static_cast<uint64_t>(side)) * spread : fast_hash(name)) +
         edge.offset;
}

Uses& ProgramPair::uses(Side side) const {
  return uses_[side] ? *uses_[side] : uses_[side].emplace(graph(side), clock_);
}

std::string ProgramPair::label(Side side, NodeId id) const {
  const std::string_view name = symbol(side, id);
  const NodeId twin = partner(side, id);
  if (name.empty() && twin != no_node && (side == Side::b || !symbol(Side::b, twin).empty()))
    return label(other(side), twin);
  const Node& thing = node(side, id);
  if (!name.empty())
    return symbols::demangle(name) + (thing.kind == Kind::stub ? "@plt" : thing.kind == Kind::slot ? "@got" : "");
  if (thing.kind == Kind::jump_table) return "jump table";
  if (thing.kind == Kind::cold_part) return label(side, graph(side).node_at(thing.function->address())) + ".cold";
  return fmt::format("{}_{:x}", thing.kind == Kind::function ? "function" : "data",
                     graph(side).program().shown(thing.address));
}

std::string ProgramPair::label(Side side, const Edge& edge) const {
  const Node& target = node(side, edge.target);
  if (target.kind == Kind::constant) {
    const auto [part, is_text] = shown_part(target, edge);
    return is_text ? fmt::format("\"{}\"", printable(elide_end(part, 60))) : "bytes " + to_hex(part);
  }
  if (target.name == outside_the_sections && is_excerpt()) return fmt::format("{:#x}", edge.offset);
  // An addend of -4 only makes up for the field's own width.
  const auto offset = static_cast<int64_t>(edge.offset);
  const std::string name = printable(elide_end(label(side, edge.target), 100));
  return offset == 0 || (target.kind == Kind::import && offset == -4) ? name : fmt::format("{}{:+#x}", name, offset);
}

std::string ProgramPair::identity(Side side, Address address) const {
  const NodeId id = graph(side).node_at(address);
  if (id == no_node) return fmt::format("{:#x}", address);
  const Node& thing = node(side, id);
  const program::Region& region = *thing.region;
  // Such as _edata and __bss_start, which mark a place and not a thing.
  if (address == region.extent.end) return fmt::format("the end of {}", region.section->name);
  const uint64_t offset = address - thing.address;
  if (thing.kind == Kind::constant) return spell_bytes(clamped(thing.bytes, offset));
  if (partner(side, id) == no_node) return fmt::format("{} of {} alone", label(side, id), diff::label(side));
  const NodeId in_a = side == Side::a ? id : partner(side, id);
  return fmt::format("{}+{:#x} (A's {:#x})", label(Side::a, in_a), offset, node(Side::a, in_a).address);
}

Difference& part_of(Difference& file, std::string_view section) {
  const auto is_it = [&](const Difference& detail) {
    return detail.kind == Difference::Kind::part && detail.names.a == section;
  };
  const auto found = std::ranges::find_if(file.details, is_it);
  if (found != file.details.end()) return *found;
  return file.details.emplace_back(Both<std::string>{std::string(section), std::string(section)},
                                   Difference::Kind::part);
}

}  // namespace binsmith::diff
