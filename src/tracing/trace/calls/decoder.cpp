#include "trace/calls/decoder.h"

#include <charconv>

#include "trace/calls/targets.h"

namespace binsmith::trace {
namespace {

constexpr std::string_view comma = ", ";

bool is_printable(char c) { return c >= ' ' && c <= '~'; }
bool is_spacing(char c) { return c >= '\t' && c <= '\r'; }

void append_hex(std::string& text, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    text += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
  }
}

void append_octal(std::string& text, uint8_t byte, bool is_padded) {
  text += '\\';
  if (is_padded || byte >= 64) text += static_cast<char>('0' + (byte >> 6));
  if (is_padded || byte >= 8) text += static_cast<char>('0' + (byte >> 3 & 7));
  text += static_cast<char>('0' + (byte & 7));
}

}  // namespace

void Decoder::start() {
  index = 0;
  has_returned = has_failed = is_waiting_ = false;
  result = 0;
  remembered = wasted_ = 0;
  arguments.clear();
  result_text.clear();
  note.clear();
  text_ = &arguments;
}

void Decoder::write_arguments() {
  const auto& types = syscall->signature->arguments;
  for (; index < types.size() && types[index].exists(); ++index) {
    const bool is_resumed = std::exchange(is_waiting_, false);
    if (index > 0 && !is_resumed) *this << comma;
    write(types[index], registers[index]);
    if (is_waiting_) return;
  }
}

void Decoder::write_result() {
  text_ = &result_text;
  const Type& type = syscall->signature->result;
  if (!type.exists()) return void(*this << static_cast<uint64_t>(result));
  write(type, static_cast<uint64_t>(result));
}

void Decoder::write(const Type& type, uint64_t value) {
  if (type.is_filled && waits_for_return()) return;
  if (type.is_filled && has_failed) {
    *this << Address(value);
  } else if (type.names) {
    *this << (*type.names)(value);
  } else {
    type.writer(*this, value);
  }
}

void Decoder::omit() {
  if (arguments.ends_with(comma)) arguments.resize(arguments.size() - comma.size());
}

Decoder& Decoder::begin_note() {
  text_ = &note;
  return *this;
}

Decoder& Decoder::operator<<(std::string_view text) {
  *text_ += text;
  return *this;
}

Decoder& Decoder::operator<<(char c) {
  *text_ += c;
  return *this;
}

Decoder& Decoder::write_signed(int64_t number) {
  const auto bits = static_cast<uint64_t>(number);
  return number < 0 ? (*this << '-').write_unsigned(-bits) : write_unsigned(bits);
}

Decoder& Decoder::write_unsigned(uint64_t number, int base) {
  std::array<char, 24> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), number, base).ptr;
  return *this << std::string_view(digits.data(), end);
}

Decoder& Decoder::operator<<(Hex number) {
  return number.value == 0 ? *this << '0' : (*this << "0x").write_unsigned(number.value, 16);
}

Decoder& Decoder::operator<<(Octal number) {
  return (*this << (number.value < 8 ? "00" : "0")).write_unsigned(number.value, 8);
}

Decoder& Decoder::operator<<(Address address) {
  return address.value == 0 ? *this << "NULL" : *this << Hex{address.value};
}

Decoder& Decoder::operator<<(Fd descriptor) {
  *this << descriptor.value;
  if (style.targets != Style::Targets::none && descriptor.value >= 0) write_target(*this, descriptor.value);
  return *this;
}

Decoder& Decoder::operator<<(Named named) {
  const auto& [names, value] = named;
  if (names.kind != Names::Kind::choice) {
    write_flags(names, value);
  } else if (const std::string_view name = names.find(static_cast<int64_t>(value)); !name.empty()) {
    *this << name;
  } else if (names.unknown.empty()) {
    *this << static_cast<int>(value);
  } else {
    *this << Hex{value} << " /* " << names.unknown << " */";
  }
  return *this;
}

void Decoder::write_flags(const Names& names, uint64_t value) {
  Separator bar("|");
  if (names.field) {
    *this << bar() << (*names.field)(value & names.field_mask);
    value &= ~names.field_mask;
  } else if (value == 0) {
    *this << (names.entries[0].value == 0 ? names.entries[0].name : "0");
  }
  for (const auto& [bits, name] : names.entries) {
    if (bits == 0 || (value & bits) != bits) continue;
    *this << bar() << name;
    value &= ~bits;
  }
  if (value == 0) return;
  const bool has_names = bar.was_used();
  *this << bar() << Hex{value};
  if (!has_names && !names.unknown.empty()) *this << " /* " << names.unknown << " */";
}

void Decoder::escape(std::string_view bytes, std::string_view also) {
  std::string& text = *text_;
  const auto is_text = [](char c) { return is_printable(c) || is_spacing(c); };
  if (style.hex == Style::Hex::always ||
      (style.hex == Style::Hex::unprintable && !std::all_of(bytes.begin(), bytes.end(), is_text))) {
    return append_hex(text, bytes);
  }
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    if (c == '"' || c == '\\') {
      text += {'\\', c};
    } else if (is_spacing(c)) {
      text += {'\\', "tnvfr"[c - '\t']};
    } else if (is_printable(c) && also.find(c) == std::string_view::npos) {
      text += c;
    } else {
      const bool digit_follows = i + 1 < bytes.size() && bytes[i + 1] >= '0' && bytes[i + 1] <= '7';
      append_octal(text, static_cast<uint8_t>(c), digit_follows);
    }
  }
}

Decoder& Decoder::operator<<(Quote quote) {
  *this << '"';
  quote.is_binary ? append_hex(*text_, quote.bytes) : escape(quote.bytes);
  return *this << '"';
}

void Decoder::binary(std::string_view bytes) {
  *this << Quote{bytes.substr(0, style.string_limit), true} << (bytes.size() > style.string_limit ? "..." : "");
}

// A byte may take four characters.
size_t Decoder::room() const { return is_full() ? 0 : (most_text - text_->size() + 3) / 4; }

size_t Decoder::read_into(uint64_t address, std::span<char> to) const {
  return snapshot != nullptr ? snapshot->read(address, to) : read_memory(thread, Remote{address}, to);
}

std::string Decoder::target_of(int descriptor) const {
  return snapshot != nullptr ? std::string(snapshot->target_of(descriptor)) : trace::target_of(thread, descriptor);
}

// Calls on netlink sockets are never recorded.
std::optional<int> Decoder::netlink_protocol(int descriptor) const {
  return snapshot != nullptr ? std::nullopt : trace::netlink_protocol(thread, descriptor);
}

std::optional<std::string_view> Decoder::read_bytes(uint64_t address, size_t size) {
  if (address == 0 || size > most_text) return std::nullopt;
  if (scratch_.size() < size) scratch_.resize(size);
  if (const size_t done = read_into(address, {scratch_.data(), size}); done != size) {
    wasted_ += done;
    return std::nullopt;
  }
  return std::string_view(scratch_.data(), size);
}

std::optional<std::string_view> Decoder::read_string(uint64_t address, size_t limit) {
  if (address == 0) return std::nullopt;
  // Most strings are short, and each page that a read touches must be pinned: so start small, and stay in one page.
  constexpr size_t first_step = 256, page_size = 4096;
  size_t size = 0;
  while (size <= limit) {
    const size_t in_page = page_size - (address + size) % page_size;
    const size_t step = std::min({size == 0 ? first_step : page_size, in_page, limit + 1 - size});
    if (scratch_.size() < size + step) scratch_.resize(size + step);
    const std::span<char> piece(&scratch_[size], step);
    const size_t done = read_into(address + size, piece);
    const size_t length = until_null(piece.first(done)).size();
    if (length == done && done != step) {
      wasted_ += size;
      return std::nullopt;
    }
    size += length;
    if (length < step) break;
  }
  return std::string_view(scratch_.data(), size);
}

void Decoder::buffer(uint64_t address, uint64_t size, bool is_binary) {
  const auto bytes = read_bytes(address, std::min({size, style.string_limit, room()}));
  if (!bytes) return void(*this << Address(address));
  *this << Quote{*bytes, is_binary} << (bytes->size() < size ? "..." : "");
}

void Decoder::string(uint64_t address, size_t limit) {
  limit = std::min(limit, room());
  const auto text = read_string(address, limit);
  if (!text) return void(*this << Address(address));
  *this << Quote{text->substr(0, limit)} << (text->size() > limit ? "..." : "");
}

}  // namespace binsmith::trace
