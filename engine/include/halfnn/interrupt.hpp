// Stops long calls, as Ctrl-C should.
#pragma once

#include <functional>

#include "halfnn/export.hpp"

namespace halfnn {

/// Returns true to stop the call that is in progress.
using InterruptCheck = std::function<bool()>;

/// Sets the check for the calls that this thread makes from now on. An empty check turns it off.
///
/// A long call asks the check on this thread, about 25 times a second. If the answer is to stop,
/// the call fails with `ErrorCode::cancelled` and changes no row. An update that has already taken
/// effect only skips its upkeep, and succeeds. An exception that the check throws reaches the
/// caller. A batcher's searches are never stopped.
HALFNN_API void set_interrupt_check(InterruptCheck check);

}  // namespace halfnn
