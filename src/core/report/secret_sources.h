// Learns the secrets that a command loads for itself. One that a script reads into a variable, and does not export, is
// in no environment: only the script, or the file that it comes from, says that it is a secret.
#pragma once

#include "base/bytes.h"
#include "report/secrets.h"

namespace binsmith::report {

class SecretSources {
 public:
  // Whether it is a script or a file of settings, or has a telling name. `reader` is the program that opened it.
  bool is_worth_reading(std::string_view path, std::string_view reader) const;

  void learn(std::string_view path, Bytes content, Secrets& secrets);

  // `piece` is what one read gave.
  void learn_piece(std::string_view path, Bytes piece, Secrets& secrets);

  // Reads the start of the file through `link`, such as /proc/PID/fd/3, unless it did before.
  void learn_from_disk(std::string_view path, const std::string& link, Secrets& secrets);

  void learn_command(std::span<const std::string> arguments, Secrets& secrets);

  // `output` is what the program with these arguments wrote to a pipe.
  void learn_output(std::span<const std::string> arguments, Bytes output, Secrets& secrets) const;
  bool awaits_output() const { return !printers_.empty(); }

 private:
  struct Printer {
    std::string variable;
    std::vector<std::string> words;  // Those of its command that the shell does not change.

    auto operator<=>(const Printer&) const = default;
  };

  // Notes where it loads secrets from, as in TOKEN=$(cat FILE) or TOKEN=$(vault read x).
  void learn_script(std::string_view script, Secrets& secrets);

  std::set<Printer> printers_;
  std::set<std::string, std::less<>> named_;   // Files that are a secret,
  std::set<std::string, std::less<>> fields_;  // and those that have one among their words.
  bool loads_unnamed_file_ = false;            // As in read TOKEN <"$file".
  std::string line_;
  std::string line_source_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace binsmith::report
