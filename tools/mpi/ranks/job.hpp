// The ranks of one run, which succeed or fail together. Every rank makes the same calls, in order.
#pragma once

#include <functional>
#include <halfnn/error.hpp>
#include <string_view>
#include <vector>

#include "mpi/ranks/messages.hpp"
#include "mpi/ranks/worker.hpp"

namespace halfnn::cli::mpi {

/// One rank's error, which every rank throws at the same point.
struct Failure : Error {
  using Error::Error;
};

/// The job has failed, every rank knows it, and the leader has said why.
struct Ended {};

class Job {
 public:
  /// MPI must already be initialised.
  Job();

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool leads() const { return rank_ == leader; }

  /// This rank's number among the ranks of its machine, and how many those are.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }

  /// The numbers of the shards that this rank holds, out of `shards` in all.
  std::vector<int> share_of(int shards) const;
  int holder_of(int shard) const { return shard % size_; }

  Task start(std::function<void()> work) { return worker_.start(std::move(work)); }

  /// Waits for this task of every rank, and has the leader log their warnings. Throws Failure as
  /// soon as one fails, without waiting for the rest.
  void finish(Task& task) const;

  /// Starts `work` and waits for every rank to finish its own. A failure on any rank ends the job.
  void together(std::function<void()> work);
  void on_leader(const std::function<void()>& work);

  /// Throws Ended. Only the leader's cause is logged.
  [[noreturn]] void end(std::string_view cause) const;

  /// Gives the leader the values of all ranks, joined in rank order. Other ranks get their own.
  template <class Array>
  Array gather(Array values) const {
    if (!leads()) send_array(values);
    for (int other = 1; leads() && other < size_; ++other) {
      const auto more = receive_array<Array>(other);
      values.insert(values.end(), more.begin(), more.end());
    }
    return values;
  }

 private:
  void relay(const std::vector<std::string>& warnings) const;

  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  Worker worker_;
};

/// The name of this machine, as MPI reports it.
std::string machine_name();

}  // namespace halfnn::cli::mpi
