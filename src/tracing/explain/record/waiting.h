// What a call that took long was waiting for.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

// Each is for a call's return, before that is recorded. The first gives no time, and is empty for a call that only
// works, or that waits for a thread or a child.
std::optional<Delay> wait_in(const trace::Event& event, const Process& process, bool is_main_thread);
bool sleeps_in(const trace::Event& event);

// Null unless it takes a lock.
const trace::action::Lock* locking_in(const trace::Event& event);

// A shell has children sleep and look for it. `child` has just ended.
void note_step_of_loop(const Process& child, Process& parent, Order order);

}  // namespace binsmith::explain
