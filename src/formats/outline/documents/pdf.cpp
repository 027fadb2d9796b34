// Reads a PDF as the text of its pages, its records, and its objects.
//
// Its dates lie in compressed streams as often as not, so another date moves all that follows it. The essence therefore
// has the streams unpacked, and in place of each offset, the part that it leads to.
#include <fmt/core.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/utf16.h"
#include "outline/documents/pdf_file.h"
#include "outline/outline.h"

namespace binsmith::outline {
namespace {

class PdfReader {
 public:
  explicit PdfReader(Bytes bytes) : bytes_(bytes), file_(bytes) {}

  Outline run() {
    const std::vector<std::string> pages = read_pdf_pages(file_);
    out_.add(Entry::Kind::data, "version", printable(bytes_.substr(5, 3)));
    out_.add(Entry::Kind::data, "pages", std::to_string(pages.size()));
    for (size_t index = 0; index < pages.size(); ++index)
      out_.add(Entry::Kind::text, fmt::format("page {}", index + 1), pages[index]);
    if (PdfPart* info = file_.object(file_.trailer("Info"))) read_records(info->value);

    for (const PdfPart& part : file_.parts()) places_.try_emplace(part.offset, places_.size());
    places_.erase(0);
    const bool is_encrypted = file_.trailer("Encrypt").kind != PdfValue::Kind::end;
    bool is_signed = false;
    for (PdfPart& part : file_.parts()) {
      is_signed |= contains(part.value.spelled(), "/ByteRange");
      add_part(part);
    }
    out_.add_minor(Entry::Kind::text, "comments", printable(file_.comments(), "\n"));
    out_.essence += file_.comments();
    if (is_signed) out_.add_minor(Entry::Kind::signature, "signed bytes", value_text(bytes_));
    if (is_signed || is_encrypted || file_.has_unsure_stream()) out_.essence = bytes_;
    out_.add_minor(Entry::Kind::encoding, "the same objects, packed or spaced otherwise:", value_text(bytes_));
    return std::move(out_);
  }

 private:
  void read_records(PdfValue& info) {
    for (size_t at = 0; info.kind == PdfValue::Kind::dictionary && at + 1 < info.items.size(); at += 2) {
      const std::string& key = info.items[at].text;
      PdfPart* elsewhere = file_.object(info.items[at + 1]);
      PdfValue& value = elsewhere != nullptr ? elsewhere->value : info.items[at + 1];
      if (value.kind != PdfValue::Kind::string) continue;
      const std::string text =
          value.text.starts_with("\xfe\xff") ? utf16_name(Bytes(value.text).substr(2), std::endian::big) : value.text;
      const bool is_time =
          (key == "CreationDate" || key == "ModDate") && text.find_first_not_of("D:0123456789+-Z'") == Bytes::npos;
      const bool is_tool = (key == "Producer" || key == "PTEX.Fullbanner") && text.size() <= 200;
      out_.add(is_time   ? Entry::Kind::time
               : is_tool ? Entry::Kind::toolchain
                         : Entry::Kind::text,
               printable(key), printable(text));
      if ((is_time || is_tool) && elsewhere == nullptr) value.text.clear();
    }
  }

  std::string place(uint64_t offset) const {
    return places_.contains(offset) ? fmt::format("part{}", places_.at(offset)) : std::to_string(offset);
  }

  void replace_offset(PdfValue* value) const {
    if (value != nullptr && value->number()) value->text = place(value->number().value_or(0));
  }

  void settle_trailer(PdfValue& trailer) {
    for (const std::string_view key : {"Prev", "XRefStm"}) replace_offset(trailer.find(key));
    for (const std::string_view key : {"ID", "DocChecksum"}) {
      PdfValue* id = trailer.find(key);
      if (id == nullptr || id->spelled().size() > 160) continue;
      out_.add(Entry::Kind::identity, std::string(key), to_hex(id->spelled()));
      *id = {};
    }
  }

  // Its rows have three big-endian fields. Each may be stored as its difference from the row above, after a 2.
  std::string spell_table(const PdfValue& own, std::string rows) const {
    const std::vector<PdfValue>& widths = own["W"].items;
    const auto width = [&](size_t field) { return std::min<uint64_t>(widths[field].number().value_or(9), 9); };
    if (widths.size() != 3 || width(0) != 1 || width(1) > 8 || width(2) > 8) return rows;
    const bool is_predicted = own["DecodeParms"]["Predictor"].number() >= 10;
    const size_t size = 1 + width(1) + width(2) + (is_predicted ? 1 : 0);
    if (rows.size() % size != 0) return rows;
    std::string text;
    for (size_t start = 0; start < rows.size(); start += size) {
      if (is_predicted && rows[start] != 2) return text + rows.substr(start);
      for (size_t at = start + 1; is_predicted && start > 0 && at < start + size; ++at)
        rows[at] = static_cast<char>(rows[at] + rows[at - size]);
      const Bytes row = Bytes(rows).substr(start, size).substr(is_predicted ? 1 : 0);
      const std::string middle = to_hex(row.substr(1, width(1)));
      text += fmt::format("{} {} {}\n", to_hex(row.substr(0, 1)),
                          row[0] == 1 ? place(parse_number(middle, 16).value_or(0)) : middle,
                          to_hex(row.substr(1 + width(1))));
    }
    return text;
  }

  std::string stream_of(PdfPart& part) {
    if (part.is_unfolded) {
      *part.value.find("First") = {};
      return "objects";
    }
    std::optional<std::string> content = file_.inflate(part);
    const std::string_view form = content ? "unpacked" : "stored";
    const bool is_plain = content || part.value["Filter"].kind == PdfValue::Kind::end;
    if (!content) content = *part.stream;
    if (is_plain && part.value["Type"].text == "XRef") content = spell_table(part.value, std::move(*content));
    if (std::optional<Outline> records =
            is_plain && part.value["Type"].text == "Metadata" ? read_xml(*content) : std::nullopt) {
      for (Entry& entry : records->entries) entry.is_minor |= entry.kind == Entry::Kind::text;
      std::ranges::move(records->entries, std::back_inserter(out_.entries));
      content = std::move(records->essence);
    }
    return fmt::format("{} with SHA-256 {}", form, hex_digest("sha256", *content).value_or(""));
  }

  void add_part(PdfPart& part) {
    if (part.id == "trailer" || (part.value["Type"].text == "XRef" && part.stream)) settle_trailer(part.value);
    if (part.id == "startxref") replace_offset(&part.value);
    std::vector<PdfValue>& items = part.value.items;
    for (size_t at = 2; part.id == "xref" && at < items.size(); ++at) {
      if (items[at].is("n")) replace_offset(&items[at - 2]);
    }
    const std::string stream = part.stream ? "\nstream " + stream_of(part) : "";
    const std::string text = part.value.spelled() + stream;
    out_.essence += fmt::format("{} {} {}\n", part.id, text.size(), text);
    const std::string& type = part.value[part.value["Subtype"].text.empty() ? "Type" : "Subtype"].text;
    const std::string name = contains(part.id, " ") ? fmt::format("object {}{}", cut(part.id, ' ').first,
                                                                  type.empty() ? "" : " (" + type + ")")
                             : part.id.empty()      ? "bytes between objects"
                                                    : part.id;
    out_.add_minor(Entry::Kind::data, printable(name), printable(text, "\n"));
  }

  Bytes bytes_;
  PdfFile file_;
  Outline out_;
  std::map<uint64_t, size_t> places_;  // For the offset of each part, which it is.
};

}  // namespace

const Format pdf{[](Bytes bytes) { return bytes.starts_with("%PDF-"); },
                 [](Bytes bytes) { return PdfReader(bytes).run(); }};

}  // namespace binsmith::outline
