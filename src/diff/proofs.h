// Proofs that a change within a string is incidental. Each is a rewriting under which the two sides become equal,
// applied only where there is evidence for it. That a change looks like a path or a date is not enough.
#pragma once

#include <vector>

#include "diff/difference.h"
#include "diff/scope.h"

namespace binsmith::diff {

struct Proof {
  Cause cause = Cause::build_path;
  Both<std::string> values;
};

// A path that two builds do not share is evidence only if it is not one that an installed program would use.
bool could_be_build_path(std::string_view path);

// Empty unless the two differ only in the scope's build paths. They may be binary.
std::vector<Proof> prove_build_paths(const Scope& scope, Both<Bytes> texts);

// Empty unless two lines of text differ only in those and in the time of the build.
std::vector<Proof> prove_line(const Scope& scope, Both<Bytes> lines);

// Empty unless two runs of NUL-terminated strings, as in a program, differ only in build paths, the compiler's date and
// time, and nvcc's names. A time without a date counts only if A's is `compile_time`.
std::vector<Proof> prove_strings(const Scope& scope, Both<Bytes> bytes, Bytes compile_time = {});

// Whether all of the text could be __DATE__, or __TIME__.
bool has_form_of_date(Bytes text);
bool has_form_of_time(Bytes text);

// Adds a finding for each cause among `proofs`, with the first values seen. Returns whether there was any.
bool add_proofs(const std::vector<Proof>& proofs, Difference& out);

// "old → new". Long values are cut down to the part that differs.
std::string change_text(Both<std::string_view> values);

}  // namespace binsmith::diff
