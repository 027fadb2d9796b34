#include "archive/leading_members.h"

#include "base/text.h"

namespace binsmith::archive {

bool must_lead(Format format, std::string_view path) {
  if (format == Format::tar) {
    return !contains(path, "/") &&
           (path == ".PKGINFO" || path == ".INSTALL" || path == ".MTREE" || path.starts_with(".SIGN.") ||
            path == "+MANIFEST" || path == "+COMPACT_MANIFEST" || path == "+CONTENTS" || path.ends_with(".ovf"));
  }
  if (format != Format::zip) return false;
  if (folder_of(path) != "META-INF/") return path == "mimetype";
  return base_name(path) == "MANIFEST.MF" || path.ends_with(".SF") || path.ends_with(".RSA") ||
         path.ends_with(".DSA") || path.ends_with(".EC");
}

}  // namespace binsmith::archive
