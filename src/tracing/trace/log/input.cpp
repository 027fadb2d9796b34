#include "trace/log/input.h"

#include <fcntl.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/reader.h"
#include "base/standard_streams.h"
#include "base/text.h"

namespace binsmith::trace::log {
namespace {

Descriptor open_log(const std::string& path) {
  Descriptor file = path == "-" ? duplicate_stream(STDIN_FILENO) : Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("open", printable(path));
  return file;
}

size_t read_some(const Descriptor& file, std::span<char> buffer, const std::string& path) {
  for (;;) {
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    if (size >= 0) return static_cast<size_t>(size);
    if (errno != EINTR) throw_system_error("read", printable(path));
  }
}

constexpr size_t longest_sequence = 64;

// The size of the terminal's control sequence that starts `text`: at least that of the escape character.
size_t escape_size(std::string_view text) {
  if (text.starts_with("\x1b(B")) return 3;
  if (!text.starts_with("\x1b[")) return 1;
  size_t size = 2;
  while (size < text.size() && text[size] >= '0' && text[size] <= '?') ++size;
  return size < text.size() && text[size] >= '@' && text[size] <= '~' ? size + 1 : 1;
}

}  // namespace

Source memory_source(Bytes bytes) {
  return [bytes](std::span<char> buffer) mutable {
    const size_t size = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(size);
    return size;
  };
}

Source stream_source(const std::string& path) {
  return [path, file = std::make_shared<Descriptor>(open_log(path))](std::span<char> buffer) {
    return read_some(*file, buffer, path);
  };
}

Source reopening_source(const std::string& path) {
  return [path, offset = off_t{0}](std::span<char> buffer) mutable {
    const Descriptor file = open_log(path);
    if (lseek(file.get(), offset, SEEK_SET) < 0) throw_system_error("seek in", printable(path));
    const size_t size = read_some(file, buffer, path);
    offset += static_cast<off_t>(size);
    return size;
  };
}

Input::Input(std::string_view name, Source source, size_t chunk_size)
    : name_(name), source_(std::move(source)), chunk_size_(chunk_size) {}

std::string_view Input::ahead(size_t size) {
  if (end_ - at_ < size && !is_drained_) {
    // Moving only what is smaller than the gain keeps this linear.
    if (at_ >= (filled_ - at_) / 8) {
      std::memmove(buffer_.data(), buffer_.data() + at_, filled_ - at_);
      for (size_t* index : {&line_end_, &end_, &filled_}) *index -= at_;
      dropped_ += std::exchange(at_, 0);
    }
    if (const size_t needed = std::max(filled_, at_ + size) + chunk_size_; buffer_.size() > 4 * needed) {
      buffer_.resize(needed);
      buffer_.shrink_to_fit();
    }
    // Pages cost nothing until they are touched, while growing by steps would hold two copies of a huge record.
    if (size > 2 * MiB && buffer_.capacity() < 20 * MiB) buffer_.reserve(20 * MiB);
    while (end_ - at_ < size && !is_drained_) read_chunk();
    find_line_end(line_end_);
  }
  return {buffer_.data() + at_, end_ - at_};
}

void Input::skip(size_t size) {
  at_ = std::min(at_ + size, end_);
  while (line_end_ < at_) {
    ++line_number_;
    find_line_end(line_end_ + 1);
  }
}

void Input::replace(size_t size, std::string_view line) {
  skip(size);
  at_ -= line.size();
  line.copy(buffer_.data() + at_, line.size());
}

void Input::find_line_end(size_t from) {
  line_end_ = std::min(std::string_view(buffer_.data(), end_).find('\n', from), end_);
}

void Input::read_chunk() {
  if (buffer_.size() < filled_ + chunk_size_) buffer_.resize(filled_ + chunk_size_);
  const size_t size = source_({buffer_.data() + filled_, chunk_size_});
  is_drained_ = size == 0;
  if (utf16_) {
    undecoded_.append(buffer_, filled_, size);
  } else {
    filled_ += size;
  }
  if (!has_started_) {
    if (filled_ < 3 && !is_drained_) return;
    take_byte_order_mark();
  }
  if (utf16_) decode_utf16();
  clean();
}

void Input::take_byte_order_mark() {
  has_started_ = true;
  const std::string_view start(buffer_.data(), filled_);
  if (start.starts_with("\xef\xbb\xbf")) {
    buffer_.erase(0, 3);
    filled_ -= 3;
  } else if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    utf16_ = start.starts_with('\xff') ? std::endian::little : std::endian::big;
    undecoded_ = start.substr(2);
    filled_ = 0;
  }
}

void Input::decode_utf16() {
  std::vector<llvm::UTF16> units(undecoded_.size() / 2);
  Reader in(undecoded_, "UTF-16", *utf16_);
  for (llvm::UTF16& unit : units) unit = in.u16();
  buffer_.resize(std::max(buffer_.size(), filled_ + 3 * units.size()));
  auto* const start = reinterpret_cast<llvm::UTF8*>(buffer_.data());
  llvm::UTF8* to = start + filled_;
  const llvm::UTF16* from = units.data();
  const llvm::UTF16* const end = from + units.size();
  while (llvm::ConvertUTF16toUTF8(&from, end, &to, start + buffer_.size(), llvm::strictConversion) ==
         llvm::sourceIllegal)
    ++from;  // Half a surrogate pair.
  filled_ = static_cast<size_t>(to - start);
  undecoded_.erase(0, 2 * static_cast<size_t>(from - units.data()));
}

// strace escapes all of these bytes in its strings, so none that is removed here was the traced program's data.
void Input::clean() {
  const std::string_view text(buffer_.data(), filled_);
  size_t from = std::min({text.find('\r', end_), text.find('\x1b', end_), text.find('\xc2', end_), filled_});
  char* const start = buffer_.data();
  char* to = start + from;
  while (from < text.size()) {
    const char c = text[from];
    if (c != '\r' && c != '\x1b' && c != '\xc2') {
      *to++ = c;
      ++from;
      continue;
    }
    const std::string_view rest = text.substr(from, longest_sequence);
    if (rest.size() < longest_sequence && !is_drained_) break;
    if (c == '\x1b') {
      from += escape_size(rest);
    } else if (rest.starts_with("\xc2\xa0")) {
      *to++ = ' ';
      from += 2;
    } else {
      if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r")) *to++ = c == '\r' ? '\n' : c;
      ++from;
    }
  }
  end_ = static_cast<size_t>(to - start);
  std::memmove(to, start + from, filled_ - from);
  filled_ = end_ + (filled_ - from);
}

}  // namespace binsmith::trace::log
