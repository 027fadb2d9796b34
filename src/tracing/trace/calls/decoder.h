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

  explicit Decoder(const Style& style) : style(style) {}

  const Style& style;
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

  // What a result's writer writes from here on is the note.
  Decoder& begin_note();

  void write(const Type& type, uint64_t value);

  Decoder& operator<<(std::string_view text);
  Decoder& operator<<(char c);
  Decoder& operator<<(Hex number);
  Decoder& operator<<(Octal number);
  Decoder& operator<<(Address address);
  Decoder& operator<<(Fd descriptor);
  Decoder& operator<<(Quote quote);
  Decoder& operator<<(Named named);
  Decoder& operator<<(std::signed_integral auto number) { return write_signed(number); }
  Decoder& operator<<(std::unsigned_integral auto number) { return write_unsigned(number); }

  // Without quotes. The characters in `also` are escaped too.
  void escape(std::string_view bytes, std::string_view also = "");

  // In hexadecimal, as far as -s allows.
  void binary(std::string_view bytes);

  // These write the address if the memory cannot be read.
  void buffer(uint64_t address, uint64_t size, bool is_binary = false);
  void string(uint64_t address, size_t limit);

  // Writers learn about the thread through these three alone, which answer from the snapshot if there is one. The first
  // returns how many bytes could be read.
  size_t read_into(uint64_t address, std::span<char> to) const;
  std::string target_of(int descriptor) const;
  std::optional<int> netlink_protocol(int descriptor) const;

  // Good until the next read of either kind. A string is cut after `limit` + 1 bytes.
  std::optional<std::string_view> read_bytes(uint64_t address, size_t size);
  std::optional<std::string_view> read_string(uint64_t address, size_t limit);

  // Structures are laid out otherwise in a 32-bit process, so there only what is no wider than an int is read.
  template <typename T>
  std::optional<T> read(uint64_t address) const {
    if (address == 0 || (!syscall->is_native && alignof(T) > 4)) return std::nullopt;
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
  bool is_enough(uint64_t count) const { return is_full() || (!style.is_verbose && count >= style.string_limit); }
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
  Decoder& write_signed(int64_t number);
  Decoder& write_unsigned(uint64_t number, int base = 10);
  void write_flags(const Names& names, uint64_t value);
  size_t room() const;

  std::string* text_ = &arguments;
  std::string scratch_;
  size_t wasted_ = 0;  // Bytes of reads that failed part way. They count as text, so that time is bounded too.
  bool is_waiting_ = false;
};

}  // namespace binsmith::trace
