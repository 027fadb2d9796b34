#include "diff/kinds/table.h"

#include <array>

#include "archive/formats.h"
#include "diff/kinds/cuda/fatbin.h"
#include "diff/kinds/leaves.h"
#include "elf/file.h"

namespace binsmith::diff {
namespace {

// The first row that takes a file has it, so the surest signs come first. Zip is last because it is recognised by its
// end, and another archive may end with one.
constexpr auto kinds = std::to_array<FileKind>({
    {.id = "elf", .title = "ELF file", .recognises = elf::is_elf, .compare = compare_elf, .shows_every_byte = true},
    {.id = "fatbin",
     .title = "CUDA fat binary",
     .recognises = cuda::is_fatbin,
     .compare = compare_fatbin_files,
     .shows_every_byte = true},
    {.id = "pyc", .title = ".pyc file", .recognises = is_pyc, .compare = compare_pyc, .shows_every_byte = true},
    {.id = "tar", .title = "tar", .open = archive::open_tar, .shows_every_byte = true},
    {.id = "ar", .title = "ar", .open = archive::open_ar, .shows_every_byte = true},
    {.id = "rpm", .title = "RPM", .open = archive::open_rpm, .shows_every_byte = true},
    {.id = "cpio", .title = "cpio", .open = archive::open_cpio, .shows_every_byte = true},
    {.id = "foreign", .title = "7z, ISO 9660, cab, lha, rar, xar, warc", .open = archive::open_foreign},
    {.id = "zip", .title = "zip", .open = archive::open_zip, .shows_every_byte = true},
});

}  // namespace

std::span<const FileKind> file_kinds() { return kinds; }

const FileKind* kind_with_comparer(Bytes bytes) {
  const auto* found = std::ranges::find_if(
      kinds, [&](const FileKind& kind) { return kind.compare != nullptr && kind.recognises(bytes); });
  return found != kinds.end() ? found : nullptr;
}

}  // namespace binsmith::diff
