#include "rewrite/safety/refusals.h"

#include "base/error.h"
#include "elf/address_map.h"
#include "elf/names.h"
#include "elf/tables.h"
#include "program/image.h"

namespace binsmith::rewrite {

void refuse_unfit_file(const elf::File& file) {
  const elf::Header& header = file.header();
  const isa::Machine* machine = isa::machine_numbered(header.machine);
  if (!file.is_64_bit() || header.identity[EI_DATA] != ELFDATA2LSB || machine == nullptr || machine->encoder == nullptr)
    throw Error("it is a {}-bit file for {}, and only 64-bit x86-64 and AArch64 can be rewritten",
                file.is_64_bit() ? 64 : 32, elf::machine_name(header.machine));
  if (header.type != ET_EXEC && header.type != ET_DYN)
    throw Error("it is neither an executable nor a shared library; link it first");
  if (file.sections().empty()) throw Error("it has no section table, which a packer or sstrip may have removed");
  if (file.find(elf::new_code_section) != nullptr) throw Error("binsmith has already rewritten it; use the original");
  if (file.find(".note.bolt_info") != nullptr || file.find(".bolt.org.text") != nullptr)
    throw Error("BOLT has already rewritten it; use the original");
  for (const std::string_view name : {".gopclntab", ".data.rel.ro.gopclntab", ".go.buildinfo", ".note.go.buildid"}) {
    if (file.find(name) != nullptr)
      throw Error("it holds Go code, whose run-time looks up every return address in tables of its own");
  }
  if (const elf::Section* text = file.find(".text"); text != nullptr && text->type == SHT_NOBITS)
    throw Error("it is a debug file, and holds no code");
  if (const elf::Section* dynamic = file.find(SHT_DYNAMIC)) {
    for (const elf::DynamicEntry& entry : elf::read_dynamic(file, *dynamic)) {
      if (entry.tag == DT_SONAME && (entry.text.starts_with("ld-linux") || entry.text.starts_with("ld-musl")))
        throw Error("it is the dynamic loader");
    }
  }
}

// These find a frame's roots or handlers by its return address, and so fail at the first collection or exception after
// a call has moved. A file without their symbols is caught by the shape of its tables: see address_lists.cpp.
void refuse_run_times(const program::Program& program) {
  const auto refuse = [](std::string_view language) {
    throw Error("it holds {} code, whose run-time looks up every return address in tables of its own", language);
  };
  for (const program::Symbol& symbol : program.image().symbols()) {
    if (symbol.name.starts_with("caml") && symbol.name.ends_with("frametable")) refuse("OCaml");
    if (symbol.name == "mono_aot_file_info") refuse("Mono");
    if (symbol.name == "_kDartIsolateSnapshotInstructions") refuse("Dart");
  }
  const elf::File& file = program.image().file();
  if (file.find(".svm_heap") != nullptr) refuse("GraalVM");
  if (file.find("__managedcode") != nullptr) refuse(".NET");
  for (const std::string_view name : {".llvm_stackmaps", ".llvm_faultmaps"}) {
    if (file.find(name) != nullptr)
      throw Error("its section {} tells a run-time where its calls and loads are, so they cannot move", name);
  }
}

}  // namespace binsmith::rewrite
