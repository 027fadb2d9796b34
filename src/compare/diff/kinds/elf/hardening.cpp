#include "diff/kinds/elf/hardening.h"

#include "base/text.h"
#include "elf/tables.h"

namespace binsmith::diff {
namespace {

using Protections = std::vector<std::string_view>;

// The functions that it imports or, if it is static, that it has.
std::set<std::string_view> functions_used_by(const elf::File& file) {
  const bool is_dynamic =
      file.find(SHT_DYNSYM) != nullptr && file.find(SHT_DYNSYM)->size > file.find(SHT_DYNSYM)->entry_size;
  std::set<std::string_view> names;
  for (const elf::Symbol& symbol : elf::read_symbols(file, is_dynamic ? SHT_DYNSYM : SHT_SYMTAB)) {
    if (is_dynamic ? !symbol.is_defined() : !symbol.is_local()) names.insert(symbol.name);
  }
  return names;
}

void add_processor_features(const elf::File& file, Protections& found) {
  const elf::Section* section = file.find(".note.gnu.property");
  if (section == nullptr) return;
  const bool is_x86 = file.header().machine == EM_X86_64 || file.header().machine == EM_386;
  for (const elf::Note& note : elf::read_notes(file, *section)) {
    for (Reader in = file.reader(note.payload, "GNU property"); in.remaining() >= 8;) {
      const uint32_t type = in.u32();
      const Bytes value = in.take(in.u32(), "its value");
      in.take(std::min<size_t>(in.remaining(), -value.size() % (file.is_64_bit() ? 8 : 4)));
      const bool is_features = is_x86
                                   ? type == GNU_PROPERTY_X86_FEATURE_1_AND
                                   : file.header().machine == EM_AARCH64 && type == GNU_PROPERTY_AARCH64_FEATURE_1_AND;
      const uint32_t bits = is_features && value.size() == 4 ? file.reader(value, "GNU property").u32() : 0;
      if ((bits & 1) != 0) found.emplace_back(is_x86 ? "branch tracking (IBT)" : "branch tracking (BTI)");
      if ((bits & 2) != 0) found.emplace_back(is_x86 ? "the shadow stack" : "signed return addresses (PAC)");
    }
  }
}

void add_loader_settings(const elf::File& file, Protections& found) {
  const auto has_segment = [&](uint32_t type, uint32_t flags = 0) {
    return std::ranges::any_of(file.segments(), [&](const elf::Segment& segment) {
      return segment.type == type && (segment.flags & flags) == flags;
    });
  };
  bool binds_now = false;
  bool patches_code = false;
  if (const elf::Section* dynamic = file.find(SHT_DYNAMIC)) {
    for (const auto& [tag, value, text] : elf::read_dynamic(file, *dynamic)) {
      binds_now |= tag == DT_BIND_NOW || (tag == DT_FLAGS && (value & DF_BIND_NOW) != 0) ||
                   (tag == DT_FLAGS_1 && (value & DF_1_NOW) != 0);
      patches_code |= tag == DT_TEXTREL || (tag == DT_FLAGS && (value & DF_TEXTREL) != 0);
    }
  }
  if (file.header().type == ET_DYN) found.emplace_back("address randomisation (PIE)");
  if (has_segment(PT_GNU_STACK) && !has_segment(PT_GNU_STACK, PF_X)) found.emplace_back("the non-executable stack");
  if (!patches_code && !has_segment(PT_LOAD, PF_W | PF_X)) found.emplace_back("read-only code");
  if (has_segment(PT_GNU_RELRO)) found.emplace_back("RELRO");
  if (binds_now) found.emplace_back("immediate binding (BIND_NOW)");
}

Protections protections_of(const elf::File& file, const std::set<std::string_view>& functions) {
  Protections found;
  if (functions.contains("__stack_chk_fail") || functions.contains("__stack_chk_fail_local"))
    found.emplace_back("the stack protector");
  if (file.header().type != ET_REL) add_loader_settings(file, found);
  add_processor_features(file, found);
  return found;
}

// That a checked call is gone says little, unless the plain one has come in its place, or is all that is left.
std::vector<std::string> unfortified(const std::set<std::string_view>& before,
                                     const std::set<std::string_view>& after) {
  const bool has_none = !after.empty() && std::ranges::none_of(after, is_fortified);
  std::vector<std::string> names;
  for (const std::string_view name : before) {
    if (!is_fortified(name) || after.contains(name)) continue;
    const std::string_view plain = name.substr(2, name.size() - 6);
    if (after.contains(plain) && (has_none || !before.contains(plain))) names.emplace_back(plain);
  }
  return names;
}

}  // namespace

bool is_fortified(std::string_view symbol) {
  return symbol.starts_with("__") && symbol.ends_with("_chk") && !symbol.starts_with("__stack_");
}

void review_hardening(Both<const elf::File*> files, Difference& out) {
  const auto functions = for_both([&](Side side) { return functions_used_by(*files[side]); });
  auto protections = for_both([&](Side side) { return protections_of(*files[side], functions[side]); });
  for (const Side side : sides) {
    // A stripped static program does not say what it calls.
    if (functions[other(side)].empty()) std::erase(protections[side], "the stack protector");
    std::vector<std::string> only;
    for (const std::string_view name : protections[side]) {
      if (std::ranges::count(protections[other(side)], name) == 0) only.emplace_back(name);
    }
    if (const std::vector<std::string> calls = unfortified(functions[side], functions[other(side)]); !calls.empty())
      only.push_back(fmt::format("fortified calls ({})", some_of(calls, 2)));
    if (!only.empty())
      out.alerts.push_back({Alert::Topic::hardening, side == Side::a,
                            fmt::format("{} {}", side == Side::a ? "lost" : "gained", some_of(only, only.size()))});
  }
}

}  // namespace binsmith::diff
