// What keeps an output from taking the place of something that the user needs. Each check throws, and comes before
// anything is run or written.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace binsmith::cli {

using ReportPaths = std::vector<std::optional<std::string>>;

// Each report must have a name, and not that of another, of an input, or of any program or library. An input of "-" is
// standard input. `binary` is one more output, which may replace a program that is no input.
void check_reports(const ReportPaths& reports, const std::vector<std::string>& inputs,
                   const std::optional<std::string>& binary = {});

// Nor that of a file which `command` names, also within a line for a shell, or has as its standard input.
void check_reports_against(const ReportPaths& reports, const std::vector<std::string>& command);

// Nor that of a file in `folder`, other than an earlier report.
void check_reports_among_sources(const ReportPaths& reports, const std::string& folder);

}  // namespace binsmith::cli
