// Following only calls finds as little as 13% of the functions that a parser runs, and letting an indirect call go
// wherever any pointer does adds up to 60% that cannot run. In between: code leads to each function and piece of data
// whose address it holds, and data to all that it points to.
#include <map>
#include <set>

#include "base/parallel.h"
#include "program/image.h"
#include "reach/graph/folding.h"
#include "reach/graph/outline.h"
#include "reach/pointers/data_layout.h"

namespace binsmith::reach {
namespace {

bool is_got(const program::Region* region) { return region != nullptr && region->section->name.starts_with(".got"); }

}  // namespace

class GraphBuilder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph), modules_(graph.modules.size()) {}

  void build() {
    graph_.indexes_.resize(graph_.modules.size());
    for_each_decoded(&GraphBuilder::add_routines);
    outlines_.resize(graph_.routines.size());
    parallel_for(outlines_.size(), [&](size_t id) {
      outlines_[id] = outline_of(graph_.module_of(graph_.routines[id]), *graph_.routines[id].function);
    });
    for (RoutineId id = 0; id < outlines_.size(); ++id) add_blocks(id);
    for_each_decoded(&GraphBuilder::find_pointers);
    for_each_decoded(&GraphBuilder::lay_out_data);
    graph_.edges.resize(graph_.blocks.size() + graph_.data.size());
    for_each_decoded(&GraphBuilder::add_zeroed_thread_locals);
    for_each_decoded(&GraphBuilder::link_imports);
    for_each_decoded(&GraphBuilder::link_data);
    parallel_for(outlines_.size(), [&](size_t id) { link_code(graph_.routines[id], outlines_[id]); });
  }

 private:
  struct Pointer {
    Address slot = 0;
    uint32_t module = 0;  // Of its target.
    Address target = 0;
    std::optional<Vertex> outside;  // If that is not decoded.
  };

  // An address that a block or a piece of data holds.
  struct Holding {
    Vertex holder = 0;
    Address from = 0;
    uint32_t module = 0;
    Address target = 0;
  };

  // What is known of one module while the graph is built.
  struct Findings {
    std::vector<Pointer> pointers;  // By slot.
    DataLayout::Facts facts;
    std::vector<program::Extent> jump_tables;
    std::optional<DataLayout> layout;
    std::optional<ThreadLocalBlock> thread_locals;
    std::optional<Vertex> zeroed_thread_locals;
  };

  void for_each_decoded(void (GraphBuilder::*step)(uint32_t)) {
    for (uint32_t module = 0; module < graph_.modules.size(); ++module) {
      if (graph_.modules[module].input) (this->*step)(module);
    }
  }

  const program::Image& image_of(uint32_t module) const { return graph_.modules[module].program().image(); }

  void add_routines(uint32_t module) {
    const listing::Names& names = *graph_.modules[module].input->names();
    for (const program::Function& function : names.program().functions()) {
      graph_.indexes_[module].routines.push_back(function.is_stub ? no_index
                                                                  : static_cast<RoutineId>(graph_.routines.size()));
      if (!function.is_stub)
        graph_.routines.push_back({module, function.address(), &function, names.symbol_of(function)});
    }
  }

  void add_blocks(RoutineId id) {
    Routine& routine = graph_.routines[id];
    Outline& outline = outlines_[id];
    routine.first_block = static_cast<Vertex>(graph_.blocks.size());
    routine.block_count = static_cast<uint32_t>(outline.blocks.size());
    routine.entry = routine.first_block + outline.entry;
    routine.inlined = std::move(outline.inlined);
    for (Routine::Piece& piece : routine.inlined) piece.block += routine.first_block;
    for (const Block& block : std::exchange(outline.blocks, {})) graph_.blocks.emplace_back(block).routine = id;
    for (std::vector<Edge>& edges : std::exchange(outline.edges, {})) {
      for (Edge& edge : edges) edge.to += routine.first_block;
      graph_.edges.push_back(std::move(edges));
    }
    Findings& found = modules_[routine.module];
    for (const Outline::Mention& mention : outline.mentions) {
      if (mention.use != isa::Use::control)
        (mention.use == isa::Use::address ? found.facts.taken : found.facts.accessed).push_back(mention.target);
    }
    std::ranges::copy(outline.jump_tables, std::back_inserter(found.jump_tables));
  }

  Vertex outside_function(uint32_t module, std::string_view symbol, Address address) {
    const auto [found, is_new] = outside_.try_emplace(symbol, graph_.blocks.size());
    if (!is_new) return found->second;
    graph_.blocks.push_back({.address = address, .routine = static_cast<RoutineId>(graph_.routines.size())});
    graph_.routines.push_back({module, address, nullptr, symbol, {}, found->second, 1, found->second});
    return found->second;
  }

  // The first module that exports a symbol supplies it. A copy relocation asks for the one after the harness.
  std::optional<Pointer> resolve(uint32_t module, const program::Relocation& relocation) {
    if (relocation.symbol.empty())
      return relocation.target ? std::optional(Pointer{relocation.at, module, *relocation.target}) : std::nullopt;
    const bool is_copy = module == 0 && relocation.target == relocation.at;
    const auto last = static_cast<uint32_t>(graph_.modules.size() - 1);
    for (uint32_t owner = is_copy ? 1 : 0; owner < last; ++owner) {
      const auto found = graph_.modules[owner].exports.find(relocation.symbol);
      if (found == graph_.modules[owner].exports.end()) continue;
      const auto [address, is_function] = found->second;
      if (graph_.modules[owner].input)
        return Pointer{relocation.at, owner, address + static_cast<Address>(relocation.addend)};
      if (!is_function) return std::nullopt;
      return Pointer{relocation.at, owner, address, outside_function(owner, relocation.symbol, address)};
    }
    if (relocation.target) return Pointer{relocation.at, module, *relocation.target};
    const program::Region* region = image_of(module).region_at(relocation.at);
    const std::span<const Address> called = image_of(module).lazy_slots();
    if (!is_got(region) || std::ranges::find(called, relocation.at) == called.end()) return std::nullopt;
    return Pointer{relocation.at, last, 0, outside_function(last, relocation.symbol, 0)};
  }

  void find_pointers(uint32_t module) {
    const program::Program& program = graph_.modules[module].program();
    const program::Image& image = program.image();
    Findings& found = modules_[module];
    const auto is_searched = [](const program::Region* region) {
      return region != nullptr && (holds_data(*region->section) || is_got(region));
    };
    const auto add = [&](const std::vector<UnmarkedPointer>& pointers) {
      for (const auto& [slot, target] : pointers) found.pointers.push_back({slot, module, target});
    };
    for (const program::Relocation& relocation : image.relocations()) {
      if (!is_searched(image.region_at(relocation.at)) || image.machine().relocations.is_thread_local(relocation.type))
        continue;
      if (const std::optional<Pointer> pointer = resolve(module, relocation)) found.pointers.push_back(*pointer);
    }
    for (const program::Region& region : image.regions()) {
      if (is_searched(&region)) add(absolute_pointers(program, region));
    }

    std::vector<Address> starts = found.facts.taken;
    if (image.has_fixed_address()) std::ranges::copy(found.facts.accessed, std::back_inserter(starts));
    for (const Pointer& pointer : found.pointers) {
      if (pointer.module == module) starts.push_back(pointer.target);
    }
    std::ranges::transform(image.symbols(), std::back_inserter(starts), &program::Symbol::address);
    std::ranges::sort(starts);
    starts.erase(std::ranges::unique(starts).begin(), starts.end());
    std::ranges::sort(found.jump_tables, {}, &program::Extent::begin);
    for (const program::Region& region : image.regions()) {
      if (holds_data(*region.section)) add(relative_pointers(program, region, starts, found.jump_tables));
    }

    std::ranges::stable_sort(found.pointers, {}, &Pointer::slot);
    for (const Pointer& pointer : found.pointers) {
      if (!pointer.outside) modules_[pointer.module].facts.taken.push_back(pointer.target);
    }
  }

  void lay_out_data(uint32_t module) {
    const program::Image& image = image_of(module);
    Findings& found = modules_[module];
    DataLayout::Facts& facts = found.facts;
    const ThreadLocalBlock& thread_locals = found.thread_locals.emplace(image.file());
    std::ranges::copy_if(image.symbols(), std::back_inserter(facts.objects),
                         [](const program::Symbol& symbol) { return symbol.type == STT_OBJECT && symbol.size > 0; });
    std::ranges::copy_if(thread_locals.variables, std::back_inserter(facts.objects),
                         [&](const program::Symbol& symbol) { return symbol.address < thread_locals.first_zeroed; });
    for (const Pointer& pointer : found.pointers) {
      const program::Region* region = pointer.outside ? nullptr : image_of(pointer.module).region_at(pointer.target);
      facts.slots.push_back({pointer.slot, pointer.outside || (region != nullptr && region->section->is_code())});
    }
    Graph::Index& index = graph_.indexes_[module];
    index.first_datum = static_cast<Vertex>(graph_.blocks.size() + graph_.data.size());
    std::ranges::copy(found.layout.emplace(module, image, std::move(facts)).pieces(), std::back_inserter(graph_.data));
    index.end_of_data = static_cast<Vertex>(graph_.blocks.size() + graph_.data.size());
  }

  // They have no addresses of their own, so one vertex stands for all.
  void add_zeroed_thread_locals(uint32_t module) {
    const ThreadLocalBlock& block = *modules_[module].thread_locals;
    if (block.first_zeroed < block.extent.end)
      modules_[module].zeroed_thread_locals =
          graph_.add_datum({module, {block.first_zeroed, block.extent.end}, ".tbss", true});
  }

  // A number that falls within a function is a case of a switch, or chance.
  std::optional<Vertex> pointee(uint32_t module, Address target) const {
    const std::optional<Vertex> vertex = graph_.vertex_at(module, target);
    return vertex && graph_.is_block(*vertex) && graph_.routine_at(module, target) == nullptr ? std::nullopt : vertex;
  }

  std::optional<Vertex> pointee(const Pointer& pointer) const {
    return pointer.outside ? pointer.outside : pointee(pointer.module, pointer.target);
  }

  void link_imports(uint32_t module) {
    std::unordered_map<Address, Vertex>& imports = graph_.indexes_[module].imports;
    const program::Program& program = graph_.modules[module].program();
    for (const Pointer& pointer : modules_[module].pointers) {
      const std::optional<Vertex> vertex =
          is_got(program.image().region_at(pointer.slot)) ? pointee(pointer) : std::nullopt;
      if (vertex) imports[pointer.slot] = *vertex;
    }
    for (const program::Function& stub : program.functions()) {
      for (const program::Reference& reference :
           stub.is_stub ? program.body_of(stub).references : std::vector<program::Reference>()) {
        const auto slot = reference.use == isa::Use::access ? imports.find(reference.target) : imports.end();
        if (slot != imports.end()) imports[stub.address()] = Vertex{slot->second};
      }
    }
  }

  void link_extent(Vertex holder, Address from, uint32_t module, program::Extent extent) {
    for (const Vertex vertex : graph_.data_in(module, extent))
      graph_.edges[holder].push_back({from, vertex, Edge::Kind::pointer});
  }

  // All are held by one function or one piece of data.
  void link_holdings(std::vector<Holding> holdings) {
    std::ranges::stable_sort(holdings, {}, &Holding::module);
    for (auto next = holdings.begin(); next != holdings.end();) {
      const uint32_t module = next->module;
      std::vector<Address> targets;
      for (auto at = next; at != holdings.end() && at->module == module; ++at) targets.push_back(at->target);
      for (const DataLayout::Extents& extents : modules_[module].layout->reached_from(targets)) {
        for (const program::Extent& extent : extents) link_extent(next->holder, next->from, module, extent);
        ++next;
      }
    }
  }

  void drop_repeated_edges(Vertex vertex) {
    std::vector<Edge>& edges = graph_.edges[vertex];
    std::ranges::stable_sort(edges, {}, &Edge::from);
    std::set<std::pair<Address, Vertex>> seen;
    std::erase_if(edges,
                  [&](const Edge& edge) { return !edge.is_inner() && !seen.emplace(edge.from, edge.to).second; });
  }

  void link_data(uint32_t module) {
    const std::vector<Pointer>& pointers = modules_[module].pointers;
    for (const Vertex holder : graph_.data_in(module, {0, UINT64_MAX})) {
      const program::Extent extent = graph_.datum(holder).extent;
      std::vector<Holding> holdings;
      for (auto pointer = std::ranges::lower_bound(pointers, extent.begin, {}, &Pointer::slot);
           pointer != pointers.end() && pointer->slot < extent.end; ++pointer) {
        const std::optional<Vertex> target = pointee(*pointer);
        if (target && graph_.is_block(*target)) {
          graph_.edges[holder].push_back({pointer->slot, *target, Edge::Kind::pointer});
        } else {
          holdings.push_back({holder, pointer->slot, pointer->module, pointer->target});
        }
      }
      link_holdings(std::move(holdings));
      drop_repeated_edges(holder);
    }
  }

  // Without an address, it may be any variable of the module.
  void link_thread_local(Vertex block, Address from, uint32_t module, std::optional<Address> address) {
    const ThreadLocalBlock& all = *modules_[module].thread_locals;
    const program::Symbol* variable = address ? all.variable_at(*address) : nullptr;
    // Every function of a sanitized build uses some, and would seem to share a variable with every constructor.
    if (variable != nullptr && is_runtime_symbol(variable->name)) return;
    const program::Extent used = variable != nullptr ? program::Extent{*address, *address + 1} : all.extent;
    link_extent(block, from, module, {used.begin, std::min(used.end, all.first_zeroed)});
    const std::optional<Vertex> zeroed = modules_[module].zeroed_thread_locals;
    if (zeroed && used.end > all.first_zeroed) graph_.edges[block].push_back({from, *zeroed, Edge::Kind::pointer});
  }

  void link_thread_local_slot(Vertex block, Address from, uint32_t module, const program::Relocation& slot) {
    if (slot.symbol.empty()) return link_thread_local(block, from, module, std::nullopt);
    for (uint32_t owner = 0; owner < modules_.size(); ++owner) {
      const program::Symbol* variable =
          modules_[owner].thread_locals ? modules_[owner].thread_locals->exported(slot.symbol) : nullptr;
      if (variable != nullptr) link_thread_local(block, from, owner, variable->address);
    }
  }

  void link_mention(const Routine& routine, const Outline::Mention& mention, std::vector<Holding>& holdings) {
    const auto& [from, target, use, is_transfer, access_size] = mention;
    const program::Image& image = image_of(routine.module);
    const Vertex block = graph_.block_at(routine, from).value_or(routine.entry);
    const std::optional<Vertex> vertex =
        use == isa::Use::control ? graph_.vertex_at(routine.module, target) : pointee(routine.module, target);
    if (vertex && graph_.is_block(*vertex)) {
      graph_.edges[block].push_back({from, *vertex, is_transfer ? Edge::Kind::call : Edge::Kind::pointer});
    } else if (is_got(image.region_at(target))) {
      const program::Relocation* relocation = image.relocation_at(target);
      const Pointer* pointer = program::last_at_or_before(modules_[routine.module].pointers, target, &Pointer::slot);
      if (relocation != nullptr && image.machine().relocations.is_thread_local(relocation->type)) {
        link_thread_local_slot(block, from, routine.module, *relocation);
      } else if (use == isa::Use::address) {
        holdings.push_back({block, from, routine.module, target});
      } else if (pointer != nullptr && pointer->slot == target) {
        holdings.push_back({block, from, pointer->module, pointer->target});
      }
    } else if (use == isa::Use::address) {
      holdings.push_back({block, from, routine.module, target});
    } else {
      link_extent(block, from, routine.module, {target, target + std::max<uint8_t>(access_size, 1)});
    }
  }

  void link_code(const Routine& routine, const Outline& outline) {
    const auto block_at = [&](Address address) { return graph_.block_at(routine, address).value_or(routine.entry); };
    std::vector<Holding> holdings;
    for (const Outline::Mention& mention : outline.mentions) link_mention(routine, mention, holdings);
    link_holdings(std::move(holdings));
    for (const Walk& walk : outline.walks) {
      for (const program::Extent& extent : modules_[routine.module].layout->reached_by(walk))
        link_extent(block_at(walk.from), walk.from, routine.module, extent);
    }
    const program::Extent own = modules_[0].thread_locals->extent;
    for (const auto& [from, offset] :
         routine.module == 0 ? std::span(outline.thread_locals) : std::span<const ThreadLocalUse>()) {
      const std::optional<Address> address =
          offset ? std::optional(own.end + static_cast<Address>(*offset)) : std::nullopt;
      if (!address || own.contains(*address)) link_thread_local(block_at(from), from, 0, address);
    }
    for (const Vertex block : routine.blocks()) drop_repeated_edges(block);
  }

  Graph& graph_;
  std::vector<Outline> outlines_;  // By routine.
  std::vector<Findings> modules_;
  std::map<std::string_view, Vertex> outside_;
};

Graph::Graph(std::deque<Module> loaded) : modules(std::move(loaded)) { GraphBuilder(*this).build(); }

}  // namespace binsmith::reach
