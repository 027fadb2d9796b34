#include "base/parallel.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/reports.h"
#include "cli/values.h"
#include "elf/address_map.h"
#include "inspect/disassembly.h"
#include "profile/fdata.h"
#include "profile/file.h"
#include "profile/show/show.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

struct ProfileSettings {
  std::vector<std::string> operands;
  std::optional<std::string> function;
  std::optional<std::string> json;
  std::optional<std::string> html;
  std::optional<std::string> output;
  std::optional<std::string> fdata;
  std::optional<std::string> lcov;
  std::vector<std::string> debug_roots;
  size_t rows = 20;
};

constexpr std::string_view profile_footer = R"(Actions:
  binsmith profile show BINARY PROFILE...                  the hottest functions and blocks
  binsmith profile merge PROFILE... -o FILE
  binsmith profile export BINARY PROFILE... --fdata FILE --lcov FILE

BINARY is the original file, not the instrumented one. Several profiles are added up.)";

std::vector<Option> profile_options(ProfileSettings& s) {
  return {
      {"ACTION", "", "", "show, merge or export, with its files", {}, {"show", "merge", "export"}},
      {"--function", "NAME", "show", "Disassemble one with its counts: a name, or 0xADDRESS",
       [&s](Text name) { s.function = name; }},
      {"--top", "N", "show", "How many functions to list (20)",
       [&s](Text count) { s.rows = read_count(count, 1, UINT32_MAX); }},
      {"--json", "FILE", "show", "Every count, as JSON. FILE may be - for standard output",
       [&s](Text path) { s.json = path; }},
      {"--html", "FILE", "show", "A page of the hottest functions, blocks and source lines",
       [&s](Text path) { s.html = path; }},
      debug_dir_option("show", s.debug_roots),
      {"-o,--output", "FILE", "merge", "The sum", [&s](Text path) { s.output = path; }},
      {"--fdata", "FILE", "export", "For BOLT", [&s](Text path) { s.fdata = path; }},
      {"--lcov", "FILE", "export", "Counts by source line, for genhtml and the like",
       [&s](Text path) { s.lcov = path; }},
  };
}

profile::Profile sum_of(std::span<const std::string> paths, const listing::Input* input) {
  profile::Profile sum = profile::read_profile(paths.front());
  if (input != nullptr) require_program(sum, paths.front(), profile::identity_of(input->file()), input->path());
  for (const std::string& path : paths.subspan(1)) {
    profile::Profile more = profile::read_profile(path);
    require_program(more, path, sum.program, input != nullptr ? input->path() : "the program of " + paths.front());
    merge(sum, std::move(more));
  }
  return sum;
}

void write_to(const std::optional<std::string>& path, const std::function<void(report::Sink&)>& render) {
  std::optional<OutputFile> file;
  if (path) file.emplace(*path);
  write_report(file, render);
}

void show(const ProfileSettings& settings, listing::Input& input, const profile::Profile& sum) {
  const std::optional<listing::Listing> listing =
      settings.function ? std::optional(inspect::disassemble(input, *settings.function)) : std::nullopt;
  write_to(settings.json, [&](report::Sink& out) { render_json(sum, *input.names(), out); });
  write_to(settings.html, [&](report::Sink& out) { render_html(sum, input, settings.rows, out); });
  const auto takes_output = [](const std::optional<std::string>& path) { return path == "-" || path == "/dev/stdout"; };
  std::optional<OutputFile> text;
  if (!takes_output(settings.json) && !takes_output(settings.html)) text.emplace("-");
  write_report(text, [&](report::Sink& out) {
    listing ? render_listing(sum, *listing, *input.names(), terminal_for(*text), out)
            : render_summary(sum, input, settings.rows, terminal_for(*text), out);
  });
}

int run_profile(ProfileSettings& settings) {
  const std::string action = settings.operands.empty() ? "" : settings.operands.front();
  if (action != "show" && action != "merge" && action != "export")
    throw Error("say what to do with the profile: show, merge or export");
  const std::vector<std::string> files(settings.operands.begin() + 1, settings.operands.end());
  if (files.size() < (action == "merge" ? 1U : 2U))
    throw Error("profile {} needs {}at least one profile", action, action == "merge" ? "" : "the original binary and ");
  if ((action == "merge") != settings.output.has_value())
    throw Error("-o FILE goes with profile merge, which needs it");
  if ((action == "export") != (settings.fdata || settings.lcov))
    throw Error("--fdata FILE and --lcov FILE go with profile export, which needs one");
  if (action != "show" && (settings.json || settings.html || settings.function))
    throw Error("--json, --html and --function go with profile show");
  check_reports({settings.json, settings.html, settings.output, settings.fdata, settings.lcov}, files);
  if (action == "merge") {
    const profile::Profile sum = sum_of(files, nullptr);
    write_to(settings.output, [&](report::Sink& out) { out.write(profile_bytes(sum)); });
    return 0;
  }

  settings.debug_roots.emplace_back("/usr/lib/debug");
  with_threads(0, [&] {
    listing::Input input(files.front(), settings.debug_roots);
    if (input.file().find(elf::new_code_section) != nullptr)
      throw Error("binsmith wrote {}; name the original that it was made from", input.path());
    const profile::Profile sum = sum_of(std::span(files).subspan(1), &input);
    if (input.names() == nullptr)
      throw Error("cannot read the code of {}: {}", input.path(), some_of(input.problems()));
    if (action == "show") show(settings, input, sum);
    write_to(settings.lcov, [&](report::Sink& out) { write_lcov(sum, input, out); });
    write_to(settings.fdata, [&](report::Sink& out) { write_fdata(sum, input.names()->program(), out); });
    if (!input.problems().empty()) throw Error("{}: {}", input.path(), input.problems().front());
  });
  return 0;
}

}  // namespace

Command profile_command() {
  auto settings = std::make_shared<ProfileSettings>();
  return {"profile",
          "What ran? Shows, merges or exports the counts",
          profile_options(*settings),
          std::string(profile_footer),
          [settings] { return run_profile(*settings); },
          [settings](std::span<char* const> rest) -> size_t {
            settings->operands.emplace_back(rest.front());
            return 1;
          }};
}

}  // namespace binsmith::cli
