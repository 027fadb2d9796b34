// Saved OCI and Docker images. Their members are named by hash, so any change renames a layer, its config and its
// manifest. We name each blob by its part instead, and check the hashes.
#pragma once

#include "base/json.h"
#include "diff/difference.h"
#include "diff/packages/package.h"

namespace binsmith::diff {

// For a pair of members that play the same part: a finding if either is not what its name says.
void check_blob_names(Both<const archive::Member*> members, const Both<Blob>& contents, Difference& out);

// Compares two of an image's JSON documents, with each hash read as the part that it names. False if they are not JSON.
bool compare_image_documents(const Scope& scope, const Both<Package>& images, Both<Bytes> texts, Difference& out);

}  // namespace binsmith::diff
