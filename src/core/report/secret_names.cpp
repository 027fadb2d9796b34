// A name is judged by its words and not by its letters: TOKENIZERS_PARALLELISM has no word "token", and in
// SSH_AUTH_SOCK the last word says that the value is only about one.
#include "report/secret_names.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <string>
#include <vector>

#include "base/text.h"

namespace binsmith::report {
namespace {

using Text = std::string_view;

// These also count at the end of a word, as in PGPASSWORD.
constexpr auto telling_ends = std::to_array<Text>({"password", "passwd", "passphrase", "secret", "token", "apikey",
                                                   "accesskey", "secretkey", "privatekey", "authkey", "sshpass",
                                                   "storepass", "keypass", "credential", "credentials", "webhook"});
constexpr Text telling_words = " authorization bearer creds jwt passcode ";
constexpr Text doubtful_words = " auth oauth cookie keys secrets sig signature salt otp ";
constexpr Text short_words = " key pass pwd pw pat pin ";
constexpr Text look_alikes = " askpass bypass compass donkey hockey hotkey monkey multipass pubkey turkey ";

constexpr Text secret_qualifiers =
    " access account admin api app auth client db deploy encryption licence license "
    "master private root secret service session shared signing user ";
constexpr Text public_qualifiers =
    " bos cache eos foreign hot index lookup map pad partition primary pub public "
    "publishable routing sort ";
constexpr Text switching_words =
    " allow ask disable enable has have is max min need no num prompt require show skip "
    "use with without ";

// After the telling word, these say that the value describes the secret, or that the name is a file's.
constexpr Text describing_words =
    " a agent algorithm backend bits c cc cmd command count cpp d dir directory enabled endpoint env expiration "
    "expires "
    "expiry fd file filename folder format go h header helper host hpp issuer java js label len length lifetime limit "
    "location manager method mode name o path plugin policy port prefix prompt provider py region required rs scheme "
    "scope server sh size so sock socket source stdin store strategy timeout ts ttl type uri url user username var "
    "version ";

constexpr Text switches =
    " 0 1 auto default disable disabled enable enabled false n never nil no none null off on "
    "optional password prompt required secret token true undefined unset y yes ";
constexpr Text file_endings =
    " asc c cc cfg conf cpp crt der env gpg h ini jks json key keystore o p12 pem pfx pub py "
    "sh so toml txt yaml yml ";

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }

// Every word of every command comes here, and few have the start of any telling word in them.
bool has_telling_letters(Text name) {
  const auto number_of = [](char c) { return static_cast<size_t>(c) % 32; };
  static const auto starts = [&] {
    std::bitset<size_t{1} << 15U> all;
    for (const Text start : split("aut bea coo cre jwt key otp pas pat pin pwd sal sec sig tok web", " "))
      all.set(number_of(start[0]) << 10U | number_of(start[1]) << 5U | number_of(start[2]));
    return all;
  }();
  size_t last_three = 0;
  for (const char c : name) {
    last_three = (last_three << 5U | number_of(c)) % starts.size();
    if (starts[last_three]) return true;
  }
  return name.ends_with("PW") || name.ends_with("pw");
}

// "X-Api-Key", "apiKey2" and "API_KEY" all have "api" and "key".
std::vector<std::string> words_of(Text name) {
  std::vector<std::string> words;
  for (size_t at = 0; at < name.size(); ++at) {
    if (!is_letter(name[at])) continue;
    if (at == 0 || !is_letter(name[at - 1]) || (is_capital(name[at]) && is_small(name[at - 1]))) words.emplace_back();
    words.back() += static_cast<char>(name[at] | 0x20);
  }
  return words;
}

Secrecy secrecy_of_word(Text word, Text before, bool is_variable) {
  if (std::ranges::any_of(telling_ends, [&](Text end) { return word.ends_with(end); }) ||
      is_listed(word, telling_words))
    return Secrecy::certain;
  if (is_listed(word, short_words)) {
    if (before.empty()) return Secrecy::possible;
    return is_variable || is_listed(before, secret_qualifiers) ? Secrecy::certain : Secrecy::possible;
  }
  const bool has_short_end = (word.ends_with("key") || word.ends_with("pass")) && !is_listed(word, look_alikes);
  return has_short_end || is_listed(word, doubtful_words) ? Secrecy::possible : Secrecy::none;
}

// One base64 key in 64 starts with a slash too.
bool is_path(Text value) {
  if (value.find_first_of(" \n") != Text::npos && !value.starts_with('/')) return false;
  if (contains(value, ".") && is_listed(value.substr(value.rfind('.') + 1), file_endings)) return true;
  if (value.starts_with("./") || value.starts_with("../") || value.starts_with("~/")) return true;
  if (!value.starts_with('/')) return false;
  const Text first = cut(value.substr(1), '/').first;
  if (!first.empty() && access(std::string(value.substr(0, first.size() + 1)).c_str(), F_OK) == 0) return true;
  // A log may come from a machine with other folders.
  return first.size() + 1 < value.size() && is_wordy(first) && std::ranges::none_of(split(value, "/"), looks_random) &&
         !contains(value, "+");
}

// What a script has in place of the value, or a report once it is hidden.
bool is_reference(Text value) {
  const Text word = trim(value.substr(0, std::min(value.find(' '), value.find("…"))), "'\"");
  if (word == redacted || trim(word, "*").empty() || word.starts_with('`')) return true;
  if (word.starts_with("${") || word.starts_with("$(") || word.starts_with("$$") || word.starts_with("{{")) return true;
  return word.starts_with('$') && (word.size() <= 2 || is_in_capitals(word.substr(1)) || is_wordy(word.substr(1)));
}

}  // namespace

Secrecy secrecy_of(Text name) {
  if (!has_telling_letters(name)) return Secrecy::none;
  const std::vector<std::string> words = words_of(name);
  for (size_t at = words.size(); at-- > 0;) {
    const Text before = at > 0 ? Text(words[at - 1]) : Text();
    const Secrecy secrecy = secrecy_of_word(words[at], before, is_in_capitals(trim(name, "-")));
    if (secrecy == Secrecy::none) continue;
    if (is_listed(before, public_qualifiers) || is_listed(before, switching_words)) return Secrecy::none;
    if (at + 1 == words.size() || words[at].ends_with("webhook")) return secrecy;
    if (is_listed(words.back(), describing_words)) return Secrecy::none;
    return names_a_password(words[at]) ? secrecy : Secrecy::possible;
  }
  return Secrecy::none;
}

bool is_secret(Secrecy secrecy, Text value) {
  constexpr size_t shortest_doubtful = 6;
  if (secrecy == Secrecy::none || trim(value).empty() || is_reference(trim(value))) return false;
  if (secrecy == Secrecy::possible && (value.size() < shortest_doubtful || is_wordy(value))) return false;
  return !is_listed(lower_case(value), switches) && !is_path(value);
}

bool is_wordy(Text value) {
  constexpr size_t longest_word = 16;
  if (std::ranges::all_of(value, is_digit)) return value.size() <= longest_word;
  return std::ranges::all_of(split(value, "-_. "), [](Text word) {
    const bool has_one_case = std::ranges::all_of(word, is_capital) || std::ranges::all_of(word.substr(1), is_small);
    return word.size() <= longest_word && is_letter(word[0]) && has_one_case;
  });
}

bool looks_random(Text value) {
  constexpr size_t shortest = 8;
  if (value.size() < shortest || std::ranges::none_of(value, is_letter)) return false;
  const auto capitals = static_cast<size_t>(std::ranges::count_if(value, is_capital));
  return std::ranges::any_of(value, is_digit) || (capitals * 4 > value.size() && std::ranges::any_of(value, is_small));
}

bool names_a_password(Text name) { return contains(lower_case(name), "passw"); }

bool is_in_capitals(Text name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return is_capital(c) || is_digit(c) || c == '_'; });
}

bool is_listed(Text word, Text list) {
  for (size_t at = word.empty() ? Text::npos : list.find(word, 1); at != Text::npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && clamped(list, at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

}  // namespace binsmith::report
