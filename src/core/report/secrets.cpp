// Searching a report for a secret's bytes finds too little. On its way there, it's/a+key may be quoted for a shell as
// 'it'\''s/a+key', encoded in a URL as it%27s%2Fa%2Bkey, cut to it's/a… by a log, or split at its slash as a path.
//
// So both the secret and the text are folded first: escapes are undone, and quotes, backslashes and white space are
// dropped. Then every four characters of the text are looked up among those of the secrets, and a hit is grown both
// ways. What it grows to is hidden if it is the whole secret, a piece that a cut explains, or a piece too random to be
// there by chance.
#include "report/secrets.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/digest.h"
#include "base/text.h"
#include "report/secret_names.h"
#include "report/secret_places.h"

namespace binsmith::report {
namespace {

using Text = std::string_view;

constexpr Text ellipsis = "…";
constexpr size_t seed_size = 4;
constexpr size_t shortest_secret = 6;  // A shorter one is hidden only where its place gives it away.
constexpr size_t longest_secret = 8 * KiB;
constexpr size_t most_bytes = MiB;

struct Folded {
  std::string text;
  std::vector<std::pair<size_t, size_t>> sources;  // Where each character starts and ends in the original.
};

constexpr Text dropped = " \t\r\n'\"\\$";

bool is_dropped(char c) { return static_cast<uint8_t>(c) < ' ' || std::ranges::find(dropped, c) != dropped.end(); }
bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

// The character that starts `text`, and the size of its spelling: "%2F", "\x2f", "\057", "\u002f", "\n" or itself.
std::pair<char, size_t> unescaped(Text text) {
  const auto number = [&](size_t start, size_t size, int base) -> std::pair<char, size_t> {
    const auto code = text.size() >= start + size ? parse_number(text.substr(start, size), base) : std::nullopt;
    return code && *code <= UINT8_MAX ? std::pair(static_cast<char>(*code), start + size)
                                      : std::pair(text[0], size_t{1});
  };
  if (text[0] == '%') return number(1, 2, 16);
  if (text[0] != '\\' || text.size() == 1) return {text[0], 1};
  if (text[1] == 'x' || text[1] == 'u') return number(2, text[1] == 'x' ? 2 : 4, 16);
  return contains("nrt", text.substr(1, 1)) ? std::pair('\n', size_t{2}) : number(1, 3, 8);
}

Folded fold(Text text) {
  Folded folded;
  folded.sources.reserve(text.size());
  for (size_t at = 0; at < text.size();) {
    const auto [c, size] = unescaped(text.substr(at));
    if (!is_dropped(c)) {
      folded.text += c;
      folded.sources.emplace_back(at, at + size);
    }
    at += size;
  }
  return folded;
}

uint32_t seed_at(Text text, size_t at) {
  uint32_t seed = 0;
  std::memcpy(&seed, text.data() + at, seed_size);
  return seed;
}

size_t bucket_of(uint32_t seed) { return seed * 2654435761U >> 16U; }

std::string with_labels(Text text, const std::vector<Secrets::Span>& spans) {
  std::string out;
  size_t done = 0;
  for (const Secrets::Span& span : spans) {
    if (span.start >= done) out.append(text.substr(done, span.start - done)).append(span.label);
    done = std::max(done, span.end);
  }
  return out.append(text.substr(done));
}

std::vector<Secrets::Span> placed_in(Text text) {
  std::vector<Secrets::Span> spans;
  for (const SecretPlace& place : secret_places(text)) {
    const auto start = static_cast<size_t>(place.value.data() - text.data());
    spans.push_back(
        {start, start + place.value.size() - (place.value.ends_with(ellipsis) ? ellipsis.size() : 0), redacted});
  }
  return spans;
}

}  // namespace

Secrets::Secrets() {
  for (char** entry = environ; *entry != nullptr; ++entry) learn_variable(*entry);
}

void Secrets::learn(Text value, Text name) {
  const bool is_cut = value.ends_with(ellipsis) || value.size() > longest_secret;
  value = value.substr(0, std::min(longest_secret, value.size() - (value.ends_with(ellipsis) ? ellipsis.size() : 0)));
  if (value.size() < shortest_secret) return;
  const std::string label = is_in_capitals(name) ? "$" + std::string(name) : std::string(redacted);
  const auto add_piece = [&](Text piece) {
    const Secret like{{}, label, is_wordy(piece) && piece.size() < 12, is_cut && piece.end() == value.end()};
    add(fold(piece).text, like);
    // What looks like an escape in it may be escaped in turn.
    std::string verbatim(piece);
    std::erase_if(verbatim, is_dropped);
    add(std::move(verbatim), like);
  };
  add_piece(value);
  // Its lines are shown apart, and a shell may split it into words.
  for (const Text line : split(value, "\r\n")) {
    if (line.size() >= seed_size && !line.starts_with("-----")) add_piece(line);
    for (const Text word : split(line, " \t")) {
      if (word.size() >= shortest_secret && !is_wordy(trim(word, "\"':,-"))) add_piece(word);
    }
  }
}

void Secrets::add(std::string folded, const Secret& like) {
  if (folded.size() < seed_size || bytes_ + folded.size() > most_bytes) return;
  const auto [known, is_new] = by_text_.try_emplace(folded, secrets_.size());
  if (!is_new) {
    if (secrets_[known->second].label == redacted) secrets_[known->second].label = like.label;
    return;
  }
  // A seed that many secrets share would make the search quadratic. Their other seeds find them.
  constexpr size_t most_alike = 32;
  for (size_t at = 0; at + seed_size <= folded.size(); ++at) {
    std::vector<Seed>& alike = seeds_[seed_at(folded, at)];
    if (alike.size() < most_alike) alike.push_back({static_cast<uint32_t>(secrets_.size()), static_cast<uint32_t>(at)});
    may_be_seed_.set(bucket_of(seed_at(folded, at)));
  }
  bytes_ += folded.size();
  secrets_.push_back({std::move(folded), like.label, like.is_wordy, like.is_cut});
}

void Secrets::learn_variable(Text entry) {
  // Every process inherits nearly all of them.
  constexpr size_t most_seen = 100'000;
  if (seen_variables_.size() == most_seen) seen_variables_.clear();
  if (!seen_variables_.insert(fast_hash(entry)).second) return;
  const auto [name, value] = cut(entry, '=');
  is_secret(secrecy_of(name), value) ? learn(value, name) : learn_text(value);
}

void Secrets::learn_environment(Text block) {
  for (const Text entry : split(block, Text("\0", 1))) learn_variable(entry);
}

void Secrets::learn_command(std::span<const std::string> arguments) {
  // In quotes, a value is known to its end, whatever it holds.
  std::string line;
  for (const std::string& word : arguments) {
    const bool needs_quotes =
        std::ranges::any_of(word, [](char c) { return is_dropped(c) || contains(";&,|", {&c, 1}); });
    line += needs_quotes ? "'" + replace_all(replace_all(word, "'", R"('\'')"), "\n", "\\n") + "'" : word;
    line += ' ';
    if (needs_quotes && contains(word, " ")) learn_text(word);
  }
  learn_text(line);
}

void Secrets::learn_text(Text text) {
  for (const SecretPlace& place : secret_places(text)) {
    // A script's token=name would make a secret of a common word.
    const bool is_setting = place.name.empty() || place.name.starts_with('-') || is_in_capitals(place.name) ||
                            names_a_password(place.name) || Text(place.name.end(), text.end()).starts_with("://");
    const bool is_cut = clamped(text, static_cast<size_t>(place.value.end() - text.begin())).starts_with(ellipsis);
    if (is_setting || !is_wordy(place.value))
      learn({place.value.data(), place.value.size() + (is_cut ? ellipsis.size() : 0)}, place.name);
  }
}

// Whether `size` characters of the secret from `offset` on, between these two texts, are more than chance.
bool Secrets::is_telling(const Secret& secret, size_t offset, size_t size, Text before, Text after) const {
  const bool starts_word = before.empty() || !is_alphanumeric(before.back());
  const Text left = before.substr(0, before.find_last_not_of(dropped) + 1);
  const Text right = clamped(after, after.find_first_not_of(dropped));
  const bool has_start = offset == 0 || left.ends_with(ellipsis) || left.ends_with("...");
  const bool has_end = offset + size == secret.folded.size() || right.starts_with(ellipsis) || right.starts_with("...");
  if (secret.is_wordy) {
    const bool ends_word = after.empty() || (!is_alphanumeric(after[0]) && after[0] != '/');
    return has_start && has_end && starts_word && ends_word && !spared_.contains(secret.folded);
  }
  constexpr size_t beyond_chance = 20;
  return size == secret.folded.size() || (has_start && has_end && (starts_word || size >= shortest_secret)) ||
         size >= beyond_chance || looks_random(Text(secret.folded).substr(offset, size));
}

std::vector<Secrets::Span> Secrets::known_in(Text text) const {
  std::vector<Span> spans;
  if (secrets_.empty()) return spans;
  const Folded folded = fold(text);
  const Text all = folded.text;
  for (size_t at = 0, done = 0; at + seed_size <= all.size(); at = std::max(at + 1, done)) {
    const uint32_t seed = seed_at(all, at);
    const auto alike = may_be_seed_[bucket_of(seed)] ? seeds_.find(seed) : seeds_.end();
    if (alike == seeds_.end()) continue;
    const size_t free = done;
    size_t longest = 0;
    for (const auto [index, offset] : alike->second) {
      const Secret& secret = secrets_[index];
      const size_t back = common_suffix(all.substr(free, at - free), Text(secret.folded).substr(0, offset));
      const size_t size = back + common_prefix(all.substr(at), Text(secret.folded).substr(offset));
      Span span{folded.sources[at - back].first, folded.sources[at - back + size - 1].second, secret.label};
      if (size <= longest ||
          !is_telling(secret, offset - back, size, text.substr(0, span.start), text.substr(span.end)))
        continue;
      // The rest of one that was learned from a log's cut string.
      if (secret.is_cut && offset - back + size == secret.folded.size())
        span.end = std::min(text.find_first_of(" \t\n'\"@&", span.end), text.size());
      if (std::exchange(longest, size) == 0) spans.emplace_back();
      spans.back() = span;
      done = at - back + size;
    }
  }
  return spans;
}

std::string Secrets::hidden(Text text) const {
  const std::string labelled = with_labels(text, known_in(text));
  return with_labels(labelled, placed_in(labelled));
}

std::vector<Secrets::Span> Secrets::spans_in(Text text) const {
  std::vector<Span> spans = known_in(text);
  std::ranges::copy(placed_in(text), std::back_inserter(spans));
  return spans;
}

}  // namespace binsmith::report
