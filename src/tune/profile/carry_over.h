// Fits the profile of one build to another.
#pragma once

#include "profile/profile.h"

namespace binsmith::profile {

struct Fitted {
  Profile profile;
  double share = 1;  // Of the code that ran, weighted by its counts, how much was found again.
};

bool has_fingerprints(const Profile& profile);

// The result serves to lay out code. Its counts are partly guesses, and must not be shown as what ran.
Fitted carry_over(const Profile& old, const program::Program& program);

}  // namespace binsmith::profile
