#include "archive/zip_readers.h"

#include <sys/stat.h>

#include <utility>

namespace binsmith::archive {
namespace {

// Spring Boot reads its jars in place, and an EPUB or OpenDocument file is known by the plain text at its start.
bool is_read_in_place(std::string_view name) { return is_nested_jar(name) || name == "mimetype"; }

bool is_mapped_by_android(std::string_view name) {
  return name == "resources.arsc" || name.ends_with(".so") || name.starts_with("assets/") ||
         name.starts_with("res/raw");
}

}  // namespace

bool is_nested_jar(std::string_view name) {
  return name.ends_with(".jar") && (name.starts_with("BOOT-INF/lib/") || name.starts_with("WEB-INF/lib"));
}

bool marks_wheel(std::string_view name) {
  return name.ends_with(".dist-info/WHEEL") && name.find('/') == name.rfind('/');
}

void ZipReaders::notice(std::string_view name) {
  has_modules_ |= name.ends_with(".py") || name.ends_with(".pyc");
  is_wheel_ |= marks_wheel(name);
  is_jar_ |= name.starts_with("META-INF/") || name.ends_with(".class");
  is_android_ |= name == "AndroidManifest.xml";
}

void ZipReaders::add_demands(const ZipHeader& local, const ZipCentralHeader& central, uint64_t data_offset,
                             Fields& fields) const {
  constexpr unsigned version_of_zip64 = 45;
  const bool is_stored = central.method == zip_stored;
  if (!is_stored && central.method != zip_deflate) {
    fields.add_demand("a method that not every reader has", zip_method_name(central.method));
  } else if (std::cmp_greater(central.version_needed & 0xff, version_of_zip64)) {
    fields.add_demand("a version that not every reader has", std::to_string(central.version_needed & 0xff));
  }

  if (is_read_in_place(central.name) || (is_android_ && is_mapped_by_android(central.name)))
    fields.add_demand("read in place, and", is_stored ? "stored" : "compressed");
  if (central.name == "mimetype" && !local.extra.empty()) fields.add_demand("an extra field before the media type");
  if (is_android_ && is_stored && central.size > 0) {
    // Libraries must start on a page, of 4 or 16 KiB.
    const auto is_aligned = [&](uint64_t alignment) { return data_offset % alignment == 0; };
    if (!is_aligned(4)) fields.add_demand("unaligned data");
    if (central.name.ends_with(".so"))
      fields.add_demand("largest page that maps it", is_aligned(16 * KiB)  ? "16 KiB"
                                                     : is_aligned(4 * KiB) ? "4 KiB"
                                                                           : "none");
  }
  if (is_jar_ && is_stored && local.has_descriptor())
    fields.add_demand("a size after stored data, which Java cannot stream");
  if (is_wheel_ && (central.unix_mode() & 0111) != 0 && (central.unix_mode() & S_IFMT) == 0)
    fields.add_demand("a mode without a type, which pip ignores");
  if (include_python() && central.is_zip64) fields.add_demand("zip64 sizes, which Python cannot import");
}

}  // namespace binsmith::archive
