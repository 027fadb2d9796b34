#pragma once

#include <string_view>

namespace binsmith::archive {

// What holds for every container of one format. Each default is the one that lets the least pass as harmless, so a new
// format needs only a name. There is one object for each format, and formats are told apart by its address.
struct Format {
  std::string_view name;

  // Its members are files on the user's disk, which cost something to read.
  bool is_on_disk = false;

  // Its members come in an order that readers can see.
  bool has_order = true;

  // Readers unpack "./a" as "a". Otherwise they look members up by their exact names.
  bool names_are_paths = false;

  // Each member is compressed by itself, and Member::stored is its packed form.
  bool packs_members = false;

  // Unpacking gives files the owners that are recorded.
  bool restores_owners = true;

  // Unpacking creates no folder unasked, so each must come before what it holds.
  bool needs_folders_first = true;

  // Whether readers look for the member at this plain path only at the front. Null if they never do.
  bool (*must_lead)(std::string_view path) = nullptr;

  bool operator==(const Format& other) const { return this == &other; }
};

}  // namespace binsmith::archive
