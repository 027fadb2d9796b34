#include "diff/kinds/elf/string_uses.h"

#include <re2/re2.h>

#include "diff/evidence/shapes.h"
#include "diff/kinds/elf/library_calls.h"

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

// A call's format, cut where the conversion that prints the argument starts.
std::pair<Bytes, Bytes> format_around(const Call& call) {
  for (size_t index = 0; index < call.argument; ++index) {
    const Bytes format = call.strings[index];
    size_t conversion = call.argument - index - 1;
    for (size_t at = format.find('%'); at != Bytes::npos; at = format.find('%', at + 2)) {
      if (!format.substr(at).starts_with("%%") && conversion-- == 0 && !contains(format.substr(0, at), "*"))
        return {format.substr(0, at), format.substr(at)};
    }
  }
  return {};
}

}  // namespace

bool reports_source_location(const Call& call) {
  const auto* known = std::ranges::find(file_arguments, plain_name(call.callee), &FileArgument::function);
  if (known != file_arguments.end()) return known->argument == call.argument;
  static const RE2 file_and_line(R"(^%s(?::|\(|,? line |: line )%l?[diu])", RE2::Latin1);
  return RE2::PartialMatch(format_around(call).second, file_and_line);
}

bool is_followed(const Call& call) { return library_call(call.callee).role == ArgumentUse::follows; }

bool parses_dates(std::string_view function) {
  static const RE2 name("mktime|timegm|strptime|getdate(?:_r)?|curl_getdate|v?sscanf|ZNKSt.*time_get.*", RE2::Latin1);
  return RE2::FullMatch(plain_name(function), name);
}

bool parses_numbers(std::string_view function) {
  static const RE2 name("ato[il]|strtou?l", RE2::Latin1);
  return RE2::FullMatch(plain_name(function), name);
}

Bytes words_before(const Call& call) { return format_around(call).first; }

bool takes_for_data(const Call& call) {
  return library_call(call.callee).role == ArgumentUse::parses ||
         std::ranges::any_of(call.strings, speaks_of_a_deadline);
}

}  // namespace binsmith::diff
