find_package(BZip2 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(zydis REQUIRED)

find_package(PkgConfig REQUIRED)
foreach(module libarchive libdeflate libdw liblz4 liblzma libseccomp libxxhash libzstd nettle re2 zlib)
  pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()

# Debian's re2.pc asks for -std=c++11.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")
