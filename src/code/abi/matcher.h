// Says whether the type in one place, such as a parameter or a member, is still the same.
//
// If `struct parcel` gains a member, every function that takes one has in a sense changed, but the reader wants to hear
// it once. So matching stops at a struct, class, union or enum that kept its name: the place counts as the same, and
// the pair waits to be compared by itself. That also ends every cycle. A typedef that kept its name likewise takes the
// blame for its target.
#pragma once

#include <deque>

#include "abi/build.h"

namespace binsmith::abi {

enum class Harm : uint8_t { none, harmless, breaking };

// How surely callers depend on a type, the surest first.
enum class Exposure : uint8_t { by_value, by_pointer, perhaps_opaque, inside_opaque };

struct User {
  std::string_view symbol;
  bool is_c = false;
};

// How an exported symbol leads to a type.
struct Route {
  const User* user = nullptr;
  Exposure exposure = Exposure::by_value;
  bool is_behind_pointer = false;  // Since the last struct, class or union.
  bool is_only_a_test = false;     // What lies on this route is not public for that.
  std::string_view label;          // For a type that has no name of its own.
  Type alias;                      // The last typedef, if it names the type itself.
  int depth = 0;

  Route through_pointer() const;
};

struct CompoundPair {
  const Compound* before = nullptr;
  const Compound* after = nullptr;
  const User* user = nullptr;
  Exposure exposure = Exposure::by_value;
};

struct TypedefChange {
  Type before;
  Type after;
  Harm harm = Harm::none;
  const User* user = nullptr;
  Exposure exposure = Exposure::by_value;
};

class Matcher {
 public:
  Matcher(Build& before, Build& after, const Budget& clock) : before_(before), after_(after), clock_(clock) {}

  Build& before() { return before_; }
  Build& after() { return after_; }

  Harm match(const Type& before, const Type& after, const Route& route);
  Harm match(const Signature& before, const Signature& after, const Route& route);
  Harm match_results(const Type& before, const Type& after, const Route& route);
  Harm match_template_arguments(const Compound& before, const Compound& after, const Route& route);

  // Each pair that was met comes once, the most exposed first.
  std::optional<CompoundPair> next_pair();

  // By name.
  const std::map<std::string, TypedefChange>& typedef_changes() const { return typedef_changes_; }

 private:
  Harm match_typedefs(const dwarf::Entry& before, const dwarf::Entry& after, Route route);
  Harm match_bare(const dwarf::Entry& before, const dwarf::Entry& after, Route route);
  Harm match_pointers(const dwarf::Entry& before, const dwarf::Entry& after, const Route& route);
  Harm match_compounds(const dwarf::Entry& before, const dwarf::Entry& after, const Route& route);

  Build& before_;
  Build& after_;
  const Budget& clock_;
  int steps_left_ = 0;
  std::array<std::deque<CompoundPair>, 4> waiting_;  // By exposure.
  std::map<std::pair<const Compound*, const Compound*>, Exposure> met_;
  std::map<std::string, TypedefChange> typedef_changes_;
};

}  // namespace binsmith::abi
