#include "report/secret_sources.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/descriptor.h"
#include "base/digest.h"
#include "base/text.h"
#include "report/secret_names.h"

namespace binsmith::report {
namespace {

using Text = std::string_view;

constexpr size_t most_bytes = 256 * KiB;
constexpr size_t most_files = 20'000;

Text ending_of(Text name) { return contains(name, ".") ? name.substr(name.rfind('.') + 1) : Text(); }

// How surely the whole of the file is one secret.
Secrecy secrecy_of_file(Text path) {
  const Text name = base_name(path);
  if (folder_of(path).ends_with("secrets/")) return ending_of(name).empty() ? Secrecy::certain : Secrecy::none;
  return secrecy_of(ending_of(name) == "txt" ? name.substr(0, name.size() - 4) : name);
}

bool is_of_the_system(Text path) {
  constexpr auto folders = std::to_array<Text>({"/usr/", "/lib", "/proc/", "/sys/", "/dev/", "/etc/ld.so"});
  return std::ranges::any_of(folders, [&](Text folder) { return path.starts_with(folder); }) &&
         !path.starts_with("/usr/src/") && !path.starts_with("/dev/shm/");
}

// The words of the last program in the substitution that starts `text`, which is the one that prints.
std::vector<Text> last_stage_of(Text text) {
  text = text.substr(0, text.find_first_of(")`\n"));
  text = text.substr(0, std::min({text.find("||"), text.find(" 2>"), text.find(';')}));
  std::vector<Text> words = split(clamped(text, text.rfind('|') + 1), " \t<\"'");
  if (!words.empty() && words[0] == "shell") words.erase(words.begin());  // In a makefile.
  return words;
}

}  // namespace

bool SecretSources::is_worth_reading(Text path, Text reader) const {
  if (is_of_the_system(path)) return false;
  const Text name = base_name(path);
  if (is_listed(ending_of(name), " cfg conf env ini json mk netrc npmrc pgpass properties pypirc sh toml yaml yml "))
    return !contains(path, "/node_modules/") && !contains(path, "/site-packages/");
  const Text program = base_name(reader);
  return name.starts_with(".env") || contains(name, "akefile") || named_.contains(name) ||
         is_listed(program, " ash bash dash ksh sh zsh ") || program.ends_with(".sh") || program == name ||
         secrecy_of_file(path) != Secrecy::none;
}

void SecretSources::learn(Text path, Bytes content, Secrets& secrets) {
  if (!looks_like_text(content)) return;
  secrets.learn_text(content);
  const Text value = trim(content);
  const Secrecy secrecy = named_.contains(base_name(path)) ? Secrecy::certain : secrecy_of_file(path);
  if (value.find_first_of(" \n") == Text::npos && is_secret(secrecy, value)) secrets.learn(value);
  for (const Text line : path.ends_with(".pgpass") ? split(content, "\n") : std::vector<Text>())
    secrets.learn(line.substr(line.rfind(':') + 1));
  learn_script(content);
}

void SecretSources::learn_script(Text script) {
  constexpr size_t most_printers = 100;
  constexpr size_t reach = 400;
  for (size_t at = script.find_first_of("(`"); at != Text::npos; at = script.find_first_of("(`", at + 1)) {
    const Text before = trim(script.substr(at - std::min(at, reach), std::min(at, reach)), "$\" ");
    if (!before.ends_with('=') || (script[at] == '(' && script[at - 1] != '$')) continue;
    const Text left = trim(before, ":?= ");
    const Text name = left.substr(left.find_last_of(" \t\n;&(") + 1);
    const Text command = script.substr(at + 1, reach);
    const std::vector<Text> words = last_stage_of(command);
    if (secrecy_of(name) != Secrecy::certain || words.empty() || printers_.size() + named_.size() >= most_printers)
      continue;
    Printer printer{std::string(name)};
    for (const Text word : words) {
      if (word.find_first_of("$~*\\") == Text::npos) printer.words.emplace_back(base_name(word));
    }
    if (command.starts_with('<') || words[0] == "cat") named_.emplace(base_name(words.back()));
    if (!printer.words.empty()) printers_.insert(std::move(printer));
  }
}

void SecretSources::learn_command(std::span<const std::string> arguments, Secrets& secrets) {
  secrets.learn_command(arguments);
  for (const std::string& argument : arguments) {
    if (contains(argument, "$(") || contains(argument, "`")) learn_script(argument);
  }
}

void SecretSources::learn_output(std::span<const std::string> arguments, Bytes output, Secrets& secrets) const {
  const auto is_given = [&](const std::string& word) {
    return std::ranges::any_of(arguments, [&](const std::string& each) { return base_name(each) == word; });
  };
  // "cat" or "sed" may print much else in the same script.
  const Text value = trim(output);
  if (value.find_first_of(" \n") != Text::npos || !is_secret(Secrecy::possible, value)) return;
  for (const Printer& printer : printers_) {
    if (std::ranges::all_of(printer.words, is_given)) secrets.learn(value, printer.variable);
  }
}

void SecretSources::learn_from_disk(Text path, const std::string& link, Secrets& secrets) {
  struct stat status{};
  if (seen_.size() == most_files || stat(link.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const std::string version =
      fmt::format("{} {} {} {}", path, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  if (!seen_.insert(fast_hash(version)).second) return;
  const Descriptor file(open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string content(std::min(static_cast<size_t>(status.st_size), most_bytes), '\0');
  content.resize(static_cast<size_t>(std::max<ssize_t>(read(file.get(), content.data(), content.size()), 0)));
  learn(path, content, secrets);
}

}  // namespace binsmith::report
