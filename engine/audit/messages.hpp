// What audits tell the user.
#pragma once

#include "audit/audit.hpp"

namespace halfnn::engine {

/// Logs any audit, at the level of debugging.
void tell_of_audit(const Snapshot& snapshot, const Request& request, const Finding& finding);

void tell_of_boost(const Snapshot& snapshot, const Request& request, const Finding& finding,
                   bool rows_changed);

void tell_of_reach(const Request& request, const Finding& finding);

/// These two log only the first time that they are called for an index.
void tell_of_limits(const Snapshot& snapshot);
void tell_of_failure(const Snapshot& snapshot, const Error& error);

}  // namespace halfnn::engine
