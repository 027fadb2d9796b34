#include "diff/packages/oci.h"

#include <re2/re2.h>

#include "base/digest.h"
#include "base/text.h"
#include "diff/evidence/json_properties.h"
#include "diff/packages/file_index.h"

namespace binsmith::diff {
namespace {

using archive::Container;
using archive::Member;

constexpr size_t digest_length = 64;
constexpr std::string_view blob_folder = "blobs/sha256/";
constexpr size_t largest_document = 4 * MiB;

bool is_digest(std::string_view text) {
  return text.size() == digest_length && std::ranges::all_of(text, is_lower_hex);
}

// The hash that a member's name claims for its content: blobs/sha256/HASH, or HASH.json and HASH.tar of older tools.
std::string claimed_digest(std::string_view name) {
  const std::string path = archive::plain_path(name);
  const std::string_view rest = std::string_view(path).substr(path.starts_with(blob_folder) ? blob_folder.size() : 0);
  const std::string_view stem = cut(rest.starts_with("sha256:") ? rest.substr(7) : rest, '.').first;
  return is_digest(stem) ? std::string(stem) : "";
}

std::optional<Json> read_json_member(const Container& container, const Member* member) {
  if (member == nullptr || member->type != archive::MemberType::file) return std::nullopt;
  try {
    const Blob text = container.content(*member);
    return text.size() <= largest_document ? parse_json(text.bytes()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A registry also holds charts, models and the like, in whose config a key means whatever its tool likes.
bool is_image_config(std::string_view media_type) {
  return media_type == "application/vnd.oci.image.config.v1+json" ||
         media_type == "application/vnd.docker.container.image.v1+json";
}

class ImageReader {
 public:
  ImageReader(const Container& container, Package& package) : index_(container), package_(package) {}

  void read_oci_index(const Json& document, const std::string& prefix, unsigned depth) {
    const std::vector<Json>& manifests = document["manifests"].items;
    for (size_t at = 0; at < manifests.size() && depth < 8; ++at) {
      const std::string inner = manifests.size() == 1 ? prefix : fmt::format("{}image {} ", prefix, at + 1);
      const Member* member = blob(manifests[at]);
      if (!name(member,
                fmt::format("{}{}", inner, depth == 0 ? "manifest" : fmt::format("manifest at depth {}", depth))))
        continue;
      const Json manifest = read_json_member(index_.container(), member).value_or(Json());
      read_oci_index(manifest, inner, depth + 1);
      std::vector<const Member*> layers;
      for (const Json& layer : manifest["layers"].items) layers.push_back(blob(layer));
      name_image(blob(manifest["config"]), layers, inner);
      if (!is_image_config(manifest["config"]["mediaType"].text)) package_.payloads.insert(blob(manifest["config"]));
    }
  }

  void read_docker_manifest(const Json& document) {
    for (size_t at = 0; at < document.items.size(); ++at) {
      const Json& image = document.items[at];
      std::vector<const Member*> layers;
      for (const Json& layer : image["Layers"].items) layers.push_back(index_.find(archive::plain_path(layer.text)));
      name_image(index_.find(archive::plain_path(image["Config"].text)), layers,
                 document.items.size() == 1 ? "" : fmt::format("image {} ", at + 1));
    }
  }

  // Docker adds a document for each layer that no manifest lists. Each has an id, and names the one below it.
  void name_legacy_documents() {
    std::multimap<std::string, std::pair<std::string, const Member*>> by_parent;
    for (const Member& member : index_.container().members()) {
      if (package_.roles.contains(&member) || claimed_digest(member.name).empty()) continue;
      const Json document = read_json_member(index_.container(), &member).value_or(Json());
      if (is_digest(document["id"].text))
        by_parent.emplace(document["parent"].text, std::pair(document["id"].text, &member));
    }
    std::string parent;
    for (size_t level = 1; by_parent.count(parent) == 1; ++level) {
      const auto [id, member] = by_parent.extract(parent).mapped();
      name(member, fmt::format("layer {} document", level));
      package_.blobs.try_emplace(id, fmt::format("layer {} id", level));
      parent = id;
    }
  }

 private:
  const Member* blob(const Json& descriptor) const {
    return index_.find(fmt::format("{}{}", blob_folder, cut(descriptor["digest"].text, ':').second));
  }

  // False if the member is missing, or has a role already.
  bool name(const Member* member, const std::string& role) {
    if (member == nullptr || !package_.roles.try_emplace(member, role).second) return false;
    const std::string digest = claimed_digest(member->name);
    if (!digest.empty() && member->type == archive::MemberType::file) package_.blobs.try_emplace(digest, role, member);
    return true;
  }

  void name_image(const Member* config, const std::vector<const Member*>& layers, const std::string& prefix) {
    name(config, prefix + "config");
    const auto [known, is_new] = diff_ids_.try_emplace(config);
    if (is_new)
      known->second = read_json_member(index_.container(), config).value_or(Json())["rootfs"]["diff_ids"].items;
    const std::vector<Json>& diff_ids = known->second;
    for (size_t at = 0; at < layers.size(); ++at) {
      const std::string role = fmt::format("{}layer {}", prefix, at + 1);
      if (layers[at] != nullptr && at < diff_ids.size())
        package_.layers.try_emplace(role, layers[at], diff_ids[at].text);
      if (!name(layers[at], role)) continue;
      package_.payloads.insert(layers[at]);
      // Older Docker keeps ID/layer.tar beside ID/json and ID/VERSION.
      const std::string id(cut(archive::plain_path(layers[at]->name), '/').first);
      if (!is_digest(id)) continue;
      package_.blobs.try_emplace(id, role + " id");
      for (const char* file : {"", "/json", "/VERSION"})
        name(index_.find(id + file), fmt::format("{} folder{}", role, file));
    }
  }

  FileIndex index_;
  Package& package_;
  std::map<const Member*, std::vector<Json>> diff_ids_;  // By config.
};

// Rewrites a document so that it no longer depends on the bytes of the blobs that it names.
class Resolver {
 public:
  explicit Resolver(const Package& image) : image_(image) {
    for (const auto& [role, layer] : image.layers) roles_by_diff_id_.try_emplace(layer.diff_id, role);
  }

  void resolve(Json& value) const {
    const auto blob = image_.blobs.find(cut(value["digest"].text, ':').second);
    const Member* described = blob != image_.blobs.end() ? blob->second.member : nullptr;
    for (Json& item : value.items) {
      item.key = resolved(item.key);
      if (value.key == "diff_ids" && roles_by_diff_id_.contains(item.text)) {
        item.text = fmt::format("<id of {}>", roles_by_diff_id_.at(item.text));  // check_diff_ids answers for it.
        continue;
      }
      resolve(item);
      if (described != nullptr && (item.key == "size" || item.key == "mediaType"))
        resolve_description(item, image_.files->content(*described).bytes());
    }
    if (value.kind == Json::Kind::string) value.text = resolved(value.text);
  }

 private:
  static void resolve_description(Json& item, Bytes blob) {
    if (item.key == "size" && parse_number(item.text) == blob.size()) item.text = "<its size>";
    if (item.key != "mediaType") return;
    // The compression itself is compared with the layer. Here it must only be told truly.
    constexpr std::string_view gzip_suffix = "+gzip";
    const std::string_view compression = archive::compression_of(blob);
    if (compression == "gzip" && item.text.ends_with(gzip_suffix)) {
      item.text.resize(item.text.size() - gzip_suffix.size());
    } else if (compression != archive::uncompressed) {
      item.text += fmt::format(" <in fact {}>", compression);
    }
  }

  std::string resolved(std::string_view text) const {
    std::string out;
    while (!text.empty()) {
      const auto run = static_cast<size_t>(std::ranges::find_if_not(text, is_lower_hex) - text.begin());
      const std::string word(text.substr(0, std::max<size_t>(run, 1)));
      text.remove_prefix(word.size());
      const auto blob = image_.blobs.find(word);
      // A literal "<" is doubled, so that no text can pass for a resolved hash.
      out += blob != image_.blobs.end() ? fmt::format("<{}>", blob->second.role) : word == "<" ? "<<" : word;
    }
    return out;
  }

  const Package& image_;
  std::map<std::string, std::string> roles_by_diff_id_;
};

// Only the keys that the image format defines. A runtime refuses a config whose time it cannot parse.
Cause image_field_cause(const Property& property) {
  static const RE2 typed_time(R"((?:history\[\d+\]\.)?created)");
  static const RE2 rfc_3339(
      R"re("\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3])(?::[0-5]\d){2}(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)")re");
  static const RE2 annotated_time(R"re((?:.*\.)?(?:annotations|Labels)\."org\.opencontainers\.image\.created")re");
  const std::string& name = property.name;
  if (RE2::FullMatch(name, typed_time) ? RE2::FullMatch(property.value, rfc_3339)
                                       : RE2::FullMatch(name, annotated_time))
    return Cause::embedded_timestamp;
  if (name == "container" || name == "container_config.Hostname") return Cause::package_metadata;
  return name == "docker_version" ? Cause::toolchain_version : Cause::text;
}

// Older Docker saves a layer that two images share once, and a link to it.
Blob layer_content(const FileIndex& files, const ImageLayer& layer) {
  const Member* file = files.follow_links(layer.member);
  return file != nullptr ? files.container().content(*file) : Blob();
}

bool is_diff_id_of(std::string_view diff_id, Bytes packed, Budget& budget) {
  const std::optional<archive::Stream> stream = archive::open_stream(packed, budget);
  if (stream && !stream->damage.empty()) return true;  // That is reported with the layer.
  const auto [algorithm, digest] = cut(diff_id, ':');
  return hex_digest(algorithm, stream ? stream->content.bytes() : packed) == digest;
}

bool recognise_image(const Container& container, Budget& /*budget*/, Package& package) {
  const auto document = [&](std::string_view path) {
    const std::optional<Blob> text = read_member(container, path);
    return text && text->size() <= largest_document ? parse_json(text->bytes()).value_or(Json()) : Json();
  };
  const Json index = read_member(container, "oci-layout") ? document("index.json") : Json();
  const Json manifest = document("manifest.json");
  const bool is_docker =
      manifest.kind == Json::Kind::array && !manifest.items.empty() && !manifest.items[0]["Layers"].items.empty();
  if (index["manifests"].items.empty() && !is_docker) return false;

  ImageReader reader(container, package);
  reader.read_oci_index(index, "", 0);
  if (is_docker) reader.read_docker_manifest(manifest);
  if (package.roles.empty()) return false;
  reader.name_legacy_documents();
  package.files = package.records = &container;
  return true;
}

Record image_record(const Package& package, const Member& member, std::string_view path) {
  if (package.payloads.contains(&member)) return Record::image_payload;
  const bool is_document =
      package.roles.contains(&member) || is_among(path, {"index.json", "manifest.json", "repositories"});
  return is_document ? Record::image_document : Record::none;
}

// A runtime checks each layer against the hash that the config gives for it. This does so for the layers that differ.
void check_diff_ids(const Scope& scope, const Both<Package>& images, Difference& out) {
  const Both<FileIndex> files{FileIndex(*images.a.files), FileIndex(*images.b.files)};
  for (const auto& layer : images.a.layers) {
    const std::string& role = layer.first;
    const auto in_b = images.b.layers.find(role);
    if (in_b == images.b.layers.end()) continue;
    const Both<ImageLayer> layers{layer.second, in_b->second};
    attempt(out, [&] {
      const auto packed = for_both([&](Side side) { return layer_content(files[side], layers[side]); });
      if (layers.a.diff_id == layers.b.diff_id && packed.map(&Blob::bytes).same()) return;
      const auto holds = for_both(
          [&](Side side) { return is_diff_id_of(layers[side].diff_id, packed[side].bytes(), scope.budget(side)); },
          true);
      for (const Side side : sides) {
        if (!holds[side])
          out.add(Cause::manifest_mismatch,
                  fmt::format("in {}, the config's diff_id is not the hash of {}", label(side), role));
      }
    });
  }
}

}  // namespace

const PackageKind image_package{.recognise = recognise_image,
                                .record_of = image_record,
                                .renamed_part = Cause::manifest,
                                .names_are_hashes = true,
                                .check = check_diff_ids};

void check_blob_names(Both<const Member*> members, const Both<Blob>& contents, Difference& out) {
  const auto holds = for_both(
      [&](Side side) {
        const std::string claimed = claimed_digest(members[side]->name);
        return claimed.empty() || members[side]->type != archive::MemberType::file ||
               hex_digest("sha256", contents[side].bytes()) == claimed;
      },
      true);
  for (const Side side : sides) {
    if (!holds[side])
      out.add(Cause::manifest_mismatch, fmt::format("in {}, its name is not the hash of its content", label(side)));
  }
}

bool compare_image_documents(const Scope& scope, const Both<Package>& images, Both<Bytes> texts, Difference& out) {
  if (texts.a.size() > largest_document || texts.b.size() > largest_document) return false;
  const Both<std::optional<Json>> documents = texts.map(parse_json);
  if (!documents.a || !documents.b) return false;
  const PropertyChanges changes = changes_between(for_both([&](Side side) {
    Json document = *documents[side];
    Resolver(images[side]).resolve(document);
    Properties properties = json_properties(document);
    for (Property& property : properties) property.cause = image_field_cause(property);
    return properties;
  }));

  add_changes(scope, changes, "JSON values", out);
  if (changes.empty()) out.add_consequence(Cause::manifest, "hashes and sizes follow the blobs that they name");
  return true;
}

}  // namespace binsmith::diff
