// What the rest of a program knows of each function's insides, which a copy and its patches must respect.
#pragma once

#include "program/program.h"
#include "rewrite/reason.h"

namespace binsmith::rewrite {

// A place in code, other than a function's entry, that something outside that function knows.
struct Intrusion {
  enum class Kind : uint8_t {
    jump,           // Other code jumps or calls there.
    possible_jump,  // So does something that may not be code.
    pointer,        // A relocation or an instruction holds its address.
    number,         // A word of data equals its address, which may be chance.
  };

  Address address = 0;
  Kind kind = Kind::jump;

  auto operator<=>(const Intrusion&) const = default;
};

class Intrusions {
 public:
  // Throws an Error if the program knows so much of its code that none can move.
  explicit Intrusions(const program::Program& program);

  std::span<const Intrusion> within(program::Extent extent) const;

  // Whether the program loads or stores any of these bytes.
  bool is_read(program::Extent extent) const;

  // Why a function must stay where it is, whatever its own instructions are.
  Reason pin_of(const program::Function& function) const { return pins_[index_of(function)]; }
  bool is_proved(const program::Function& function) const { return pin_of(function) != Reason::not_proved; }

  // Whether its address is taken, by code or in data.
  bool is_pointed_to(const program::Function& function) const { return is_pointed_to_[index_of(function)]; }

 private:
  struct Found;

  size_t index_of(const program::Function& function) const {
    return static_cast<size_t>(&function - program_.functions().data());
  }
  void add_those_by(const program::Function& function, Found& out) const;
  void add_those_by_data(Found& out) const;
  void add(Address target, Intrusion::Kind kind, Found& out) const;
  void pin(program::Extent extent, Reason reason);
  void pin_bounded_sections(std::span<const Address> bounds);
  void pin_compared(std::span<const Address> compared);
  void pin_v8_builtins();

  const program::Program& program_;
  std::vector<program::Extent> own_sections_;  // Of code that the program's author gave a name.
  std::vector<Reason> pins_;
  std::vector<bool> is_pointed_to_;
  std::vector<Intrusion> intrusions_;
  std::vector<program::Extent> reads_;
};

}  // namespace binsmith::rewrite
