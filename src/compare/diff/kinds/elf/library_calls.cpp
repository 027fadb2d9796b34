#include "diff/kinds/elf/library_calls.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"

namespace binsmith::diff {
namespace {

struct Family {
  Family(const char* pattern, LibraryCall what) : names(pattern, RE2::Latin1), call(what) {}

  RE2 names;
  LibraryCall call;
};

}  // namespace

LibraryCall library_call(std::string_view symbol) {
  using enum ArgumentUse;
  static const std::array families{
      Family(
          R"(v?[fd]?printf|f?puts|f?write|v?syslog|v?(?:warn|err)x?|error|perror|strn?len|assert(?:_\w*fail|_func|2)?)"
          R"(|ZSt16__ostream_insert.*|ZStlsISt11char_traitsIcEERSt13basic_ostream.*)",
          {shows}),
      Family(R"(time|clock_gettime|gettimeofday|(?:local|gm|c)time(?:_r)?|getpid|errno_location|fflush|f?putc|putchar)"
             R"(|f(?:un)?lockfile|pthread_mutex_(?:un)?lock|[mc]alloc|free|memset|exit|abort|stack_chk_fail)",
             {shows, 0, 0}),
      Family("sn?printf", {copies, 1}),
      Family("vsn?printf", {copies, 1, SIZE_MAX, true}),
      Family("st[rp][nl]?cpy|str[nl]?cat|memp?cpy|memmove", {copies, 1, 2}),
      Family("asprintf", {allocates, 1}),
      Family("vasprintf", {allocates, 1, SIZE_MAX, true}),
      Family("strn?dup|strr?chr|(?:xpg_)?basename|dirname|gettext", {returns, 0, 1}),
      Family("dc?gettext", {returns, 1, 2}),
      Family("strptime|getdate(?:_r)?|v?sscanf|ato[il]l?|strtou?ll?|strtok(?:_r)?|curl_getdate", {parses, 0, 1}),
      Family("strn?(?:case)?cmp|(?:mem|b)cmp|strverscmp|strcoll|str(?:case)?str", {parses, 0, 2}),
      Family("ZNK?St.*7compareE.*", {parses}),
      Family(
          R"((?:f|fre|dl|dlm|p|gz|BZ2_bz|sqlite3_)?open(?:at|dir|_v2)?|creat|exec[lv]p?e?|posix_spawnp?|system|chdir)"
          R"(|(?:l|f|x|lx|fx)?stat(?:at|x|fs)?|f?access(?:at)?|(?:unlink|rename|mkdir|readlink|symlink|link|f?chmod)(?:at)?)"
          R"(|chroot|remove|rmdir|truncate|realpath|scandir|glob|n?ftw|mount|setenv|putenv|bindtextdomain)"
          R"(|ZNSt.*(?:basic_filebuf|basic_[io]?fstream|filesystem).*)",
          {follows}),
  };
  const std::string_view name = plain_name(symbol);
  if (name.empty()) return {};
  for (const Family& family : families) {
    if (RE2::FullMatch(name, family.names)) return family.call;
  }
  return {};
}

std::string_view plain_name(std::string_view symbol) {
  symbol = trim(cut(symbol, '@').first, "_");
  for (const std::string_view prefix : {"IO_", "new_", "libc_", "isoc99_", "isoc23_"}) {
    if (symbol.starts_with(prefix)) symbol.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"_chk", "_2", "_unlocked", "64"}) {
    if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
  }
  return symbol;
}

}  // namespace binsmith::diff
