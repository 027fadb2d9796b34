#include "batch/pairs.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/digest.h"
#include "base/paths.h"
#include "base/text.h"

namespace binsmith::batch {
namespace {

namespace fs = std::filesystem;
using diff::Both;
using diff::Side;
using diff::sides;

// As RFC 4180 has them, without the blanks around each and without the empty ones. Empty if a quote is not closed.
std::optional<std::vector<std::string>> fields_of(std::string_view line, char separator) {
  std::vector<std::string> fields;
  while (!line.empty()) {
    std::string& field = fields.emplace_back();
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    for (bool is_quoted = line.starts_with('"'); is_quoted;) {
      const size_t end = line.find('"', 1);
      if (end == std::string_view::npos) return {};
      field += line.substr(1, end - 1);
      line.remove_prefix(end + 1);
      is_quoted = line.starts_with('"');
      if (is_quoted) field += '"';
    }
    field += trim(cut(line, separator).first);
    line = cut(line, separator).second;
  }
  std::erase(fields, "");
  return fields;
}

bool exists(const std::string& path) {
  std::error_code error;
  return fs::exists(path, error);
}

// Semicolons are what spreadsheets write in much of Europe, and spaces what a terminal makes of tabs. A name may hold
// another separator than the list's, so the one that leads to files wins, and else the first that the line has.
std::vector<std::string> fields_of(std::string_view line) {
  std::vector<std::string> first;
  for (const char separator : {'\t', ',', ';', ' '}) {
    std::vector<std::string> fields = fields_of(line, separator).value_or(std::vector<std::string>());
    if (fields.size() == 2 && std::ranges::all_of(fields, exists)) return fields;
    if (first.empty() && (fields.size() > 1 || contains(line, {&separator, 1}))) first = std::move(fields);
  }
  return first;
}

// Of a title or a header.
bool is_caption(const std::string& word) { return word.find_first_of("/.") == std::string::npos && !exists(word); }

std::set<std::string> files_below(const std::string& folder, const std::string& left_out) {
  std::set<std::string> files;
  try {
    // A link to a folder is followed unless that is listed anyway, as Debian's "stable" is, or would lead in a circle.
    std::vector<fs::path> listed = {fs::canonical(folder)};
    const auto is_listed = [&](const fs::path& link) {
      const fs::path target = fs::canonical(link);
      const bool overlaps = std::ranges::any_of(listed, [&](const fs::path& other) {
        return is_within(target.native(), other.native()) || is_within(other.native(), target.native());
      });
      if (!overlaps) listed.push_back(target);
      return overlaps;
    };
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
         entry != end(entry); ++entry) {
      std::error_code error;
      if (!entry->is_directory(error)) {
        files.insert(entry->path().lexically_relative(folder));
      } else if (is_same_path(entry->path(), left_out) || (entry->is_symlink() && is_listed(*entry))) {
        entry.disable_recursion_pending();
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot list {}: {}", error.path1().empty() ? folder : error.path1().native(), error.code().message());
  }
  return files;
}

// Without version and build: "zlib.conda" for zlib-1.3.1-hb9d3cd8_2.conda, "libc6_amd64.deb" for
// libc6_2.36-9_amd64.deb.
std::string package_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string_view suffix = clamped(name, contains(name, ".tar.") ? name.rfind(".tar.") : name.rfind('.'));
  std::string_view stem = name.substr(0, name.size() - suffix.size());
  std::string_view platform;
  if (suffix == ".deb" || suffix == ".udeb" || suffix == ".ddeb") {
    platform = clamped(stem, stem.rfind('_'));
    stem = cut(stem, '_').first;
  } else if (suffix == ".conda" || suffix == ".rpm" || (suffix == ".tar.bz2" && std::ranges::count(stem, '-') >= 2)) {
    platform = suffix == ".rpm" ? clamped(stem, stem.rfind('.')) : "";
    for (int part = 0; part < 2; ++part) stem = stem.substr(0, stem.rfind('-'));
  } else {
    const auto* version = std::ranges::adjacent_find(
        stem, [](char before, char c) { return (before == '-' || before == '_') && is_digit(c); });
    stem = {stem.begin(), version};
    platform = suffix == ".whl" ? cut(cut(name, '-').second, '-').second : "";
  }
  return fmt::format("{}{}{}{}", folder_of(path), stem, platform, suffix);
}

}  // namespace

std::string Pair::report_name() const {
  std::string stem(base_name(name).substr(0, 100));
  std::ranges::replace_if(
      stem, [](char c) { return !is_letter(c) && !is_digit(c) && !contains("._+-", {&c, 1}); }, '_');
  if (stem.starts_with('.') || stem.starts_with('-')) stem.front() = '_';
  const auto plain = [](const std::string& path) { return fs::path(path).lexically_normal().native(); };
  return fmt::format("{}-{:016x}.json", stem, fast_hash(plain(paths.a) + '\0' + plain(paths.b)));
}

std::vector<Pair> parse_pairs(Bytes text, std::string_view name) {
  if (contains(text, Bytes("\0", 1)))
    throw Error("{} is not plain text. If it is UTF-16, save it as UTF-8, or use iconv -f UTF-16 -t UTF-8", name);
  const std::string lines = replace_all(replace_all(replace_all(text, "\xef\xbb\xbf", ""), "\r\n", "\n"), "\r", "\n");
  std::vector<Pair> pairs;
  std::set<std::string> seen;
  size_t number = 0;
  for (const std::string_view whole : split_lines(lines)) {
    ++number;
    const std::string_view line = trim(whole, " \t\n\x1a");
    if (trim(line, " \t,;\"").empty() || line.starts_with('#') || line.starts_with("```")) continue;
    const std::vector<std::string> fields = fields_of(line);
    if (pairs.empty() && (fields.empty() ? is_caption(std::string(line)) : std::ranges::all_of(fields, is_caption)))
      continue;
    if (fields.size() != 2)
      throw Error(
          "{}, line {}: expected two paths with a tab or a comma between them, and quotes around one that holds "
          "either: {}",
          name, number, elide_end(line, 100));
    Pair pair{{fields[0], fields[1]}, std::string(base_name(trim(fields[0], "/")))};
    if (seen.insert(pair.report_name()).second) pairs.push_back(std::move(pair));
  }
  if (pairs.empty()) throw Error("{} lists no pair", name);
  return pairs;
}

std::vector<Pair> pair_folders(const Both<std::string>& folders, const std::string& left_out) {
  const Both<std::set<std::string>> files =
      folders.map([&](const std::string& folder) { return files_below(folder, left_out); });
  std::vector<Pair> pairs;
  const auto add = [&](const std::string& a, const std::string& b, std::optional<Side> alone) {
    pairs.push_back({{fs::path(folders.a) / a, fs::path(folders.b) / b}, a, alone});
  };
  std::map<std::string, Both<std::vector<std::string>>> rest;
  for (const Side side : sides) {
    for (const std::string& file : files[side]) {
      if (!files[other(side)].contains(file)) {
        rest[package_of(file)][side].push_back(file);
      } else if (side == Side::a) {
        add(file, file, {});
      }
    }
  }
  for (const auto& [package, versions] : rest) {
    if (versions.a.size() == 1 && versions.b.size() == 1) {
      add(versions.a.front(), versions.b.front(), {});
      continue;
    }
    for (const Side side : sides) {
      for (const std::string& file : versions[side]) add(file, file, side);
    }
  }
  if (pairs.empty()) throw Error("neither {} nor {} holds a file", folders.a, folders.b);
  std::ranges::sort(pairs, {}, &Pair::name);
  return pairs;
}

}  // namespace binsmith::batch
