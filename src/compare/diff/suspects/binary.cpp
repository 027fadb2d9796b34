#include "diff/suspects/binary.h"

#include <re2/re2.h>

#include <unordered_set>

#include "base/reader.h"
#include "base/text.h"
#include "diff/suspects/lines.h"
#include "diff/suspects/words.h"

namespace binsmith::diff {
namespace {

// A .gcno file has the stamp after its magic and version. The program has it after the version and a pointer.
bool is_coverage_stamp(Both<Bytes> bytes) {
  static const RE2 version(R"([*Rpe]\d\d[A-C])", RE2::Latin1);
  const size_t stamp = bytes.a.starts_with("oncg") ? 8 : RE2::FullMatch(bytes.a.substr(0, 4), version) ? 16 : 0;
  return stamp != 0 && common_prefix(bytes.a, bytes.b) >= stamp &&
         clamped(bytes.a, stamp + 4) == clamped(bytes.b, stamp + 4);
}

bool is_random_uuid(Both<Bytes> bytes) {
  const size_t first = common_prefix(bytes.a, bytes.b);
  const Both<Bytes> ids =
      bytes.map([&](Bytes side) { return side.substr(first, side.size() - first - common_suffix(bytes.a, bytes.b)); });
  return ids.all(
      [](Bytes id) { return id.size() == 16 && unsigned_data(id)[6] >> 4 == 4 && unsigned_data(id)[8] >> 6 == 2; });
}

class TimeFinder {
 public:
  TimeFinder(const Scope& scope, Both<Bytes> bytes, std::string_view label) : scope_(scope), bytes_(bytes) {
    static const RE2 of_time(R"((?i)time|date|stamp|epoch|buil[dt])", RE2::Latin1);
    is_named_so_ = !label.empty() && RE2::PartialMatch(label, of_time);
  }

  // The first pair of times, if every difference lies in one.
  std::optional<Both<uint64_t>> run() const {
    constexpr size_t most_times = 4096;
    std::optional<Both<uint64_t>> first;
    for (size_t done = 0, count = 0;; ++count) {
      const size_t at = done + common_prefix(bytes_.a.substr(done), bytes_.b.substr(done));
      if (at == bytes_.a.size()) return first;
      const auto found = count < most_times ? time_around(at) : std::nullopt;
      if (!found) return std::nullopt;
      if (!first) first = found->first;
      done = found->second;
    }
  }

 private:
  // The seconds, and where they end. Four bytes look like a time too often to count without a witness.
  std::optional<std::pair<Both<uint64_t>, size_t>> time_around(size_t at) const {
    for (const size_t size : {size_t{8}, size_t{4}}) {
      for (size_t start = at - std::min(at, size - 1); start <= at && start + size <= bytes_.a.size(); ++start) {
        for (const std::endian order : {std::endian::little, std::endian::big}) {
          const auto seconds = bytes_.map([&](Bytes side) {
            uint64_t count = Reader(side.substr(start), "a time", order).word(size == 8);
            while (count > UINT32_MAX) count /= 1000;
            return count;
          });
          if (!seconds.all([](uint64_t count) { return count > 1'000'000'000; })) continue;
          if (!written_) written_ = times_of_writing(scope_);
          if (are_near(*written_, seconds) || (is_named_so_ && could_be_build_times(seconds)))
            return std::pair(seconds, start + size);
        }
      }
    }
    return std::nullopt;
  }

  const Scope& scope_;
  Both<Bytes> bytes_;
  bool is_named_so_ = false;
  mutable std::optional<Both<int64_t>> written_;
};

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

// Compressed or random bytes have short runs of printable characters by chance.
bool reads_as_words(Bytes run) {
  const auto plain =
      std::ranges::count_if(run, [](char c) { return is_word_character(c) || contains(" ./:-", {&c, 1}); });
  const auto small = std::ranges::count_if(run, [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c); });
  return static_cast<size_t>(plain) * 8 >= run.size() * 7 &&
         (run.size() >= 16 || static_cast<size_t>(small) * 4 >= run.size() * 3);
}

std::vector<Bytes> strings_in(Bytes bytes) {
  std::vector<Bytes> strings;
  for (const char* at = bytes.begin(); (at = std::find_if(at, bytes.end(), is_printable)) != bytes.end();) {
    Bytes run(at, std::find_if_not(at, bytes.end(), is_printable));
    if (run.size() > 2 && run[1] == '/' && run[0] != '.') run.remove_prefix(1);  // Its length, most likely.
    if (run.size() >= 8 && reads_as_words(run)) strings.push_back(run);
    at = run.end();
  }
  return strings;
}

}  // namespace

std::optional<BinaryGuess> guess_numbers(const Scope& scope, Both<Bytes> bytes, std::string_view label) {
  if (is_coverage_stamp(bytes))
    return BinaryGuess{Cause::random_seed, "GCC's stamp for coverage data", Producer::c_compiler};
  if (bytes.a.size() != bytes.b.size()) return std::nullopt;
  if (is_random_uuid(bytes)) return BinaryGuess{Cause::random_seed, "a random UUID", Producer::unknown};
  const std::optional<Both<uint64_t>> seconds = TimeFinder(scope, bytes, label).run();
  if (!seconds) return std::nullopt;
  const auto times = seconds->map([](uint64_t count) { return utc_time(static_cast<int64_t>(count)); });
  return BinaryGuess{Cause::embedded_timestamp, fmt::format("as a time, {} → {}", times.a, times.b), Producer::unknown};
}

Both<std::vector<Bytes>> differing_strings(Both<Bytes> bytes) {
  constexpr size_t most_searched = MiB;
  constexpr size_t margin = 4 * KiB;
  const size_t head = common_prefix(bytes.a, bytes.b);
  const size_t tail = common_suffix(bytes.a.substr(head), bytes.b.substr(head));
  const size_t start = head - std::min(head, margin);
  const Both<Bytes> middles =
      bytes.map([&](Bytes side) { return side.substr(start, side.size() - start - tail + std::min(tail, margin)); });
  Both<std::vector<Bytes>> strings =
      middles.map([](Bytes middle) { return strings_in(middle.substr(0, most_searched)); });
  const auto known =
      strings.map([](const std::vector<Bytes>& own) { return std::unordered_set<Bytes>(own.begin(), own.end()); });
  for (const Side side : sides) {
    // Where the search stops, what one side has may lie just beyond it in the other.
    const bool is_cut = middles[side].size() > most_searched;
    const char* end = is_cut ? middles[side].begin() + most_searched / 2 : middles[side].end();
    std::erase_if(strings[side], [&](Bytes text) { return text.begin() >= end || known[other(side)].contains(text); });
  }
  return strings;
}

std::optional<Guess> guess_strings(const Scope& scope, const Both<std::vector<Bytes>>& strings) {
  std::optional<Guess> leading;
  for (const LineGroup& group : guess_lines(scope, strings)) {
    if (group.guess && (!leading || group.guess->cause < leading->cause)) leading = group.guess;
  }
  return leading;
}

}  // namespace binsmith::diff
