// One function as lines, with each address as the thing that it points at.
#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

class FunctionListing {
 public:
  struct Line {
    const isa::Instruction* instruction = nullptr;  // Null for a line that is only text.
    const Edge* edge = nullptr;
    uint64_t key = 0;  // A hash of all that it says but where an inner jump leads, which shifts with every insertion.
    uint32_t text = 0;
    bool is_inner_jump = false;
  };

  // Without lines for no_node.
  FunctionListing(const ProgramPair& programs, Side side, NodeId id);
  FunctionListing(const FunctionListing&) = delete;
  FunctionListing& operator=(const FunctionListing&) = delete;

  const Graph& graph() const { return programs_.graph(side_); }
  std::span<const Line> lines() const { return lines_; }

  // With where an inner jump leads.
  uint64_t exact_key(const Line& line) const;

  // The line that an inner jump leads to; empty if there is none.
  std::optional<size_t> line_at(Address address) const;

  void append_text(const Line& line, std::string& out) const;

 private:
  const program::Function& function() const { return *graph()[id_].function; }
  void decode();
  void add_instructions(const program::Extent& extent);
  void add_text(std::string text, std::string_view key);
  std::string place(Address address) const;

  const ProgramPair& programs_;
  Side side_;
  NodeId id_;
  program::Body body_;
  std::vector<Line> lines_;
  std::vector<std::string> texts_;
};

}  // namespace binsmith::diff
