#include "diff/kinds/elf/function_listing.h"

#include <array>

#include "base/digest.h"
#include "listing/instruction_text.h"

namespace binsmith::diff {

FunctionListing::FunctionListing(const ProgramPair& programs, Side side, NodeId id)
    : programs_(programs), side_(side), id_(id) {
  if (id == no_node) return;
  decode();
  lines_.reserve(body_.instructions.size() + function().parts.size());
  for (const program::Extent& extent : function().parts) {
    if (&extent != function().parts.data()) add_text("cold:", "cold:");
    add_instructions(extent);
  }
  for (const program::Extent& data : body_.data) {
    const Node& part = graph()[graph().node_at(data.begin)];
    const std::string text = "data " + spell_bytes(clamped(part.bytes, data.begin - part.address, data.size()));
    add_text(text, text);
  }
  for (const program::JumpTable& table : body_.jump_tables) {
    for (size_t index = 0; index < table.targets.size(); ++index)
      add_text(fmt::format("case {}: {}", index, place(table.targets[index])), "case");
  }
}

// Following control flow costs more than a linear pass, and most functions have no need of it.
void FunctionListing::decode() {
  const program::Program& program = graph().program();
  if (!function().operands) {
    body_ = program.body_of(function());
    return;
  }
  std::vector<program::Extent> parts = function().parts;
  std::ranges::sort(parts, {}, &program::Extent::begin);
  body_.instructions.reserve(function().size() / 4);
  for (const program::Extent& part : parts) {
    for (Bytes code = program.image().bytes_from(part.begin).substr(0, part.size()); !code.empty();) {
      const std::optional<isa::Instruction> next = program.isa().decode(code, part.end - code.size());
      if (!next) break;
      body_.instructions.push_back(*next);
      code.remove_prefix(next->size);
      if (!next->falls_through()) code.remove_prefix(program.isa().padding_size(code));
    }
  }
}

void FunctionListing::add_instructions(const program::Extent& extent) {
  const Node& part = graph()[graph().node_at(extent.begin)];
  auto edge = part.edges.begin();
  for (auto at = std::ranges::lower_bound(body_.instructions, extent.begin, {}, &isa::Instruction::address);
       at != body_.instructions.end() && at->address < extent.end; ++at) {
    Line& line = lines_.emplace_back(&*at);
    while (edge != part.edges.end() && part.address + edge->at < at->address) ++edge;
    line.is_inner_jump = at->use == isa::Use::control && at->flow != isa::Flow::call && function().contains(at->target);
    if (!line.is_inner_jump && edge != part.edges.end() && part.address + edge->at < at->end()) line.edge = &*edge;

    std::array<char, 16> bytes{};
    const size_t size = clamped(part.bytes, at->address - part.address, at->size).copy(bytes.data(), bytes.size());
    if (line.is_inner_jump && size == at->size) graph().program().isa().clear_target(*at, bytes.data());
    line.key = fast_hash({bytes.data(), size}) + (line.edge != nullptr ? programs_.target_key(side_, *line.edge) : 0);
  }
}

void FunctionListing::add_text(std::string text, std::string_view key) {
  lines_.push_back({.key = fast_hash(key), .text = static_cast<uint32_t>(texts_.size())});
  texts_.push_back(std::move(text));
}

std::string FunctionListing::place(Address address) const {
  const std::vector<program::Extent>& parts = function().parts;
  const auto part =
      std::ranges::find_if(parts, [&](const program::Extent& extent) { return extent.contains(address); });
  if (part == parts.end()) return "end";
  return fmt::format("{}+{:#x}", part == parts.begin() ? "." : "cold", address - part->begin);
}

uint64_t FunctionListing::exact_key(const Line& line) const {
  if (line.instruction == nullptr) return fast_hash(texts_[line.text]);
  return line.key + (line.is_inner_jump ? fast_hash(place(line.instruction->target)) : 0);
}

std::optional<size_t> FunctionListing::line_at(Address address) const {
  const auto target = std::ranges::lower_bound(body_.instructions, address, {}, &isa::Instruction::address);
  if (target == body_.instructions.end() || target->address != address) return std::nullopt;
  size_t first_line = 0;
  for (const program::Extent& part : function().parts) {
    const auto begin = std::ranges::lower_bound(body_.instructions, part.begin, {}, &isa::Instruction::address);
    const auto end = std::ranges::lower_bound(body_.instructions, part.end, {}, &isa::Instruction::address);
    if (part.contains(address)) return first_line + static_cast<size_t>(target - begin);
    first_line += static_cast<size_t>(end - begin) + 1;
  }
  return std::nullopt;
}

void FunctionListing::append_text(const Line& line, std::string& out) const {
  if (line.instruction == nullptr) {
    out += texts_[line.text];
    return;
  }
  const std::string target = line.is_inner_jump                        ? place(line.instruction->target)
                             : line.edge != nullptr                    ? programs_.label(side_, *line.edge)
                             : line.instruction->use == isa::Use::page ? "page"
                                                                       : "";
  // An address that is only an immediate has no operand of its own to stand in.
  const bool has_operand = line.instruction->use != isa::Use::none;
  out += listing::instruction_text(graph().program().isa(), *line.instruction, has_operand ? target : "");
  if (!has_operand && !target.empty()) out += "  # " + target;
}

}  // namespace binsmith::diff
