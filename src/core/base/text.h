// Slicing text, spelling values, and making untrusted bytes safe to show.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace binsmith {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
inline bool is_lower_hex(char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline bool is_among(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

// Whether `word` stands in `text` with no letter, digit or underscore beside it.
bool has_word(std::string_view text, std::string_view word);

std::string_view trim(std::string_view text, std::string_view blanks = " \t\r\n");
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// What stands before and after the first `separator`. Without one, all of the text is before it.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

// The non-empty pieces between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Each line with its newline, if it has one.
std::vector<std::string_view> split_lines(std::string_view text);

// Of "a/b/c", these are "c" and "a/b/".
std::string_view base_name(std::string_view path);
std::string_view folder_of(std::string_view path);

// Empty unless all of `digits` is one number.
std::optional<uint64_t> parse_number(std::string_view digits, int base = 10);

std::string to_hex(Bytes bytes);
std::string with_commas(uint64_t number);
std::string counted(uint64_t count, std::string_view noun);  // "1 file", "1,024 files"
std::string byte_size(uint64_t size);                        // "64 GiB"
std::string utc_time(int64_t seconds);                       // "2023-11-14 22:13:20"

// "a, b, c and 4 more"
std::string some_of(const std::vector<std::string>& items, size_t most = 3);

// Whether the bytes read as text in some 8-bit encoding or in UTF-8.
bool looks_like_text(Bytes bytes);

// Spells each byte that is not valid UTF-8 as \xNN.
std::string valid_utf8(Bytes bytes);

// Also spells out what could move a cursor or reorder a line: controls, and bidirectional and invisible marks.
// Characters in `keep` pass unchanged.
std::string printable(Bytes bytes, std::string_view keep = "");

// At most `width` characters of UTF-8 text, with "…" in place of the end or of the start.
std::string elide_end(std::string_view text, size_t width);
std::string elide_start(std::string_view text, size_t width);
size_t character_count(std::string_view text);

}  // namespace binsmith
