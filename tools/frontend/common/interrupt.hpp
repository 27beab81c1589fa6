// Lets Ctrl-C remove temporary files before it ends the program.
#pragma once

namespace halfnn::cli {

struct Interrupted {
  int signal;
};

/// While a guard lives, SIGINT, SIGTERM and SIGHUP are held for `check_interrupt`. If the same
/// signal comes again, it ends the program at once.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();
};

/// Throws Interrupted if a signal is waiting.
void check_interrupt();

/// Makes this thread's long calls of the library do `check_interrupt` as they go.
void check_interrupt_in_calls();

/// Stops the work of other threads at their next check, as a signal would.
void interrupt_work();

}  // namespace halfnn::cli
