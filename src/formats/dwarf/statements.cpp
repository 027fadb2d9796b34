#include "dwarf/statements.h"

#include <algorithm>

#include "base/error.h"
#include "dwarf/kept_code.h"

namespace binsmith::dwarf {
namespace {

using Start = Statements::Start;

class StatementReader {
 public:
  void add(const Unit& unit, std::span<const Range> code) {
    if (unit.root().tag() != Tag::compile_unit && unit.root().tag() != Tag::skeleton_unit) return;
    const LineTable table(unit);
    std::map<uint32_t, uint32_t> numbers;
    for (const FullSequence& rows : table.full_sequences()) {
      if (!is_kept({rows.front().address, rows.back().address}, code)) continue;
      std::vector<Start> starts;
      const FullRow* in_force = nullptr;  // The last row at an address.
      for (auto row = rows.rbegin() + 1; row != rows.rend(); ++row) {
        if (in_force == nullptr || in_force->address != row->address) in_force = &*row;
        if (!row->is_statement || row->position.line == 0 || row->address >= rows.back().address) continue;
        const auto [file, is_new] = numbers.try_emplace(row->position.file);
        if (is_new) file->second = number_of(table.path_of(row->position.file).lexically_normal().string());
        starts.push_back(
            {row->address, file->second, row->position.line,
             row->position.line == in_force->position.line && row->position.file == in_force->position.file});
      }
      std::ranges::reverse(starts);
      if (!starts.empty()) add_sequence(rows.front().address, std::move(starts));
    }
  }

  Statements finish() {
    for (const auto& [address, starts] : sequences_) std::ranges::copy(starts, std::back_inserter(result_.starts));
    std::erase_if(result_.starts, [&](const Start& start) { return result_.files[start.file].empty(); });
    std::ranges::stable_sort(result_.starts, {}, &Start::address);
    return std::move(result_);
  }

 private:
  uint32_t number_of(const std::string& path) {
    const auto [known, is_new] = files_.try_emplace(path, result_.files.size());
    if (is_new) result_.files.push_back(path);
    return known->second;
  }

  // Each unit that has an inline function may describe the one copy that was kept. Those start on the same line.
  void add_sequence(uint64_t address, std::vector<Start> starts) {
    const Start first = starts.front();
    const auto [known, is_new] = sequences_.try_emplace(address, std::move(starts));
    if (!is_new && !known->second.empty() && known->second.front().line != first.line) known->second.clear();
  }

  Statements result_;
  std::map<std::string, uint32_t> files_;
  std::map<uint64_t, std::vector<Start>> sequences_;
};

}  // namespace

Statements read_statements(const elf::File& file) {
  std::vector<std::string> problems;
  const DebugInfo info(read_sections(file), nullptr, problems);
  if (!problems.empty()) throw FormatError("{}", problems.front());
  const std::vector<Range> code = code_of(file);
  StatementReader reader;
  for (const Unit& unit : info.units()) reader.add(unit, code);
  return reader.finish();
}

}  // namespace binsmith::dwarf
