#include "diff/kinds/elf/sizes.h"

#include <map>

#include "base/text.h"

namespace binsmith::diff {
namespace {

using Growth = std::map<std::string_view, int64_t>;

std::string signed_size(int64_t bytes) {
  return fmt::format("{}{}", bytes < 0 ? '-' : '+', with_commas(static_cast<uint64_t>(std::abs(bytes))));
}

std::string largest(const Growth& growth) {
  constexpr size_t most = 3;
  std::vector<std::pair<std::string_view, int64_t>> items(growth.begin(), growth.end());
  std::erase_if(items, [](const auto& item) { return item.second == 0; });
  std::ranges::stable_sort(items, std::greater(), [](const auto& item) { return std::abs(item.second); });
  std::vector<std::string> texts(std::min(most, items.size()));
  for (size_t at = 0; at < texts.size(); ++at)
    texts[at] = fmt::format("{} {}", elide_end(items[at].first, 40), signed_size(items[at].second));
  return some_of(texts, most);
}

}  // namespace

void explain_size(Both<const elf::File*> files, Difference& out) {
  Growth sections;
  int64_t total = 0;
  for (const Side side : sides) {
    for (const elf::Section& section : files[side]->sections()) {
      const int64_t size = static_cast<int64_t>(section.bytes.size()) * (side == Side::a ? -1 : 1);
      sections[section.name] += size;
      total += size;
    }
  }
  Growth functions;
  for (const Difference& detail : out.details) {
    if (detail.function) functions[detail.names.a] += static_cast<int64_t>(detail.sizes.b - detail.sizes.a);
  }
  if (total == 0) return;
  const std::string by_function = largest(functions);
  out.add_consequence(Cause::size, fmt::format("{} bytes: {}{}{}", signed_size(total), largest(sections),
                                               by_function.empty() ? "" : "; ", by_function));
}

}  // namespace binsmith::diff
