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
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers)
# Another compiler has other warnings, which should not stop a user's build.
if(BINSMITH_WERROR)
  add_compile_options(-Werror)
endif()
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

# LLVM's tables have 100,000 relocations, which every start would read: 2.3 MiB as they are, and 30 KiB packed. Only
# glibc 2.36 and later can unpack them.
include(CheckSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
check_source_compiles(C "#include <features.h>\nint main(void) { _Static_assert(__GLIBC_PREREQ(2, 36), \"\"); }" CAN_PACK_RELOCATIONS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(CAN_PACK_RELOCATIONS)
  set(packed_relocations LINKER:-z,pack-relative-relocs)
endif()

# With a base folder, checkouts in different places share one cache.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
  set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
