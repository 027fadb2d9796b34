#include "reach/blockers/text_comparisons.h"

#include "base/text.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

constexpr size_t longest_text = 128;

// What the function returns if there is no match, or else if there is one.
struct Verdict {
  int64_t result = 0;
  bool is_match = false;
};

std::optional<Verdict> verdict_for_function(std::string_view name) {
  static constexpr auto says_same =
      std::to_array<std::string_view>({"equal", "equals", "eq", "streq", "starts", "startswith", "prefix", "strstr",
                                       "strcasestr", "memmem", "matches"});
  if (name.ends_with("cmp") || name.ends_with("compare") || contains(name, "operator!=")) return Verdict{0, true};
  if (name.starts_with("std::") && (name.ends_with("::find") || name.ends_with("::rfind"))) return Verdict{-1, false};
  const bool is_member = name.ends_with("::starts_with") || name.ends_with("::ends_with");
  if (is_member || has_word(name, says_same) || contains(name, "operator==")) return Verdict{0, false};
  return std::nullopt;
}

// A literal, or a temporary string or view that was constructed from one just before.
Bytes bytes_of(const Origins& origins, const Routine& caller, const Values::Call& call, Term argument) {
  const Values& values = origins.values_of(caller);
  const Term place = values[argument].kind == Value::Kind::load ? values[argument].first : argument;
  if (!values.is_in_frame(place)) return origins.constant_bytes({&caller, argument});
  for (const Values::Call& earlier : values.calls | std::views::reverse) {
    const Term object = earlier.arguments[0];
    if (earlier.address < call.address && (place == object || place == plus(object, 8)) &&
        contains(plain_name(origins.callee_of(caller, earlier)), "::basic_string"))
      return origins.constant_bytes({&caller, earlier.arguments[1]});
  }
  return {};
}

Bytes compared_bytes(const Origins& origins, const Routine& caller, const Values::Call& call, std::string_view name) {
  const bool is_standard = name.starts_with("std::");
  const size_t sides = is_standard ? 4 : name == "memmem" ? 3 : 2;
  const Term length = origins.values_of(caller).plain(call.arguments[sides]);
  const bool is_counted =
      !is_standard && length.is_number() &&
      (contains(name, "mem") || contains(name, "ncmp") || contains(name, "ncasecmp") || name == "bcmp");
  for (const Term argument : std::span(call.arguments).first(sides)) {
    Bytes bytes = bytes_of(origins, caller, call, argument).substr(0, longest_text);
    if (is_counted) bytes = bytes.substr(0, static_cast<size_t>(length.offset));
    if (!is_counted || contains(name, "str")) bytes = until_nul(bytes);
    if (!bytes.empty()) return bytes;
  }
  return {};
}

}  // namespace

std::optional<Reading> read_text_comparison(const Origins& origins, const Routine& caller, const Values::Call& call,
                                            const Test& test) {
  const std::string_view name = plain_name(origins.callee_of(caller, call));
  const std::optional<Verdict> verdict = verdict_for_function(name);
  if (!verdict || !test.is_equality() || !test.is_against(verdict->result)) return std::nullopt;
  const bool wants_match = (test.wanted == isa::Condition::equal) == verdict->is_match;
  const Bytes bytes = compared_bytes(origins, caller, call, name);
  if (!bytes.empty())
    return wants_match
               ? input_never_matched(bytes)
               : Reading{.summary = fmt::format("compares the input with {} and always matched", quoted(bytes))};
  // The project's own function may hold the constant itself, and a search may be for one character.
  const Routine& callee = *origins.callee_of(caller, call);
  if (!wants_match || verdict->result != 0 || callee.fold == Fold::none) return std::nullopt;
  return Reading{Blocker::Kind::computed, fmt::format("compares two buffers with {} and never matched", name)};
}

Bytes text_passed_by(const Origins& origins, const Routine& caller, const Values::Call& call) {
  const Values& inner = origins.values_of(*origins.callee_of(caller, call));
  for (const Values::Call& comparison : inner.calls) {
    for (const Term side : std::span(comparison.arguments).first(2)) {
      const Value& value = inner[inner.plain(side)];
      if (value.kind != Value::Kind::argument) continue;
      const Bytes text =
          until_nul(bytes_of(origins, caller, call, call.arguments[value.index]).substr(0, longest_text));
      if (!text.empty() && is_plain_text(text)) return text;
    }
  }
  return {};
}

}  // namespace binsmith::reach
