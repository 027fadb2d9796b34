#include "rewrite/reason.h"

#include <array>

namespace binsmith::rewrite {

ReasonText text_of(Reason reason) {
  static constexpr auto table = std::to_array<ReasonText>({
      {"none", ""},
      {"not-chosen", "--only or --skip leaves it out"},
      {"cold", "it did not run"},
      {"interpreter", "its computed jumps would each take one jump more"},
      {"not-proved", "it may be data, as no symbol, unwind entry or direct call shows it to be code"},
      {"read-as-data", "the program reads or writes its instructions"},
      {"bounded-section", "the program uses the bounds of its section"},
      {"run-time", "a language's run-time maps it elsewhere, or looks up addresses within it"},
      {"unknown-instruction", "it reaches bytes that are no known instruction"},
      {"overlapping-instructions", "it jumps into the middle of an instruction"},
      {"own-address", "it uses the return addresses of its calls, or calls something that does"},
      {"inner-address", "other code or data knows addresses within it"},
      {"text-relocation", "the loader patches its code"},
      {"signal-return", "unwinders know it as the way back from a signal handler"},
      {"unwind-table", "its unwind entry is damaged or unknown"},
      {"exception-table", "its exception table is damaged or unknown"},
      {"too-far", "it jumps into another function, which would take a veneer"},
      {"entry-kept", "there is no room for a jump at its entry, so calls through pointers run the old code"},
      {"jump-not-followed", "an indirect jump may lead to the old code"},
  });
  static_assert(table.size() == static_cast<size_t>(Reason::jump_not_followed) + 1);
  return table[static_cast<size_t>(reason)];
}

}  // namespace binsmith::rewrite
