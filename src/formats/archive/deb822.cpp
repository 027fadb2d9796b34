#include "archive/deb822.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::archive {
namespace {

constexpr std::string_view checksums_prefix = "checksums-";

Bytes without_byte_order_mark(Bytes text) { return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text; }

}  // namespace

std::vector<Deb822Field> read_deb822(Bytes text) {
  std::vector<Deb822Field> fields;
  std::string signature;
  enum class Within : uint8_t { body, pgp_head, pgp_tail } within = Within::body;
  int paragraph = 0;
  bool after_blank = true;
  for (std::string_view line : split_lines(without_byte_order_mark(text))) {
    line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    if (line == "-----BEGIN PGP SIGNED MESSAGE-----" && fields.empty()) within = Within::pgp_head;
    if (line == "-----BEGIN PGP SIGNATURE-----" && !signature.empty()) within = Within::pgp_tail;
    if (within != Within::body) {
      signature.append(line).push_back('\n');
      if (within == Within::pgp_head ? line.empty() : line == "-----END PGP SIGNATURE-----") within = Within::body;
    } else if (line.empty()) {
      after_blank = true;
    } else if (!after_blank && (line[0] == ' ' || line[0] == '\t')) {
      fields.back().value.append("\n").append(line);
    } else {
      if (std::exchange(after_blank, false)) ++paragraph;
      auto [name, value] = contains(line, ":") ? cut(line, ':') : std::pair(std::string_view("line"), line);
      fields.push_back(
          {paragraph > 1 ? fmt::format("{} ({})", name, paragraph) : std::string(name), std::string(trim(value))});
    }
  }
  if (!signature.empty()) fields.push_back({std::string(pgp_field), std::move(signature)});
  return fields;
}

bool is_debian_listing(Bytes text) {
  text = without_byte_order_mark(text);
  const bool may_be = text.starts_with("Format:") || text.starts_with("-----BEGIN PGP SIGNED MESSAGE-----");
  if (!may_be || text.size() > 16 * MiB || !looks_like_text(text)) return false;
  const std::vector<Deb822Field> fields = read_deb822(text);
  return std::ranges::find(fields, "Source", &Deb822Field::name) != fields.end() &&
         std::ranges::any_of(fields, lists_files);
}

bool lists_files(const Deb822Field& field) {
  const std::string name = lower_case(field.name);
  if (name != "files" && name != "checksums-md5" && name != "checksums-sha1" && name != "checksums-sha256" &&
      name != "checksums-sha512")
    return false;
  return std::ranges::all_of(split(field.value, "\n"),
                             [](std::string_view line) { return split(line, " \t").size() >= 3; });
}

std::vector<ListedFile> listed_files(const std::vector<Deb822Field>& fields) {
  std::vector<ListedFile> files;
  for (const Deb822Field& field : fields) {
    if (!lists_files(field)) continue;
    const std::string name = lower_case(field.name);
    const std::string algorithm = name == "files" ? "md5" : name.substr(checksums_prefix.size());
    for (const std::string_view line : split(field.value, "\n")) {
      const std::vector<std::string_view> words = split(line, " \t");
      files.push_back({std::string(words.back()), algorithm, lower_case(words[0]), std::string(words[1]),
                       fmt::to_string(fmt::join(words.begin() + 2, words.end() - 1, " "))});
    }
  }
  return files;
}

}  // namespace binsmith::archive
