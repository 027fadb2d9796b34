#pragma once

#include "diff/kinds/elf/function_listing.h"
#include "isa/semantics.h"

namespace binsmith::diff {

// Whether a function takes the address of a source file's name.
bool names_its_source(const ProgramPair& programs, Side side, NodeId function);

// Tells which instructions of one function load a __LINE__.
class LineNumbers {
 public:
  explicit LineNumbers(const FunctionListing& listing) : listing_(listing) {}

  // As which argument of the next call. Empty if it loads no such number.
  std::optional<size_t> argument_loaded_by(size_t line);

 private:
  struct Value {
    Bytes text;                // If it is the address of one.
    size_t origin = SIZE_MAX;  // The line that loaded it, if it is a small number.
    int64_t number = 0;
    Address address = 0;
  };
  struct Values {
    std::array<Value, isa::no_register + 1> registers;
    std::vector<Value> pushed;
  };

  const Values& hoisted();
  Value value_at(Address address) const;
  Value result_of(size_t line, const isa::Effect& effect, const Values& values) const;
  void step(size_t line, Values& values);
  std::optional<size_t> argument_among(const Values& values, size_t line) const;

  const FunctionListing& listing_;
  const isa::Semantics* semantics_ = listing_.graph().program().image().machine().semantics;
  std::optional<Values> hoisted_;
  std::map<std::pair<isa::Register, int64_t>, Value> spilled_;  // The names that lie in the frame.
  std::vector<isa::Effect> effects_;
};

}  // namespace binsmith::diff
