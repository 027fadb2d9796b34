// It may be a substitution, as in TOKEN=$(cat FILE); make's "!=" or "define"; or the shell's "read" or "printf -v".
#include "report/secret_loads.h"

#include <algorithm>

#include "base/text.h"
#include "report/secret_names.h"

namespace binsmith::report {
namespace {

using Text = std::string_view;

constexpr size_t reach = 400;
constexpr Text between_words = " \t\"'";

bool names_a_secret(Text name) { return secrecy_of(name) == Secrecy::certain; }

// What precedes `at` in its line.
Text line_before(Text script, size_t at) {
  const Text before = script.substr(at - std::min(at, reach), std::min(at, reach));
  return before.substr(before.rfind('\n') + 1);
}

// The variable that gets what follows `before`: in NAME=, NAME :=, ${NAME:-, ${NAME:= or NAME=${OTHER:-.
Text secret_assigned_by(Text before) {
  before = trim(before, "$\" ");
  while (before.ends_with('=') || before.ends_with(":-")) {
    const Text left = trim(before, ":?=- ");
    const Text name = left.substr(left.find_last_of(" \t;&({") + 1);
    if (names_a_secret(name)) return name;
    before = left.substr(0, left.size() - name.size());
    if (!before.ends_with("${")) break;
    before = trim(before, "${\" ");
  }
  return {};
}

Text first_of(const std::vector<Text>& words) { return words.empty() ? Text() : words[0]; }

// Of the command that starts `text`, the last program is the one that prints.
SecretLoad printed_by(Text text, Text variable) {
  text = text.substr(0, text.find_first_of(")`\n"));
  text = text.substr(0, std::min({text.find("||"), text.find(" 2>"), text.find(';')}));
  const auto [command, input] = cut(clamped(text, text.rfind('|') + 1), '<');
  SecretLoad load{variable, split(command, between_words)};
  // These two are make's own functions.
  if (first_of(load.command) == "shell" || first_of(load.command) == "file") load.command.erase(load.command.begin());
  if (!input.empty() && !input.starts_with('<')) {
    load.file = first_of(split(input, between_words));
  } else if (first_of(load.command) == "cat") {
    load.file = load.command.back();
  }
  return load;
}

// `rest` follows the word "read".
std::optional<SecretLoad> read_by(Text before, Text rest) {
  const Text statement = rest.substr(0, rest.find_first_of(";&|\n"));
  const auto [names, input] = cut(statement, '<');
  const std::vector<Text> words = split(names, " \t");
  const auto variable = std::ranges::find_if(words, names_a_secret);
  if (variable == words.end()) return {};
  if (input.starts_with("<<")) return SecretLoad{.variable = *variable, .text = trim(input.substr(2), between_words)};
  if (trim(input).starts_with("<(")) return printed_by(rest.substr(rest.find('(') + 1), *variable);
  if (input.empty() && contains(before, "|")) {
    const Text pipeline = before.substr(0, before.rfind('|'));
    return printed_by(pipeline.substr(pipeline.find_last_of(";&(") + 1), *variable);
  }
  // The input of a loop or a group is named at its end.
  const size_t end = std::min(rest.find("done <"), rest.find("} <"));
  const Text source = input.empty() ? cut(clamped(rest, end), '<').second : input;
  if (source.empty() && !contains(names, "-u") && !contains(statement, "<") && !contains(before, "<")) return {};
  return SecretLoad{.variable = *variable, .file = first_of(split(source, " \t\n\"';)")), .takes_fields = true};
}

// `rest` follows the opening of a substitution.
std::optional<SecretLoad> substituted(Text before, Text rest) {
  // Make's functions may stand within others, as in $(strip $(file <FILE)).
  const bool is_makes = is_listed(cut(rest, ' ').first, " file if or shell ");
  const Text variable = secret_assigned_by(is_makes ? before.substr(0, before.find('=') + 1) : before);
  if (variable.empty()) return {};
  if (!rest.starts_with("or ") && !rest.starts_with("if ")) return printed_by(rest, variable);
  const Text choices = cut(rest, '\n').first;
  return SecretLoad{.variable = variable, .text = cut(choices.substr(choices.rfind(',') + 1), ')').first};
}

std::optional<SecretLoad> spelled_out(Text variable, Text text) {
  if (!names_a_secret(variable)) return {};
  return SecretLoad{.variable = variable, .text = text};
}

std::optional<SecretLoad> load_at(Text sign, Text before, Text rest) {
  if (sign == "$(" || sign == "`") return substituted(before, rest);
  if (sign == "!=") {
    const Text variable = trim(before).substr(trim(before).rfind(' ') + 1);
    return names_a_secret(variable) ? std::optional(printed_by(rest, variable)) : std::nullopt;
  }
  if (!before.empty() && is_letter(before.back())) return {};
  const std::vector<Text> words = split(rest.substr(0, rest.find_first_of(";&|\n")), between_words);
  if (words.empty()) return {};
  if (sign == "printf -v ") return words.size() == 3 ? spelled_out(words[0], words[2]) : std::nullopt;
  if (sign != "define ") return read_by(before, rest);
  const auto [body, after] = cut(cut(rest, '\n').second, '\n');
  return after.starts_with("endef") ? spelled_out(words[0], trim(body)) : std::nullopt;
}

}  // namespace

std::vector<SecretLoad> secret_loads(Text script) {
  std::vector<SecretLoad> loads;
  for (const Text sign : {"$(", "`", "!=", "read ", "readarray ", "mapfile ", "printf -v ", "define "}) {
    for (size_t at = script.find(sign); at != Text::npos; at = script.find(sign, at + 1)) {
      if (const auto load = load_at(sign, line_before(script, at), script.substr(at + sign.size(), reach)))
        loads.push_back(*load);
    }
  }
  return loads;
}

}  // namespace binsmith::report
