// The functions and variables that two builds both export.
#pragma once

#include <optional>

#include "elf/file.h"

namespace binsmith::abi {

struct Export {
  std::string_view name;
  std::string_view version;
  std::optional<uint64_t> address;  // As debug information has it. None if that would lead to something else.
  bool is_function = false;
  bool is_weak = false;
  bool is_default_version = true;
  bool has_other_versions = false;  // Then its name does not say which definition it stands for.
};

// Each pair is what one old caller binds to, before and after. The first to reach a type is named as its user, so
// short names come first, and weak symbols last: most of those are instances of templates.
std::vector<std::pair<Export, Export>> common_exports(const elf::File& before, const elf::File& after);

}  // namespace binsmith::abi
