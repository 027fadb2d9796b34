// Tests that build a small harness for libFuzzer.
#pragma once

#include "support/workspace.h"

namespace binsmith::test {

class Fuzzed : public Workspace {
 protected:
  Fuzzed() { sh("mkdir corpus && printf 'an ordinary line of plain text' >corpus/plain"); }

  // In the source, PRIZE(name) defines a function that is worth getting to, and ENTRY begins the harness.
  void write_source(const std::string& name, const std::string& source) const {
    write(name, R"c(#include <stdint.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      static volatile long total;
      #define APART __attribute__((noinline))
      #define PRIZE(name) APART void name(void) { for (int i = 0; i < 9; ++i) total = total > i ? total / 3 : __LINE__; }
      #define ENTRY int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
      )c" + source);
  }

  void build(const std::string& source, const std::string& compiler = "clang -O1 -fsanitize=fuzzer") const {
    write_source("harness.c", source);
    sh(compiler + " -g -w harness.c -o harness");
  }

  // Runs reach, and then a filter of jq's on its report.
  std::string ask(const std::string& options, const std::string& filter) const {
    sh("binsmith reach ./harness " + options + " --json report.json >text");
    return ask(filter);
  }

  std::string ask(const std::string& filter) const { return sh("jq -j '" + filter + "' report.json"); }
};

}  // namespace binsmith::test
