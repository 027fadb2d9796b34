// What the commands' reports have in common.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/progress.h"
#include "cli/overwriting.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::cli {

inline constexpr uint64_t most_page_bytes = 40 * MiB;

// Does nothing without a file. If its reader has gone, the other reports and the status still count.
void write_report(std::optional<OutputFile>& file, const std::function<void(report::Sink&)>& render,
                  uint64_t most_bytes = 0);

// To standard output.
void print(std::string_view text);

report::Terminal terminal_for(const OutputFile& file);

}  // namespace binsmith::cli
