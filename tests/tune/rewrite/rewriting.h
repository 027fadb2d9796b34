// What the tests of rewritten programs and their profiles share.
#pragma once

#include <fmt/core.h>

#include "support/workspace.h"

namespace binsmith::test {

struct Machine {
  std::string name;    // The start of its tools' names.
  std::string runner;  // What goes before a command.
};

inline const Machine x86_64{"x86_64-linux-gnu", ""};
inline const Machine aarch64{"aarch64-linux-gnu", "qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu "};

class Rewriting : public Workspace {
 protected:
  // sample.c calls `counted` 100 times and `twice` 50 times through a pointer, and prints 7400.
  Rewriting() {
    write("sample.c", R"c(#include <stdio.h>
      __attribute__((noipa)) int twice(int x) { return 2 * x; }
      int (*volatile pointer)(int) = twice;
      __attribute__((noipa)) int counted(int x) {
        if (x & 1)
          return pointer(x) - 1;
        return x;
      }
      __attribute__((noipa)) int unused(int x) { return x * 7; }
      int main(void) {
        int sum = 0;
        for (int i = 0; i < 100; ++i) sum += counted(i);
        printf("%d\n", sum);
      })c");
  }

  // As code.S.
  void write_assembly(const std::string& code) const {
    write("code.S", R"(
      #define BEGIN(name) .globl name; .type name, %function; name: .cfi_startproc
      #define END(name) .cfi_endproc; .size name, . - name
      .section .note.GNU-stack, "", %progbits
      .text
      )" + code + "\n");
  }

  Json json_of(const std::string& command) const { return parse_json(sh(command)).value_or(Json()); }

  // `files` are the original and its profiles.
  std::string calls(const std::string& files, const std::string& function) const {
    const Json profile = json_of("binsmith profile show --json - " + files);
    for (const Json& counts : profile["functions"].items) {
      if (counts["name"].text == function) return counts["calls"].text;
    }
    return "not instrumented";
  }

  void expect_refusal(const std::string& command, const std::string& mention) const {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr(mention)) << command;
  }

  void expect_options_in_manual(const std::string& command) const {
    EXPECT_EQ(sh("binsmith " + command +
                 R"( --help | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -- '--.*' | grep -v help >options
                 test -s options
                 while read -r option; do
                   grep -qE -- "^\| (.-.., )?.$option\b" $project/docs/instrument.md || echo $option
                 done <options)"),
              "");
  }

  // Every path of keys in a stored report must still be there, with a value of the same type.
  void expect_fields_of(const std::string& sample, const std::string& report) const {
    EXPECT_EQ(sh(fmt::format(R"(
      fields() {{ jq -r '.format, (paths as $p | ($p | map(strings) | join(".")) + " " + (getpath($p) | type))' $1 | sort -u; }}
      fields $project/tests/samples/{} >old
      fields {} | comm -23 old -)",
                             sample, report)),
              "");
  }
};

}  // namespace binsmith::test
