// Finds a program's shared libraries as the loader would, without running anything.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace binsmith::reach {

struct Library {
  std::string name;                  // As DT_NEEDED has it.
  std::string path;                  // Empty if it was not found.
  std::string needed_by;             // A path.
  bool is_in_system_folder = false;  // It was found without a path from the program or the environment.
};

// Each once, in the order in which symbols are looked up. The system's folders are taken to be under `sysroot`. If that
// is empty and the program is for another machine, Debian's cross folder, such as /usr/aarch64-linux-gnu, is tried too.
std::vector<Library> find_libraries(const std::string& program, const std::string& sysroot);

// Debian's folder for another machine's libraries. Empty for this machine, and for those that we do not know.
std::string cross_folder(uint16_t machine);

}  // namespace binsmith::reach
