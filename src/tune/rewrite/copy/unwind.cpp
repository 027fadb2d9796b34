// Gives each byte of a copy the unwind row and the exception call site of the instruction that it came from.
//
// A new FDE starts wherever the old one changes, so that each keeps its own CIE and table of actions. Landing pads
// count from the start of the file's code, which lets them lie in any fragment or in the old code.
#include <algorithm>
#include <list>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/writer.h"
#include "elf/call_sites.h"
#include "elf/encoded_pointer.h"
#include "rewrite/copy/copy.h"

namespace binsmith::rewrite {
namespace {

using elf::FrameRow;
using isa::Fixup;

// An old FDE, read.
struct Source {
  const elf::FrameRecord* fde = nullptr;
  const elf::Cie* cie = nullptr;
  std::vector<FrameRow> rows;
  std::optional<elf::CallSites> exceptions;

  Address end() const { return fde->code.target + fde->code_size; }
};

struct NewCallSite {
  uint32_t begin = 0;
  uint32_t end = 0;
  const elf::CallSite* old = nullptr;
};

class UnwindWriter {
 public:
  UnwindWriter(const Original& original, Copy& copy)
      : original_(original), copy_(copy), stack_pointer_(original.encoder().facts().stack_pointer) {}

  Reason trouble = Reason::unwind_table;  // What to blame if reading throws.

  void describe(Fragment& fragment) {
    fragment_ = &fragment;
    auto shift = fragment.code.shifts.begin();
    uint32_t depth = 0;
    for (const Span& span : fragment.spans) {
      const uint32_t end = span.offset + fragment.size_of(span);
      for (uint32_t offset = span.offset; offset < end;) {
        for (; shift != fragment.code.shifts.end() && shift->offset <= offset; ++shift) depth = shift->depth;
        const Address origin = span.origin + (span.is_verbatim() ? offset - span.offset : 0);
        const uint64_t holds_for = enter(offset, origin, depth);
        uint32_t next =
            span.is_verbatim() ? offset + static_cast<uint32_t>(std::min<uint64_t>(holds_for, end - offset)) : end;
        if (shift != fragment.code.shifts.end()) next = std::min(next, shift->offset);
        if (site_ != nullptr) extend_site(offset, next);
        offset = next;
      }
    }
    close(fragment.code.size());
  }

 private:
  const Source* source_at(Address address) {
    if (source_ != nullptr && address >= source_->fde->code.target && address < source_->end()) return source_;
    const elf::FrameRecord* fde = original_.frame_at(address);
    if (fde == nullptr) return nullptr;
    if (const auto known = std::ranges::find(sources_, fde, &Source::fde); known != sources_.end()) return &*known;
    Source& source = sources_.emplace_back(fde, original_.cie_of(*fde));
    trouble = Reason::unwind_table;
    if (source.cie == nullptr || source.cie->augmentation.find_first_not_of("zPLRBG") != Bytes::npos)
      throw FormatError("an unknown CIE");
    if (contains(source.cie->augmentation, "P") && source.cie->personality == 0)
      throw FormatError("a personality that the loader fills in");
    source.rows = elf::frame_rows(*source.cie, *fde);
    if (const Address table = fde->handler.target) {
      trouble = Reason::exception_table;
      source.exceptions = elf::read_call_sites(original_.image().bytes_from(table), table, fde->code.target);
      if (!std::ranges::is_sorted(source.exceptions->sites, {}, &elf::CallSite::begin))
        throw FormatError("call sites out of order");
      for (const elf::EncodedPointer& type : source.exceptions->types) {
        if (original_.image().relocation_at(type.at) != nullptr) throw FormatError("a type that the loader fills in");
      }
    }
    return &source;
  }

  // From `offset` on, things are as they were at `origin`. Returns for how many old bytes they stayed so.
  uint64_t enter(uint32_t offset, Address origin, uint32_t depth) {
    const Source* source = source_at(origin);
    if (source != source_) {
      close(offset);
      source_ = source;
      if (source != nullptr) open(offset);
    }
    site_ = nullptr;
    if (source == nullptr) return original_.program().isa().alignment();

    const auto after =
        std::ranges::upper_bound(source->rows.begin() + 1, source->rows.end(), origin, {}, &FrameRow::address);
    const FrameRow& row = after[-1];
    const uint32_t shift = row.cfa_register == stack_pointer_ ? depth : 0;
    if (&row != row_ || shift != shift_) {
      change_.clear();
      elf::append_transition(change_, *source->cie, *row_, shift_, row, shift);
      std::string& instructions = fragment_->frames.back().instructions;
      if (!change_.empty()) elf::append_advance(instructions, offset - std::exchange(described_, offset));
      instructions += change_;
      row_ = &row;
      shift_ = shift;
    }
    Address until = after != source->rows.end() ? std::min(after->address, source->end()) : source->end();
    if (source->exceptions) {
      const std::vector<elf::CallSite>& sites = source->exceptions->sites;
      const auto next = std::ranges::upper_bound(sites, origin, {}, &elf::CallSite::begin);
      if (next != sites.begin() && origin < next[-1].end) site_ = &next[-1];
      if (next != sites.end()) until = std::min(until, next->begin);
      if (site_ != nullptr) until = std::min(until, site_->end);
    }
    return std::max<uint64_t>(until - origin, 1);
  }

  void extend_site(uint32_t begin, uint32_t end) {
    NewCallSite* last = sites_.empty() ? nullptr : &sites_.back();
    if (last != nullptr && last->end == begin && last->old->landing_pad == site_->landing_pad &&
        last->old->action == site_->action) {
      last->end = end;
    } else {
      sites_.push_back({begin, end, site_});
    }
  }

  void open(uint32_t offset) {
    fragment_->frames.push_back({offset, 0, source_->cie});
    row_ = source_->rows.data();
    shift_ = 0;
    described_ = offset;
  }

  void close(uint32_t offset) {
    const Source* source = std::exchange(source_, nullptr);
    if (source == nullptr) return;
    Frame& frame = fragment_->frames.back();
    frame.size = offset - frame.offset;
    if (source->exceptions) write_exception_table(*source->exceptions, frame);
    sites_.clear();
  }

  void write_exception_table(const elf::CallSites& old, Frame& frame) {
    trouble = Reason::exception_table;
    const Address base = original_.start_of_code() - 1;  // No landing pad may be at offset zero.
    isa::Code sites;
    for (const auto& [begin, end, site] : sites_) {
      append_raw(sites.bytes, begin - frame.offset);
      append_raw(sites.bytes, end - begin);
      const auto pad = std::ranges::lower_bound(copy_.entrances, site->landing_pad, {}, &Copy::Entrance::old);
      if (site->landing_pad == 0) {
        append_raw(sites.bytes, uint32_t{0});
      } else if (original_.program().function_at(site->landing_pad) != original_.program().function_at(site->begin)) {
        throw FormatError("a landing pad in another function");
      } else {
        const bool is_copied = pad != copy_.entrances.end() && pad->old == site->landing_pad;
        sites.append_field(Fixup::Kind::absolute_32,
                           is_copied ? pad->goal : Goal{Goal::Space::old_data, site->landing_pad},
                           -static_cast<int64_t>(base));
      }
      append_leb128(sites.bytes, site->action);
    }
    std::string sites_header(1, static_cast<char>(elf::unsigned_4_bytes));
    append_leb128(sites_header, sites.size());

    constexpr uint8_t relative = elf::relative_to_field | elf::signed_4_bytes;
    isa::Code& out = copy_.tables;
    frame.exception_table = out.size();
    out.bytes += static_cast<char>(relative);
    out.append_field(Fixup::Kind::relative_32, {Goal::Space::old_data, base});
    const bool has_types = !old.types.empty() || !old.specifications.empty();
    out.bytes += static_cast<char>(!has_types               ? elf::omitted
                                   : old.are_types_indirect ? relative | elf::indirect
                                                            : relative);
    if (has_types)
      append_leb128(out.bytes, sites_header.size() + sites.size() + old.actions.size() + 4 * old.types.size());
    out.bytes += sites_header;
    for (const Fixup& fixup : sites.fixups) out.fixups.emplace_back(fixup).offset += out.size();
    out.bytes.append(sites.bytes).append(old.actions);
    for (size_t number = old.types.size(); number > 0; --number) {
      const Address type = old.types[number - 1].target;
      type != 0 ? out.append_field(Fixup::Kind::relative_32, {Goal::Space::old_data, type})
                : append_raw(out.bytes, uint32_t{0});
    }
    out.bytes += old.specifications;
  }

  const Original& original_;
  Copy& copy_;
  const uint64_t stack_pointer_;
  std::list<Source> sources_;

  Fragment* fragment_ = nullptr;
  const Source* source_ = nullptr;  // That of the open frame.
  const FrameRow* row_ = nullptr;
  uint32_t shift_ = 0;
  uint32_t described_ = 0;
  const elf::CallSite* site_ = nullptr;
  std::vector<NewCallSite> sites_;
  std::string change_;
};

}  // namespace

Reason add_unwind_tables(const Original& original, Copy& copy) {
  UnwindWriter writer(original, copy);
  try {
    writer.describe(copy.hot);
    writer.describe(copy.cold);
    return Reason::none;
  } catch (const FormatError&) {
    return writer.trouble;
  }
}

}  // namespace binsmith::rewrite
