#include "reach/blockers/questions.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "reach/blockers/reading.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

using isa::Operation;
using Kind = Value::Kind;
using Visit = Origins::Visit;
using enum Origins::Step;

const Values::Call* call_of(const Origins& origins, const Visit& visit) {
  return visit.value->kind == Kind::result ? &origins.values_of(*visit.routine).calls[visit.value->index] : nullptr;
}

const Routine* callee_of(const Origins& origins, const Visit& visit) {
  const Values::Call* call = call_of(origins, visit);
  return call != nullptr ? origins.callee_of(*visit.routine, *call) : nullptr;
}

bool is_field(const Visit& visit) { return visit.value->kind == Kind::load && !visit.value->first.is_number(); }

bool finds(const Origins& origins, Origin start, const std::function<Origins::Step(const Visit&)>& decide) {
  return origins.search(start, decide) == Origins::Outcome::found;
}

bool asks_system(std::string_view name) {
  return reads_variable(name) || is_among(name, {"access",      "faccessat",
                                                 "stat",        "stat64",
                                                 "lstat",       "lstat64",
                                                 "fopen",       "fopen64",
                                                 "open",        "open64",
                                                 "opendir",     "dlopen",
                                                 "isatty",      "getuid",
                                                 "geteuid",     "getgid",
                                                 "getegid",     "getpid",
                                                 "getauxval",   "sysconf",
                                                 "gethostname", "time",
                                                 "setlocale",   "nl_langinfo",
                                                 "get_nprocs",  "std::thread::hardware_concurrency"});
}

std::string first_text(const Origins& origins, const Routine& routine, const Values::Call& call) {
  const Bytes text = until_nul(origins.constant_bytes({&routine, call.arguments[0]}).substr(0, 256));
  return looks_like_text(text) ? std::string(text) : "";
}

// A small function that reads a variable mostly yields its default, which no flow of data ties to the variable.
std::optional<Setting> variable_read_in(const Origins& origins, const Routine& routine) {
  constexpr uint32_t most_blocks = 40;
  for (const Values::Call& call : routine.block_count <= most_blocks ? std::span(origins.values_of(routine).calls)
                                                                     : std::span<const Values::Call>()) {
    const std::string_view name = plain_name(origins.callee_of(routine, call));
    if (reads_variable(name)) return Setting{name, first_text(origins, routine, call)};
  }
  return std::nullopt;
}

// The store to a flag that is still at its first value is not among the code that ran.
std::optional<Setting> variable_behind_flag(const Origins& origins, const Visit& load) {
  const Routine* setter = origins.environment_setter(load);
  return setter != nullptr ? variable_read_in(origins, *setter) : std::nullopt;
}

bool is_entry_argument(const Origins& origins, const Visit& visit, uint32_t index) {
  return visit.routine == &origins.entry() && visit.routine->symbol != "main" && visit.value->kind == Kind::argument &&
         visit.value->index == index;
}

// Whether its function copies or reads into it. Without a length, `reach` is how far the buffer is taken to go.
bool is_filled(const Origins& origins, Origin pointer, uint64_t reach) {
  const Values& values = origins.values_of(*pointer.routine);
  const auto holds = [&](Term buffer, Term length) {
    const uint64_t size = length.is_number()           ? static_cast<uint64_t>(length.offset)
                          : buffer.value > Term::stack ? UINT32_MAX
                                                       : reach;
    return buffer.value == pointer.term.value && buffer.value != Term::unknown &&
           pointer.term.offset >= buffer.offset && std::cmp_less(pointer.term.offset - buffer.offset, size);
  };
  const auto fills = [&](const Values::Call& call) {
    const auto& [first, second, third, fourth, fifth, sixth] = call.arguments;
    if (!holds(first, {}) && !holds(first, third) && !holds(second, third)) return false;
    const std::string_view name = plain_name(origins.callee_of(*pointer.routine, call));
    if (is_among(name, {"memcpy", "memmove", "strncpy"}))
      return holds(first, third) && origins.constant_bytes({pointer.routine, second}).empty();
    return is_among(name, {"fread", "fgets"}) ? holds(first, {})
                                              : is_among(name, {"read", "recv"}) && holds(second, third);
  };
  const auto copies_by_index = [&](const Values::Store& store) {
    const Value& place = values[store.place];
    return place.is(Operation::add) && !store.term.is_number() && store.place.offset == pointer.term.offset &&
           (place.first.value == Term::stack || place.second.value == Term::stack);
  };
  return std::ranges::any_of(values.calls, fills) ||
         (pointer.term.value == Term::stack && std::ranges::any_of(values.stores, copies_by_index));
}

// Into the harness's first argument, or into a buffer that is copied or read into.
bool points_to_input(const Origins& origins, Origin pointer) {
  return finds(origins, pointer, [&](const Visit& visit) {
    // What is passed on is near a buffer's start, or else its neighbour in the frame.
    if (is_entry_argument(origins, visit, 0) || is_filled(origins, visit, visit.passer != nullptr ? 16 : 64))
      return found;
    return is_field(visit) || visit.value->is(Operation::multiply) ? no_deeper : deeper;
  });
}

bool is_in_harness(const Origins& origins, const Routine* passer, const Routine* callee) {
  if (passer == nullptr || passer == &origins.entry()) return passer != nullptr;
  const auto file_of = [&](const Routine& routine) {
    return std::pair(routine.module, origins.graph().module_of(routine).source.position_at(routine.address).file);
  };
  return passer->symbol == "LLVMFuzzerInitialize" ||
         (file_of(*passer) == file_of(origins.entry()) && file_of(*callee) != file_of(*passer));
}

std::string argument_text(const Origins& origins, const Visit& visit) {
  return fmt::format("argument {} of {}", origins.values_of(*visit.argument.routine)[visit.argument.term].index + 1,
                     label_of(*visit.argument.routine));
}

std::string field_text(const Origins& origins, const Visit& load) {
  const std::optional<Name> name = origins.named_values_of(*load.routine).name_of({load.term.value}, 0);
  return name ? name->text : fmt::format("the field at offset {}", load.value->first.offset);
}

// By memset or memcpy, as an initialiser is compiled without optimisation, or by a function that gives defaults.
bool is_initialised_by_call(const Origins& origins, const Routine& routine, Term object, int64_t offset) {
  static constexpr auto words = std::to_array<std::string_view>({"default", "defaults", "options", "opts", "config"});
  const Term field = plus(object, static_cast<uint64_t>(offset));
  return std::ranges::any_of(origins.values_of(routine).calls, [&](const Values::Call& call) {
    const auto& [start, source, length, fourth, fifth, sixth] = call.arguments;
    if (start == object && has_word(plain_name(origins.callee_of(routine, call)), words)) return true;
    if (start.value != field.value || !length.is_number() || field.offset < start.offset ||
        field.offset - start.offset >= length.offset)
      return false;
    const std::string_view name = plain_name(origins.callee_of(routine, call));
    return name == "memset" ? source.is_number()
                            : name == "memcpy" && !origins.constant_bytes({&routine, source}).empty();
  });
}

// Whether a function that sets this field of an object also has the object filled, as by a wrapper of fread.
bool is_filled_later(const Origins& origins, const Routine& routine, int64_t offset) {
  const Values& values = origins.values_of(routine);
  return std::ranges::any_of(values.stores, [&](const Values::Store& store) {
    return !store.place.is_number() && store.place.offset == offset &&
           std::ranges::any_of(values.calls, [&](const Values::Call& call) {
             const auto object = std::ranges::find(call.arguments, Term{store.place.value});
             return object != call.arguments.end() &&
                    origins.may_fill(routine, call, static_cast<size_t>(object - call.arguments.begin()));
           });
  });
}

// A field of a structure of options that the harness keeps in its frame or in constant data.
std::optional<std::string> field_from_harness(const Origins& origins, const Visit& load) {
  const auto is_computed_elsewhere = [&](const Visit& store) {
    return !store.term.is_number() && store.routine != &origins.entry();
  };
  if (std::ranges::any_of(origins.sources_of(load), is_computed_elsewhere)) return std::nullopt;
  std::optional<std::string> text;
  const Origins::Outcome outcome = origins.search({load.routine, {load.value->first.value}}, [&](const Visit& visit) {
    if (visit.value->kind == Kind::argument || visit.value->kind == Kind::merge)
      return visit.term.offset == 0 && visit.routine != &origins.entry() ? deeper : found;
    const int64_t offset = visit.term.offset + load.value->first.offset;
    const Values& values = origins.values_of(*visit.routine);
    const auto sets_it = [&](const Values::Store& store) {
      return store.place.value == visit.term.value && offset >= store.place.offset &&
             offset < store.place.offset + store.size;
    };
    auto stores = values.stores | std::views::filter(sets_it);
    const bool is_set =
        !stores.empty() || is_initialised_by_call(origins, *visit.routine, visit.term, load.value->first.offset);
    const bool is_fixed =
        std::ranges::all_of(stores,
                            [](const Values::Store& store) { return store.term.is_number() || store.size > 8; }) &&
        (visit.term.is_number() ? visit.term.offset != 0 : values.is_in_frame(visit.term) && is_set);
    if (!is_fixed || !is_in_harness(origins, visit.passer, visit.argument.routine)) return found;
    text = fmt::format("{} never changes in {}", field_text(origins, load), argument_text(origins, visit));
    return no_deeper;
  });
  return outcome == Origins::Outcome::exhausted ? text : std::nullopt;
}

// A variable or field that nothing but the harness sets, and only to constants.
std::optional<std::string> stored_by_harness(const Origins& origins, const Visit& load) {
  const std::vector<Visit> stores = origins.sources_of(load);
  const auto is_fixed = [&](const Visit& store) {
    return store.term.is_number() && store.routine != load.routine &&
           is_in_harness(origins, store.routine, load.routine) &&
           !is_filled_later(origins, *store.routine, load.value->first.offset);
  };
  if (stores.empty() || !std::ranges::all_of(stores, is_fixed) || is_input(origins, load)) return std::nullopt;
  if (is_field(load)) return field_text(origins, load) + " never changes";
  return fmt::format(
      "the variable {} never changes",
      origins.graph().module_of(*load.routine).input->names()->name_at(static_cast<Address>(load.value->first.offset)));
}

// Whether it is made from what it was the last time round a loop.
bool is_carried(const Values& values, Term term, Term part, int depth = 0) {
  const Value& value = values[part];
  if (value.kind == Kind::merge) return std::ranges::count(values.merges[value.index], term.value, &Term::value) > 0;
  return value.kind == Kind::operation && depth < 6 &&
         (is_carried(values, term, value.first, depth + 1) || is_carried(values, term, value.second, depth + 1));
}

}  // namespace

std::optional<Setting> setting_behind(const Origins& origins, Origin origin) {
  std::optional<Setting> setting;
  origins.search(origin, [&](const Visit& visit) {
    if (const Routine* callee = callee_of(origins, visit)) {
      const Values::Call& call = *call_of(origins, visit);
      setting = asks_system(plain_name(callee)) ? Setting{plain_name(callee), first_text(origins, *visit.routine, call)}
                                                : variable_read_in(origins, *callee);
      if (setting && setting->subject.empty()) setting->subject = first_text(origins, *visit.routine, call);
      const bool converts =
          is_among(plain_name(callee), {"atoi", "atol", "strtol", "strtoul", "strcmp", "strcasecmp", "strlen"});
      if (converts && visit.term == origin.term && call.arguments[0] != origin.term)
        setting = setting_behind(origins, {visit.routine, call.arguments[0]});
      return setting ? found : callee->block_count <= 8 ? deeper : no_deeper;
    }
    if (visit.value->kind == Kind::load) setting = variable_behind_flag(origins, visit);
    // Many structures have a field at each small offset.
    return setting ? found : is_field(visit) && origins.sources_of(visit).size() > 2 ? no_deeper : deeper;
  });
  return setting;
}

bool is_allocation(const Origins& origins, Origin origin) {
  static constexpr auto words = std::to_array<std::string_view>(
      {"malloc", "calloc", "realloc", "reallocarray", "alloc", "memalign", "strdup", "strndup", "mmap", "xmalloc"});
  return finds(origins, origin, [&](const Visit& visit) {
    const Routine* callee = callee_of(origins, visit);
    if (has_word(plain_name(callee), words) || plain_name(callee).starts_with("operator new")) return found;
    // Through a hook such as xmlMalloc.
    const Values::Call* call = call_of(origins, visit);
    const auto hook = call != nullptr ? origins.graph().vertex_at(visit.routine->module, call->through) : std::nullopt;
    if (hook && !origins.graph().is_block(*hook) && has_word(origins.graph().datum(*hook).symbol, words)) return found;
    return visit.value->kind == Kind::merge || visit.value->kind == Kind::result ? deeper : no_deeper;
  });
}

bool is_input(const Origins& origins, Origin origin) {
  return finds(origins, origin, [&](const Visit& visit) {
    const Values& values = origins.values_of(*visit.routine);
    const std::string_view name = plain_name(callee_of(origins, visit));
    if (is_among(name, {"getc", "fgetc", "getchar", "getc_unlocked", "tolower", "toupper", "ntohl", "ntohs", "atoi",
                        "strtol", "strtoul"}))
      return found;
    if (visit.value->is(Operation::compare)) return no_deeper;  // What the input merely picks is not the input.
    if (visit.value->kind != Kind::load || visit.value->first.is_number()) return deeper;
    // Parsers keep their cursor in a structure, where we lose it. A byte close to a pointer is seldom a field, and one
    // that another byte picks is a class of characters.
    const Term place = values.plain(visit.value->first);
    const auto is_byte = [&](Term term) { return values[term].kind == Kind::load && values[term].size == 1; };
    if (is_byte(place) ||
        (values[place].is(Operation::add) && (is_byte(values[place].first) || is_byte(values[place].second))))
      return no_deeper;
    const bool is_at_cursor = visit.value->size == 1 && !values.is_in_frame(place) &&
                              (values[place].is(Operation::add) || (place.offset >= -4 && place.offset < 8));
    return is_at_cursor || points_to_input(origins, {visit.routine, place}) ? found : no_deeper;
  });
}

bool is_input_size(const Origins& origins, Origin origin) {
  return finds(origins, origin, [&](const Visit& visit) {
    if (visit.term.offset != 0) return no_deeper;
    return is_entry_argument(origins, visit, 1) ? found : visit.value->kind == Kind::argument ? deeper : no_deeper;
  });
}

bool is_digest(const Origins& origins, Origin origin) {
  static constexpr auto words =
      std::to_array<std::string_view>({"crc", "crc16", "crc32", "crc64", "adler32", "hash", "checksum", "digest"});
  return finds(origins, origin, [&](const Visit& visit) {
    const Value& value = *visit.value;
    const Values& values = origins.values_of(*visit.routine);
    if (has_word(plain_name(callee_of(origins, visit)), words)) return found;
    const bool joins_two = (value.is(Operation::bit_xor) || value.is(Operation::add)) && !value.second.is_number();
    const bool takes_data = values[value.first].kind == Kind::load || values[value.second].kind == Kind::load;
    if (visit.is_merged && joins_two && (takes_data || value.is(Operation::bit_xor))) return found;
    const bool stirs = joins_two || value.is(Operation::multiply) || value.is(Operation::mix);
    if (stirs && is_carried(values, visit.term, visit.term) && is_input(origins, visit)) return found;
    return value.kind == Kind::load ? no_deeper : deeper;
  });
}

std::optional<std::string> fixed_by_harness(const Origins& origins, Origin origin) {
  std::optional<std::string> text;
  const Origins::Outcome outcome = origins.search(origin, [&](const Visit& visit) {
    if (visit.term.is_number()) {
      if (visit.passer != visit.routine || !is_in_harness(origins, visit.passer, visit.argument.routine))
        return no_deeper;
      const std::string now =
          fmt::format("{} is always {}", argument_text(origins, visit), static_cast<int32_t>(visit.term.offset));
      text = !text || text == now ? now
                                  : fmt::format("{} is always one of a few constants", argument_text(origins, visit));
      return no_deeper;
    }
    std::optional<std::string> field = is_field(visit) ? field_from_harness(origins, visit) : std::nullopt;
    if (!field && visit.value->kind == Kind::load) field = stored_by_harness(origins, visit);
    if (field && is_field(visit) && points_to_input(origins, {visit.routine, visit.value->first})) return found;
    if (field && !text) text = field;
    const bool is_untouched_variable = visit.value->kind == Kind::load && !is_field(visit);
    return field || is_untouched_variable || !origins.sources_of(visit).empty() ? deeper : found;
  });
  return outcome == Origins::Outcome::exhausted ? text : std::nullopt;
}

std::optional<std::string> text_from_harness(const Origins& origins, Origin origin) {
  std::optional<std::string> text;
  const Origins::Outcome outcome = origins.search(origin, [&](const Visit& visit) {
    if (visit.value->kind == Kind::argument && visit.routine != &origins.entry()) return deeper;
    if (visit.value->kind == Kind::merge) return deeper;
    const Bytes bytes = until_nul(origins.constant_bytes(visit).substr(0, 128));
    if (bytes.empty() || !is_in_harness(origins, visit.passer, visit.argument.routine)) return found;
    text = fmt::format("{} is always {}", argument_text(origins, visit), text ? "one of a few strings" : quoted(bytes));
    return no_deeper;
  });
  return outcome == Origins::Outcome::exhausted ? text : std::nullopt;
}

}  // namespace binsmith::reach
