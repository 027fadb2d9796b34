// Which code is not the project's own. In one C++ harness, a third of the call tree was the standard library and 81%
// hung under one logging call; libFuzzer makes 1,332 functions of a program with 22.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// Unless it is none, the library is not decoded.
Fold fold_of_library(std::string_view name, const ScopePatterns& scope);

// Of a function that was inlined, by its name and place alone.
Fold fold_of_source(const Module& module, const symbols::SourceFunction& function, const ScopePatterns& scope);

// Sets the fold of each routine and block. The routines must have their names.
void fold_graph(Graph& graph, const Routine& entry, const ScopePatterns& scope);

// Part of a sanitizer, a fuzzer or the start-up code, even if --include unfolds it.
bool is_runtime_symbol(std::string_view symbol);

// Whether one of `wanted` is a word of the name, as "log" is in "xmlLogError" and "log_field" but not in "catalog".
bool has_word(std::string_view name, std::span<const std::string_view> wanted);

}  // namespace binsmith::reach
