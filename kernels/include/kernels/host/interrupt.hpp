// Lets a long call be stopped from the thread that made it.
#pragma once

#include <exception>
#include <functional>

namespace halfnn::kernels {

/// The thread's interrupt check asked to stop.
struct Interrupted : std::exception {};

/// Sets the calling thread's interrupt check, which may be empty.
void set_interrupt_check(std::function<bool()> check);

/// Marks the start of a call. The check is not asked until the call has lasted a moment.
void start_interrupt_clock();

/// Asks the calling thread's check if it is due, and throws Interrupted if the answer is to stop.
void poll_interrupt();

/// While one of these lives, the calling thread's check is not asked.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace halfnn::kernels
