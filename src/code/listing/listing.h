// One function as people read it. Addresses are as Program::shown gives them, and no text is escaped yet.
#pragma once

#include <functional>

#include "dwarf/line_finder.h"
#include "listing/names.h"

namespace binsmith::listing {

struct Line {
  Address address = 0;
  std::string text;
  std::optional<dwarf::SourceLine> source;
  std::optional<Address> origin;  // In code that `optimize` moved.
};

struct Block {
  std::string label;
  std::vector<Line> lines;
  std::vector<uint32_t> successors;  // Indexes of blocks.
  bool falls_through = false;        // Into the first successor.
  bool is_entry = false;
  bool is_cold = false;
  bool is_landing_pad = false;
};

struct JumpTable {
  Address jump = 0;
  Address table = 0;
  bool is_bounded = false;
  std::vector<std::string> targets;  // Labels, by index.
};

struct Listing {
  std::string name;
  std::string symbol;
  Address address = 0;
  uint64_t size = 0;
  size_t instructions = 0;
  program::Doubt doubt = program::Doubt::none;
  std::vector<Block> blocks;  // The entry's part first, then the cold parts.
  std::vector<JumpTable> jump_tables;
  std::vector<Line> data;  // Literal pools and tables among the instructions, as directives.
};

using LineFinder = std::function<std::optional<dwarf::SourceLine>(Address)>;

Listing list_function(const Names& names, const program::Function& function, const LineFinder& line_at);

}  // namespace binsmith::listing
