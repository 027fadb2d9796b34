#include "rebuild/origins/signs.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "rebuild/variation.h"

namespace binsmith::rebuild {
namespace {

using diff::Side;

// Without a version: "python" for /usr/bin/python3.11.
std::string_view kind_of(const Actor& actor) {
  const std::string_view name = base_name(actor.executable);
  return name.substr(0, name.find_last_not_of("0123456789.-") + 1);
}

bool is_one_of(const Actor& actor, std::string_view names) {
  const std::vector<std::string_view> all = split(names, " ");
  return std::ranges::count(all, kind_of(actor)) + std::ranges::count(all, base_name(actor.program)) > 0;
}

std::vector<std::string_view> numbers_in(std::string_view word) {
  std::vector<std::string_view> numbers;
  for (const auto* at = word.begin(); (at = std::find_if(at, word.end(), is_digit)) != word.end();) {
    const auto* end = std::find_if_not(at, word.end(), is_digit);
    numbers.emplace_back(std::exchange(at, end), end);
  }
  return numbers;
}

// 213705, in UTC or in our zone.
bool is_time_of_day(std::string_view number, const Record& record) {
  constexpr int64_t day = 86400;
  const auto value = static_cast<int64_t>(parse_number(number).value_or(0));
  const int64_t second = value / 10000 * 3600 + value / 100 % 100 * 60 + value % 100;
  const time_t start = record.start_second;
  tm local{};
  localtime_r(&start, &local);
  return number.size() == 6 && second < day &&
         std::ranges::any_of(
             std::array{0L, local.tm_gmtoff},
             [&](long offset) { return (second + day - (start + offset) % day) % day <= record.end_second - start; });
}

// A time of day, or a moment of the build as a count since 1970 or as 20240603…
bool is_time(std::string_view word, const Record& record) {
  for (size_t colon = word.find(':', 1); colon < word.size() - 2 && word.size() > 3;
       colon = word.find(':', colon + 1)) {
    if (is_digit(word[colon - 1]) && is_digit(word[colon + 1]) && is_digit(word[colon + 2])) return true;
  }
  const std::string month = utc_time(record.start_second).substr(0, 7);
  return word.starts_with(month) || std::ranges::any_of(numbers_in(word), [&](std::string_view number) {
           const auto second = static_cast<int64_t>(parse_number(number.substr(0, 10)).value_or(0));
           return (second >= record.start_second - 1 && second <= record.end_second) ||
                  is_time_of_day(number, record) ||
                  (number.size() >= 8 && number.starts_with(replace_all(month, "-", "")));
         });
}

bool is_own_pid(std::string_view word, const Record& record, const Actor& actor) {
  const auto is_pid_of = [&](const Actor& owner) {
    return std::ranges::any_of(numbers_in(word), [&](std::string_view number) {
      return std::ranges::count(owner.pids, static_cast<int64_t>(parse_number(number).value_or(0))) > 0;
    });
  };
  return is_pid_of(actor) || (actor.parent != none && is_pid_of(record.actors[actor.parent]));
}

// Where the kernel puts the heap, libraries and the stack.
bool is_address(std::string_view word) {
  const std::optional<uint64_t> value = word.starts_with("0x") ? parse_number(word.substr(2), 16) : parse_number(word);
  return value && *value >= uint64_t{0x55} << 40U && *value < uint64_t{1} << 48U;
}

// GCC stamps such objects with a random number.
bool draws_a_seed(const Actor& actor) {
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(actor.arguments, [&](std::string_view word) { return word.starts_with(start); });
  };
  return actor.is_compiler && !has("-frandom-seed") &&
         std::ranges::any_of(split("-flto --coverage -ftest-coverage -fprofile-arcs -fprofile-generate", " "), has);
}

struct Advice {
  Source source;
  std::string_view programs;
  std::string_view fix;
};

constexpr auto advice = std::to_array<Advice>({
    {Source::clock, "date",
     "add -u -d @$SOURCE_DATE_EPOCH to date, and set that variable to the time of the last commit"},
    {Source::clock, "git", "set GIT_AUTHOR_DATE and GIT_COMMITTER_DATE"},
    {Source::hash_order, "python", "sort the set before using it, or set PYTHONHASHSEED=0"},
    {Source::hash_order, "perl", "sort the keys, or set PERL_HASH_SEED=0"},
    {Source::folder_order, "find", "pipe it through LC_ALL=C sort"},
    {Source::folder_order, "make gmake", "write $(sort $(wildcard ...))"},
    {Source::time_zone, "date", "add -u to date"},
});

}  // namespace

std::optional<Addition> take_sign(const Pair& pair, const Both<const Actor*>& actors, Marks& marks) {
  const auto is_sign = [&](Source source, Side side, std::string_view word) {
    switch (source) {
      case Source::build_path: return contains(word, side == Side::a ? usual_site : other_site);
      case Source::process_id: return is_own_pid(word, pair.record(side), *actors[side]);
      case Source::clock: return is_time(word, pair.record(side));
      case Source::temporary_name: return pair.is_temporary(side, word);
      default: return is_address(word);
    }
  };
  for (const Source source :
       {Source::build_path, Source::process_id, Source::clock, Source::temporary_name, Source::address}) {
    Marks signs, rest = {.is_reordering = marks.is_reordering};
    for (const Side side : diff::sides) {
      for (const std::string& word : marks.words[side])
        (is_sign(source, side, word) ? signs : rest).words[side].insert(word);
    }
    if (signs.words.a.empty() || signs.words.b.empty()) continue;
    marks = std::move(rest);
    const bool is_of_a_file = source == Source::clock && is_one_of(*actors.a, "stat ls find diff");
    return Addition{.source = is_of_a_file ? Source::file_time : source, .example = example_of(signs)};
  }
  return {};
}

std::optional<Addition> sign_in_order(const Pair& pair, const Actor& actor, const Words& moved) {
  const auto files =
      std::ranges::count_if(moved, [&](const std::string& word) { return pair.record(Side::a).names.contains(word); });
  const bool randomises_hashes = is_one_of(actor, "python perl ruby lua");
  if (is_one_of(actor, "shuf") || actor.reads_random_device)
    return Addition{randomises_hashes ? Source::hash_order : Source::randomness};
  if (randomises_hashes && !actor.has_threads_or_forks) return Addition{Source::hash_order};
  if (actor.lists_folders && files >= 2) return Addition{Source::folder_order};
  if (actor.pids.size() > 2 && !is_one_of(actor, "make gmake")) return Addition{Source::scheduling};
  if (randomises_hashes || actor.asks_for_randomness) return Addition{Source::hash_order};
  return {};
}

std::optional<Addition> sign_in_conduct(const Both<const Actor*>& actors) {
  const Actor& actor = *actors.b;
  const auto names_random = [](const std::string& argument) {
    return contains(argument, "$RANDOM") || contains(argument, "$SRANDOM");
  };
  if (!actor.leftover.empty()) return Addition{.source = Source::leftover, .detail = actor.leftover};
  // Perl seeds its hashes from the device, and git its temporary names.
  if ((actor.reads_random_device && !is_one_of(actor, "perl git")) ||
      std::ranges::any_of(actor.arguments, names_random) || actor.system_file.starts_with("/proc/sys/kernel/random/"))
    return Addition{Source::randomness};
  if (actor.uses_network) return Addition{Source::network};
  return {};
}

Addition likeliest_source(const Actor& actor) {
  if (is_one_of(actor, "date git")) return {Source::clock};
  if (is_one_of(actor, "mktemp")) return {Source::temporary_name};
  if (is_one_of(actor, "uuidgen shuf mcookie") || draws_a_seed(actor)) return {Source::randomness};
  if (!actor.system_file.empty()) return {.source = Source::system_state, .detail = actor.system_file};
  // Interpreters seed their hashes so.
  return {actor.asks_for_randomness && !actor.is_compiler && !is_one_of(actor, "ruby node") ? Source::randomness
                                                                                            : Source::unknown};
}

bool has_a_time(const Pair& pair, const Marks& marks) {
  return std::ranges::any_of(marks.words.a, [&](std::string_view word) { return is_time(word, pair.record(Side::a)); });
}

bool has_the_path(const Marks& marks) {
  return std::ranges::any_of(marks.words.a, [](std::string_view word) { return contains(word, usual_site); });
}

bool is_only_the_path(const Marks& marks) {
  return std::ranges::all_of(marks.words.a, [](std::string_view word) { return contains(word, usual_site); });
}

bool is_build_system(const Actor& actor) {
  return is_one_of(actor, "make gmake ninja samu meson cmake") && std::ranges::count(actor.arguments, "-E") == 0;
}

bool honours_source_date_epoch(const Actor& actor) { return !is_one_of(actor, "date gzip tar zip ar stat ls"); }

bool writes_debug_information(const Actor& compiler) {
  const auto any = [&](auto test) { return std::ranges::any_of(compiler.arguments, test); };
  return any([](std::string_view word) { return word.starts_with("-g") && word != "-g0"; }) &&
         !any([](std::string_view word) { return contains(word, "-prefix-map"); });
}

std::string_view fix_for_path(const Actor& compiler, const Change& product) {
  const bool defines_it = std::ranges::any_of(
      compiler.arguments, [](std::string_view word) { return word.starts_with("-D") && contains(word, usual_site); });
  if (product.causes.contains(diff::Cause::rpath))
    return "give -rpath a path from $ORIGIN; with CMake, set CMAKE_BUILD_RPATH_USE_ORIGIN";
  if (defines_it && product.causes.contains(diff::Cause::string))
    return "give -D a relative path, or the one where the files will be installed";
  return "compile with -ffile-prefix-map=$PWD=., where $PWD is the top folder";
}

std::string_view fix_for(const Actor& actor, const Addition& addition) {
  for (const Advice& known : advice) {
    if (known.source == addition.source && is_one_of(actor, known.programs)) return known.fix;
  }
  if (actor.is_compiler && addition.source == Source::clock)
    return "set SOURCE_DATE_EPOCH for __DATE__ and __TIME__, or remove them and __TIMESTAMP__";
  if (!addition.fix.empty()) return addition.fix;
  if (addition.source == Source::randomness && draws_a_seed(actor))
    return "compile with -frandom-seed=NAME, with another NAME for each file";
  return info(addition.source).fix;
}

}  // namespace binsmith::rebuild
