#include "reach/draft/drafts.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/output_file.h"
#include "base/shell_command.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "reach/corpus/inputs.h"
#include "reach/corpus/launcher.h"
#include "reach/draft/writer.h"
#include "reach/graph/entry.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;
using Status = Draft::Status;

void write_text(const std::string& path, Bytes text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

constexpr Bytes unready_mark = "// NOT READY: ";

bool holds_draft(const std::string& path, Bytes text) {
  Budget budget;
  const Blob content = read_file(path, budget);
  return (content.bytes().starts_with(unready_mark) ? cut(content.bytes(), '\n').second : content.bytes()) == text;
}

// A draft is there to be edited, so no file is replaced.
std::string free_path(const std::string& folder, const Node& target, Bytes text) {
  std::string stem = target.name.substr(0, 100);
  std::ranges::replace_if(stem, std::not_fn(is_word_character), '_');
  for (int number = 1;; ++number) {
    const std::string path = fs::path(folder) / (number == 1 ? stem + ".c" : fmt::format("{}-{}.c", stem, number));
    if (!fs::exists(fs::symlink_status(path)) || (fs::is_regular_file(path) && holds_draft(path, text))) return path;
  }
}

// A lower bound, since a function that both run counts only by how much more of it the draft runs.
uint64_t instructions_added(const Result& before, const Result& draft) {
  std::map<std::pair<std::string_view, uint32_t>, uint64_t> known;
  for (const Node& node : before.nodes) {
    if (node.kind == Node::Kind::function) known[{node.symbol, node.position.line}] = node.instructions_run;
  }
  uint64_t added = 0;
  for (const Node& node : draft.nodes) {
    const auto old = known.find({node.symbol, node.position.line});
    if (node.counts() && node.is_reachable() && node.symbol != fuzz_entry && old != known.end())
      added += node.instructions_run - std::min(node.instructions_run, old->second);
  }
  return added;
}

class Audition {
 public:
  Audition(const Result& result, const Options& options) : result_(result), options_(options) {}

  Draft of(const Target& target, const std::string& text) const {
    Draft draft{.function = target.function};
    const std::string source = folder_.path() + "/draft.c";
    write_text(source, text);
    const ChildResult build =
        run_child({.command = shell_command(*options_.draft.build, {{"source", source}, {"output", program_}}),
                   .timeout_seconds = 600});
    if (!build.exited_with(0) || access(program_.c_str(), X_OK) != 0) {
      draft.status = Status::fails_to_build;
      draft.problem = "the build made no program; " + replace_all(last_words(build), folder_.path() + '/', "");
      return draft;
    }
    Options trial = options_;
    trial.harnesses = {program_};
    trial.corpus.paths = {start_corpus()};
    trial.corpus.arguments.reset();
    trial.corpus.folder = folder_.path();
    trial.entry = fuzz_entry;
    trial.coverage_files.clear();
    trial.seeds = {};
    trial.draft = {};
    draft.problem = fuzz_briefly(trial.corpus.paths[0]);
    draft.status = Status::crashes;
    if (draft.problem.empty()) measure(trial, draft);
    return draft;
  }

 private:
  std::string start_corpus() const {
    constexpr size_t most_inputs = 200;
    const fs::path corpus = fs::path(folder_.path()) / "corpus";
    fs::create_directory(corpus);
    write_text(corpus / "plain", "a plain line of text\n");
    const std::vector<std::string> inputs =
        options_.corpus.paths.empty() ? std::vector<std::string>() : list_inputs(options_.corpus.paths);
    for (size_t at = 0; at < inputs.size(); at += inputs.size() / most_inputs + 1)
      fs::copy_file(inputs[at], corpus / std::to_string(at));
    return corpus;
  }

  // Returns what went wrong. It runs in a folder of its own, as nobody has yet checked what it does with its input.
  std::string fuzz_briefly(const std::string& corpus) const {
    Budget budget;
    if (!contains(read_file(program_, budget).bytes(), libfuzzer_message)) return "";
    ChildOptions child = start_as_fuzzer(program_, folder_.path());
    move_to(folder_.path(), child);
    child.timeout_seconds = 4 + options_.corpus.timeout_seconds;
    child.command.insert(child.command.end(), {"-seed=1", "-runs=20000", "-max_total_time=2", "-max_len=1024", corpus});
    const ChildResult result = run_child(child);
    if (result.exited_with(0)) return "";
    return contains(result.last_output, "LeakSanitizer: detected")
               ? "it leaks memory"
               : "it fails with " + outcome_of(result, *child.timeout_seconds);
  }

  void measure(const Options& trial, Draft& draft) const {
    try {
      const Result run = analyse(trial);
      draft.instructions = instructions_added(result_, run);
      const auto ran_target = [&](const Node& node) {
        return node.symbol == result_.nodes[draft.function].symbol && node.instructions_run > 0;
      };
      if (!run.harnesses[0].bad_inputs.empty()) {
        draft.problem = "it fails with " + run.harnesses[0].bad_inputs[0].outcome;
      } else if (std::ranges::any_of(run.nodes, ran_target)) {
        draft.status = Status::runs;
      } else {
        draft.status = Status::misses;
        draft.problem = "its set-up fails, so it never gets to the target";
      }
    } catch (const Error& error) {
      draft.problem = error.what();
    }
  }

  const Result& result_;
  const Options& options_;
  const TemporaryFolder folder_{"draft"};
  const std::string program_ = folder_.path() + "/draft";
};

// The first variant that runs is taken, or else the likeliest.
Draft draft_for(const Result& result, const Target& target, std::span<const std::string> variants,
                const Options& options) {
  Draft draft{.function = target.function};
  std::string text = variants.front();
  for (const std::string& variant : options.draft.build ? variants : variants.first(0)) {
    const Draft tried = Audition(result, options).of(target, variant);
    if (tried.status == Status::runs || &variant == variants.data()) std::tie(draft, text) = std::pair(tried, variant);
    if (tried.status == Status::runs || tried.status == Status::fails_to_build) break;
  }
  draft.source = free_path(*options.draft.folder, result.nodes[target.function], text);
  const bool is_unready = draft.status == Status::crashes || draft.status == Status::misses;
  write_text(draft.source, is_unready ? fmt::format("{}{}.\n{}", unready_mark, printable(draft.problem), text) : text);
  return draft;
}

}  // namespace

void sketch_drafts(const Graph& graph, const std::vector<bool>& is_reachable, Sketches& sketches) {
  const Api api(graph);
  for (const Routine& routine : graph.routines) {
    const ApiFunction* target =
        is_reachable[routine.entry] || sketches.contains(routine.symbol) ? nullptr : api.find(routine.symbol);
    for (const Guesses guesses : {Guesses{true, 0}, {false, 0}, {true, 1}, {false, 1}}) {
      const std::optional<std::string> text = target != nullptr ? write_draft(api, *target, guesses) : std::nullopt;
      if (text && std::ranges::count(sketches[target->symbol], *text) == 0) sketches[target->symbol].push_back(*text);
    }
  }
}

std::vector<Draft> make_drafts(const Result& result, std::span<const Target> targets, const Sketches& sketches,
                               const Options& options) {
  std::vector<Draft> drafts;
  try {
    const InterruptionGuard guard;
    for (const Target& target : targets.first(std::min(targets.size(), options.draft.count)))
      drafts.push_back(draft_for(result, target, sketches.at(result.nodes[target.function].symbol), options));
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot use {}: {}", error.path1().native(), error.code().message());
  } catch (const Interrupted&) {  // Without a handler, the stack need not be unwound.
    throw Error("interrupted");
  }
  std::ranges::stable_sort(drafts, std::greater(), [](const Draft& draft) {
    return std::pair(draft.status == Status::runs, draft.instructions);
  });
  return drafts;
}

}  // namespace binsmith::reach
