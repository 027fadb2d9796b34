#include "reach/loading/module.h"

#include <filesystem>

#include "base/mapped_file.h"
#include "base/text.h"
#include "elf/address_map.h"
#include "elf/relocations.h"
#include "elf/tables.h"
#include "reach/graph/folding.h"
#include "reach/loading/libraries.h"

namespace binsmith::reach {
namespace {

void read_exports(const elf::File& file, Module& module) {
  const elf::Section* table = file.find(SHT_DYNSYM);
  if (table == nullptr) return;
  const elf::Section* versions = file.find(SHT_GNU_versym);
  size_t index = 0;
  for (const elf::Symbol& symbol : elf::read_symbols(file, *table)) {
    // A new link takes a symbol's default version, and the others are marked as hidden.
    const Bytes version = versions != nullptr ? clamped(versions->bytes, 2 * index++ + 1, 1) : Bytes();
    const bool is_old = !version.empty() && (version[0] & 0x80) != 0;
    if (!symbol.is_defined() || symbol.is_local() || symbol.type == STT_TLS) continue;
    if (!is_old || !module.exports.contains(symbol.name))
      module.exports[symbol.name] = {symbol.value, symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC};
  }
}

void read_imports(const elf::File& file, Module& module) {
  const elf::Section* table = file.find(SHT_DYNSYM);
  if (table == nullptr) return;
  const std::vector<elf::Symbol> symbols = elf::read_symbols(file, *table);
  for (const elf::Section& section : file.sections()) {
    if (section.type != SHT_RELA || !section.is_loaded()) continue;
    for (const elf::Relocation& relocation : elf::read_relocations(file, section)) {
      if (relocation.symbol != 0 && relocation.symbol < symbols.size())
        module.imports.push_back(symbols[relocation.symbol].name);
    }
  }
}

void decode(Module& module, const Options& options, std::vector<std::string>& warnings) {
  listing::Input& input = module.input.emplace(module.path, options.debug_roots);
  if (input.file().header().type != ET_EXEC && input.file().header().type != ET_DYN)
    throw Error("{} is not linked: give an executable or a shared library", module.path);
  if (input.is_debug_file()) throw Error("{} is a debug file: give the program itself", module.path);
  if (input.file().find(elf::new_code_section) != nullptr)
    throw Error("binsmith has rewritten {}: give the original", module.path);
  if (input.names() == nullptr || input.names()->program().image().machine().encoder == nullptr)
    throw Error("{}: {}", module.path,
                !input.problems().empty() ? input.problems().back()
                                          : "only x86-64 and AArch64 files with a section table can be decoded");
  input.attempt("its dynamic symbols", [&] { read_exports(input.file(), module); });
  const std::string& dwarf_path = input.debug_file() ? input.debug_file()->path : module.path;
  module.source = symbols::read_source_map(input.file_with_dwarf(), dwarf_path, options.debug_roots);
  if (!module.source.files.empty() &&
      (!options.corpus.paths.empty() || !options.coverage_files.empty() || options.draft.folder))
    module.declarations =
        std::make_unique<symbols::Declarations>(input.file_with_dwarf(), dwarf_path, options.debug_roots);
  for (const auto* problems : {&input.problems(), &std::as_const(module.source.problems)}) {
    for (const std::string& problem : *problems) warnings.push_back(fmt::format("{}: {}", module.path, problem));
  }
  const elf::Section* link = input.file().find(".gnu_debuglink");
  if (link != nullptr && module.source.files.empty() && !module.is_in_system_folder)
    warnings.push_back(fmt::format("{}: its debug file {} was not found, so it has no source lines; try --debug-dir",
                                   module.path, until_nul(link->bytes)));
}

void load_library(Module& module, const Options& options, std::vector<std::string>& warnings) {
  module.fold = fold_of_library(module.name, options.scope);
  if (module.fold == Fold::none) return decode(module, options, warnings);
  Budget budget;
  module.content = read_file(module.path, budget);
  const elf::File file(module.content.bytes());
  read_exports(file, module);
  read_imports(file, module);
}

}  // namespace

uint32_t outermost_scope(const symbols::SourceMap& source, Address address) {
  uint32_t scope = source.scope_at(address);
  while (scope != no_index && source.scopes[scope].parent != no_index) scope = source.scopes[scope].parent;
  return scope;
}

std::deque<Module> load_modules(const std::string& harness, const Options& options,
                                std::vector<std::string>& warnings) {
  std::error_code ignored;
  if (std::filesystem::is_other(harness, ignored))
    throw Error("{} is a pipe or a device: give the file itself, whose folder leads to its libraries", harness);
  std::deque<Module> modules;
  modules.emplace_back().path = harness;
  decode(modules.back(), options, warnings);
  for (const Library& library :
       options.opens_libraries ? find_libraries(harness, options.corpus.sysroot) : std::vector<Library>()) {
    if (library.path.empty()) {
      warnings.push_back(fmt::format(
          "{}, which {} needs, was not found, so calls into it lead nowhere; set LD_LIBRARY_PATH or --sysroot",
          library.name, library.needed_by));
      continue;
    }
    Module& module = modules.emplace_back();
    module.path = library.path;
    module.name = library.name;
    module.is_in_system_folder = library.is_in_system_folder;
    try {
      load_library(module, options, warnings);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("calls into {} lead nowhere: {}", library.name, error.what()));
      modules.pop_back();
    }
  }
  modules.emplace_back().path = "(not found)";
  modules.back().fold = Fold::excluded;
  return modules;
}

}  // namespace binsmith::reach
