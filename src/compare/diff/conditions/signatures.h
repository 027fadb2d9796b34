// A signature holds for exact bytes, so no change to what it signs is incidental. Either the signature stayed, and is
// false on one side, or it changed too, and without the signer's key nobody can tell that both are true.
#pragma once

#include "diff/difference.h"
#include "diff/walk/pairing.h"

namespace binsmith::diff {

// Each adds a finding only if `out`, which has all else that was found, would be equivalent.

// For a file that carries its own signature: a signed message or a kernel module, compressed or not.
void check_own_signature(const Scope& scope, Both<Bytes> contents, Difference& out);
void check_own_signature(const Scope& scope, Both<Item*> items, Difference& out);

// For a member that is signed by another, or in its attributes.
void check_signed_members(const Scope& scope, const archive::Container& container_a,
                          const std::vector<MemberPair>& pairs, Difference& out);

// What other files call a signed Mach-O file by, in hex: the "cdhash" of each of its signatures, whole and as usually
// cut. Empty for any other file.
std::vector<std::string> code_directory_hashes(const Blob& file, Budget& budget);

}  // namespace binsmith::diff
