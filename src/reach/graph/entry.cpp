#include "reach/graph/entry.h"

#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "elf/tables.h"
#include "program/image.h"
#include "reach/graph/folding.h"
#include "symbols/demangle.h"

namespace binsmith::reach {
namespace {

// The last function of the harness's own file whose address this one takes.
const Routine* handed_on_by(const Graph& graph, const Routine& giver) {
  const Routine* handed = nullptr;
  graph.for_each_exit(giver, [&](Vertex, const Edge& edge) {
    if (edge.kind == Edge::Kind::pointer && graph.is_block(edge.to) && graph.routine_of(edge.to).module == 0)
      handed = &graph.routine_of(edge.to);
  });
  return handed;
}

// On AArch64, the entry point may hand on a few instructions of its own, which jump to the function.
const Routine* jumped_to_by(const Graph& graph, const Routine& giver) {
  const program::Program& program = graph.module_of(giver).program();
  for (const program::Reference& reference : program.body_of(*giver.function).references) {
    if (reference.use != isa::Use::address || !giver.function->contains(reference.target)) continue;
    for (const Address at : {reference.target, reference.target + 4}) {
      const std::optional<isa::Instruction> jump = program.isa().decode(program.image().bytes_from(at), at);
      if (jump && jump->flow == isa::Flow::jump) return graph.routine_at(giver.module, jump->target);
    }
  }
  return nullptr;
}

void name_stripped_fuzz_entry(Graph& graph) {
  const Routine* main = find_main(graph);
  if (!is_stripped_libfuzzer_main(graph, main)) return;
  const Routine* entry = handed_on_by(graph, *main);
  if (entry == nullptr || !entry->symbol.empty()) return;
  Routine& routine = graph.routines[graph.blocks[entry->entry].routine];
  routine.name = routine.symbol = fuzz_entry;
}

std::string likely_entries(const Graph& graph, const std::string& wanted) {
  const std::string sought = lower_case(wanted);
  std::set<std::pair<size_t, std::string>, std::greater<>> ranked;
  for (const Routine& routine : graph.routines) {
    if (routine.module != 0 || routine.name.empty() || is_runtime_symbol(routine.symbol) ||
        routine.name.starts_with("std::"))
      continue;
    const std::string name = lower_case(routine.name);
    const size_t shared = std::min(sought.size(), common_prefix(name, sought) + common_suffix(name, sought));
    const bool is_near =
        !sought.empty() && (contains(name, sought) || 3 * shared >= 2 * std::max(sought.size(), name.size()));
    const bool is_usual = contains(name, "fuzz") || contains(name, "harness") || name == "main";
    ranked.emplace((is_near ? 2'000'000 : 0) + (is_usual ? 1'000'000 : 0) + routine.block_count, routine.name);
  }
  std::vector<std::string> names;
  for (auto best = ranked.begin(); best != ranked.end() && names.size() < 5; ++best) names.push_back(best->second);
  return names.empty() ? "it has no symbols, so give --entry 0xADDRESS"
                       : "likely ones for --entry: " + some_of(names, 5);
}

}  // namespace

const Routine* routine_named(const Graph& graph, std::string_view name) {
  for (const bool takes_name : {false, true}) {
    for (const Routine& routine : graph.routines) {
      if (routine.function != nullptr && (takes_name ? routine.name : routine.symbol) == name) return &routine;
    }
  }
  const std::span<const program::Symbol> aliases = graph.modules[0].program().image().symbols();
  const auto alias = std::ranges::find(aliases, name, &program::Symbol::name);
  return alias != aliases.end() ? graph.routine_at(0, alias->address) : nullptr;
}

// In a stripped program, it is the function that the entry point hands to the C library.
const Routine* find_main(const Graph& graph) {
  const Routine* main = routine_named(graph, "main");
  const Routine* start = graph.routine_at(0, graph.modules[0].input->file().header().entry);
  if (main != nullptr || start == nullptr || start->function == nullptr) return main;
  main = handed_on_by(graph, *start);
  return main != nullptr ? main : jumped_to_by(graph, *start);
}

void name_routines(Graph& graph) {
  parallel_for(graph.routines.size(), [&](size_t id) {
    Routine& routine = graph.routines[id];
    const symbols::SourceMap& source = graph.module_of(routine).source;
    const uint32_t scope = routine.symbol.empty() ? outermost_scope(source, routine.address) : no_index;
    if (scope != no_index) routine.symbol = source.functions[source.scopes[scope].function].symbol;
    routine.name = symbols::demangle(routine.symbol);
    // A clone has its function's name, as it would in C++.
    for (const char* suffix : {".part.", ".constprop.", ".isra.", ".lto_priv.", ".llvm.", ".specialized."})
      routine.name.resize(std::min(routine.name.size(), routine.name.find(suffix)));
  });
  name_stripped_fuzz_entry(graph);
}

bool has_text(const Graph& graph, std::string_view text) {
  return std::ranges::any_of(graph.modules[0].input->file().sections(), [&](const elf::Section& section) {
    return section.is_loaded() && contains(section.bytes, text);
  });
}

bool has_libfuzzer(const Graph& graph) { return has_text(graph, libfuzzer_message); }

// It does nothing but hand the entry to its driver.
bool is_stripped_libfuzzer_main(const Graph& graph, const Routine* main) {
  return main != nullptr && main->symbol.empty() && main->block_count <= 2 && has_libfuzzer(graph);
}

const Routine& find_entry(const Graph& graph, const std::string& wanted) {
  const std::optional<uint64_t> address = wanted.starts_with("0x") ? parse_number(wanted.substr(2), 16) : std::nullopt;
  const Routine* entry =
      address ? graph.routine_at(0, *address) : routine_named(graph, wanted.empty() ? fuzz_entry : wanted);
  if (entry == nullptr && (wanted.empty() || wanted == "main")) entry = find_main(graph);
  if (entry != nullptr && entry->function != nullptr) return *entry;
  const auto is_wanted = [&](const symbols::SourceFunction& function) { return function.name == wanted; };
  throw Error("{} has no function {}{}; {}", graph.modules[0].path,
              wanted.empty() ? "LLVMFuzzerTestOneInput or main" : wanted,
              std::ranges::any_of(graph.modules[0].source.functions, is_wanted) ? ", as it was inlined everywhere" : "",
              likely_entries(graph, wanted));
}

}  // namespace binsmith::reach
