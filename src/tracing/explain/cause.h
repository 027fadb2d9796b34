// Why a run failed, as plain data.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

// One piece of evidence, or advice.
struct Exhibit {
  std::string title;
  std::vector<std::string> lines;
};

struct Cause {
  enum class Kind : uint8_t { signal, failed_call, exit, limit, blocked };

  Kind kind = Kind::exit;
  ProcessId process = no_process;
  Tid thread = 0;
  std::vector<Tid> other_sides;  // Of a deadlock.
  std::string program;
  std::string summary;
  bool is_guess = false;
  bool is_at_work = false;  // The end of a chain of waits is a process that runs.
  std::vector<Exhibit> evidence;

  void add(std::string title, std::vector<std::string> lines) {
    if (!lines.empty()) evidence.push_back({std::move(title), std::move(lines)});
  }
  void extend(std::string_view clause) { summary.insert(summary.size() - 1, clause); }  // Before its full stop.
  void guess(std::string reason) {
    is_guess = true;
    add("A guess", {std::move(reason)});
  }
  void advise(std::string advice) { add("Try", {std::move(advice)}); }
};

}  // namespace binsmith::explain
