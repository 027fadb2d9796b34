#include "diff/image.h"

#include "base/digest.h"
#include "base/text.h"
#include "diff/file_index.h"
#include "diff/json_properties.h"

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

std::optional<Json> read_document(const Container& container, const Member* member) {
  if (member == nullptr || member->type != archive::MemberType::file) return std::nullopt;
  try {
    const Blob text = container.content(*member);
    return text.size() <= largest_document ? parse_json(text.bytes()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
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
      const Json manifest = read_document(index_.container(), member).value_or(Json());
      read_oci_index(manifest, inner, depth + 1);
      std::vector<const Member*> layers;
      for (const Json& layer : manifest["layers"].items) layers.push_back(blob(layer));
      name_image(blob(manifest["config"]), layers, inner);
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
      const Json document = read_document(index_.container(), &member).value_or(Json());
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
    for (size_t at = 0; at < layers.size(); ++at) {
      const std::string role = fmt::format("{}layer {}", prefix, at + 1);
      if (!name(layers[at], role)) continue;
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
};

// The hash of each layer as a plain tarball, which is how a config knows it.
std::map<std::string, std::string> unpacked_layer_roles(const Package& image, Budget& budget) {
  std::map<std::string, std::string> roles;
  for (const auto& [member, role] : image.roles) {
    if (!contains(role, "layer ") || !is_digit(role.back()) || member->type != archive::MemberType::file) continue;
    const Blob layer = image.files->content(*member);
    const std::optional<archive::Stream> stream = archive::open_stream(layer.bytes(), budget);
    std::string& known = roles[hex_digest("sha256", stream ? stream->content.bytes() : layer.bytes()).value_or("")];
    known = known.empty() ? role : std::min(known, role);
  }
  return roles;
}

struct Resolver {
  const Package& image;
  std::map<std::string, std::string> unpacked_layers;

  void resolve(Json& value) const {
    const auto blob = image.blobs.find(cut(value["digest"].text, ':').second);
    for (Json& item : value.items) {
      const bool is_true_size = item.key == "size" && blob != image.blobs.end() && blob->second.member != nullptr &&
                                parse_number(item.text) == image.files->content(*blob->second.member).size();
      if (is_true_size) item.text = "<its size>";
      item.key = resolved(item.key);
      resolve(item);
    }
    if (value.kind == Json::Kind::string) value.text = resolved(value.text);
  }

  std::string resolved(std::string_view text) const {
    std::string out;
    while (!text.empty()) {
      const auto run = static_cast<size_t>(std::ranges::find_if_not(text, is_lower_hex) - text.begin());
      const std::string word(text.substr(0, std::max<size_t>(run, 1)));
      text.remove_prefix(word.size());
      const auto layer = unpacked_layers.find(word);
      const auto blob = image.blobs.find(word);
      // A literal "<" is doubled, so that no text can pass for a resolved hash.
      out += layer != unpacked_layers.end() ? fmt::format("<{}>", layer->second)
             : blob != image.blobs.end()    ? fmt::format("<{}>", blob->second.role)
             : word == "<"                  ? "<<"
                                            : word;
    }
    return out;
  }
};

bool is_creation_time(std::string_view path) {
  return path == "created" || (path.starts_with("history[") && path.ends_with("].created")) ||
         path.ends_with("\"org.opencontainers.image.created\"");
}

}  // namespace

bool recognise_image(const Container& container, Package& package) {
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
  return true;
}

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
  const Both<Json> originals{*documents.a, *documents.b};

  // Unpacking every layer again is needed only for a config whose list of them changed.
  const bool needs_layers = !originals.map([](const Json& document) { return document["rootfs"].spelled(); }).same();
  const PropertyChanges changes = changes_between(for_both(
      [&](Side side) {
        Resolver resolver{images[side]};
        if (needs_layers) resolver.unpacked_layers = unpacked_layer_roles(images[side], scope.budget(side));
        Json document = originals[side];
        resolver.resolve(document);
        Properties properties = json_properties(document);
        for (Property& property : properties) {
          // The layer's own compression is compared with the layer.
          if (property.name.starts_with("layers[") && property.name.ends_with("].mediaType")) {
            for (const char* codec : {"+gzip\"", "+zstd\""}) property.value = replace_all(property.value, codec, "\"");
          }
          if (is_creation_time(property.name)) property.cause = Cause::embedded_timestamp;
          if (property.name == "container" || property.name == "container_config.Hostname")
            property.cause = Cause::package_metadata;
          if (property.name == "docker_version") property.cause = Cause::toolchain_version;
        }
        return properties;
      },
      needs_layers));

  add_changes(scope, changes, "JSON values", out);
  if (changes.empty()) out.add_consequence(Cause::manifest, "hashes and sizes follow the blobs that they name");
  return true;
}

}  // namespace binsmith::diff
