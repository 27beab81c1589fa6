#include "frontend/common/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <halfnn/interrupt.hpp>
#include <initializer_list>

namespace halfnn::cli {
namespace {

std::atomic<int> waiting = 0;
int guards = 0;

void keep(int signal) {
  waiting = signal;
  std::signal(signal, SIG_DFL);
}

void handle_with(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent process ignored, as nohup does, stays ignored.
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

InterruptGuard::InterruptGuard() {
  if (guards++ == 0) handle_with(keep);
}

InterruptGuard::~InterruptGuard() {
  if (--guards == 0) handle_with(SIG_DFL);
}

void check_interrupt() {
  if (waiting != 0) throw Interrupted{waiting};
}

void check_interrupt_in_calls() {
  set_interrupt_check([] {
    check_interrupt();
    return false;
  });
}

void interrupt_work() { waiting = SIGTERM; }

}  // namespace halfnn::cli
