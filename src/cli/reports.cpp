#include "cli/reports.h"

namespace binsmith::cli {

void write_report(std::optional<OutputFile>& file, const std::function<void(report::Sink&)>& render,
                  uint64_t most_bytes) {
  if (!file) return;
  try {
    report::Sink out(*file, most_bytes);
    render(out);
    file->commit();
  } catch (const ClosedPipe&) {  // NOLINT(bugprone-empty-catch)
  }
}

void print(std::string_view text) {
  OutputFile out("-");
  out.write(text);
  out.commit();
}

report::Terminal terminal_for(const OutputFile& file) {
  return file.is_terminal() ? report::Terminal{report::colour_is_welcome(), report::terminal_width()}
                            : report::Terminal();
}

}  // namespace binsmith::cli
