// Tests that trace a small C program.
#pragma once

#include "support/workspace.h"

namespace binsmith::test {

class Tracing : public Workspace {
 protected:
  // Makes ./program, with the usual headers included.
  void build(std::string_view source, const std::string& flags = "") const {
    std::string text = "#define _GNU_SOURCE\n";
    for (const char* header : {"errno", "fcntl", "pthread", "signal", "stdio", "stdlib", "string", "sys/stat",
                               "sys/syscall", "sys/wait", "time", "unistd"})
      text.append("#include <").append(header).append(".h>\n");
    write("program.c", text.append(source));
    sh("gcc -w -pthread program.c -o program " + flags);
  }
};

}  // namespace binsmith::test
