#include <array>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/reports.h"
#include "cli/rewriting.h"
#include "cli/values.h"
#include "profile/any_profile.h"
#include "rewrite/render_optimization.h"
#include "rewrite/train.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

struct OptimizeSettings {
  Rewriting common;
  rewrite::OptimizeOptions options;
  std::vector<std::string> profiles;
  std::vector<std::string> training;
  std::optional<unsigned> rounds;
  std::optional<std::string> html;
  std::vector<std::string> remarks;
};

constexpr std::string_view optimize_footer = R"(BOLT's options may have one dash or two.

Examples:
  binsmith optimize app -o app.fast --train '{} typical-input'
  binsmith optimize libfoo.so.1 -o fast/libfoo.so.1 --train 'LD_LIBRARY_PATH={dir} ./driver'
  binsmith optimize app -o app.fast --profile app.counting.profile --html report.html
  perf record ./app && binsmith optimize app -o app.fast --profile perf.data)";

void turn_off(rewrite::OptimizeOptions& options, Text list) {
  for (const std::string_view pass : split(list, ",")) {
    const std::array flags = {&options.splits,
                              &options.orders_blocks,
                              &options.aligns,
                              &options.clones_tables,
                              &options.orders_functions,
                              &options.leaves_cold,
                              &options.redirects_pointers,
                              &options.bypasses_plt};
    *flags[read_choice(pass, {"split-cold", "order-blocks", "align-loops", "clone-tables", "order-functions",
                              "leave-cold", "redirect-pointers", "bypass-plt"})] = false;
  }
}

std::vector<Option> optimize_options(OptimizeSettings& s) {
  const auto remark = [&s](const std::string& name, const std::string& why) {
    return Option{"--" + name, "", "BOLT's options", why,
                  [&s, name, why](Text) { s.remarks.push_back(fmt::format("-{}: {}", name, why)); }};
  };
  const auto method = [&s](const std::string& name, const std::string& ours, bool& is_on) {
    const auto take = [&s, &is_on, name, ours](Text value) {
      is_on = value != "none";
      if (is_on && value != ours)
        s.remarks.push_back(fmt::format("-{}={}: {} is used in its place", name, value, ours));
    };
    return Option{"--" + name, "METHOD", "BOLT's options", ours + ", or none", take};
  };
  return s.common.options({
      {"--html", "FILE", "Files", "A page with a heat map of the code before and after",
       [&s](Text path) { s.html = path; }},
      {"--profile", "FILE", "Profiles", "Ours, also of an earlier build; perf.data; or BOLT's .fdata. May be repeated",
       [&s](Text path) { s.profiles.push_back(path); }},
      {"--train", "COMMAND", "Profiles",
       "Make one by running this, with {} for an instrumented copy and {dir} for its folder",
       [&s](Text command) { s.training.push_back(command); }},
      {"--rounds", "N", "Profiles",
       "How often --train then times the result beside the original (up to 5). With 0 it is not run",
       [&s](Text count) { s.rounds = static_cast<unsigned>(read_count(count, 0, 1000)); }},
      {"--all", "", "Passes", "Move every function, not only those that ran",
       [&s](Text) { s.options.copies_all = true; }},
      {"--without", "PASSES", "Passes",
       "split-cold, leave-cold, order-blocks, align-loops, clone-tables, order-functions, redirect-pointers or "
       "bypass-plt",
       [&s](Text list) { turn_off(s.options, list); }},

      {"--data", "FILE", "BOLT's options", "As --profile", [&s](Text path) { s.profiles.push_back(path); }},
      {"--skip-funcs", "NAMES", "BOLT's options", "As --skip, with commas between, and .* for *",
       [&s](Text list) {
         for (const std::string_view name : split(list, ","))
           s.common.choice.skip.push_back(replace_all(cut(name, '/').first, ".*", "*"));
       }},
      method("reorder-blocks", "ext-tsp", s.options.orders_blocks),
      method("reorder-functions", "cdsort", s.options.orders_functions),
      {"--plt", "WHICH", "BOLT's options", "hot, or none",
       [&s](Text which) { s.options.bypasses_plt = which != "none"; }},
      remark("split-functions", "needless, as cold code is split off but for --without split-cold"),
      remark("split-all-cold", "needless, as all cold code is always split off"),
      remark("split-eh", "needless, as all cold code is always split off"),
      remark("dyno-stats", "needless, as the report always has such figures"),
      remark("jump-tables", "needless, as hot tables are cloned wherever that is proved safe"),
      remark("use-gnu-stack", "needless, as the output survives strip"),
      remark("icf", "ignored, as functions keep distinct addresses"),
      remark("use-old-text", "ignored, as the old code must stay"),
      remark("update-debug-sections", "needless, as the new code always gets its source lines"),
  });
}

profile::Profile gather_profiles(const OptimizeSettings& settings, const rewrite::Original& original,
                                 std::vector<rewrite::Optimization::Source>& sources) {
  std::optional<profile::Profile> sum;
  const auto add = [&](profile::Profile more) { sum ? merge(*sum, std::move(more)) : void(sum = std::move(more)); };
  for (const std::string& path : settings.profiles) {
    profile::Fitted fitted = profile::read_any_profile(path, original.program(), original.path());
    sources.push_back({path, fitted.share});
    add(std::move(fitted.profile));
  }
  if (!settings.training.empty()) add(train(original, settings.common.choice, settings.training));
  return std::move(sum).value_or(profile::Profile());
}

int run_optimize(OptimizeSettings& settings) {
  const Rewriting& common = settings.common;
  common.check({settings.html}, settings.profiles);
  check_reports_against({common.output, common.json, settings.html}, settings.training);
  if (settings.profiles.empty() && settings.training.empty() && !settings.options.copies_all)
    throw Error("give a profile with --profile FILE, or make one with --train 'COMMAND {{}}'");
  settings.options.choice = common.choice;
  settings.options.debug_link = base_name(common.debug_path());
  for (const std::string& remark : settings.remarks)
    (void)write_all(STDERR_FILENO, fmt::format("binsmith: {}\n", printable(remark)));

  std::optional<OutputFile> output, json, html, text;
  common.open_output(output);
  if (common.json) json.emplace(*common.json);
  if (settings.html) html.emplace(*settings.html);
  if (!(json && json->is_standard_output()) && !(html && html->is_standard_output())) text.emplace("-");
  std::optional<rewrite::Original> original;
  rewrite::Optimization result;
  with_threads(common.threads, [&] {
    common.open_input(original);
    std::vector<rewrite::Optimization::Source> sources;
    const profile::Profile profile = gather_profiles(settings, *original, sources);
    const auto optimize_into = [&](OutputFile& file) {
      std::optional<Progress> progress;
      if (isatty(STDERR_FILENO) != 0) progress.emplace([&] { return "optimizing " + printable(common.input); });
      return optimize(*original, profile, settings.options, file);
    };
    result = settings.training.empty() || settings.rounds == 0U
                 ? optimize_into(*output)
                 : try_out(*original, settings.training, settings.rounds, optimize_into, *output);
    result.profiles = std::move(sources);
  });
  common.commit(*output, result.outcome);

  write_report(json, [&](report::Sink& out) { render_json(result, out); });
  write_report(html, [&](report::Sink& out) { render_html(result, common.output, out); });
  write_report(text, [&](report::Sink& out) { render_text(result, common.output, terminal_for(*text), out); });
  return 0;
}

}  // namespace

Command optimize_command() {
  auto settings = std::make_shared<OptimizeSettings>();
  return {.name = "optimize",
          .question = "Can it run faster? Lays out a binary's code by a profile",
          .options = optimize_options(*settings),
          .footer = std::string(optimize_footer),
          .run = [settings] { return run_optimize(*settings); },
          .takes_single_dashes = true};
}

}  // namespace binsmith::cli
