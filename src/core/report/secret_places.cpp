// The text is a command with a shell's quotes, a message, a line of a file, or a piece of one of those. Nothing says
// which, so there is no grammar: at each word we ask whether what follows it is a secret. The less the punctuation
// proves, the more the value must look the part. "--password=x" is enough, but "bad password for x" is not.
#include "report/secret_places.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "report/secret_names.h"

namespace binsmith::report {
namespace {

using Text = std::string_view;

constexpr size_t longest_value = 8 * KiB;
constexpr Text cut_mark = "…";

// Options whose letter says nothing by itself.
struct ShortOption {
  Text programs;
  Text option;
  bool may_stand_apart = true;
};

constexpr auto short_options = std::to_array<ShortOption>({
    {" mysql mysqladmin mysqldump mysqlimport mariadb mariadb-dump 7z 7za rar unrar ", "-p", false},
    {" sshpass login twine poetry altool cqlsh cypher-shell rabbitmqadmin rdesktop ncftpget ncftpput useradd usermod "
     "create-keychain unlock-keychain mongo mongosh mongodump mongorestore mongoexport mongoimport ",
     "-p"},
    {" zip unzip ipmitool sqlcmd bcp mosquitto_pub mosquitto_sub ", "-P"},
    {" redis-cli valkey-cli ", "-a"},
    {" ldapadd ldapdelete ldapmodify ldapsearch ldapwhoami ", "-w"},
    {" openssl nuget ", "-k"},
    {" anaconda codecov ", "-t"},
    {" ssh-keygen ", "-N"},
});

// One of the above may run these, whose "-p" is their own.
constexpr Text programs_with_plain_options = " cp mkdir rsync scp sftp ssh ";

// After these, "-u a:b" is a user and a group, a host and a path, or a time.
constexpr Text programs_with_groups = " docker podman nerdctl buildah kubectl rsync scp chroot git diff sort date ";

constexpr auto token_starts =
    std::to_array<Text>({"ghp_",  "gho_",  "ghs_",  "ghu_",     "ghr_",     "github_pat_", "glpat-",   "xoxb-",
                         "xoxp-", "xapp-", "sk-",   "hvs.",     "sk_live_", "sk_test_",    "rk_live_", "AKIA",
                         "ASIA",  "AIza",  "ya29.", "dckr_pat", "eyJ",      "npm_",        "pypi-",    "hf_"});

bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-' || c == '.'; }
bool is_quote(char c) { return c == '\'' || c == '"'; }
bool ends_word(char c) { return static_cast<uint8_t>(c) <= ' ' || is_quote(c); }

Text leading(Text text, bool (*test)(char)) { return {text.begin(), std::ranges::find_if_not(text, test)}; }
Text first_word(Text text) { return {text.begin(), std::ranges::find_if(text, ends_word)}; }
Text after_any(Text text, Text characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// Up to the closing quote, or the end of the line. A shell spells a quote within single quotes as '\''.
Text until_quote(Text text, char quote) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with(R"('\'')")) {
      at += 3;
    } else if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text[at] == quote || text[at] == '\n' || text[at] == '\0') {
      return text.substr(0, at);
    }
  }
  return text;
}

// Without the punctuation of the sentence or list that it stands in, as in "password=x;host=y".
Text bare_value(Text text) {
  const auto starts_setting = [&](size_t at) {
    const Text rest = text.substr(at + 1);
    return contains(";&,", text.substr(at, 1)) && clamped(rest, leading(rest, is_in_name).size()).starts_with('=');
  };
  size_t size = 0;
  while (size < text.size() && !ends_word(text[size]) && !starts_setting(size)) ++size;
  return text.substr(0, text.substr(0, size).find_last_not_of(";,.:)]}\\") + 1);
}

struct Value {
  Text text;
  bool is_quoted = false;
};

Value value_at(Text text) {
  if (text.starts_with("\\\"")) return {text.substr(2, text.find("\\\"", 2) - 2), true};  // JSON in a string.
  if (text.starts_with("$'")) text.remove_prefix(1);
  if (!text.empty() && is_quote(text[0])) return {until_quote(text.substr(1), text[0]), true};
  return {bare_value(text)};
}

// The value in "${NAME:-value}" or "${NAME:=value}", with or without the colon. `text` is what follows the brace.
Text default_value(Text text) {
  while (true) {
    text.remove_prefix(leading(text, [](char c) { return is_in_name(c) && c != '-'; }).size());
    if (text.starts_with(':')) text.remove_prefix(1);
    if (!text.starts_with('-') && !text.starts_with('=')) return {};
    text.remove_prefix(1);
    const Text inner = after_any(text, "\"");
    if (!inner.starts_with("${")) break;
    text = inner.substr(2);
  }
  return !text.empty() && is_quote(text[0]) ? value_at(text).text : text.substr(0, text.find_first_of("}\n"));
}

// Whoever knows a webhook's address may post to it. `word` is its host or a step of its path, and `rest` follows that.
Text secret_in_webhook(Text word, Text rest) {
  const bool is_host = word.starts_with("hooks.") || contains(word, ".webhook.") || word == "api.telegram.org";
  if (!is_host && !is_listed(word, " hook hooks webhook webhooks ")) return {};
  const Text address = bare_value(rest);
  const Text path = address.substr(0, address.find_first_of("?#"));
  for (const Text step : split(path, "/")) {
    constexpr size_t shortest = 12;
    if (std::ranges::all_of(step, is_digit)) continue;
    if (step.size() >= shortest && looks_random(step) && !contains(step, "."))
      return word == "api.telegram.org" ? step : Text(step.begin(), path.end());
    if (!is_host) break;
  }
  return {};
}

bool is_token(Text word) {
  constexpr size_t shortest = 20;
  if (word.size() < shortest) return false;
  const auto* start = std::ranges::find_if(token_starts, [&](Text each) { return word.starts_with(each); });
  return start != token_starts.end() && std::ranges::any_of(split(word.substr(start->size()), "._"), [](Text part) {
           return part.size() >= 12 && looks_random(part);
         });
}

// A password should have its "@" and "/" encoded, but often has not. So the host is the first thing that looks like
// one.
size_t end_of_user(Text address) {
  for (size_t at = address.find('@'); at != Text::npos; at = address.find('@', at + 1)) {
    const Text host = leading(address.substr(at + 1), is_in_name);
    const Text next = clamped(address, at + 1 + host.size(), 1);
    if (next != "@" && (contains(host, ".") || next == ":")) return at;
  }
  return address.rfind('@');
}

// `address` is what follows "://".
Text secret_in_url(Text address) {
  const size_t colon = address.find_first_of(":/?[");
  const size_t end = end_of_user(address);
  // A token may stand in place of the user, with a dummy password or none.
  const Text user = address.substr(0, std::min(colon, end));
  if (end != Text::npos && user.size() >= 16 && looks_random(user) && (colon > end || address[colon] == ':'))
    return address.substr(0, end);
  if (colon == Text::npos || address[colon] != ':' || colon > end) return {};
  if (end == Text::npos && !contains(address, cut_mark)) return {};
  const Text password = address.substr(colon + 1, (end != Text::npos ? end : address.find(cut_mark)) - colon - 1);
  const Text port = cut(password, '/').first;
  const bool is_port = port.size() <= 5 && parse_number(port) && (contains(password, "/") || end == Text::npos);
  return is_port || clamped(address, end).starts_with("@sha256:") ? Text() : password;
}

class Search {
 public:
  explicit Search(Text text) : text_(text) {}

  std::vector<SecretPlace> run() {
    std::vector<SecretPlace> places;
    for (size_t at = 0; at < text_.size();) {
      const Text word = leading(text_.substr(at), is_in_name);
      if (text_[at] == '\n' || text_[at] == ';' || text_[at] == '|' || text_.substr(at).starts_with("&&")) {
        option_ = nullptr;
        takes_groups_ = false;
      }
      const size_t start = std::exchange(at, at + std::max<size_t>(word.size(), 1));
      if (word.empty()) continue;
      before_ = text_.substr(0, start);
      const Text value = secret_after(word, text_.substr(at, longest_value));
      if (value.empty()) continue;
      places.push_back({value, value.data() == word.data() ? Text() : word});
      at = std::max(at, static_cast<size_t>(value.end() - text_.begin()));
    }
    return places;
  }

 private:
  static Text if_secret(Text value, Secrecy secrecy = Secrecy::certain) {
    return is_secret(secrecy, value) ? value : Text();
  }

  Text secret_after(Text word, Text rest) {
    if (rest.starts_with("://")) {
      const Text address = rest.substr(3, KiB);
      return if_secret(secret_in_url(enclosure() != 0 ? until_quote(address, enclosure()) : first_word(address)));
    }
    if (is_token(word)) return word;
    if (rest.starts_with('/') && is_in_url()) {
      if (const Text value = secret_in_webhook(word, rest); !value.empty()) return if_secret(value);
    }
    if (before_.ends_with("${"))
      return if_secret(default_value({word.begin(), rest.end()}), secrecy_of(cut(word, '-').first));
    if (word == "-----BEGIN") return private_key(rest);
    if (word == "pass" && rest.starts_with(':') && option_ != nullptr) return if_secret(whole_value(rest.substr(1)));
    if (const Text value = word.starts_with('-') ? of_option(word, rest) : Text(); !value.empty()) return value;
    if (rest.starts_with(':')) {
      // As Go's database drivers spell it: "user:password@tcp(host)".
      const Text address = first_word(rest.substr(1, 200));
      if (contains(address, "@tcp(")) return if_secret(address.substr(0, address.find("@tcp(")));
    }
    if (rest.starts_with(' ')) note_program(word);
    const Secrecy secrecy = secrecy_of(word);
    if (secrecy == Secrecy::none) return {};
    const Text value = of_name(word, rest, secrecy);
    return if_secret(value.starts_with("${") ? default_value({value.begin() + 2, rest.end()}) : value, secrecy);
  }

  Text just_before() const { return before_.substr(before_.size() - std::min<size_t>(before_.size(), 200)); }

  bool is_in_url() const { return contains(just_before().substr(just_before().find_last_of(" \n") + 1), "://"); }

  void note_program(Text word) {
    if (!is_letter(word[0]) && word[0] != '7') return;
    const auto* found =
        std::ranges::find_if(short_options, [&](const ShortOption& each) { return is_listed(word, each.programs); });
    if (found != short_options.end()) option_ = found;
    if (is_listed(word, programs_with_plain_options)) option_ = nullptr;
    if (word == "curl" || is_listed(word, programs_with_groups)) takes_groups_ = word != "curl";
  }

  // The quote that opens just before the word, if it makes one argument of the word and its value. That of
  // sh -c 'TOKEN=x make' does not.
  char enclosure() const {
    if (before_.empty() || !is_quote(before_.back())) return 0;
    const Text earlier = before_.substr(0, before_.size() - 1);
    return earlier.ends_with("c ") || earlier.ends_with("c $") || earlier.ends_with("saying ") ? '\0' : before_.back();
  }

  Text whole_value(Text text) const { return enclosure() != 0 ? until_quote(text, enclosure()) : value_at(text).text; }

  // The argument after an option, on a command line or in a list such as ['-u', 'a:b'].
  static Text next_argument(Text rest) {
    if (!rest.empty() && is_quote(rest[0])) rest = after_any(rest.substr(1), ",");
    const Text value = rest.starts_with(' ') ? value_at(after_any(rest, " ")).text : Text();
    return value.starts_with('-') || value.starts_with('>') || value.starts_with('<') || value == "&&" ||
                   value == "|" || value == "||"
               ? Text()
               : value;
  }

  // In any program, a "-p" next to "-u USER" takes a password, if that is what its value looks like.
  Text password_beside_user(Text rest) const {
    const Text value = next_argument(rest);
    if (!looks_random(value) || value.find_first_of("/:=") != Text::npos) return {};
    const std::vector<Text> earlier = split(just_before(), " ,'\"");
    const Text later = first_word(after_any({value.end(), rest.end()}, " ,'\""));
    constexpr Text user_options = " -u --user --username ";
    const bool follows_user = earlier.size() >= 2 && is_listed(earlier[earlier.size() - 2], user_options);
    return follows_user || is_listed(later, user_options) ? if_secret(value) : Text();
  }

  Text of_option(Text word, Text rest) const {
    const auto joined = [&] { return whole_value({word.begin() + 2, rest.end()}); };
    const bool is_alone = word.size() == 2 && (rest.empty() || ends_word(rest[0]));
    if (option_ != nullptr && word.starts_with(option_->option)) {
      const Text value = !is_alone ? joined() : option_->may_stand_apart ? next_argument(rest) : value_at(rest).text;
      return is_alone || word.size() == 2 || !is_wordy(value) || !option_->may_stand_apart ? if_secret(value) : Text();
    }
    if (takes_groups_) return {};
    if (word == "-p") return password_beside_user(rest);
    Text pair;
    if (word == "--user" || word == "--proxy-user" || word == "--auth") {
      pair = rest.starts_with('=') ? whole_value(rest.substr(1)) : next_argument(rest);
    } else if (word.size() > 1 && word[1] != '-') {
      const bool is_last_of_flags = word.size() <= 6 && (word.ends_with('u') || word == "-U");
      pair = is_last_of_flags && !rest.starts_with(':') ? next_argument(rest) : word[1] == 'u' ? joined() : Text();
    }
    const size_t colon = pair.find_first_of(word == "-U" ? ":%" : ":");
    const Text password = clamped(pair, colon == Text::npos ? Text::npos : colon + 1);
    if (password.starts_with("//") || password.starts_with(':') ||
        pair.substr(0, colon).find_first_of("/+%=") != Text::npos)
      return {};
    // Some services take a key for the user, and no password.
    if (colon != Text::npos && password.empty() && looks_random(pair)) return if_secret(pair.substr(0, colon));
    return parse_number(pair.substr(0, colon)) && parse_number(password) ? Text() : if_secret(password);
  }

  Text of_name(Text name, Text rest, Secrecy secrecy) const {
    if (rest.starts_with('=') && !rest.starts_with("==") && !rest.starts_with("=>")) return whole_value(rest.substr(1));
    if (name.starts_with('-')) return next_argument(rest);
    if (before_.ends_with('$') && !rest.starts_with(" = ")) return {};  // It is used, and not set.

    const Text unquoted = after_any(rest, "\\'\"");
    const bool is_key = unquoted.size() < rest.size() && !before_.empty() && is_quote(before_.back());
    const Text sign = after_any(is_key ? unquoted : rest, " \t");
    const Text after_sign = after_any(sign, ":=?>");
    const bool has_sign = after_sign.size() < sign.size();
    if (!has_sign && sign.size() == rest.size()) return {};
    const Text text = after_any(after_sign, " \t");
    if (rest.starts_with(':')) {
      if (const std::optional<Text> value = of_header(lower_case(name), text)) return *value;
      if (text.size() == after_sign.size() && !contains(name, "-")) return {};  // "token:12: error"
    }
    if (secrecy != Secrecy::certain || sign.starts_with("==")) return {};
    const auto [value, is_quoted] = value_at(text);
    // In "unexpected token 'x'" and "token: 'x'", the quotes are those of a message.
    if (is_quoted && (is_in_capitals(name) || (has_sign && (is_key || !sign.starts_with(':'))))) return value;
    // A line of YAML, or the like.
    const Text indent = before_.substr(before_.find_last_not_of(" \t") + 1);
    const bool starts_line = indent.size() == before_.size() || before_[before_.size() - indent.size() - 1] == '\n';
    const bool ends_line = trim(cut(Text(value.end(), rest.end()).substr(0, 4), '\n').first, " \r'\"").empty();
    if (has_sign && starts_line && ends_line && (!is_wordy(value) || names_a_password(name))) return value;
    const bool is_next_file = !has_sign && contains(value, "/") && !contains(name, "_");
    return looks_random(value) && !contains(value, "(") && !is_next_file ? value : Text();
  }

  std::optional<Text> of_header(Text name, Text text) const {
    const auto to_its_end = [&](Text from) { return enclosure() != 0 ? whole_value(from) : bare_value(from); };
    if (name.ends_with("cookie")) {
      if (!contains(first_word(text), "=")) return {};
      return until_quote(text, enclosure() != 0 ? enclosure() : '"');
    }
    const Text scheme = first_word(text);
    if (name.ends_with("authorization") &&
        is_listed(lower_case(scheme), " apikey basic bearer digest negotiate token "))
      return to_its_end(after_any(text.substr(scheme.size()), " "));
    if ((contains(name, "-") || name == "authorization") && enclosure() != 0) return to_its_end(text);
    return {};
  }

  static Text private_key(Text rest) {
    constexpr Text mark = "PRIVATE KEY";
    const size_t title = rest.substr(0, 40).find(mark);
    if (title == Text::npos) return {};
    const Text body = after_any(clamped(rest, rest.find('-', title)), "-");
    return if_secret(trim(body.substr(0, body.find("-----END"))));
  }

  Text text_;
  Text before_;                          // All that precedes the word in hand.
  const ShortOption* option_ = nullptr;  // That of the last such program in this command.
  bool takes_groups_ = false;
};

}  // namespace

std::vector<SecretPlace> secret_places(Text text) { return Search(text).run(); }

}  // namespace binsmith::report
