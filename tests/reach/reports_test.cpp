// The reports, on results that are made up to hold what a compiler seldom gives.
#include "base/error.h"
#include "reach/loading/sources.h"
#include "reach/render/introspector.h"
#include "reach/render/render.h"
#include "support/workspace.h"

namespace binsmith::reach {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Its first function is the entry.
struct Made : Result {
  Made() {
    modules = {{"harness", true, true}};
    harnesses = {{.path = "harness", .has_coverage = true}};
  }

  uint32_t add(const std::string& name, const std::string& file = "/src/a.c", Coverage coverage = Coverage::run,
               bool is_reachable = true) {
    files.push_back(file);
    nodes.push_back({.name = name, .symbol = name, .coverage = coverage});
    if (!file.empty()) nodes.back().position = {static_cast<uint32_t>(files.size() - 1), 1};
    if (is_reachable) nodes.back().reached_by = {0};
    return static_cast<uint32_t>(nodes.size() - 1);
  }

  uint32_t link(uint32_t from, uint32_t to, Evidence evidence = Evidence::direct) {
    nodes[from].links.push_back({to, evidence, Coverage::run, {0, 7}});
    nodes[to].callers.push_back(from);
    return to;
  }
};

class ReachReports : public test::Workspace {
 protected:
  std::string path_of(const std::string& name) const { return sh("printf %s $PWD/") + name; }

  std::string rendered(const std::function<void(report::Sink&)>& render, const std::string& name = "out") const {
    OutputFile file(path_of(name));
    report::Sink out(file);
    render(out);
    file.commit();
    return read(name);
  }

  Changes changes_between(const Result& before, const Result& now) const {
    rendered([&](report::Sink& out) { render_json(before, {}, out); });
    return changes_since(read_baseline(path_of("out")), now);
  }

  void write_introspector(const Result& result, const std::vector<std::string>& paths = {"harness"}) const {
    for (const IntrospectorFile& file : introspector_files(paths))
      rendered([&](report::Sink& out) { file.render(result, out); }, file.name);
  }
};

TEST_F(ReachReports, APathPrefersCertaintyToShortness) {
  Made made;
  const uint32_t entry = made.add("entry"), goal = made.add("goal");
  made.link(entry, goal, Evidence::inferred);
  made.link(made.link(entry, made.add("seen"), Evidence::observed), goal);
  EXPECT_EQ(routes_to(made, "goal").at(0).links.size(), 2U);
  made.link(made.link(made.link(entry, made.add("first")), made.add("second")), goal);
  EXPECT_EQ(routes_to(made, "goal").at(0).links.size(), 3U);
  EXPECT_THAT([&] { routes_to(made, "secnod"); }, testing::ThrowsMessage<Error>(HasSubstr("near it: second")));
}

TEST_F(ReachReports, ABaselineTellsNamesakesApartByTheEndsOfTheirPaths) {
  Made before, now;
  before.add("init", "/old/net/util.c");
  before.add("init", "/old/disk/util.c", Coverage::not_run, false);
  before.add("init", "/old/removed/util.c");
  const uint32_t disk = now.add("init", "/new/disk/util.c");
  const uint32_t net = now.add("init", "/new/net/util.c", Coverage::not_run, false);
  const Changes changes = changes_between(before, now);
  EXPECT_THAT(changes.reach_gained, ElementsAre(disk));
  EXPECT_THAT(changes.coverage_gained, ElementsAre(disk));
  EXPECT_THAT(changes.reach_lost, ElementsAre(net));
  EXPECT_THAT(changes.coverage_lost, ElementsAre(net));
}

TEST_F(ReachReports, InliningRemovalAndMissingDataLoseNothing) {
  Made before, now;
  for (const char* name : {"inlined", "removed", "uncounted", "stripped", "not\xffutf8"}) before.add(name);
  now.add("inlined", "/src/a.c", Coverage::not_run, false);
  now.nodes[now.add("inlined")].kind = Node::Kind::inlined;
  now.add("uncounted", "/src/a.c", Coverage::no_data);
  now.add("stripped", "");
  now.add("not\xffutf8");
  const Changes changes = changes_between(before, now);
  EXPECT_FALSE(changes.has_losses());
  EXPECT_THAT(changes.reach_gained, IsEmpty());
  EXPECT_THAT(changes.coverage_gained, IsEmpty());
}

TEST_F(ReachReports, TheDictionaryHasEachTokenOnceInPiecesThatFit) {
  Made made;
  made.add("two\nlines");
  made.blockers = {{.tokens = {"GIF8", std::string("\"\\\0\xff", 4), ""}},
                   {.tokens = {"GIF8", std::string(64, 'a') + "b"}}};
  rendered([&](report::Sink& out) { render_dictionary(made, out); });
  EXPECT_EQ(sh("grep -v -e '^#' -e '^$' out"),
            fmt::format("\"GIF8\"\n{}\n\"{:a<64}\"\n\"b\"\n", R"("\x22\x5c\x00\xff")", ""));
}

TEST_F(ReachReports, TextSpellsOutControlCharacters) {
  Made made;
  const std::string clear = "\x1b[2J";
  const uint32_t entry = made.add(clear, clear);
  made.link(entry, made.add("goal", clear));
  made.nodes[0].was_missed = true;
  made.harnesses = {{.path = clear, .has_coverage = true, .coverage = {{clear}}, .bad_inputs = {{clear, clear}}},
                    {.path = clear}};
  made.blockers = {{.summary = clear}, {.kind = Blocker::Kind::error_path}};
  made.targets = {{.signature = clear}};
  made.warnings = {clear};
  const std::string text = rendered([&](report::Sink& out) {
    render_summary(made, 5, {}, out);
    render_functions(made, {}, out);
    render_routes(made, routes_to(made, "goal"), 5, {}, out);
    render_changes(made, {.baseline = clear, .reach_lost = {0}}, 5, {}, out);
    render_warnings(made, {}, out);
  });
  EXPECT_THAT(text, HasSubstr(R"(The static graph missed 1 function that ran: \x1b[2J)"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST_F(ReachReports, SourcesAreRegularFilesFoundByTheLongestEnd) {
  sh("mkdir -p tree/lib && echo short >tree/a.c && echo long >tree/lib/a.c && mkfifo pipe.c");
  const std::vector folders = {path_of("tree")};
  Sources sources(folders);
  EXPECT_THAT(sources.read("/gone/lib/a.c").lines, ElementsAre("long\n"));
  EXPECT_THAT(sources.read("/gone/a.c").lines, ElementsAre("short\n"));
  EXPECT_THAT(sources.read(path_of("pipe.c")).problem, HasSubstr("pipe.c"));
  EXPECT_THAT(sources.read("/gone/lib").problem, HasSubstr("/gone/lib"));
}

TEST_F(ReachReports, IntrospectorsTreeLooksThroughTablesAndFoldedCode) {
  Made made;
  const uint32_t entry = made.add("entry", "/my src/a.c"), table = made.add("table"), sort = made.add("sort", "");
  made.nodes[table].kind = Node::Kind::table;
  made.nodes[sort].fold = Fold::standard_library;
  made.link(made.link(made.link(entry, table), made.add("handler")), entry);
  made.link(made.link(entry, sort), made.add("\"less\"\n"));
  made.totals = {.all = {.functions = 3}, .reachable = {.functions = 2}};
  made.harnesses.push_back(made.harnesses.front());
  write_introspector(made, {"a/fuzz", "b/fuzz"});
  EXPECT_THAT(read("fuzzerLogFile-fuzz.data"), testing::StartsWith("Call tree\n"
                                                                   "entry /my%20src/a.c linenumber=-1\n"
                                                                   "  sort  linenumber=7\n"
                                                                   "  handler /src/a.c linenumber=7\n"
                                                                   "    entry /my%20src/a.c linenumber=7\n"
                                                                   "  \"less\""));
  EXPECT_EQ(sh("sed -e '1,/Elements/{/Elements/!d}' -e 's/^  Elements://' -e '$d' fuzzerLogFile-fuzz-2.data.yaml | jq "
               "-c 'map(.functionDepth)'"),
            "[1,0,0]\n");
  EXPECT_EQ(sh(R"(jq '.MergedProjectProfile.stats["reached-function-percentage"]' summary.json)"), "66.67\n");
  EXPECT_EQ(sh("jq length all-fuzz-introspector-functions.json branch-blockers.json"), "3\n2\n");
}

TEST_F(ReachReports, ALongChainTakesLinearRoom) {
  Made made;
  for (uint32_t last = made.add("entry"); last < 5000;) last = made.link(last, made.add(fmt::format("f{}", last)));
  EXPECT_EQ(routes_to(made, "f4999").at(0).links.size(), 5000U);
  write_introspector(made);
  EXPECT_LT(read("fuzzerLogFile-harness.data").size(), 5000U * 450);
}

}  // namespace
}  // namespace binsmith::reach
