// A window that slides over a log's text, with what terminals and editors did to it undone: UTF-16, a byte-order mark,
// carriage returns, colours and no-break spaces.
#pragma once

#include <bit>
#include <functional>
#include <optional>

#include "base/descriptor.h"
#include "trace/log/record.h"

namespace binsmith::trace::log {

// Fills the start of the buffer, and says how much of it. Zero is the end.
using Source = std::function<size_t(std::span<char> buffer)>;

Source memory_source(Bytes bytes);
Source stream_source(const std::string& path);

// Holds no descriptor between reads, so that any number of files can be read in turns.
Source reopening_source(const std::string& path);

class Input {
 public:
  // `name` must outlive every record.
  Input(std::string_view name, Source source, size_t chunk_size);

  // From here to the end of the line, or of the window if that comes first.
  std::string_view line() const { return {buffer_.data() + at_, line_end_ - at_}; }
  bool has_whole_line() const { return line_end_ < end_ || is_drained_; }
  bool at_end() const { return at_ == end_ && is_drained_; }

  // From here on: at least `size` bytes, if there are as many. It ends the life of earlier views.
  std::string_view ahead(size_t size);

  void skip_in_line(size_t size) { at_ += size; }
  void skip(size_t size);

  // Puts `line` in the place of the next `size` bytes, which end where a line does and are no fewer.
  void replace(size_t size, std::string_view line);

  Place place() const { return {name_, line_number_}; }
  uint64_t offset() const { return dropped_ + at_; }

 private:
  void read_chunk();
  void take_byte_order_mark();
  void decode_utf16();
  void clean();
  void find_line_end(size_t from);

  std::string_view name_;
  Source source_;
  size_t chunk_size_;
  std::optional<std::endian> utf16_;
  std::string undecoded_;

  // at_ <= line_end_ <= end_ <= filled_. After end_ comes the start of a sequence that the next chunk completes.
  std::string buffer_;
  size_t at_ = 0;
  size_t line_end_ = 0;
  size_t end_ = 0;
  size_t filled_ = 0;
  uint64_t dropped_ = 0;
  uint64_t line_number_ = 1;
  bool has_started_ = false;
  bool is_drained_ = false;
};

}  // namespace binsmith::trace::log
