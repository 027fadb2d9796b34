#pragma once

#include "reach/result.h"

namespace binsmith::reach {

// Each pattern is as in a shell, and is tried on a function's name, its source path and its library's file name.
struct ScopePatterns {
  std::vector<std::string> include;
  std::vector<std::string> exclude;
};

struct SeedOptions {
  std::optional<std::string> folder;
  double seconds = 30;  // For each harness.
};

struct DraftOptions {
  std::optional<std::string> folder;
  std::optional<std::string> build;  // A shell command, with {source} and {output}.
  size_t count = 5;
};

struct Options {
  std::vector<std::string> harnesses;
  std::string entry;  // If empty, LLVMFuzzerTestOneInput or else main.
  ScopePatterns scope;
  CorpusOptions corpus;  // Without paths, nothing is run. Its sysroot serves to find libraries too.
  std::vector<std::string> coverage_files;
  std::vector<std::string> debug_roots;
  std::vector<std::string> source_folders;  // For files that are no longer where they were compiled.
  SeedOptions seeds;
  DraftOptions draft;
  bool opens_libraries = true;  // If not, calls into them lead nowhere.
};

// Throws an Error that names the file and the cause.
Result analyse(const Options& options);

}  // namespace binsmith::reach
