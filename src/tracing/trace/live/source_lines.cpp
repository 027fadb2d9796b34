#include "trace/live/source_lines.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "dwarf/line_finder.h"
#include "symbols/debug_file.h"

namespace binsmith::trace {

struct SourceLines::Module {
  // The system's debug files are compressed, and take longer to read than most commands take to fail.
  explicit Module(const std::string& path)
      : content(read_file(path, budget)),
        file(content.bytes()),
        separate(symbols::has_debug_information(file) ? std::nullopt : symbols::find_debug_file(file, path, {})),
        lines(separate ? separate->file : file) {}

  Budget budget;
  Blob content;
  elf::File file;
  std::optional<symbols::DebugFile> separate;
  dwarf::LineFinder lines;
};

SourceLines::SourceLines() = default;
SourceLines::~SourceLines() = default;

void SourceLines::add_to(std::span<Frame> frames) {
  constexpr size_t most_modules = 64;
  if (modules_.size() > most_modules) modules_.clear();
  for (Frame& frame : frames) {
    if (!frame.module.starts_with('/')) continue;
    const auto [place, is_new] = modules_.try_emplace(frame.module);
    std::unique_ptr<Module>& module = place->second;
    try {
      if (is_new) module = std::make_unique<Module>(frame.module);
      // The others are return addresses, which lie past their calls.
      const uint64_t address = frame.address - (&frame == frames.data() ? 0 : 1);
      if (const auto line = module ? module->lines.line_at(address) : std::nullopt)
        frame.source = fmt::format("{}:{}", line->path, line->line);
    } catch (const Error&) {
      module.reset();
    }
  }
}

}  // namespace binsmith::trace
