find_package(BZip2 REQUIRED)
find_package(fmt REQUIRED)
# fmt 12 would leave fmt::format out of <fmt/core.h>. With fmt 9, the other header is slower to compile.
add_compile_definitions($<$<VERSION_GREATER_EQUAL:${fmt_VERSION},12>:FMT_DEPRECATED_HEAVY_CORE>)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

find_package(PkgConfig REQUIRED)
foreach(module libarchive libdeflate libdw liblz4 liblzma libseccomp libxxhash libzstd nettle re2 zlib)
  pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()

# re2.pc asks for an older C++.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")
