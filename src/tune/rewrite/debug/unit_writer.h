// Appends units to a file's DWARF sections.
#pragma once

#include <span>

#include "dwarf/locations.h"

namespace binsmith::rewrite {

struct DwarfSections {
  std::string info;
  std::string abbrev;
  std::string line;
  std::string aranges;
  std::string ranges;  // These two are for units before version 5,
  std::string loc;
  std::string rnglists;  // and these for later ones.
  std::string loclists;
};

struct NewEntry {
  struct Attribute {
    dwarf::At name{};
    dwarf::Form form{};
    uint64_t number = 0;
    Bytes text;  // Or an expression.
    std::vector<dwarf::Location> locations;
  };

  dwarf::Tag tag{};
  std::vector<Attribute> attributes;
  std::vector<dwarf::Range> ranges;  // The one that it is entered by comes first.
  std::vector<uint32_t> children;    // Indexes into the unit's entries.
};

// The first entry is the root. `version` is 4 or 5.
void append_unit(std::span<const NewEntry> entries, uint16_t version, DwarfSections& out);

// An offset into a section, as 32-bit DWARF holds it. Throws a FormatError if it cannot.
uint32_t section_offset(uint64_t offset);

}  // namespace binsmith::rewrite
