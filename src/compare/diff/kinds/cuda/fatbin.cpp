// Compares fat binaries entry by entry.
//
// Unpacking is most of the cost, so entries that are stored alike pair first and stay packed. The rest pair in order
// within their architecture, which is right unless a translation unit came, went or moved. Only where such a pair turns
// out to hold different kernels is a better partner looked for.
#include "diff/kinds/cuda/fatbin.h"

#include <map>

#include "base/text.h"
#include "cuda/cubin.h"
#include "cuda/ptx.h"
#include "diff/evidence/proofs.h"
#include "diff/kinds/cuda/device_code.h"
#include "diff/kinds/leaves.h"

namespace binsmith::diff {
namespace {

using cuda::Entry;
using cuda::Fatbin;

struct EntryPair {
  Both<const Entry*> entries{};
  DeviceComparison result;
  bool is_same_content = false;

  const Entry& either() const { return entries.a != nullptr ? *entries.a : *entries.b; }
  bool has_both() const { return entries.a != nullptr && entries.b != nullptr; }
};

std::pair<uint16_t, std::string_view> target_of(const Entry& entry) { return {entry.kind, entry.architecture}; }

std::vector<EntryPair> pair_entries(const Both<Fatbin>& fatbins) {
  const std::vector<Entry>& a = fatbins.a.entries;
  const std::vector<Entry>& b = fatbins.b.entries;
  std::vector<EntryPair> pairs(a.size());
  std::vector<bool> is_taken(b.size());
  for (size_t at = 0; at < a.size(); ++at) {
    const bool is_same = at < b.size() && a[at].stored() == b[at].stored();
    pairs[at].entries = {&a[at], is_same ? &b[at] : nullptr};
    if (is_same) is_taken[at] = true;
  }
  const auto pair_by = [&](auto key_of) {
    std::multimap<decltype(key_of(a[0])), size_t> unpaired;
    for (size_t at = 0; at < b.size(); ++at) {
      if (!is_taken[at]) unpaired.emplace(key_of(b[at]), at);
    }
    for (EntryPair& pair : pairs) {
      const auto key = key_of(*pair.entries.a);
      const auto partner = pair.has_both() ? unpaired.end() : unpaired.lower_bound(key);
      if (partner == unpaired.end() || partner->first != key) continue;
      pair.entries.b = &b[partner->second];
      is_taken[unpaired.extract(partner).mapped()] = true;
    }
  };
  // Where nothing came or went, an equal entry elsewhere is only another unit that holds the same, often nothing.
  if (!std::ranges::equal(a, b, {}, target_of, target_of)) pair_by([](const Entry& entry) { return entry.stored(); });
  pair_by(target_of);
  for (size_t at = 0; at < b.size(); ++at) {
    if (!is_taken[at]) pairs.push_back({{nullptr, &b[at]}});
  }
  return pairs;
}

void compare_headers(const Entry& a, const Entry& b, DeviceComparison& out) {
  const Both<Bytes> padding{a.padding, b.padding};
  if (!padding.same() && !padding.all([](Bytes bytes) { return bytes.size() < 8 && all_zero(bytes); }))
    out.notes.push_back({Cause::unexplained, "the bytes after a compressed entry differ"});
  if (a.header_without_packing() == b.header_without_packing()) return;
  if (a.options != b.options && looks_like_text(a.options) && looks_like_text(b.options)) {
    out.notes.push_back({Cause::compiler_flags, "options " + change_text({trim(a.options), trim(b.options)})});
  } else if (a.source_name != b.source_name) {
    out.notes.push_back({Cause::device_code, "source file " + change_text({a.source_name, b.source_name})});
  } else {
    out.notes.push_back({Cause::device_code, "an entry's header differs"});
  }
}

void compare_content(const Scope& scope, const EntryPair& pair, Both<Bytes> content, DeviceComparison& out) {
  const auto is_readable = [&](Side side) { return pair.entries[side] == nullptr || elf::is_elf(content[side]); };
  if (pair.either().kind == Entry::ptx) {
    compare_ptx_code(scope, content, out);
    if (pair.has_both() && content.a.empty() != content.b.empty())
      out.notes.push_back({Cause::device_code, "an entry is empty on one side"});
  } else if (pair.either().kind == Entry::cubin && is_readable(Side::a) && is_readable(Side::b)) {
    const Both<std::optional<elf::File>> files = for_both([&](Side side) {
      return pair.entries[side] != nullptr ? std::optional(elf::File(content[side])) : std::nullopt;
    });
    compare_cubin_code(scope, files.map([](const auto& file) { return file ? &*file : nullptr; }), out);
  } else if (pair.has_both()) {
    out.notes.push_back({Cause::device_code, "an entry that is neither a cubin nor PTX differs"});
    out.unified_diff = hex_diff(scope, content);
  }
}

void compare_pair(const Scope& scope, EntryPair& pair) {
  DeviceComparison& out = pair.result = {pair.either().architecture, pair.either().container};
  const auto& [a, b] = pair.entries;
  pair.is_same_content = pair.has_both() && a->stored() == b->stored();
  if (pair.is_same_content) return;
  if (pair.has_both()) {
    compare_headers(*a, *b, out);
  } else {
    out.notes.push_back({Cause::device_code, fmt::format("code only in {}", a != nullptr ? "A" : "B")});
  }
  Difference trouble;
  attempt(trouble, [&] {
    const Both<Blob> content = for_both([&](Side side) {
      return pair.entries[side] != nullptr ? cuda::unpack(*pair.entries[side], scope.budget(side)) : Blob();
    });
    pair.is_same_content = pair.has_both() && content.a.bytes() == content.b.bytes();
    if (!pair.is_same_content) compare_content(scope, pair, content.map(&Blob::bytes), out);
    if (!pair.has_both()) return;
    if (a->packing != b->packing) {
      out.notes.push_back(
          {Cause::compression, fmt::format("{} → {}", cuda::packing_name(a->packing), cuda::packing_name(b->packing))});
    } else if (pair.is_same_content && a->payload != b->payload) {
      out.notes.push_back({Cause::compression, fmt::format("other {} settings", cuda::packing_name(a->packing))});
    }
  });
  for (Finding& finding : trouble.findings) out.notes.push_back({finding.cause, std::move(finding.summary)});
}

// Whether a side is missing, or half of the functions are.
bool is_doubtful(const EntryPair& pair) {
  const DeviceComparison& result = pair.result;
  const auto removed = static_cast<size_t>(std::ranges::count_if(result.changes, [](const auto& change) {
    return change.difference.function->status == FunctionChange::Status::removed;
  }));
  const size_t most = std::max(result.functions.a.size(), result.functions.b.size());
  return !pair.has_both() || (most > 0 && 2 * (result.functions.a.size() - removed) <= most);
}

// Gives each doubtful entry of A the entry of B with which it shares the most functions. Returns the new pairs' places.
std::vector<size_t> pair_by_functions(const Scope& scope, std::vector<EntryPair>& pairs) {
  std::vector<size_t> doubtful;
  std::multimap<std::pair<std::string_view, std::string_view>, size_t> holders;
  for (size_t at = 0; at < pairs.size(); ++at) {
    if (!is_doubtful(pairs[at])) continue;
    doubtful.push_back(at);
    for (const DeviceFunction& function : pairs[at].result.functions.b)
      holders.insert({{pairs[at].result.architecture, function.key}, at});
  }
  std::map<size_t, size_t> partner_of_a;
  std::set<size_t> taken;
  for (const size_t at : doubtful) {
    std::map<size_t, size_t> shared;
    for (const DeviceFunction& function : pairs[at].result.functions.a) {
      scope.clock().check_time();
      const auto [first, last] = holders.equal_range({pairs[at].result.architecture, function.key});
      for (auto holder = first; holder != last; ++holder) {
        if (!taken.contains(holder->second) && pairs[holder->second].entries.b->kind == pairs[at].entries.a->kind)
          ++shared[holder->second];
      }
    }
    if (shared.empty()) continue;
    partner_of_a[at] = std::ranges::max_element(shared, {}, [](const auto& item) { return item.second; })->first;
    taken.insert(partner_of_a[at]);
  }

  std::map<size_t, const Entry*> old_b;
  for (const size_t at : doubtful) old_b[at] = pairs[at].entries.b;
  std::vector<size_t> renewed;
  for (const size_t at : doubtful) {
    const auto partner = partner_of_a.find(at);
    const bool is_taken = taken.contains(at);
    if (partner == partner_of_a.end() ? !is_taken : partner->second == at) continue;
    pairs[at].entries.b = partner == partner_of_a.end() ? nullptr : old_b[partner->second];
    if (pairs[at].entries.a != nullptr) renewed.push_back(at);
    if (is_taken || old_b[at] == nullptr) continue;
    renewed.push_back(pairs.size());
    pairs.push_back({{nullptr, old_b[at]}});
  }
  return renewed;
}

// The host refers to a container by its address, so another order is not known to be harmless.
void compare_arrangement(const Both<Fatbin>& fatbins, const std::vector<EntryPair>& pairs, DeviceComparison& out) {
  if (!std::ranges::all_of(pairs, &EntryPair::has_both)) return;
  const auto is_in_place = [&](const EntryPair& pair) {
    const auto& [a, b] = pair.entries;
    return a->container == b->container && a - fatbins.a.entries.data() == b - fatbins.b.entries.data();
  };
  if (!std::ranges::all_of(pairs, is_in_place)) {
    out.notes.push_back({Cause::device_code, "the entries are in another order"});
  } else if (fatbins.a.zeros_after != fatbins.b.zeros_after) {
    out.notes.push_back({Cause::device_code, "empty containers or padding differ"});
  }
}

std::vector<DeviceFunction> device_functions(uint16_t kind, Bytes content) {
  std::vector<DeviceFunction> functions;
  const auto add = [&](const auto& list) {
    for (const auto& function : list) functions.emplace_back(function.name, function.is_kernel, 0);
  };
  if (kind == Entry::ptx) add(cuda::ptx_functions(content));
  if (kind == Entry::cubin && elf::is_elf(content)) add(cuda::functions_of(elf::File(content)));
  return functions;
}

// Entries that did not change still count: they must not keep a name that changed beside them, and their functions
// belong to the total. For that, one entry of a container stands for all.
void read_unchanged(const Scope& scope, std::vector<EntryPair>& pairs) {
  std::set<size_t> renamed;
  std::set<size_t> listed;
  bool has_changes = false;
  for (const EntryPair& pair : pairs) {
    const DeviceComparison& result = pair.result;
    has_changes = has_changes || !result.changes.empty();
    if (!result.functions.a.empty()) listed.insert(result.container);
    if (std::ranges::any_of(result.renamings, [](const auto& renaming) { return !renaming.names.same(); }))
      renamed.insert(result.container);
  }
  std::vector<bool> wants_list(pairs.size());
  for (size_t at = 0; has_changes && at < pairs.size(); ++at)
    wants_list[at] = pairs[at].has_both() && listed.insert(pairs[at].result.container).second;

  parallel_for(pairs.size(), [&](size_t at) {
    DeviceComparison& result = pairs[at].result;
    const bool wants_names = pairs[at].is_same_content && renamed.contains(result.container);
    if (!wants_names && !wants_list[at]) return;
    Difference trouble;
    attempt(trouble, [&] {
      const Blob content = cuda::unpack(*pairs[at].entries.a, scope.budget(Side::a));
      if (wants_names) result.add_renamings({content.bytes(), content.bytes()});
      if (wants_list[at]) result.functions.a = device_functions(pairs[at].entries.a->kind, content.bytes());
    });
    for (Finding& finding : trouble.findings) result.notes.push_back({finding.cause, std::move(finding.summary)});
  });
}

}  // namespace

void compare_fatbins(const Scope& scope, Both<Bytes> bytes, Difference& out) {
  const Both<Fatbin> fatbins = for_both([&](Side side) { return cuda::read_fatbin(bytes[side], scope.budget(side)); });
  std::vector<EntryPair> pairs = pair_entries(fatbins);
  parallel_for(pairs.size(), [&](size_t at) { compare_pair(scope, pairs[at]); });
  const std::vector<size_t> renewed = pair_by_functions(scope, pairs);
  parallel_for(renewed.size(), [&](size_t at) { compare_pair(scope, pairs[renewed[at]]); });
  std::erase_if(pairs, [](const EntryPair& pair) { return pair.entries.a == nullptr && pair.entries.b == nullptr; });
  read_unchanged(scope, pairs);

  std::vector<DeviceComparison> results;
  results.reserve(pairs.size() + 1);
  for (EntryPair& pair : pairs) results.push_back(std::move(pair.result));
  compare_arrangement(fatbins, pairs, results.emplace_back());
  report_device_code(results, out);
}

}  // namespace binsmith::diff
