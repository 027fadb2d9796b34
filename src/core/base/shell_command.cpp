#include "base/shell_command.h"

#include <fmt/core.h>

#include <algorithm>

namespace binsmith {

std::vector<std::string> shell_command(std::string_view command, const std::vector<Blank>& blanks) {
  std::string script;
  for (const Blank& blank : blanks) script += fmt::format("binsmith_{}=$1; shift; ", blank.name);
  char quote = 0;
  for (std::string_view rest = command; !rest.empty();) {
    const auto blank =
        std::ranges::find_if(blanks, [&](const Blank& it) { return rest.starts_with('{' + it.name + '}'); });
    if (blank == blanks.end()) {
      const std::string_view piece = rest.substr(0, rest[0] == '\\' && quote != '\'' ? 2 : 1);
      if ((piece == "'" || piece == "\"") && (quote == 0 || quote == piece[0])) quote = quote == 0 ? piece[0] : '\0';
      script += piece;
      rest.remove_prefix(piece.size());
      continue;
    }
    const std::string variable = "${binsmith_" + blank->name + '}';
    script += quote == '"' ? variable : quote == '\'' ? "'\"" + variable + "\"'" : '"' + variable + '"';
    rest.remove_prefix(blank->name.size() + 2);
  }
  std::vector<std::string> arguments = {"/bin/sh", "-c", script, "sh"};
  for (const Blank& blank : blanks) arguments.push_back(blank.value);
  return arguments;
}

}  // namespace binsmith
