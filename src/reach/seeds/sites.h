// The instructions at which a program shows what it compares.
#pragma once

#include "reach/seeds/puppet.h"

namespace binsmith::reach {

struct Site {
  enum class Kind : uint8_t {
    equality,
    order,
    bits,     // The second operand is a mask.
    buffers,  // A call of memcmp or its like,
    strings,  // of strcmp,
    search,   // or of strstr.
  };

  Kind kind = Kind::equality;
  Vertex block = 0;
  Address address = 0;
  isa::Place first;
  isa::Place second;
  std::optional<isa::Place> length;
  uint8_t size = 8;
  bool yields_value = false;  // Its outcome is kept, and some other block decides by it.
  bool is_part = false;       // Of an inlined memcmp, which compares by xor and then branches once.

  bool is_text() const { return kind >= Kind::buffers; }
  bool has_constant() const { return second.kind == isa::Place::Kind::value && second.base == isa::no_register; }

  // One such place compares many different words, so both of its ways have soon been taken.
  bool is_shared() const { return is_text() || (kind == Kind::equality && !has_constant() && size == 1); }
};

std::vector<Site> sites_in(const Graph& graph, Vertex block);

// What a site compared, one time that it ran.
struct Sighting {
  const Site* site = nullptr;
  uint32_t turn = 0;
  std::array<uint64_t, 2> numbers{};
  std::array<std::string, 2> texts;

  bool is_match() const { return numbers[0] == numbers[1] && texts[0] == texts[1]; }
  int64_t gap() const;  // The first number less the second.
};

Sighting sight(const Site& site, const Stop& stop, uint64_t bias);

}  // namespace binsmith::reach
