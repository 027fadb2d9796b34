#include "cli/many_pairs.h"

#include <algorithm>

#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "batch/render/render.h"
#include "cli/reports.h"
#include "cli/values.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

void read_shard(std::string_view text, batch::Options& options) {
  options.shard = parse_number(cut(text, '/').first).value_or(0);
  options.shards = parse_number(cut(text, '/').second).value_or(0);
  if (options.shard < 1 || options.shard > options.shards || options.shards > UINT32_MAX)
    throw Error("expected I/N with I from 1 to N, such as 1/8, and got '{}'", text);
}

std::vector<batch::Pair> pairs_of(const ManyPairs& settings, const diff::Both<std::string>& folders) {
  if (settings.list.has_value() == settings.takes_folders)
    throw Error("give either --pairs LIST or --each DIR_A DIR_B");
  if (settings.options.folder.empty()) throw Error("many pairs need a folder for their reports: add --out-dir DIR");
  if (settings.takes_folders) {
    if (folders.b.empty()) throw Error("--each needs two folders");
    if (is_same_path(settings.options.folder, folders.a) || is_same_path(settings.options.folder, folders.b))
      throw Error("the reports would be written among the inputs. Give --out-dir another folder");
    return batch::pair_folders(folders, settings.options.folder);
  }
  if (!folders.a.empty()) throw Error("--pairs takes its paths from the list, so {} is one too many", folders.a);
  const bool is_piped = settings.list == "-";
  Budget budget;
  return batch::parse_pairs(read_file(is_piped ? "/dev/stdin" : *settings.list, budget).bytes(),
                            is_piped ? "standard input" : *settings.list);
}

// A pair's reports have a hash in their names. The list of them has not.
void check_manifest(const ManyPairs& settings, const std::vector<batch::Pair>& pairs) {
  const std::string manifest = fmt::format("{}/{}", settings.options.folder, batch::manifest_name);
  if (access(manifest.c_str(), F_OK) != 0) return;
  const auto is_manifest = [&](const std::string& path) { return is_same_path(path, manifest); };
  const auto has_it = [&](const batch::Pair& pair) { return is_manifest(pair.paths.a) || is_manifest(pair.paths.b); };
  if ((settings.list && is_manifest(*settings.list)) || std::ranges::any_of(pairs, has_it))
    throw Error("the report {} would overwrite an input. Give --out-dir another folder", manifest);
}

}  // namespace

std::vector<Option> many_pairs_options(ManyPairs& settings) {
  ManyPairs& s = settings;
  std::vector<Option> options = {
      {"--pairs", "FILE", "Many pairs", "Compare the two paths on each line, between which is a tab or a comma",
       [&s](Text path) { s.list = path; }},
      {"--each", "", "Many pairs", "Compare each package below A with its like below B",
       [&s](Text) { s.takes_folders = true; }},
      {"--out-dir", "DIR", "Many pairs",
       "Write a JSON report for each pair here. Those that are there already are kept",
       [&s](Text path) { s.options.folder = path; }},
      {"--pages", "", "Many pairs", "Also write an HTML report for each pair that differs",
       [&s](Text) { s.options.writes_pages = true; }},
      {"--shard", "I/N", "Many pairs", "Do only the Ith of N equal shares, counted from 1",
       [&s](Text text) { read_shard(text, s.options); }},
      {"--max-memory", "BYTES", "Many pairs", "What all comparisons may take together (half of the memory)",
       [&s](Text size) { s.options.most_memory = read_size(size); }},
  };
  for (Option& option : options) {
    option.take = [&s, take = option.take](Text value) {
      take(value);
      s.is_asked_for = true;
    };
  }
  return options;
}

int run_many_pairs(ManyPairs& settings, const diff::Both<std::string>& folders, bool shows_progress,
                   bool fails_on_incidental) {
  batch::Options& options = settings.options;
  if (options.most_memory == 0) options.most_memory = UINT64_MAX;
  if (options.writes_pages) options.spelled += "--pages";
  StatusLine status_line(shows_progress);
  options.on_progress = [&](size_t done, size_t all) {
    status_line.show(fmt::format("{} of {}", with_commas(done), counted(all, "pair")));
  };
  const std::vector<batch::Pair> pairs = pairs_of(settings, folders);
  check_manifest(settings, pairs);
  batch::Run run = compare_pairs(pairs, options);
  status_line.erase();

  const batch::Summary summary = summarize(std::move(run.entries));
  std::optional<OutputFile> text(std::in_place, "-");
  write_report(text, [&](report::Sink& out) {
    if (summary.entries.empty()) return out.write("This shard has no pair.\n");
    render_text(summary, terminal_for(*text), out);
    out.print("\n{} written to {}{}.\n", counted(summary.entries.size() - run.resumed, "report"),
              printable(options.folder),
              run.resumed > 0 ? fmt::format(", which had {} already", with_commas(run.resumed)) : "");
  });
  return summary.status(fails_on_incidental);
}

}  // namespace binsmith::cli
