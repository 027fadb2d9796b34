#include "rewrite/instrument.h"

#include <filesystem>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/reports.h"
#include "cli/rewriting.h"
#include "rewrite/render.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

struct InstrumentSettings {
  Rewriting common;
  std::optional<std::string> profile;
  bool is_exact = false;
};

constexpr std::string_view instrument_footer =
    R"(Each run of the new file adds to the profile, however it ends. BINSMITH_PROFILE_DIR moves the profile to another folder.

Examples:
  binsmith instrument app -o app.counting && ./app.counting && binsmith profile show app app.counting.profile
  binsmith instrument /usr/lib/x86_64-linux-gnu/libz.so.1 -o lib/libz.so.1 --exact
  binsmith instrument app -o half --only 0x1000-0x8000      to find a function that breaks)";

int run_instrument(const InstrumentSettings& settings) {
  const Rewriting& common = settings.common;
  const std::string profile = settings.profile.value_or(common.output + ".profile");
  common.check({profile}, {});
  if (profile == "-" || std::filesystem::is_directory(profile)) throw Error("the profile {} must be a file", profile);
  const rewrite::InstrumentOptions options{std::filesystem::weakly_canonical(std::filesystem::absolute(profile)),
                                           settings.is_exact,
                                           common.choice,
                                           {},
                                           std::string(base_name(common.debug_path()))};

  std::optional<OutputFile> output, json, text;
  common.open_output(output);
  if (common.json) json.emplace(*common.json);
  if (!json || !json->is_standard_output()) text.emplace("-");
  rewrite::Outcome outcome;
  with_threads(common.threads, [&] {
    std::optional<Progress> progress;
    if (isatty(STDERR_FILENO) != 0) progress.emplace([&] { return "instrumenting " + printable(common.input); });
    std::optional<rewrite::Original> original;
    common.open_input(original);
    outcome = instrument(*original, options, *output);
  });
  common.commit(*output, outcome);

  write_report(json, [&](report::Sink& out) {
    report::JsonWriter writer(out);
    writer.object([&] {
      writer.key("format").string("binsmith-instrument/1");
      writer.key("profile").string(options.profile);
      writer.key("exact").boolean(options.is_exact);
      render_outcome(outcome, writer);
    });
    out.write("\n");
  });
  write_report(text, [&](report::Sink& out) {
    render_outcome(outcome, common.output, terminal_for(*text), out);
    out.print("Run it, and then: binsmith profile show {} {}\n", printable(common.input), printable(profile));
  });
  return 0;
}

}  // namespace

Command instrument_command() {
  auto s = std::make_shared<InstrumentSettings>();
  std::vector<Option> options = s->common.options({
      {"--profile", "FILE", "Counting", "Where its runs are counted (the output's name with .profile)",
       [s](Text path) { s->profile = path; }},
      {"--exact", "", "Counting", "Slower, but loses no count to racing threads or a crash",
       [s](Text) { s->is_exact = true; }},
  });
  return {"instrument", "What runs? Makes a copy of a binary that counts it", std::move(options),
          std::string(instrument_footer), [s] { return run_instrument(*s); }};
}

}  // namespace binsmith::cli
