// Units are read in parallel, each in its own terms. They are then merged in their order, so that the numbering does
// not depend on timing.
//
// Several units can describe one address: GNU ld points the entries of an inline function's discarded copies at the
// copy that it kept, and identical functions may have been folded. The first unit wins.
#include "symbols/source_map.h"

#include <algorithm>
#include <queue>
#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/source/unit_code.h"

namespace binsmith::symbols {
namespace {

using namespace dwarf;

struct ScopeRange : Range {
  uint32_t scope = 0;
};

// Where ranges overlap, the scope with the highest index is the innermost.
std::vector<ScopeRow> flatten(std::vector<ScopeRange> ranges) {
  std::ranges::sort(ranges, {}, &Range::start);
  std::vector<ScopeRow> rows;
  std::priority_queue<std::pair<uint32_t, uint64_t>> open;  // Each scope, and its end.
  for (auto next = ranges.begin(); next != ranges.end() || !open.empty();) {
    const uint64_t address =
        std::min(next == ranges.end() ? UINT64_MAX : next->start, open.empty() ? UINT64_MAX : open.top().second);
    for (; next != ranges.end() && next->start == address; ++next) open.emplace(next->scope, next->end);
    while (!open.empty() && open.top().second <= address) open.pop();
    const uint32_t scope = open.empty() ? no_index : open.top().first;
    if (rows.empty() || rows.back().scope != scope) rows.push_back({address, scope});
  }
  return rows;
}

std::vector<LineRow> join(std::vector<Sequence> sequences) {
  std::ranges::stable_sort(sequences, {}, [](const Sequence& rows) { return rows.front().address; });
  size_t count = 0;
  for (const Sequence& sequence : sequences) count += sequence.size();
  std::vector<LineRow> rows;
  rows.reserve(count);
  for (const Sequence& sequence : sequences) {
    if (!rows.empty() && rows.back().address > sequence.front().address) continue;
    if (!rows.empty() && rows.back().address == sequence.front().address) rows.pop_back();
    rows.insert(rows.end(), sequence.begin(), sequence.end());
  }
  return rows;
}

class Merger {
 public:
  explicit Merger(SourceMap& map) : map_(map) {}

  void add(const Unit& unit, UnitCode code) {
    if (!code.problem.empty()) map_.problems.push_back(code.problem);
    for (Sequence& sequence : code.sequences) {
      for (LineRow& row : sequence) row.position = renumbered(unit, row.position);
      sequences_.push_back(std::move(sequence));
    }

    std::vector<uint32_t> functions(code.functions.size(), no_index);
    std::vector<uint32_t> scopes(code.scopes.size(), no_index);
    for (size_t i = 0; i < scopes.size(); ++i) {
      const auto& [scope, entry, ranges] = code.scopes[i];
      const bool is_inlined = scope.parent != no_index;
      if (is_inlined ? scopes[scope.parent] == no_index : !entry_points_.insert(ranges.front().start).second) continue;
      uint32_t& function = functions[scope.function];
      if (function == no_index) function = index_of(code.functions[scope.function]);
      if (!is_inlined && !own_code_[function]) own_code_[function] = entry;

      scopes[i] = static_cast<uint32_t>(map_.scopes.size());
      map_.scopes.push_back(
          {function, is_inlined ? scopes[scope.parent] : no_index, renumbered(unit, scope.called_at)});
      for (const Range& range : ranges) ranges_.push_back({range, scopes[i]});
    }
  }

  void finish() {
    map_.scope_rows = flatten(std::move(ranges_));
    map_.line_rows = join(std::move(sequences_));
    std::vector<std::string> damage(map_.functions.size());
    parallel_for(map_.functions.size(), [&](size_t i) {
      SourceFunction& function = map_.functions[i];
      if (function.name.empty()) function.name = demangle(function.symbol);
      const std::optional<Entry>& entry = own_code_[i];
      if (!entry) return;
      try {
        read_signature(*entry, function);
        // GCC declares constructors and destructors under names that no code has: C4 for C2, D4 for D2 and D0.
        if (function.symbol.ends_with("D4Ev")) {
          function.symbol.replace(function.symbol.size() - 4, 2, "D2");
        } else if (const Bytes symbol = entry->text(At::linkage_name); !symbol.empty()) {
          function.symbol = symbol;
        }
      } catch (const FormatError& error) {
        damage[i] = damage_in(entry->unit().start, error);
      }
    });
    const auto first = std::ranges::find_if_not(damage, &std::string::empty);
    if (first != damage.end()) map_.problems.push_back(*first);
  }

 private:
  struct UnitFiles {
    std::optional<LineTable> table;
    std::unordered_map<uint32_t, uint32_t> indexes;
  };

  UnitFiles& files_of(const Unit& unit) {
    const auto [files, is_new] = unit_files_.try_emplace(&unit);
    try {
      if (is_new) files->second.table.emplace(unit);
    } catch (const FormatError& error) {
      map_.problems.push_back(damage_in(unit.start, error));
    }
    return files->second;
  }

  Position renumbered(const Unit& unit, Position position) {
    if (position.file == no_index) return {};
    UnitFiles& files = files_of(unit);
    const auto [index, is_new] = files.indexes.try_emplace(position.file, no_index);
    if (is_new && files.table)
      index->second = index_of(files.table->path_of(position.file).lexically_normal().string());
    return index->second == no_index ? Position{} : Position{index->second, position.line, position.column};
  }

  uint32_t index_of(const std::string& path) {
    if (path.empty()) return no_index;
    const auto [known, is_new] = files_.try_emplace(path, map_.files.size());
    if (is_new) map_.files.push_back(path);
    return known->second;
  }

  // An external function is known by its mangled name. Any other needs its place too, as two files can each have a
  // static function of one name. Without a place it is only itself, and so is a template of a lambda: GCC names that
  // "sort<main()::<lambda(int)> >" for each of main's lambdas.
  uint32_t index_of(const Identity& identity) {
    const Position declared = renumbered(*identity.unit, identity.declared);
    const std::string& name = identity.qualified_name;
    const bool is_unique = identity.is_external && name.empty();
    const auto index = static_cast<uint32_t>(map_.functions.size());
    if (!identity.symbol.empty() && (is_unique || (declared.line != 0 && !contains(name, "<lambda")))) {
      const auto [known, is_new] =
          functions_.try_emplace({identity.symbol, name, is_unique ? Position{} : declared}, index);
      if (!is_new) return known->second;
    }
    map_.functions.push_back({.symbol = std::string(identity.symbol), .name = name, .declared = declared});
    own_code_.emplace_back();
    return index;
  }

  SourceMap& map_;
  std::unordered_map<const Unit*, UnitFiles> unit_files_;
  std::unordered_map<std::string, uint32_t> files_;
  std::map<std::tuple<Bytes, std::string, Position>, uint32_t> functions_;
  std::vector<std::optional<Entry>> own_code_;  // For each function.
  std::unordered_set<uint64_t> entry_points_;
  std::vector<ScopeRange> ranges_;
  std::vector<Sequence> sequences_;
};

bool is_split(const Unit& unit) { return unit.root().find(At::dwo_name) || unit.root().find(At::gnu_dwo_name); }

void read_units(const DebugInfo& info, std::span<const Range> code, SourceMap& map) {
  const std::vector<Unit>& units = info.units();
  if (const auto split = static_cast<uint64_t>(std::ranges::count_if(units, is_split)); split > 0) {
    map.problems.push_back(fmt::format(
        "inlining is unknown in {} whose functions are described in .dwo files; build without -gsplit-dwarf",
        counted(split, "unit")));
  }

  // In batches, as most of what a unit of C++ holds is dropped in merging.
  constexpr size_t batch_size = 64;
  Merger merger(map);
  for (size_t first = 0; first < units.size(); first += batch_size) {
    std::vector<UnitCode> batch(std::min(batch_size, units.size() - first));
    parallel_for(batch.size(), [&](size_t i) { batch[i] = read_unit_code(units[first + i], code); });
    for (size_t i = 0; i < batch.size(); ++i) merger.add(units[first + i], std::move(batch[i]));
  }
  merger.finish();
}

template <typename Row>
Row row_at(const std::vector<Row>& rows, uint64_t address) {
  const auto next = std::ranges::upper_bound(rows, address, {}, &Row::address);
  return next == rows.begin() ? Row{} : next[-1];
}

}  // namespace

uint32_t SourceMap::scope_at(uint64_t address) const { return row_at(scope_rows, address).scope; }

Position SourceMap::position_at(uint64_t address) const { return row_at(line_rows, address).position; }

SourceMap read_source_map(const elf::File& file, const std::string& path, std::span<const std::string> debug_roots) {
  SourceMap map;
  if (!has_debug_information(file)) return map;
  try {
    const std::optional<DebugFile> shared_file = find_shared_debug_file(file, path, debug_roots);
    std::optional<DebugInfo> shared;
    if (shared_file) {
      shared.emplace(read_sections(shared_file->file), nullptr, map.problems);
    } else if (const std::optional<SharedLink> link = shared_link_of(file)) {
      map.problems.push_back(
          fmt::format("names are missing, as part of the debug information is in {}, which was not found", link->path));
    }
    read_units(DebugInfo(read_sections(file), shared ? &*shared : nullptr, map.problems), code_of(file), map);
  } catch (const FormatError& error) {
    return {.problems = {fmt::format("the debug information is damaged: {}", error.what())}};
  }
  constexpr size_t most_listed = 5;
  if (const size_t all = map.problems.size(); all > most_listed) {
    map.problems.resize(most_listed);
    map.problems.back() = fmt::format("the debug information has {} more problems", all - most_listed + 1);
  }
  return map;
}

}  // namespace binsmith::symbols
