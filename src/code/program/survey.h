// Finding functions takes a few facts about each, which one linear pass over its bytes gives.
#pragma once

#include "base/budget.h"
#include "isa/isa.h"
#include "program/image.h"

namespace binsmith::program {

// A stretch of code that is a function or a cold part of one.
struct Piece {
  Extent extent;
  std::string_view symbol;
  bool is_stub = false;

  struct Exit {
    Address target = 0;
    bool is_conditional = false;
  };

  bool is_surveyed = false;
  bool may_return = false;  // By itself: it has a return or an indirect jump, or could not be read.
  bool is_plain = false;    // `operands` is all that it refers to.
  std::vector<Operand> operands;
  std::vector<Exit> exits;  // Jumps out of it, and falling off its end.

  // Adds what it calls, or takes the address of.
  void add_entries(std::vector<Address>& entries) const;
};

void survey(const Image& image, const isa::Isa& isa, Piece& piece);

// Takes over the survey of a piece of another build, if the two differ only in their operands. Returns whether they do.
bool survey_like(const Image& image, Piece& piece, const Image& other_image, const Piece& other);

// The stubs of a procedure linkage table, each with the name of what it leads to.
std::vector<Piece> find_stubs(const Image& image, const isa::Isa& isa, const Region& region);

// The functions in code that no symbol or unwind entry covers. `entries` is sorted; each starts a function.
std::vector<Piece> carve(const Image& image, Extent gap, std::span<const Address> entries, const Budget& clock);

// Whether the C, C++ or Rust run-time promises that this function never returns.
bool never_returns(std::string_view symbol);

}  // namespace binsmith::program
