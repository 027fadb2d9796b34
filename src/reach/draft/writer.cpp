// A draft declares what it calls, with structures left opaque. So it builds without the library's headers, whose names
// and flags we do not know.
#include "reach/draft/writer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

using symbols::Type;
using TypeKind = Type::Kind;

struct Unfit {};

// Names come from the input, and go into a program that will be run.
std::string identifier(std::string_view name) {
  std::string word(name.substr(0, 80));
  std::ranges::replace_if(word, std::not_fn(is_word_character), '_');
  return word.empty() || is_digit(word[0]) ? "a" + word : word;
}

bool is_stream(std::string_view record) { return is_among(record, {"_IO_FILE", "FILE"}); }

class DraftWriter {
 public:
  DraftWriter(const Api& api, Guesses guesses) : api_(api), guesses_(guesses) {}

  std::string run(const ApiFunction& target) {
    wants_input_ = !input_parameter(target.signature) &&
                   std::ranges::none_of(target.signature.parameters,
                                        [](const auto& it) { return is_stream(record_behind(it.second)); });
    const std::string invocation = call(target, 0, {});
    if (!has_input_) throw Unfit();
    finish_with(target, invocation);
    std::string text = fmt::format("// A harness for {}, drafted by binsmith reach.\n", identifier(target.symbol));
    text +=
        "#include <stdbool.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\n";
    text += "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
    for (const std::string& record : records_) text += fmt::format("struct {};\n", record);
    for (const std::string& declaration : declarations_) text += declaration + '\n';
    text += "\nint LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {\n";
    if (choices_ > 0)
      text += fmt::format(
          "  // The last bytes choose the other arguments.\n  if (size < {0}) return 0;\n  size -= {0};\n", choices_);
    while (!endings_.empty()) close_last();
    return text + body_ + "  return 0;\n}\n\n#ifdef __cplusplus\n}\n#endif\n";
  }

 private:
  struct Ending {
    std::string line;
    bool closes_block = false;
  };

  void say(const std::string& line) { body_ += std::string(2 * (depth_ + 1), ' ') + line + '\n'; }

  void open_if(const std::string& condition) {
    say(fmt::format("if ({}) {{", condition));
    depth_ += 1;
    endings_.push_back({"}", true});
  }

  void close_last() {
    depth_ -= endings_.back().closes_block ? 1 : 0;
    say(endings_.back().line);
    endings_.pop_back();
  }

  std::string variable(std::string_view wanted) {
    std::string name = wanted == "this" ? "object" : identifier(wanted);
    if (is_among(name, {"new", "class", "delete", "private", "public", "template", "operator", "free", "bool"}))
      name += '_';
    for (int number = 2; !names_.insert(name).second; ++number) name = fmt::format("{}{}", identifier(wanted), number);
    return name;
  }

  std::string spell(const Type& type, int depth = 0) {
    const std::string qualifier = type.is_const() && depth > 0 ? "const " : "";
    const uint64_t size = type.size();
    switch (type.kind()) {
      case TypeKind::nothing: return qualifier + "void ";
      case TypeKind::boolean: return qualifier + "bool ";
      case TypeKind::floating: return qualifier + (size == 4 ? "float " : size == 8 ? "double " : "long double ");
      case TypeKind::enumeration:
      case TypeKind::integer:
        if (size > 8) throw Unfit();
        if (type.name() == "char" || type.typedef_name() == "size_t")
          return qualifier + (size == 1 ? "char " : "size_t ");
        return qualifier + (size == 4 && (type.is_signed() || type.kind() == TypeKind::enumeration)
                                ? "int "
                                : fmt::format("{}int{}_t ", type.is_signed() ? "" : "u", 8 * size));
      case TypeKind::pointer: return (depth < 4 ? spell(type.inner(), depth + 1) : "void ") + '*';
      default:
        if (depth == 0) throw Unfit();
        if (type.kind() != TypeKind::record || type.name().empty()) return "void ";
        return qualifier +
               (is_stream(type.name()) ? "FILE " : "struct " + *records_.insert(identifier(type.name())).first + ' ');
    }
  }

  // A function of C++ is called by its symbol.
  std::string declare(const ApiFunction& function) {
    const auto [known, is_new] = declared_.try_emplace(&function, function.symbol);
    if (!is_new) return known->second;
    const bool is_mangled = function.symbol.starts_with("_Z");
    known->second = is_mangled ? variable(replace_all(replace_all(function.name, "::", "_"), "~", "destroy_"))
                               : *names_.insert(function.symbol).first;
    std::vector<std::string> parameters;
    parameters.reserve(function.signature.parameters.size());
    for (const auto& [name, type] : function.signature.parameters) parameters.emplace_back(trim(spell(type)));
    declarations_.push_back(fmt::format("{}{}({}){};", spell(function.signature.result), known->second,
                                        parameters.empty() ? "void" : fmt::format("{}", fmt::join(parameters, ", ")),
                                        is_mangled ? fmt::format(" __asm__(\"{}\")", function.symbol) : ""));
    return known->second;
  }

  std::string choice() { return choices_++ == 0 ? "data[size]" : fmt::format("data[size + {}]", choices_ - 1); }

  std::string cast(const Type& type, const std::string& value) {
    return fmt::format("({}){}", trim(spell(type)), value);
  }

  std::string number_for(const Type& type, int depth) {
    const auto enumerators = type.enumerators();
    if (depth > 0) return enumerators.empty() ? "0" : std::to_string(enumerators.front().second);
    if (type.kind() == TypeKind::boolean) return choice() + " & 1";
    if (enumerators.empty()) return choice();
    std::vector<int32_t> values;
    for (const auto& [name, value] : enumerators | std::views::take(256)) values.push_back(static_cast<int32_t>(value));
    const std::string list = variable("values");
    say(fmt::format("static const int {}[] = {{{}}};", list, fmt::join(values, ", ")));
    return fmt::format("{}[{} % {}]", list, choice(), values.size());
  }

  std::string allocate(const std::string& type, std::string_view wanted, const std::string& size) {
    const std::string name = variable(wanted);
    say(fmt::format("{0}*{1} = ({0}*)calloc(1, {2});", type, name, size));
    endings_.push_back({fmt::format("free({});", name)});
    return name;
  }

  std::string copy_of_input() {
    const std::string name = allocate("char ", "text", "size + 1");
    // Two objects that are made of the same bytes could never differ.
    say(fmt::format("if (size > 0) memcpy({}, {});", name,
                    has_input_ ? "data + size / 2, size - size / 2" : "data, size"));
    has_input_ = true;
    return name;
  }

  // Empty if the library has no way to.
  std::string destruction_of(std::string_view record, const std::string& name) {
    const ApiFunction* destroyer = api_.destroyer_of(record);
    if (destroyer == nullptr) return "";
    std::string arguments = record_behind(destroyer->signature.parameters[0].second).empty() ? '&' + name : name;
    for (size_t more = 1; more < destroyer->signature.parameters.size(); ++more) arguments += ", NULL";
    return fmt::format("{}({});", declare(*destroyer), arguments);
  }

  void destroy_later(std::string_view record, const std::string& name, std::string_view condition = "") {
    if (const std::string line = destruction_of(record, name); !line.empty())
      endings_.push_back({std::string(condition) + line});
  }

  std::string storage_for(std::string_view record, std::string_view name) {
    if (api_.size_of(record) == 0) throw Unfit();
    return allocate("struct " + *records_.insert(identifier(record)).first + ' ', name,
                    std::to_string(api_.size_of(record)));
  }

  std::string make_with(const ApiFunction& maker, std::string_view record, std::string_view wanted, int depth) {
    if (sets_up_in_place(maker, record)) {
      const std::string name = storage_for(record, wanted);
      say(call(maker, depth + 1, {record, name}) + ';');
      return name;
    }
    const std::string name = variable(wanted), type = "struct " + *records_.insert(identifier(record)).first;
    if (record_behind(maker.signature.result) == record) {
      const std::string invocation = call(maker, depth + 1, {});
      say(fmt::format("{0} *{1} = {2}{3};", type, name,
                      maker.signature.result.inner().is_const() ? '(' + type + " *)" : "", invocation));
    } else {
      say(fmt::format("{} *{} = NULL;", type, name));
      say(call(maker, depth + 1, {record, name}) + ';');
    }
    open_if(name + " != NULL");
    return name;
  }

  std::string object_for(std::string_view record, std::string_view wanted, int depth) {
    if (record.starts_with("basic_") || contains(record, "<")) throw Unfit();
    // An object that belongs to another must be made from the one that the target gets.
    if (const auto made = objects_.find(record); made != objects_.end() && depth > 0) return made->second;
    std::vector<const ApiFunction*> makers = depth < 2 ? api_.makers_of(record) : std::vector<const ApiFunction*>();
    std::erase(makers, target_);
    const auto reads = [](const ApiFunction* maker) { return input_parameter(maker->signature).has_value(); };
    if (!wants_input_) std::ranges::stable_partition(makers, std::not_fn(reads));
    // What the first object fills in needs no setting up, unless that guess has failed.
    const bool is_output =
        has_input_ && !makers.empty() && sets_up_in_place(*makers.front(), record) && guesses_.maker == 0;
    if (depth > 0 && makers.empty()) return "NULL";
    const std::string name =
        makers.empty() || is_output
            ? storage_for(record, wanted)
            : make_with(*makers[std::min(guesses_.maker, makers.size() - 1)], record, wanted, depth);
    objects_.emplace(record, name);
    if (target_ != api_.destroyer_of(record) && (guesses_.owns_result || (!makers.empty() && !is_output)))
      destroy_later(record, name);
    std::vector<const ApiFunction*> feeders =
        wants_input_ && !has_input_ ? api_.feeders_of(record) : std::vector<const ApiFunction*>();
    std::erase(feeders, target_);
    if (!feeders.empty()) say(call(*feeders.front(), depth + 1, {record, name}) + ';');
    return name;
  }

  std::string pointer_for(std::string_view name, const Type& type, int depth) {
    const Type inner = type.inner();
    const std::string_view record = record_behind(type);
    if (is_stream(record)) {
      const std::string text = copy_of_input(), stream = variable("stream");
      say(fmt::format("FILE *{} = fmemopen({}, size, \"r+b\");", stream, text));
      open_if(stream + " != NULL");
      endings_.push_back({fmt::format("fclose({});", stream)});
      return stream;
    }
    if (!record.empty()) return object_for(record, name, depth);
    if (inner.kind() == TypeKind::function || inner.kind() == TypeKind::nothing || inner.kind() == TypeKind::record ||
        (points_to_bytes(type) && inner.is_const() && depth > 0))
      return "NULL";
    if (points_to_bytes(type))
      return inner.is_const() ? cast(type, copy_of_input()) : allocate(spell(inner), name, "4 * size + 65536");
    // It may be an array, or a place for one result.
    const std::string place = variable(name);
    say(fmt::format("{}{}[{}] = {{0}};", spell(inner), place, inner.kind() == TypeKind::pointer ? 1 : 64));
    if (const std::string_view made = record_behind(inner); !made.empty() && guesses_.owns_result)
      destroy_later(made, place + "[0]", fmt::format("if ({}[0] != NULL) ", place));
    return place;
  }

  struct Subject {
    std::string_view record;
    std::string name;
  };

  // Says what the arguments need first, and returns the call. `subject` is an object that it is to make or feed.
  std::string call(const ApiFunction& function, int depth, const Subject& subject) {
    if (depth == 0) target_ = &function;
    const std::string callee = declare(function);
    const symbols::Signature& signature = function.signature;
    const std::optional<size_t> input = input_parameter(signature);
    std::vector<std::string> arguments;
    for (size_t index = 0; index < signature.parameters.size(); ++index) {
      const auto& [name, type] = signature.parameters[index];
      if (!subject.name.empty() &&
          (record_behind(type) == subject.record || record_behind(type, 2) == subject.record)) {
        arguments.push_back(record_behind(type).empty() ? '&' + subject.name : subject.name);
      } else if (index == input) {
        arguments.push_back(
            cast(type, type.inner().is_const() && is_length(signature, index + 1) ? "data" : copy_of_input()));
        has_input_ = true;
      } else if (is_length(signature, index)) {
        arguments.push_back(
            arguments.back() == "NULL"
                ? "0"
                : cast(type, index - 1 == input || signature.parameters[index - 1].second.inner().is_const()
                                 ? "size"
                                 : "65536"));
      } else if (points_to_bytes(type) && !type.inner().is_const() && is_length(signature, index + 1)) {
        arguments.push_back(allocate(spell(type.inner()), name, "65536"));
      } else if (type.kind() == TypeKind::pointer) {
        arguments.push_back(pointer_for(name, type, depth));
        const bool is_room = index > 0 && points_to_bytes(signature.parameters[index - 1].second) &&
                             index - 1 != input && type.inner().kind() == TypeKind::integer && type.inner().size() > 2;
        if (is_room) say(arguments.back() + "[0] = 65536;");
      } else {
        arguments.push_back(number_for(type, depth));
      }
    }
    return fmt::format("{}({})", callee, fmt::join(arguments, ", "));
  }

  void finish_with(const ApiFunction& target, const std::string& invocation) {
    const Type& result = target.signature.result;
    const bool may_own = guesses_.owns_result && result.kind() == TypeKind::pointer && !result.inner().is_const();
    const std::string_view record = record_behind(result);
    if (!may_own || (!record.empty() && api_.destroyer_of(record) == nullptr)) return say(invocation + ';');
    const std::string name = variable("result");
    say(fmt::format("{}{} = {};", spell(result), name, invocation));
    const ApiFunction* deallocator = api_.deallocator();
    const std::string release =
        !record.empty() ? destruction_of(record, name)
        : deallocator != nullptr
            ? fmt::format("{}({});", declare(*deallocator), cast(deallocator->signature.parameters[0].second, name))
            : fmt::format("free({});", name);
    say(fmt::format("if ({} != NULL) {}", name, release));
  }

  const Api& api_;
  Guesses guesses_;
  const ApiFunction* target_ = nullptr;
  bool wants_input_ = false;  // The target takes none itself, so its objects must be made from it.
  bool has_input_ = false;
  size_t choices_ = 0;
  std::set<std::string> names_ = {"data", "size"};
  std::set<std::string> records_;
  std::map<std::string_view, std::string> objects_;  // The first variable of each record.
  std::map<const ApiFunction*, std::string> declared_;
  std::vector<std::string> declarations_;
  std::string body_;
  size_t depth_ = 0;
  std::vector<Ending> endings_;  // To be said last, and in reverse.
};

}  // namespace

std::optional<std::string> write_draft(const Api& api, const ApiFunction& target, Guesses guesses) {
  try {
    return target.looks_outside ? std::nullopt : std::optional(DraftWriter(api, guesses).run(target));
  } catch (const Unfit&) {
    return {};
  } catch (const FormatError&) {
    return {};
  }
}

}  // namespace binsmith::reach
