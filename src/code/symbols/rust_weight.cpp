// A v0 name can double in length with every few bytes that refer back to its earlier parts, and LLVM's demangler has no
// limit on what it prints. Counting the references would not do, as real names have hundreds. So we walk the grammar as
// the demangler will, print nothing, and give up after a number of bytes.
#include "symbols/rust_weight.h"

#include <optional>
#include <utility>

#include "base/text.h"

namespace binsmith::symbols {
namespace {

// Each rule takes its part of the name, and returns false if that is malformed or too long.
class Walker {
 public:
  Walker(std::string_view name, uint64_t most) : name_(name), left_(most) {}

  // The second path is the crate that instantiated the first.
  bool symbol() { return follow(&Walker::path) && (at_ == name_.size() || follow(&Walker::path)); }

 private:
  using Rule = bool (Walker::*)();

  static constexpr unsigned deepest = 500;  // As in LLVM.

  bool spend(uint64_t bytes) {
    left_ -= std::min(left_, bytes);
    return left_ > 0;
  }

  char peek() const { return at_ < name_.size() ? name_[at_] : '\0'; }
  char next() { return at_ < name_.size() && spend(1) ? name_[at_++] : '\0'; }
  bool take(char c) { return peek() == c && next() == c; }

  // In base 62, ended by an underscore. It saturates, as only hashes are large.
  std::optional<uint64_t> number() {
    constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (take('_')) return 0;
    uint64_t value = 0;
    while (!take('_')) {
      const size_t digit = digits.find(next());
      if (digit == std::string_view::npos) return std::nullopt;
      value = std::min<uint64_t>(value * digits.size() + digit, UINT32_MAX);
    }
    return value + 1;
  }

  bool optional_number(char tag) { return !take(tag) || number(); }

  // Each lifetime that it binds is printed.
  bool binder() { return !take('G') || spend(number().value_or(UINT64_MAX)); }

  bool identifier() {
    take('u');
    if (!is_digit(peek())) return false;
    size_t size = 0;
    if (!take('0')) {
      while (is_digit(peek()) && size <= name_.size() && spend(1))
        size = size * 10 + static_cast<size_t>(name_[at_++] - '0');
    }
    take('_');
    if (size > name_.size() - at_) return false;
    at_ += size;
    return spend(size);
  }

  // Applies a rule here, or where a back-reference leads.
  bool follow(Rule rule) {
    if (++depth_ > deepest) return false;
    if (take('B')) {
      const std::optional<uint64_t> target = number();
      if (!target || *target >= at_) return false;
      const size_t after = std::exchange(at_, *target);
      if (!follow(rule)) return false;
      at_ = after;
    } else if (!(this->*rule)()) {
      return false;
    }
    --depth_;
    return true;
  }

  bool list(Rule element) {
    while (!take('E')) {
      if (!(this->*element)()) return false;
    }
    return true;
  }

  bool path() {
    switch (next()) {
      case 'C': return optional_number('s') && identifier();
      case 'M': return optional_number('s') && follow(&Walker::path) && type();
      case 'X': return optional_number('s') && follow(&Walker::path) && type() && follow(&Walker::path);
      case 'Y': return type() && follow(&Walker::path);
      case 'N': return is_letter(next()) && follow(&Walker::path) && optional_number('s') && identifier();
      case 'I': return follow(&Walker::path) && list(&Walker::argument);
      default: return false;
    }
  }

  bool argument() {
    if (take('L')) return number().has_value();
    return take('K') ? follow(&Walker::constant) : type();
  }

  // A placeholder, or a type's letter and hexadecimal digits, which read as a number does.
  bool constant() { return take('p') || (is_letter(next()) && number()); }

  bool type() { return follow(&Walker::spelled_type); }

  bool spelled_type() {
    if (contains("CMXYNI", name_.substr(at_, 1))) return path();
    switch (const char tag = next()) {
      case 'A': return type() && follow(&Walker::constant);
      case 'S':
      case 'P':
      case 'O': return type();
      case 'T': return list(&Walker::type);
      case 'R':
      case 'Q': return optional_number('L') && type();
      case 'F': return signature();
      case 'D': return binder() && list(&Walker::trait) && take('L') && number();
      default: return tag >= 'a' && tag <= 'z';
    }
  }

  bool signature() {
    if (!binder()) return false;
    take('U');
    return (!take('K') || take('C') || identifier()) && list(&Walker::type) && type();
  }

  bool trait() {
    if (!follow(&Walker::path)) return false;
    while (take('p')) {
      if (!identifier() || !type()) return false;
    }
    return true;
  }

  std::string_view name_;
  size_t at_ = 0;
  uint64_t left_;
  unsigned depth_ = 0;
};

}  // namespace

bool is_rust_name_within(std::string_view symbol, uint64_t most) {
  // References count from after the prefix.
  return symbol.starts_with("_R") && Walker(symbol.substr(2), most).symbol();
}

}  // namespace binsmith::symbols
