// A function's values, with the source's words for them.
#pragma once

#include "reach/graph/graph.h"
#include "reach/graph/values.h"

namespace binsmith::reach {

struct Name {
  std::string text;  // As in "archive->header.flags".
  symbols::Type type;
  bool is_bit_field = false;
};

// A place within every structure of one type.
struct Field {
  std::string_view record;
  uint64_t offset = 0;
};

class NamedValues {
 public:
  NamedValues() = default;

  // The last two are as for find_values().
  NamedValues(const Graph& graph, const Routine& routine, const std::function<bool(uint32_t)>& is_followed,
              const std::function<bool(Address)>& is_harmless);

  const Values& values() const { return values_; }

  // Empty if we are not sure. Of several names, it takes one in use `near` that address. `mask` picks among bit fields.
  std::optional<Name> name_of(Term term, Address near, uint64_t mask = 0) const;

  // One for each structure that holds the place, the outermost first. Empty if its type is unknown.
  std::vector<Field> fields_at(Term place) const;

 private:
  struct Binding {
    Term term;  // The variable's value, or its address if it is in memory.
    symbols::Variable variable;
  };

  // A place, as so many bytes into something.
  struct Object {
    Name name;
    uint64_t offset = 0;
    bool is_pointee = false;  // The name's text is that of a pointer to it.
  };

  static std::optional<Name> part_of(Object object, uint8_t size, uint64_t mask, std::vector<Field>& fields);
  std::optional<Name> find_name(Term term, Address near, uint64_t mask, int depth) const;
  std::optional<Object> object_at(Term place, Address near, int depth) const;

  const Graph* graph_ = nullptr;
  const Routine* routine_ = nullptr;
  Values values_;
  std::multimap<uint32_t, Binding> bindings_;  // By the term's value.
};

}  // namespace binsmith::reach
