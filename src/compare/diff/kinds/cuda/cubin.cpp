// Says which functions of two cubins differ. cubin_proof.cpp has decided by then that something does, so what is
// overlooked here to keep a neighbour's change from spreading cannot alter the verdict.
#include "cuda/cubin.h"

#include <map>

#include "base/text.h"
#include "cuda/nvcc_names.h"
#include "diff/kinds/cuda/device_code.h"
#include "diff/kinds/cuda/fatbin.h"
#include "diff/kinds/leaves.h"
#include "elf/tables.h"

namespace binsmith::diff {
namespace {

using elf::File;
using elf::Section;

// Without what changes in every function at once: a symbol's index when another is added, and the toolkit's version.
std::string own_attributes(const Section& section) {
  constexpr uint8_t sized_format = 4;
  constexpr uint8_t parameter_bank = 0x0a;
  constexpr uint8_t toolkit_version = 0x37;
  std::string result(section.bytes);
  for (Reader in(section.bytes, "cubin attribute"); in.remaining() >= 4;) {
    const uint8_t format = in.u8();
    const uint8_t attribute = in.u8();
    const uint16_t size = in.u16();
    if (format != sized_format) continue;
    if (size > in.remaining()) break;
    if ((attribute == parameter_bank || attribute == toolkit_version) && size >= 4)
      result.replace(in.offset(), 4, 4, '\0');
    in.take(size);
  }
  return result;
}

std::string relocations_by_name(const Section& section, const std::vector<elf::Symbol>& symbols) {
  const size_t size = section.type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  std::string result;
  Reader in(section.bytes, "cubin relocation");
  while (in.remaining() >= size) {
    result += in.take(12);  // The place and the type.
    const uint32_t symbol = in.u32();
    result += symbol < symbols.size() ? cuda::without_nvcc_names(symbols[symbol].name) : std::to_string(symbol);
    result += in.take(size - 16);
  }
  return result.append(in.rest());
}

class Cubin {
 public:
  explicit Cubin(const File* file) {
    if (file == nullptr) return;
    functions = cuda::functions_of(*file);
    if (const Section* table = file->find(SHT_SYMTAB)) symbols_ = elf::read_symbols(*file, *table);
    std::vector<bool> is_owned(file->sections().size());
    for (const cuda::CubinFunction& function : functions) {
      for (const Section* section : function.sections) is_owned[section->index] = true;
    }
    for (const Section& section : file->sections()) {
      // Those of .nv.merc repeat the others in another form.
      if (section.is_loaded() && !is_owned[section.index] && !section.name.starts_with(".nv.merc."))
        variables.push_back(&section);
    }
  }

  // What matters about a section, in a form that only serves to be compared.
  std::pair<Blob, std::array<uint64_t, 4>> essence(const Section& section) const {
    const uint64_t registers = section.is_code() ? section.info >> 24 : 0;
    const std::array<uint64_t, 4> fields{section.flags, section.alignment, section.size, registers};
    if (section.type == SHT_REL || section.type == SHT_RELA)
      return {Blob(relocations_by_name(section, symbols_)), fields};
    if (section.name.starts_with(".nv.info")) return {Blob(own_attributes(section)), fields};
    return {Blob(nullptr, section.bytes), fields};
  }

  std::vector<cuda::CubinFunction> functions;
  std::vector<const Section*> variables;

 private:
  std::vector<elf::Symbol> symbols_;
};

using SectionsByName = std::map<std::string, Both<const Section*>>;

void erase_equal(const Both<Cubin>& cubins, SectionsByName& pairs) {
  std::erase_if(pairs, [&](const auto& item) {
    const Both<const Section*>& pair = item.second;
    if (pair.a == nullptr || pair.b == nullptr) return false;
    const auto [a_bytes, a_fields] = cubins.a.essence(*pair.a);
    const auto [b_bytes, b_fields] = cubins.b.essence(*pair.b);
    return a_fields == b_fields && a_bytes.bytes() == b_bytes.bytes();
  });
}

std::string section_diff(const Scope& scope, Both<const Section*> pair) {
  if (!scope.options().wants_detail) return {};
  const Both<Bytes> bytes = pair.map([](const Section* section) { return section != nullptr ? section->bytes : ""; });
  if (!bytes.same()) return hex_diff(scope, bytes);
  const Both<std::string> headers = pair.map([](const Section* section) {
    if (section == nullptr) return std::string("no such section");
    return fmt::format("size {}, alignment {}, flags {:#x}, info {:#x}", section->size, section->alignment,
                       section->flags, section->info);
  });
  return fmt::format("@@ -1 +1 @@\n-{}\n+{}\n", headers.a, headers.b);
}

void compare_function(const Scope& scope, const Both<Cubin>& cubins, Both<std::optional<size_t>> pair,
                      DeviceComparison& out) {
  const auto code = [&](Side side) { return cubins[side].functions[*pair[side]].sections.front()->bytes; };
  if (!scope.options().wants_detail && (!pair.a || !pair.b || code(Side::a) != code(Side::b))) {
    out.add_change(pair);
    return;
  }
  SectionsByName sections;
  for (const Side side : sides) {
    if (!pair[side]) continue;
    const cuda::CubinFunction& function = cubins[side].functions[*pair[side]];
    for (const Section* section : function.sections)
      sections[std::string(section->name.substr(0, section->name.size() - function.name.size() - 1))][side] = section;
  }
  erase_equal(cubins, sections);
  if (sections.empty()) return;
  Difference& node = out.add_change(pair);
  for (const auto& [kind, both] : sections) {
    if (kind == ".text") {
      node.unified_diff = section_diff(scope, both);
    } else if (pair.a && pair.b) {
      node.add_view(kind, section_diff(scope, both));
    }
  }
}

// Returns whether any differ.
bool compare_variables(const Scope& scope, const Both<Cubin>& cubins, DeviceComparison& out) {
  SectionsByName sections;
  for (const Side side : sides) {
    for (const Section* section : cubins[side].variables)
      sections[cuda::without_nvcc_names(section->name)][side] = section;
  }
  erase_equal(cubins, sections);
  for (const auto& [name, pair] : sections) {
    out.notes.push_back({Cause::device_code, fmt::format("section {} differs", name)});
    out.unified_diff += section_diff(scope, pair);
  }
  return !sections.empty();
}

}  // namespace

void compare_cubin_code(const Scope& scope, Both<const File*> files, DeviceComparison& out) {
  const bool has_both = files.a != nullptr && files.b != nullptr;
  const std::vector<std::string> unproved = has_both ? prove_same_cubin(scope, files, out) : std::vector<std::string>();
  if (has_both && unproved.empty()) return;

  const Both<Cubin> cubins = for_both([&](Side side) { return Cubin(files[side]); });
  for (const Side side : sides) {
    for (const cuda::CubinFunction& function : cubins[side].functions)
      out.functions[side].emplace_back(function.name, function.is_kernel, function.sections.front()->size);
  }
  for (const Both<std::optional<size_t>> pair : out.paired_functions()) {
    scope.clock().check_time();
    compare_function(scope, cubins, pair, out);
  }
  if (!has_both || compare_variables(scope, cubins, out) || !out.changes.empty()) return;
  out.notes.push_back({Cause::device_code, "a cubin differs in " + some_of(unproved)});
  out.unified_diff = hex_diff(scope, files.map(&File::bytes));
}

void compare_cubins(const Scope& scope, Both<Bytes> bytes, Difference& out) {
  const Both<File> files = for_both([&](Side side) { return File(bytes[side]); });
  const Both<std::string> architectures = files.map(cuda::architecture_of);
  DeviceComparison comparison{.architecture = architectures.b};
  if (!architectures.same()) comparison.notes.push_back({Cause::device_code, "A is for " + architectures.a});
  compare_cubin_code(scope, {&files.a, &files.b}, comparison);
  report_device_code({&comparison, 1}, out);
}

}  // namespace binsmith::diff
