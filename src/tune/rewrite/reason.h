// Why a function is left alone, or only partly taken over.
#pragma once

#include <cstdint>
#include <string_view>

namespace binsmith::rewrite {

enum class Reason : uint8_t {
  none,
  not_chosen,
  cold,
  interpreter,
  not_proved,
  read_as_data,
  bounded_section,
  run_time,
  unknown_instruction,
  overlapping_instructions,
  own_address,
  inner_address,
  text_relocation,
  signal_return,
  unwind_table,
  exception_table,
  too_far,
  // With these it is copied, but some ways into it still lead to the old code.
  entry_kept,
  jump_not_followed,
};

struct ReasonText {
  std::string_view name;
  std::string_view meaning;
};

ReasonText text_of(Reason reason);

}  // namespace binsmith::rewrite
