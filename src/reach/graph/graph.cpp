#include "reach/graph/graph.h"

#include "program/image.h"

namespace binsmith::reach {

std::optional<Vertex> Graph::block_at(const Routine& routine, Address address) const {
  const Block* block = program::last_at_or_before(std::span(blocks).subspan(routine.first_block, routine.block_count),
                                                  address, &Block::address);
  if (block == nullptr || address - block->address >= block->size) return std::nullopt;
  return static_cast<Vertex>(block - blocks.data());
}

std::optional<Vertex> Graph::vertex_at(uint32_t module, Address address) const {
  const Index& index = indexes_[module];
  if (!modules[module].input) return std::nullopt;
  if (const auto import = index.imports.find(address); import != index.imports.end()) return import->second;
  const program::Program& program = modules[module].program();
  if (const program::Function* function = program.function_at(address)) {
    const RoutineId id = index.routines[static_cast<size_t>(function - program.functions().data())];
    if (id == no_index) return std::nullopt;
    return address == function->address() ? routines[id].entry : block_at(routines[id], address);
  }
  const Datum* found = program::last_at_or_before(
      std::span(data).subspan(index.first_datum - blocks.size(), index.end_of_data - index.first_datum), address,
      [](const Datum& candidate) { return candidate.extent.begin; });
  if (found == nullptr || !found->extent.contains(address)) return std::nullopt;
  return static_cast<Vertex>(blocks.size() + static_cast<size_t>(found - data.data()));
}

const Routine* Graph::routine_at(uint32_t module, Address address) const {
  const std::optional<Vertex> vertex = vertex_at(module, address);
  if (!vertex || !is_block(*vertex) || routine_of(*vertex).entry != *vertex) return nullptr;
  const Routine& routine = routine_of(*vertex);
  return (routine.module == module && routine.address == address) || indexes_[module].imports.contains(address)
             ? &routine
             : nullptr;
}

std::ranges::iota_view<Vertex, Vertex> Graph::data_in(uint32_t module, program::Extent extent) const {
  const auto all = std::views::iota(indexes_[module].first_datum, indexes_[module].end_of_data);
  const auto count_while = [&](auto is_before) {
    return indexes_[module].first_datum +
           static_cast<Vertex>(std::ranges::partition_point(all, is_before) - all.begin());
  };
  const Vertex first = count_while([&](Vertex vertex) { return datum(vertex).extent.end <= extent.begin; });
  return {first, std::max(first, count_while([&](Vertex vertex) { return datum(vertex).extent.begin < extent.end; }))};
}

std::vector<std::pair<isa::Instruction, std::vector<isa::Effect>>> Graph::effects_of(Vertex block) const {
  std::vector<std::pair<isa::Instruction, std::vector<isa::Effect>>> all;
  for (Address at = blocks[block].address; at < blocks[block].address + blocks[block].size;
       at = all.back().first.end()) {
    const program::Image& image = module_of(routine_of(block)).program().image();
    auto& [instruction, effects] =
        all.emplace_back(image.isa().decode(image.bytes_from(at), at).value(), std::vector<isa::Effect>());
    isa::semantics_of(image.machine()).add_effects(instruction, effects);
  }
  return all;
}

Vertex Graph::add_datum(const Datum& datum) {
  data.push_back(datum);
  edges.emplace_back();
  return static_cast<Vertex>(edges.size() - 1);
}

std::vector<bool> Graph::closure(std::vector<Vertex> roots, const std::function<bool(const Edge&)>& passes) const {
  std::vector<bool> is_reached(edges.size());
  for (const Vertex root : roots) is_reached[root] = true;
  while (!roots.empty()) {
    const Vertex vertex = roots.back();
    roots.pop_back();
    for (const Edge& edge : edges[vertex]) {
      if (is_reached[edge.to] || !passes(edge)) continue;
      is_reached[edge.to] = true;
      roots.push_back(edge.to);
    }
  }
  return is_reached;
}

}  // namespace binsmith::reach
