#include <utility>

#include "jit/x86/instruction.h"

namespace binsmith::jit {
namespace {

// What a node may be replaced by: an operand that it leaves as it is, or else itself.
Ref simplest_form(const Vector<Node>& nodes, Ref ref) {
  const Node& node = nodes[ref];
  if (node.op == Op::constant) return node.immediate == 0 ? 0 : ref;
  if (node.op == Op::add && node.size == 8 && node.a == 0) return node.b;
  if (node.op == Op::shift_left && node.size == 8 && node.b == 0) return node.a;
  if (node.op != Op::bit_and || node.size != 8 || nodes[node.b].op != Op::constant) return ref;
  const Node& masked = nodes[node.a];
  const bool has_size = masked.op == Op::load || (masked.op >= Op::add && masked.op <= Op::rotate_left);
  const uint64_t ones = masked.op == Op::constant ? static_cast<uint64_t>(masked.immediate)
                        : has_size                ? mask_of(masked.size)
                                                  : mask_of(8);
  return (ones & ~static_cast<uint64_t>(nodes[node.b].immediate)) == 0 ? node.a : ref;
}

template <typename Visit>
void each_input(Node& node, const Visit& visit) {
  for (Ref* operand : {&node.a, &node.b, &node.c}) visit(*operand);
}

void fold_displacement(const Vector<Node>& nodes, Node& access) {
  const Node& sum = nodes[access.a];
  if (sum.op != Op::add || sum.size != 8 || nodes[sum.b].op != Op::constant || !fits_32_bits(nodes[sum.b].immediate))
    return;
  access.immediate += nodes[sum.b].immediate;
  access.a = sum.a;
}

}  // namespace

void trim_nodes(Instruction& instruction, bool keeps_flags) {
  Vector<Node>& nodes = instruction.nodes;
  std::array<Ref, most_nodes_in_an_instruction> renamed = {};
  const auto rename = [&](Ref& operand) { operand = renamed[operand]; };
  for (Ref ref = 0; ref < nodes.size(); ++ref) {
    Node& node = nodes[ref];
    each_input(node, rename);
    if (node.op == Op::load || node.op == Op::store) fold_displacement(nodes, node);
    if (node.op == Op::write && std::cmp_equal(node.immediate, flags) && !keeps_flags) node.a = 0;
    renamed[ref] = simplest_form(nodes, ref);
  }
  rename(instruction.destination);

  std::array<bool, most_nodes_in_an_instruction> is_needed = {true};
  is_needed[instruction.destination] = true;
  size_t count = 0;
  for (size_t ref = nodes.size(); ref-- > 0;) {
    is_needed[ref] = is_needed[ref] || (!is_pure(nodes[ref].op) && nodes[ref].op != Op::read);
    if (!is_needed[ref]) continue;
    each_input(nodes[ref], [&](Ref operand) { is_needed[operand] = true; });
    ++count;
  }
  Vector<Node> kept;
  kept.reserve(count);
  for (Ref ref = 0; ref < nodes.size(); ++ref) {
    renamed[ref] = static_cast<Ref>(kept.size());
    if (is_needed[ref]) each_input(kept.emplace_back(nodes[ref]), rename);
  }
  rename(instruction.destination);
  nodes = std::move(kept);
}

}  // namespace binsmith::jit
