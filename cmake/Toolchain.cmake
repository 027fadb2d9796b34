set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Half of the time that a file takes goes to its headers, so files are compiled together, in units. A name that is private
# to a file must therefore be the only one of its kind in its folder. The preset `edit` compiles each file alone.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 40)

# Designated initialisers may leave members at their defaults.
add_compile_options(-Wall -Wextra -Wconversion -Werror -Wno-missing-field-initializers)
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fopenmp-simd)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # GCC's -Wconversion leaves signs out, libstdc++ 12 calls what it has itself deprecated, and a loop with a sanitizer's
  # checks in it cannot be vectorised.
  add_compile_options(-Wno-sign-conversion -Wno-deprecated-declarations -Wno-pass-failed)
endif()

if(BINSMITH_SANITIZE)
  add_compile_options(-fsanitize=${BINSMITH_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${BINSMITH_SANITIZE})
endif()

# With a base folder, checkouts in different places share one cache.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
