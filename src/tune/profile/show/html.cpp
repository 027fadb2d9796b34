// The page: the hottest functions, each of which opens on its blocks, and the hottest source lines.
#include "report/html.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "dwarf/line_finder.h"
#include "profile/show/heat.h"
#include "profile/show/show.h"
#include "profile/transfers.h"

namespace binsmith::embedded {
extern const std::string_view profile_style;
}

namespace binsmith::profile {
namespace {

// A page gets passed on, and a binary may name any file as its source. So only what looks like one is quoted.
std::string text_at(const dwarf::SourceLine& line) {
  std::error_code ignored;
  const std::string extension = std::filesystem::path(line.path).extension();
  if (!has_word("c h cc cpp cxx hh hpp hxx inc def rs zig d f f90 m mm s S y l", clamped(extension, 1)) ||
      !std::filesystem::is_regular_file(line.path, ignored))
    return {};
  try {
    Budget budget;
    const Blob content = read_file(line.path, budget);
    const std::vector<std::string_view> lines = split_lines(content.bytes());
    return line.line - 1 < lines.size() ? elide_end(trim(lines[line.line - 1]), 120) : "";
  } catch (const Error&) {
    return {};
  }
}

class ProfilePage {
 public:
  ProfilePage(const Profile& profile, listing::Input& input, report::HtmlWriter& html)
      : profile_(profile),
        input_(input),
        names_(*input.names()),
        html_(html),
        heat_(heat_of(profile, names_.program())) {
    input.attempt("its source lines", [&] { lines_.emplace(input.file_with_dwarf()); });
  }

  void write(size_t rows) {
    html_.write(
        "<header class=\"aside\">\n<div class=\"brand\">binsmith profile</div>\n<h1><b>profile</b> {}: {} of {} ran, "
        "{} instructions in {}</h1>\n</header>\n",
        input_.path(), with_commas(heat_.functions.size()), counted(profile_.functions.size(), "function"),
        whole(heat_.total), counted(profile_.runs, "run"));
    if (heat_.total == 0) return;
    keep_hottest(heat_.functions, rows);
    keep_hottest(heat_.blocks, SIZE_MAX);
    write_heading("Functions", "Calls");
    for (const Heat& function : heat_.functions) write_function(function);
    write_lines(rows);
  }

 private:
  std::optional<dwarf::SourceLine> line_at(Address address) {
    std::optional<dwarf::SourceLine> line;
    if (lines_ && !input_.attempt("its source lines", [&] { line = lines_->line_at(address); })) lines_.reset();
    return line && line->line != 0 ? line : std::nullopt;
  }

  static std::string place_of(const dwarf::SourceLine& line) {
    return fmt::format("{}:{}", base_name(line.path), line.line);
  }

  void write_heading(std::string_view title, std::string_view count) {
    html_.write(
        R"(<h2>{}</h2><div class="hot faint"><span>Share</span><span>Instructions</span><span>{}</span><span></span></div>)",
        title, count);
  }

  void write_cells(const Heat& heat, std::string_view label, std::string_view more) {
    const std::string share = fmt::format("{:.1f}%", 100 * heat.instructions / heat_.total);
    html_.write(
        R"(<span class="share" style="--share:{}">{}</span><span>{}</span><span>{}</span><span title="{}"><code>{}</code> <i>{}</i></span>)",
        share, share, whole(heat.instructions), with_commas(heat.count), label, elide_end(label, 100), more);
  }

  void write_function(const Heat& function) {
    constexpr size_t most_blocks = 10;
    const std::optional<dwarf::SourceLine> start = line_at(function.address);
    html_.write(R"(<details><summary class="hot">)");
    write_cells(function, names_.name_of(*function.function), start ? place_of(*start) : "");
    html_.write("</summary>\n");
    size_t written = 0;
    for (const Heat& block : heat_.blocks) {
      if (block.function != function.function) continue;
      const std::optional<dwarf::SourceLine> line = line_at(block.address);
      html_.write(R"(<div class="hot">)");
      write_cells(block, fmt::format("{:#x}", block.address),
                  line ? fmt::format("{}  {}", place_of(*line), text_at(*line)) : "");
      html_.write("</div>\n");
      if (++written == most_blocks) break;
    }
    html_.write("</details>\n");
  }

  // A line may be inlined into many functions, so all that ran are added up.
  void write_lines(size_t rows) {
    std::map<std::pair<std::string, uint32_t>, Heat> by_line;
    for (const Function& counts : profile_.functions) {
      const program::Function* function =
          counts.blocks.empty() || !line_at(counts.address) ? nullptr : names_.program().function_at(counts.address);
      if (function == nullptr) continue;
      for (const isa::Instruction& instruction : names_.program().body_of(*function).instructions) {
        const uint64_t count = count_at(counts, instruction.address);
        const std::optional<dwarf::SourceLine> line = count > 0 ? line_at(instruction.address) : std::nullopt;
        if (!line) continue;
        Heat& heat = by_line[{line->path, line->line}];
        heat = {heat.instructions + static_cast<double>(count), std::max(heat.count, count), instruction.address};
      }
    }
    if (by_line.empty())
      return html_.write(
          "<p class=\"faint\">It has no source lines. Build it with -g, or install its debug file.</p>\n");
    std::vector<Heat> hottest;
    hottest.reserve(by_line.size());
    for (const auto& [line, heat] : by_line) hottest.push_back(heat);
    keep_hottest(hottest, rows);
    write_heading("Source lines", "Times");
    for (const Heat& heat : hottest) {
      const dwarf::SourceLine line = line_at(heat.address).value_or(dwarf::SourceLine());
      html_.write(R"(<div class="hot">)");
      write_cells(heat, place_of(line), text_at(line));
      html_.write("</div>\n");
    }
  }

  const Profile& profile_;
  listing::Input& input_;
  const listing::Names& names_;
  report::HtmlWriter& html_;
  ProgramHeat heat_;
  std::optional<dwarf::LineFinder> lines_;
};

}  // namespace

void render_html(const Profile& profile, listing::Input& input, size_t rows, report::Sink& out) {
  report::HtmlWriter html(out, fmt::format("profile: {}", base_name(input.path())), {embedded::profile_style});
  ProfilePage(profile, input, html).write(rows);
  html.add_script();
  html.finish();
}

}  // namespace binsmith::profile
