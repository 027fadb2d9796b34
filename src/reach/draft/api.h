// The functions that a new harness could call, and what each does for the types that it takes.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

struct ApiFunction {
  std::string symbol;
  std::string name;
  symbols::Signature signature;
  bool looks_outside = false;  // It opens a file by a name that it is given, or may change one or run a program.
};

// What a pointer of this type leads to, after so many steps: "cJSON" for `const cJSON *`. Empty unless that is a
// structure.
std::string_view record_behind(symbols::Type type, int steps = 1);

bool points_to_bytes(const symbols::Type& type);

class Api {
 public:
  explicit Api(const Graph& graph);

  const ApiFunction* find(std::string_view symbol) const;

  // Each list has the likeliest first. A maker returns a new object, stores a pointer to one, or sets one up in place.
  std::vector<const ApiFunction*> makers_of(std::string_view record) const;
  std::vector<const ApiFunction*> feeders_of(std::string_view record) const;  // They give it a buffer to read later.
  const ApiFunction* destroyer_of(std::string_view record) const;
  const ApiFunction* deallocator() const;  // The library's own free(), if it has one.

  uint64_t size_of(std::string_view record) const;  // Zero if no function knows.

 private:
  std::vector<const ApiFunction*> ranked(const std::function<int(const ApiFunction&)>& score) const;

  std::vector<ApiFunction> functions_;
  std::map<std::string_view, uint64_t> sizes_;
};

// The index of the parameter that points to a buffer for it to read, if it has one.
std::optional<size_t> input_parameter(const symbols::Signature& signature);

// Whether the parameter at `index` is the length of the buffer before it.
bool is_length(const symbols::Signature& signature, size_t index);

bool sets_up_in_place(const ApiFunction& function, std::string_view record);

}  // namespace binsmith::reach
