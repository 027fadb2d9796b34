// Two builds of a .tar.gz may differ only in the time in its header. But if both lie beside the same SHA256SUMS, then
// `sha256sum -c` accepts one and refuses the other. Such lists have too many formats to parse them all, and need not be
// parsed: a digest is too long to be anywhere by chance, so a member that holds another's digest speaks of that member.
#pragma once

#include "diff/difference.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// Makes a changed list a consequence if nothing changed in it but digests, each from that of a member in A to that of
// the same member in B. `results` has one for each of the `pairs`, or null where they are equal.
void explain_changed_digests(const Scope& scope, Both<const archive::Container*> containers,
                             const std::vector<MemberPair>& pairs, std::vector<std::unique_ptr<Difference>>& results);

// Reports each digest that stayed while its member changed. It reads members that are equal, so it acts only if `out`,
// which has all else that was found, would be equivalent and some content has changed.
void find_stale_digests(const Scope& scope, Both<const archive::Container*> containers,
                        const std::vector<MemberPair>& pairs, Difference& out);

}  // namespace binsmith::diff
