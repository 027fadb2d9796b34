// Builds two versions of a small library, and asks how its interface changed.
#pragma once

#include "abi/changes.h"
#include "base/text.h"
#include "support/workspace.h"
#include "symbols/debug_file.h"

namespace binsmith::test {

using Lines = std::vector<std::string>;

class OpenLibrary {
 public:
  explicit OpenLibrary(std::string bytes, std::string shared_bytes = "")
      : bytes_(std::move(bytes)), shared_bytes_(std::move(shared_bytes)), file_(bytes_) {
    std::vector<std::string> problems;
    if (!shared_bytes_.empty()) shared_.emplace(dwarf::read_sections(elf::File(shared_bytes_)), nullptr, problems);
    debug_.emplace(dwarf::read_sections(file_), shared_ ? &*shared_ : nullptr, problems);
  }

  // Those that break callers start with "! ".
  Lines changes_to(const OpenLibrary& after, const Budget& clock = Budget()) const {
    Lines lines;
    for (const abi::Change& change : abi::interface_changes({&file_, &*debug_}, {&after.file_, &*after.debug_}, clock))
      lines.push_back((change.breaks_callers ? "! " : "") + change.summary);
    return lines;
  }

 private:
  std::string bytes_;
  std::string shared_bytes_;
  elf::File file_;
  std::optional<dwarf::DebugInfo> shared_;
  std::optional<dwarf::DebugInfo> debug_;
};

class Libraries : public Workspace {
 protected:
  // Writes a/`name` and b/`name`. In `text`, "[[old|new]]" stands for the one in the first and the other in the second.
  void write_both(const std::string& name, std::string_view text) const {
    std::string before;
    std::string after;
    for (size_t start = 0; (start = text.find("[[")) != std::string_view::npos;) {
      const size_t end = text.find("]]", start);
      const auto [old, now] = cut(text.substr(start + 2, end - start - 2), '|');
      before.append(text.substr(0, start)).append(old);
      after.append(text.substr(0, start)).append(now);
      text.remove_prefix(end + 2);
    }
    sh("mkdir -p a b");
    write("a/" + name, before.append(text) + "\n");
    write("b/" + name, after.append(text) + "\n");
  }

  // Of the sources in the folder `side`.
  void build(const std::string& side, const std::string& compiler, const std::string& output) const {
    sh("cd " + side + " && " + compiler + " -w -shared -fPIC *.c* -o ../" + output);
  }

  Lines changes(const std::string& before, const std::string& after) const {
    return OpenLibrary(read(before)).changes_to(OpenLibrary(read(after)));
  }

  Lines changes_with(const std::string& compiler) const {
    build("a", compiler, "a.so");
    build("b", compiler, "b.so");
    return changes("a.so", "b.so");
  }

  void write_library(const std::string& source_name, const std::string& header, const std::string& source) const {
    write_both("api.h", header);
    write_both(source_name, "#include \"api.h\"\n" + source);
  }

  Lines c_changes(const std::string& header, const std::string& source) const {
    write_library("lib.c", header, source);
    return by_both("gcc -g", "clang-19 -gdwarf-4 -O1");
  }

  Lines cxx_changes(const std::string& header, const std::string& source) const {
    write_library("lib.cpp", header, source);
    return by_both("g++ -g", "clang++-19 -gdwarf-4 -O1");
  }

  Lines by_both(const std::string& compiler, const std::string& other) const {
    const Lines others = changes_with(other);
    Lines lines = changes_with(compiler);
    EXPECT_EQ(lines, others) << "by " << compiler << " and by " << other;
    return lines;
  }
};

}  // namespace binsmith::test
