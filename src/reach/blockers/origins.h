// Follows a value back through the code that ran: into callers and callees, and through variables and fields.
//
// Leaving out what did not run is what makes this sharp. A flag that any path might set is, in this run, always zero.
#pragma once

#include <map>

#include "base/text.h"
#include "reach/blockers/named_values.h"

namespace binsmith::reach {

struct Origin {
  const Routine* routine = nullptr;
  Term term;
};

class Origins {
 public:
  struct Visit : Origin {
    const Value* value = nullptr;
    Origin argument;                  // The last argument on the way here, if any,
    const Routine* passer = nullptr;  // and the caller that gave it.
    bool is_merged = false;           // Several ways meet between here and the start.
  };

  enum class Step : uint8_t { deeper, no_deeper, found };
  enum class Outcome : uint8_t { found, exhausted, too_far };

  Origins(const Graph& graph, const Routine& entry);

  const Graph& graph() const { return graph_; }
  const Routine& entry() const { return entry_; }

  // Empty for a function that did not run.
  const Values& values_of(const Routine& routine) const { return named_values_of(routine).values(); }
  const NamedValues& named_values_of(const Routine& routine) const {
    return values_[static_cast<size_t>(&routine - graph_.routines.data())];
  }

  // Of all its blocks, run or not.
  Values all_values_of(const Routine& routine) const;
  NamedValues all_named_values_of(const Routine& routine) const;

  // The function that it names, or else the first that it was seen to call. May be null.
  const Routine* callee_of(const Routine& routine, const Values::Call& call) const;

  // Likewise, but all of them.
  std::vector<const Routine*> callees_of(const Routine& routine, const Values::Call& call) const;

  // A function that ran, read the environment, and could have stored what this load reads. May be null.
  const Routine* environment_setter(const Visit& load) const;

  // The type of a parameter of the function that a call names. Empty if it is unknown, and void if there is none.
  std::optional<symbols::Type> parameter_of(const Routine& routine, const Values::Call& call, size_t index) const;

  // Whether the callee may take this argument for plain bytes, and write anything there.
  bool may_fill(const Routine& routine, const Values::Call& call, size_t index) const;

  // Empty unless the term is the address of constant data.
  Bytes constant_bytes(Origin origin) const;

  // What a value is made from. For a load, that is what was stored in the same place.
  std::vector<Visit> sources_of(const Visit& visit) const { return sources_of(visit, values_of(*visit.routine)); }
  std::vector<Visit> sources_of(const Visit& visit, const Values& values) const;
  Outcome search(Origin start, const std::function<Step(const Visit&)>& decide) const;

 private:
  // A place in memory, as far as we can tell it from others.
  struct Cell {
    enum class Kind : uint8_t {
      variable,
      frame,
      allocation,
      known_field,  // At this offset of a pointer whose cells we found,
      lost_field,   // or did not.
    };

    Kind kind = Kind::variable;
    uint32_t module = 0;
    Address owner = 0;  // The function that has the frame, or the call that allocates.
    int64_t offset = 0;
    uint8_t size = 0;

    bool is_commonplace() const { return kind >= Kind::known_field && offset < 64; }
    auto operator<=>(const Cell&) const = default;
  };

  std::function<bool(Address)> harmless_calls_in(const Routine& routine) const;
  void index_calls(const Routine& routine);
  void index_stores(const Routine& routine);
  bool find_cells(const Routine& routine, const Values& values, Term place, int& steps_left,
                  std::vector<Cell>& out) const;
  std::vector<Cell> cells_of(const Routine& routine, const Values& values, Term place, uint8_t size,
                             bool is_load) const;

  const Graph& graph_;
  const Routine& entry_;
  std::vector<NamedValues> values_;
  std::multimap<const Routine*, std::pair<const Routine*, const Values::Call*>> callers_;
  std::multimap<Cell, Origin> stores_;
  std::map<Cell, const Routine*> environment_setters_;
};

// "memcpy" for __asan_memcpy, __interceptor_memcpy and __memcpy_chk too.
std::string_view plain_name(const Routine* routine);

inline bool reads_variable(std::string_view name) { return is_among(name, {"getenv", "secure_getenv", "g_getenv"}); }

}  // namespace binsmith::reach
