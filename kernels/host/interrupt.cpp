#include "kernels/host/interrupt.hpp"

#include <chrono>
#include <optional>
#include <utility>

namespace halfnn::kernels {
namespace {

constexpr std::chrono::milliseconds check_interval{40};

struct Polling {
  bool has_check = false;
  int shields = 0;
  std::optional<std::chrono::steady_clock::time_point> due;
};

// The check has a destructor, which makes it slower to reach than the rest.
thread_local Polling polling;
thread_local std::function<bool()> thread_check;

}  // namespace

void set_interrupt_check(std::function<bool()> check) {
  polling.has_check = static_cast<bool>(check);
  thread_check = std::move(check);
}

void start_interrupt_clock() { polling.due.reset(); }

void poll_interrupt() {
  if (!polling.has_check || polling.shields > 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (!polling.due) polling.due = now + check_interval;
  if (now < *polling.due) return;
  polling.due = now + check_interval;
  // The check may itself call the library, or replace the thread's check.
  const Uninterrupted checking;
  if (std::function(thread_check)()) throw Interrupted();
}

Uninterrupted::Uninterrupted() { ++polling.shields; }

Uninterrupted::~Uninterrupted() { --polling.shields; }

}  // namespace halfnn::kernels
