#include "symbols/declarations.h"

#include <algorithm>

#include "base/error.h"
#include "dwarf/locations.h"
#include "symbols/source/names.h"

namespace binsmith::symbols {
namespace {

using dwarf::At;
using dwarf::Entry;
using dwarf::Tag;

// DW_OP_*
enum Opcode : uint8_t {
  op_addr = 0x03,
  op_plus_uconst = 0x23,
  op_reg0 = 0x50,
  op_breg0 = 0x70,
  op_fbreg = 0x91,
  op_call_frame_cfa = 0x9c,
  op_stack_value = 0x9f,
  op_addrx = 0xa1,
};

std::string_view own_name(const Entry& entry) { return holder_of(entry, At::name).text(At::name); }

// Only the simple places, which is nearly all of them.
bool read_place(Bytes expression, Bytes frame_base, Variable& variable) {
  if (expression.empty()) return false;
  Reader in(expression, "a location");
  const uint8_t opcode = in.u8();
  if (opcode == op_call_frame_cfa || (opcode >= op_reg0 && opcode < op_breg0)) {
    variable.base = opcode == op_call_frame_cfa ? Variable::frame : opcode - op_reg0;
    return in.at_end();
  }
  if (opcode >= op_breg0 && opcode < op_breg0 + 32) {
    variable.base = opcode - op_breg0;
  } else if (opcode != op_fbreg || !read_place(frame_base, {}, variable)) {
    return false;
  }
  variable.offset = read_signed_leb128(in);
  if (in.rest().starts_with(static_cast<char>(op_plus_uconst))) {
    in.u8();
    variable.offset = static_cast<int64_t>(static_cast<uint64_t>(variable.offset) + read_leb128(in));
  }
  variable.is_in_memory = in.at_end();
  return in.at_end() || (in.u8() == op_stack_value && in.at_end());
}

std::optional<uint64_t> fixed_address_of(const Entry& variable) {
  const std::optional<dwarf::Value> location = variable.find(At::location);
  if (!location || location->bytes.empty()) return {};
  Reader in(location->bytes, "a location");
  const uint8_t opcode = in.u8();
  if (opcode != op_addr && opcode != op_addrx) return {};
  const dwarf::Unit& unit = variable.unit();
  const uint64_t address =
      unit.address_of(read_value(in, opcode == op_addr ? dwarf::addr : dwarf::addrx, unit.encoding));
  return in.at_end() ? std::optional(address) : std::nullopt;
}

dwarf::Range hull_of(const Entry& scope, dwarf::Range around) {
  const std::vector<dwarf::Range> ranges = ranges_of(scope);
  if (ranges.empty()) return around;
  return {std::ranges::min(ranges, {}, &dwarf::Range::start).start,
          std::ranges::max(ranges, {}, &dwarf::Range::end).end};
}

}  // namespace

Declarations::Declarations(const elf::File& file, const std::string& path, std::span<const std::string> debug_roots) {
  if (!has_debug_information(file)) return;
  try {
    std::vector<std::string> problems;
    shared_file_ = find_shared_debug_file(file, path, debug_roots);
    if (shared_file_)
      shared_ = std::make_unique<dwarf::DebugInfo>(dwarf::read_sections(shared_file_->file), nullptr, problems);
    info_ = std::make_unique<dwarf::DebugInfo>(dwarf::read_sections(file), shared_.get(), problems);
    old_locations_ = dwarf::read_debug_section(file, "loc");
    locations_ = dwarf::read_debug_section(file, "loclists");
    for (const dwarf::Unit& unit : info_->units()) index(unit);
  } catch (const FormatError&) {
    functions_.clear();
  }
}

void Declarations::index(const dwarf::Unit& unit) {
  unit.walk([&](const Entry& entry, size_t /*depth*/) {
    if (entry.tag() == Tag::subprogram) {
      for (const dwarf::Range& range : ranges_of(entry)) functions_.emplace(range.start, entry);
    } else if (const std::optional<uint64_t> address =
                   entry.tag() == Tag::variable ? fixed_address_of(entry) : std::nullopt) {
      globals_.emplace(*address, entry);
    }
  });
}

void Declarations::add_variables(const Entry& scope, dwarf::Range code, Bytes frame_base, int depth,
                                 std::vector<Variable>& out) const {
  constexpr int deepest_scope = 64;
  for (const Entry& child : scope.children()) {
    if ((child.tag() == Tag::lexical_block || child.tag() == Tag::inlined_subroutine) && depth < deepest_scope)
      add_variables(child, hull_of(child, code), frame_base, depth + 1, out);
    const std::optional<dwarf::Value> location = child.find(At::location);
    if (!location || (child.tag() != Tag::variable && child.tag() != Tag::formal_parameter)) continue;
    const bool is_list = location->form == dwarf::sec_offset || location->form == dwarf::loclistx;
    const Bytes lists = (child.unit().encoding.version < 5 ? old_locations_ : locations_).bytes();
    const Variable declared{own_name(child), Type::of(child)};
    for (const auto& [range, expression] : is_list ? read_locations(child.unit(), *location, lists)
                                                   : std::vector<dwarf::Location>{{code, location->bytes}}) {
      Variable variable = declared;
      variable.code = range;
      if (!variable.name.empty() && read_place(expression, frame_base, variable)) out.push_back(variable);
    }
  }
}

std::vector<Variable> Declarations::variables_of(uint64_t function) const {
  const auto found = functions_.find(function);
  if (found == functions_.end()) return {};
  try {
    std::vector<Variable> variables;
    const Entry& entry = found->second;
    add_variables(entry, hull_of(entry, {}), entry.find(At::frame_base).value_or(dwarf::Value()).bytes, 0, variables);
    return variables;
  } catch (const FormatError&) {
    return {};
  }
}

std::optional<Signature> Declarations::signature_of(uint64_t function) const {
  const auto found = functions_.find(function);
  if (found == functions_.end()) return {};
  try {
    const Entry definition = definition_of(found->second);
    Signature signature{Type::of(definition)};
    for (const Entry& child : definition.children()) {
      if (child.tag() == Tag::formal_parameter) signature.parameters.emplace_back(own_name(child), Type::of(child));
      signature.is_variadic |= child.tag() == Tag::unspecified_parameters;
    }
    return signature;
  } catch (const FormatError&) {
    return {};
  }
}

std::optional<Global> Declarations::global_before(uint64_t address) const {
  const auto after = globals_.upper_bound(address);
  if (after == globals_.begin()) return {};
  const auto& [start, entry] = *std::prev(after);
  return Global{own_name(entry), Type::of(entry), start};
}

}  // namespace binsmith::symbols
