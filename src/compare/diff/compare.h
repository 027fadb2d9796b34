#pragma once

#include "diff/difference.h"
#include "diff/options.h"

namespace binsmith::diff {

enum class Verdict : uint8_t { identical, equivalent, different };

std::string_view name_of(Verdict verdict);

// A finding with the members and section that lead to it, from the outside in.
struct Located {
  std::vector<const Difference*> path;
  const Finding* finding = nullptr;

  const Difference* file() const;  // Null for the input itself.
};

struct LocatedAlert {
  Located place;  // It has no finding.
  const Alert* alert = nullptr;
};

struct Comparison {
  std::unique_ptr<Difference> root;  // The lists below point into it.
  Verdict verdict = Verdict::identical;
  bool is_complete = true;
  bool is_known_to_differ = false;  // An incomplete comparison of two folders may not have got that far.

  // By suspect or else cause, with the likeliest reason for the verdict first, and then in the order of the tree.
  std::vector<Located> findings;
  std::vector<Located> consequences;
  std::vector<Located> set_aside;

  // Each path ends with a node of the kind `function`, and there is no finding.
  std::vector<Located> functions;

  // The grave ones first, and then by topic.
  std::vector<LocatedAlert> alerts;

  std::set<std::string> kept_fixes;  // Those of a stored report.
};

// Fills in the rest from the tree.
void draw_verdict(const Options& options, Comparison& result);

// Compares two files or folders. Throws only if one of them cannot be opened.
Comparison compare(const Both<std::string>& paths, const Options& options, bool shows_progress = false);

// Stands for a comparison that could not be made. `fix` is static text.
Comparison not_compared(const Both<std::string>& names, std::string reason, std::string_view fix);

// The same for a file that only one side has.
Comparison unpaired(const Both<std::string>& names, Side present);

}  // namespace binsmith::diff
