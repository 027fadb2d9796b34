// How a call's arguments are written.
#pragma once

#include <cstddef>
#include <cstdint>

#include "trace/calls/name_set.h"

namespace binsmith::trace {

struct Style {
  // -x has a whole string in hexadecimal if any of it is unprintable, and -xx has every string so. The last is for
  // --strings-in-hex=non-ascii-chars: "\x01" in place of "\1".
  enum class Hex : uint8_t { never, unprintable, always, unprintable_characters };
  enum class Targets : uint8_t { none, paths, details };        // -y, -yy
  enum class Notation : uint8_t { abbreviated, raw, verbose };  // -X: "SEEK_END", "0x2" or "0x2 /* SEEK_END */"

  // What Targets::details shows. -e decode-fds=
  struct Details {
    bool paths = true, sockets = true, devices = true, pidfds = true, eventfds = true, signalfds = true;
  };

  size_t string_limit = 32;  // -s. It also bounds arrays, and never paths.
  Hex hex = Hex::never;
  Targets targets = Targets::none;
  Details details;
  Notation notation = Notation::abbreviated;
  NameSet raw_calls;                       // -e raw=: all is written as numbers.
  NameSet unabbreviated_calls;             // -v, or those not in -e abbrev=
  NameSet decoded_calls = NameSet::all();  // -e verbose=: the structures of the others are shown as addresses.
  bool names_processes = false;            // -Y: "123<make>"
  bool translates_pids = false;            // --decode-pids=pidns
};

}  // namespace binsmith::trace
