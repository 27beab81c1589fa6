#include "mpi/ranks/worker.hpp"

#include <mpi.h>

#include <cstdlib>

#include "frontend/common/interrupt.hpp"

namespace halfnn::cli::mpi {

Task::~Task() {
  if (!outcome_.valid()) return;
  interrupt_work();
  if (!ends_within(std::chrono::seconds(3))) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

Task Worker::start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  auto& added = waiting_.emplace_back([own = std::move(work)] {
    check_interrupt();
    own();
  });
  arrived_.notify_one();
  return Task(added.get_future());
}

void Worker::serve(const std::stop_token& stop) {
  check_interrupt_in_calls();
  std::unique_lock lock(mutex_);
  while (arrived_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    std::packaged_task<void()> next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    next();
    lock.lock();
  }
}

}  // namespace halfnn::cli::mpi
