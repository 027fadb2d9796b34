#pragma once

#include "diff/evidence/comments.h"
#include "diff/evidence/proofs.h"

namespace binsmith::diff {

// Finds grounds for the changed lines of two texts.
class LineProver {
 public:
  LineProver(const Scope& scope, Both<Bytes> texts) : scope_(scope), comments_{Comments(texts.a), Comments(texts.b)} {}

  // Empty unless two lines differ only in the folder and the time of the build. They must lie within the texts, and
  // come in their order.
  std::vector<Proof> prove(Both<Bytes> lines);

 private:
  bool is_build_time(Both<Bytes> lines, const Both<Stamp>& stamps);

  const Scope& scope_;
  Both<Comments> comments_;
};

}  // namespace binsmith::diff
