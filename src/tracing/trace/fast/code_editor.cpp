#include "trace/fast/code_editor.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

namespace binsmith::trace {

CodeEditor::CodeEditor(Tid thread) : memory_(open(fmt::format("/proc/{}/mem", thread).c_str(), O_RDWR | O_CLOEXEC)) {}

bool CodeEditor::write(uint64_t address, Bytes bytes) const {
  return pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

CodeEditor::Page& CodeEditor::page_at(uint64_t address) {
  const auto [place, is_new] = pages_.try_emplace(address / page_size * page_size);
  std::string& bytes = place->second.bytes;
  if (is_new) {
    bytes.resize(page_size);
    if (pread(memory_.get(), bytes.data(), page_size, static_cast<off_t>(place->first)) != std::ssize(bytes))
      bytes.clear();
  }
  return place->second;
}

bool CodeEditor::holds(uint64_t address, Bytes bytes) {
  while (!bytes.empty()) {
    const Bytes there = clamped(page_at(address).bytes, address % page_size, bytes.size());
    if (there.empty() || !bytes.starts_with(there)) return false;
    address += there.size();
    bytes.remove_prefix(there.size());
  }
  return true;
}

void CodeEditor::change(std::span<const Patch> patches) {
  if (!std::ranges::all_of(patches, [&](const Patch& patch) { return holds(patch.address, patch.before); })) return;
  for (const auto& [address, before, after] : patches) {
    for (size_t i = 0; i < after.size(); ++i) {
      if (after[i] == before[i]) continue;
      Page& page = page_at(address + i);
      const size_t at = (address + i) % page_size;
      page.bytes[at] = after[i];
      page.first_changed = std::min(page.first_changed, at);
      page.end_of_changed = std::max(page.end_of_changed, at + 1);
    }
  }
}

void CodeEditor::commit() {
  for (const auto& [start, page] : std::exchange(pages_, {})) {
    if (page.end_of_changed != 0)
      write(start + page.first_changed, Bytes(page.bytes).substr(0, page.end_of_changed).substr(page.first_changed));
  }
}

}  // namespace binsmith::trace
