# binsmith_syscall_numbers(TARGET)
#
# Adds a source file that lists every system call in the kernel's headers. Only the names are taken from the
# preprocessor's output: the compiler works out the numbers, some of which are aliases or sums.
function(binsmith_syscall_numbers target)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -dM -E -x c++ -include asm/unistd.h /dev/null
    OUTPUT_VARIABLE macros
    COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" rows "${macros}")
  list(FILTER rows EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
  list(SORT rows)
  list(TRANSFORM rows REPLACE "#define __NR_(.*)" "    {\"\\1\", __NR_\\1},")
  list(JOIN rows "\n" rows)

  file(CONFIGURE OUTPUT syscall_numbers.cpp @ONLY CONTENT [[
#include <asm/unistd.h>

#include "trace/calls/signature.h"

namespace binsmith::trace {

static constexpr Numbered numbered[] = {
@rows@
};

std::span<const Numbered> numbered_syscalls() { return numbered; }

}  // namespace binsmith::trace
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/syscall_numbers.cpp)
endfunction()
