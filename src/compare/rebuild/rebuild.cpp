#include "rebuild/rebuild.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include "base/child.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "rebuild/build.h"
#include "rebuild/origins/signs.h"
#include "rebuild/origins/walk.h"
#include "rebuild/record/guard.h"
#include "rebuild/redaction.h"
#include "report/secret_sources.h"

namespace binsmith::rebuild {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A build that succeeded.
struct Built {
  Built(const std::string& folder, uint64_t most_kept_bytes) : spool(folder, most_kept_bytes) {}

  Spool spool;
  Record record;
  std::string outputs;  // The folder with their copies.
  std::vector<Product> products;
};

std::string ending_of(int status) {
  return WIFEXITED(status) ? fmt::format("exit {}", WEXITSTATUS(status)) : signal_abbreviation(WTERMSIG(status));
}

std::vector<std::string> last_lines_of(const std::string& log, report::Secrets& secrets) {
  constexpr size_t most = 8;
  Budget budget;
  const Blob text = log.empty() ? Blob() : read_file(log, budget);
  const auto tail = [&](size_t size) { return text.bytes().substr(text.size() - std::min(text.size(), size)); };
  secrets.learn_text(tail(64 * KiB));
  const std::vector<std::string_view> lines = split(tail(4 * KiB), "\r\n");
  return {lines.end() - static_cast<ptrdiff_t>(std::min(most, lines.size())), lines.end()};
}

std::vector<Product> products_with_findings(const Built& built, const diff::Comparison& comparison) {
  std::set<std::string> copies;
  for (const diff::Located& located : comparison.findings) {
    if (located.path.empty()) continue;
    for (const diff::Side side : diff::sides)
      copies.insert((fs::path(built.outputs) / located.path.front()->names[side]).lexically_normal());
  }
  std::vector<Product> products;
  std::ranges::copy_if(built.products, std::back_inserter(products), [&](const Product& product) {
    return copies.contains(fs::path(product.copy).lexically_normal());
  });
  return products;
}

// A local time looks like any time, and a locale's order like any order. That the clock alone did not bring it tells.
Source source_under(Variation variation, Source source) {
  const bool is_order = source == Source::hash_order || source == Source::folder_order || source == Source::scheduling;
  const bool is_vague = source == Source::unknown || source == Source::randomness || source == Source::system_state;
  switch (variation) {
    case Variation::clock: return source;
    case Variation::path: return is_vague ? Source::build_path : source;
    case Variation::umask: return is_vague ? Source::umask : source;
    case Variation::time_zone: return is_vague || source <= Source::file_time ? Source::time_zone : source;
    case Variation::locale: return is_vague || is_order || source == Source::clock ? Source::locale : source;
    case Variation::jobs: return is_vague ? Source::jobs : source;
  }
  return source;
}

class Rebuild {
 public:
  Rebuild(const Options& options, std::string home)
      : options_(options), home_(std::move(home)), work_(fs::canonical(folder_.path())) {}

  // `written` is where links lead that an earlier try wrote through.
  Result run(const std::vector<std::string>& written) {
    if (is_within(work_, home_))
      throw Error("the copies would be made in {}, inside the folder to copy. Set TMPDIR to a folder outside it",
                  folder_of(work_));
    result_.outputs = output_patterns(options_.outputs, home_);
    Surroundings& surroundings = surroundings_.emplace(home_, work_);
    for (const std::string& target : written) surroundings.borrow(target);
    result_.notes = copy_sources(surroundings, sources(), result_.outputs);
    if (!written.empty())
      note(fmt::format("The build writes through a link to {}, so each build had a copy of that too.",
                       some_of(written)));
    try {
      build_all();
    } catch (const Error& error) {
      if (!options_.keeps_trees) throw;
      folder_.keep();
      throw Error("{}. The trees are in {}", error.what(), work_);
    }
    if (options_.keeps_trees) {
      for (const std::string& needless : {sources(), scratch()}) remove_tree(needless);
      folder_.keep();
      result_.kept = work_;
    }
    hide_secrets(result_, secrets_);
    return std::move(result_);
  }

 private:
  std::string sources() const { return work_ + "/sources"; }
  std::string scratch() const { return work_ + "/scratch"; }

  void build_all() {
    const Conditions usual = conditions_for(Variation::clock, options_.command);
    first_ = build("first", usual);
    if (first_ && leave_out_stale_objects(usual)) {
      first_.reset();
      for (const char* old : {"/first", "/first-outputs"}) remove_tree(work_ + old);
      first_ = build("first", usual);
    }
    if (!first_) return;
    add_notes(*first_);
    for (const Variation variation : options_.variations) {
      const Conditions conditions = conditions_for(variation, options_.command);
      const std::unique_ptr<Built> other =
          build(variation == Variation::clock ? "second" : name_of(variation), conditions);
      if (!other) return;
      add_notes(*other);
      options_.on_progress("comparing");
      with_threads(0, [&] { compare(*other, {variation, conditions.description}); });
    }
  }

  // Two builds that link the same old objects agree, whatever went into those. So they are taken out of the sources, if
  // the build then makes them anew. That may show older ones behind them, as with an archive's members.
  bool leave_out_stale_objects(const Conditions& conditions) {
    std::vector<std::string> left_out;
    for (std::set<std::string> stale = first_->record.stale_objects; !stale.empty();) {
      std::optional<std::set<std::string>> behind;
      // Some may have come with the sources. A build that fails without those still shows which others it makes.
      for (size_t tried = 0; !behind && !stale.empty() && std::exchange(tried, stale.size()) != stale.size();)
        behind = try_without(stale, conditions);
      if (!behind) break;
      remove_from(fs::path(sources()) / base_name(home_), stale);
      left_out.insert(left_out.end(), stale.begin(), stale.end());
      stale = *std::move(behind);
      for (const std::string& path : left_out) stale.erase(path);
    }
    if (!left_out.empty())
      note(fmt::format("Left out of the copy, so that each build makes them anew: {}.", some_of(left_out)));
    return !left_out.empty();
  }

  // A path that the build knew may lead out through a link in a fresh copy.
  void remove_from(const fs::path& root, const std::set<std::string>& paths) const {
    for (const std::string& path : paths) {
      if (exists_within(root / path, work_)) remove_tree(root / path);
    }
  }

  // The stale objects that are still used then, if the build succeeds and makes all of `objects`. Those that it does
  // not make are taken out of that set.
  std::optional<std::set<std::string>> try_without(std::set<std::string>& objects, const Conditions& conditions) {
    const Build build = prepare("trial", conditions, "building without the old objects");
    remove_from(build.root, objects);
    Built built(work_, 0);
    const int status = record_build(build, built.spool, built.record, secrets_);
    for (const std::string& needless : {build.aside, build.aside + ".log"}) remove_tree(needless);
    const size_t given =
        std::erase_if(objects, [&](const std::string& path) { return !built.record.makers.contains(path); });
    return status == 0 && given == 0 ? std::optional(built.record.stale_objects) : std::nullopt;
  }

  Build prepare(std::string_view name, const Conditions& conditions, const std::string& stage) const {
    const std::string place = fmt::format("{}/{}", work_, name);
    Build build{conditions,
                fmt::format("{}/{}/{}", work_, conditions.site, base_name(home_)),
                place,
                &*surroundings_,
                options_.shows_output ? "" : place + ".log",
                first_ ? &first_->record : nullptr};
    build.on_tick = [this, stage, start = Clock::now()] {
      options_.on_progress(fmt::format("{}: {} s", stage, (Clock::now() - start) / 1s));
    };
    copy_tree(sources(), fs::path(build.root).parent_path());
    return build;
  }

  // Null if it fails.
  std::unique_ptr<Built> build(std::string_view name, const Conditions& conditions) {
    const Build build =
        prepare(name, conditions,
                fmt::format("build {} of {}", first_ ? result_.trials.size() + 2 : 1, options_.variations.size() + 1));
    for (; Clock::now() < earliest_start_; throw_if_interrupted()) std::this_thread::sleep_for(10ms);
    auto built = std::make_unique<Built>(work_, options_.most_kept_bytes);
    const Clock::time_point start = Clock::now();
    if (const int status = record_build(build, built->spool, built->record, secrets_); status != 0) {
      const bool is_varied = name != "first" && name != "second";
      explain_failure(
          build, is_varied ? fmt::format("the build with {} failed ({})", conditions.description, ending_of(status))
                           : fmt::format("the {} build failed ({})", name, ending_of(status)));
      return nullptr;
    }
    // Each step must see a later second than it did before. Zip counts in twos, which only a short build cannot span.
    if (!first_)
      earliest_start_ = Clock::now() + std::max<Clock::duration>(1020ms, 2020ms - (Clock::now() - start) / 2);

    built->outputs = build.aside + "-outputs";
    // What a daemon wrote was not traced, so a path that is new counts too.
    const auto is_made = [&](const std::string& path) {
      std::error_code error;
      return built->record.makers.contains(path) || built->record.survivors.contains(path) ||
             !fs::exists(fs::symlink_status(fs::path(sources()) / base_name(home_) / path, error));
    };
    built->products = collect_outputs(fmt::format("{}/{}", build.aside, base_name(home_)), build.root, result_.outputs,
                                      built->outputs, is_made);
    return built;
  }

  void explain_failure(const Build& failed, std::string headline) {
    Failure& failure = result_.failure.emplace(std::move(headline), std::make_unique<explain::Explanation>(),
                                               last_lines_of(failed.log, secrets_));
    const Build again = prepare("again", failed.conditions, "building again, to see why it failed");
    explain_build(again, *failure.explanation);
    if (!failure.explanation->cause) return note("Run again to find the cause, it succeeded. It may have a race.");
    // The copy will be gone, and the user's folder is where to try the command.
    explain::Cause& cause = *failure.explanation->cause;
    cause.summary = replace_all(cause.summary, again.root + "/", "");
    for (explain::Exhibit& exhibit : cause.evidence) {
      for (std::string& line : exhibit.lines) line = replace_all(replace_all(line, again.root, "."), "cd . && ", "");
    }
  }

  void note(const std::string& text) {
    if (std::ranges::count(result_.notes, text) == 0) result_.notes.push_back(text);
  }

  void add_notes(const Built& built) {
    const Record& record = built.record;
    const auto some = [](const auto& names) { return some_of({names.begin(), names.end()}); };
    if (!record.stale_objects.empty())
      note(fmt::format("The build used {} without making it anew, which can hide a difference. Clean the folder first.",
                       some(record.stale_objects)));
    if (!record.leftovers.empty())
      note(fmt::format("A later build read {}, which the first left behind. That can hide a difference.",
                       some(record.leftovers)));
    if (!record.killed_daemons.empty())
      note(fmt::format("Killed when the build ended: {}.", some(record.killed_daemons)));
    has_overflowed_ |= built.spool.has_overflowed();
  }

  // A summary quotes a piece of a line, which may lack the name that makes it a secret.
  void learn_from_outputs(const Built& built, const diff::Comparison& comparison) {
    report::SecretSources sources;
    for (const Product& product : products_with_findings(built, comparison))
      sources.learn_from_disk(product.path, product.copy, secrets_);
  }

  void compare(const Built& other, Trial trial) {
    trial.comparison = diff::compare({first_->outputs, other.outputs}, options_.comparison);
    if (!options_.keeps_trees)
      trial.comparison.root->names = {"the first build", fmt::format("the build with {}", trial.description)};
    if (!trial.comparison.findings.empty()) {
      learn_from_outputs(*first_, trial.comparison);
      learn_from_outputs(other, trial.comparison);
      Pair pair({&first_->record, &other.record}, {&first_->spool, &other.spool}, scratch(), options_.comparison);
      Origins origins = find_origins(
          pair, {products_with_findings(*first_, trial.comparison), products_with_findings(other, trial.comparison)});
      for (Origin& origin : origins.found) trial.matters |= add(std::move(origin), trial.variation);
      if (!origins.untraced.empty()) note(fmt::format("No origin was found for {}.", some_of(origins.untraced)));
      if (has_overflowed_)
        note("Not all files and pipes were kept, so some origins are less exact. Raise --max-kept-size.");
      trial.matters |= result_.trials.empty() || result_.trials.front().comparison.findings.empty();
    }
    if (result_.trials.empty() && trial.comparison.findings.empty()) {
      if (const std::vector<std::string> dated = dated_today(first_->products); !dated.empty())
        note(fmt::format("Today's date stands in {}. If it is the clock's, a build on another day will differ.",
                         some_of(dated)));
    }
    result_.trials.push_back(std::move(trial));
  }

  // False if the clock alone brought it too. All trials share the first build, so its words identify an origin.
  bool add(Origin origin, Variation variation) {
    const auto key = std::tuple(origin.first().command, origin.folder, origin.first().file, origin.source);
    if (variation != Variation::clock && by_the_clock_.contains(key)) return false;
    if (variation == Variation::clock) by_the_clock_.insert(key);
    origin.variation = variation;
    if (const Source source = source_under(variation, origin.source); source != origin.source) {
      origin.source = source;
      origin.fix = fix_for({.program = origin.first().program}, {source});
    }
    result_.origins.push_back(std::move(origin));
    return true;
  }

  const Options& options_;
  std::string home_;
  TemporaryFolder folder_{"rebuild"};
  std::string work_;
  std::optional<Surroundings> surroundings_;
  report::Secrets secrets_;
  std::unique_ptr<Built> first_;
  Clock::time_point earliest_start_;
  bool has_overflowed_ = false;
  std::set<std::tuple<std::string, std::string, std::string, Source>> by_the_clock_;
  Result result_;
};

}  // namespace

const Trial& Result::shown() const {
  const auto differs = [](const Trial& trial) { return !trial.comparison.findings.empty(); };
  const auto is_different = [&](const Trial& trial) {
    return differs(trial) && trial.comparison.verdict == diff::Verdict::different;
  };
  auto found = std::ranges::find_if(trials, is_different);
  if (found == trials.end()) found = std::ranges::find_if(trials, differs);
  return found != trials.end() ? *found : trials.front();
}

Result rebuild(const Options& options) {
  const InterruptionGuard guard;
  for (std::vector<std::string> written;;) {
    try {
      return Rebuild(options, fs::current_path()).run(written);
    } catch (const WritesBehindLink& stop) {
      written.push_back(stop.target);
    } catch (const Interrupted&) {
      throw Error("interrupted");  // Only so that all is unwound. The guard ends the process.
    }
  }
}

}  // namespace binsmith::rebuild
