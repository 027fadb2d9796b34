#include "cli/command.h"

#include <algorithm>

#include "cli/values.h"

namespace binsmith::cli {

std::vector<std::string_view> names_of(const std::vector<Command>& commands) {
  std::vector<std::string_view> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  return names;
}

Option choice_option(std::string name, std::string value, std::string group, std::string help,
                     const std::vector<std::string_view>& choices, const std::function<void(size_t)>& take) {
  return {std::move(name),
          std::move(value),
          std::move(group),
          std::move(help),
          [choices, take](const std::string& text) { take(read_choice(text, choices)); },
          choices};
}

Option jobs_option(std::string group, unsigned& threads) {
  return {"-j,--jobs", "N", std::move(group), "Threads to use (one for each core)",
          [&threads](const std::string& count) { threads = static_cast<unsigned>(read_count(count, 1, 1024)); }};
}

Option debug_dir_option(std::string group, std::vector<std::string>& folders) {
  return {"--debug-dir", "DIR", std::move(group), "Look for debug files here, before /usr/lib/debug. May be repeated",
          [&folders](const std::string& folder) { folders.push_back(folder); }};
}

}  // namespace binsmith::cli
