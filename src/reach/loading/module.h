// The files that make up one harness as it would be loaded.
#pragma once

#include <deque>
#include <unordered_map>

#include "listing/input.h"
#include "reach/analyse.h"
#include "symbols/declarations.h"

namespace binsmith::reach {

struct Module {
  struct Export {
    Address address = 0;
    bool is_function = false;
  };

  std::string path;
  std::string name;                     // What the loader looks for. Empty for the harness.
  std::optional<listing::Input> input;  // Only if it is decoded, which the system's libraries are not.
  symbols::SourceMap source;
  std::unique_ptr<const symbols::Declarations> declarations;  // Only if there is DWARF, and a use for it.
  std::unordered_map<std::string_view, Export> exports;
  std::vector<std::string_view> imports;  // Only if it is not decoded: the symbols that the loader looks up for it.
  bool is_in_system_folder = false;
  Fold fold = Fold::none;  // Of all its functions.
  Blob content;

  const program::Program& program() const { return input->names()->program(); }
};

// That of the function whose own code holds the address.
uint32_t outermost_scope(const symbols::SourceMap& source, Address address);

// The harness, its libraries in the order of lookup, and one without a file that stands for whatever is missing.
std::deque<Module> load_modules(const std::string& harness, const Options& options, std::vector<std::string>& warnings);

}  // namespace binsmith::reach
