// Compressed streams, containers and Debian's control files.
#include <array>

#include "archive/deb822.h"
#include "archive/readers.h"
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

template <auto open>
void container(Bytes input) {
  Budget budget(limits);
  const std::unique_ptr<Container> opened = open(Blob(nullptr, input), budget);
  if (!opened) return;
  for (const Member& member : opened->members()) {
    for (const Bytes view : {member.name, member.stored, member.record}) touch(view);
    tolerate([&] { opened->fields_of(member); });
    tolerate([&] { touch(opened->content(member).bytes()); });
  }
}

// As if behind a program of 64 bytes, so that offsets may count from either start.
std::unique_ptr<Container> open_zip(const Blob& bytes, Budget& budget) { return open_zip_at(64, bytes, budget); }

void deb822(Bytes input) {
  is_debian_listing(input);
  listed_files(read_deb822(input));
}

}  // namespace

std::span<const Target> archive_targets() {
  static constexpr auto targets = std::to_array<Target>({
      {"stream", stream},
      {"tar", container<open_tar>},
      {"zip", container<open_zip>},
      {"ar", container<open_ar>},
      {"cpio", container<open_cpio>},
      {"rpm", container<open_rpm>},
      {"deb822", deb822},
  });
  return targets;
}

}  // namespace binsmith::fuzz
