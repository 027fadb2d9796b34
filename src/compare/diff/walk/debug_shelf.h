// Finds the debug files of the programs that are compared.
//
// One may lie anywhere in a container around its program, in a debug package beside one of those, or wherever
// --debug-dir says. Each container that the walk enters adds a shelf, which is indexed only if a program asks.
#pragma once

#include <mutex>

#include "diff/packages/package.h"
#include "diff/scope.h"
#include "symbols/debug_file.h"

namespace binsmith::diff {

// Threads share one. Nothing here throws for a debug file or package that cannot be read: it is then not found.
class DebugShelf {
 public:
  // The outermost, for what lies on disk.
  explicit DebugShelf(Job& job) : job_(job) {}

  DebugShelf(const Scope& outer, Both<const archive::Container*> containers);

  // The file that was stripped from a program, which is named `name`.
  std::optional<symbols::DebugFile> debug_file_of(Side side, const elf::File& program, std::string_view name) const;

  // The one into which dwz moved what `file` shares with others.
  std::optional<symbols::DebugFile> shared_file_of(Side side, const elf::File& file) const;

 private:
  // A container that may hold debug files.
  struct Store {
    std::unique_ptr<archive::Container> folder;
    std::unique_ptr<Item> item;
    Package package;
    const archive::Container* files = nullptr;
    std::vector<const archive::Member*> by_base_name;
  };
  using Test = std::function<bool(const elf::File&)>;

  const std::vector<Store>& stores(Side side) const;
  void add_stores(Side side, std::vector<Store>& stores) const;
  Store open_package(Side side, Blob content) const;
  std::vector<Blob> files_named(Side side, std::string_view name) const;
  std::optional<symbols::DebugFile> find(Side side, std::span<const std::string> names, const Test& is_wanted) const;

  Job& job_;
  const DebugShelf* outer_ = nullptr;
  Both<const archive::Container*> containers_{};
  Both<const archive::Member*> holders_{};  // Null for the inputs themselves.
  mutable std::mutex mutex_;
  mutable Both<std::optional<std::vector<Store>>> stores_;
};

}  // namespace binsmith::diff
