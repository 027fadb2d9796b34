// Looks for a library that would have served, had the loader not found another of its name first.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

struct HiddenLibrary {
  std::string loaded;
  std::string hidden;
};

// `wanted` is a symbol or a version that none of the process's libraries had. `needer` is the file that asked for it.
std::optional<HiddenLibrary> find_hidden_library(const Dossier& dossier, const std::string& needer,
                                                 std::string_view wanted);

// Whether the file lists this name among the libraries that it needs.
bool needs_library(const std::string& path, std::string_view name);
bool needs_symbol(const std::string& path, std::string_view name);

}  // namespace binsmith::explain
