// The shapes of what builds write about themselves. Some speak for themselves, as a UUID does. Others are ordinary
// words or numbers, and count only after a label: "alice" is the builder after "Built by", and a setting after "user
// =".
#include "diff/suspects/words.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <ctime>
#include <deque>

#include "base/text.h"
#include "diff/evidence/witnesses.h"

namespace binsmith::diff {
namespace {

constexpr size_t longest_word = 200;
constexpr size_t longest_label = 80;

struct Sighting {
  const Scope& scope;
  Both<Bytes> values;
  Bytes before;
};

// Months are known by their first letters, in the languages that tests of reproducibility switch between.
std::string any_stamp() {
  const auto with_parts = [](std::string_view pattern) {
    return fmt::format(
        fmt::runtime(pattern), fmt::arg("y", R"((?:19|20)\d\d)"), fmt::arg("n", "(?:1[012]|0?[1-9])"),
        fmt::arg("d", R"((?:[12]\d|3[01]|0?[1-9]))"), fmt::arg("s", R"((?:\\?-|[/._]))"),
        fmt::arg(
            "m",
            R"((?i:jaa?n|gen|ene|[fv][e\xc3]|m[a\xc3]|mrt|mei|a[pbv]r|ju|giu|lug|a[uog]|se[pt]|o[cktu]t|nov|d[ei\xc3]))"
            R"([a-zA-Z\x80-\xff]{0,9}\.?)"),
        fmt::arg("w", R"((?:[A-Za-z\x80-\xff]{1,12}\.?,? +)?)"),
        fmt::arg("t", R"([0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?)"),
        fmt::arg("z", R"((?: ?(?:Z|[A-Z]{1,4}T|UTC|MSK)\b)?(?: ?[-+]\d\d?(?::?\d\d)?\b)?)"),
        fmt::arg("j", R"((?:T|[ _,@-]{1,3}|,? at ))"));
  };
  const std::string date = with_parts(
      R"((?:{y}{s}(?:{n}|{m}){s}{d}|{d}{s}(?:{d}|{m}){s}{y}|\d\d/\d\d/\d\d|\d\d-{m}-\d\d|{y}\xe5\xb9\xb4 ?{n}\xe6\x9c\x88 ?{d}\xe6\x97\xa5)"
      R"(|{w}{m} +{d}(?:st|nd|rd|th)?,? (?:{t}{z} )?{y}|{w}{d}(?:\.|st|nd|rd|th)? (?:de |of )?{m},? (?:de |{t}{z} )?{y}|{m},? {y}))");
  return fmt::format(R"(\b(?:{0}{1}|{2}(?:{3}{0})?|{4}))", date, with_parts("(?:{j}{t}{z})?"),
                     with_parts(R"((?:{w}{m} +{d} {t}|[0-2]?\d:[0-5]\d:[0-6]\d(?:[.,]\d+)?(?: ?[AP]M\b)?){z})"),
                     with_parts("{j}"),
                     with_parts(R"({y}(?:0[1-9]|1[012])(?:[0-2]\d|3[01])(?:[T_.-]?[0-2]\d[0-5]\d(?:[0-6]\d)?Z?)?\b)"));
}

bool is_no_deadline(const Sighting& seen) {
  static const RE2 deadline(R"((?i)expir|until|valid|deadline|cutoff|\btrial|not_?(?:before|after)|schedul)",
                            RE2::Latin1);
  static const RE2 chosen_time(R"(\d?\d:\d\d:00)", RE2::Latin1);
  return !RE2::PartialMatch(seen.before, deadline) &&
         !seen.values.all([](Bytes value) { return RE2::FullMatch(value, chosen_time); });
}

bool is_count_of_seconds(const Sighting& seen) {
  const auto seconds = seen.values.map([](Bytes digits) { return parse_number(digits.substr(0, 10)).value_or(0); });
  return is_no_deadline(seen) && (could_be_build_times(seconds) || are_near(times_of_writing(seen.scope), seconds));
}

bool is_year_of_writing(const Sighting& seen) {
  const std::optional<Both<Stamp>> times = member_times(seen.scope);
  return times && std::ranges::all_of(sides, [&](Side side) {
           return utc_time((*times)[side].seconds()).starts_with(seen.values[side]);
         });
}

// Names that people choose are made of words, and so seldom switch between digits, capitals and small letters.
bool is_jumble(const Sighting& seen) {
  const auto switches = [](Bytes word) {
    const auto kind = [](char c) { return is_digit(c) ? 0 : c < 'a' ? 1 : 2; };
    size_t count = 0;
    for (size_t at = 1; at < word.size(); ++at) count += kind(word[at]) != kind(word[at - 1]) ? 1U : 0U;
    return count;
  };
  const auto [a, b] = seen.values;
  const bool is_hash = seen.values.all([](Bytes word) { return std::ranges::all_of(word, is_lower_hex); });
  return a.size() == b.size() && !is_hash && 2 * (common_prefix(a, b) + common_suffix(a, b)) < a.size() &&
         5 * (switches(a) + switches(b)) >= 4 * a.size();
}

// "sphinx==7.1.2" and "needs gcc 9" are a project's own choice.
bool is_no_requirement(const Sighting& seen) {
  static const RE2 demand(R"((?i)(?:[<>=~!]=|[<^~]|\s>)\s*$|requir|\bneeds?\b|depend|minimum|at least)", RE2::Latin1);
  return !RE2::PartialMatch(seen.before, demand);
}

// Not "checkout@v4", "pad@2" or "git@github", and not Java's "Object@1b6d3586".
bool is_login(const Sighting& seen) {
  static const RE2 other(R"(git@.*|.*@(?:v?\d.*|[[:xdigit:]]{6,}|latest|main|master|next|stable)\W?)", RE2::Latin1);
  return seen.values.all([](Bytes word) { return !RE2::FullMatch(word, other); });
}

bool is_no_mask(const Sighting& seen) {
  return seen.values.all([](Bytes word) { return !word.ends_with("00000") && !word.ends_with("fffff"); });
}

bool have_one_length(const Sighting& seen) { return seen.values.a.size() == seen.values.b.size(); }

struct Shape {
  Shape(Cause what, const std::string& value_pattern, const std::string& label_pattern = "",
        bool (*test)(const Sighting&) = nullptr)
      : cause(what),
        value(value_pattern),
        label(label_pattern.empty() ? "" : "(?i:" + label_pattern + ")$"),
        holds(test) {}

  // Most comparisons try few of the patterns, so each is compiled on first use.
  class Pattern {
   public:
    explicit Pattern(std::string text) : text_(std::move(text)) {}
    bool empty() const { return text_.empty(); }
    const RE2& operator*() const {
      std::call_once(once_, [&] { compiled_.emplace(text_, RE2::Latin1); });
      return *compiled_;  // NOLINT(bugprone-unchecked-optional-access)
    }

   private:
    std::string text_;
    mutable std::once_flag once_;
    mutable std::optional<RE2> compiled_;
  };

  Cause cause;
  Pattern value;
  Pattern label;  // What must stand just before it.
  bool (*holds)(const Sighting&);
  std::vector<Bytes> signs;  // If there are any, one stands in each match or in its label, in small letters.
};

std::deque<Shape> make_shapes() {
  const std::string is = R"(["']?\s*[:=>,(]?\s*["']?)";
  const std::string made = R"((?:buil[dt]|compiled?|configured?|generated|created|packaged|produced))";
  const std::string year = R"(\b(?:19[7-9]|20[0-4])\d\b)";
  const std::string name = R"([\w][\w.-]*)";
  std::deque<Shape> shapes;
  const auto add = [&](const auto&... parts) -> Shape& { return shapes.emplace_back(parts...); };
  const std::vector<Bytes> of_making = {"buil", "compile", "configure", "generat", "created", "packaged", "produced"};

  add(Cause::embedded_timestamp, any_stamp(), "", is_no_deadline).signs = {
      "19", "20", ":0", ":1", ":2", ":3", ":4", ":5", "/0", "/1", "/2", "/3", "/4", "/5", "/6",
      "/7", "/8", "/9", "-j", "-g", "-e", "-f", "-v", "-m", "-a", "-l", "-s", "-o", "-n", "-d"};
  add(Cause::embedded_timestamp, R"(\b[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?)", "", is_count_of_seconds);
  add(Cause::embedded_timestamp, year,
      R"((?:copyright|\(c\)|\\\(co|\xa9|&copy;|&#169;|year|)" + made +
          R"().{0,60}|(?:19|20)\d\d ?(?:\\?-|\xe2\x80\x93) ?)");
  add(Cause::embedded_timestamp, year, "", is_year_of_writing);
  add(Cause::embedded_timestamp, R"(\d+(?:\.\d+)? ?(?:[mnu]?s|secs?|seconds)\b)",
      R"(\b(?:took|elapsed|(?:passed|finished|done|tests?|)" + made + R"() in|(?:build|total|running) time)\W*)");

  add(Cause::embedded_timestamp, R"(\b[12]\d{4}\b)",
      R"(^[\w-]+:[!*]+:)");  // The day on which /etc/shadow got an account.

  add(Cause::toolchain_version, R"(\d+(?:\.\d+)+[\w.+~-]*(?: \([\w -]+\))?)",
      made +
          R"([ -](?:\w+ )?(?:by|with|using)\b.{0,50}|\b(?:gcc|g\+\+|clang|llvm|rustc|javac|jdk|cython|doxygen|sphinx|docutils|compiler|generator|Pod::\w+)\b\D{0,24})",
      is_no_requirement);

  add(Cause::build_host, R"(\bLinux [\w.-]+ \d\.\d+\.\d+[^"'\n]*)").signs = {"linux"};
  add(Cause::build_host,
      R"(\b[2-9]\.\d+\.\d+[-+][\w.+-]*(?:amd64|arm64|x86_64|aarch64|generic|cloud|aws|azure|gcp|el\d|fc\d|arch\d|lts|WSL2)[\w.+-]*)",
      "", is_no_requirement);
  add(Cause::build_host, R"(\b[2-9]\.\d+\.\d+[\w.+-]*)",
      R"((?:linux|kernel|uname|os[ ._-]?(?:version|release))\W{1,4}|linux-gnu)", is_no_requirement);
  add(Cause::build_host, name + "@" + name, R"((?:)" + made + R"(|\bbuilder|linux version).{0,60})").signs = {"@"};
  add(Cause::build_host, R"([\w.-]+@[\w-]+(?:[^\w.-]|$))", "", is_login).signs = {"@"};
  add(Cause::build_host, name + "(?:@" + name + ")?",
      made +
          R"((?:[ _.-]?(?:user|host|machine|node|system)[ _.-]?(?:name)?|[ _-](?:by|on)|\b.{0,60}\b(?:on|by) (?:host|machine|user)| by \S+ on|\b.{0,50}\d\W{0,2}(?:[A-Z]{3,4} )?(?:by|on))_*)" +
          is)
      .signs = of_making;
  add(Cause::build_host, R"(\d+)",
      R"((?:\s-j|--jobs|\bparallel|nproc|n(?:um)?_?(?:cpus?|cores|processors)|(?:cpu|core|processor)s?_?count))" + is);

  add(Cause::vcs_stamp, R"([0-9a-f]{7,40}(?:-dirty)?\b)", R"((?:commit|\bgit|revision|\bvcs|\bscm)[\w .-]{0,16})" + is)
      .signs = {"commit", "git", "revision", "vcs", "scm"};
  add(Cause::vcs_stamp, R"(\b\d+-g[0-9a-f]{7,}(?:-dirty)?\b)").signs = {"-g"};
  add(Cause::vcs_stamp, R"(\.dev\d+\+g[0-9a-f]{7,}(?:\.d\d{8})?\b)").signs = {"+g"};  // setuptools-scm's

  add(Cause::random_seed, R"([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})");
  add(Cause::random_seed, R"(\b0x0*(?:5[56]|7[ef]|ff)[[:xdigit:]]{10}\b)", "", is_no_mask).signs = {"0x"};
  add(Cause::random_seed, R"([0-9a-f]{6,8}\b)", R"((?-i:\b[A-Z][\w$]*;?@))").signs = {"@"};  // Java's hash of an object
  add(Cause::random_seed, R"([\w+/-]{8,})",
      R"((?:seed|nonce|salt|random|uuid|guid|boundary|build.?id|unique.?id)\w*)" + is, have_one_length)
      .signs = {"seed", "nonce", "salt", "random", "id", "boundary"};
  add(Cause::random_seed, R"(\d{2,7}\b)", R"((?:\bpid|process id))" + is + R"(|te?mp\w*[._-])");
  add(Cause::random_seed, R"(\b(?:te?mp[._-]?\w{6,10}|cc[[:alnum:]]{6})\b)", "", [](const Sighting& seen) {
    return have_one_length(seen) && !seen.values.all([](Bytes word) {
      return lower_case(word) == word && std::ranges::none_of(word, is_digit);
    });
  });
  add(Cause::random_seed, R"([[:alnum:]]{6,16})", R"(\w[._-])", is_jumble);
  return shapes;
}

// The match that covers the difference, or ends at it.
std::optional<Bytes> match_at(const RE2& pattern, const Divergence& place, Side side) {
  const size_t at = place.at[side];
  const Bytes text = place.texts[side].substr(0, at + longest_word);
  re2::StringPiece match;
  for (size_t from = at - std::min(place.shared, longest_word);
       pattern.Match(text, from, text.size(), RE2::UNANCHORED, &match, 1) && match.data() <= text.data() + at;
       from = static_cast<size_t>(match.end() - text.data())) {
    if (match.end() >= text.data() + at) return Bytes(match.data(), match.size());
  }
  return std::nullopt;
}

// Compiling the patterns takes longer than comparing a small package. Most need one of a few words in sight.
bool is_worth_trying(const Shape& shape, Bytes surroundings) {
  return shape.signs.empty() ||
         std::ranges::any_of(shape.signs, [&](Bytes sign) { return contains(surroundings, sign); });
}

}  // namespace

std::optional<Rewriting> changed_word(const Scope& scope, const Divergence& place) {
  static const std::deque<Shape> shapes = make_shapes();
  const size_t reach = longest_word + longest_label;
  const std::string surroundings =
      lower_case(place.texts.a.substr(0, place.at.a + longest_word).substr(place.at.a - std::min(place.at.a, reach)));
  for (const Shape& shape : shapes) {
    if (!is_worth_trying(shape, surroundings)) continue;
    const std::optional<Bytes> a = match_at(*shape.value, place, Side::a);
    const std::optional<Bytes> b = a ? match_at(*shape.value, place, Side::b) : std::nullopt;
    if (!a || !b || !place.is_within({*a, *b})) continue;
    const auto start = static_cast<size_t>(a->data() - place.texts.a.data());
    const Sighting seen{scope, {*a, *b}, place.texts.a.substr(0, start).substr(start - std::min(start, longest_label))};
    if ((shape.label.empty() || RE2::PartialMatch(seen.before, *shape.label)) &&
        (shape.holds == nullptr || shape.holds(seen)))
      return Rewriting{shape.cause, seen.values};
  }
  return std::nullopt;
}

Both<int64_t> times_of_writing(const Scope& scope) {
  const std::optional<Both<Stamp>> recorded = member_times(scope);
  return for_both([&](Side side) {
    struct stat input{};
    if (recorded) return (*recorded)[side].seconds();
    return stat(scope.job->inputs[side].c_str(), &input) == 0 ? int64_t{input.st_mtime} : 0;
  });
}

bool are_near(Both<int64_t> written, Both<uint64_t> seconds) {
  return std::ranges::all_of(sides, [&](Side side) {
    return written[side] > 10 * 365 * seconds_in_day && seconds[side] <= UINT32_MAX &&
           std::abs(written[side] - static_cast<int64_t>(seconds[side])) <= 2 * seconds_in_day;
  });
}

bool could_be_build_times(Both<uint64_t> seconds) {
  constexpr uint64_t year = 365 * seconds_in_day;
  const auto [earlier, later] = std::minmax(seconds.a, seconds.b);
  return earlier > 40 * year && later < static_cast<uint64_t>(std::time(nullptr)) + 2 * year &&
         later - earlier < 3 * year && (earlier % 1'000'000 != 0 || later % 1'000'000 != 0);
}

}  // namespace binsmith::diff
