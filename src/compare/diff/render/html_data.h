// The tree of differences as data for the page's script. html/model.js reads it.
#pragma once

#include <unordered_map>

#include "diff/compare.h"
#include "report/html.h"

namespace binsmith::diff {

// The class that colours a root cause.
const char* tone_of(Cause cause);

class PageData {
 public:
  explicit PageData(const Difference& root);

  // What a link to the finding's place ends with.
  std::string anchor_of(const Located& located) const;

  // False if some was left out for lack of room.
  bool write(report::HtmlWriter& html) const;

 private:
  struct Node {
    const Difference* difference;
    size_t parent;
  };

  // Returns how many fit.
  size_t write_nodes(report::Sink& out) const;
  bool write_diffs(size_t node_count, report::Sink& out) const;

  std::vector<Node> nodes_;  // Breadth first, so that a limit on size cuts the finest detail.
  std::unordered_map<const Difference*, size_t> first_child_;
};

}  // namespace binsmith::diff
