#include "batch/entry.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "diff/cause.h"
#include "diff/evidence/shorten.h"

namespace binsmith::batch {

std::string_view name_of(Outcome outcome) {
  return std::array{"identical", "equivalent", "different", "incomplete"}.at(static_cast<size_t>(outcome));
}

bool is_incidental(std::string_view cause) {
  return is_incidental(diff::cause_named(cause).value_or(diff::Cause::unexplained));
}

int Entry::status(bool fails_on_incidental) const {
  if (outcome == Outcome::incomplete) return causes.size() > causes.count("not-compared") ? 1 : 2;
  return std::ranges::any_of(causes,
                             [&](const auto& cause) { return fails_on_incidental || !is_incidental(cause.first); })
             ? 1
             : 0;
}

std::string Entry::trouble() const {
  for (const char* cause : {"damaged", "not-compared"}) {
    if (const auto found = causes.find(cause); found != causes.end()) return found->second.example;
  }
  return {};
}

std::optional<Entry> parse_entry(Bytes text, const std::string& path) {
  const std::optional<Json> parsed = parse_json_without(text, {"details", "consequences", "functions"});
  if (!parsed) throw FormatError("{} is not JSON in UTF-8, or is cut short", path);
  const Json& json = *parsed;
  const auto [format, version] = cut(json["format"].text, '/');
  if (format != "binsmith-diff" && format != "binsmith-rebuild") return {};
  if (version != "1")
    throw FormatError("{} is in the format {}, which needs a later binsmith", path, json["format"].text);

  const Json& pair = json["pair"];
  Entry entry{.name = pair.items.empty() ? std::filesystem::path(path).stem().native() : pair["name"].text,
              .paths = {json["source1"].text, json["source2"].text},
              .report = path,
              .is_of_a_batch = !pair.items.empty(),
              .stamp = pair["stamp"].text};
  const auto* verdict = std::ranges::find(outcomes, json["verdict"].text, name_of);
  if (verdict == outcomes.end()) throw FormatError("{} has no verdict", path);
  if (json["complete"].text == "true") entry.outcome = *verdict;
  for (const Json& finding : json["findings"].items) {
    const std::string place = finding["path"].items.empty() ? "" : finding["path"].items.back().text + ": ";
    const bool is_suspected = finding["suspect"].kind == Json::Kind::string;
    const Entry::Cause cause{finding["fix"].text, diff::shorten_summary(place + finding["summary"].text, 300),
                             is_suspected};
    entry.causes.try_emplace(finding["cause"].text, cause);
    entry.likely_causes.try_emplace(finding[is_suspected ? "suspect" : "cause"].text, cause)
        .first->second.is_suspected |= is_suspected;
  }
  if (entry.causes.contains("") || json["findings"].kind != Json::Kind::array)
    throw FormatError("{} does not name the causes of its verdict", path);
  return entry;
}

}  // namespace binsmith::batch
