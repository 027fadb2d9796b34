// The exhibits that most causes share.
#pragma once

#include "explain/cause.h"
#include "explain/record/history.h"

namespace binsmith::explain {

// `thread` is given if it is one of several.
void add_backtrace(std::span<const trace::Frame> frames, Cause& cause, std::optional<Tid> thread = {});

void add_inputs(const History& history, Cause& cause);
void add_search(const Failure& failure, Cause& cause);
void add_last_words(const Process& process, Cause& cause);
void add_command(const History& history, Cause& cause);

// The innermost function that is the program's own, or else the innermost that has a name.
std::string place_of(std::span<const trace::Frame> frames);

bool names_own_function(std::span<const trace::Frame> frames);

// The limit's soft value, if the process is known to have one.
std::optional<int64_t> soft_limit(const Process& process, std::string_view resource);

std::string shell_quoted(std::string_view word);

}  // namespace binsmith::explain
