#include "diff/kinds/elf/graph.h"

#include <array>
#include <unordered_map>

#include "base/digest.h"
#include "base/merge_runs.h"
#include "base/text.h"
#include "diff/kinds/elf/spans.h"

namespace binsmith::diff {
namespace {

using program::Extent;
using program::Function;
using program::Region;
using Kind = Node::Kind;

bool is_text_character(char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t'; }

// A linker lets a string share the end of a longer one, which must stay whole.
bool is_within_string(Bytes bytes, size_t start, size_t at) {
  constexpr size_t longest = 1024;
  const Bytes text = until_nul(clamped(bytes, start, longest));
  if (text.size() >= longest || at > start + text.size() || text.size() < 2) return false;
  // Rust's strings run into each other, and none may be taken for the start or end of a source file's path.
  return !contains(text.substr(at - start), "/") && !text.substr(0, at - start).ends_with(".rs") &&
         std::ranges::all_of(text, is_text_character);
}

}  // namespace

class GraphBuilder {
 public:
  GraphBuilder(Graph& graph, const Budget& clock)
      : graph_(graph),
        clock_(clock),
        image_(graph.program().image()),
        nodes_(graph.nodes_),
        found_(find_links(graph.program(), graph.thread_locals_, clock)),
        spans_(find_spans(image_, found_.links)) {
    graph_.cleared_ = std::move(found_.cleared);
    const elf::Section* data = image_.is_object() || !image_.is_elf() ? nullptr : image_.file().find(".data");
    const uint64_t word = image_.machine().pointer_size;
    if (data != nullptr) end_of_data_ = (data->address + data->size + word - 1) / word * word;
  }

  void build() {
    gather_fixed_nodes();
    clock_.check_time();
    gather_cuts();
    // Room for a gap after each fixed node, and for the imports. What stays untouched costs nothing.
    nodes_.reserve(2 * fixed_.size() + cuts_.size() + image_.relocations().size());
    for (const Region& region : image_.regions()) cut_region(region);
    fixed_ = decltype(fixed_)();
    std::vector<Address> starts(nodes_.size());
    std::ranges::transform(nodes_, starts.begin(), &Node::address);
    graph_.starts_ = program::AddressIndex(std::move(starts));
    clear_lengths();
    add_edges();
    attach();
    clock_.check_time();
    for (Node& node : nodes_) finish(node);
  }

 private:
  // A place that is pointed at, and the most bytes that are read from there.
  struct Cut {
    Address at;
    uint64_t reach;
    Address from;
    bool operator==(const Cut& other) const { return at == other.at && reach == other.reach; }
  };
  static constexpr uint64_t any_length = UINT64_MAX;

  // A node of known extent, at half the size.
  struct Fixed {
    Address address = 0;
    uint64_t size = 0;
    std::string_view name;
    const Function* function = nullptr;
    Kind kind = Kind::data;
    bool has_exact_size = false;
    bool is_local = true;
  };

  // What is known to begin and end somewhere.
  void gather_fixed_nodes() {
    fixed_.reserve(2 * graph_.program().functions().size() + image_.frames().size() + image_.symbols().size());
    for (const Function& function : graph_.program().functions()) {
      for (const Extent& part : function.parts) {
        const bool is_first = part.begin == function.address();
        const program::Symbol* symbol = is_first && !function.symbol.empty() ? image_.symbol_at(part.begin) : nullptr;
        fixed_.push_back({.address = part.begin,
                          .size = part.size(),
                          .name = is_first ? function.symbol : "",
                          .function = &function,
                          .kind = function.is_stub ? Kind::stub
                                  : is_first       ? Kind::function
                                                   : Kind::cold_part,
                          .has_exact_size = true,
                          .is_local = symbol != nullptr && symbol->is_local});
      }
    }
    const auto add_span = [&](const Span& span) {
      fixed_.push_back({.address = span.extent.begin,
                        .size = span.extent.size(),
                        .name = span.table,
                        .kind = span.table.empty() ? Kind::data : Kind::table,
                        .has_exact_size = true,
                        .is_local = span.table.empty()});
    };
    for (const Span& span : spans_) {
      if (!span.table.empty() && span.extent.size() > 0) add_span(span);
    }
    for (const elf::FrameRecord& frame : image_.frames())
      fixed_.push_back({.address = frame.at, .size = frame.size, .kind = frame.cie ? Kind::frame : Kind::data});
    for (const program::Symbol& symbol : image_.symbols()) {
      if (symbol.size == 0 || symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
          symbol.name.starts_with("GCC_except_table") || symbol.name == "_GLOBAL_OFFSET_TABLE_")
        continue;
      fixed_.push_back({.address = symbol.address,
                        .size = symbol.size,
                        .name = symbol.name,
                        .has_exact_size = true,
                        .is_local = symbol.is_local});
    }
    for (const Span& span : spans_) {
      if (span.table.empty()) add_span(span);
    }
    for (const ThreadLocals::Variable& variable : graph_.thread_locals_.variables) {
      const Address address = graph_.thread_locals_.start + variable.offset;
      const Region* region = image_.region_at(address);
      if (region == nullptr || (region->section->flags & SHF_TLS) == 0) continue;  // It is all zeros.
      fixed_.push_back({.address = address,
                        .size = std::min(variable.size, region->extent.end - address),
                        .name = variable.name,
                        .has_exact_size = true,
                        .is_local = false});
    }
    merge_runs(fixed_, &Fixed::address);
  }

  // Anything else begins where something points.
  void gather_cuts() {
    // Neighbouring code points at the same few places, so dropping recent repeats leaves far less to sort.
    std::array<Cut, 1021> recent{};
    for (const Link& link : found_.links) {
      if (link.is_by_name() || link.kind == Link::Kind::control || link.kind == Link::Kind::table_entry ||
          link.kind == Link::Kind::frame)
        continue;
      const Cut cut{link.target, link.access_size == 0 ? any_length : link.access_size, link.at};
      if (std::exchange(recent[cut.at % recent.size()], cut) != cut) cuts_.push_back(cut);
    }
    for (const program::Symbol& symbol : image_.is_elf() ? std::span<const program::Symbol>() : image_.symbols())
      cuts_.push_back({symbol.address, any_length, 0});
    std::ranges::sort(cuts_,
                      [](const Cut& a, const Cut& b) { return std::tie(a.at, b.reach) < std::tie(b.at, a.reach); });
    cuts_.erase(std::ranges::unique(cuts_, {}, &Cut::at).begin(), cuts_.end());
  }

  void add(Node node, const Region& region) {
    node.region = &region;
    node.bytes = clamped(graph_.cleared_[static_cast<size_t>(&region - image_.regions().data())],
                         node.address - region.extent.begin, node.size);
    nodes_.push_back(node);
    if (nodes_.size() % 4096 == 0) clock_.check_time();
  }

  void cut_region(const Region& region) {
    const elf::Section& section = *region.section;
    if (holds_fat_binaries(section)) {
      cut_loose_bytes(region, region.extent, Kind::table);
      return;
    }
    const bool has_variables = (section.flags & SHF_TLS) != 0 && !graph_.thread_locals_.variables.empty();
    if (is_linker_table(region) ||
        (region.role == program::Role::other && !has_variables && section.name != ".eh_frame")) {
      add({.address = region.extent.begin,
           .size = region.extent.size(),
           .name = section.name,
           .kind = is_linker_table(region) ? Kind::table : Kind::data,
           .has_exact_size = true,
           .is_local = false},
          region);
      return;
    }
    const Kind loose = region.role == program::Role::slots && !image_.is_object() ? Kind::slot : Kind::data;
    Address covered = region.extent.begin;
    for (auto next = std::ranges::lower_bound(fixed_, covered, {}, &Fixed::address);
         next != fixed_.end() && next->address < region.extent.end; ++next) {
      if (next->address < covered) continue;
      cut_loose_bytes(region, {covered, next->address}, loose);
      add({.address = next->address,
           .size = next->size,
           .name = next->name,
           .function = next->function,
           .kind = next->kind,
           .has_exact_size = next->has_exact_size,
           .is_local = next->is_local},
          region);
      covered = next->address + next->size;
    }
    cut_loose_bytes(region, {covered, region.extent.end}, loose);
  }

  void cut_loose_bytes(const Region& region, Extent extent, Kind kind) {
    if (extent.begin >= extent.end) return;
    const auto bytes_in = [&](Extent part) {
      return clamped(region.bytes, part.begin - region.extent.begin, part.size());
    };
    const bool is_constant = (region.section->flags & SHF_WRITE) == 0 && kind == Kind::data;
    auto cut = std::ranges::lower_bound(cuts_, extent.begin, {}, &Cut::at);
    bool is_pointed_to = cut != cuts_.end() && cut->at == extent.begin;
    while (extent.begin < extent.end) {
      // Pooled words such as "&lt;" have no NUL, and only look like the start of a string. They are loaded whole.
      const uint64_t start = extent.begin - region.extent.begin;
      uint64_t reach = cut != cuts_.end() && cut->at == extent.begin ? cut->reach : any_length;
      const Address user = cut != cuts_.end() && cut->at == extent.begin && !spans_.empty() ? cut->from : 0;
      for (; cut != cuts_.end(); ++cut) {
        if (cut->at <= extent.begin) continue;
        const uint64_t offset = cut->at - extent.begin;
        if (!is_constant || offset >= reach || !is_within_string(region.bytes, start, start + offset)) break;
        if (user != 0 && has_length_beside(image_, user, offset)) break;
        reach = std::max(reach, cut->reach == any_length ? any_length : offset + cut->reach);
      }
      const Address end = std::min(kind == Kind::slot   ? extent.begin + slot_size(extent.begin)
                                   : cut == cuts_.end() ? extent.end
                                                        : cut->at,
                                   extent.end);
      const Extent part{std::exchange(extent.begin, end), end};
      const bool is_padding = !std::exchange(is_pointed_to, true) && kind == Kind::data && !holds_link(part) &&
                              is_filler(region, bytes_in(part));
      if (is_padding) continue;
      // Outside ELF, a symbol has no size.
      const program::Symbol* symbol = image_.is_elf() ? nullptr : image_.symbol_at(part.begin);
      add({.address = part.begin,
           .size = part.size(),
           .name = kind == Kind::table ? region.section->name
                   : symbol != nullptr ? symbol->name
                                       : "",
           .kind = kind},
          region);
    }
  }

  // A module's number and an offset among its thread-local variables are one entry, as code points only at the first.
  uint64_t slot_size(Address slot) const {
    const program::Relocation* relocation = image_.relocation_at(slot);
    const bool is_pair = relocation != nullptr && relocation->type == image_.machine().relocations.tls_module;
    return image_.machine().pointer_size * (is_pair ? 2U : 1U);
  }

  bool holds_link(Extent extent) const {
    const auto link = std::ranges::lower_bound(found_.links, extent.begin, {}, &Link::at);
    return link != found_.links.end() && link->at < extent.end;
  }

  bool is_filler(const Region& region, Bytes bytes) const {
    if (!region.section->is_code()) return bytes.size() < 4 * KiB && all_zero(bytes);
    if (all_zero(bytes)) return true;
    // On x86-64, zeros after a no-op are what is left of a longer one that was damaged.
    const isa::Isa& isa = graph_.program().isa();
    bytes.remove_prefix(isa.padding_size(bytes));
    if (!bytes.starts_with('\0')) bytes.remove_prefix(isa.padding_size(bytes));
    return bytes.empty();
  }

  // A length may go only where the node that the pointer leads to ends there too, and so keeps it.
  void clear_lengths() {
    for (const auto& [pointer, extent, count, table] : spans_) {
      const NodeId id = graph_.node_at(extent.begin);
      if (id == no_node || count == 0) continue;
      const Node& target = nodes_[id];
      const bool is_kept =
          table.empty() ? target.kind == Kind::data &&
                              until_nul(clamped(target.bytes, extent.begin - target.address)).size() == extent.size()
                        : target.name == table && target.address == extent.begin && target.size == extent.size();
      const Region& holder = *image_.region_at(pointer);
      std::string& bytes = graph_.cleared_[static_cast<size_t>(&holder - image_.regions().data())];
      const Extent lengths{pointer + 8, pointer + 8 + 8 * Address{count}};
      if (!is_kept || lengths.end - holder.extent.begin > bytes.size()) continue;
      std::fill_n(&bytes[lengths.begin - holder.extent.begin], lengths.size(), '\0');
      graph_.lengths_.push_back(lengths);
    }
  }

  NodeId import_named(std::string_view name) {
    const auto [entry, is_new] =
        imports_.try_emplace(name, static_cast<NodeId>(graph_.starts_.size() + imports_.size()));
    if (is_new) nodes_.push_back({.name = name, .kind = Kind::import, .is_local = false});
    return entry->second;
  }

  // A new import may move the nodes, so each use of one comes last.
  Edge edge_for(const Link& link, NodeId from) {
    const Node& source = nodes_[from];
    Edge edge{link.target,
              no_node,
              static_cast<uint32_t>(link.at - source.address),
              link.relocation,
              link.kind,
              link.access_size,
              link.kind == Link::Kind::pointer &&
                  std::ranges::binary_search(graph_.lengths_, link.at + 8, {}, &Extent::begin)};
    if (link.is_by_name()) {
      const std::string_view symbol = found_.symbols[link.symbol];
      edge.target = import_named(symbol.empty() ? "(this module)" : symbol);
    } else if (link.target == end_of_data_ && link.kind == Link::Kind::address) {
      // The C run-time's __TMC_END__, which may or may not be the start of .bss too.
      edge = {0, import_named("(end of .data)"), edge.at, edge.relocation, edge.kind};
    } else {
      // A case that cannot happen may lead to its function's end.
      const bool is_end = source.kind == Kind::jump_table && !source.function->contains(link.target) &&
                          source.function->contains(link.target - 1);
      edge.target = graph_.node_at(link.target - (is_end ? 1 : 0));
      if (edge.target == no_node)
        return {link.target, import_named(outside_the_sections), edge.at, edge.relocation, edge.kind};
      edge.offset = link.target - nodes_[edge.target].address;
      // The run-time's __EH_FRAME_BEGIN__ marks a place, whichever entry comes to lie there.
      const Region& region = *nodes_[edge.target].region;
      if (source.region != &region && region.section == frames_)
        return {link.target - region.extent.begin, import_named("(.eh_frame)"), edge.at, edge.relocation, edge.kind};
    }
    return edge;
  }

  void add_edges() {
    std::vector<Edge>& edges = graph_.edges_;
    edges.reserve(found_.links.size());
    std::ranges::sort(found_.jump_tables, {}, [](const auto& table) { return table.first; });
    for (const auto& [address, function] : found_.jump_tables) {
      const NodeId id = graph_.node_at(address);
      if (id == no_node || nodes_[id].address != address || nodes_[id].kind != Kind::data || nodes_[id].has_exact_size)
        continue;
      nodes_[id].kind = Kind::jump_table;
      nodes_[id].function = function;
    }

    auto link = found_.links.begin();
    for (NodeId id = 0; id < graph_.starts_.size(); ++id) {
      if (id % 4096 == 0) clock_.check_time();
      const size_t first = edges.size();
      for (; link != found_.links.end() && link->at < nodes_[id].address + nodes_[id].size; ++link) {
        if (link->at < nodes_[id].address || nodes_[id].kind == Kind::table) {
          ++graph_.stray_links_;
        } else if (link->kind != Link::Kind::table_entry || take_table_entry(*link, nodes_[id])) {
          edges.push_back(edge_for(*link, id));
        }
      }
      nodes_[id].edges = std::span(edges).subspan(first);
    }
    graph_.stray_links_ += static_cast<size_t>(found_.links.end() - link);
  }

  // A table without a known bound may have been read past its end, which is only now known.
  bool take_table_entry(const Link& link, const Node& table) {
    const uint64_t offset = link.at - table.address;
    const int64_t distance = link.access_size == 4 && offset + 4 <= table.bytes.size()
                                 ? static_cast<int32_t>(Reader(image_.bytes_from(link.at), "jump table").u32())
                                 : 0;
    if (table.kind != Kind::jump_table || table.address + static_cast<Address>(distance) != link.target)
      return link.relocation != 0;
    std::fill_n(const_cast<char*>(table.bytes.data()) + offset, 4, '\0');  // These bytes are our own copy.
    return true;
  }

  // Gives unwind entries and exception tables to their functions.
  void attach() {
    for (Node& node : nodes_) {
      if (node.kind != Kind::frame) continue;
      for (const Edge& edge : node.edges) {
        Node& target = nodes_[edge.target];
        if (edge.kind == Link::Kind::frame) node.function = target.function;
        if (edge.kind != Link::Kind::exception_table || target.kind != Kind::data) continue;
        target.kind = Kind::exception_table;
        target.function = node.function;
      }
      if (node.function == nullptr || node.function->is_stub) {
        node.kind = Kind::data;
        node.function = nullptr;
      }
    }
  }

  void finish(Node& node) {
    if (!node.has_exact_size) node.bytes = node.bytes.substr(0, node.bytes.find_last_not_of('\0') + 1);
    if (node.kind == Kind::slot && !node.edges.empty())
      node.name = nodes_[node.edges.front().target].kind == Kind::import ? nodes_[node.edges.front().target].name : "";
    if (node.kind == Kind::data && (node.name.empty() || node.is_numbered()) && !node.is_writable() &&
        node.edges.empty())
      node.kind = Kind::constant;
    node.shape = fast_hash(node.bytes) + static_cast<uint64_t>(node.kind);
    for (const Edge& edge : node.edges) node.shape = node.shape * 0x9e3779b97f4a7c15 + edge.at;
  }

  Graph& graph_;
  const Budget& clock_;
  const program::Image& image_;
  std::vector<Node>& nodes_;
  Links found_;
  std::vector<Span> spans_;
  std::vector<Fixed> fixed_;
  std::vector<Cut> cuts_;
  std::unordered_map<std::string_view, NodeId> imports_;
  std::optional<Address> end_of_data_;
  const elf::Section* frames_ =
      image_.region_named(".eh_frame") != nullptr ? image_.region_named(".eh_frame")->section : nullptr;
};

Graph::Graph(std::unique_ptr<const program::Program> program, ThreadLocals thread_locals, const Budget& clock)
    : program_(std::move(program)), thread_locals_(std::move(thread_locals)) {
  GraphBuilder(*this, clock).build();
}

std::vector<const Edge*> Graph::all_edges(NodeId id) const {
  std::vector<const Edge*> edges;
  const auto add = [&](const Node& part) {
    edges.reserve(edges.size() + part.edges.size());
    for (const Edge& edge : part.edges) edges.push_back(&edge);
  };
  add(nodes_[id]);
  if (nodes_[id].kind != Kind::function) return edges;
  for (const Extent& part : std::span(nodes_[id].function->parts).subspan(1)) add(nodes_[node_at(part.begin)]);
  return edges;
}

Bytes Graph::string_behind(const Edge& edge) const {
  const Node& target = nodes_[edge.target];
  return target.kind == Kind::constant && edge.access_size == 0 ? until_nul(clamped(target.bytes, edge.offset, 4 * KiB))
                                                                : Bytes();
}

NodeId Graph::node_at(Address address) const {
  const std::optional<NodeId> id = starts_.find(address);
  if (!id) return no_node;
  // In an excerpt, what follows a region is something that was left out.
  const Address end = nodes_[*id].region->extent.end;
  return address < end || (address == end && !program().image().is_excerpt()) ? *id : no_node;
}

}  // namespace binsmith::diff
