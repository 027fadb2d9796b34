#pragma once

#include <string>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace binsmith {

// An output that appears whole or not at all. It is written beside its place and renamed into it by commit().
// "-" is standard output; it, pipes and devices are written directly. Every failure throws.
class OutputFile {
 public:
  // Without a `mode`, a file that is replaced keeps its own.
  explicit OutputFile(std::string path, unsigned mode = 0);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(Bytes bytes);
  void commit();

  bool is_terminal() const;
  bool is_standard_output() const { return is_standard_output_; }

 private:
  void open_beside(unsigned mode);
  void flush();

  std::string name_;         // As the user gave it.
  std::string destination_;  // Empty when writing directly.
  std::string temporary_;    // Empty while the file has no name.
  bool is_standard_output_;
  Descriptor file_;
  std::string pending_;
};

// The reader of a pipe went away, as `head` does. That is its right, and not worth a message.
struct ClosedPipe {};

}  // namespace binsmith
