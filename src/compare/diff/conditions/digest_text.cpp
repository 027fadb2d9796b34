#include "diff/conditions/digest_text.h"

#include <algorithm>
#include <array>

#include "base/digest.h"
#include "base/text.h"

namespace binsmith::diff {
namespace {

using Alphabet = std::array<bool, 256>;

constexpr Alphabet alphabet_of(std::string_view characters) {
  Alphabet alphabet{};
  for (const char c : characters) alphabet.at(static_cast<uint8_t>(c)) = true;
  return alphabet;
}

constexpr Alphabet hex_alphabet = alphabet_of("0123456789abcdefABCDEF");
constexpr Alphabet base64 = alphabet_of("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/-_");

// A run of `least` characters cannot lie between two probes that are as far apart, so most bytes are never looked at.
template <typename Visit>
void for_each_run(Bytes text, const Alphabet& alphabet, size_t least, Visit visit) {
  const auto fits = [&](size_t at) { return alphabet[static_cast<uint8_t>(text[at])]; };
  for (size_t end = least - 1; end < text.size(); end += least) {
    if (!fits(end)) continue;
    size_t start = end;
    while (start > 0 && fits(start - 1)) --start;
    while (end < text.size() && fits(end)) ++end;
    if (end - start >= least) visit(text.substr(start, end - start));
  }
}

std::string_view algorithm_of(size_t bytes) {
  switch (bytes) {
    case 16: return "md5";
    case 20: return "sha1";
    case 28: return "sha224";
    case 32: return "sha256";
    case 48: return "sha384";
    case 64: return "sha512";
    default: return "";
  }
}

// The part of a run that is marked as a digest, as in "sha384-…", "sha256=…" or "…=". Empty if none is.
Bytes marked_base64(Bytes text, Bytes run) {
  if (run.starts_with("sha") && is_digit(run[3])) return cut(run, '-').second;
  const auto start = static_cast<size_t>(run.data() - text.data());
  const size_t label = std::min<size_t>(start, 7);
  return text.substr(start + run.size()).starts_with('=') || text.substr(start - label, label).starts_with("sha") ? run
                                                                                                                  : "";
}

}  // namespace

std::vector<SpelledDigest> find_digests(Bytes text) {
  constexpr size_t md5_in_base64 = 22;
  constexpr size_t md5_in_hex = 32;
  std::vector<SpelledDigest> digests;
  for_each_run(text, base64, md5_in_base64, [&](Bytes run) {
    const size_t known = digests.size();
    for_each_run(run, hex_alphabet, md5_in_hex, [&](Bytes digits) {
      const std::string_view algorithm = algorithm_of(digits.size() / 2);
      if (!algorithm.empty()) digests.push_back({digits, algorithm, lower_case(digits)});
    });
    const Bytes marked = marked_base64(text, run);
    const std::string_view algorithm = algorithm_of(marked.size() * 3 / 4);
    if (digests.size() > known || algorithm.empty()) return;
    if (const auto bytes = from_base64url(replace_all(replace_all(marked, "+", "-"), "/", "_")))
      digests.push_back({marked, algorithm, to_hex(*bytes)});
  });
  return digests;
}

}  // namespace binsmith::diff
