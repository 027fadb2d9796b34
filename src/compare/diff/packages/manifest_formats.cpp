#include <filesystem>

#include "base/digest.h"
#include "base/json.h"
#include "base/text.h"
#include "diff/packages/manifest.h"

namespace binsmith::diff {
namespace {

std::vector<std::string_view> lines_of(Bytes text) {
  std::vector<std::string_view> lines = split(text, "\n");
  for (std::string_view& line : lines) line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  std::erase(lines, "");
  return lines;
}

// What stands before and after the last comma.
std::pair<std::string_view, std::string_view> cut_last_column(std::string_view row) {
  const size_t comma = row.rfind(',');
  return {row.substr(0, comma), row.substr(comma + 1)};
}

}  // namespace

// Rows of "path,algorithm=base64,size". Only the path can need quotes, and it is relative to the folder that holds
// the .dist-info.
std::optional<Manifest> read_wheel_record(Bytes text, std::string_view own_path) {
  const std::filesystem::path base = std::filesystem::path(own_path).parent_path().parent_path();
  Manifest manifest;
  for (const std::string_view row : lines_of(text)) {
    if (std::ranges::count(row, ',') < 2) return std::nullopt;
    const auto [rest, size] = cut_last_column(row);
    const auto [column, hash] = cut_last_column(rest);
    const bool is_quoted = column.size() >= 2 && column.starts_with('"') && column.ends_with('"');
    if (!is_quoted && column.find_first_of(",\"") != std::string_view::npos) return std::nullopt;
    const std::string path =
        is_quoted ? replace_all(column.substr(1, column.size() - 2), "\"\"", "\"") : std::string(column);

    const auto [algorithm, encoded] = cut(hash, '=');
    const std::optional<std::string> digest = from_base64url(encoded);
    if (!digest || digest->empty() != algorithm.empty()) return std::nullopt;
    manifest.push_back({(base / path).lexically_normal(), std::string(algorithm), to_hex(*digest), std::string(size)});
  }
  return manifest;
}

std::optional<Manifest> read_conda_paths(Bytes text) {
  const std::optional<Json> document = parse_json(text);
  if (!document || document->items.size() != 2 || (*document)["paths_version"].spelled() != "1") return std::nullopt;
  if ((*document)["paths"].kind != Json::Kind::array) return std::nullopt;
  Manifest manifest;
  for (const Json& path : (*document)["paths"].items) {
    if (path["_path"].kind != Json::Kind::string) return std::nullopt;
    archive::ListedFile& entry = manifest.emplace_back(archive::plain_path(path["_path"].text), "sha256",
                                                       path["sha256"].text, path["size_in_bytes"].text);
    std::vector<std::string> others;
    for (const Json& item : path.items) {
      if (&item != &path[item.key] || !item.items.empty() || path.items.size() > 16) return std::nullopt;
      if (item.key != "_path" && item.key != "sha256" && item.key != "size_in_bytes")
        others.push_back(fmt::format("{} {}", item.key, item.spelled()));
    }
    std::ranges::sort(others);
    entry.rest = some_of(others, others.size());
  }
  return manifest;
}

std::optional<Manifest> read_md5sums(Bytes text) {
  Manifest manifest;
  for (const std::string_view line : lines_of(text)) {
    if (line.size() < 35 || (line.substr(32, 2) != "  " && line.substr(32, 2) != " *")) return std::nullopt;
    manifest.push_back({archive::plain_path(line.substr(34)), "md5", lower_case(line.substr(0, 32))});
  }
  return manifest;
}

std::optional<Manifest> read_file_list(Bytes text) {
  Manifest manifest;
  for (const std::string_view line : lines_of(text)) manifest.push_back({archive::plain_path(line)});
  return manifest;
}

}  // namespace binsmith::diff
