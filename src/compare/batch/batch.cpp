#include "batch/batch.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/digest.h"
#include "base/mapped_file.h"
#include "batch/workers.h"
#include "diff/render/render.h"

namespace binsmith::batch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view try_again = "put right what is named, and run the same command again";

// Of the size and times of a file, or of all below a folder. Reproducible builds pin the time of modification, so
// that alone would miss a new file of the same size.
uint64_t state_of(const std::string& path) {
  const auto state = [](const std::string& file, auto examine) {
    struct stat status{};
    examine(file.c_str(), &status);
    return fast_hash(fmt::format("{} {} {} {}.{} {}.{}", file, status.st_mode, status.st_size, status.st_mtim.tv_sec,
                                 status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
  };
  uint64_t sum = state(path, stat);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error); entry != end(entry); entry.increment(error))
    sum += state(entry->path(), lstat);
  return sum;
}

std::string stamp_of(const Pair& pair, const Options& options) {
  return fmt::format(
      "{:016x}", fast_hash(fmt::format("{} {} {}", state_of(pair.paths.a), state_of(pair.paths.b), options.spelled)));
}

std::optional<Entry> stored_entry(const std::string& path) {
  try {
    Budget budget;
    return parse_entry(read_file(path, budget).bytes(), path);
  } catch (const Error&) {
    return {};
  }
}

template <typename Render>
void write_file(const std::string& path, uint64_t most_bytes, Render render) {
  OutputFile file(path);
  report::Sink out(file, most_bytes);
  render(out);
  file.commit();
}

void write_manifest(const std::vector<Pair>& pairs, const std::string& folder) {
  write_file(fmt::format("{}/{}", folder, manifest_name), 0, [&](report::Sink& out) {
    report::JsonWriter json(out);
    json.object([&] {
      json.key("format").string("binsmith-batch/1");
      json.key("reports").array(pairs, [&](const Pair& pair) { json.string(pair.report_name()); });
    });
    out.write("\n");
  });
}

// The JSON comes last, since it says that the pair is done.
void store(const Pair& pair, const diff::Comparison& comparison, const std::string& stamp, const Options& options) {
  const std::string path = fmt::format("{}/{}", options.folder, pair.report_name());
  if (options.writes_pages && comparison.verdict != diff::Verdict::identical) {
    write_file(page_beside(path), options.most_page_bytes, [&](report::Sink& out) { render_html(comparison, out); });
  } else {
    unlink(page_beside(path).c_str());
  }
  write_file(path, 0, [&](report::Sink& out) {
    report::JsonWriter json(out);
    json.object([&] {
      json.key("format").string("binsmith-diff/1");
      json.key("pair").object([&] {
        json.key("name").string(pair.name);
        json.key("stamp").string(stamp);
      });
      write_comparison(comparison, json);
    });
    out.write("\n");
  });
}

diff::Comparison compare_pair(const Pair& pair, const Options& options, unsigned threads) {
  if (pair.alone && !options.comparison.absent_is_empty) return diff::unpaired(pair.paths, *pair.alone);
  try {
    for (const diff::Side side : diff::sides) {
      std::error_code error;
      if (fs::is_fifo(pair.paths[side], error))
        throw Error("{} is a pipe, which cannot be read again", pair.paths[side]);
    }
    diff::Comparison comparison;
    with_threads(threads, [&] { comparison = diff::compare(pair.paths, options.comparison); });
    return comparison;
  } catch (const std::exception& error) {
    return diff::not_compared(pair.paths, error.what(), try_again);
  }
}

}  // namespace

std::string page_beside(const std::string& report) { return fs::path(report).replace_extension(".html"); }

Run compare_pairs(const std::vector<Pair>& pairs, const Options& options) {
  std::error_code error;
  fs::create_directories(options.folder, error);
  if (error) throw Error("cannot create {}: {}", options.folder, error.message());
  write_manifest(pairs, options.folder);

  Run run;
  const auto path_of = [&](const Pair& pair) { return fmt::format("{}/{}", options.folder, pair.report_name()); };
  std::vector<const Pair*> left;
  for (size_t at = options.shard - 1; at < pairs.size(); at += options.shards) {
    std::optional<Entry> entry = stored_entry(path_of(pairs[at]));
    entry && entry->stamp == stamp_of(pairs[at], options) ? run.entries.push_back(std::move(*entry))
                                                          : left.push_back(&pairs[at]);
  }
  run.resumed = run.entries.size();

  run_workers({.tasks = left.size(),
               .cores = options.cores != 0 ? options.cores : usable_cores(),
               .most_memory = options.most_memory ? *options.most_memory : default_memory_budget(),
               .run =
                   [&](size_t task, unsigned threads) {
                     const std::string stamp = stamp_of(*left[task], options);
                     const diff::Comparison comparison = compare_pair(*left[task], options, threads);
                     // What could not be read, or ran out of time, may do better next time.
                     const bool is_final = !comparison.root->any(
                         [](const diff::Finding& finding) { return finding.cause == diff::Cause::not_compared; });
                     store(*left[task], comparison, is_final ? stamp : "", options);
                   },
               .on_end =
                   [&](size_t task, const std::string& failure) {
                     const Pair& pair = *left[task];
                     if (!failure.empty()) store(pair, diff::not_compared(pair.paths, failure, try_again), "", options);
                     std::optional<Entry> entry = stored_entry(path_of(pair));
                     if (!entry) throw Error("{} vanished, or was changed, as soon as it was written", path_of(pair));
                     run.entries.push_back(std::move(*entry));
                     options.on_progress(run.entries.size(), run.resumed + left.size());
                   }});
  return run;
}

}  // namespace binsmith::batch
