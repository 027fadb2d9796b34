// What one function of the start-up code does with pointers.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

struct Leavings {
  // A pointer that is seen to go to another function, or to be kept in memory or returned by this one.
  struct Gift {
    Vertex pointer = 0;
    const Routine* keeper = nullptr;
    std::vector<Vertex> variables;  // Whose addresses go with it.
  };

  std::vector<std::pair<Vertex, Vertex>> stores;  // A variable, and what is put in it.
  std::vector<Vertex> loose_pointers;             // All others that it holds.
  std::vector<Gift> gifts;

  std::vector<Vertex> touched;  // The variables that it uses,
  std::vector<Vertex> written;  // and those that it may leave a pointer in, or behind.

  std::vector<Vertex> kept;    // What it gives the C library for later, such as a signal's handler.
  bool keeps_unknown = false;  // It gives it something that was passed in, loaded or made.

  std::vector<Vertex> handed;          // What it passes to the entry, by itself or within an object,
  std::vector<const Routine*> makers;  // and the functions that make or fill such objects.
};

Leavings find_leavings(const Graph& graph, const Routine& routine, const Routine& entry, bool with_signal_handlers);

// It is a function of the C library that sends a signal, waits for one or lets one in.
bool brings_signals(const Routine& routine);

}  // namespace binsmith::reach
