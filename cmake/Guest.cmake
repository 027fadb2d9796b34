# The targets `guest`, a binsmith with only trace and explain, and `guest-tests`, the tests of those. tests/guest runs them
# on an emulated machine. They are linked as the portable program is, and only the folders that they use are compiled.

# Our libraries that explain uses, directly or not.
set(used binsmith_explain)
set(unread ${used})
while(unread)
  list(POP_FRONT unread library)
  get_target_property(linked ${library} LINK_LIBRARIES)
  list(FILTER linked INCLUDE REGEX "^(binsmith_|zydis$)")
  list(REMOVE_ITEM linked binsmith_runtime ${used})
  list(APPEND used ${linked})
  list(APPEND unread ${linked})
endwhile()

file(GLOB replacements packaging/static/*.cpp)
add_library(guest_base OBJECT ${replacements})
set_target_properties(guest_base PROPERTIES UNITY_BUILD OFF)
target_include_directories(guest_base PUBLIC src $<TARGET_PROPERTY:binsmith_explain,INTERFACE_INCLUDE_DIRECTORIES> .)

file(CONFIGURE OUTPUT guest_commands.cpp CONTENT [[
#include "cli/command.h"

std::vector<binsmith::cli::Command> binsmith::cli::all_commands() { return {explain_command(), trace_command()}; }
]])
file(GLOB commands CONFIGURE_DEPENDS src/cli/explain*.cpp src/cli/trace*.cpp)
set(frame command command_line help overwriting reports run values)
list(TRANSFORM frame REPLACE "(.+)" "src/cli/\\1.cpp")
add_executable(guest src/main.cpp ${frame} ${commands} ${PROJECT_BINARY_DIR}/guest_commands.cpp)
target_compile_definitions(guest PRIVATE BINSMITH_VERSION="${PROJECT_VERSION}")
set_target_properties(guest PROPERTIES OUTPUT_NAME binsmith)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/tracing/*.cpp)
add_executable(guest-tests ${tests} tests/support/main.cpp tests/support/workspace.cpp)
target_include_directories(guest-tests PRIVATE tests)
target_compile_options(guest-tests PRIVATE -g0)
target_link_libraries(guest-tests PRIVATE -lgmock -lgtest -lrapidcheck)
set_target_properties(guest-tests PROPERTIES OUTPUT_NAME binsmith-tests)

foreach(target guest guest-tests)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_libraries(${target} PRIVATE guest_base)
  binsmith_link_statically(${target} ${used})
endforeach()
