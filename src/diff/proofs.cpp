#include "diff/proofs.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"
#include "cuda/nvcc_names.h"

namespace binsmith::diff {
namespace {

// A date with a time to the second, as ISO 8601, date(1), RFC 2822 or `__DATE__ " " __TIME__` spell it.
const RE2& timestamp_pattern() {
  static const RE2 pattern(
      fmt::format(
          R"(\b({y}[-/](?:(?:0[1-9]|1[0-2])[-/](?:0[1-9]|[12]\d)|(?:0[13-9]|1[0-2])[-/]30|(?:0[13578]|1[02])[-/]31)[T _]{t}(?:\.\d+)?(?:Z| ?{z})?)"
          R"(|(?:{w} )?{m} {d} {t}(?: {z})? {y})"
          R"(|(?:{w},? )?{d} {m} {y} {t}(?: [AP]M)?(?: {z})?)"
          R"(|{m} {d} {y}(?:,| at)? {t})\b)",
          fmt::arg("y", R"((?:19|20)\d\d)"), fmt::arg("m", "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"),
          fmt::arg("d", R"((?:[12]\d|3[01]|[ 0]?[1-9]))"), fmt::arg("w", "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"),
          fmt::arg("t", R"((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)"),
          fmt::arg("z", R"((?:UTC|[A-Z]{2,3}T|[-+]\d\d:?\d\d))")),
      RE2::Latin1);
  return pattern;
}

bool is_condition(Bytes words) {
  static const RE2 condition(R"((?i)expir|until|valid|deadline|cutoff|\b(?:where|if|when|unless|before|after|since)\b)",
                             RE2::Latin1);
  return RE2::PartialMatch(words, condition);
}

// A licence's expiry and a row of data are valid times too. So the words right before it must say that something was
// made then, or the time must be all of a comment; and nothing near it may make it a condition.
bool says_when_made(Bytes before, Bytes after) {
  static const RE2 making(
      R"((?i)(?:^|[^a-z0-9_]|auto)(?:generated|built|compiled|created|produced|packaged))"
      R"((?: (?:automatically|by|with|using|from|for)(?: [\w./+@()-]+){0,5},?)?(?: (?:on|at))?["']?:?\s*["']?$)"
      R"(|(?:buil[dt]|compile|compilation|generated|generation|creation)[ _.-]?(?:date|time|datetime|timestamp|stamp|at|on))"
      R"(_*["']?\s*[:=]?\s*["']?$)",
      RE2::Latin1);
  static const RE2 comment_start(R"(\s*(?:#+|//+|/\*+|<!--)\s*)", RE2::Latin1);
  constexpr size_t near = 120;
  const Bytes words = before.substr(before.size() - std::min(before.size(), near));
  if (RE2::FullMatch(before, comment_start)) return trim(after, "*/-> \t\r\n").empty();
  return RE2::PartialMatch(words, making) && !is_condition(words) && !is_condition(after.substr(0, near));
}

std::optional<Proof> prove_timestamps(Both<Bytes> lines) {
  const Both<Bytes> whole = lines;
  std::optional<Proof> proof;
  while (!lines.same()) {
    Both<re2::StringPiece> found;
    for (const Side side : sides) {
      if (!contains(lines[side], ":") || !RE2::PartialMatch(lines[side], timestamp_pattern(), &found[side]))
        return std::nullopt;
    }
    const Both<Bytes> times = found.map([](re2::StringPiece time) { return Bytes(time.data(), time.size()); });
    if (Bytes(lines.a.begin(), times.a.begin()) != Bytes(lines.b.begin(), times.b.begin())) return std::nullopt;
    for (const Side side : sides) lines[side] = Bytes(times[side].end(), lines[side].end());
    if (times.same()) continue;
    if (!says_when_made({whole.a.begin(), times.a.begin()}, lines.a)) return std::nullopt;
    if (!proof) proof = {Cause::embedded_timestamp, {std::string(times.a), std::string(times.b)}};
  }
  return proof;
}

// /build/one does not start /build/one-more.
bool starts_with_path(Bytes text, std::string_view path) {
  if (!text.starts_with(path)) return false;
  const char next = text.size() > path.size() ? text[path.size()] : '/';
  return !is_letter(next) && !is_digit(next) && next != '_' && next != '-';
}

// Rewrites A's build paths as B's.
std::vector<Proof> rewrite_build_paths(const Scope& scope, std::string& a, Bytes b) {
  std::vector<Proof> proofs;
  for (const Both<std::string>& path : scope.build_paths) {
    if (!contains(a, path.a) || !contains(b, path.b)) continue;
    a = replace_all(a, path.a, path.b);
    proofs.push_back({Cause::build_path, path});
  }
  return proofs;
}

// Whether only the folders before one source file's name differ, as in __FILE__.
bool differ_before_source_name(Both<Bytes> strings) {
  static const RE2 source(
      R"(.+\.(?:[chyl]|cc|hh|[ch](?:pp|xx|\+\+)|in[lc]|[it]pp|tcc|cuh?|rs|[fF](?:90|95|03)?|S|pyx))", RE2::Latin1);
  // Not a format, nor an address on a network.
  const auto is_plain_path = [](Bytes path) {
    return !contains(path, "%") && !path.starts_with("//") &&
           !contains(trim(cut(folder_of(path), '/').first, "."), ".");
  };
  constexpr std::string_view separators = " \t\n:;,'\"()[]<>=";
  const size_t head = common_prefix(strings.a, strings.b);
  const size_t start = strings.a.substr(0, head).find_last_of(separators) + 1;
  const auto paths =
      strings.map([&](Bytes text) { return text.substr(start, text.find_first_of(separators, start) - start); });
  return strings.a.substr(start + paths.a.size()) == strings.b.substr(start + paths.b.size()) &&
         paths.map(base_name).same() && paths.all(is_plain_path) && RE2::FullMatch(base_name(paths.a), source);
}

constexpr const char* date_macro =
    R"((?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) (?: [1-9]|[12]\d|3[01]) (?:19|20)\d\d\b)";
constexpr const char* time_macro = R"(\b(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\b)";

// With __DATE__, a __TIME__ right beside it, and any date that has a time to the second replaced.
std::string without_build_times(Bytes text) {
  static const RE2 macros(fmt::format(R"({1}(\D{{1,8}}){0}|{0}(?:(\D{{1,8}}){1})?)", date_macro, time_macro),
                          RE2::Latin1);
  std::string plain(text);
  if (is_condition(text)) return plain;
  RE2::GlobalReplace(&plain, timestamp_pattern(), Bytes("\0", 1));
  RE2::GlobalReplace(&plain, macros, Bytes("\0<\\1\0\\2\0>", 9));
  return plain;
}

bool prove_string(const Scope& scope, Both<Bytes> strings, std::vector<Proof>& proofs) {
  const Both<std::string> original{std::string(strings.a), std::string(strings.b)};
  if (const std::vector<Proof> paths = prove_build_paths(scope, strings);
      !paths.empty() || differ_before_source_name(strings)) {
    proofs.push_back(paths.empty() ? Proof{Cause::build_path, original} : paths.front());
    return true;
  }
  using Normaliser = std::pair<Cause, std::string (*)(Bytes)>;
  constexpr auto normalisers = std::to_array<Normaliser>({{Cause::nvcc_temp_name, cuda::without_temp_names},
                                                          {Cause::nvcc_random_name, cuda::without_random_names},
                                                          {Cause::embedded_timestamp, without_build_times}});
  for (const auto& [cause, normalise] : normalisers) {
    if (!strings.map(normalise).same()) continue;
    proofs.push_back({cause, original});
    return true;
  }
  return false;
}

}  // namespace

bool could_be_build_path(std::string_view path) {
  constexpr std::array installed = {"bin",  "boot", "dev",  "etc", "lib", "lib32", "lib64", "opt",
                                    "proc", "run",  "sbin", "srv", "sys", "usr",   "var"};
  const std::vector<std::string_view> folders = split(path, "/");
  if (!path.starts_with('/') || folders.size() < 2 || contains(path, "..")) return false;
  return std::ranges::find(installed, folders[0]) == installed.end() ||
         std::ranges::any_of(std::array{"build", "bld", "/src/", "/tmp/", "/workspace/"},
                             [&](const char* sign) { return contains(path, sign); });
}

std::vector<Proof> prove_build_paths(const Scope& scope, Both<Bytes> texts) {
  // Walks both from one difference to the next, so that a large file is neither copied nor searched.
  std::vector<Proof> proofs;
  while (!texts.same()) {
    const size_t same = common_prefix(texts.a, texts.b);
    const auto stands_here = [&](const Both<std::string>& path) {
      const size_t shared = common_prefix(path.a, path.b);
      return shared <= same && starts_with_path(texts.a.substr(same - shared), path.a) &&
             starts_with_path(texts.b.substr(same - shared), path.b);
    };
    const auto path = std::ranges::find_if(scope.build_paths, stands_here);
    if (path == scope.build_paths.end()) return {};
    for (const Side side : sides)
      texts[side].remove_prefix(same - common_prefix(path->a, path->b) + (*path)[side].size());
    if (proofs.empty()) proofs.push_back({Cause::build_path, *path});
  }
  return proofs;
}

std::vector<Proof> prove_line(const Scope& scope, Both<Bytes> lines) {
  if (scope.is_literal) return {};
  std::vector<Proof> proofs = prove_build_paths(scope, lines);
  if (!proofs.empty() || !contains(lines.a, ":")) return proofs;
  std::string rewritten(lines.a);
  proofs = rewrite_build_paths(scope, rewritten, lines.b);
  std::optional<Proof> time = prove_timestamps({rewritten, lines.b});
  if (!time) return {};
  proofs.push_back(std::move(*time));
  return proofs;
}

bool has_form_of_date(Bytes text) {
  static const RE2 date(date_macro, RE2::Latin1);
  return text.size() == 11 && RE2::FullMatch(text, date);
}

bool has_form_of_time(Bytes text) {
  static const RE2 time(time_macro, RE2::Latin1);
  return text.size() == 8 && RE2::FullMatch(text, time);
}

std::vector<Proof> prove_strings(const Scope& scope, Both<Bytes> bytes, Bytes compile_time) {
  constexpr size_t most_padding = 64;
  std::vector<Proof> proofs;
  while (!bytes.same()) {
    const size_t start = bytes.a.substr(0, common_prefix(bytes.a, bytes.b)).rfind('\0') + 1;
    const Both<Bytes> strings = bytes.map([&](Bytes side) { return until_nul(side.substr(start)); });
    if (strings.same()) return {};
    if (strings.a == compile_time && strings.all(has_form_of_time)) {
      proofs.push_back({Cause::embedded_timestamp, {std::string(strings.a), std::string(strings.b)}});
    } else if (!prove_string(scope, strings, proofs)) {
      return {};
    }
    Both<size_t> zeros{};
    for (const Side side : sides) {
      bytes[side].remove_prefix(start + strings[side].size());
      zeros[side] = std::min(bytes[side].find_first_not_of('\0'), bytes[side].size());
    }
    // After a string of another length, what follows is aligned anew, or its array has more or less room to spare.
    if (strings.a.size() == strings.b.size()) continue;
    if (std::max(zeros.a, zeros.b) > most_padding && zeros.a + strings.a.size() != zeros.b + strings.b.size())
      return {};
    for (const Side side : sides) bytes[side].remove_prefix(zeros[side]);
  }
  return proofs;
}

bool add_proofs(const std::vector<Proof>& proofs, Difference& out) {
  for (const auto& [cause, values] : proofs) {
    if (std::ranges::find(out.findings, cause, &Finding::cause) != out.findings.end()) continue;
    out.add(cause, change_text({values.a, values.b}));
  }
  return !proofs.empty();
}

std::string change_text(Both<std::string_view> values) {
  constexpr size_t short_value = 48;
  constexpr size_t context = 16;
  constexpr size_t longest = 160;
  const auto is_word = [](char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; };

  // Cut between words, so that a number or a character is shown whole.
  size_t head = 0;
  size_t tail = 0;
  if (std::max(values.a.size(), values.b.size()) > short_value) {
    head = common_prefix(values.a, values.b);
    tail = common_suffix(values.a.substr(head), values.b.substr(head));
    head -= std::min(head, context);
    tail -= std::min(tail, context / 2);
    for (size_t step = 0; step < context && head > 0 && is_word(values.a[head - 1]); ++step) --head;
    for (size_t step = 0; step < context && tail > 0 && is_word(values.a[values.a.size() - tail]); ++step) --tail;
    if (head < context) head = 0;
    if (tail < 4) tail = 0;
  }
  const auto shown = values.map([&](std::string_view value) {
    if (value.empty()) return std::string("(none)");
    const std::string middle = elide_end(value.substr(head, value.size() - head - tail), longest);
    return fmt::format("{}{}{}", head > 0 ? "…" : "", middle, tail > 0 && !middle.ends_with("…") ? "…" : "");
  });
  return fmt::format("{} → {}", shown.a, shown.b);
}

}  // namespace binsmith::diff
