// diffoscope's JSON tree, with the verdict and the findings added to its root. docs/diff-json.md describes it.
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
    });
  });
}

void write_tree(const Difference& node, JsonWriter& json) {
  json.key("source1").string(node.names.a);
  json.key("source2").string(node.names.b);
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

void render_json(const Comparison& comparison, report::Sink& out) {
  JsonWriter json(out);
  json.object([&] {
    json.key("format").string("binsmith-diff/1");
    json.key("diffoscope-json-version").number(1);
    json.key("verdict").string(name_of(comparison.verdict));
    json.key("complete").boolean(comparison.is_complete);
    write_findings(comparison.findings, json.key("findings"));
    write_findings(comparison.consequences, json.key("consequences"));
    write_findings(comparison.set_aside, json.key("set_aside"));
    write_findings({}, json.key("functions"));
    write_tree(*comparison.root, json);
  });
  out.write("\n");
}

}  // namespace binsmith::diff
