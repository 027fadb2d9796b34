#include "diff/suspects/values.h"

#include "base/text.h"
#include "diff/suspects/order.h"
#include "diff/suspects/paths.h"
#include "diff/suspects/words.h"

namespace binsmith::diff {
namespace {

std::optional<Rewriting> changed_line_ending(const Divergence& place) {
  const Both<Bytes> rest{place.texts.a.substr(place.at.a), place.texts.b.substr(place.at.b)};
  const auto endings = rest.map([](Bytes text) { return text.substr(0, text.starts_with("\r\n") ? 2 : 1); });
  if (!endings.all([](Bytes ending) { return ending.ends_with('\n'); })) return std::nullopt;
  return Rewriting{Cause::line_endings, endings};
}

}  // namespace

std::optional<Guess> guess_value(const Scope& scope, Both<Bytes> texts) {
  if (scope.is_record) return std::nullopt;
  // A path may hold a date or a random name, so it goes first.
  const std::vector<Guess> guesses = prove(texts, [&](const Divergence& place) {
    std::optional<Rewriting> rewriting = changed_folder(scope.build_paths, place);
    if (!rewriting) rewriting = changed_line_ending(place);
    if (!rewriting) rewriting = changed_path(place);
    return rewriting ? rewriting : changed_word(scope, place);
  });
  if (!guesses.empty()) {
    Guess guess = *std::ranges::min_element(guesses, {}, &Guess::cause);
    if (is_in_a_prefix_map(guess, texts.a)) guess.producer = Producer::record_of_flags;
    return guess;
  }
  return is_reordered_list(texts) ? std::optional(Guess{Cause::unsorted}) : std::nullopt;
}

std::optional<Guess> guess_labelled(const Scope& scope, std::string_view label, Both<Bytes> values) {
  if (is_reordered_list(values)) return Guess{Cause::unsorted};
  const auto texts = values.map([&](Bytes value) { return fmt::format("{}: {}", label, value); });
  return guess_value(scope, {texts.a, texts.b});
}

bool is_in_a_prefix_map(const Proof& value, Bytes text) {
  return value.cause == Cause::build_path && text.substr(0, text.find(value.values.a)).ends_with("-ffile-prefix-map=");
}

bool follow_umasks(Both<std::string_view> modes) {
  const auto bits = modes.map([](std::string_view mode) { return parse_number(mode, 8).value_or(0); });
  return (bits.a ^ bits.b) == 0020 && bits.all([](uint64_t mode) { return (mode & 0646) == 0644; });
}

}  // namespace binsmith::diff
