#include "cuda/overview.h"

#include <map>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cuda/cubin.h"
#include "cuda/fatbin.h"
#include "cuda/ptx.h"

namespace binsmith::cuda {
namespace {

template <typename Function>
std::vector<std::string> kernels_among(const std::vector<Function>& functions) {
  std::set<std::string> names;
  for (const Function& function : functions) {
    if (function.is_kernel) names.emplace(function.name);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> kernels_of(const Entry& entry, Budget& budget) {
  if (entry.kind != Entry::ptx && entry.kind != Entry::cubin) return {};
  const Blob content = unpack(entry, budget);
  if (entry.kind == Entry::ptx) return kernels_among(ptx_functions(ptx_text(content.bytes())));
  if (!elf::is_elf(content.bytes())) return {};
  return kernels_among(functions_of(elf::File(content.bytes())));
}

}  // namespace

std::vector<DeviceCode> device_code_of(const elf::File& file, Budget& budget) {
  if (is_cubin(file)) return {{architecture_of(file), false, kernels_among(functions_of(file))}};

  std::vector<Entry> entries;
  for (const elf::Section& section : file.sections()) {
    if (is_fatbin_section(section.name))
      std::ranges::move(read_fatbin(section.bytes, budget).entries, std::back_inserter(entries));
  }
  std::vector<std::vector<std::string>> kernels(entries.size());
  parallel_for(entries.size(), [&](size_t index) { kernels[index] = kernels_of(entries[index], budget); });

  std::map<std::tuple<bool, uint64_t, std::string>, std::set<std::string>> merged;
  for (size_t index = 0; index < entries.size(); ++index) {
    const std::string& name = entries[index].architecture;
    const uint64_t number = parse_number(trim(cut(name, '_').second, "af")).value_or(0);
    merged[{entries[index].kind == Entry::ptx, number, name}].insert(kernels[index].begin(), kernels[index].end());
  }
  std::vector<DeviceCode> code;
  code.reserve(merged.size());
  for (const auto& [key, names] : merged)
    code.push_back({std::get<std::string>(key), std::get<bool>(key), {names.begin(), names.end()}});
  return code;
}

}  // namespace binsmith::cuda
