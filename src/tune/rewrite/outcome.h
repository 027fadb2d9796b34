// What `instrument` and `optimize` are asked, and what they report.
#pragma once

#include "base/output_file.h"
#include "rewrite/copy/copy.h"

namespace binsmith::rewrite {

// Each pattern is a mangled or demangled name with * and ? as in a shell, 0xADDRESS, or 0xFIRST-0xLAST.
struct Choice {
  std::vector<std::string> only;
  std::vector<std::string> skip;
};

// By the index of the function; false for stubs. Throws for a pattern that matches nothing.
std::vector<bool> chosen_functions(const Original& original, const Choice& choice);

struct Outcome {
  struct Exception {
    std::string name;  // Demangled. Empty if it has none.
    Address address = 0;
    Reason reason = Reason::none;
    uint64_t weight = 0;  // Bytes of code run, if there is a profile.
  };

  uint64_t functions = 0;
  uint64_t rewritten = 0;
  std::vector<Exception> skipped;
  std::vector<Exception> partial;
  uint64_t code_size = 0;  // Added.
  std::vector<std::string> warnings;
  std::string debug_file;  // The content of the new file's own, if it has one.
  std::string debug_path;  // Once that is written.
};

Outcome outcome_of(const Original& original, std::span<const Copy> copies);

}  // namespace binsmith::rewrite
