// A fuzzer guesses a 32-bit constant once in four billion tries. But we can watch the comparison, and most compared
// values are copies of a few bytes of the input. So each input gets up to two passes:
//
//   The quick pass runs it once with traps on the comparisons that lead to new code. For each, it looks for one operand
//   in the input, writes the other in its place, and tries that. It runs a longer input too, to learn which comparisons
//   are of its length.
//
//   The thorough pass adds one to each byte in turn, and sees how far each comparison moves. That solves for values
//   which were shifted, summed or read as digits, and tells which byte picks a case or an entry of a table.
//
// An edit that runs a new block is kept, and waits for its own passes. Those with the most code behind them go first.
//
// Two things would stop this. A loop that compares a word shows no new block for its second letter, so a match there is
// followed up at once. And once a checksum is passed, every later edit breaks it again, so it is mended after each.
#include "reach/seeds/search.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "reach/seeds/edits.h"

namespace binsmith::reach {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t longest_seed = 64 * KiB;
constexpr size_t spare_bytes = 32;
constexpr uint32_t most_failures = 96;  // Trials for one site, since it last led anywhere.

struct Lead {
  bool is_quick = true;  // Which pass it waits for.
  uint64_t promise = 0;
  std::string bytes;
  size_t cursor = 0;  // Where the last edit ended. Parsers mostly go on from there.
  std::string word;   // What the last edits wrote side by side.

  bool operator<(const Lead& other) const {
    return std::tuple(is_quick, promise, other.bytes.size()) < std::tuple(other.is_quick, other.promise, bytes.size());
  }

  Lead after(const Edit& edit) const {
    return {.bytes = edit.applied_to(bytes),
            .cursor = edit.end(),
            .word = edit.at == cursor ? word + edit.bytes : edit.bytes};
  }

  Lead resized(size_t size) const {
    return {.bytes = (bytes + filler(bytes.size(), size - std::min(size, bytes.size()))).substr(0, size),
            .cursor = std::min(cursor, size),
            .word = word};
  }
};

using Turn = std::pair<const Site*, uint32_t>;

std::map<Turn, int64_t> gaps_in(const Trial& trial) {
  std::map<Turn, int64_t> gaps;
  for (const Sighting& sighting : trial.sightings) {
    if (!sighting.site->is_text()) gaps[{sighting.site, sighting.turn}] = sighting.gap();
  }
  return gaps;
}

int64_t difference(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

class SeedSearch {
 public:
  SeedSearch(Trials& trials, Clock::time_point deadline) : trials_(trials), deadline_(deadline) {}

  Finds run(std::vector<std::string> corpus) {
    for (std::string& bytes : corpus) {
      if (has_time()) start_from(std::move(bytes));
    }
    while (!leads_.empty() && has_time()) {
      Lead lead = leads_.top();
      leads_.pop();
      if (lead.is_quick) {
        pass_quickly(lead);
        lead.is_quick = false;
        leads_.push(std::move(lead));
      } else {
        pass_thoroughly(lead);
      }
    }
    finds_.is_exhausted = has_time();
    return std::move(finds_);
  }

 private:
  bool has_time() const { return Clock::now() < deadline_; }

  // What only our way of running it reaches is no gain of a seed's.
  void start_from(std::string bytes) {
    const Clock::time_point start = Clock::now();
    const Trial trial = trials_.run(bytes, open_sites(), std::chrono::duration<double>(deadline_ - start).count() / 4);
    if (trial.end != Puppet::End::finished) return;
    seconds_for_trial_ = std::max(seconds_for_trial_, 5 * std::chrono::duration<double>(Clock::now() - start).count());
    trials_.mark_as_run(trial.new_blocks);
    std::vector<Vertex> blocks;
    blocks.reserve(trial.sightings.size());
    for (const Sighting& sighting : trial.sightings) blocks.push_back(sighting.site->block);
    leads_.push({.promise = trials_.promise_of(blocks), .bytes = std::move(bytes)});
  }

  Trials::Watch open_sites() {
    return trials_.sites([&](const Site& site) { return trials_.is_open(site); });
  }

  bool is_worth_trying(const Site& site) {
    return site.is_shared() || (failures_[&site] < most_failures && (site.yields_value || trials_.is_open(site)));
  }

  // Returns whether it was kept.
  bool note(Lead lead, const Trial& trial) {
    constexpr size_t most_faults = 16;
    if (trial.new_blocks.empty()) return false;
    if (trial.end != Puppet::End::finished) {
      if (faults_.size() < most_faults && faults_.insert(trial.new_blocks.back()).second)
        finds_.inputs.push_back({lead.bytes, trial.new_blocks, trial.end});
      return false;
    }
    trials_.mark_as_run(trial.new_blocks);
    finds_.inputs.push_back({lead.bytes, trial.new_blocks});
    lead.promise = trials_.promise_of(trial.new_blocks);
    leads_.push(std::move(lead));
    return true;
  }

  Trial observe(const Lead& lead, const Trials::Watch& watch) {
    Trial trial = trials_.run(lead.bytes, watch, seconds_for_trial_);
    note(lead, trial);
    return trial;
  }

  std::optional<Edit> mending_for(const Trial& trial, Bytes input) const {
    for (const Sighting& sighting : trial.sightings) {
      for (const Edit& edit : sighting.is_match() ? std::vector<Edit>() : direct_edits(sighting, input, 0)) {
        if (edit.removed == checksums_.at(sighting.site)) return edit;
      }
    }
    return {};
  }

  bool attempt(Lead lead) {
    constexpr int most_mendings = 6;
    if (!has_time() || lead.bytes.size() > longest_seed || !tried_inputs_.insert(fast_hash(lead.bytes)).second)
      return false;
    Trials::Watch watch;
    for (const auto& [site, width] : checksums_) watch.push_back(site);
    for (int round = 0;; ++round) {
      const Trial trial = trials_.run(lead.bytes, watch, seconds_for_trial_);
      const std::optional<Edit> mending = mending_for(trial, lead.bytes);
      if (!mending || round == most_mendings) return note(lead, trial);
      lead.bytes = mending->applied_to(lead.bytes);
    }
  }

  bool attempt_edit(const Site& site, const Lead& lead, const Edit& edit) {
    Lead edited = lead.after(edit);
    const bool is_computed = site.kind != Site::Kind::order && !site.has_constant() && !site.is_text() &&
                             !site.is_part && edit.bytes.size() > 1;
    if (site.kind == Site::Kind::order || site.kind == Site::Kind::bits || is_computed) edited.word.clear();
    if (!attempt(edited)) return failures_[&site] += 1, false;
    failures_[&site] = 0;
    if (is_computed && edit.bytes.size() == edit.removed) checksums_.emplace(&site, edit.removed);
    for (const std::string& word : {edit.bytes, edited.word}) {
      if (word.size() > 1 && !edited.word.empty() && std::ranges::count(finds_.words, word) == 0)
        finds_.words.push_back(word);
    }
    return true;
  }

  // Goes on for as long as the same function next compares the bytes that follow the last edit.
  void follow_up(const Site& first, Lead lead) {
    constexpr int most_steps = 24, most_constants = 2;
    const Trials::Watch watch = trials_.sites([&](const Site& site) {
      return site.address - (first.address - 512) < 1024 && (site.is_text() || site.kind == Site::Kind::equality);
    });
    for (int step = 0, constants = 0; step < most_steps && constants < most_constants && has_time(); ++step) {
      if (lead.cursor + 4 > lead.bytes.size()) lead = lead.resized(lead.cursor + spare_bytes);
      const Trial trial = observe(lead, watch);
      const auto matched = std::ranges::find_if(trial.sightings | std::views::reverse, [&](const Sighting& it) {
        return it.is_match() && it.site->is_shared();
      });
      std::optional<std::pair<const Site*, Edit>> next;
      for (auto sighting = matched.base();
           sighting != trial.sightings.begin() && sighting != trial.sightings.end() && !next; ++sighting) {
        for (Edit& edit :
             sighting->is_match() ? std::vector<Edit>() : direct_edits(*sighting, lead.bytes, lead.cursor)) {
          if (edit.at == lead.cursor && !next && edit.bytes != Bytes("\0", 1))
            next.emplace(sighting->site, std::move(edit));
        }
      }
      if (!next || attempt_edit(*next->first, lead, next->second)) return;
      constants += next->first->is_shared() ? 0 : 1;
      lead = lead.after(next->second);
    }
  }

  void match_other_parts(const Site& first, Lead lead) {
    const Trials::Watch parts =
        trials_.sites([&](const Site& site) { return site.block == first.block && site.is_part; });
    for (size_t left = parts.size(); left > 1 && has_time(); --left) {
      const Trial trial = observe(lead, parts);
      const auto part = std::ranges::find_if_not(trial.sightings, &Sighting::is_match);
      if (part == trial.sightings.end()) return;
      const std::vector<Edit> edits =
          direct_edits(*part, lead.bytes, lead.cursor - std::min<size_t>(lead.cursor, part->site->size - 1));
      const auto next = std::ranges::min_element(
          edits, {}, [&](const Edit& edit) { return edit.end() > lead.cursor ? edit.at : SIZE_MAX; });
      if (next == edits.end() || attempt_edit(*part->site, lead, *next)) return;
      lead = lead.after(*next);
    }
  }

  void try_directly(const Lead& lead, const Sighting& sighting) {
    constexpr int most_tries = 3;
    const Site& site = *sighting.site;
    for (const Edit& edit : direct_edits(sighting, lead.bytes, lead.cursor)) {
      if (!is_worth_trying(site) || tries_[{&site, edit.bytes}]++ >= 2 * most_tries) continue;
      if (attempt_edit(site, lead, edit)) return;
      if (site.is_shared() && tries_[{&site, edit.bytes}] <= 2) follow_up(site, lead.after(edit));
      if (site.is_part && edit.bytes.size() > 1) match_other_parts(site, lead.after(edit));
    }
  }

  void try_lengths(const Lead& lead, const Trial& trial, const Trials::Watch& watch) {
    const Lead longer = lead.resized(lead.bytes.size() + spare_bytes);
    const std::map<Turn, int64_t> gaps = gaps_in(trial);
    for (const auto& [turn, gap] : gaps_in(observe(longer, watch))) {
      const auto before = gaps.find(turn);
      const int64_t growth = before != gaps.end() ? difference(gap, before->second) : 0;
      if (growth != int64_t{spare_bytes} && growth != -int64_t{spare_bytes}) continue;
      const size_t exact =
          lead.bytes.size() + static_cast<size_t>(growth > 0 ? difference(0, before->second) : before->second);
      for (const size_t size : {exact + 1 + spare_bytes, exact, exact + 1, exact - 1}) {
        if (size <= longest_seed && is_worth_trying(*turn.first) && !attempt(lead.resized(size)))
          failures_[turn.first] += 4;
      }
    }
  }

  void pass_quickly(Lead lead) {
    const Trials::Watch watch = trials_.sites([&](const Site& site) { return is_worth_trying(site); });
    const Trial trial = observe(lead, watch);
    std::map<Vertex, uint64_t> promises;
    std::vector<const Sighting*> order;
    for (const Sighting& sighting : trial.sightings | std::views::reverse) {
      const Vertex block = order.emplace_back(&sighting)->site->block;
      if (!promises.contains(block)) promises[block] = trials_.promise_of({&block, 1});
    }
    std::ranges::stable_sort(order, std::greater(), [&](const Sighting* it) { return promises[it->site->block]; });
    for (const Sighting* sighting : order) {
      if (has_time()) try_directly(lead, *sighting);
    }
    if (has_time()) try_lengths(lead, trial, watch);
    // A parser that ran out of input has compared nothing that we could find there.
    if (lead.cursor + spare_bytes / 2 <= lead.bytes.size() || lead.bytes.size() + spare_bytes > longest_seed) return;
    lead = lead.resized(lead.bytes.size() + spare_bytes);
    leads_.push(std::move(lead));
  }

  std::map<Turn, Slopes> measure_slopes(const Lead& lead, const Trials::Watch& watch,
                                        const std::map<Turn, int64_t>& gaps) {
    constexpr size_t behind = 24, window = 64;
    std::map<Turn, Slopes> slopes;
    const size_t start = lead.cursor - std::min(lead.cursor, behind);
    for (size_t at = start; at < std::min(lead.bytes.size(), start + window) && has_time(); ++at) {
      const int step = is_among(lead.bytes.substr(at, 1), {"\xff", "\x7f", "9", "z"}) ? -1 : 1;
      const Lead nudged{.bytes = Edit{at, 1, {static_cast<char>(lead.bytes[at] + step)}}.applied_to(lead.bytes),
                        .cursor = at + 1};
      if (!checksums_.empty()) attempt(nudged);
      for (const auto& [turn, gap] : gaps_in(observe(nudged, watch))) {
        const auto before = gaps.find(turn);
        if (before != gaps.end() && before->second != gap)
          slopes[turn].emplace_back(at, step > 0 ? difference(gap, before->second) : difference(before->second, gap));
      }
    }
    return slopes;
  }

  void pass_thoroughly(const Lead& lead) {
    Trials::Watch watch = trials_.sites(
        [&](const Site& site) { return !site.is_text() && trials_.is_open(site) && thorough_passes_[&site] < 2; });
    const std::map<Turn, int64_t> gaps = gaps_in(observe(lead, watch));
    std::erase_if(watch, [&](const Site* site) { return !gaps.contains({site, 0}); });
    if (watch.empty()) return;
    for (const Site* site : watch) thorough_passes_[site] += 1;
    for (const auto& [turn, slopes] : measure_slopes(lead, watch, gaps)) {
      const Site& site = *turn.first;
      for (const int64_t goal : {0, 1, -1}) {
        const std::optional<Edit> edit = edit_along(slopes, difference(goal, gaps.at(turn)), lead.bytes);
        if (edit && trials_.is_open(site)) attempt_edit(site, lead, *edit);
      }
      if (slopes.size() != 1 || !trials_.is_open(site) || !swept_.insert(&site).second) continue;
      for (int value = 0; value <= UINT8_MAX && trials_.is_open(site); ++value)
        attempt(lead.after({slopes[0].first, 1, {static_cast<char>(value)}}));
    }
  }

  Trials& trials_;
  Clock::time_point deadline_;
  double seconds_for_trial_ = 0.25;
  std::priority_queue<Lead> leads_;
  Finds finds_;
  std::set<uint64_t> tried_inputs_;
  std::map<std::pair<const Site*, std::string>, int> tries_;
  std::map<const Site*, uint32_t> failures_;
  std::map<const Site*, int> thorough_passes_;
  std::set<const Site*> swept_;              // Every value of their one byte has been tried.
  std::map<const Site*, size_t> checksums_;  // With the width of what is stored.
  std::set<Vertex> faults_;                  // The last new block of each input that did not finish.
};

}  // namespace

Finds search_for_seeds(Trials& trials, std::vector<std::string> corpus,
                       std::chrono::steady_clock::time_point deadline) {
  return SeedSearch(trials, deadline).run(std::move(corpus));
}

}  // namespace binsmith::reach
