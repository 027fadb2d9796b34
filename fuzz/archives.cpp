// Compressed streams and Debian's control files.

#include "archive/deb822.h"
#include "archive/stream.h"
#include "target.h"

namespace binsmith::fuzz {
namespace {

using namespace archive;

void stream(Bytes input) {
  Budget budget(limits);
  const std::optional<Stream> opened = open_stream(input, budget);
  if (!opened) return;
  touch(opened->content.bytes());
  for (const Bytes frame : opened->frames) touch(frame);
}

void deb822(Bytes input) {
  is_debian_listing(input);
  listed_files(read_deb822(input));
}

}  // namespace

std::vector<Target> archive_targets() {
  return {
      {"stream", stream},
      {"deb822", deb822},
  };
}

}  // namespace binsmith::fuzz
