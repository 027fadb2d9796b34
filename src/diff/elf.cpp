// Compares two ELF files by header, segment and section.
//
// When code grows, addresses, relocations, hash tables and unwind tables all change with it. Those are gathered as
// consequences, and stay so only if something substantive is found to have caused them. Otherwise each is a change of
// its own: a relocation that differs by itself can redirect a call.
#include <map>

#include "base/digest.h"
#include "base/text.h"
#include "diff/content.h"
#include "diff/elf_sections.h"
#include "diff/leaves.h"
#include "diff/properties.h"
#include "elf/names.h"

namespace binsmith::diff {
namespace {

using elf::File;
using elf::Section;

std::string hex(uint64_t number) { return fmt::format("{:#x}", number); }

Properties header_properties(const File& file) {
  const elf::Header& header = file.header();
  Properties properties{{Cause::code, "machine", elf::machine_name(header.machine)},
                        {Cause::data, "type", elf::file_type_name(header.type)},
                        {Cause::data, "identity", to_hex(header.identity.substr(SELFMAG))},
                        {Cause::data, "version", std::to_string(header.version)},
                        {Cause::data, "flags", hex(header.flags)},
                        {Cause::layout, "entry point", hex(header.entry)}};
  std::string order;
  for (const elf::Segment& segment : file.segments()) {
    const std::string name = elf::segment_type_name(segment.type) + " segment";
    order += name + '\n';
    properties.push_back({Cause::data, name + " permissions", elf::segment_flags_text(segment.flags)});
    properties.push_back(
        {Cause::layout, name,
         fmt::format("{:#x}+{:#x} at {:#x} ({:#x})+{:#x}, aligned to {:#x}", segment.offset, segment.file_size,
                     segment.address, segment.physical_address, segment.memory_size, segment.alignment)});
  }
  properties.push_back({Cause::layout, "segments", order});
  return properties;
}

Properties section_properties(const File& file, const Section& section) {
  const auto name_of = [&](uint32_t index) {
    return index < file.sections().size() ? std::string(file.section(index).name) : hex(index);
  };
  const bool is_debug = is_debug_section(file, section);
  const Cause own = is_debug ? Cause::debug_info : Cause::data;
  const Cause derived = is_debug ? Cause::debug_info : Cause::layout;
  const bool info_is_section = section.type == SHT_REL || section.type == SHT_RELA;
  Properties properties{{own, "type", hex(section.type)},
                        {own, "flags", hex(section.flags)},
                        {derived, "alignment", std::to_string(section.alignment)},
                        {derived, "entry size", std::to_string(section.entry_size)},
                        {derived, "link", name_of(section.link)},
                        {derived, "info", info_is_section ? name_of(section.info) : std::to_string(section.info)},
                        {derived, "address", hex(section.address)}};
  if (section.type == SHT_NOBITS) properties.push_back({own, "size", std::to_string(section.size)});
  // Symbols know a section by its index, and segments by its offset.
  const bool is_object = file.header().type == ET_REL;
  if (!is_debug && (is_object || section.is_loaded()))
    properties.push_back({derived, "index", std::to_string(section.index)});
  if (!is_object && section.is_loaded()) properties.push_back({derived, "offset", hex(section.offset)});
  return properties;
}

// By name; several of one name in order.
std::vector<Both<const Section*>> pair_sections(const Both<File>& files) {
  std::multimap<std::string_view, const Section*> unpaired;
  for (const Section& section : files.b.sections()) unpaired.emplace(section.name, &section);
  std::vector<Both<const Section*>> pairs;
  for (const Section& section : files.a.sections()) {
    const auto partner = unpaired.lower_bound(section.name);
    const bool found = partner != unpaired.end() && partner->first == section.name;
    pairs.push_back({&section, found ? unpaired.extract(partner).mapped() : nullptr});
  }
  for (const auto& [name, section] : unpaired) pairs.push_back({nullptr, section});
  return pairs;
}

Difference part_named(std::string_view name) {
  return {{std::string(name), std::string(name)}, Difference::Kind::part};
}

void compare_by_section(const Scope& scope, const Both<File>& files, Difference& out) {
  const std::vector<Both<const Section*>> pairs = pair_sections(files);
  const bool same_names =
      std::ranges::all_of(pairs, [](const auto& pair) { return pair.a != nullptr && pair.b != nullptr; });
  for (const Both<const Section*>& sections : pairs) {
    const Section& section = sections.a != nullptr ? *sections.a : *sections.b;
    // The names are compared as the sections are. The null section may hold their count.
    const bool is_name_table = sections.a == files.a.section_names() && sections.b == files.b.section_names() &&
                               section.name == ".shstrtab" && !section.is_loaded();
    if (!same_names && (is_name_table || section.index == 0)) continue;
    scope.clock().check_time();
    Difference part = part_named(section.name);
    attempt(part, [&] {
      compare_sections(scope, {&files.a, &files.b}, sections, part);
      if (sections.a == nullptr || sections.b == nullptr) return;
      PropertyChanges changes =
          changes_between({section_properties(files.a, *sections.a), section_properties(files.b, *sections.b)});
      if (std::ranges::find(part.findings, Cause::debug_info, &Finding::cause) != part.findings.end()) {
        std::erase_if(changes, [](const PropertyChange& change) { return change.cause == Cause::debug_info; });
      }
      add_changes(scope, changes, "section header", part);
    });
    out.adopt(std::move(part));
  }
}

// Without a section table, nothing can be proved incidental.
void compare_by_segment(const Scope& scope, const Both<File>& files, Difference& out) {
  if (files.a.sections().empty() != files.b.sections().empty())
    out.add(Cause::data, fmt::format("only {} has a section table", files.a.sections().empty() ? "B" : "A"));
  for (size_t at = 0; at < std::min(files.a.segments().size(), files.b.segments().size()); ++at) {
    const elf::Segment& segment = files.a.segments()[at];
    const Both<Bytes> bytes = files.map([&](const File& file) {
      return clamped(file.bytes(), file.segments()[at].offset, file.segments()[at].file_size);
    });
    scope.clock().check_time();
    if (segment.type != PT_LOAD || bytes.same()) continue;
    Scope literal = scope;
    literal.build_paths = {};
    Difference part = part_named(fmt::format("segment {}", at));
    compare_bytes(literal, bytes, (segment.flags & PF_X) != 0 ? Cause::code : Cause::data, part);
    out.adopt(std::move(part));
  }
}

// Gaps hold zeros, the filler between code sections, what patchelf left behind, or an appended payload.
void compare_gaps(const Scope& scope, const Both<File>& files, const Both<Blob>& blobs, Difference& out) {
  Both<Properties> inner;
  Both<Blob> appended;
  for (const Side side : sides) {
    for (const auto& [offset, bytes] : files[side].gaps()) {
      if (bytes.end() == files[side].bytes().end()) {
        appended[side] = blobs[side].slice(bytes);
      } else if (!all_zero(bytes)) {
        inner[side].push_back(
            {Cause::unexplained, fmt::format("bytes between sections at {:#x}", offset), spell_bytes(bytes)});
      }
    }
  }
  PropertyChanges changes = changes_between(std::move(inner));
  const bool has_moved = out.has_substantive_reason(scope.options().ignored) &&
                         out.any([](const Finding& finding) { return finding.cause == Cause::layout; });
  for (PropertyChange& change : changes) change.cause = has_moved ? Cause::layout : change.cause;
  add_changes(scope, changes, "gaps", out);

  Difference part = part_named("(trailing bytes)");
  attempt(part, [&] {
    Scope deeper = scope;
    scope.clock().check_depth(++deeper.depth);
    compare_blobs(deeper, appended, part);
  });
  for (Finding& finding : part.findings)
    finding.cause = finding.cause == Cause::data || finding.cause == Cause::text ? Cause::unexplained : finding.cause;
  if (!appended.map(&Blob::bytes).same()) out.adopt(std::move(part));
}

void settle_consequences(const Scope& scope, Difference& out) {
  const bool is_changed = out.has_substantive_reason(scope.options().ignored);
  const bool debug_info_follows =
      is_changed || out.any([](const Finding& finding) { return finding.cause == Cause::build_path; });
  const bool build_id_follows = out.any([](const Finding& finding) { return finding.cause != Cause::build_id; });

  const auto settle = [&](Difference& node) {
    for (Finding& finding : node.findings) {
      if (finding.cause == Cause::layout && !is_changed)
        finding = {Cause::data, Role::root, std::move(finding.summary)};
      if (finding.cause == Cause::debug_info && debug_info_follows) finding.role = Role::follows;
      if (finding.cause == Cause::build_id && build_id_follows) finding.role = Role::follows;
    }
  };
  settle(out);
  for (Difference& part : out.details) {
    if (part.names.a != "(trailing bytes)") settle(part);
  }
}

}  // namespace

void compare_elf(const Scope& scope, const Both<Blob>& blobs, Difference& out) {
  const Both<File> files = for_both([&](Side side) { return File(blobs[side].bytes()); });
  add_changes(scope, changes_between(files.map(header_properties)), "header", out);
  if (files.all([](const File& file) { return !file.sections().empty(); })) {
    compare_by_section(scope, files, out);
    compare_gaps(scope, files, blobs, out);
  } else {
    compare_by_segment(scope, files, out);
  }
  settle_consequences(scope, out);
}

}  // namespace binsmith::diff
