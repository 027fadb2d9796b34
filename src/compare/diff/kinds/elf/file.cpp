// Compares two ELF files: by function and data object where we can decode them, and otherwise by section.
//
// When code grows, addresses, relocations, hash tables and the like all change with it. What cannot be shown to have
// only moved is gathered as a consequence, and stays one only if something substantive is found to have caused it.
// Otherwise it is a change of its own: a relocation that differs by itself can redirect a call.

#include "base/digest.h"
#include "base/serial.h"
#include "base/text.h"
#include "diff/evidence/proofs.h"
#include "diff/evidence/properties.h"
#include "diff/evidence/witnesses.h"
#include "diff/kinds/cuda/fatbin.h"
#include "diff/kinds/elf/derived.h"
#include "diff/kinds/elf/excerpt.h"
#include "diff/kinds/elf/module_signature.h"
#include "diff/kinds/elf/provenance.h"
#include "diff/kinds/elf/remainder.h"
#include "diff/kinds/elf/review.h"
#include "diff/kinds/elf/sections.h"
#include "diff/kinds/elf/sizes.h"
#include "diff/kinds/leaves.h"
#include "diff/suspects/members.h"
#include "diff/walk/content.h"
#include "diff/walk/pair_by_key.h"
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

Properties section_properties(const File& file, const Section& section, const ProgramPair* programs) {
  const bool by_model = programs != nullptr;
  const auto name_of = [&](uint32_t index) {
    return index < file.sections().size() ? steady_section_name(file.section(index).name) : hex(index);
  };
  const bool is_debug = is_debug_section(file, section);
  const Cause own = is_debug ? Cause::debug_info : Cause::data;
  const Cause derived = is_debug ? Cause::debug_info : Cause::layout;
  const bool info_is_section = section.type == SHT_REL || section.type == SHT_RELA;
  Properties properties{{own, "type", hex(section.type)},
                        {own, "flags", hex(section.flags)},
                        {derived, "alignment", std::to_string(section.alignment)},
                        {derived, "entry size", std::to_string(section.entry_size)},
                        {derived, "link", name_of(section.link)}};
  // In an object these count local symbols, or point at one.
  const bool is_object = file.header().type == ET_REL;
  if (!by_model || !is_object || (section.type != SHT_SYMTAB && section.type != SHT_GROUP)) {
    properties.push_back({derived, "info", info_is_section ? name_of(section.info) : std::to_string(section.info)});
  }
  // The model has the sizes of thread-local variables only where their order differs.
  if (by_model && ((section.flags & SHF_TLS) == 0 || !programs->graph(Side::a).thread_locals().variables.empty()))
    return properties;

  if (section.type == SHT_NOBITS) properties.push_back({own, "size", std::to_string(section.size)});
  if (by_model) return properties;
  // Symbols know a section by its index, and segments by its offset.
  properties.push_back({derived, "address", hex(section.address)});
  if (!is_debug && (is_object || section.is_loaded()))
    properties.push_back({derived, "index", std::to_string(section.index)});
  if (!is_object && section.is_loaded()) properties.push_back({derived, "offset", hex(section.offset)});
  return properties;
}

// By name; several of one name in order.
SectionPairs pair_sections(const Both<File>& files) {
  return pair_by_key(files.a.sections(), files.b.sections(),
                     [](const Section& section) { return steady_section_name(section.name); });
}

Difference part_named(std::string_view name) {
  return {{std::string(name), std::string(name)}, Difference::Kind::part};
}

void compare_by_section(const Scope& scope, const Both<File>& files, const SectionPairs& pairs,
                        const ProgramPair* programs, Difference& out) {
  const bool same_names = std::ranges::all_of(pairs, [](const auto& pair) {
    return pair.a != nullptr && pair.b != nullptr && pair.a->name == pair.b->name && pair.a->index == pair.b->index;
  });
  const auto earlier = static_cast<ptrdiff_t>(out.details.size());
  for (const Both<const Section*>& sections : pairs) {
    const Section& section = sections.a != nullptr ? *sections.a : *sections.b;
    // The names are compared as the sections are. The null section may hold their count.
    const bool is_name_table = sections.a == files.a.section_names() && sections.b == files.b.section_names() &&
                               section.name == ".shstrtab" && !section.is_loaded();
    if (!same_names && (is_name_table || section.index == 0)) continue;
    scope.clock().check_time();
    Difference part = part_named(section.name);
    attempt(part, [&] {
      compare_sections(scope, {&files.a, &files.b}, sections, programs != nullptr, part);
      if (sections.a == nullptr || sections.b == nullptr) return;
      PropertyChanges changes = changes_between(
          {section_properties(files.a, *sections.a, programs), section_properties(files.b, *sections.b, programs)});
      if (std::ranges::find(part.findings, Cause::debug_info, &Finding::cause) != part.findings.end()) {
        std::erase_if(changes, [](const PropertyChange& change) { return change.cause == Cause::debug_info; });
      }
      // Compilers align a string by its length. The loader ignores this, and moves.cpp checks each variable's own.
      if (programs != nullptr && section.name == ".rodata" && files.a.header().type != ET_REL &&
          sections.a->size != sections.b->size)
        std::erase_if(changes, [](const PropertyChange& change) { return change.name == "alignment"; });
      add_changes(scope, changes, "section header", part);
    });
    if (part.empty()) continue;
    part.sizes = sections.map([](const Section* side) { return side != nullptr ? side->size : 0; });
    // An object may have thousands of sections, and few have been spoken of yet.
    const auto known = std::ranges::find(out.details.begin(), out.details.begin() + earlier, part.names.a,
                                         [](const Difference& detail) { return detail.names.a; });
    if (known == out.details.begin() + earlier) {
      out.adopt(std::move(part));
    } else {
      known->absorb(std::move(part));
    }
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

void compare_appended(const Scope& scope, const Both<Blob>& blobs, const Both<Blob>& appended, Difference& out) {
  Difference part = part_named("(trailing bytes)");
  attempt(part, [&] {
    Scope deeper = scope;
    scope.clock().check_depth(++deeper.depth);
    const auto item = [&](Side side) {
      return Item(appended[side], scope.budget(side), {.offset = blobs[side].size() - appended[side].size()});
    };
    Both<Item> items{item(Side::a), item(Side::b)};
    compare_items(deeper, {&items.a, &items.b}, part);
  });
  for (Finding& finding : part.findings)
    finding.cause = finding.cause == Cause::data || finding.cause == Cause::text ? Cause::unexplained : finding.cause;
  if (!appended.map(&Blob::bytes).same()) out.adopt(std::move(part));
}

// Without sections, what lies between segments is not compared. So this goes on only if all of that is equal.
void compare_after_segments(const Scope& scope, const File& file, const Both<Blob>& blobs, Difference& out) {
  uint64_t end = 0;
  for (const elf::Segment& segment : file.segments()) end = std::max(end, segment.offset + segment.file_size);
  if (common_prefix(blobs.a.bytes(), blobs.b.bytes()) < end) return;
  compare_appended(scope, blobs, blobs.map([&](const Blob& blob) { return blob.slice(blob.bytes().substr(end)); }),
                   out);
}

// Gaps hold zeros, the filler between code sections, what patchelf left behind, or an appended payload.
void compare_gaps(const Scope& scope, const Both<File>& files, const Both<Blob>& blobs, Difference& out) {
  Both<Properties> inner;
  Both<Blob> appended;
  for (const Side side : sides) {
    for (const auto& [offset, bytes] : files[side].gaps()) {
      if (bytes.end() == files[side].bytes().end()) {
        appended[side] = blobs[side].slice(bytes);
      } else if (!all_zero(bytes) && !trim(bytes, "\xcc").empty() &&
                 !trim(bytes, "\xd4").empty()) {  // lld fills with traps.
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

  compare_appended(scope, blobs, appended, out);
}

void settle_consequences(const Scope& scope, Difference& out) {
  const bool is_changed = out.has_substantive_reason(scope.options().ignored);
  const bool debug_info_follows = out.any([](const Finding& finding) {
    return finding.role == Role::root && finding.cause != Cause::debug_info && finding.cause != Cause::build_id;
  });
  const bool build_id_follows = out.any([](const Finding& finding) { return finding.cause != Cause::build_id; });

  const auto settle = [&](Difference& node) {
    for (Finding& finding : node.findings) {
      if (finding.cause == Cause::layout && !is_changed)
        finding = {.cause = Cause::data, .summary = std::move(finding.summary), .is_vague = true};
      // That one side was stripped follows from nothing.
      if (finding.cause == Cause::debug_info && debug_info_follows && !contains(finding.summary, " only in "))
        finding.role = Role::follows;
      if (finding.cause == Cause::build_id && build_id_follows) finding.role = Role::follows;
    }
  };
  settle(out);
  for (Difference& part : out.details) {
    if (part.names.a != "(trailing bytes)") settle(part);
  }
}

// Whether the bytes differ only in paths that need no look at their use: the prefix that installing replaces, and the
// build's folder before the name of a source file.
bool differ_in_plain_paths(const Scope& scope, Both<Bytes> bytes) {
  if (prove_build_paths(scope, bytes).empty()) return false;
  const std::optional<Both<std::string>> prefix = replaced_prefix(scope);
  return !prove(bytes, [&](const Divergence& place) {
            std::optional<Rewriting> folder = changed_folder(scope.build_paths, place);
            const bool is_plain = folder && folder->values.a.size() == folder->values.b.size() &&
                                  ((prefix && folder->values.a == prefix->a) ||
                                   source_path_at(until_nul({folder->values.a.begin(), bytes.a.end()}), 0));
            return is_plain ? folder : std::nullopt;
          }).empty();
}

// Decoding is needless if nothing moved and no byte of code or data changed, but for such paths.
bool needs_model(const Scope& scope, const Both<File>& files, const SectionPairs& pairs) {
  const auto kinds = files.map(
      [](const File& file) { return std::tuple(file.header().type, file.header().machine, file.is_64_bit()); });
  if (!files.all([](const File& file) { return program::Program::can_read(file); }) || !kinds.same()) return false;
  return std::ranges::any_of(pairs, [&](Both<const Section*> sections) {
    const Side side = sections.a != nullptr ? Side::a : Side::b;
    const Section& section = *sections[side];
    const bool is_object = files.a.header().type == ET_REL;
    if (is_object ? is_debug_section(files[side], section) || section.name == ".comment" || section.name == ".shstrtab"
                  : !section.is_loaded())
      return false;
    if (sections.a == nullptr || sections.b == nullptr || sections.a->address != sections.b->address ||
        sections.a->size != sections.b->size)
      return true;
    const Both<Bytes> bytes = sections.map(&Section::bytes);
    return section.type != SHT_NOTE && !holds_fat_binaries(section) && !bytes.same() &&
           (section.is_code() || !differ_in_plain_paths(scope, bytes));
  });
}

void compare_with_model(const Scope& scope, const Both<File>& files, const SectionPairs& pairs,
                        const ProgramPair& programs, Difference& out) {
  compare_by_section(scope, files, pairs, &programs, out);
  const size_t with_sizes = out.details.size();
  const Rewritten rewritten = compare_programs(scope, programs, out);
  for (Difference& part : std::span(out.details).subspan(with_sizes)) {
    if (part.kind != Difference::Kind::part) continue;
    part.sizes = files.map(
        [&](const File& file) { return file.find(part.names.a) != nullptr ? file.find(part.names.a)->size : 0; });
  }
  if (out.has_substantive_reason(scope.options().ignored)) {
    out.add_consequence(Cause::layout, "addresses, relocations and the linker's tables");
    return;
  }
  if (!programs.is_exact()) return;
  add_changes(scope, changes_between(for_both([&](Side side) { return derived_properties(programs, side); })),
              "linker's tables", out);
  if (!out.any([](const Finding& finding) { return finding.cause == Cause::layout; }))
    check_remainder(scope, programs, pairs, rewritten, out);
}

void take_over(Difference found, Difference& out) {
  for (Difference& part : found.details) {
    part.kind == Difference::Kind::part ? part_of(out, part.names.a).absorb(std::move(part))
                                        : out.adopt(std::move(part));
  }
  std::ranges::move(found.findings, std::back_inserter(out.findings));
}

// A model that may miss an address can only show a change. If it finds none, the bytes decide, and its incidental cause
// becomes their suspect. Returns whether it found one.
bool try_inexact_model(const Scope& scope, const Both<File>& files, const SectionPairs& pairs,
                       const ProgramPair& programs, std::optional<Cause>& suspect, Difference& out) {
  Difference tried;
  attempt(tried, [&] { compare_with_model(scope, files, pairs, programs, tried); });
  if (tried.has_substantive_reason(scope.options().ignored)) {
    take_over(std::move(tried), out);
    return true;
  }
  if (tried.any([](const Finding& finding) { return finding.cause == Cause::link_order; })) suspect = Cause::link_order;
  return false;
}

// Returns whether the whole programs are still needed. They are if the change could be a date, a path or another order,
// which only they can prove. If `programs` is left empty otherwise, the sections say all that there is to say.
bool try_excerpts(const Scope& scope, const Both<File>& files, const SectionPairs& pairs, Both<const Sources*> sources,
                  std::optional<ProgramPair>& programs, Difference& out) {
  std::optional<ExcerptPair> excerpts = cut_excerpts(scope, {&files.a, &files.b});
  if (!excerpts) return true;
  programs.emplace(scope, std::move(excerpts->images), sources);
  Difference tried;
  compare_with_model(scope, files, pairs, *programs, tried);
  const bool is_suspected = tried.any([](const Finding& finding) { return finding.suspect.has_value(); });
  const bool has_other_code = std::ranges::any_of(pairs, [](Both<const Section*> sections) {
    return sections.a->is_code() && sections.a->bytes != sections.b->bytes;
  });
  const bool may_be_reordered = !excerpts->is_one_place && has_other_code && have_same_bodies(*programs);
  if (!is_suspected && !may_be_reordered && tried.has_substantive_reason(scope.options().ignored)) {
    take_over(std::move(tried), out);
    return false;
  }
  programs.reset();
  return !excerpts->is_one_place || is_suspected || tried.has_substantive_reason({});
}

void compare_unsigned(const Scope& outer, const Both<Blob>& blobs, Difference& out) {
  // Below this size a second thread saves little time and costs half as much CPU again. Other members can use it.
  std::optional<SerialLoops> serial;
  if (blobs.a.size() < 16 * MiB) serial.emplace();
  const Both<File> files = for_both([&](Side side) { return File(blobs[side].bytes()); });
  const Both<const File*> views{&files.a, &files.b};
  if (files.all([](const File& file) { return file.header().machine == EM_CUDA; })) {
    compare_cubins(outer, blobs.map(&Blob::bytes), out);
    return;
  }
  std::vector<Both<std::string>> build_paths(outer.build_paths.begin(), outer.build_paths.end());
  attempt(out, [&] { std::ranges::move(compare_compile_units(outer, views, out), std::back_inserter(build_paths)); });
  Scope scope = outer;
  scope.build_paths = build_paths;
  attempt(out, [&] { compare_symbol_names(views, out); });

  const SectionPairs pairs = pair_sections(files);
  compare_lto_names(pairs, out);
  Both<std::optional<Sources>> debug;
  const auto sources = [&] {
    return for_both([&](Side side) -> const Sources* {
      return debug[side] ? &*debug[side] : &debug[side].emplace(scope, side, files[side]);
    });
  };
  // If a table that the model rests on is damaged, that is said, and the sections are compared as they are.
  std::optional<ProgramPair> programs;
  std::optional<Cause> suspect;
  if (needs_model(scope, files, pairs)) {
    attempt(out, [&] {
      if (!try_excerpts(scope, files, pairs, sources(), programs, out)) return;
      const auto image = [&](Side side) { return std::make_unique<program::Image>(files[side]); };
      programs.emplace(scope, for_both(image, true), sources());
      if (!programs->is_exact() && !try_inexact_model(scope, files, pairs, *programs, suspect, out)) programs.reset();
    });
    if (scope.clock().is_out_of_time() && out.has_substantive_reason({}) && !programs) return;
  }
  PropertyChanges header = changes_between(files.map(header_properties));
  if (programs)
    std::erase_if(header, [](const PropertyChange& change) {
      return change.cause == Cause::layout && change.name != "segments";
    });
  add_changes(scope, header, "header", out);

  const bool has_sections = files.all([](const File& file) { return !file.sections().empty(); });
  if (programs) {
    if (programs->is_exact()) attempt(out, [&] { compare_with_model(scope, files, pairs, *programs, out); });
  } else if (has_sections) {
    compare_by_section(scope, files, pairs, nullptr, out);
    if (out.any([](const Finding& finding) { return finding.cause == Cause::code; })) suspect_the_toolchain(out);
  } else {
    compare_by_segment(scope, files, out);
    compare_after_segments(scope, files.a, blobs, out);
  }
  if (has_sections) compare_gaps(scope, files, blobs, out);
  settle_consequences(scope, out);
  if (suspect)
    out.each([&](Finding& finding) { finding.suspect = finding.is_substantive() ? suspect : finding.suspect; });
  out.attribute_to(compiler_of(files.a));
  suspect_by_company(out);
  if (out.has_substantive_reason({})) explain_size(views, out);
  const auto is_worth_review = [](const Finding& finding) {
    return finding.is_substantive() || (finding.role == Role::root && finding.cause == Cause::debug_info);
  };
  if (out.any(is_worth_review) && !scope.clock().is_out_of_time())
    attempt(out, [&] { review_elf(scope, views, sources(), programs ? &*programs : nullptr, out); });
}

}  // namespace

void compare_elf(const Scope& outer, const Both<Blob>& blobs, Difference& out) {
  const Both<SignedModule> modules = blobs.map(split_signature);
  if (!modules.a.signature.empty() || !modules.b.signature.empty()) {
    const Both<Blob> contents = modules.map(&SignedModule::content);
    if (!contents.map(&Blob::bytes).same()) compare_unsigned(outer, contents, out);
    compare_module_signatures(modules, out);
  } else {
    compare_unsigned(outer, blobs, out);
  }
}

}  // namespace binsmith::diff
