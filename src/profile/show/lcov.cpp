// lcov's tracefile, as geninfo(1) describes it.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "profile/show/show.h"
#include "profile/transfers.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

struct SourceFile {
  std::map<std::string, std::pair<uint32_t, uint64_t>> functions;  // The line and the calls.
  std::map<uint32_t, uint64_t> lines;
};

// A frame may end anywhere in a block, by a crash or a signal. So its first instruction ran as often as the block was
// entered, but of the others we know only that they ran as often as it was left.
uint64_t sure_count_at(const Function& counts, std::span<const uint64_t> left, Address address) {
  const Block* block = program::last_at_or_before(counts.blocks, address, &Block::address);
  if (block == nullptr || block->address == address) return count_at(counts, address);
  return std::min(count_at(counts, address), left[static_cast<size_t>(block - counts.blocks.data())]);
}

// A line's count is that of its busiest instruction, summed over the functions that it was compiled into.
void add_function(const Function& counts, const listing::Names& names, symbols::LineTables& tables,
                  std::map<std::string, SourceFile>& files) {
  const program::Function* function = names.program().function_at(counts.address);
  if (function == nullptr) return;
  std::vector<uint64_t> left(counts.blocks.size());
  for (const Edge& edge : counts.edges) {
    if (edge.from != outside) left[edge.from] += edge.count;
  }
  std::map<std::pair<std::string, uint32_t>, uint64_t> lines;
  for (const isa::Instruction& instruction : names.program().body_of(*function).instructions) {
    const std::optional<symbols::SourceLine> line = tables.line_at(instruction.address);
    if (!line || line->line == 0) continue;
    uint64_t& count = lines[{line->path, line->line}];
    count = std::max(count, sure_count_at(counts, left, instruction.address));
    if (instruction.address != counts.address || names.symbol_of(*function).empty()) continue;
    files[line->path]
        .functions.try_emplace(std::string(names.symbol_of(*function)), line->line, 0)
        .first->second.second += counts.calls;
  }
  for (const auto& [line, count] : lines) files[line.first].lines[line.second] += count;
}

}  // namespace

void write_lcov(const Profile& profile, const inspect::Input& input, report::Sink& out) {
  symbols::LineTables tables(input.file_with_dwarf());
  std::map<std::string, SourceFile> files;
  for (const Function& counts : profile.functions) add_function(counts, *input.names(), tables, files);
  if (files.empty()) throw Error("{} has no source lines; build it with -g, or install its debug file", input.path());
  for (const auto& [path, file] : files) {
    out.print("TN:\nSF:{}\n", printable(path));
    for (const auto& [name, facts] : file.functions) out.print("FN:{},{}\n", facts.first, printable(name));
    for (const auto& [name, facts] : file.functions) out.print("FNDA:{},{}\n", facts.second, printable(name));
    out.print("FNF:{}\nFNH:{}\n", file.functions.size(),
              std::ranges::count_if(file.functions, [](const auto& item) { return item.second.second > 0; }));
    for (const auto& [line, count] : file.lines) out.print("DA:{},{}\n", line, count);
    out.print("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(),
              std::ranges::count_if(file.lines, [](const auto& item) { return item.second > 0; }));
  }
}

}  // namespace binsmith::profile
