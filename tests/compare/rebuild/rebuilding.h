// Runs `binsmith rebuild` on a small project.
#pragma once

#include "base/text.h"
#include "support/workspace.h"

namespace binsmith::test {

class Rebuilding : public Workspace {
 protected:
  // Writes project/ with two C files, of which main.c prints STAMP from stamp.h. In `rules`, ">" stands for a tab.
  void write_project(const std::string& rules) const {
    sh("mkdir -p project scratch");
    write("project/Makefile", replace_all(rules, "\n>", "\n\t") + "\n");
    write("project/main.c",
          "#include <stdio.h>\n#include \"stamp.h\"\nint twice(int);\nint main(void) { puts(STAMP); return twice(0); "
          "}\n");
    write("project/twice.c", "int twice(int x) { return 2 * x; }\n");
  }

  // In project/. Whatever comes of it, that must stay as it was, and the temporary folder empty.
  Outcome rebuild(const std::string& arguments, const std::string& before = "") const {
    const std::string state = "find project -printf '%p %m %s %T@ %n\\n' | sort; ls -A scratch | grep binsmith || true";
    const std::string untouched = sh(state);
    Outcome outcome = run("unset SOURCE_DATE_EPOCH; export TMPDIR=$PWD/scratch; cd project\n" + before +
                          "\nbinsmith rebuild --json ../report.json " + arguments);
    EXPECT_EQ(sh(state), untouched);
    return outcome;
  }

  Json report() const { return parse_json(read("report.json")).value_or(Json()); }

  // "date clock stamp.h" for each, with a pipe or the like in place of a file, and "?" after a guess.
  std::vector<std::string> origins() const {
    std::vector<std::string> lines;
    const Json json = report();
    for (const Json& origin : json["origins"].items) {
      lines.push_back(std::string(base_name(origin["program"].text)) + " " + origin["source"].text + " " +
                      origin[origin["through"].text == "file" ? "file" : "through"].text +
                      (origin["guess"].text == "true" ? "?" : ""));
    }
    return lines;
  }
};

}  // namespace binsmith::test
