#include "rewrite/render.h"

#include <algorithm>

#include "base/text.h"

namespace binsmith::rewrite {
namespace {

using Exceptions = std::vector<Outcome::Exception>;

void print_by_reason(std::string_view title, Exceptions exceptions, const report::Terminal& terminal,
                     report::Sink& out) {
  std::ranges::stable_sort(exceptions, std::greater(), &Outcome::Exception::weight);
  std::vector<std::pair<Reason, std::vector<std::string>>> groups;
  for (const auto& [name, address, reason, weight] : exceptions) {
    auto group = std::ranges::find(groups, reason, &decltype(groups)::value_type::first);
    if (group == groups.end()) group = groups.insert(group, {reason, {}});
    group->second.push_back(name.empty() ? fmt::format("{:#x}", address) : printable(elide_end(name, 40)));
  }
  for (const auto& [reason, names] : groups) {
    out.print("  {} {}: {}\n    {}\n", with_commas(names.size()), title, text_of(reason).meaning,
              terminal.paint(report::Style::faint, some_of(names)));
  }
}

}  // namespace

void render_outcome(const Outcome& outcome, std::string_view output, const report::Terminal& terminal,
                    report::Sink& out) {
  out.print("{}: {} of {} rewritten, in {} of new code\n", terminal.paint(report::Style::bold, printable(output)),
            with_commas(outcome.rewritten), counted(outcome.functions, "function"), byte_size(outcome.code_size));
  if (!outcome.debug_path.empty()) out.print("  Its debug file is {}\n", printable(outcome.debug_path));
  print_by_reason("left alone", outcome.skipped, terminal, out);
  print_by_reason("in part", outcome.partial, terminal, out);
  for (const std::string& warning : outcome.warnings)
    out.print("{} {}\n", terminal.paint(report::Style::yellow, "warning:"), printable(warning));
}

void render_outcome(const Outcome& outcome, report::JsonWriter& json) {
  const auto write = [&](const Outcome::Exception& exception) {
    json.object([&] {
      exception.name.empty() ? json.key("name").null() : json.key("name").string(exception.name);
      json.key("address").string(fmt::format("{:#x}", exception.address));
      json.key("reason").string(text_of(exception.reason).name);
    });
  };
  json.key("functions").number(outcome.functions);
  json.key("rewritten").number(outcome.rewritten);
  json.key("new_code_bytes").number(outcome.code_size);
  if (!outcome.debug_path.empty()) json.key("debug_file").string(outcome.debug_path);
  json.key("skipped").array(outcome.skipped, write);
  json.key("partial").array(outcome.partial, write);
  json.key("warnings").array(outcome.warnings, [&](const std::string& warning) { json.string(warning); });
}

}  // namespace binsmith::rewrite
