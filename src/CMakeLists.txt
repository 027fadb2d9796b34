# runtime/ is built apart, and shares its interface.h files.
add_library(binsmith_runtime INTERFACE)
target_include_directories(binsmith_runtime INTERFACE ${PROJECT_SOURCE_DIR})

# Files that the build turns into constants.
add_library(binsmith_embedded STATIC)

# A folder uses only folders above it. docs/architecture.md says what each is for.
binsmith_folder(core/base
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::libdeflate PkgConfig::liblz4 PkgConfig::libxxhash PkgConfig::libzstd
            PkgConfig::nettle Threads::Threads llvm)
binsmith_folder(core/report USES base)

binsmith_folder(formats/elf USES base)
binsmith_folder(formats/archive USES base
  LIBRARIES BZip2::BZip2 PkgConfig::libarchive PkgConfig::libdeflate PkgConfig::liblz4 PkgConfig::liblzma
            PkgConfig::libzstd PkgConfig::zlib)
binsmith_folder(formats/volume USES base archive
  LIBRARIES PkgConfig::libdeflate PkgConfig::liblz4 PkgConfig::liblzma PkgConfig::libzstd)
binsmith_folder(formats/cuda USES base elf)
binsmith_folder(formats/dwarf USES base elf)
binsmith_folder(formats/go USES base)
binsmith_folder(formats/outline USES base LIBRARIES PkgConfig::libdeflate)
binsmith_folder(formats/pyc USES base)

binsmith_folder(code/isa USES base LIBRARIES zydis APART x86_64/semantics.cpp)
binsmith_folder(code/program USES base elf go outline isa)
binsmith_folder(code/symbols USES base elf dwarf LIBRARIES llvm)
binsmith_folder(code/abi USES base elf dwarf symbols)
binsmith_folder(code/listing USES base elf dwarf isa program symbols LIBRARIES llvm APART instruction_text.cpp)

binsmith_folder(tracing/trace USES base elf dwarf isa symbols
  LIBRARIES llvm PkgConfig::libdw PkgConfig::libseccomp PkgConfig::re2
  APART calls/ioctl.cpp calls/operations.cpp)
target_link_libraries(binsmith_trace PUBLIC binsmith_runtime)
binsmith_embed_recorder(trace)
binsmith_folder(tracing/explain USES base elf dwarf report symbols trace)

binsmith_folder(compare/inspect USES base elf dwarf cuda outline isa report program symbols listing)
binsmith_folder(compare/diff USES base elf dwarf archive volume cuda go outline pyc isa report program symbols abi listing
  LIBRARIES llvm PkgConfig::re2)
binsmith_folder(compare/batch USES base report diff)
binsmith_folder(compare/rebuild USES base report diff trace explain)

binsmith_folder(tune/profile USES base elf dwarf isa report program symbols listing
  LIBRARIES PkgConfig::libzstd binsmith_runtime)
binsmith_folder(tune/rewrite USES base elf dwarf isa report program symbols profile LIBRARIES binsmith_runtime llvm)
binsmith_embed_runtime(rewrite x86_64)
binsmith_embed_runtime(rewrite aarch64)

binsmith_folder(reach USES base elf dwarf isa report program symbols listing profile rewrite
  LIBRARIES nlohmann_json::nlohmann_json)

binsmith_folder(cli USES base elf report listing inspect diff trace explain profile rewrite reach batch rebuild)
target_compile_definitions(binsmith_cli PRIVATE BINSMITH_VERSION="${PROJECT_VERSION}")

add_executable(binsmith main.cpp)
target_link_libraries(binsmith PRIVATE binsmith_cli)
target_link_options(binsmith PRIVATE ${packed_relocations})

# The style sheets and scripts of the HTML reports.
binsmith_embed(report page_style html/page.css)
binsmith_embed(report widget_style html/widgets.css)
binsmith_embed(report widget_script html/page.js html/address.js html/tree.js html/treemap.js html/diff_view.js)
binsmith_embed(diff causes_style render/html/causes.css)
binsmith_embed(diff explorer_style render/html/explorer.css)
binsmith_embed(diff explorer_script render/html/model.js render/html/search.js render/html/detail.js render/html/explorer.js)
binsmith_embed(explain timeline_style render/timeline.css)
binsmith_embed(profile profile_style show/profile.css)
binsmith_embed(rewrite heat_map_style heat_map.css)
binsmith_embed(reach reach_style render/html/summary.css)
binsmith_embed(reach reach_script_style render/html/explorer.css)
binsmith_embed(reach reach_script render/html/graph.js render/html/parts.js render/html/table.js render/html/explorer.js)
binsmith_embed(batch dashboard_style render/dashboard.css)
binsmith_embed(rebuild origins_style render/origins.css)
