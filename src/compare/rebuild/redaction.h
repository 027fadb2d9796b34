// The one step in which the result of a rebuild loses its secrets. Every report is made of what it leaves.
#pragma once

#include "rebuild/result.h"
#include "report/secrets.h"

namespace binsmith::rebuild {

// A failure's explanation has been through explain's own step.
void hide_secrets(Result& result, report::Secrets& secrets);

}  // namespace binsmith::rebuild
