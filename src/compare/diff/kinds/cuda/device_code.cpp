#include "diff/kinds/cuda/device_code.h"

#include <map>
#include <unordered_set>

#include "base/text.h"
#include "cuda/nvcc_names.h"
#include "diff/walk/pair_by_key.h"
#include "symbols/demangle.h"

namespace binsmith::diff {
namespace {

using Status = FunctionChange::Status;

// Things in the order in which they were first met, each with the architectures for which it holds.
class ByArchitecture {
 public:
  void add(const std::string& key, const std::string& text, const std::string& architecture) {
    const auto [place, is_new] = places_.emplace(key, items_.size());
    if (is_new) items_.push_back({text, {}});
    std::vector<std::string>& list = items_[place->second].architectures;
    if (architecture.empty() || std::ranges::find(list, architecture) != list.end()) return;
    list.push_back(list.size() < most_architectures ? architecture : "");
  }

  size_t size() const { return items_.size(); }

  // "scale_kernel (sm_90, compute_90), add_kernel (sm_90)"
  std::string text() const {
    std::vector<std::string> texts;
    texts.reserve(items_.size());
    for (const auto& [text, list] : items_)
      texts.push_back(list.empty() ? text : fmt::format("{} ({})", text, some_of(list, most_shown)));
    return some_of(texts);
  }

 private:
  static constexpr size_t most_shown = 4;
  static constexpr size_t most_architectures = 100;  // Bounds the search for one.

  struct Item {
    std::string text;
    std::vector<std::string> architectures;
  };

  std::map<std::string, size_t> places_;
  std::vector<Item> items_;
};

// With -rdc, what is local to a file gets __nv_static_LENGTH_ID_ before its mangled name.
std::string_view without_static_prefix(std::string_view symbol) {
  constexpr std::string_view prefix = "__nv_static_";
  if (!symbol.starts_with(prefix)) return symbol;
  const auto [digits, rest] = cut(symbol.substr(prefix.size()), '_');
  const std::string_view name = clamped(rest, parse_number(digits).value_or(rest.size()));
  return name.size() > 1 && name[0] == '_' ? name.substr(1) : symbol;
}

std::string describe_functions(std::span<const DeviceComparison> comparisons) {
  std::unordered_set<std::string_view> all;
  bool are_all_kernels = true;
  std::map<Status, ByArchitecture> lists;
  for (const DeviceComparison& comparison : comparisons) {
    for (const Side side : sides) {
      for (const DeviceFunction& function : comparison.functions[side]) {
        all.insert(function.key);
        are_all_kernels = are_all_kernels && function.is_kernel;
      }
    }
    for (const auto& [key, node] : comparison.changes)
      lists[node.function->status].add(key, elide_end(node.function->name, 80), comparison.architecture);
  }
  const std::string total = " of " + counted(all.size(), are_all_kernels ? "kernel" : "device function");
  std::string text;
  for (const auto& [status, list] : lists) {
    const char* verb = status == Status::changed ? "changed" : status == Status::added ? "added" : "removed";
    text += fmt::format("{}{}{} {}: {}", text.empty() ? "" : "; ", with_commas(list.size()), text.empty() ? total : "",
                        verb, list.text());
  }
  return text;
}

// Code finds a kernel or variable by its name, so a name that changes in some places only is no mere renaming.
void add_renamings(std::span<const DeviceComparison> comparisons, std::map<Cause, ByArchitecture>& notes) {
  Both<std::map<std::pair<size_t, std::string_view>, std::string_view>> partners;
  for (const DeviceComparison& comparison : comparisons) {
    for (const auto& [cause, names] : comparison.renamings) {
      for (const Side side : sides) {
        const std::string& partner = names[other(side)];
        if (partners[side].try_emplace({comparison.container, names[side]}, partner).first->second == partner) continue;
        notes[Cause::device_code].add(
            names[side], fmt::format("the name {} in {} has several counterparts", names[side], label(side)), "");
      }
      if (names.same()) continue;
      const char* what = cause == Cause::nvcc_random_name ? "the id in _GLOBAL__N_ and _INTERNAL names " : "";
      notes[cause].add(names.a, fmt::format("{}{} → {}", notes[cause].size() == 0 ? what : "", names.a, names.b), "");
    }
  }
}

}  // namespace

DeviceFunction::DeviceFunction(std::string_view mangled, bool kernel, uint64_t bytes)
    : symbol(mangled), key(cuda::without_nvcc_names(mangled)), is_kernel(kernel), size(bytes) {}

std::vector<Both<std::optional<size_t>>> DeviceComparison::paired_functions() const {
  std::vector<Both<std::optional<size_t>>> pairs;
  for (const auto& pair : pair_by_key(functions.a, functions.b, &DeviceFunction::key)) {
    Both<std::optional<size_t>>& indexes = pairs.emplace_back();
    for (const Side side : sides) {
      if (pair[side] != nullptr) indexes[side] = static_cast<size_t>(pair[side] - functions[side].data());
    }
  }
  return pairs;
}

Difference& DeviceComparison::add_change(Both<std::optional<size_t>> pair) {
  const DeviceFunction& function = pair.b ? functions.b[*pair.b] : functions.a[*pair.a];
  auto change = std::make_unique<FunctionChange>();
  change->status = !pair.a ? Status::added : !pair.b ? Status::removed : Status::changed;
  change->name = symbols::demangle(without_static_prefix(function.symbol));
  change->architecture = architecture;
  const std::string title = fmt::format("{} ({})", change->name, architecture);
  Difference node{{title, title}, Difference::Kind::function};
  for (const Side side : sides) {
    if (!pair[side]) continue;
    change->addresses[side] = 0;  // Each function has a section to itself.
    node.sizes[side] = functions[side][*pair[side]].size;
  }
  node.function = std::move(change);
  changes.push_back({function.key, std::move(node)});
  return changes.back().difference;
}

bool DeviceComparison::add_renamings(Both<Bytes> texts) {
  const auto in_both = [&, are_same = texts.same()](auto find) {
    Both<std::vector<Bytes>> found{find(texts.a)};
    found.b = are_same ? found.a : find(texts.b);
    return found;
  };
  const Both<std::vector<Bytes>> ids = in_both(cuda::module_ids);
  const Both<std::vector<Bytes>> temps = in_both(cuda::temp_names);
  if (ids.a.size() != ids.b.size() || temps.a.size() != temps.b.size()) return false;
  const auto add = [&](Cause cause, const Both<std::vector<Bytes>>& names) {
    for (size_t at = 0; at < names.a.size(); ++at) {
      if (at > 0 && names.a[at] == names.a[at - 1] && names.b[at] == names.b[at - 1]) continue;
      renamings.push_back({cause, {std::string(names.a[at]), std::string(names.b[at])}});
    }
  };
  add(Cause::nvcc_random_name, ids);
  add(Cause::nvcc_temp_name, temps);
  return true;
}

void report_device_code(std::span<DeviceComparison> comparisons, Difference& out) {
  std::map<Cause, ByArchitecture> notes;
  for (const DeviceComparison& comparison : comparisons) {
    for (const auto& [cause, text] : comparison.notes)
      notes[cause].add(text, text, is_incidental(cause) ? "" : comparison.architecture);
  }
  add_renamings(comparisons, notes);

  std::map<Cause, std::string> summaries;
  if (std::string text = describe_functions(comparisons); !text.empty())
    summaries[Cause::device_code] = std::move(text);
  for (const auto& [cause, list] : notes) {
    std::string& summary = summaries[cause];
    summary += (summary.empty() ? "" : "; ") + list.text();
  }
  for (auto& [cause, summary] : summaries) out.add(cause, std::move(summary));
  if (summaries.empty()) out.add(Cause::unexplained, "the device code differs in bytes that no reader placed");

  for (DeviceComparison& comparison : comparisons) {
    for (DeviceComparison::Change& change : comparison.changes) out.adopt(std::move(change.difference));
    out.add_view(comparison.architecture, std::move(comparison.unified_diff));
  }
}

}  // namespace binsmith::diff
