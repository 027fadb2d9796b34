#include "diff/cause.h"

#include <algorithm>
#include <array>

namespace binsmith::diff {
namespace {

constexpr std::string_view same_source = "if this is not intended, build both from the same source and dependencies";
constexpr std::string_view same_files =
    "if this is not intended, check the install step and the list of packaged files";

constexpr auto causes = [] {
  using enum Cause;
  using enum Standing;
  return std::to_array<CauseInfo>({
      {damaged, incomplete, "damaged", "part of an input is truncated or corrupt", "fetch or build that input again"},
      {not_compared, incomplete, "not-compared", "part of an input was not read",
       "raise the limit that is named, or make the file readable"},
      {code, substantive, "code", "code changed", same_source},
      {device_code, substantive, "device-code", "CUDA device code changed", same_source},
      {data, substantive, "data", "binary data changed", same_source},
      {string, substantive, "string", "a string in a program changed", same_source},
      {text, substantive, "text", "text changed", same_source},
      {symbol_removed, substantive, "symbol-removed", "a symbol is no longer exported",
       "restore it, or change the soname: programs that use it will not load"},
      {symbol_added, substantive, "symbol-added", "a new symbol is exported",
       "if it is not meant to be public, hide it with -fvisibility=hidden or a version script"},
      {needed_library, substantive, "needed-library", "other libraries are needed",
       "link both against the same libraries, with -Wl,--as-needed"},
      {rpath, substantive, "rpath", "libraries are searched for elsewhere",
       "set the run path explicitly, relative to $ORIGIN"},
      {compiler_flags, substantive, "compiler-flags", "the compiler was given other flags",
       "build both with the same CFLAGS and build type"},
      {file_mode, substantive, "file-mode", "a file's type, permissions or attributes changed",
       "set modes explicitly when installing, and build with the same umask"},
      {member_removed, substantive, "member-removed", "a file is only in A", same_files},
      {member_added, substantive, "member-added", "a file is only in B", same_files},
      {member_renamed, substantive, "member-renamed", "a file has another name", same_files},
      {format, substantive, "format", "a file is in another format", "pack both in the same format"},
      {manifest_mismatch, substantive, "manifest-mismatch", "a recorded hash is not that of its file",
       "write the manifest after the last step that changes files"},
      {unexplained, substantive, "unexplained", "bytes differ that the format does not account for",
       "look at them with --text -: they could hold anything"},
      {build_path, incidental, "build-path", "the build folder's path is embedded",
       "build in the same folder, or compile with -ffile-prefix-map=$PWD=."},
      {embedded_timestamp, incidental, "embedded-timestamp", "the time of the build is embedded",
       "set SOURCE_DATE_EPOCH, and have the generator use it"},
      {link_order, incidental, "link-order", "the same functions are linked in another order",
       "sort the list of sources or objects, as in $(sort $(wildcard *.c))"},
      {nvcc_temp_name, incidental, "nvcc-temp-name", "nvcc's temporary file names are embedded",
       "compile with nvcc --objdir-as-tempdir"},
      {nvcc_random_name, incidental, "nvcc-random-name", "nvcc gave an anonymous namespace a random name",
       "compile with nvcc --frandom-seed=N, with another N for each file, in the same folder"},
      {temp_name, incidental, "temp-name", "a temporary file's name is embedded",
       "compile and link in separate steps, or add -save-temps=obj"},
      {toolchain_version, incidental, "toolchain-version", "the tools' versions differ",
       "build both with the same toolchain"},
      {debug_info, incidental, "debug-info", "debug information differs",
       "compile both with the same -g flags and -ffile-prefix-map=$PWD=., or strip both"},
      {build_id, incidental, "build-id", "only the build-id differs",
       "link with -Wl,--build-id=sha1, and make the debug information reproducible"},
      {pyc_mtime, incidental, "pyc-mtime", "a .pyc records another time for its source",
       "set SOURCE_DATE_EPOCH, or run compileall --invalidation-mode checked-hash"},
      {pyc_encoding, incidental, "pyc-encoding", "a .pyc spells the same code differently",
       "compile each file in a fresh interpreter, with PYTHONHASHSEED=0"},
      {gzip_mtime, incidental, "gzip-mtime", "a gzip header records another time", "compress with gzip -n"},
      {archive_mtime, incidental, "archive-mtime", "recorded file times differ",
       "set every file's time to SOURCE_DATE_EPOCH before packing"},
      {member_order, incidental, "member-order", "members are in another order",
       "sort the list of files, with LC_ALL=C, before packing"},
      {archive_owner, incidental, "archive-owner", "recorded owners differ", "pack with a fixed owner"},
      {archive_metadata, incidental, "archive-metadata", "the archive is spelled differently",
       "pack both with the same tool and options"},
      {compression, incidental, "compression", "the same content is compressed differently",
       "use the same compressor, version, level and number of threads"},
      {package_metadata, incidental, "package-metadata", "records of the build differ",
       "none is needed between builds; to reproduce one, reuse its build number, time and recipe"},
      {manifest, consequence, "manifest", "a list of files and hashes follows its files", ""},
      {size, consequence, "size", "where a change in size went", ""},
      {checksum, consequence, "checksum", "a size or checksum follows its content", ""},
      {layout, consequence, "layout", "offsets, tables and padding follow what they describe", ""},
      {packing, consequence, "packing", "the packer chose by the content", ""},
      {excluded, set_aside, "excluded", "left out by --exclude", ""},
      {masked, set_aside, "masked", "hidden by --diff-mask", ""},
  });
}();

static_assert(causes.size() == static_cast<size_t>(Cause::masked) + 1 &&
              std::ranges::is_sorted(causes, {}, &CauseInfo::cause));

}  // namespace

std::span<const CauseInfo> all_causes() { return causes; }

const CauseInfo& info(Cause cause) { return causes.at(static_cast<size_t>(cause)); }

Cause graver(Cause a, Cause b) { return std::pair(info(a).standing, a) < std::pair(info(b).standing, b) ? a : b; }

std::optional<Cause> cause_named(std::string_view name) {
  const auto* found = std::ranges::find(causes, name, &CauseInfo::name);
  return found == causes.end() ? std::nullopt : std::optional(found->cause);
}

}  // namespace binsmith::diff
