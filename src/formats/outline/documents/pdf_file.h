// A PDF as the parts that it is written in, from front to back. A viewer starts from the table of offsets at the end,
// and never sees what that leaves out. We must, so we read all of it and check the table afterwards.
#pragma once

#include <deque>
#include <map>

#include "outline/documents/pdf_syntax.h"

namespace binsmith::outline {

struct PdfPart {
  size_t offset = 0;  // In the file. Zero within a stream of objects.
  std::string id;     // "12 0" for an object. Otherwise a keyword, or empty for what belongs nowhere.
  PdfValue value;
  std::optional<Bytes> stream;
  bool is_unfolded = false;  // Its stream holds the objects that follow it.
  bool is_measured = false;  // Its stream ends where a length in another object says.
};

class PdfFile {
 public:
  explicit PdfFile(Bytes bytes);

  std::deque<PdfPart>& parts() { return parts_; }
  const std::string& comments() const { return comments_; }

  // Whether the end of some stream is only a guess, so that what was read as objects may be its content.
  bool has_unsure_stream() const { return has_unsure_stream_; }

  // The last of that id. Null if the value is no reference, or leads nowhere.
  PdfPart* object(const PdfValue& reference);
  const PdfValue& resolve(const PdfValue& value);

  // From the last trailer that has it.
  const PdfValue& trailer(std::string_view key) const;

  // Empty unless its only filter is Flate, and it unpacks with no byte left over.
  std::optional<std::string> inflate(const PdfPart& part);

  // Empty if it has a filter that we do not undo.
  std::string content_of(const PdfValue& reference);

 private:
  void read_object(PdfLexer& in, PdfPart& part);
  size_t end_of_stream(size_t start, PdfPart& part);
  bool is_unsure(const PdfPart& part);
  void settle_length(PdfPart& part);
  std::vector<PdfPart> unfold(const PdfPart& stream);
  void index();
  void spend(uint64_t size);

  Bytes bytes_;
  std::deque<PdfPart> parts_;
  std::map<std::string, PdfPart*> objects_;
  std::optional<std::multimap<std::string, uint64_t>> numbers_;  // By id. Searched for on first use.
  std::string comments_;
  bool has_unsure_stream_ = false;
  uint64_t room_;  // For what its streams unpack to.
};

// The text of each page, in lines.
std::vector<std::string> read_pdf_pages(PdfFile& file);

}  // namespace binsmith::outline
