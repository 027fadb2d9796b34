// Where a harness starts.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

inline constexpr std::string_view fuzz_entry = "LLVMFuzzerTestOneInput";
inline constexpr std::string_view libfuzzer_message = "ERROR: libFuzzer: deadly signal";

// Gives each routine its name, from its symbol or else from DWARF.
void name_routines(Graph& graph);

// By name or 0xADDRESS. Without either, LLVMFuzzerTestOneInput or else main. The error lists the likely ones.
const Routine& find_entry(const Graph& graph, const std::string& wanted);

// Each is null if there is none.
const Routine* routine_named(const Graph& graph, std::string_view name);
const Routine* find_main(const Graph& graph);

// Whether the harness's own file holds it. A driver's messages survive stripping.
bool has_text(const Graph& graph, std::string_view text);
bool has_libfuzzer(const Graph& graph);
bool is_stripped_libfuzzer_main(const Graph& graph, const Routine* main);

}  // namespace binsmith::reach
