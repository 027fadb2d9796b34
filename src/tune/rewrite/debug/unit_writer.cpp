#include "rewrite/debug/unit_writer.h"

#include <map>

#include "base/error.h"
#include "base/writer.h"

namespace binsmith::rewrite {
namespace {

using namespace dwarf;
using namespace std::string_view_literals;

constexpr char address_size = 8;

// Units, and their parts of other sections, start with their length and a version.
size_t open_part(std::string& section, uint16_t version) {
  const size_t start = section.size();
  append_raw(section, uint32_t{0});
  append_raw(section, version);
  return start;
}

void close_part(std::string& section, size_t start) {
  store_raw(&section[start], section_offset(section.size() - start - sizeof(uint32_t)));
}

class UnitWriter {
 public:
  UnitWriter(std::span<const NewEntry> entries, uint16_t version, DwarfSections& out)
      : entries_(entries), version_(version), out_(out) {}

  void write() {
    const size_t unit = open_part(out_.info, version_);
    if (version_ >= 5) out_.info += {static_cast<char>(UnitType::compile), address_size};
    append_raw(out_.info, section_offset(out_.abbrev.size()));
    if (version_ < 5) out_.info += address_size;

    const size_t range_lists = open_lists(out_.rnglists);
    const size_t location_lists = open_lists(out_.loclists);
    write_tree();
    if (version_ >= 5) {
      close_part(out_.rnglists, range_lists);
      close_part(out_.loclists, location_lists);
    }
    out_.abbrev += '\0';
    close_part(out_.info, unit);
    write_address_ranges(section_offset(unit));
  }

 private:
  size_t open_lists(std::string& section) const {
    if (version_ < 5) return 0;
    const size_t start = open_part(section, version_);
    (section += address_size) += "\0\0\0\0\0"sv;  // No segments, and no table of offsets.
    return start;
  }

  void write_tree() {
    constexpr uint32_t end_of_children = UINT32_MAX;
    for (std::vector<uint32_t> pending = {0}; !pending.empty();) {
      const uint32_t index = pending.back();
      pending.pop_back();
      if (index == end_of_children) {
        out_.info += '\0';
        continue;
      }
      const NewEntry& entry = entries_[index];
      write_entry(entry);
      if (!entry.children.empty()) pending.push_back(end_of_children);
      pending.insert(pending.end(), entry.children.rbegin(), entry.children.rend());
    }
  }

  void write_entry(const NewEntry& entry) {
    std::vector<NewEntry::Attribute> attributes = entry.attributes;
    const bool is_root = &entry == entries_.data();
    if (entry.ranges.size() == 1 && !is_root) {
      attributes.push_back({At::low_pc, addr, entry.ranges[0].start});
      attributes.push_back({At::high_pc, udata, entry.ranges[0].end - entry.ranges[0].start});
    } else if (!entry.ranges.empty()) {
      attributes.push_back({is_root ? At::low_pc : At::entry_pc, addr, is_root ? 0 : entry.ranges[0].start});
      attributes.push_back({At::ranges, sec_offset, write_list(entry.ranges)});
    }
    append_leb128(out_.info, abbreviation_for(entry, attributes));
    for (const auto& [name, form, number, text, locations] : attributes) {
      switch (form) {
        case string: (out_.info += text) += '\0'; break;
        case udata: append_leb128(out_.info, number); break;
        case flag_present: break;
        case exprloc:
          append_leb128(out_.info, text.size());
          out_.info += text;
          break;
        case addr:
        case ref_sig8:
        case ref_sup8: append_raw(out_.info, number); break;
        default: append_raw(out_.info, section_offset(locations.empty() ? number : write_list(locations)));
      }
    }
  }

  size_t abbreviation_for(const NewEntry& entry, std::span<const NewEntry::Attribute> attributes) {
    std::string shape;
    append_leb128(shape, static_cast<uint64_t>(entry.tag));
    shape += entry.children.empty() ? '\0' : '\1';
    for (const NewEntry::Attribute& attribute : attributes) {
      append_leb128(shape, static_cast<uint64_t>(attribute.name));
      append_leb128(shape, attribute.form);
    }
    const auto [known, is_new] = abbreviations_.try_emplace(shape, abbreviations_.size() + 1);
    if (is_new) {
      append_leb128(out_.abbrev, known->second);
      (out_.abbrev += shape) += "\0\0"sv;
    }
    return known->second;
  }

  // Returns its offset.
  size_t write_list(std::span<const Range> ranges) {
    constexpr char start_and_length = 7;  // DW_RLE_start_length
    std::string& section = version_ >= 5 ? out_.rnglists : out_.ranges;
    const size_t offset = section.size();
    for (const Range& range : ranges) {
      if (version_ < 5) {
        append_raw(section, range);
        continue;
      }
      append_raw(section += start_and_length, range.start);
      append_leb128(section, range.end - range.start);
    }
    section.append(version_ >= 5 ? 1 : sizeof(Range), '\0');
    return offset;
  }

  size_t write_list(std::span<const Location> locations) {
    constexpr char start_and_length = 8;  // DW_LLE_start_length
    std::string& section = version_ >= 5 ? out_.loclists : out_.loc;
    const size_t offset = section.size();
    for (const auto& [code, expression] : locations) {
      if (version_ >= 5) {
        append_raw(section += start_and_length, code.start);
        append_leb128(section, code.end - code.start);
        append_leb128(section, expression.size());
      } else {
        append_raw(section, code);
        append_raw(section, static_cast<uint16_t>(expression.size()));
      }
      section += expression;
    }
    section.append(version_ >= 5 ? 1 : sizeof(Range), '\0');
    return offset;
  }

  void write_address_ranges(uint32_t unit) {
    const size_t part = open_part(out_.aranges, 2);
    append_raw(out_.aranges, unit);
    (out_.aranges += address_size) += "\0\0\0\0\0"sv;  // No segments, and padding.
    for (const Range& range : entries_.front().ranges)
      append_raw(out_.aranges, Range{range.start, range.end - range.start});
    append_raw(out_.aranges, Range{});
    close_part(out_.aranges, part);
  }

  std::span<const NewEntry> entries_;
  const uint16_t version_;
  DwarfSections& out_;
  std::map<std::string, size_t> abbreviations_;
};

}  // namespace

void append_unit(std::span<const NewEntry> entries, uint16_t version, DwarfSections& out) {
  UnitWriter(entries, version, out).write();
}

uint32_t section_offset(uint64_t offset) {
  if (offset >= 0xfffffff0) throw FormatError("a section of it would be larger than 4 GiB");
  return static_cast<uint32_t>(offset);
}

}  // namespace binsmith::rewrite
