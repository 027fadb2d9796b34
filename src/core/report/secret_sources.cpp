#include "report/secret_sources.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/descriptor.h"
#include "base/digest.h"
#include "base/text.h"
#include "report/secret_loads.h"
#include "report/secret_names.h"

namespace binsmith::report {
namespace {

using Text = std::string_view;

constexpr size_t largest_source = 256 * KiB;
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

}  // namespace

bool SecretSources::is_worth_reading(Text path, Text reader) const {
  if (is_of_the_system(path)) return false;
  const Text name = base_name(path);
  if (is_listed(ending_of(name), " cfg conf env ini json mk netrc npmrc pgpass properties pypirc sh toml yaml yml "))
    return !contains(path, "/node_modules/") && !contains(path, "/site-packages/");
  const Text program = base_name(reader);
  return name.starts_with(".env") || contains(name, "akefile") || named_.contains(name) || fields_.contains(name) ||
         (loads_unnamed_file_ && program.ends_with("make")) || is_listed(program, " ash bash dash ksh sh zsh ") ||
         program.ends_with(".sh") || program == name || secrecy_of_file(path) != Secrecy::none;
}

void SecretSources::learn_piece(Text path, Bytes piece, Secrets& secrets) {
  if (piece.size() > 1) return learn(path, piece, secrets);
  // A shell's "read" may take one byte at a time.
  if (path != line_source_) line_.clear();
  line_source_ = path;
  line_ += piece;
  if (piece.empty() || piece == "\n" || line_.size() == largest_source) learn(path, std::exchange(line_, {}), secrets);
}

void SecretSources::learn(Text path, Bytes content, Secrets& secrets) {
  if (!looks_like_text(content)) return;
  secrets.learn_text(content);
  const Text value = trim(content);
  const Text name = base_name(path);
  const bool is_wanted =
      named_.contains(name) || fields_.contains(name) || (loads_unnamed_file_ && looks_random(value));
  if (value.find_first_of(" \n") == Text::npos &&
      is_secret(is_wanted ? Secrecy::certain : secrecy_of_file(path), value))
    secrets.learn(value);
  for (const Text field : fields_.contains(name) ? split(content, " \t\r\n:,") : std::vector<Text>()) {
    if (looks_random(field) && is_secret(Secrecy::possible, field)) secrets.learn(field);
  }
  for (const Text line : path.ends_with(".pgpass") ? split(content, "\n") : std::vector<Text>())
    secrets.learn(line.substr(line.rfind(':') + 1));
  learn_script(content, secrets);
}

void SecretSources::learn_script(Text script, Secrets& secrets) {
  constexpr size_t most_sources = 100;
  for (const SecretLoad& load : secret_loads(script)) {
    if (printers_.size() + named_.size() + fields_.size() >= most_sources) return;
    const auto is_plain = [](Text word) { return word.find_first_of("$~*\\") == Text::npos; };
    if (is_secret(Secrecy::certain, load.text)) secrets.learn(load.text, load.variable);
    if (load.file && !load.file->empty() && is_plain(base_name(*load.file))) {
      (load.takes_fields ? fields_ : named_).emplace(base_name(*load.file));
    } else if (load.file) {
      loads_unnamed_file_ = true;
    }
    Printer printer{std::string(load.variable)};
    for (const Text word : load.command) {
      if (is_plain(word)) printer.words.emplace_back(base_name(word));
    }
    if (!printer.words.empty()) printers_.insert(std::move(printer));
  }
}

void SecretSources::learn_command(std::span<const std::string> arguments, Secrets& secrets) {
  secrets.learn_command(arguments);
  for (const std::string& argument : arguments) {
    if (contains(argument, " ") || contains(argument, "$(")) learn_script(argument, secrets);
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
  std::string content(std::min(static_cast<size_t>(status.st_size), largest_source), '\0');
  content.resize(static_cast<size_t>(std::max<ssize_t>(read(file.get(), content.data(), content.size()), 0)));
  learn(path, content, secrets);
}

}  // namespace binsmith::report
