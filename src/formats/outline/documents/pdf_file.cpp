#include "outline/documents/pdf_file.h"

#include "base/error.h"
#include "base/inflater.h"
#include "base/text.h"

namespace binsmith::outline {
namespace {

constexpr Bytes pdf_blanks(" \t\r\n\f\0", 6);
constexpr Bytes stream_end = "endstream";

// Whether `word` comes next after a few blanks.
bool comes_next(Bytes rest, Bytes word) { return trim(rest.substr(0, 64), pdf_blanks).starts_with(word); }

// What looks like "12 0 obj 345 endobj", within streams too, as their ends are not known yet.
std::multimap<std::string, uint64_t> find_number_objects(Bytes bytes) {
  constexpr size_t longest = 80;
  std::multimap<std::string, uint64_t> numbers;
  for (size_t end = bytes.find("endobj"); end != Bytes::npos; end = bytes.find("endobj", end + 1)) {
    const size_t start = end - std::min(end, longest);
    const std::vector<Bytes> words = split(bytes.substr(start, end - start), pdf_blanks);
    if (words.size() < 4 || words.end()[-2] != "obj") continue;
    if (const std::optional<uint64_t> number = parse_number(words.back()))
      numbers.emplace(fmt::format("{} {}", words.end()[-4], words.end()[-3]), *number);
  }
  return numbers;
}

}  // namespace

PdfFile::PdfFile(Bytes bytes) : bytes_(bytes), room_(64 * MiB + 200 * bytes.size()) {
  PdfLexer in(bytes);
  while (in.skip_blanks() < bytes.size()) {
    PdfPart& part = parts_.emplace_back(in.offset());
    part.value = in.next();
    if (part.value.is("trailer") || part.value.is("startxref")) {
      part.id = std::exchange(part.value, in.next()).text;
    } else if (part.value.is("xref")) {
      part.id = std::exchange(part.value, {PdfValue::Kind::array}).text;
      while (in.skip_blanks() < bytes.size() && !in.rest().starts_with("trailer"))
        part.value.items.push_back(in.next());
    } else if (part.value.is("obj") && parts_.size() >= 3 && parts_.end()[-2].id.empty() &&
               parts_.end()[-2].value.number() && parts_.end()[-3].id.empty() && parts_.end()[-3].value.number()) {
      PdfPart& object = parts_.end()[-3];
      object.id = object.value.text + ' ' + parts_.end()[-2].value.text;
      parts_.resize(parts_.size() - 2);
      read_object(in, object);
    }
  }
  comments_ = std::move(in.comments);
  if (std::ranges::count(parts_, "startxref", &PdfPart::id) == 0)
    throw FormatError("truncated: the PDF has no table of objects at its end");
  index();
  for (PdfPart& part : parts_) settle_length(part);

  std::deque<PdfPart> all;
  for (PdfPart& part : parts_) {
    std::vector<PdfPart> inner = part.value["Type"].text == "ObjStm" ? unfold(part) : std::vector<PdfPart>();
    all.emplace_back(std::move(part)).is_unfolded = !inner.empty();
    std::ranges::move(inner, std::back_inserter(all));
  }
  parts_ = std::move(all);
  index();
  has_unsure_stream_ = std::ranges::any_of(parts_, [&](const PdfPart& part) { return is_unsure(part); });
}

// A stream may hold any bytes, even another PDF, so only its length says where it ends. But that may be in an object
// yet to come. Of those that have its id, we take the last after whose length the stream's keyword does follow.
size_t PdfFile::end_of_stream(size_t start, PdfPart& part) {
  constexpr size_t most_tried = 16;
  const PdfValue& length = part.value["Length"];
  if (length.kind != PdfValue::Kind::reference)
    return bytes_.find(stream_end, start + std::min<uint64_t>(length.number().value_or(0), bytes_.size()));
  if (!numbers_) numbers_ = find_number_objects(bytes_);
  auto [first, last] = numbers_->equal_range(length.text);
  for (size_t tried = 0; last != first && tried < most_tried; ++tried) {
    const uint64_t size = (--last)->second;
    part.is_measured = comes_next(clamped(bytes_.substr(start), size), stream_end);
    if (part.is_measured) return bytes_.find(stream_end, start + size);
  }
  // The length is wrong, or lies in a stream of objects.
  const size_t nearest = bytes_.find(stream_end, start);
  for (size_t at = nearest, tried = 0; at != Bytes::npos && tried < most_tried; ++tried) {
    if (comes_next(bytes_.substr(at + stream_end.size()), "endobj")) return at;
    const size_t next = clamped(bytes_, at + 1, MiB).find(stream_end);
    at = next == Bytes::npos ? next : at + 1 + next;
  }
  return nearest;
}

bool PdfFile::is_unsure(const PdfPart& part) {
  const PdfValue& length = part.value["Length"];
  if (!part.stream || length.kind != PdfValue::Kind::reference) return false;
  const PdfValue& value = resolve(length);
  if (value.kind == PdfValue::Kind::end) return !part.is_measured;  // It was settled, perhaps for another stream.
  const std::optional<uint64_t> size = value.number();
  return !size || *size > part.stream->size() || !trim(part.stream->substr(*size)).empty();
}

void PdfFile::index() {
  for (PdfPart& part : parts_) objects_[part.id] = &part;
}

void PdfFile::read_object(PdfLexer& in, PdfPart& part) {
  part.value = in.next();
  in.skip_blanks();
  if (in.rest().starts_with("stream\n") || in.rest().starts_with("stream\r\n")) {
    const size_t start = in.offset() + in.rest().find('\n') + 1;
    const size_t end = end_of_stream(start, part);
    if (end == Bytes::npos) throw FormatError("truncated: the stream of the PDF's object {} has no end", part.id);
    part.stream = bytes_.substr(start, end - start);
    in.seek(end + stream_end.size());
    in.skip_blanks();
  }
  if (in.rest().starts_with("endobj")) {
    in.seek(in.offset() + Bytes("endobj").size());
  } else {
    part.id += " without an end";
  }
}

// A length that is right says nothing more, and is emptied.
void PdfFile::settle_length(PdfPart& part) {
  PdfValue* length = part.stream ? part.value.find("Length") : nullptr;
  if (PdfPart* elsewhere = length != nullptr ? object(*length) : nullptr) length = &elsewhere->value;
  const std::optional<uint64_t> size = length != nullptr ? length->number() : std::nullopt;
  if (!size || *size > part.stream->size() || !trim(part.stream->substr(*size)).empty()) return;
  part.stream = part.stream->substr(0, *size);
  *length = {};
}

// It starts with the number and offset of each object. Empty unless those objects are all that it holds.
std::vector<PdfPart> PdfFile::unfold(const PdfPart& stream) {
  const std::optional<std::string> content =
      stream.value["DecodeParms"].kind == PdfValue::Kind::end ? inflate(stream) : std::nullopt;
  const uint64_t first = stream.value["First"].number().value_or(0);
  if (!content || first > content->size()) return {};
  spend(16 * content->size());  // As values, they take far more room.
  PdfLexer header(Bytes(*content).substr(0, first));
  PdfLexer in(Bytes(*content).substr(first));
  std::vector<PdfPart> objects;
  for (PdfValue number = header.next(); number.number(); number = header.next()) {
    const size_t end = in.offset();
    const uint64_t offset = header.next().number().value_or(UINT64_MAX);
    if (offset < end || offset > in.skip_blanks()) return {};
    objects.push_back({0, number.text + " 0", in.next()});
  }
  if (!header.rest().empty() || in.next().kind != PdfValue::Kind::end || stream.value["N"].number() != objects.size())
    return {};
  comments_.append(header.comments).append(in.comments);
  return objects;
}

PdfPart* PdfFile::object(const PdfValue& reference) {
  const auto found = reference.kind == PdfValue::Kind::reference ? objects_.find(reference.text) : objects_.end();
  return found != objects_.end() ? found->second : nullptr;
}

const PdfValue& PdfFile::resolve(const PdfValue& value) {
  const PdfPart* part = object(value);
  return part != nullptr ? part->value : value;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

const PdfValue& PdfFile::trailer(std::string_view key) const {
  const auto found = std::find_if(parts_.rbegin(), parts_.rend(), [&](const PdfPart& part) {
    return (part.id == "trailer" || part.value["Type"].text == "XRef") && part.value[key].kind != PdfValue::Kind::end;
  });
  static const PdfValue none;
  return found != parts_.rend() ? found->value[key] : none;
}

void PdfFile::spend(uint64_t size) {
  if (size > room_)
    throw LimitError("the PDF's streams unpack to over 64 MiB and 200 times its size, so it is not read");
  room_ -= size;
}

std::optional<std::string> PdfFile::inflate(const PdfPart& part) {
  if (!part.stream || !is_among(part.value["Filter"].spelled(), {"/FlateDecode", "[/FlateDecode]"}))
    return std::nullopt;
  const Bytes packed = *part.stream;
  for (uint64_t size = 8 * packed.size() + KiB;; size *= 4) {
    std::string content(std::min(size, room_), '\0');
    size_t used = 0;
    size_t made = 0;
    const auto result = libdeflate_zlib_decompress_ex(inflater(), packed.data(), packed.size(), content.data(),
                                                      content.size(), &used, &made);
    const bool is_whole = result == LIBDEFLATE_SUCCESS;
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE && size < room_) continue;
    spend(is_whole ? made : content.size() + (result == LIBDEFLATE_INSUFFICIENT_SPACE ? 1 : 0));
    if (!is_whole || !trim(packed.substr(used)).empty()) return std::nullopt;
    content.resize(made);
    return content;
  }
}

std::string PdfFile::content_of(const PdfValue& reference) {
  const PdfPart* part = object(reference);
  if (part == nullptr || !part->stream) return "";
  spend(part->stream->size() + KiB);  // Many pages may share it.
  return part->value["Filter"].kind == PdfValue::Kind::end ? std::string(*part->stream) : inflate(*part).value_or("");
}

}  // namespace binsmith::outline
