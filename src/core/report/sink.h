#pragma once

#include <fmt/core.h>

#include "base/output_file.h"

namespace binsmith::report {

// Where a report goes. It counts what is written, so that a renderer can leave out detail past a size.
class Sink {
 public:
  // A `most_bytes` of zero is no limit.
  explicit Sink(OutputFile& file, uint64_t most_bytes = 0) : file_(file), most_bytes_(most_bytes) {}

  void write(std::string_view text) {
    file_.write(text);
    written_ += text.size();
  }

  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    write(fmt::format(format, std::forward<Args>(args)...));
  }

  // How many more bytes of detail fit, leaving some for a last notice.
  uint64_t room() const {
    constexpr uint64_t for_closing = 256;
    return most_bytes_ == 0 ? UINT64_MAX : most_bytes_ - std::min(most_bytes_, written_ + for_closing);
  }

 private:
  OutputFile& file_;
  uint64_t most_bytes_;
  uint64_t written_ = 0;
};

}  // namespace binsmith::report
