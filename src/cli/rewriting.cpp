#include "cli/rewriting.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "cli/reports.h"
#include "cli/values.h"
#include "elf/address_map.h"

namespace binsmith::cli {

std::vector<Option> Rewriting::options(std::vector<Option> own) {
  using Text = const std::string&;
  std::vector<Option> all = {
      {"FILE", "", "", "An executable or shared library for x86-64 or AArch64, stripped or not",
       [this](Text path) { input = path; }},
      {"-o,--output", "FILE", "Files", "The new file",
       [this](Text path) {
         // -optimize-all would otherwise name a file "ptimize-all".
         if (!output.empty()) throw Error("the new file is named twice: {} and {}", output, path);
         output = path;
       }},
      {"--json", "FILE", "Files", "The report as JSON. FILE may be - for standard output",
       [this](Text path) { json = path; }},
      debug_dir_option("Files", debug_roots),
  };
  all.insert(all.end(), own.begin(), own.end());
  all.insert(all.end(), {
                            {"--only", "PATTERN", "Functions",
                             "Only these: a name with * and ?, 0xADDRESS or 0xFIRST-0xLAST. May be repeated",
                             [this](Text pattern) { choice.only.push_back(pattern); }},
                            {"--skip", "PATTERN", "Functions", "Not these",
                             [this](Text pattern) { choice.skip.push_back(pattern); }},
                            jobs_option("Functions", threads),
                        });
  return all;
}

void Rewriting::check(std::vector<std::optional<std::string>> reports, std::vector<std::string> inputs) const {
  if (output.empty() || output == "-") throw Error("name the new file with -o");
  reports.push_back(json);
  inputs.push_back(input);
  check_reports(reports, inputs, output);
}

void Rewriting::open_output(std::optional<OutputFile>& file) const {
  struct stat status{};
  const unsigned mode = stat(input.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_mode & 0777 : 0755;
  file.emplace(output, mode | S_IWUSR);
}

void Rewriting::open_input(std::optional<rewrite::Original>& original) const {
  std::vector<std::string> roots = debug_roots;
  roots.emplace_back("/usr/lib/debug");
  original.emplace(input, roots);
}

std::string Rewriting::debug_path() const {
  std::error_code ignored;
  if (std::filesystem::exists(output, ignored) && !std::filesystem::is_regular_file(output, ignored)) return {};
  std::string path = output + ".debug";
  const auto is_ours = [&] {
    Budget budget;
    try {
      return std::filesystem::is_regular_file(path, ignored) &&
             elf::File(read_file(path, budget).bytes()).find(elf::new_code_section) != nullptr;
    } catch (const Error&) {
      return false;
    }
  };
  while (std::filesystem::exists(path, ignored) && !is_ours()) path.insert(path.rfind('.'), ".new");
  return path;
}

void Rewriting::commit(OutputFile& file, rewrite::Outcome& outcome) const {
  if (!outcome.debug_file.empty()) {
    OutputFile companion(outcome.debug_path = debug_path());
    companion.write(std::exchange(outcome.debug_file, {}));
    companion.commit();
  }
  file.commit();
}

}  // namespace binsmith::cli
