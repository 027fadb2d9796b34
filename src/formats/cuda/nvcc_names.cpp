// A module id reads _HASH_LENGTH_FILE_HASH, with _PID after it if the file defines nothing external. In a mangled name
// the next length follows the pid's digits directly, so only the length in front can say where the id ends.
#include "cuda/nvcc_names.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace binsmith::cuda {
namespace {

constexpr size_t hash_size = 8;
constexpr size_t most_pid_digits = 7;  // Linux stops at 4,194,304.
constexpr Bytes no_hash = "00000000";
constexpr Bytes temp_prefix = "tmpxft_";

// Whether "_" and a hash come next.
bool starts_with_hash(Bytes text) {
  return text.size() > hash_size && text[0] == '_' && std::ranges::all_of(text.substr(1, hash_size), is_lower_hex);
}

Bytes leading_digits(Bytes text, size_t most) {
  size_t count = 0;
  while (count < std::min(most, text.size()) && is_digit(text[count])) ++count;
  return text.substr(0, count);
}

struct ModuleId {
  size_t start = 0;
  size_t size = 0;
  size_t size_without_pid = 0;
  Bytes file;    // "_4_h_cu"
  Bytes length;  // The digits that count it, if any do.
};

// Takes all the digits that could be a pid.
std::optional<ModuleId> longest_id_at(Bytes text, size_t start) {
  const Bytes rest = text.substr(start);
  constexpr size_t file_start = 1 + hash_size;
  if (rest.size() <= file_start || rest[file_start] != '_' || !starts_with_hash(rest)) return {};
  const Bytes digits = leading_digits(rest.substr(file_start + 1), 3);
  if (digits.empty() || digits[0] == '0' || !rest.substr(file_start + 1 + digits.size()).starts_with('_')) return {};
  const Bytes file = rest.substr(file_start, digits.size() + 2 + parse_number(digits).value_or(0));
  if (!std::ranges::all_of(file, is_word_character) || !starts_with_hash(rest.substr(file_start + file.size())))
    return {};
  const size_t fixed = 2 * file_start + file.size();
  const size_t pid =
      rest.substr(fixed).starts_with('_') ? leading_digits(rest.substr(fixed + 1), most_pid_digits).size() : 0;
  return ModuleId{start, pid == 0 ? fixed : fixed + 1 + pid, fixed, file};
}

// `before` must end in the id's length plus `extra`.
bool take_length(Bytes before, size_t extra, ModuleId& id) {
  for (size_t digits = 2; digits <= std::min<size_t>(3, before.size()); ++digits) {
    const Bytes length = before.substr(before.size() - digits);
    const size_t size = parse_number(length).value_or(0) - extra;
    if (size != id.size_without_pid && (size < id.size_without_pid + 2 || size > id.size)) continue;
    id.size = size;
    id.length = length;
    return true;
  }
  return false;
}

// An id counts only where nvcc writes one. `before` is the text since the last id.
bool fit_to_context(Bytes text, Bytes before, ModuleId& id) {
  for (const Bytes space : {"_GLOBAL__N_", "_INTERNAL"}) {
    if (before.ends_with(space)) return take_length(before.substr(0, before.size() - space.size()), space.size(), id);
  }
  if (before.ends_with('_') && take_length(before.substr(0, before.size() - 1), 0, id))
    return Bytes(before.begin(), id.length.begin()).ends_with("__nv_static_");
  const Bytes after = text.substr(id.start + id.size);
  if (before.ends_with("__cudaRegisterLinkedBinary") || before.ends_with("__fatbinwrap"))
    return after.empty() || !is_word_character(after[0]);
  return (id.start == 0 || before.ends_with('\0')) && (after.empty() || after[0] == '\0');
}

// The next place that reads _????????_N. PTX has an underscore every few bytes, so whole blocks are ruled out at once.
size_t find_id_start(Bytes text, size_t from) {
  constexpr size_t block = 64;
  constexpr size_t reach = hash_size + 2;
  const auto fits = [data = text.data()](size_t at) {
    return static_cast<uint8_t>(static_cast<int>(data[at] == '_') & static_cast<int>(data[at + reach - 1] == '_') &
                                static_cast<int>(static_cast<uint8_t>(data[at + reach] - '1') < 9));
  };
  for (; from + block + reach <= text.size(); from += block) {
    uint8_t any = 0;
#pragma omp simd reduction(| : any)
    for (size_t at = 0; at < block; ++at) any |= fits(from + at);
    if (any != 0) break;
  }
  while (from + reach < text.size() && fits(from) == 0) ++from;
  return from + reach < text.size() ? from : Bytes::npos;
}

std::vector<ModuleId> find_ids(Bytes text) {
  std::vector<ModuleId> ids;
  size_t done = 0;
  for (size_t at = find_id_start(text, 0); at != Bytes::npos; at = find_id_start(text, std::max(at + 1, done))) {
    std::optional<ModuleId> id = longest_id_at(text, at);
    if (!id || !fit_to_context(text, text.substr(done, at - done), *id)) continue;
    ids.push_back(*id);
    done = at + id->size;
  }
  return ids;
}

// Bytes::find would stop at every "t", and memmem is slower than a look at whole blocks for two of the letters.
size_t find_temp_prefix(Bytes text, size_t from) {
  constexpr size_t block = 64;
  for (const char* data = text.data(); from + block + temp_prefix.size() <= text.size(); from += block) {
    uint8_t any = 0;
#pragma omp simd reduction(| : any)
    for (size_t at = from; at < from + block; ++at)
      any |= static_cast<uint8_t>(static_cast<int>(data[at + 1] == 'm') & static_cast<int>(data[at + 3] == 'x'));
    const size_t found = any != 0 ? text.substr(from, block + temp_prefix.size() - 1).find(temp_prefix) : Bytes::npos;
    if (found != Bytes::npos) return from + found;
  }
  return text.find(temp_prefix, from);
}

struct Replacement {
  Bytes old;
  std::string text;
};

// `replacements` lie in `text`, in order.
std::string replaced(Bytes text, const std::vector<Replacement>& replacements) {
  std::string result;
  result.reserve(text.size());
  const char* done = text.begin();
  for (const Replacement& replacement : replacements) {
    result.append(done, replacement.old.begin()).append(replacement.text);
    done = replacement.old.end();
  }
  return result.append(done, text.end());
}

// A kernel's host stub has the kernel's mangled name within its own, so the outer length counts the pids too.
std::optional<Replacement> stub_length(Bytes text, size_t done, const std::vector<ModuleId>& ids, size_t first) {
  size_t word = ids[first].start;
  while (word > done && is_word_character(text[word - 1])) --word;
  const size_t stub = text.substr(0, ids[first].start).find("__device_stub_", word);
  if (stub == Bytes::npos) return {};
  size_t digits = stub;
  while (digits > word && is_digit(text[digits - 1])) --digits;
  const Bytes old = text.substr(digits, stub - digits);
  const size_t length = parse_number(old).value_or(0);
  if (length > text.size() - stub || old.starts_with('0')) return {};
  size_t shorter = length;
  for (size_t at = first; at < ids.size() && ids[at].start + ids[at].size <= stub + length; ++at) {
    if (at > first && contains(text.substr(ids[at - 1].start, ids[at].start - ids[at - 1].start), "__device_stub_"))
      return {};
    shorter -= ids[at].size - ids[at].size_without_pid;
  }
  if (shorter == length) return {};
  return Replacement{old, std::to_string(shorter)};
}

}  // namespace

std::vector<Bytes> temp_names(Bytes text) {
  constexpr size_t pid_end = temp_prefix.size() + hash_size;
  std::vector<Bytes> names;
  for (size_t at = find_temp_prefix(text, 0); at != Bytes::npos; at = find_temp_prefix(text, at + 1)) {
    const Bytes name = text.substr(at, pid_end + 1 + hash_size);
    if (starts_with_hash(name.substr(temp_prefix.size() - 1)) && starts_with_hash(name.substr(pid_end)))
      names.push_back(name);
  }
  return names;
}

std::vector<Bytes> module_ids(Bytes text) {
  std::vector<Bytes> names;
  for (const ModuleId& id : find_ids(text)) names.push_back(text.substr(id.start, id.size));
  return names;
}

std::string without_temp_names(Bytes text) {
  std::vector<Replacement> replacements;
  for (const Bytes name : temp_names(text))
    replacements.push_back({name.substr(temp_prefix.size(), hash_size), std::string(no_hash)});
  return replaced(text, replacements);
}

// The constant is itself an id and the lengths stay true, so the result can still be demangled.
std::string without_random_names(Bytes text) {
  const std::vector<ModuleId> ids = find_ids(text);
  const std::string hash = "_" + std::string(no_hash);
  std::vector<Replacement> replacements;
  size_t done = 0;
  for (size_t at = 0; at < ids.size(); ++at) {
    const ModuleId& id = ids[at];
    if (!id.length.empty()) {
      if (std::optional<Replacement> outer = stub_length(text, done, ids, at)) replacements.push_back(*outer);
      const size_t length = parse_number(id.length).value_or(0);
      replacements.push_back({id.length, std::to_string(length - (id.size - id.size_without_pid))});
    }
    replacements.push_back({text.substr(id.start, id.size), std::string(hash).append(id.file).append(hash)});
    done = id.start + id.size;
  }
  return replaced(text, replacements);
}

std::string without_nvcc_names(Bytes text) {
  std::string result = without_random_names(text);
  if (find_temp_prefix(result, 0) != Bytes::npos) result = without_temp_names(result);
  return result;
}

}  // namespace binsmith::cuda
