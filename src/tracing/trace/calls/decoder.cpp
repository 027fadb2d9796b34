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
  if (std::exchange(pages_read_, 0) > 0) pages_.clear();
  index = 0;
  has_returned = has_failed = is_waiting_ = false;
  result = 0;
  remembered = wasted_ = 0;
  arguments.clear();
  result_text.clear();
  note.clear();
  text_ = &arguments;
}

Decoder::Manner Decoder::manner() {
  const auto look_up = [&] {
    return Manner{true, style.raw_calls.contains(syscall->name), style.unabbreviated_calls.contains(syscall->name),
                  style.decoded_calls.contains(syscall->name)};
  };
  const size_t half = manners_.size() / 2;
  if (syscall->number >= half) return look_up();
  Manner& known = manners_[syscall->number + (syscall->is_native ? 0 : half)];
  if (!known.is_known) known = look_up();
  return known;
}

void Decoder::write_raw_arguments() {
  for (const size_t count = argument_count(*syscall->signature); index < count; ++index) {
    *this << (index > 0 ? comma : "") << Hex{registers[index]};
  }
}

void Decoder::write_arguments() {
  const Manner chosen = manner();
  if (chosen.is_raw) return write_raw_arguments();
  is_verbose = chosen.is_unabbreviated;
  hides_structures_ = !chosen.is_decoded;
  const auto& types = syscall->signature->arguments;
  for (; index < types.size() && types[index].exists(); ++index) {
    const bool is_resumed = std::exchange(is_waiting_, false);
    if (index > 0 && !is_resumed) *this << comma;
    write(types[index], registers[index]);
    if (is_waiting_) break;
  }
  hides_structures_ = false;
}

void Decoder::write_result() {
  text_ = &result_text;
  const Manner chosen = manner();
  const Type& type = syscall->signature->result;
  if (chosen.is_raw) return void(*this << Hex{static_cast<uint64_t>(result)});
  if (!type.exists()) return void(*this << static_cast<uint64_t>(result));
  hides_structures_ = !chosen.is_decoded;
  write(type, static_cast<uint64_t>(result));
  hides_structures_ = false;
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

Decoder& Decoder::operator<<(Pid process) {
  *this << process.value;
  if (process.value <= 0 || !(style.names_processes || style.translates_pids)) return *this;
  const ProcessFacts facts = facts_of(process);
  if (!facts.name.empty()) {
    (*this << '<').unquoted(facts.name, "<>");
    *this << '>';
  }
  if (style.translates_pids && facts.our_id != 0 && facts.our_id != process.value) {
    *this << " /* " << facts.our_id << " in strace's PID NS */";
  }
  return *this;
}

Decoder& Decoder::operator<<(Named named) {
  const auto& [names, value] = named;
  if (names.kind != Names::Kind::flags && names.kind != Names::Kind::wide_flags) {
    write_choice(names, value);
    return *this;
  }
  const auto is_in_value = [&](const Names::Entry& entry) {
    return entry.value == 0 ? named.value == 0 : (named.value & entry.value) == entry.value;
  };
  const auto entries = names.entries().first(value == 0 ? 1 : names.entries().size());
  if (names.field.choices != nullptr || std::ranges::any_of(entries, is_in_value)) {
    return spell(Hex{value}, [&] { write_flags(named.names, named.value); });
  }
  *this << Hex{value};
  return value == 0 || is_raw() || names.unknown.empty() ? *this : *this << " /* " << names.unknown << " */";
}

void Decoder::write_choice(const Names& names, uint64_t value) {
  const std::string_view name = names.find(static_cast<int64_t>(value));
  if (!name.empty() && notation == Style::Notation::abbreviated) return void(*this << name);
  names.kind == Names::Kind::decimal_choice ? *this << static_cast<int>(value) : *this << Hex{value};
  const std::string_view comment = name.empty() ? names.unknown : name;
  if (!is_raw() && !comment.empty()) *this << " /* " << comment << " */";
}

void Decoder::write_flags(const Names& names, uint64_t value) {
  Separator bar("|");
  if (names.field.choices != nullptr) {
    *this << bar() << (*names.field.choices)(value & names.field.mask);
    value &= ~names.field.mask;
  } else if (value == 0) {
    *this << names.entries()[0].name;
  }
  for (const auto& [bits, name] : names.entries()) {
    if (value == 0) return;
    if (bits == 0 || (value & bits) != bits) continue;
    *this << bar() << name;
    value &= ~bits;
  }
  if (value != 0) *this << bar() << Hex{value};
}

void Decoder::unquoted(std::string_view bytes, std::string_view also) {
  if (style.hex != Style::Hex::unprintable_characters) return escape(bytes, also);
  for (const char& c : bytes) {
    const bool is_plain = is_spacing(c) || (is_printable(c) && also.find(c) == std::string_view::npos);
    is_plain ? escape({&c, 1}, also) : append_hex(*text_, {&c, 1});
  }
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
  quote.is_binary ? append_hex(*text_, quote.bytes) : unquoted(quote.bytes);
  return *this << '"';
}

void Decoder::binary(std::string_view bytes) {
  *this << Quote{bytes.substr(0, style.string_limit), true} << (bytes.size() > style.string_limit ? "..." : "");
}

// A byte may take four characters.
size_t Decoder::room() const { return is_full() ? 0 : (most_text - text_->size() + 3) / 4; }

size_t Decoder::read_into(uint64_t address, std::span<char> to) const {
  if (snapshot != nullptr) return snapshot->read(address, to);
  // An execve has dozens of pointers and strings, which lie in a few pages.
  constexpr size_t page_size = 4096, most_pages = 16;
  const bool is_in_one_page = address % page_size + to.size() <= page_size;
  if (syscall != nullptr && syscall->signature->verb == Verb::execute && !has_returned && is_in_one_page) {
    if (pages_.read(address, to) == to.size()) return to.size();
    if (pages_read_++ < most_pages) {
      std::array<char, page_size> page;
      const uint64_t start = address - address % page_size;
      pages_.add_memory(start, {page.data(), read_memory(thread, Remote{start}, page)});
      return pages_.read(address, to);
    }
  }
  return read_memory(thread, Remote{address}, to);
}

std::string Decoder::target_of(int descriptor) const {
  return snapshot != nullptr ? std::string(snapshot->target_of(descriptor)) : trace::target_of(thread, descriptor);
}

// Calls on netlink sockets are never recorded.
std::optional<int> Decoder::netlink_protocol(int descriptor) const {
  return snapshot != nullptr ? std::nullopt : trace::netlink_protocol(thread, descriptor);
}

ProcessFacts Decoder::facts_of(Pid process) const {
  ProcessFacts facts{.our_id = id_in_our_namespace(thread, process.value)};
  if (style.names_processes && !process.is_group && facts.our_id != 0) facts.name = name_of_process(facts.our_id);
  return facts;
}

std::optional<std::string_view> Decoder::read_bytes(uint64_t address, size_t size) {
  return hides_structures_ ? std::nullopt : read_data(address, size);
}

std::optional<std::string_view> Decoder::read_data(uint64_t address, size_t size) {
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
  const auto bytes = read_data(address, std::min({size, style.string_limit, room()}));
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
