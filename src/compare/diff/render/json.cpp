// diffoscope's JSON tree, with the verdict and the findings added to its root. docs/diff-json.md describes it.
#include <array>

#include "diff/render/outline.h"
#include "diff/render/render.h"
#include "report/json_writer.h"

namespace binsmith::diff {
namespace {

using report::JsonWriter;

void write_findings(const std::vector<Located>& findings, JsonWriter& json) {
  json.array(findings, [&](const Located& located) {
    json.object([&] {
      json.key("cause").string(info(located.finding->cause).name);
      json.key("path").array(located.path, [&](const Difference* node) { json.string(node->names.a); });
      json.key("summary").string(located.finding->summary);
      json.key("fix").string(located.finding->role == Role::follows ? "" : located.finding->fix());
      const std::optional<Cause> suspect = located.finding->suspect;
      suspect ? json.key("suspect").string(info(*suspect).name) : json.key("suspect").null();
      json.key("as_bytes").boolean(located.finding->as_bytes);
      if (located.finding->weight != 0) json.key("weight").number(located.finding->weight);
    });
  });
}

void write_function(const Located& located, JsonWriter& json) {
  constexpr std::array statuses = {"changed", "added", "removed"};
  const FunctionChange& function = *located.path.back()->function;
  const auto string_or_null = [&](std::string_view key, const std::string& text) {
    text.empty() ? json.key(key).null() : json.key(key).string(text);
  };
  json.object([&] {
    json.key("path").array(std::span(located.path).first(located.path.size() - 1),
                           [&](const Difference* node) { json.string(node->names.a); });
    string_or_null("name", function.name);
    for (const Side side : sides) {
      string_or_null(side == Side::a ? "a" : "b",
                     function.addresses[side] ? fmt::format("{:#x}", *function.addresses[side]) : "");
    }
    json.key("status").string(statuses.at(static_cast<size_t>(function.status)));
    if (!function.architecture.empty()) json.key("arch").string(function.architecture);
    if (function.is_only_line_numbers) json.key("only_line_numbers").boolean(true);
    if (function.weight != 0) json.key("weight").number(function.weight);
    if (!function.source.empty()) json.key("source").string(function.source);
    if (!function.description.empty()) json.key("description").string(function.description);
    if (!function.change.empty()) json.key("change").string(function.change);
  });
}

void write_alert(const LocatedAlert& located, JsonWriter& json) {
  json.object([&] {
    json.key("topic").string(topic_names.at(static_cast<size_t>(located.alert->topic)));
    json.key("path").array(located.place.path, [&](const Difference* node) { json.string(node->names.a); });
    json.key("summary").string(located.alert->summary);
    json.key("grave").boolean(located.alert->is_grave);
  });
}

void write_tree(const Difference& node, JsonWriter& json) {
  json.key("source1").string(node.names.a);
  json.key("source2").string(node.names.b);
  if (node.kind != Difference::Kind::member) json.key("kind").string(kind_names.at(static_cast<size_t>(node.kind)));
  if (node.sizes.a != 0 || node.sizes.b != 0)
    json.key("sizes").array(sides, [&](Side side) { json.number(node.sizes[side]); });
  if (!node.findings.empty())
    json.key("comments").array(node.findings, [&](const Finding& finding) { json.string(finding_text(finding)); });
  json.key("unified_diff");
  if (node.unified_diff.empty()) {
    json.null();
  } else {
    json.string(node.unified_diff);
  }
  if (node.details.empty()) return;
  json.key("details").array(node.details,
                            [&](const Difference& detail) { json.object([&] { write_tree(detail, json); }); });
}

}  // namespace

void write_comparison(const Comparison& comparison, JsonWriter& json) {
  json.key("diffoscope-json-version").number(1);
  json.key("verdict").string(name_of(comparison.verdict));
  json.key("complete").boolean(comparison.is_complete);
  json.key("review").array(comparison.alerts, [&](const LocatedAlert& located) { write_alert(located, json); });
  write_findings(comparison.findings, json.key("findings"));
  write_findings(comparison.consequences, json.key("consequences"));
  write_findings(comparison.set_aside, json.key("set_aside"));
  json.key("functions").array(comparison.functions, [&](const Located& located) { write_function(located, json); });
  write_tree(*comparison.root, json);
}

void render_json(const Comparison& comparison, report::Sink& out) {
  JsonWriter json(out);
  json.object([&] {
    json.key("format").string("binsmith-diff/1");
    write_comparison(comparison, json);
  });
  out.write("\n");
}

}  // namespace binsmith::diff
