#include "base/text.h"
#include "reach/render/render.h"
#include "reach/render/wording.h"
#include "report/json_writer.h"

namespace binsmith::reach {
namespace {

class Document {
 public:
  Document(const Result& result, report::Sink& out) : result_(result), json_(out) {}

  void write(const std::optional<Changes>& changes) {
    json_.object([&] {
      json_.key("format").string("binsmith-reach/1");
      totals(result_.totals);
      objects("harnesses", result_.harnesses, [&](const Harness& item) { harness(item); });
      objects("blockers", result_.blockers, [&](const Blocker& item) { blocker(item); });
      objects("targets", result_.targets, [&](const Target& item) { target(item); });
      objects("drafts", result_.drafts, [&](const Draft& item) { draft(item); });
      objects("sinks", result_.sinks, [&](const SinkCall& item) { sink(item); });
      json_.key("baseline");
      changes ? json_.object([&] { baseline(*changes); }) : json_.null();
      json_.key("warnings").array(result_.warnings, [&](const std::string& warning) { json_.string(warning); });
      objects("modules", result_.modules, [&](const ModuleSummary& module) {
        json_.key("path").string(module.path);
        json_.key("decoded").boolean(module.is_decoded);
        json_.key("debug_information").boolean(module.has_debug_information);
      });
      std::vector<uint32_t> functions, tables;
      for (uint32_t id = 0; id < result_.nodes.size(); ++id)
        (result_.nodes[id].kind == Node::Kind::table ? tables : functions).push_back(id);
      objects("functions", functions, [&](uint32_t id) {
        node(id);
        function(result_.nodes[id]);
      });
      objects("tables", tables, [&](uint32_t id) { node(id); });
    });
  }

 private:
  template <typename Range, typename Members>
  void objects(std::string_view key, const Range& items, Members write_members) {
    json_.key(key).array(items, [&](const auto& item) { json_.object([&] { write_members(item); }); });
  }

  void numbers(std::string_view key, const std::vector<uint32_t>& values) {
    json_.key(key).array(values, [&](uint32_t value) { json_.number(value); });
  }

  void text_or_null(std::string_view key, std::string_view text) {
    text.empty() ? json_.key(key).null() : json_.key(key).string(text);
  }

  void count_or_null(std::string_view key, uint32_t count) {
    count == 0 ? json_.key(key).null() : json_.key(key).number(count);
  }

  void position(const Position& position) {
    text_or_null("file", file_of(result_, position));
    count_or_null("line", position.line);
    count_or_null("column", position.column);
  }

  void place(const Node& node, Address address) {
    json_.key("module").string(result_.modules[node.module].path);
    json_.key("address").string(fmt::format("{:#x}", address));
  }

  void mention(uint32_t id) {
    json_.key("id").number(id);
    text_or_null("name", result_.nodes[id].name);
    position(result_.nodes[id].position);
  }

  void amount(std::string_view key, const Amount& amount) {
    json_.key(key).object([&] {
      json_.key("functions").number(amount.functions);
      json_.key("instructions").number(amount.instructions);
      json_.key("blocks").number(amount.blocks);
      json_.key("complexity").number(amount.complexity);
    });
  }

  void totals(const Totals& totals) {
    json_.key("totals").object([&] {
      amount("all", totals.all);
      amount("reachable", totals.reachable);
      amount("run", totals.run);
      amount("not_run", not_run(totals));
      amount("no_data", totals.no_data);
    });
  }

  void harness(const Harness& harness) {
    json_.key("path").string(harness.path);
    json_.key("entry").object([&] { mention(harness.entry); });
    totals(harness.totals);
    json_.key("has_coverage").boolean(harness.has_coverage);
    objects("coverage", harness.coverage, [&](const CoverageSource& source) {
      json_.key("path").string(source.path);
      json_.key("kind").string(source.kind);
      json_.key("matched").number(source.matched);
      json_.key("total").number(source.total);
      json_.key("unit").string(source.unit);
    });
    bad_inputs("bad_inputs", harness.bad_inputs);
    json_.key("seeds");
    harness.seeding ? json_.object([&] { seeding(*harness.seeding); }) : json_.null();
  }

  void bad_inputs(std::string_view key, const std::vector<BadInput>& inputs) {
    objects(key, inputs, [&](const BadInput& input) {
      json_.key("path").string(input.path);
      json_.key("outcome").string(input.outcome);
    });
  }

  void seeding(const Seeding& seeding) {
    json_.key("folder").string(seeding.folder);
    json_.key("files").number(seeding.files);
    json_.key("instructions").number(seeding.instructions);
    json_.key("functions").number(seeding.functions);
    json_.key("trials").number(seeding.trials);
    json_.key("exhausted").boolean(seeding.is_exhausted);
    bad_inputs("held_back", seeding.held_back);
  }

  void draft(const Draft& draft) {
    json_.key("target").string(result_.nodes[draft.function].label());
    json_.key("function_id").number(draft.function);
    json_.key("source").string(draft.source);
    json_.key("status").string(name_of(draft.status));
    text_or_null("problem", draft.problem);
    draft.status == Draft::Status::runs ? json_.key("instructions").number(draft.instructions)
                                        : json_.key("instructions").null();
  }

  void sink(const SinkCall& sink) {
    json_.key("name").string(sink.name);
    json_.key("danger").string(sink.danger);
    text_or_null("function", result_.nodes[sink.function].name);
    json_.key("function_id").number(sink.function);
    position(sink.position);
    place(result_.nodes[sink.function], sink.address);
    json_.key("coverage").string(name_of(sink.coverage));
    objects("path", sink.path, [&](uint32_t id) { mention(id); });
  }

  void blocker(const Blocker& blocker) {
    const Node& function = result_.nodes[blocker.function];
    text_or_null("function", function.name);
    json_.key("function_id").number(blocker.function);
    position(blocker.position);
    place(function, blocker.address);
    json_.key("harness").number(blocker.harness);
    json_.key("kind").string(name_of(blocker.kind));
    json_.key("summary").string(blocker.summary);
    text_or_null("value", blocker.value);
    text_or_null("source", blocker.source);
    text_or_null("seed", blocker.seed);
    json_.key("tokens").array(blocker.tokens, [&](const std::string& token) { json_.string(to_hex(token)); });
    json_.key("times_run").number(blocker.times_run);
    json_.key("blocked_side").object([&] { position(blocker.blocked_side); });
    json_.key("blocked_instructions").number(blocker.blocked_instructions);
    json_.key("shared_instructions").number(blocker.shared_instructions);
    json_.key("blocked_complexity").number(blocker.blocked_complexity);
    json_.key("shared_complexity").number(blocker.shared_complexity);
    json_.key("blocked_function_count").number(blocker.blocked_function_count);
    objects("blocked_functions", blocker.blocked_functions, [&](uint32_t id) { mention(id); });
  }

  void target(const Target& target) {
    mention(target.function);
    json_.key("signature").string(target.signature);
    json_.key("instructions").number(target.instructions);
    json_.key("functions").number(target.functions);
    json_.key("complexity").number(target.complexity);
  }

  void baseline(const Changes& changes) {
    json_.key("path").string(changes.baseline);
    json_.key("compares_coverage").boolean(changes.compares_coverage);
    for (const ChangeList& list : lists_of(changes)) objects(list.key, list.nodes, [&](uint32_t id) { mention(id); });
  }

  // What functions and tables both have.
  void node(uint32_t id) {
    const Node& node = result_.nodes[id];
    mention(id);
    text_or_null("symbol", node.symbol);
    place(node, node.address);
    json_.key("size").number(node.size);
    text_or_null("folded", node.fold == Fold::none ? "" : name_of(node.fold));
    json_.key("reachable").boolean(node.is_reachable());
    numbers("reached_by", node.reached_by);
    numbers("callers", node.callers);
    objects("calls", node.links, [&](const Link& link) {
      json_.key("to").number(link.to);
      json_.key("evidence").string(name_of(link.evidence));
      json_.key("coverage").string(name_of(link.coverage));
      position(link.position);
    });
  }

  void function(const Node& node) {
    json_.key("inlined").boolean(node.kind == Node::Kind::inlined);
    json_.key("exported").boolean(node.is_exported);
    json_.key("coverage").string(name_of(node.coverage));
    numbers("run_by", node.run_by);
    json_.key("missed").boolean(node.was_missed);
    count_or_null("last_line", node.last_line);
    text_or_null("return_type", node.return_type);
    objects("parameters", node.parameters, [&](const symbols::Parameter& parameter) {
      json_.key("type").string(parameter.type);
      text_or_null("name", parameter.name);
    });
    json_.key("instructions").number(node.instructions);
    json_.key("instructions_run").number(node.instructions_run);
    json_.key("blocks").number(node.blocks);
    json_.key("edges").number(node.edges);
    json_.key("complexity").number(node.complexity);
    json_.key("accumulated_complexity").number(node.accumulated_complexity);
    json_.key("unreached_complexity").number(node.unreached_complexity);
    json_.key("functions_reached").number(node.functions_reached);
  }

  const Result& result_;
  report::JsonWriter json_;
};

}  // namespace

void render_json(const Result& result, const std::optional<Changes>& changes, report::Sink& out) {
  Document(result, out).write(changes);
  out.write("\n");
}

}  // namespace binsmith::reach
