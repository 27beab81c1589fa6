// The thread that does a rank's own work, so that its main thread is free to hear from the others.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace halfnn::cli::mpi {

/// Work that was handed to the Worker.
class Task {
 public:
  explicit Task(std::future<void> outcome) : outcome_(std::move(outcome)) {}
  Task(Task&&) = default;
  Task& operator=(Task&&) = delete;

  /// Only a failing job leaves work unfinished. That is interrupted, which lets it remove its
  /// temporary files; if it does not stop within seconds, the job is aborted.
  ~Task();

  bool ends_within(std::chrono::microseconds time) const {
    return outcome_.wait_for(time) == std::future_status::ready;
  }

  /// Throws what the work did. At most once.
  void get() { outcome_.get(); }

 private:
  std::future<void> outcome_;
};

/// One thread serves all tasks, in order, since a thread's first call of a GPU is slow.
class Worker {
 public:
  Task start(std::function<void()> work);

 private:
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<std::packaged_task<void()>> waiting_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace halfnn::cli::mpi
