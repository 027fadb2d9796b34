#include "archive/sealed.h"

#include "base/digest.h"
#include "base/text.h"

namespace binsmith::archive {

void add_signed_bytes(Bytes bytes, Fields& fields) {
  fields.add(FieldKind::content, "SHA-256 of the signed bytes", hex_digest("sha256", bytes).value_or(""));
}

void add_alpine_fields(std::span<const Bytes> gzip_members, Bytes content, Fields& fields) {
  const Bytes first_name = base_name(until_nul(content.substr(0, 100)));
  const bool is_signed = first_name.starts_with(".SIGN.");
  if (gzip_members.empty() || (!is_signed && first_name != ".PKGINFO")) return;
  if (is_signed) add_signed_bytes(gzip_members[gzip_members.size() > 1 ? 1 : 0], fields);

  constexpr Bytes key = "\ndatahash = ";
  const size_t at = content.substr(0, MiB).find(key);
  if (at == Bytes::npos) return;
  const Bytes recorded = content.substr(at + key.size(), 64);
  const size_t data = is_signed ? 2 : 1;
  const bool holds = data < gzip_members.size() &&
                     hex_digest("sha256", Bytes(gzip_members[data].begin(), gzip_members.back().end())) == recorded;
  fields.add(holds ? FieldKind::checksum : FieldKind::stale, "datahash", recorded);
}

}  // namespace binsmith::archive
