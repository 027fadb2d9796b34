// What the writer of an argument works with: the call, the tracee's memory, and the text so far.
//
// Arguments are written from left to right at the entry, until a writer asks to wait for the return. That writer then
// runs a second time, and the rest follow. So one function can write both halves of "[128 => 16]".
#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <utility>

#include "trace/calls/call.h"
#include "trace/calls/memory.h"
#include "trace/calls/names.h"
#include "trace/calls/pids.h"
#include "trace/calls/signature.h"

namespace binsmith::trace {

struct Hex {
  uint64_t value;
};
struct Octal {
  uint64_t value;
};
struct Address {
  explicit Address(uint64_t value) : value(value) {}
  explicit Address(const void* pointer) : value(reinterpret_cast<uint64_t>(pointer)) {}
  uint64_t value;
};
struct Fd {
  int value;
};
// Only a process or a thread has a name that -Y can show.
struct Pid {
  int value;
  bool is_group = false;
};
struct Quote {
  std::string_view bytes;
  bool is_binary = false;  // In hexadecimal, whatever the style.
};

// Gives nothing the first time, and its text ever after.
class Separator {
 public:
  explicit Separator(std::string_view text = ", ") : text_(text) {}
  std::string_view operator()() { return std::exchange(current_, text_); }
  bool was_used() const { return !current_.empty(); }

 private:
  std::string_view text_;
  std::string_view current_;
};

// The text in an array of a structure, which need not be terminated.
inline std::string_view until_null(std::span<const char> field) {
  const std::string_view text(field.data(), field.size());
  return text.substr(0, text.find('\0'));
}

class Decoder {
 public:
  // Whatever -s and -v ask for, strings and arrays are cut when a call's text reaches this size.
  static constexpr size_t most_text = size_t{64} << 20;

  explicit Decoder(const Style& style) : style(style), notation(style.notation) {}

  const Style& style;
  Style::Notation notation;  // The style's, except within a comment that spells a number out.
  bool is_verbose = false;   // Whether this call is one of the style's unabbreviated ones.
  Tid thread = 0;
  const Snapshot* snapshot = nullptr;  // If the thread has gone on, all that is known of its memory.
  const Syscall* syscall = nullptr;
  const Syscall* previous_syscall = nullptr;
  Registers registers{};
  size_t index = 0;  // Of the argument being written.
  bool has_returned = false;
  bool has_failed = false;
  int64_t result = 0;
  uint64_t remembered = 0;  // What the waiting writer saw at the entry.
  std::string arguments, result_text, note;

  void start();
  void write_arguments();
  void write_result();

  uint64_t next_argument() const { return registers[index + 1]; }
  size_t word_size() const { return syscall->is_native ? 8 : 4; }
  int64_t to_signed(uint64_t word) const {
    return syscall->is_native ? static_cast<int64_t>(word) : static_cast<int32_t>(word);
  }

  // True at the entry, and then the writer will be called again.
  bool waits_for_return() { return is_waiting_ = !has_returned; }

  // Leaves out the present argument, and its comma.
  void omit();

  void take_back(size_t characters) { text_->resize(text_->size() - characters); }

  // What a result's writer writes from here on is the note.
  Decoder& begin_note();

  void write(const Type& type, uint64_t value);

  Decoder& operator<<(std::string_view text);
  Decoder& operator<<(char c);
  Decoder& operator<<(Hex number);
  Decoder& operator<<(Octal number);
  Decoder& operator<<(Address address);
  Decoder& operator<<(Fd descriptor);
  Decoder& operator<<(Pid process);
  Decoder& operator<<(Quote quote);
  Decoder& operator<<(Named named);
  Decoder& operator<<(std::signed_integral auto number) { return write_signed(number); }
  Decoder& operator<<(std::unsigned_integral auto number) { return write_unsigned(number); }

  // A number that can be put in words, in the notation that -X asks for. `words` is text, or a function that writes it.
  template <typename Words>
  Decoder& spell(auto number, const Words& words) {
    const Style::Notation outer = std::exchange(notation, Style::Notation::abbreviated);
    if (outer != Style::Notation::abbreviated) *this << number;
    if (outer == Style::Notation::verbose) *this << " /* ";
    if (outer != Style::Notation::raw) {
      if constexpr (std::invocable<Words>) {
        words();
      } else {
        *this << words;
      }
    }
    if (outer == Style::Notation::verbose) *this << " */";
    notation = outer;
    return *this;
  }

  bool is_raw() const { return notation == Style::Notation::raw; }

  // Without quotes. The characters in `also` are escaped too.
  void unquoted(std::string_view bytes, std::string_view also = "");

  // In hexadecimal, as far as -s allows.
  void binary(std::string_view bytes);

  // These write the address if the memory cannot be read.
  void buffer(uint64_t address, uint64_t size, bool is_binary = false);
  void string(uint64_t address, size_t limit);

  // Writers learn about the thread through these four alone. The first three answer from any snapshot, and the first
  // returns how many bytes could be read.
  size_t read_into(uint64_t address, std::span<char> to) const;
  std::string target_of(int descriptor) const;
  std::optional<int> netlink_protocol(int descriptor) const;  // Empty for another kind of socket; -1 if unknown.
  ProcessFacts facts_of(Pid process) const;

  // While the arguments of a call outside Style::decoded_calls are written, only strings and buffers can be read.
  bool hides_structures() const { return hides_structures_; }

  // Good until the next read of either kind. A string is cut after `limit` + 1 bytes.
  std::optional<std::string_view> read_bytes(uint64_t address, size_t size);
  std::optional<std::string_view> read_string(uint64_t address, size_t limit);

  // Structures are laid out otherwise in a 32-bit process, so there only what is no wider than an int is read.
  template <typename T>
  std::optional<T> read(uint64_t address) const {
    if (address == 0 || hides_structures_ || (!syscall->is_native && alignof(T) > 4)) return std::nullopt;
    T value;
    const size_t size = read_into(address, {reinterpret_cast<char*>(&value), sizeof value});
    return size == sizeof value ? std::optional(value) : std::nullopt;
  }

  // The same, but it writes the address if it fails.
  template <typename T>
  std::optional<T> fetch(uint64_t address) {
    const std::optional<T> value = read<T>(address);
    if (!value) *this << Address(address);
    return value;
  }

  // Whether an array that has had `count` items should end in "...".
  bool is_enough(uint64_t count) const { return is_full() || (!is_verbose && count >= style.string_limit); }
  void spend(size_t bytes_read) { wasted_ += bytes_read; }  // For a long read that may give little text.
  bool is_full() const { return text_->size() + wasted_ >= most_text; }

  template <typename T>
  void array(uint64_t address, uint64_t count, auto write_item) {
    if (address != 0 && count == 0) return void(*this << "[]");
    std::optional<T> item = fetch<T>(address);
    if (!item) return;
    *this << '[';
    for (uint64_t i = 0; i < count; ++i, address += sizeof(T)) {
      if (i > 0) *this << ", ", item = read<T>(address);
      if (!item) return void(*this << "... /* " << Address(address) << " */]");
      if (is_enough(i)) return void(*this << "...]");
      write_item(*item);
    }
    *this << ']';
  }

 private:
  // Which of the style's sets a call is in.
  struct Manner {
    bool is_known : 1, is_raw : 1, is_unabbreviated : 1, is_decoded : 1;
  };

  Manner manner();
  Decoder& write_signed(int64_t number);
  Decoder& write_unsigned(uint64_t number, int base = 10);
  void write_choice(const Names& names, uint64_t value);
  void write_flags(const Names& names, uint64_t value);
  void write_raw_arguments();
  void escape(std::string_view bytes, std::string_view also);
  std::optional<std::string_view> read_data(uint64_t address, size_t size);
  size_t room() const;

  std::string* text_ = &arguments;
  std::string scratch_;
  mutable Snapshot pages_;
  mutable size_t pages_read_ = 0;
  size_t wasted_ = 0;  // Bytes of reads that failed part way. They count as text, so that time is bounded too.
  bool is_waiting_ = false;
  bool hides_structures_ = false;
  std::array<Manner, 1024> manners_{};  // By number: 512 for native calls, and 512 for those of a 32-bit process.
};

}  // namespace binsmith::trace
