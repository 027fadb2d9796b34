// DWARF has the types, but not who owns what. For that we go by names, and leave it to a run of the draft to tell.
#include "reach/draft/api.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "program/image.h"
#include "reach/blockers/origins.h"
#include "reach/draft/outside.h"
#include "reach/graph/folding.h"

namespace binsmith::reach {
namespace {

using TypeKind = symbols::Type::Kind;

bool is_called(std::string_view name, std::initializer_list<std::string_view> words) {
  return has_word(name, std::span(words.begin(), words.size()));
}

bool is_constructor(const ApiFunction& function, std::string_view record) {
  return function.name.ends_with(fmt::format("{0}::{0}", record));
}

bool takes_first(const ApiFunction& function, std::string_view record, int steps = 1) {
  return !function.signature.parameters.empty() &&
         record_behind(function.signature.parameters[0].second, steps) == record;
}

bool opens_named_file(const Graph& graph, const Routine& routine, const symbols::Signature& signature) {
  bool opens = false;
  graph.for_each_exit(routine, [&](Vertex, const Edge& edge) {
    opens = opens || (graph.is_block(edge.to) && is_among(plain_name(&graph.routine_of(edge.to)),
                                                          {"fopen", "fopen64", "open", "open64", "opendir"}));
  });
  return std::ranges::any_of(signature.parameters, [&](const auto& parameter) {
    return points_to_bytes(parameter.second) &&
           (opens ||
            is_called(parameter.first, {"file", "filename", "fname", "path", "pathname", "dir", "command", "cmd"}));
  });
}

}  // namespace

std::string_view record_behind(symbols::Type type, int steps) {
  for (; steps > 0; --steps, type = type.inner()) {
    if (type.kind() != TypeKind::pointer) return {};
  }
  return type.kind() == TypeKind::record ? type.name() : "";
}

bool points_to_bytes(const symbols::Type& type) {
  const symbols::Type inner = type.inner();
  return type.kind() == TypeKind::pointer &&
         (inner.kind() == TypeKind::nothing || (inner.kind() == TypeKind::integer && inner.size() == 1));
}

bool is_length(const symbols::Signature& signature, size_t index) {
  if (index == 0 || index >= signature.parameters.size() || !points_to_bytes(signature.parameters[index - 1].second))
    return false;
  const auto& [name, type] = signature.parameters[index];
  return type.kind() == TypeKind::integer &&
         (type.size() == 8 || name == "n" ||
          std::ranges::any_of(std::array{"len", "size", "count", "bytes", "sz"},
                              [&](const char* part) { return contains(lower_case(name), part); }));
}

std::optional<size_t> input_parameter(const symbols::Signature& signature) {
  std::optional<size_t> best;
  int best_score = 0;
  for (size_t index = 0; index < signature.parameters.size(); ++index) {
    const auto& [name, type] = signature.parameters[index];
    if (!points_to_bytes(type)) continue;
    const bool is_read = type.inner().is_const() || is_called(name, {"in", "input", "src", "source", "json", "text"});
    const int score = is_length(signature, index + 1) ? (is_read                     ? 4
                                                         : is_called(name, {"data"}) ? 1
                                                                                     : 0)
                      : is_read && type.inner().kind() != TypeKind::nothing &&
                              !is_called(name, {"encoding", "version", "mode", "ver"})
                          ? 2
                          : 0;
    if (score > best_score) std::tie(best, best_score) = std::pair(index, score);
  }
  return best;
}

bool sets_up_in_place(const ApiFunction& function, std::string_view record) {
  return takes_first(function, record) && record_behind(function.signature.result) != record;
}

Api::Api(const Graph& graph) {
  const std::vector<bool> leads_outside = find_ways_outside(graph);
  for (const Routine& routine : graph.routines) {
    const Module& module = graph.module_of(routine);
    if (routine.function == nullptr || routine.fold != Fold::none || !module.declarations) continue;
    const program::Symbol* symbol = module.program().image().symbol_at(routine.address);
    const bool is_exported =
        routine.module != 0 ? module.exports.contains(routine.symbol) : symbol != nullptr && !symbol->is_local;
    const std::optional<symbols::Signature> signature =
        is_exported && std::ranges::all_of(routine.symbol, is_word_character)
            ? module.declarations->signature_of(routine.address)
            : std::nullopt;
    if (!signature || signature->is_variadic || routine.symbol.empty()) continue;
    ApiFunction& function = functions_.emplace_back(std::string(routine.symbol), routine.name, *signature);
    function.looks_outside = leads_outside[routine.entry] || opens_named_file(graph, routine, *signature);
    for (const auto& [name, type] : signature->parameters) {
      if (const std::string_view record = record_behind(type); !record.empty())
        sizes_[record] = std::max(sizes_[record], type.inner().size());
    }
  }
}

const ApiFunction* Api::find(std::string_view symbol) const {
  const auto found = std::ranges::find(functions_, symbol, &ApiFunction::symbol);
  return found != functions_.end() ? &*found : nullptr;
}

uint64_t Api::size_of(std::string_view record) const {
  const auto found = sizes_.find(record);
  return found != sizes_.end() ? found->second : 0;
}

// Of equal scores, the one with fewer parameters wins, and then the shorter name.
std::vector<const ApiFunction*> Api::ranked(const std::function<int(const ApiFunction&)>& score) const {
  std::vector<const ApiFunction*> found;
  for (const ApiFunction& function : functions_) {
    if (!function.looks_outside && score(function) > 0) found.push_back(&function);
  }
  std::ranges::stable_sort(found, {}, [&](const ApiFunction* it) {
    return std::tuple(-score(*it), it->signature.parameters.size(), it->name.size());
  });
  return found;
}

std::vector<const ApiFunction*> Api::makers_of(std::string_view record) const {
  return ranked([&](const ApiFunction& function) {
    const auto& parameters = function.signature.parameters;
    const auto count = [&](int steps) {
      return std::ranges::count(parameters, record, [&](const auto& it) { return record_behind(it.second, steps); });
    };
    const bool is_reader =
        is_called(function.name, {"parse", "load", "loads", "loadb", "read", "decode", "from", "open", "compile"});
    const bool is_new =
        is_called(function.name, {"new", "create", "alloc", "make", "init", "initialize", "construct"}) ||
        is_constructor(function, record);
    if (sets_up_in_place(function, record))
      return count(1) == 1 && size_of(record) > 0 &&
                     (is_called(function.name, {"init", "initialize", "construct"}) || is_constructor(function, record))
                 ? 2
                 : 0;
    if (count(1) > 0 || (record_behind(function.signature.result) != record && count(2) == 0)) return 0;
    return is_reader && input_parameter(function.signature) ? 4 : is_new ? 3 : 0;
  });
}

std::vector<const ApiFunction*> Api::feeders_of(std::string_view record) const {
  return ranked([&](const ApiFunction& function) {
    const std::optional<size_t> input = input_parameter(function.signature);
    if (!takes_first(function, record) || !input || !is_length(function.signature, *input + 1)) return 0;
    return is_called(function.name, {"input", "source", "src", "feed"})                             ? 2
           : is_called(function.name, {"parse", "load", "read", "import", "push", "add", "append"}) ? 1
                                                                                                    : 0;
  });
}

const ApiFunction* Api::destroyer_of(std::string_view record) const {
  const std::vector<const ApiFunction*> found = ranked([&](const ApiFunction& function) {
    if (!takes_first(function, record) && !takes_first(function, record, 2)) return 0;
    const bool destroys = is_called(function.name, {"free", "delete", "destroy", "unref", "decref", "dispose"}) ||
                          contains(function.name, "::~");
    const bool ends = is_called(function.name, {"close", "release", "end", "fini", "cleanup", "deinit"});
    const bool takes_one = std::ranges::all_of(function.signature.parameters | std::views::drop(1),
                                               [](const auto& it) { return !record_behind(it.second, 2).empty(); });
    if (!takes_one || contains(function.symbol, "D0Ev")) return 0;
    // One that can clear the caller's pointer frees the whole object, and not a part.
    return destroys ? (takes_first(function, record, 2) ? 3 : 2) : ends ? 1 : 0;
  });
  return found.empty() ? nullptr : found.front();
}

const ApiFunction* Api::deallocator() const {
  const std::vector<const ApiFunction*> found = ranked([](const ApiFunction& function) {
    const auto& parameters = function.signature.parameters;
    return parameters.size() == 1 && points_to_bytes(parameters[0].second) && is_called(function.name, {"free"}) ? 1
                                                                                                                 : 0;
  });
  return found.empty() ? nullptr : found.front();
}

}  // namespace binsmith::reach
