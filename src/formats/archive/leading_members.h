#pragma once

#include "archive/container.h"

namespace binsmith::archive {

// Whether readers look for the member at this plain path only at the front of an archive: a jar's manifest and
// signatures, a document's media type, or the records of an Alpine, Arch or BSD package or of a virtual appliance.
bool must_lead(Format format, std::string_view path);

}  // namespace binsmith::archive
