// strace's options, which are those of `binsmith trace`.
#pragma once

#include "cli/command.h"
#include "trace/session.h"

namespace binsmith::cli {

// What is not yet part of the session, as it depends on other options.
struct TraceSettings {
  enum class Capture : uint8_t { automatic, ptrace, recorder };

  trace::Session session;
  Capture capture = Capture::automatic;
  trace::Counts::Form counts_form;
  std::optional<trace::NameSet> silenced;
  std::optional<int> interruptibility;
  size_t most_frames = 256;

  // How often each of these letters was given.
  int follows = 0;
  int daemonizes = 0;
  int quiet = 0;
  int hex = 0;
  int targets = 0;
  int clock = 0;
  int stacks = 0;

  bool separates_output = false;
  bool always_shows_ids = false;
  bool counts = false;
  bool counts_alone = false;
  bool asks_for_version = false;
};

std::vector<Option> trace_options(TraceSettings& settings);

}  // namespace binsmith::cli
