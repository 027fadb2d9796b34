#include "cli/command_line.h"

#include <getopt.h>

#include <list>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace binsmith::cli {
namespace {

// The options in getopt_long's terms.
struct Spelling {
  std::string letters = "+:h";
  std::vector<option> words = {{"help", no_argument, nullptr, 'h'}};
  std::list<std::string> storage;
  std::map<int, const Option*> by_code;

  explicit Spelling(const Command& command) {
    for (const Option& known : command.options) {
      const bool has_value = !known.value.empty();
      for (const std::string_view name : split(known.name, ",")) {
        if (!name.starts_with('-')) continue;
        const bool is_word = name.starts_with("--");
        const int code = is_word ? 256 + static_cast<int>(words.size()) : name[1];
        by_code[code] = &known;
        if (is_word) {
          words.push_back({storage.emplace_back(name.substr(2)).c_str(), has_value ? required_argument : no_argument,
                           nullptr, code});
        } else {
          letters.append(name.substr(1)).append(has_value ? ":" : "");
        }
      }
    }
    words.push_back({});
  }
};

}  // namespace

bool read_command_line(const Command& command, std::span<char* const> arguments) {
  const Spelling spelling(command);
  const auto count = static_cast<int>(arguments.size());
  while (true) {
    const std::string_view argument = optind < count ? arguments[static_cast<size_t>(optind)] : "";
    const int code = getopt_long(count, arguments.data(), spelling.letters.c_str(), spelling.words.data(), nullptr);
    if (code == 'h') return false;
    if (code == -1) {
      if (optind < count)
        optind += static_cast<int>(command.take_operands(arguments.subspan(static_cast<size_t>(optind))));
      if (optind >= count) return true;
      continue;
    }
    const bool is_known = code != '?' && code != ':';
    const std::string name = argument.starts_with("--")
                                 ? std::string(cut(argument, '=').first)
                                 : fmt::format("-{}", static_cast<char>(is_known ? code : optopt));
    if (code == ':') throw Error("{} needs a value", name);
    if (code == '?' && spelling.by_code.contains(optopt)) throw Error("{} takes no value here", name);
    if (code == '?') throw Error("{} has no option {}", command.name, name);
    try {
      spelling.by_code.at(code)->take(optarg != nullptr ? optarg : "");
    } catch (const Error& error) {
      throw Error("{}: {}", name, error.what());
    }
  }
}

}  // namespace binsmith::cli
