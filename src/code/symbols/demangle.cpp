// People search for the names that GNU's tools print, and LLVM spells lambdas, nested templates and literals otherwise.
// The C++ runtime has GNU's demangler, but it cannot leave out parameters and return types. So LLVM's parser finds
// where the name ends, and the runtime spells that much. LLVM spells what the runtime refuses.
#include "symbols/demangle.h"

#include <cxxabi.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/ItaniumDemangle.h>

#include <array>
#include <memory>
#include <memory_resource>

#include "base/digest.h"
#include "base/text.h"
#include "symbols/legacy_rust.h"
#include "symbols/rust_weight.h"

namespace binsmith::symbols {
namespace {

namespace itanium = llvm::itanium_demangle;

// The parser recurses once for each byte at worst.
constexpr size_t longest_symbol = 4096;

// A name can double in length with every few bytes that refer back to its earlier parts.
constexpr uint64_t most_printed_nodes = 100'000;

// Allocates the parser's nodes. In front of each it notes how many nodes printing it would visit.
class WeighingAllocator {
 public:
  void reset() {}

  template <typename T, typename... Args>
  T* makeNode(Args&&... args) {
    const uint64_t weight = std::min((uint64_t{1} + ... + weight_of(args)), most_printed_nodes);
    auto* memory = static_cast<uint64_t*>(memory_.allocate(sizeof weight + sizeof(T), alignof(uint64_t)));
    *memory = weight;
    return new (memory + 1) T(std::forward<Args>(args)...);
  }

  void* allocateNodeArray(size_t count) { return memory_.allocate(count * sizeof(void*), alignof(void*)); }

  template <typename T>
  static uint64_t weight_of(const T& part) {
    uint64_t weight = 0;
    if constexpr (std::is_same_v<T, itanium::NodeArray>) {
      for (const itanium::Node* node : part) weight += weight_of(node);
    } else if constexpr (std::is_pointer_v<T> && std::is_convertible_v<T, const itanium::Node*>) {
      if (part != nullptr) weight = reinterpret_cast<const uint64_t*>(part)[-1];
    }
    return weight;
  }

 private:
  std::pmr::monotonic_buffer_resource memory_{4096};
};

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): LLVM's parser calls these by its template argument.
struct Parser : itanium::AbstractManglingParser<Parser, WeighingAllocator> {
  using AbstractManglingParser::AbstractManglingParser;

  // GCC still makes aliases that open a pack with I, as it did before the ABI chose J.
  itanium::Node* parseTemplateArg() {
    if (!consumeIf('I')) return AbstractManglingParser::parseTemplateArg();
    const size_t first = Names.size();
    while (!consumeIf('E')) {
      itanium::Node* argument = parseTemplateArg();
      if (argument == nullptr) return nullptr;
      Names.push_back(argument);
    }
    return make<itanium::TemplateArgumentPack>(popTrailingNodeArray(first));
  }

  // GCC writes the scope in `std::is_same<A, B>::value` as a type, which the ABI does not provide for.
  itanium::Node* parseUnresolvedType() {
    return look() == 'S' && look(1) == 't' ? parseType() : AbstractManglingParser::parseUnresolvedType();
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

// Takes over what a demangler returned.
std::string adopt(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text == nullptr ? "" : text;
}

// c++filt spells out four abbreviations that the runtime leaves short.
void expand_abbreviations(std::string& name) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> abbreviations = {{
      {"std::string", "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"},
      {"std::istream", "std::basic_istream<char, std::char_traits<char> >"},
      {"std::ostream", "std::basic_ostream<char, std::char_traits<char> >"},
      {"std::iostream", "std::basic_iostream<char, std::char_traits<char> >"},
  }};
  const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  for (const auto& [brief, full] : abbreviations) {
    for (size_t at = name.find(brief); at != std::string::npos; at = name.find(brief, at + 1)) {
      const char next = name[at + brief.size()];
      if (is_in_word(next) || (at > 0 && (is_in_word(name[at - 1]) || name[at - 1] == ':'))) continue;
      if (next == '>') name.insert(at + brief.size(), " ");
      name.replace(at, brief.size(), full);
    }
  }
}

// Those of a member function are mangled within its name, but belong with its parameters.
void drop_qualifiers(std::string& name, const Parser::NameState& state) {
  const auto drop = [&](bool is_there, std::string_view suffix) {
    if (is_there && name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  };
  drop(state.ReferenceQualifier == itanium::FrefQualRValue, " &&");
  drop(state.ReferenceQualifier == itanium::FrefQualLValue, " &");
  drop((state.CVQualifiers & itanium::QualRestrict) != 0, " restrict");
  drop((state.CVQualifiers & itanium::QualVolatile) != 0, " volatile");
  drop((state.CVQualifiers & itanium::QualConst) != 0, " const");
}

std::string demangle_cpp(std::string_view symbol) {
  Parser parser(symbol.data() + 2, symbol.data() + symbol.size());
  Parser::NameState state(&parser);
  const bool is_special = symbol.starts_with("_ZT") || symbol.starts_with("_ZG");  // Thunks, tables and guards.
  if (symbol.starts_with("_ZGTt") || symbol.starts_with("_ZGTn"))
    parser.First += 3;  // LLVM knows no transaction clones.
  const itanium::Node* node = is_special ? parser.parseEncoding() : parser.parseName(&state);
  if (node == nullptr || WeighingAllocator::weight_of(node) >= most_printed_nodes) return "";

  const std::string mangled_name(symbol.data(), parser.First);
  std::string name = adopt(abi::__cxa_demangle(mangled_name.c_str(), nullptr, nullptr, nullptr));
  if (name.empty()) return adopt(llvm::itaniumDemangle(symbol.substr(0, symbol.find('.')), /*ParseParams=*/false));
  drop_qualifiers(name, state);
  expand_abbreviations(name);
  return name;
}

std::string demangle_afresh(std::string_view symbol) {
  std::string name;
  if (symbol.starts_with("_R")) {
    const std::string_view mangled = symbol.substr(0, symbol.find('.'));
    if (is_rust_name_within(mangled, most_printed_nodes)) name = adopt(llvm::rustDemangle(mangled));
  } else if (symbol.starts_with("_Z")) {
    name = demangle_legacy_rust(symbol);
    if (name.empty()) name = demangle_cpp(symbol);
  }
  return name.empty() ? std::string(symbol) : name;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  if (symbol.size() > longest_symbol || !(symbol.starts_with("_Z") || symbol.starts_with("_R")))
    return std::string(symbol);
  // Listings name the same functions again and again, and a template's name takes microseconds to spell.
  thread_local std::vector<std::pair<std::string, std::string>> recent(1024);
  auto& [known, name] = recent[fast_hash(symbol) % recent.size()];
  if (known != symbol) std::tie(known, name) = std::pair(std::string(symbol), demangle_afresh(symbol));
  return name;
}

std::string demangle_with_parameters(std::string_view symbol) {
  if (symbol.size() > longest_symbol || !demangle_legacy_rust(symbol).empty()) return demangle(symbol);
  Parser parser(symbol.data(), symbol.data() + symbol.size());
  const itanium::Node* node = parser.parse();
  const bool is_safe = node != nullptr && WeighingAllocator::weight_of(node) < most_printed_nodes;
  return is_safe ? adopt(llvm::itaniumDemangle(symbol)) : demangle(symbol);
}

}  // namespace binsmith::symbols
