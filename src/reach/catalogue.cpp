#include "reach/catalogue.h"

#include <filesystem>

#include "program/image.h"
#include "reach/graph/folding.h"
#include "symbols/demangle.h"

namespace binsmith::reach {
namespace {

void add_amount(Amount& sum, const Amount& more) {
  sum = {sum.functions + more.functions, sum.instructions + more.instructions, sum.blocks + more.blocks,
         sum.complexity + more.complexity};
}

void add_to(Totals& totals, const Node& node, bool is_reachable, Coverage coverage, uint64_t instructions_run,
            uint64_t blocks_run) {
  if (!node.counts()) return;
  const Amount whole{1, node.instructions, node.blocks, node.complexity};
  add_amount(totals.all, whole);
  if (!is_reachable) return;
  add_amount(totals.reachable, whole);
  if (coverage == Coverage::run) add_amount(totals.run, {1, instructions_run, blocks_run, node.complexity});
  if (coverage == Coverage::no_data) add_amount(totals.no_data, whole);
}

Evidence evidence_of(Edge::Kind kind) {
  return kind == Edge::Kind::call       ? Evidence::direct
         : kind == Edge::Kind::observed ? Evidence::observed
                                        : Evidence::inferred;
}

uint32_t counted_blocks(const Graph& graph, const Routine& routine) {
  return static_cast<uint32_t>(
      std::ranges::count_if(routine.blocks(), [&](Vertex block) { return !graph.blocks[block].is_sanitizers; }));
}

// One inlined copy, with those within it.
struct Copy {
  Address address = UINT64_MAX;
  uint64_t size = 0;
  uint64_t instructions = 0;
  uint64_t instructions_run = 0;
  uint32_t blocks = 0;
  uint32_t decisions = 0;
  Vertex last_block = no_index;
  Coverage coverage = Coverage::no_data;
  bool has_transfer_run = false;

  // A few of its instructions may have been moved out, into code that runs without it.
  Coverage verdict() const {
    return coverage == Coverage::run && !has_transfer_run && 2 * instructions_run < instructions ? Coverage::not_run
                                                                                                 : coverage;
  }
};

}  // namespace

// Two functions of one harness stay apart even if they look alike.
uint32_t Catalogue::node_for(std::string key, bool may_repeat, bool& is_new) {
  const size_t length = key.size();
  for (size_t repeat = 0;; key.resize(length), key += fmt::format(" {}", ++repeat)) {
    const auto [found, is_added] = keys_.try_emplace(key, result_.nodes.size());
    is_new = is_added;
    if (is_new) {
      result_.nodes.emplace_back();
      run_blocks_.emplace_back();
      calls_.emplace_back();
      is_taken_.push_back(false);
    }
    if (is_taken_[found->second] && !may_repeat) continue;
    is_taken_[found->second] = true;
    return found->second;
  }
}

Position Catalogue::position_of(uint32_t module, Position position) {
  if (position.file == no_index) return position;
  uint32_t& number = file_numbers_[module][position.file];
  if (number == no_index) {
    const auto [found, is_new] =
        files_.try_emplace(graph_->modules[module].source.files[position.file], result_.files.size());
    if (is_new) result_.files.push_back(found->first);
    number = found->second;
  }
  return {number, position.line, position.column};
}

void Catalogue::describe_source(uint32_t module, const symbols::SourceFunction& function, Node& node) {
  node.position = position_of(module, function.declared);
  node.last_line = node.position.line;
  if (!has_types_[module]) return;
  node.return_type = function.return_type;
  node.parameters = function.parameters;
}

void Catalogue::note(Node& node, bool is_reachable, Coverage coverage) const {
  const auto add = [&](std::vector<uint32_t>& harnesses) {
    if (harnesses.empty() || harnesses.back() != harness_) harnesses.push_back(harness_);
  };
  if (is_reachable) add(node.reached_by);
  if (coverage == Coverage::run) add(node.run_by);
  node.coverage = std::max(node.coverage, coverage);
}

void Catalogue::add_routine(const Routine& routine, bool is_reachable) {
  const Module& module = graph_->module_of(routine);
  const uint32_t scope = outermost_scope(module.source, routine.address);
  const symbols::SourceFunction* source =
      scope != no_index ? &module.source.functions[module.source.scopes[scope].function] : nullptr;
  const Position declared = source != nullptr ? position_of(routine.module, source->declared) : Position();
  const bool is_harness_own = routine.symbol == "main" || routine.symbol.starts_with("LLVMFuzzer");
  bool is_new = false;
  const uint32_t id = nodes_[routine.entry] =
      node_for(routine.module != 0 || routine.symbol.empty() || is_harness_own
                   ? fmt::format("{} {:x} {}", modules_[routine.module], routine.address, routine.symbol)
                   : fmt::format("{} {}:{}", routine.symbol, declared.file, declared.line),
               false, is_new);
  Node& node = result_.nodes[id];
  std::vector<std::pair<uint32_t, uint32_t>> run;
  for (const Vertex block : routine.blocks()) {
    if (graph_->blocks[block].counts_as_run())
      run.emplace_back(block - routine.first_block, graph_->blocks[block].instructions);
  }
  note(node, is_reachable, run.empty() ? graph_->blocks[routine.entry].coverage : Coverage::run);
  if (is_new) {
    node.name = routine.name;
    node.symbol = routine.symbol;
    node.module = modules_[routine.module];
    node.address = routine.address;
    node.fold = routine.fold;
    if (source != nullptr) describe_source(routine.module, *source, node);
  }
  if (routine.function == nullptr) return;

  // Copies that were compiled differently have no blocks in common.
  std::vector<std::pair<uint32_t, uint32_t>> both;
  if (node.blocks == counted_blocks(*graph_, routine) && node.size == routine.function->size())
    std::ranges::set_union(run, run_blocks_[id], std::back_inserter(both));
  if (std::max(both.size(), run.size()) > run_blocks_[id].size()) run_blocks_[id] = both.empty() ? run : both;
  if (is_new) measure(routine, node);
}

void Catalogue::measure(const Routine& routine, Node& node) const {
  const Module& module = graph_->module_of(routine);
  const uint32_t scope = outermost_scope(module.source, routine.address);
  const program::Symbol* symbol = module.program().image().symbol_at(routine.address);
  node.is_exported =
      routine.module != 0 ? module.exports.contains(routine.symbol) : symbol != nullptr && !symbol->is_local;
  node.size = routine.function->size();
  node.blocks = counted_blocks(*graph_, routine);
  node.complexity = 1;
  for (const Vertex vertex : routine.blocks()) {
    const Block& block = graph_->blocks[vertex];
    if (block.is_sanitizers) continue;
    node.instructions += block.instructions;
    node.complexity += block.decisions;
    node.edges += static_cast<uint32_t>(std::ranges::count_if(graph_->edges[vertex], [&](const Edge& edge) {
      return edge.kind == Edge::Kind::flow && !graph_->blocks[edge.to].is_sanitizers;
    }));
    if (scope == no_index || module.source.scope_at(block.last()) != scope) continue;
    const Position last = module.source.position_at(block.last());
    if (last.file == module.source.functions[module.source.scopes[scope].function].declared.file)
      node.last_line = std::max(node.last_line, last.line);
  }
}

uint32_t Catalogue::inlined_node(const Routine& host, uint32_t scope) {
  const Module& module = graph_->module_of(host);
  const uint32_t index = module.source.scopes[scope].function;
  uint32_t& id = inlined_nodes_[host.module][index];
  if (id != no_index) return id;
  const symbols::SourceFunction& function = module.source.functions[index];
  const Position declared = position_of(host.module, function.declared);
  bool is_new = false;
  id = node_for(fmt::format("inlined {} {} {}:{}", host.module != 0 ? modules_[host.module] : no_index, function.symbol,
                            declared.file, declared.line),
                true, is_new);
  if (!is_new) return id;
  Node& node = result_.nodes[id] = {Node::Kind::inlined, function.name, function.symbol, modules_[host.module]};
  node.fold = host.fold == Fold::system_library ? host.fold : fold_of_source(module, function, scope_);
  describe_source(host.module, function, node);
  return id;
}

void Catalogue::add_inlined(const Routine& routine, bool is_reachable) {
  const std::vector<symbols::Scope>& scopes = graph_->module_of(routine).source.scopes;
  std::map<uint32_t, Copy> copies;
  for (const Routine::Piece& piece : routine.inlined) {
    const Block& block = graph_->blocks[piece.block];
    if (block.is_sanitizers) continue;
    for (uint32_t scope = piece.scope; scopes[scope].parent != no_index; scope = scopes[scope].parent) {
      Copy& copy = copies[scope];
      copy.address = std::min(copy.address, piece.address);
      copy.size += piece.size;
      copy.instructions += piece.instructions;
      copy.blocks += std::exchange(copy.last_block, piece.block) != piece.block ? 1 : 0;
      copy.decisions += piece.ends_block ? block.decisions : 0;
      copy.coverage = std::max(copy.coverage, block.coverage);
      copy.instructions_run += block.coverage == Coverage::run ? piece.instructions : 0;
      copy.has_transfer_run = copy.has_transfer_run || (block.coverage == Coverage::run && piece.has_transfer);
    }
  }
  for (const auto& [scope, copy] : copies) {
    const uint32_t id = inlined_node(routine, scope);
    Node& node = result_.nodes[id];
    note(node, is_reachable, copy.verdict());
    if (node.size == 0) node.address = copy.address;
    if (copy.size > node.size)
      std::tie(node.size, node.instructions, node.blocks, node.complexity) =
          std::tuple(copy.size, copy.instructions, copy.blocks, copy.decisions + 1);
    if (copy.verdict() == Coverage::run) node.instructions_run = std::max(node.instructions_run, copy.instructions_run);

    // All copies are one node, so a path through an inlined std::sort would lead to every comparison that it ever had.
    uint32_t outer = scopes[scope].parent;
    Position call = scopes[scope].called_at;
    const auto is_folded = [&](uint32_t at) { return result_.nodes[inlined_node(routine, at)].fold != Fold::none; };
    for (; scopes[outer].parent != no_index && is_folded(outer) && !is_folded(scope); outer = scopes[outer].parent)
      call = scopes[outer].called_at;
    link(scopes[outer].parent != no_index ? inlined_node(routine, outer) : node_of(routine),
         {id, Evidence::direct, copy.verdict(), position_of(routine.module, call)});
  }
}

Catalogue::Frame Catalogue::frame_at(const Routine& routine, Address address, Address earliest) {
  const symbols::SourceMap& source = graph_->module_of(routine).source;
  while (address > earliest && !source.line_rows.empty() && source.position_at(address).line == 0) --address;
  Position position = source.position_at(address);
  for (uint32_t scope = source.scope_at(address); scope != no_index && source.scopes[scope].parent != no_index;
       scope = source.scopes[scope].parent) {
    const uint32_t id = inlined_node(routine, scope);
    if (result_.nodes[id].fold == Fold::none)
      return {id, position_of(routine.module, position), routine.fold == Fold::logging};
    position = source.scopes[scope].called_at;
  }
  return {node_of(routine), position_of(routine.module, position), routine.fold != Fold::none};
}

Position Catalogue::position_from(const Routine& routine, Address address, Address viewer) {
  const symbols::SourceMap& source = graph_->module_of(routine).source;
  Position position = source.position_at(address);
  // A parent has the lower index, so the two meet at the scope that holds both.
  uint32_t scope = source.scope_at(address), other = source.scope_at(viewer);
  while (scope != other && scope != no_index && other != no_index) {
    if (scope < other) {
      other = source.scopes[other].parent;
    } else {
      position = source.scopes[scope].called_at;
      scope = source.scopes[scope].parent;
    }
  }
  return position_of(routine.module, position);
}

void Catalogue::link(uint32_t from, Link link) { result_.nodes[from].links.push_back(link); }

void Catalogue::add_tables(const std::vector<bool>& is_reachable) {
  const auto first = static_cast<Vertex>(graph_->blocks.size());
  Successors holders(graph_->data.size());
  std::vector<Vertex> tables;
  for (Vertex vertex = first; vertex < graph_->edges.size(); ++vertex) {
    for (const Edge& edge : graph_->edges[vertex])
      (graph_->is_block(edge.to) ? tables : holders[edge.to - first]).push_back(vertex);
  }
  for (size_t next = 0; next < tables.size(); ++next) {
    const Vertex vertex = tables[next];
    if (nodes_[vertex] != no_index) continue;
    tables.insert(tables.end(), holders[vertex - first].begin(), holders[vertex - first].end());
    const Datum& datum = graph_->datum(vertex);
    const uint32_t module = modules_[datum.module != no_index ? datum.module : 0];
    bool is_new = false;
    nodes_[vertex] =
        node_for(datum.symbol.empty() || datum.module == no_index
                     ? fmt::format("table {} {}", module, datum.module != no_index ? datum.extent.begin : vertex)
                     : fmt::format("table {} {}", datum.symbol, datum.extent.size()),
                 false, is_new);
    Node& node = result_.nodes[nodes_[vertex]];
    if (is_new)
      node = {Node::Kind::table, symbols::demangle(datum.symbol),
              std::string(datum.module != no_index ? datum.symbol : ""), module, datum.extent.begin};
    node.size = datum.extent.size();
    note(node, is_reachable[vertex], Coverage::no_data);
  }
  for (Vertex vertex = first; vertex < graph_->edges.size(); ++vertex) {
    for (const Edge& edge : nodes_[vertex] != no_index ? std::span(graph_->edges[vertex]) : std::span<const Edge>()) {
      if (nodes_[edge.to] == no_index) continue;
      link(nodes_[vertex], {nodes_[edge.to], Evidence::inferred});
      calls_[nodes_[vertex]].push_back(nodes_[edge.to]);
    }
  }
}

void Catalogue::add_links(const Routine& routine) {
  graph_->for_each_exit(routine, [&](Vertex block, const Edge& edge) {
    const uint32_t to = graph_->is_block(edge.to) ? node_of(graph_->routine_of(edge.to)) : nodes_[edge.to];
    if (to == no_index) return;
    const Frame frame = frame_at(routine, edge.from);
    link(frame.node, {to, evidence_of(edge.kind), graph_->blocks[block].coverage, frame.position});
    calls_[node_of(routine)].push_back(to);
    if (frame.node != node_of(routine)) calls_[frame.node].push_back(to);
  });
}

void Catalogue::add_module(const Module& module) {
  std::error_code ignored;
  const auto known = std::ranges::find_if(result_.modules, [&](const ModuleSummary& other) {
    return other.path == module.path || std::filesystem::equivalent(other.path, module.path, ignored);
  });
  modules_.push_back(static_cast<uint32_t>(known - result_.modules.begin()));
  const bool is_needed = &module != &graph_->modules.back() ||
                         std::ranges::count(graph_->routines, graph_->modules.size() - 1, &Routine::module) > 0;
  if (known == result_.modules.end() && is_needed)
    result_.modules.push_back({module.path, module.input.has_value(), !module.source.files.empty()});
  inlined_nodes_.emplace_back(module.source.functions.size(), no_index);
  file_numbers_.emplace_back(module.source.files.size(), no_index);
  // With -g1, every function looks like `void f()`.
  has_types_.push_back(std::ranges::any_of(module.source.functions, [](const symbols::SourceFunction& function) {
    return !function.parameters.empty() || (!function.return_type.empty() && function.return_type != "void");
  }));
}

Totals Catalogue::add(const Graph& graph, uint32_t harness, const std::vector<bool>& is_reachable) {
  graph_ = &graph;
  harness_ = harness;
  nodes_.assign(graph.edges.size(), no_index);
  is_taken_.assign(result_.nodes.size(), false);
  modules_.clear();
  inlined_nodes_.clear();
  file_numbers_.clear();
  has_types_.clear();
  for (const Module& module : graph.modules) add_module(module);

  Totals totals;
  for (const Routine& routine : graph.routines) {
    const bool is_reached = std::ranges::any_of(routine.blocks(), [&](Vertex block) { return is_reachable[block]; });
    add_routine(routine, is_reached);
    add_inlined(routine, is_reached);
    Amount run;
    for (const Vertex block : routine.blocks()) {
      if (graph.blocks[block].counts_as_run()) add_amount(run, {0, graph.blocks[block].instructions, 1});
    }
    const Node& node = result_.nodes[node_of(routine)];
    add_to(totals, node, is_reached, run.blocks > 0 ? Coverage::run : graph.blocks[routine.entry].coverage,
           std::min(run.instructions, node.instructions), std::min<uint64_t>(run.blocks, node.blocks));
  }
  add_tables(is_reachable);
  for (const Routine& routine : graph.routines) add_links(routine);
  return totals;
}

const Successors& Catalogue::finish() {
  std::vector<Node>& nodes = result_.nodes;
  std::vector<Weight> weights(nodes.size());
  for (uint32_t id = 0; id < nodes.size(); ++id) {
    Node& node = nodes[id];
    // Of several links to one node: the surest evidence, the best coverage, and the first place that has both.
    std::ranges::stable_sort(node.links, {}, [](const Link& link) {
      return std::tuple(link.to, link.evidence, link.coverage != Coverage::run, link.position);
    });
    node.links.erase(std::ranges::unique(node.links, {}, &Link::to).begin(), node.links.end());
    std::ranges::stable_sort(node.links, {}, &Link::position);
    for (const Link& link : node.links) nodes[link.to].callers.push_back(id);

    for (const auto& [block, instructions] : run_blocks_[id]) node.instructions_run += instructions;
    node.instructions_run = std::min(node.instructions_run, node.instructions);
    add_to(result_.totals, node, node.is_reachable(), node.coverage, node.instructions_run,
           std::min<uint64_t>(run_blocks_[id].size(), node.blocks));
    if (node.counts()) weights[id] = {node.complexity, node.is_reachable() ? 0 : node.complexity, 1};
    std::erase_if(calls_[id],
                  [&](uint32_t to) { return nodes[to].fold == Fold::logging || nodes[to].fold == Fold::runtime; });
  }
  const std::vector<Weight> sums = reachable_sums(calls_, weights);
  for (uint32_t id = 0; id < nodes.size(); ++id) {
    nodes[id].accumulated_complexity = sums[id][0] + (nodes[id].counts() ? 0 : nodes[id].complexity);
    nodes[id].unreached_complexity = sums[id][1];
    nodes[id].functions_reached = sums[id][2] - weights[id][2];
  }
  return calls_;
}

}  // namespace binsmith::reach
