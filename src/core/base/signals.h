// Changes what signals do to us, in a way that the programs we start do not inherit.
#pragma once

#include <csignal>

namespace binsmith {

void ignore_signal(int number);
void default_signal(int number);

// Also unblocks it. It interrupts system calls. Returns whether it was ignored when we started.
bool catch_signal(int number, void (*handler)(int, siginfo_t*, void*));

// In a child, before execve: puts back what we were started with.
void restore_signals();

// Ends as a child with this wait status did. A fatal signal is raised again, without a core dump of ours.
[[noreturn]] void end_like(int wait_status);

}  // namespace binsmith
