// Proofs that a change within a text is incidental.
//
// "Built on 2024-01-01" and "Built on 2024-03-05" differ harmlessly. The tempting answer is to blank whatever looks
// like a date or a path on both sides, and compare the rest. But "expires on 2024-01-01" looks the same, and so does
// the path of a key that the program trusts. A shape can find the value that changed, but says nothing of what it
// means.
//
// So a change passes only on a ground, of which there are three kinds. The format says what the field is, as a comment
// does. Each side's own records vouch for the value, as DWARF does for a folder. Or the use shows what it is, as a call
// of __assert_fail does.
//
// A proof walks both texts from one difference to the next. At each it asks a ground for a rewriting: a value on each
// side that covers the difference, and that is known to be a record of the build. It goes on behind that value, so
// every other byte must be equal, and a harmless change cannot cover for another beside it.
#pragma once

#include <functional>
#include <vector>

#include "diff/difference.h"
#include "diff/evidence/shapes.h"
#include "diff/scope.h"

namespace binsmith::diff {

struct Proof {
  Cause cause = Cause::build_path;
  Both<std::string> values;
  std::optional<Producer> producer;  // If the values show it.
};

// The next place at which two texts differ.
struct Divergence {
  Both<Bytes> texts;
  Both<size_t> at{};
  size_t shared = 0;  // How many bytes before it are equal, and were not rewritten.

  // Whether two parts of the texts start at corresponding places, and cover the difference.
  bool is_within(Both<Bytes> values) const;
};

struct Rewriting {
  Cause cause = Cause::build_path;
  Both<Bytes> values;  // Parts of the texts.
};

using Ground = std::function<std::optional<Rewriting>(const Divergence&)>;

// One proof for each cause. Empty unless the ground explains every difference.
std::vector<Proof> prove(Both<Bytes> texts, const Ground& ground);

// What stands at the difference on both sides, going by its shape alone. The paths end in one file's name.
std::optional<Both<Stamp>> changed_stamps(const Divergence& place);
std::optional<Both<Bytes>> changed_source_paths(const Divergence& place);

// If each side has its own of a pair of `folders` at the difference.
std::optional<Rewriting> changed_folder(std::span<const Both<std::string>> folders, const Divergence& place);

// Empty unless the two differ only in the scope's build paths. They may be binary.
std::vector<Proof> prove_build_paths(const Scope& scope, Both<Bytes> texts);

// For a path that the system follows, such as a run path. There a build's folder is as real as any other, so this is
// empty unless the two differ only in a prefix that installing replaces.
std::vector<Proof> prove_replaced_prefix(const Scope& scope, Both<Bytes> texts);

// Adds a finding for each cause among `proofs`, with the first values seen. Returns whether there was any.
bool add_proofs(const std::vector<Proof>& proofs, Difference& out);

// "old → new". Long values are cut down to the parts that differ.
std::string change_text(Both<std::string_view> values);

}  // namespace binsmith::diff
