#include "diff/elf/string_uses.h"

#include <re2/re2.h>

#include "diff/shapes.h"

namespace binsmith::diff {
namespace {

struct FileArgument {
  std::string_view function;
  size_t argument;
};

constexpr auto file_arguments = std::to_array<FileArgument>({
    {"assert_fail", 1},
    {"assert_perror_fail", 1},
    {"assert", 1},
    {"assert2", 0},
    {"assert_func", 0},
    {"ZSt21__glibcxx_assert_failPKciS0_S0", 0},
    {"g_assertion_message", 1},
    {"g_assertion_message_expr", 1},
    {"g_warn_message", 1},
    {"error_at_line", 2},
    {"ERR_set_debug", 0},
    {"OPENSSL_die", 1},
    {"CRYPTO_malloc", 1},
    {"CRYPTO_zalloc", 1},
    {"CRYPTO_free", 1},
});

// Whether the format's conversion of this number is a %s with a line's number right after it.
bool prints_file_and_line(Bytes format, size_t conversion) {
  static const RE2 file_and_line(R"(^%s(?::|\(|,? line |: line )%l?[diu])", RE2::Latin1);
  for (size_t at = format.find('%'); at != Bytes::npos; at = format.find('%', at + 2)) {
    if (!format.substr(at).starts_with("%%") && conversion-- == 0)
      return !contains(format.substr(0, at), "*") && RE2::PartialMatch(format.substr(at), file_and_line);
  }
  return false;
}

}  // namespace

bool reports_source_location(const Call& call) {
  const auto* known = std::ranges::find(file_arguments, plain_name(call.callee), &FileArgument::function);
  if (known != file_arguments.end()) return known->argument == call.argument;
  for (size_t format = 0; format < call.argument; ++format) {
    if (prints_file_and_line(call.strings[format], call.argument - format - 1)) return true;
  }
  return false;
}

bool is_only_shown(const Fate& fate) {
  return !fate.is_lost && std::ranges::all_of(fate.calls, [](const Call& call) {
    return call.is_entered || only_shows(plain_name(call.callee));
  });
}

bool handles_dates(std::string_view function) {
  static const RE2 name(
      R"(time|gettimeofday|mktime|timegm|strptime|getdate(?:_r)?|v?sscanf|ato[il]|ZNSt6chrono.*system_clock.*)",
      RE2::Latin1);
  return RE2::FullMatch(plain_name(function), name);
}

bool follows_paths(std::string_view function) {
  static const RE2 name(
      R"((?:f|fre|dl|dlm|p|gz|BZ2_bz|sqlite3_)?open(?:at|dir|_v2)?|creat|exec[lv]p?e?|posix_spawnp?|system|chdir|chroot)"
      R"(|(?:l|f|x|lx|fx)?stat(?:at|x|fs)?|f?access(?:at)?|(?:unlink|rename|mkdir|readlink|symlink|link|f?chmod)(?:at)?)"
      R"(|remove|rmdir|truncate|realpath|scandir|glob|n?ftw|mount|setenv|putenv|bindtextdomain)"
      R"(|ZNSt.*(?:basic_filebuf|basic_[io]?fstream|filesystem).*)",
      RE2::Latin1);
  return RE2::FullMatch(plain_name(function), name);
}

bool takes_for_data(const Call& call) {
  static const RE2 name(R"(strn?(?:case)?cmp|(?:mem|b)cmp|strverscmp|strcoll|str(?:case)?str|strptime|getdate(?:_r)?)"
                        R"(|v?sscanf|ato[il]l?|strtou?ll?|curl_getdate|ZNK?St.*7compareE.*)",
                        RE2::Latin1);
  return RE2::FullMatch(plain_name(call.callee), name) || std::ranges::any_of(call.strings, speaks_of_a_deadline);
}

}  // namespace binsmith::diff
