#include "cli/command_line.h"

#include <getopt.h>

#include <algorithm>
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
      const bool has_value = known.needs_value();
      for (const std::string_view name : split(known.name, ",")) {
        if (!name.starts_with('-')) continue;
        const bool is_word = name.starts_with("--");
        const int code = is_word ? 256 + static_cast<int>(words.size()) : name[1];
        by_code[code] = &known;
        if (is_word) {
          // LLVM's tools take -icf=1 as well as -icf.
          const bool may_have_value = command.takes_single_dashes || !known.value.empty();
          const int takes = has_value ? required_argument : may_have_value ? optional_argument : no_argument;
          words.push_back({storage.emplace_back(name.substr(2)).c_str(), takes, nullptr, code});
        } else {
          letters.append(name.substr(1)).append(has_value ? ":" : "");
        }
      }
    }
    words.push_back({});
  }

  bool has_word(std::string_view word) const { return word == "help" || std::ranges::count(storage, word) > 0; }
};

// Hands operands to their takers.
class Operands {
 public:
  explicit Operands(const Command& command) : command_(command), next_(command.options.begin()) {}

  // Returns how many it took.
  size_t take(std::span<char* const> rest) {
    if (command_.take_operands) return command_.take_operands(rest);
    const Option* operand = next();
    if (operand == nullptr) throw Error("{} is one argument too many for {}", rest.front(), command_.name);
    operand->take(rest.front());
    return 1;
  }

  void finish() {
    const Option* missing = command_.take_operands ? nullptr : next();
    if (missing != nullptr && !missing->name.starts_with('[')) throw Error("{} needs {}", command_.name, missing->name);
  }

 private:
  const Option* next() {
    next_ = std::find_if(next_, command_.options.end(), std::mem_fn(&Option::is_operand));
    return next_ != command_.options.end() ? &*next_++ : nullptr;
  }

  const Command& command_;
  std::vector<Option>::const_iterator next_;
};

// Reads the option at `optind`, which may be one letter of a bundle. Returns false if it asks for help.
bool read_option(const Command& command, const Spelling& spelling, std::span<char* const> arguments) {
  const std::string_view written = cut(arguments[static_cast<size_t>(optind)], '=').first;
  const bool has_two_dashes = written.starts_with("--");
  const bool is_word =
      has_two_dashes || written == "-help" || (command.takes_single_dashes && spelling.has_word(written.substr(1)));
  // getopt would take -hugify for -h and five more letters, print our help, and succeed. It would also take the start
  // of a word for the word, and so another tool's option for one of ours.
  if ((!is_word && written.starts_with("-h") && written != "-h") ||
      (has_two_dashes && !command.take_operands && !spelling.has_word(written.substr(2))))
    throw Error("{} has no option {}", command.name, written);

  const int code = (is_word ? getopt_long_only : getopt_long)(static_cast<int>(arguments.size()), arguments.data(),
                                                              spelling.letters.c_str(), spelling.words.data(), nullptr);
  if (code == 'h') return false;
  const bool is_known = code != '?' && code != ':';
  const std::string name =
      is_word ? std::string(written) : fmt::format("-{}", static_cast<char>(is_known ? code : optopt));
  if (code == ':') throw Error("{} needs a value", name);
  if (code == '?' && spelling.by_code.contains(optopt)) throw Error("{} takes no value here", name);
  if (code == '?') throw Error("{} has no option {}", command.name, command.takes_single_dashes ? written : name);

  const Option& option = *spelling.by_code.at(code);
  const std::string value = optarg != nullptr ? optarg : "";
  try {
    if (!option.value.empty() || !is_among(value, {"0", "false"})) option.take(value);
  } catch (const Error& error) {
    throw Error("{}: {}", name, error.what());
  }
  return true;
}

}  // namespace

bool read_command_line(const Command& command, std::span<char* const> arguments) {
  const Spelling spelling(command);
  Operands operands(command);
  bool has_options_left = true;
  while (static_cast<size_t>(optind) < arguments.size()) {
    const std::span<char* const> rest = arguments.subspan(static_cast<size_t>(optind));
    const std::string_view argument = rest.front();
    if (!has_options_left || argument.size() < 2 || !argument.starts_with('-')) {
      optind += static_cast<int>(operands.take(rest));
    } else if (argument == "--") {
      has_options_left = false;
      ++optind;
    } else if (!read_option(command, spelling, arguments)) {
      return false;
    }
  }
  operands.finish();
  return true;
}

}  // namespace binsmith::cli
