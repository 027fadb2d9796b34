// What a tracee's descriptors are open on.
#pragma once

#include <optional>
#include <string>

#include "trace/event.h"

namespace binsmith::trace {

class Decoder;

// As /proc gives it: a path, or such as "pipe:[12]". Empty if it is not open. AT_FDCWD gives the working folder.
std::string target_of(Tid thread, int descriptor);

// Takes off the " (deleted)" with which /proc marks a file that has no name any more. False if there was none.
bool strip_deleted(std::string& target);

// Empty unless it is a netlink socket, and -1 if that has no address yet.
std::optional<int> netlink_protocol(Tid thread, int descriptor);

// What -y and -yy add to a descriptor: "</dev/null<char 1:3>>", "<TCP:[127.0.0.1:80]>".
void write_target(Decoder& out, int descriptor);

}  // namespace binsmith::trace
