// lcov's tracefile, as geninfo(1) describes it.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "dwarf/statements.h"
#include "profile/show/show.h"
#include "profile/transfers.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

using dwarf::Statements;
using Start = Statements::Start;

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

// A statement that left no code of its own shares its address with whatever follows. If others jump there too, there is
// no telling whether it belongs before that join or after it.
bool is_ambiguous(const Start& start, const program::Body& body, std::span<const Address> jump_targets) {
  if (start.has_instruction || !std::ranges::binary_search(jump_targets, start.address)) return false;
  const isa::Instruction* before =
      program::last_at_or_before(body.instructions, start.address - 1, &isa::Instruction::address);
  return before != nullptr && before->falls_through();
}

std::vector<Address> jump_targets_of(const program::Body& body) {
  std::vector<Address> targets = body.landing_pads;
  for (const isa::Instruction& instruction : body.instructions) {
    if (instruction.flow == isa::Flow::jump || instruction.flow == isa::Flow::branch)
      targets.push_back(instruction.target);
  }
  for (const program::JumpTable& table : body.jump_tables)
    std::ranges::copy(table.targets, std::back_inserter(targets));
  std::ranges::sort(targets);
  return targets;
}

// Only the places where statements begin count: an optimiser hoists other instructions out of lines that never run. A
// line's count is that of its busiest such place, summed over the functions that it was compiled into.
void add_function(const Function& counts, const listing::Names& names, const Statements& statements,
                  std::map<std::string, SourceFile>& files) {
  const program::Function* function = names.program().function_at(counts.address);
  if (function == nullptr) return;
  std::vector<uint64_t> left(counts.blocks.size());
  for (const Edge& edge : counts.edges) {
    if (edge.from != outside) left[edge.from] += edge.count;
  }
  const program::Body body = names.program().body_of(*function);
  const std::vector<Address> jump_targets = jump_targets_of(body);
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> lines;
  for (const isa::Instruction& instruction : body.instructions) {
    for (const Start& start : std::ranges::equal_range(statements.starts, instruction.address, {}, &Start::address)) {
      const uint64_t count = sure_count_at(counts, left, start.address);
      if (is_ambiguous(start, body, jump_targets) || (count == 0 && counts.is_partial)) continue;
      uint64_t& most = lines[{start.file, start.line}];
      most = std::max(most, count);
    }
  }
  for (const auto& [line, count] : lines) files[statements.files[line.first]].lines[line.second] += count;

  const auto first = std::ranges::lower_bound(statements.starts, counts.address, {}, &Start::address);
  const std::string name(names.symbol_of(*function));
  if (first != statements.starts.end() && first->address == counts.address && !name.empty() &&
      (counts.calls > 0 || !counts.is_partial))
    files[statements.files[first->file]].functions.try_emplace(name, first->line, 0).first->second.second +=
        counts.calls;
}

}  // namespace

void write_lcov(const Profile& profile, const listing::Input& input, report::Sink& out) {
  const Statements statements = dwarf::read_statements(input.file_with_dwarf());
  std::map<std::string, SourceFile> files;
  for (const Function& counts : profile.functions) add_function(counts, *input.names(), statements, files);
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
