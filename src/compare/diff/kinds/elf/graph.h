// A program without its addresses.
//
// When one function grows, every later address shifts. Blanking addresses hides that, but hides a changed call too. So
// we cut everything that is loaded into nodes, clear each address in their bytes, and keep it as an edge to the node
// that it points at. Two programs are the same if their nodes pair up with equal bytes and corresponding edges.
#pragma once

#include "base/text.h"
#include "diff/kinds/elf/links.h"
#include "program/address_index.h"

namespace binsmith::diff {

using NodeId = uint32_t;
inline constexpr NodeId no_node = UINT32_MAX;

// The import that stands for every address in no section. Its edges have that address as their offset.
inline constexpr std::string_view outside_the_sections = "(outside the sections)";

struct Edge {
  uint64_t offset = 0;  // Into the target, or its addend.
  NodeId target = no_node;
  uint32_t at = 0;
  uint16_t relocation = 0;
  Link::Kind kind = Link::Kind::pointer;
  uint8_t access_size = 0;
  bool has_length = false;  // The length of its target stood behind it, and is cleared too.
};

struct Node {
  enum class Kind : uint8_t {
    function,
    cold_part,
    jump_table,
    frame,  // An FDE.
    exception_table,
    stub,
    slot,      // A word of the GOT.
    data,      // It has a name, can be written, or holds pointers.
    constant,  // None of those. Linkers merge constants, so they are compared by content wherever they are used.
    table,     // Part of a section that is compared elsewhere.
    import,    // Only a name.
  };

  Address address = 0;
  uint64_t size = 0;
  Bytes bytes;  // With addresses cleared. Without the zeros at its end, unless a symbol gives its size.
  std::string_view name;
  std::span<const Edge> edges;
  const program::Region* region = nullptr;
  const program::Function* function = nullptr;  // That it is, or belongs to.
  uint64_t shape = 0;                           // A hash of its bytes and of where its edges are.
  Kind kind = Kind::data;
  bool has_exact_size = false;
  bool is_local = true;

  bool is_code() const { return kind <= Kind::jump_table; }
  bool is_attached() const { return kind > Kind::function && kind <= Kind::exception_table; }
  // A number after a local's name, as in __func__.3, is not the same from build to build.
  bool is_numbered() const { return kind == Kind::data && is_local && contains(name, ".") && is_digit(name.back()); }
  bool is_writable() const { return region != nullptr && (region->section->flags & SHF_WRITE) != 0; }
};

inline std::string_view section_of(const Node& node) { return node.region->section->name; }

class Graph {
 public:
  Graph(std::unique_ptr<const program::Program> program, ThreadLocals thread_locals, const Budget& clock);

  const program::Program& program() const { return *program_; }

  // Empty unless the other file has them in another order.
  const ThreadLocals& thread_locals() const { return thread_locals_; }

  // Those with an address come first, in its order.
  std::span<const Node> nodes() const { return nodes_; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }

  // The node that holds the address, or that ends at it or in the padding before it. no_node if there is none.
  NodeId node_at(Address address) const;

  // The function that a node is, or is a part of. no_node if there is none.
  NodeId function_of(NodeId id) const {
    return nodes_[id].function != nullptr ? node_at(nodes_[id].function->address()) : no_node;
  }

  // A node's edges, with those of a function's cold parts.
  std::vector<const Edge*> all_edges(NodeId id) const;

  // The text in read-only data whose address an edge takes. Empty if it leads to anything else.
  Bytes string_behind(const Edge& edge) const;

  // The words that hold the length of a string or table, and are cleared.
  std::span<const program::Extent> lengths() const { return lengths_; }

  // Places that hold an address but lie in no node.
  size_t stray_links() const { return stray_links_; }

 private:
  friend class GraphBuilder;

  std::unique_ptr<const program::Program> program_;
  ThreadLocals thread_locals_;
  std::vector<std::string> cleared_;
  std::vector<Node> nodes_;
  program::AddressIndex starts_;
  std::vector<Edge> edges_;
  std::vector<program::Extent> lengths_;
  size_t stray_links_ = 0;
};

}  // namespace binsmith::diff
