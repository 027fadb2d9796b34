#pragma once

#include <atomic>
#include <span>

#include "diff/both.h"
#include "diff/fixes.h"
#include "diff/options.h"

namespace binsmith::archive {
class Container;
struct Member;
}  // namespace binsmith::archive

namespace binsmith::diff {

class DebugShelf;
struct Package;

// What a whole comparison shares, between threads too.
struct Job {
  Job(const Options& chosen, Both<std::string> paths)
      : options(chosen), inputs(std::move(paths)), budgets{Budget(chosen.limits), Budget(chosen.limits)} {}

  const Options& options;
  Both<std::string> inputs;
  Both<Budget> budgets;
  std::atomic<uint64_t> members_found = 0;
  std::atomic<uint64_t> members_done = 0;
};

// What the containers around a pair of files know about it. It is copied and adjusted on the way down.
struct Scope {
  Job* job = nullptr;
  unsigned depth = 0;

  // Folders in which the package's own records say that it was built, the longest first.
  std::span<const Both<std::string>> build_paths;

  // The nearest package around this pair.
  const Both<Package>* package = nullptr;

  // Where the debug files of programs may lie. Null if nowhere.
  const DebugShelf* debug_shelf = nullptr;

  // The members that hold this pair, and their containers. Null for the inputs themselves.
  Both<const archive::Container*> containers{};
  Both<const archive::Member*> members{};

  // The tool that packed it, if it is a part of a package and not one of the files that the package installs.
  Producer packer = Producer::unknown;

  // Its name says how it is compressed, so its readers cope if that changes.
  bool may_repack = false;

  // It is one of the tarballs that a .deb or .conda consists of.
  bool is_package_part = false;

  // It is a layer of an image.
  bool is_layer = false;

  // One side stops short, so only the members that are whole in it can be compared.
  bool is_cut = false;

  // An install script or a list of dependencies, in which no change is incidental.
  bool is_literal = false;

  // A record of the build, in which any change has the same cause. There is no need to guess at one.
  bool is_record = false;

  const Options& options() const { return job->options; }
  Budget& budget(Side side) const { return job->budgets[side]; }
  const Budget& clock() const { return job->budgets.a; }
};

}  // namespace binsmith::diff
