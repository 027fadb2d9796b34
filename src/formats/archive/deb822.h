// "Name: value" files: Debian's control, .changes, .buildinfo and .dsc, and a wheel's WHEEL.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith::archive {

struct Deb822Field {
  std::string name;
  std::string value;  // Continuation lines keep their newline and indent.
};

inline constexpr std::string_view pgp_field = "PGP signature";

// Every line lands in some field. Names after the first paragraph get its number, a line without a name is a field
// named "line", and a PGP wrapper is one named `pgp_field`.
std::vector<Deb822Field> read_deb822(Bytes text);

struct ListedFile {
  std::string name;
  std::string algorithm;
  std::string digest;
  std::string size;
  std::string rest;  // A .changes gives the section and priority too.
};

bool is_debian_listing(Bytes text);

// Whether this field is a list of files with their digests.
bool lists_files(const Deb822Field& field);

// One for each file in each such field.
std::vector<ListedFile> listed_files(const std::vector<Deb822Field>& fields);

}  // namespace binsmith::archive
