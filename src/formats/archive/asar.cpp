// Reads Electron's asar: four numbers, a tree of files in JSON, and then the files' contents.
#include "archive/coverage.h"
#include "archive/formats.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/json.h"
#include "base/structure.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

// It has the SHA-256 of the whole file, and of each block. An empty block may end the list.
bool integrity_holds(const Json& integrity, Bytes content) {
  const uint64_t block = parse_number(integrity["blockSize"].text).value_or(0);
  const std::vector<Json>& hashes = integrity["blocks"].items;
  if (block == 0 || integrity.items.size() != 4 || integrity["algorithm"].text != "SHA256" ||
      hashes.size() > content.size() / block + 1 || hex_digest("sha256", content) != integrity["hash"].text)
    return false;
  for (const Json& hash : hashes) {
    if (hex_digest("sha256", content.substr(0, block)) != hash.text) return false;
    content = clamped(content, block);
  }
  return content.empty();
}

class Asar final : public Container {
 public:
  Asar(const Blob& bytes, Budget& budget) : Container(asar_format, bytes, budget) {
    try_reading("", [&] {
      const Structure file(bytes.bytes(), "asar archive");
      const Structure header = file.part(8, file.u32(4), "asar header");
      const Bytes text = header.field(8, header.u32(4));
      tree_ = parse_json(text);
      if (!tree_ || header.u32(0) != header.size() - 4) header.fail("it is no tree of files");
      fields_.add_slack("padding", header.from(8 + text.size()).rest());
      fields_.add_digest(FieldKind::padding, "spelling of the header", text);
      const Structure contents(file.from(8 + header.size()).rest(), "asar archive");
      Coverage used(contents.bytes());
      add_entry(".", *tree_, contents, used);
      used.add_rest("unused bytes", fields_);
      fields_.add(FieldKind::padding, "size", file.size());
    });
  }

  Fields fields_of(const Member& member) const override {
    Fields fields;
    const bool is_here = !(*entries_[member.index])["offset"].text.empty();
    for (const Json& item : entries_[member.index]->items) {
      if (item.key == "files" || (is_here && item.key == "size")) continue;
      if (is_here && item.key == "integrity") {
        if (integrity_holds(item, member.stored)) {
          fields.add(FieldKind::checksum, "hash", item["hash"].text);
        } else {
          // Each of its hashes may be checked alone, so two wrong lists can fail in different ways.
          fields.add(FieldKind::stale, "hash",
                     fmt::format("{} for {}", item.spelled(), hex_digest("sha256", member.stored).value_or("")));
        }
        fields.add(FieldKind::content, "hashed in blocks of", item["blockSize"].text);
      } else if (item.key == "offset") {
        fields.add(FieldKind::content, "lies in the archive", "yes");
      } else {
        fields.add(item.key == "executable" ? FieldKind::access : FieldKind::content, item.key, item.spelled());
      }
    }
    return fields;
  }

 private:
  void add_entry(const std::string& path, const Json& entry, const Structure& contents, Coverage& used) {
    const Json& files = entry["files"];
    const bool is_folder = files.kind == Json::Kind::object;
    Bytes stored;
    if (!entry["offset"].text.empty()) {
      const std::optional<uint64_t> offset = parse_number(entry["offset"].text);
      const std::optional<uint64_t> size = parse_number(entry["size"].text);
      if (!offset || !size || is_folder) throw FormatError("{} has no place in the asar archive", path);
      stored = used.add(contents.field(*offset, *size));
    }
    if (entry.kind != Json::Kind::object || std::ranges::count(entry.items, "files", &Json::key) != (is_folder ? 1 : 0))
      throw FormatError("{} is neither a file nor a folder of the asar archive", path);
    budget_.add_unpacked(path.size() + stored.size());  // Files may share their bytes.
    add({.name = keep(path), .stored = stored, .type = is_folder ? MemberType::directory : MemberType::file});
    entries_.push_back(&entry);
    for (const Json& item : files.items)
      add_entry(path == "." ? item.key : path + '/' + item.key, item, contents, used);
  }

  std::optional<Json> tree_;
  std::vector<const Json*> entries_;  // By member.
};

}  // namespace

std::unique_ptr<Container> open_asar(const Blob& bytes, Budget& budget, Surroundings /*surroundings*/) {
  const bool is_asar =
      bytes.bytes().starts_with(Bytes("\4\0\0\0", 4)) && clamped(bytes.bytes(), 16).starts_with("{\"files\":");
  return is_asar ? std::make_unique<Asar>(bytes, budget) : nullptr;
}

}  // namespace binsmith::archive
