#include "cuda/ptx.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace binsmith::cuda {
namespace {

size_t line_end(Bytes text, size_t at) { return std::min(text.find('\n', at), text.size() - 1) + 1; }

// ".visible .entry NAME(" or ".func (.param .b32 result) NAME("
std::optional<PtxFunction> read_heading(Bytes line) {
  line = trim(line);
  for (const Bytes linkage : {".visible", ".weak"}) {
    if (line.starts_with(linkage)) line = trim(line.substr(linkage.size()));
  }
  const bool is_kernel = line.starts_with(".entry");
  if (!is_kernel && !line.starts_with(".func")) return {};
  line = trim(line.substr(is_kernel ? 6 : 5));
  if (line.starts_with('(')) line = trim(cut(line, ')').second);
  const Bytes name = line.substr(0, line.find_first_of(" \t({;"));
  if (name.empty()) return {};
  return PtxFunction{name, is_kernel};
}

size_t closing_brace(Bytes text, size_t opening) {
  size_t depth = 0;
  size_t next_opening = opening;
  for (size_t at = text.find('}', opening); at != Bytes::npos; at = text.find('}', at + 1)) {
    for (; next_opening < at; next_opening = text.find('{', next_opening + 1)) ++depth;
    if (--depth == 0) return at;
  }
  return text.size();
}

}  // namespace

Bytes ptx_text(Bytes payload) { return payload.substr(0, payload.find_last_not_of('\0') + 1); }

std::vector<PtxFunction> ptx_functions(Bytes text) {
  std::vector<PtxFunction> functions;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = line_end(text, start);
    std::optional<PtxFunction> function = read_heading(text.substr(start, end - start));
    if (!function) continue;
    const auto* mark = std::ranges::find_if(text.substr(start), [](char c) { return c == '{' || c == ';'; });
    if (mark == text.end()) break;
    const auto body = static_cast<size_t>(mark - text.begin());
    const bool is_definition = text[body] == '{';
    end = line_end(text, is_definition ? closing_brace(text, body) : body);
    function->text = text.substr(start, end - start);
    if (is_definition) functions.push_back(*function);
  }
  return functions;
}

}  // namespace binsmith::cuda
