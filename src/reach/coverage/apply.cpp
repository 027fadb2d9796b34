#include "reach/coverage/apply.h"

#include <filesystem>
#include <set>

#include "base/mapped_file.h"
#include "base/text.h"
#include "profile/file.h"
#include "profile/transfers.h"
#include "program/image.h"
#include "reach/coverage/blocks_by_line.h"
#include "reach/graph/entry.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

namespace fs = std::filesystem;

// Returns how many of its functions the module has.
uint64_t apply_profile(Graph& graph, uint32_t module, const profile::Profile& profile) {
  uint64_t matched = 0;
  for (const profile::Function& counts : profile.functions) {
    const Routine* routine = graph.routine_at(module, counts.address);
    if (routine == nullptr || routine->module != module) continue;
    matched += 1;
    for (const Vertex vertex : routine->blocks()) {
      Block& block = graph.blocks[vertex];
      block.count += count_at(counts, block.address);
      if (block.count == 0 && counts.is_partial) continue;
      block.coverage = std::max(block.coverage, block.count > 0 ? Coverage::run : Coverage::not_run);
    }
    for (const profile::CallSite& site : counts.call_sites) {
      const std::optional<Vertex> block = graph.block_at(*routine, site.address);
      for (const auto& [target, count] : site.targets) {
        const Routine* callee = graph.routine_at(module, target);
        if (block && callee != nullptr && count > 0)
          graph.edges[*block].push_back({site.address, callee->entry, Edge::Kind::observed});
      }
    }
  }
  return matched;
}

// Its profiles go with `modules`.
CorpusRun run_modules(const Graph& graph, const CorpusOptions& corpus, std::vector<uint32_t>& modules) {
  std::vector<Subject> subjects;
  for (uint32_t module = 0; module < graph.modules.size(); ++module) {
    const auto is_wanted = [&](const Routine& routine) {
      return routine.module == module && routine.fold == Fold::none;
    };
    if (!graph.modules[module].input || (module > 0 && std::ranges::none_of(graph.routines, is_wanted))) continue;
    modules.push_back(module);
    subjects.push_back({graph.modules[module].path, graph.modules[module].name, [&graph, module](Address address) {
                          const Routine* routine = graph.routine_at(module, address);
                          return routine != nullptr && routine->fold != Fold::runtime;
                        }});
  }
  return run_corpus(subjects, driver_of(graph), corpus);
}

void add_corpus(Graph& graph, const Options& options, Harness& harness, std::vector<std::string>& warnings) {
  const CorpusOptions corpus = corpus_for(harness.path, options);
  std::vector<uint32_t> modules;
  CorpusRun run = run_modules(graph, corpus, modules);
  for (size_t at = 0; at < modules.size(); ++at) {
    if (run.profiles[at]) apply_profile(graph, modules[at], *run.profiles[at]);
  }
  harness.coverage.push_back(
      {some_of(corpus.paths), "corpus", run.inputs - run.bad_inputs.size(), run.inputs, "input"});
  harness.arguments = std::move(run.arguments);
  harness.bad_inputs = std::move(run.bad_inputs);
  warnings.insert(warnings.end(), run.warnings.begin(), run.warnings.end());
}

CoverageSource add_profile(Graph& graph, const std::string& path, Bytes bytes, std::vector<std::string>& warnings) {
  const profile::Profile profile = profile::parse_profile(bytes);
  CoverageSource source{path, "profile", 0, profile.functions.size(), "function"};
  for (uint32_t module = 0; module < graph.modules.size(); ++module) {
    if (graph.modules[module].input && profile::identity_of(graph.modules[module].input->file()) == profile.program)
      source.matched += apply_profile(graph, module, profile);
  }
  if (source.matched > 0 && !profile.is_exact)
    warnings.push_back(
        fmt::format("{} was not made with --exact, so a crash, longjmp or exception may have upset its counts", path));
  return source;
}

CoverageSource add_lines(Graph& graph, const std::string& path, Bytes bytes, std::vector<std::string>& warnings) {
  LineCoverage coverage;
  add_line_coverage(bytes, coverage);
  std::set<std::string> matched;
  std::set<std::string> stale;
  for (uint32_t module = 0; module < graph.modules.size(); ++module) {
    const LineMatch match = match_lines(coverage, graph.modules[module].source);
    matched.insert(match.matched.begin(), match.matched.end());
    stale.insert(match.stale.begin(), match.stale.end());
    if (!match.matched.empty()) cover_blocks_by_line(graph, module, match);
  }
  if (!stale.empty())
    warnings.push_back(
        fmt::format("{} has the lines of another version of {}", path, some_of({stale.begin(), stale.end()})));
  if (matched.empty() && graph.modules[0].source.files.empty())
    warnings.push_back(fmt::format("{} counts source lines, and {} has none: build it with -g, or use --corpus", path,
                                   graph.modules[0].path));
  return {path, "lines", matched.size(), coverage.size(), "source file"};
}

}  // namespace

Driver driver_of(const Graph& graph) {
  if (has_libfuzzer(graph)) return Driver::libfuzzer;
  const bool has_entry = std::ranges::count(graph.routines, "LLVMFuzzerTestOneInput", &Routine::symbol) > 0;
  return has_entry && has_text(graph, "##SIG_AFL_PERSISTENT##") && has_text(graph, "This binary is built for afl")
             ? Driver::afl
             : Driver::plain;
}

CorpusOptions corpus_for(const std::string& harness, const Options& options) {
  CorpusOptions corpus = options.corpus;
  for (std::string& path : corpus.paths) {
    std::error_code ignored;
    const fs::path own = fs::path(path) / base_name(harness);
    if (options.harnesses.size() > 1 && fs::is_directory(own, ignored)) path = own;
  }
  return corpus;
}

std::vector<BadInput> try_corpus(const Graph& graph, const CorpusOptions& corpus, std::vector<bool>& has_run) {
  std::vector<uint32_t> modules;
  CorpusRun run = run_modules(graph, corpus, modules);
  has_run.assign(graph.blocks.size(), false);
  for (const Routine& routine : graph.routines) {
    const auto at = static_cast<size_t>(std::ranges::find(modules, routine.module) - modules.begin());
    const profile::Function* counts =
        at < modules.size() && run.profiles[at] ? run.profiles[at]->find(routine.address) : nullptr;
    for (const Vertex block : routine.blocks())
      has_run[block] = counts != nullptr && count_at(*counts, graph.blocks[block].address) > 0;
  }
  return std::move(run.bad_inputs);
}

void add_coverage(Graph& graph, const Options& options, Harness& harness, std::vector<std::string>& warnings) {
  if (!options.corpus.paths.empty()) add_corpus(graph, options, harness, warnings);
  for (const std::string& path : options.coverage_files) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) throw Error("{} is a folder: for a folder of inputs, use --corpus", path);
    Budget budget;
    const Blob content = read_file(path, budget);
    try {
      harness.coverage.push_back(
          (profile::is_profile(content.bytes()) ? add_profile : add_lines)(graph, path, content.bytes(), warnings));
    } catch (const FormatError& error) {
      throw FormatError("{}: {}", path, error.what());
    }
  }
}

}  // namespace binsmith::reach
