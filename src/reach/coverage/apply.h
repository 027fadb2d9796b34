// Lays coverage on a graph's blocks. A block that has run by any source stays run.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// Runs the corpus, reads the coverage files, and notes in `harness` how much of each matched.
void add_coverage(Graph& graph, const Options& options, Harness& harness, std::vector<std::string>& warnings);

Driver driver_of(const Graph& graph);

// Of several harnesses, each takes the folder of its own name within a corpus, if there is one.
CorpusOptions corpus_for(const std::string& harness, const Options& options);

// Runs a corpus and leaves the graph as it is. Sets `has_run` by block, and returns the inputs that failed.
std::vector<BadInput> try_corpus(const Graph& graph, const CorpusOptions& corpus, std::vector<bool>& has_run);

}  // namespace binsmith::reach
