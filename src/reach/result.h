// What `reach` found. No text in it is escaped yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reach/corpus/corpus.h"
#include "symbols/source_map.h"

namespace binsmith::reach {

using symbols::no_index;
using symbols::Position;  // Its file is an index into Result::files.

// In the order in which one outweighs another when copies are merged.
enum class Coverage : uint8_t { no_data, not_run, run };

// Why a function is left out of the totals and collapsed in the tree.
enum class Fold : uint8_t { none, standard_library, runtime, logging, system_library, excluded };

// From the most certain to the least.
enum class Evidence : uint8_t {
  direct,    // A call, a tail call, or inlining.
  observed,  // It was seen to happen.
  inferred,  // An address is taken, or a table holds it.
};

struct Link {
  uint32_t to = 0;  // An index into Result::nodes.
  Evidence evidence = Evidence::direct;
  Coverage coverage = Coverage::no_data;  // Of the code that makes it.
  Position position;                      // Of the first such call.
};

// A function, or data that leads to functions. What several harnesses share is one node.
struct Node {
  enum class Kind : uint8_t {
    function,
    inlined,  // All the inlined copies of one source function. Its hosts' sizes and complexities include them.
    table,
  };

  Kind kind = Kind::function;
  std::string name;     // Demangled. Empty if it has none.
  std::string symbol;   // Mangled.
  uint32_t module = 0;  // An index into Result::modules.
  Address address = 0;  // Of the first copy.
  Position position;
  uint32_t last_line = 0;
  std::string return_type;  // Empty if unknown.
  std::vector<symbols::Parameter> parameters;
  bool is_exported = false;
  Fold fold = Fold::none;

  uint64_t size = 0;
  uint64_t instructions = 0;
  uint64_t instructions_run = 0;
  uint32_t blocks = 0;
  uint32_t edges = 0;
  uint32_t complexity = 0;  // Cyclomatic.

  // Over itself and the unfolded functions that it can reach.
  uint64_t accumulated_complexity = 0;
  uint64_t unreached_complexity = 0;  // Only those that no harness reaches.
  uint64_t functions_reached = 0;     // Without itself.

  std::vector<Link> links;           // One to each node, in the order of the source.
  std::vector<uint32_t> callers;     // The nodes with a link to it.
  std::vector<uint32_t> reached_by;  // Indexes into Result::harnesses, as is the next.
  std::vector<uint32_t> run_by;
  Coverage coverage = Coverage::no_data;
  bool was_missed = false;  // It ran under an entry, though the static graph has no path to it.

  bool is_reachable() const { return !reached_by.empty(); }
  bool counts() const { return kind == Kind::function && fold == Fold::none; }  // Towards the totals.

  // The name, or as in "sub_11e0" or "data_4020".
  std::string label() const;
};

// A decision in code that ran, with a way that was never taken.
struct Blocker {
  enum class Kind : uint8_t { constant, computed, environment, harness, indirect, error_path, other };

  Kind kind = Kind::other;
  uint32_t harness = 0;
  uint32_t function = 0;  // The innermost unfolded source function, as an index into Result::nodes.
  Address address = 0;    // In that node's module.
  Position position;
  Position blocked_side;
  uint64_t times_run = 0;
  uint32_t way = 0;    // The block that was never run, in its harness's graph.
  std::string source;  // The text of its line, if that can be had.
  std::string seed;    // A file that was seen to pass it, if one was made.

  std::string summary;              // What follows its place: compares the input with "IMG1" and never matched
  std::string value;                // The constant or variable as the summary shows it. May be empty.
  std::vector<std::string> tokens;  // Bytes that would pass it, for a dictionary.

  // Unfolded code that never ran: what lies behind it alone, and what lies behind others too.
  uint64_t blocked_instructions = 0;
  uint64_t shared_instructions = 0;
  uint64_t blocked_complexity = 0;
  uint64_t shared_complexity = 0;
  uint64_t blocked_function_count = 0;
  std::vector<uint32_t> blocked_functions;  // The largest, at most 20. Indexes into Result::nodes.
};

// An exported function that is worth a harness of its own.
struct Target {
  uint32_t function = 0;
  std::string signature;

  // What it reaches that no harness does, nor any target before it.
  uint64_t instructions = 0;
  uint64_t functions = 0;
  uint64_t complexity = 0;
};

// A harness that was written for a target.
struct Draft {
  enum class Status : uint8_t { written, fails_to_build, crashes, misses, runs };

  uint32_t function = 0;
  std::string source;  // The file.
  Status status = Status::written;
  std::string problem;
  uint64_t instructions = 0;  // That it ran, and no given harness did.
};

// A reachable call that does harm if an attacker chooses its arguments.
struct SinkCall {
  std::string name;
  std::string_view danger;  // "command", "library" or "unbounded-copy"
  uint32_t function = 0;    // The innermost unfolded source function that makes it.
  Address address = 0;
  Position position;
  Coverage coverage = Coverage::no_data;
  std::vector<uint32_t> path;  // The nodes from an entry to that function.
};

// What came of the search for seeds.
struct Seeding {
  std::string folder;
  uint64_t trials = 0;
  uint64_t files = 0;
  uint64_t instructions = 0;  // That they run, and the corpus does not.
  uint64_t functions = 0;
  bool is_exhausted = false;  // It ended before its time, with nothing left to try.
  std::vector<BadInput> held_back;
  std::vector<std::string> words;
};

struct Amount {
  uint64_t functions = 0;
  uint64_t instructions = 0;
  uint64_t blocks = 0;
  uint64_t complexity = 0;
};

// Of the nodes that count. Each is a part of the one before, and `run` and `no_data` are both parts of `reachable`.
struct Totals {
  Amount all;
  Amount reachable;
  Amount run;  // Its instructions and blocks are only those that ran.
  Amount no_data;
};

struct CoverageSource {
  std::string path;
  std::string kind;  // "corpus", "profile" or "lines"
  uint64_t matched = 0;
  uint64_t total = 0;
  std::string unit;  // What those two count, in the singular: "input", "function", "source file"
};

struct Harness {
  std::string path;
  uint32_t entry = 0;  // An index into Result::nodes.
  Totals totals;
  bool has_coverage = false;  // Otherwise it has no blockers.
  std::vector<CoverageSource> coverage;
  std::vector<BadInput> bad_inputs;
  std::vector<std::string> arguments;  // That it took its inputs with.
  std::optional<Seeding> seeding;
};

struct ModuleSummary {
  std::string path;
  bool is_decoded = false;  // Of the system's libraries, only the functions that are called are listed.
  bool has_debug_information = false;
};

struct Result {
  std::vector<std::string> files;
  std::vector<ModuleSummary> modules;
  std::vector<Node> nodes;
  std::vector<Harness> harnesses;
  std::vector<Blocker> blockers;  // The best first, and error paths last.
  std::vector<Target> targets;    // The best first.
  std::vector<Draft> drafts;      // Likewise.
  std::vector<SinkCall> sinks;    // The most dangerous first.
  Totals totals;                  // Over all harnesses.
  std::vector<std::string> warnings;
};

// As reports spell them.
std::string_view name_of(Coverage coverage);
std::string_view name_of(Fold fold);
std::string_view name_of(Evidence evidence);
std::string_view name_of(Blocker::Kind kind);
std::string_view name_of(Draft::Status status);

}  // namespace binsmith::reach
