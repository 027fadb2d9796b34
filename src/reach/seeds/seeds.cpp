// The search runs a copy of a process that was stopped half way, which is not quite how a fuzzer will run the harness.
// So what it finds is run again as any corpus is, and counts only if it then does the same.
#include "reach/seeds/seeds.h"

#include <sched.h>

#include <filesystem>

#include "base/digest.h"
#include "base/error.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/output_file.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "reach/corpus/inputs.h"
#include "reach/corpus/launcher.h"
#include "reach/coverage/apply.h"
#include "reach/graph/entry.h"
#include "reach/seeds/search.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

// Tracer and tracee take turns, and to wake another core costs several times what a stop does.
class OneCore {
 public:
  OneCore() {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    cpu_set_t here{};
    CPU_SET(static_cast<size_t>(sched_getcpu()), &here);
    sched_setaffinity(0, sizeof here, &here);
  }
  OneCore(const OneCore&) = delete;
  OneCore& operator=(const OneCore&) = delete;
  ~OneCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

 private:
  cpu_set_t allowed_{};
};

// The small ones, and of many only some of each size.
std::vector<std::string> read_starts(std::vector<std::string> paths) {
  constexpr size_t most_starts = 256;
  std::erase_if(paths, [](const std::string& path) { return fs::file_size(path) > 64 * KiB; });
  std::ranges::stable_sort(paths, {}, [](const std::string& path) { return fs::file_size(path); });
  std::vector<std::string> starts;
  for (size_t at = 0; at < paths.size(); at += paths.size() / most_starts + 1) {
    Budget budget;
    starts.emplace_back(read_file(paths[at], budget).bytes());
  }
  return starts.empty() ? std::vector<std::string>{""} : starts;
}

void write_file(const fs::path& path, Bytes bytes) {
  fs::create_directories(path.parent_path());
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

class Sower {
 public:
  Sower(const Graph& graph, const Options& options, Harness& harness)
      : graph_(graph),
        options_(options),
        harness_(harness),
        out_(harness.seeding.emplace()),
        corpus_(corpus_for(harness.path, options)),
        inputs_(list_inputs(corpus_.paths)),
        extension_(fs::path(inputs_.front()).extension()) {
    out_.folder = options.harnesses.size() > 1 ? fs::path(*options.seeds.folder) / base_name(harness.path)
                                               : fs::path(*options.seeds.folder);
    arguments_ = harness.arguments;
    // A fuzzer's harness is made for any input. Another program may write the files that its input names.
    if (driver_of(graph) != Driver::plain) return;
    folder_ = scratch_.path() + "/work";
    fs::create_directory(folder_);
    for (std::string& argument : arguments_) {
      std::error_code is_no_path;
      if (!fs::is_regular_file(argument, is_no_path)) continue;
      const fs::path copy = fs::path(folder_) / fs::absolute(argument).lexically_normal().relative_path();
      fs::create_directories(copy.parent_path());
      fs::copy_file(argument, copy, fs::copy_options::skip_existing);
      argument = copy;
    }
  }

  std::map<Vertex, std::string> run(const std::vector<bool>& is_reachable) {
    Finds finds = search(is_reachable);
    out_.words = std::move(finds.words);
    out_.is_exhausted = finds.is_exhausted;
    for (const Find& find : finds.inputs) {
      if (find.end == Puppet::End::started_a_process) {
        hold_back(find, "it starts a process, which was stopped before it ran");
      } else if (find.end == Puppet::End::out_of_time) {
        hold_back(find, "it is much slower than the corpus, or never ends");
      } else {
        write_file(fs::path(scratch_.path()) / "found" / name_of(find), find.bytes);
        candidates_.emplace(scratch_.path() + "/found/" + name_of(find), &find);
      }
    }
    if (driver_of(graph_) == Driver::libfuzzer) hold_back_what_stops_the_fuzzer();
    return keep(confirm());
  }

 private:
  std::string name_of(const Find& find) const { return fmt::format("{:016x}{}", fast_hash(find.bytes), extension_); }

  Finds search(const std::vector<bool>& is_reachable) {
    const auto deadline = std::chrono::steady_clock::now() +
                          std::chrono::milliseconds(static_cast<int64_t>(1000 * std::min(options_.seeds.seconds, 1e9)));
    const Driver driver = driver_of(graph_);
    const Routine* entry = routine_named(graph_, fuzz_entry);
    const bool takes_buffer = entry != nullptr && entry->function != nullptr;
    if (!takes_buffer) entry = driver == Driver::plain ? find_main(graph_) : nullptr;
    if (entry == nullptr) throw Error("it has no symbol {}", fuzz_entry);
    if (graph_.modules[0].input->file().header().machine != Registers::machine)
      throw Error("it is for another machine than this");

    const std::string input = scratch_.path() + "/input" + extension_;
    ChildOptions child = quiet_start(fs::absolute(harness_.path), driver, scratch_.path());
    child.variables["LD_BIND_NOW"] = "1";  // Or each trial would look its functions up again.
    child.timeout_seconds = corpus_.timeout_seconds;
    for (const std::string& argument : arguments_) child.command.push_back(replace_all(argument, "@@", input));
    if (!folder_.empty()) move_to(folder_, child);
    const OneCore pinned;
    Puppet puppet(graph_, *entry, takes_buffer, child, input);
    Trials trials(graph_, is_reachable, puppet);
    Finds finds = search_for_seeds(trials, read_starts(inputs_), deadline);
    out_.trials = trials.count();
    return finds;
  }

  // A fuzzer would stop at such an input, and does not look into a hidden folder.
  void hold_back(const Find& find, std::string outcome) {
    const fs::path path = fs::path(out_.folder) / ".held-back" / name_of(find);
    write_file(path, find.bytes);
    out_.held_back.push_back({path, std::move(outcome)});
  }

  // A corpus is run without the fuzzer's checks for leaks and large allocations. If its own input fails them, the user
  // must be turning them off.
  void hold_back_what_stops_the_fuzzer() {
    constexpr size_t most_in_batch = 500;
    std::vector<std::string> left;
    std::ranges::copy(candidates_ | std::views::keys | std::views::reverse, std::back_inserter(left));
    left.push_back(fs::absolute(inputs_.front()));
    while (!left.empty()) {
      ChildOptions child = start_as_fuzzer(fs::absolute(harness_.path), scratch_.path());
      std::ranges::copy_if(arguments_, std::back_inserter(child.command),
                           [](const std::string& argument) { return argument.starts_with('-'); });
      std::ranges::copy(left | std::views::reverse | std::views::take(most_in_batch),
                        std::back_inserter(child.command));
      child.timeout_seconds = corpus_.timeout_seconds;
      std::string running;
      child.is_progress = [&](std::string_view line) {
        if (left.empty() || trim(line) != "Running: " + left.back()) return false;
        running = left.back();
        left.pop_back();
        return true;
      };
      const ChildResult result = run_child(child);
      if (result.exited_with(0) && !running.empty()) continue;
      const auto culprit = candidates_.extract(running);
      if (!culprit) return;
      const bool leaks = contains(result.last_output, "LeakSanitizer: detected");
      hold_back(*culprit.mapped(), leaks ? "it leaks memory" : outcome_of(result, corpus_.timeout_seconds));
      fs::remove(running);
    }
  }

  // Returns which blocks the candidates that are left really run.
  std::vector<bool> confirm() {
    std::vector<bool> has_run;
    for (bool is_clean = false; !is_clean && !candidates_.empty();) {
      CorpusOptions found = corpus_;
      found.paths = {scratch_.path() + "/found"};
      if (!folder_.empty() && found.arguments) found.arguments = arguments_;
      found.folder = folder_;
      const std::vector<BadInput> bad = try_corpus(graph_, found, has_run);
      is_clean = bad.empty();
      for (const auto& [path, outcome] : bad) {
        hold_back(*candidates_.extract(path).mapped(), outcome);
        fs::remove(path);
      }
    }
    return has_run;
  }

  std::map<Vertex, std::string> keep(const std::vector<bool>& has_run) {
    std::map<Vertex, std::string> seeds;
    fs::create_directories(out_.folder);
    for (const auto& [scratch, find] : candidates_) {
      if (std::ranges::none_of(find->blocks, [&](Vertex block) { return has_run[block]; })) continue;
      const std::string path = fs::path(out_.folder) / name_of(*find);
      write_file(path, find->bytes);
      out_.files += 1;
      for (const Vertex block : find->blocks) {
        if (has_run[block]) seeds.emplace(block, path);
      }
    }
    for (const auto& [block, path] : seeds) {
      out_.instructions += graph_.blocks[block].instructions;
      out_.functions += graph_.routine_of(block).entry == block ? 1 : 0;
    }
    return seeds;
  }

  const Graph& graph_;
  const Options& options_;
  const Harness& harness_;
  Seeding& out_;
  const CorpusOptions corpus_;
  const std::vector<std::string> inputs_;
  const std::string extension_;  // A program may go by it.
  const TemporaryFolder scratch_{"seeds"};
  std::string folder_;  // Where it runs, if not in ours.
  std::vector<std::string> arguments_;
  std::map<std::string, const Find*> candidates_;
};

}  // namespace

std::map<Vertex, std::string> make_seeds(const Graph& graph, const std::vector<bool>& is_reachable,
                                         const Options& options, Harness& harness) {
  try {
    const InterruptionGuard guard;
    return Sower(graph, options, harness).run(is_reachable);
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot use {}: {}", error.path1().native(), error.code().message());
  } catch (const Error& error) {
    throw Error("cannot make seeds for {}: {}", harness.path, error.what());
  } catch (const Interrupted&) {  // Without a handler, the stack need not be unwound.
    throw Error("interrupted");
  }
}

}  // namespace binsmith::reach
