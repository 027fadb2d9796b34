// An RPM header: a table of numbered tags, each with an array of numbers or strings.
#pragma once

#include <string>
#include <vector>

#include "archive/field.h"
#include "base/reader.h"

namespace binsmith::archive {

struct RpmTag {
  uint32_t number = 0;
  std::vector<std::string> values;  // Numbers in decimal; binary data as one value in hex.
};

struct RpmHeader {
  Bytes bytes;
  std::vector<RpmTag> tags;
  std::string unused;  // Its bytes, with those that the tags account for set to zero.

  // Empty if the tag is absent.
  const std::vector<std::string>& operator[](uint32_t number) const;
};

RpmHeader read_rpm_header(Reader& in);

struct RpmTagMeaning {
  std::string name;
  FieldKind kind = FieldKind::content;
  bool is_per_file = false;
};

// A tag that we do not know is content.
RpmTagMeaning rpm_tag_meaning(uint32_t number);

}  // namespace binsmith::archive
