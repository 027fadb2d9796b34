// A line is "KIND NAME OFFSET KIND NAME OFFSET MISPREDICTED COUNT", or after "no_lbr" just "KIND NAME OFFSET COUNT".
#include "base/error.h"
#include "base/text.h"
#include "profile/fdata.h"
#include "profile/records.h"
#include "program/image.h"

namespace binsmith::profile {
namespace {

// A backslash keeps a space within a name.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words(1);
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ' || line[at] == '\t') {
      if (!words.back().empty()) words.emplace_back();
      continue;
    }
    at += line[at] == '\\' && at + 1 < line.size() ? 1U : 0U;
    words.back() += line[at];
  }
  return words;
}

// "name/file.c/1" is a local that is given with its file.
std::optional<Address> address_of(const BoltNames& names, std::string_view name) {
  if (const std::optional<Address> address = names.find(name)) return address;
  const std::string_view bare = name.substr(0, name.find('/', 1));
  const std::optional<Address> local = bare != name ? names.find(fmt::format("{}/1", bare)) : std::nullopt;
  return local && !names.find(fmt::format("{}/2", bare)) ? local : std::nullopt;
}

}  // namespace

Records read_fdata(Bytes text, const program::Program& program) {
  const BoltNames names(program);
  Records records{.goes_by_names = true};
  bool has_branches = true;
  size_t number = 0;
  for (const std::string_view whole : split_lines(text)) {
    ++number;
    const std::string_view line = trim(whole);
    if (line == "boltedcollection") throw FormatError("it was recorded from a file that BOLT had rewritten");
    if (line.starts_with("no_lbr")) has_branches = false;
    if (line.empty() || line.starts_with("no_lbr") || (line[0] >= '3' && line[0] <= '5'))
      continue;  // Those are loads and stores.
    const std::vector<std::string> words = words_of(line);
    const std::optional<uint64_t> count = parse_number(words.back());
    if (words.size() != (has_branches ? 8 : 4) || !count)
      throw FormatError("line {} is not a record of a .fdata file", number);
    const auto place = [&](size_t at) -> Address {
      const std::optional<uint64_t> offset = parse_number(words[at + 2], 16);
      if (!offset || words[at].size() != 1 || words[at][0] < '0' || words[at][0] > '2')
        throw FormatError("line {} is not a record of a .fdata file", number);
      if (words[at] == "0" || words[at + 1].ends_with("@PLT") || words[at + 1].starts_with("__BOLT_PSEUDO")) return 0;
      const std::optional<Address> start = address_of(names, words[at + 1]);
      records.unknown_places += start ? 0U : 1U;
      return start ? *start + *offset : 0;
    };
    const uint64_t bounded = std::min(*count, uint64_t{1} << 48);
    if (has_branches) records.branches[{place(0), place(3)}] += bounded;
    if (const Address address = has_branches ? 0 : place(0)) records.samples[address] += bounded;
  }
  if (records.unknown_places > 0 && program.image().file().find(SHT_SYMTAB) == nullptr &&
      records.unknown_places * 20 > number)
    throw FormatError("it names functions for which the file has no symbols; optimize the file before it is stripped");
  return records;
}

}  // namespace binsmith::profile
