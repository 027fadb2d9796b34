// A program with something for each pass of `optimize` to do.
#pragma once

#include "tune/rewrite/rewriting.h"

namespace binsmith::test {

class Optimize : public Rewriting {
 protected:
  // The compiler is told that the rare way is the likely one.
  Optimize() {
    write("work.c", R"c(#include <stdio.h>
      #include <stdlib.h>
      #define KEEP __attribute__((noipa))
      volatile int sink;
      KEEP int leaf(int x) { return x + 1; }
      KEEP void rare(int x) { sink = x; }
      KEEP int between(int x) { for (int i = 0; i < x; ++i) sink += i; return x; }
      KEEP int step(int x) {
        if (__builtin_expect(x < 0, 1)) { rare(x); rare(x + 1); abort(); }
        if (__builtin_expect(x % 64 == 0, 1)) rare(x);
        return leaf(x) + 1;
      }
      KEEP int choose(unsigned x) {
        switch (x % 9) {
          case 0: sink += 3; break;  case 1: sink ^= 5; break;  case 2: sink *= 7; break;
          case 3: sink -= 11; break; case 4: sink |= 13; break; case 5: sink &= 17; break;
        }
        return sink;
      }
      int main(int count, char** arguments) {
        int sum = 0;
        for (int i = count > 1 ? atoi(arguments[1]) : 0; i < 50000; ++i) sum += step(i) % 7 + choose(i) % 5;
        printf("%d\n", sum);
      })c");
  }

  void build(const std::string& flags = "") const {
    sh("gcc -O2 -g -fno-reorder-blocks-and-partition -fno-toplevel-reorder " + flags + R"( work.c -o work
       binsmith instrument work -o counting && ./counting >expected)");
  }

  Json optimize(const std::string& options) const {
    Json report = json_of("binsmith optimize work -o fast --json - " + options);
    sh("./fast | cmp - expected");
    return report;
  }

  Json optimize_without(const std::string& pass) const {
    return optimize("--profile counting.profile --without " + pass);
  }
  Json optimize_fully() const { return optimize("--profile counting.profile"); }
  static uint64_t after(const Json& report, std::string_view figure) {
    return std::stoull(report[figure]["after"].text);
  }
  static uint64_t before(const Json& report, std::string_view figure) {
    return std::stoull(report[figure]["before"].text);
  }
  std::string new_symbols() const { return sh("nm -n fast | awk '$2 == \"W\" { printf \"%s \", $3 }'"); }
};

}  // namespace binsmith::test
