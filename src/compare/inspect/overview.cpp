#include "inspect/overview.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "cuda/overview.h"
#include "dwarf/compile_units.h"
#include "elf/names.h"
#include "elf/tables.h"
#include "elf/versions.h"
#include "symbols/demangle.h"

namespace binsmith::inspect {
namespace {

const elf::Segment* find_segment(const elf::File& file, uint32_t type) {
  const auto found = std::ranges::find(file.segments(), type, &elf::Segment::type);
  return found == file.segments().end() ? nullptr : &*found;
}

void read_header(const elf::File& file, Overview& overview) {
  overview.size = file.bytes().size();
  overview.kind = elf::file_type_name(file.header().type);
  overview.machine = elf::machine_name(file.header().machine);
  overview.bits = file.is_64_bit() ? 64 : 32;
  overview.is_big_endian = file.header().identity[EI_DATA] == ELFDATA2MSB;
  overview.has_symbol_table = file.find(SHT_SYMTAB) != nullptr;
  overview.has_debug_information = symbols::has_debug_information(file);
  const elf::Segment* interpreter = find_segment(file, PT_INTERP);
  if (interpreter != nullptr) {
    overview.interpreter = until_nul(clamped(file.bytes(), interpreter->offset, interpreter->file_size));
  } else if (file.header().type == ET_EXEC && !file.segments().empty() && file.header().machine != EM_CUDA) {
    overview.kind = "static executable";
  }
  for (const elf::Section& section : file.sections()) {
    if (section.type != SHT_NULL)
      overview.sections.push_back({std::string(section.name), section.size, section.type != SHT_NOBITS});
  }
}

void read_dynamic_section(const elf::File& file, Overview& overview) {
  if (file.sections().empty() && find_segment(file, PT_DYNAMIC) != nullptr)
    throw FormatError("the file has no section headers");
  const elf::Section* section = file.find(SHT_DYNAMIC);
  if (section == nullptr) return;
  for (const elf::DynamicEntry& entry : read_dynamic(file, *section)) {
    if (entry.tag == DT_NEEDED) overview.needed.emplace_back(entry.text);
    if (entry.tag == DT_SONAME) overview.soname = entry.text;
    if (entry.tag == DT_RPATH || entry.tag == DT_RUNPATH) {
      for (const std::string_view folder : split(entry.text, ":")) overview.search_paths.emplace_back(folder);
    }
    if (entry.tag == DT_FLAGS_1 && (entry.value & DF_1_PIE) != 0)
      overview.kind = fmt::format("{}position-independent executable", overview.interpreter.empty() ? "static " : "");
  }
}

void read_versions(const elf::File& file, Overview& overview) {
  std::map<std::string_view, elf::Release> newest;
  for (const elf::Version& version : read_needed_versions(file)) {
    const elf::Release release = elf::release_of(version.name);
    if (release.rank > newest[release.family].rank) newest[release.family] = release;
  }
  overview.glibc = newest["GLIBC"].number;
  overview.glibcxx = newest["GLIBCXX"].number;
  overview.cxxabi = newest["CXXABI"].number;
}

// Distributions strip .comment, but keep it in the debug file. Some compilers sign only their DWARF.
std::vector<std::string> toolchain_of(const listing::Input& input) {
  std::set<std::string> tools;
  for (const elf::File* file : {&input.file(), &input.file_with_dwarf()}) {
    const elf::Section* comment = file->find(".comment");
    if (comment == nullptr) continue;
    for (const std::string_view line : split(comment->bytes, Bytes("\0", 1))) tools.emplace(line);
  }
  if (tools.empty()) {
    for (const dwarf::CompileUnit& unit : dwarf::read_compile_units(input.file_with_dwarf())) {
      if (!unit.producer.empty()) tools.insert(unit.producer.substr(0, unit.producer.find(" -")));
    }
  }
  return {tools.begin(), tools.end()};
}

void read_device_code(const elf::File& file, Overview& overview) {
  Budget budget;
  budget.add_input(file.bytes().size());
  for (cuda::DeviceCode& code : cuda::device_code_of(file, budget)) {
    for (std::string& kernel : code.kernels) kernel = symbols::demangle(kernel);
    overview.device_code.push_back({std::move(code.architecture), code.is_ptx, std::move(code.kernels)});
  }
}

}  // namespace

Overview overview_of(listing::Input& input, bool shows_progress) {
  const elf::File& file = input.file();
  Overview overview{.path = input.path(), .is_decoded = input.names() != nullptr};
  if (input.debug_file()) overview.debug_file = input.debug_file()->path;
  read_header(file, overview);
  input.attempt("its build-id", [&] { overview.build_id = to_hex(symbols::build_id_of(file)); });
  input.attempt("which libraries it needs", [&] { read_dynamic_section(file, overview); });
  input.attempt("which versions it needs", [&] { read_versions(file, overview); });
  input.attempt("its toolchain", [&] { overview.toolchain = toolchain_of(input); });
  input.attempt("its device code", [&] { read_device_code(file, overview); });
  input.attempt("its functions", [&] { overview.functions = functions_of(input, shows_progress); });
  overview.problems = input.problems();
  return overview;
}

}  // namespace binsmith::inspect
