#include "mpi/ranks/job.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <sstream>

#include "frontend/common/console.hpp"
#include "frontend/common/program.hpp"

namespace halfnn::cli::mpi {
namespace {

/// How often ranks that are at work ask whether another has failed.
constexpr std::chrono::milliseconds roll_call{100};

std::optional<Error> error_of(Task& task) try {
  task.get();
  return std::nullopt;
} catch (const Error& error) {
  return error;
} catch (const std::exception& error) {
  return Error(ErrorCode::io, message_of(error));
}

/// Sends the error of rank `failed` to every rank. Only that rank's `own` is used.
Failure shared_failure(const std::optional<Error>& own, int failed) {
  ErrorCode code = own ? own->code() : ErrorCode::io;
  std::optional<std::int64_t> row = own ? own->row() : std::nullopt;
  std::string message = own ? own->what() : "";
  if (failed != leader) message += fmt::format(" (rank {} on {})", failed, machine_name());
  broadcast(code, failed);
  broadcast(row, failed);
  broadcast_array(message, failed);
  return {code, message, row};
}

}  // namespace

Job::Job() {
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank_);
  MPI_Comm_size(machine, &local_size_);
  MPI_Comm_free(&machine);
}

std::vector<int> Job::share_of(int shards) const {
  std::vector<int> numbers;
  for (int shard = 0; shard < shards; ++shard) {
    if (holder_of(shard) == rank_) numbers.push_back(shard);
  }
  return numbers;
}

void Job::finish(Task& task) const {
  std::optional<Error> error;
  for (bool done = false;;) {
    if (!done && task.ends_within(roll_call)) {
      done = true;
      error = error_of(task);
    }
    const std::vector<std::string> warnings = take_warnings();
    std::array<int, 3> least = {error ? rank_ : size_, done ? 1 : 0, warnings.empty() ? 1 : 0};
    take_least(least);
    const auto [first_failed, all_done, all_silent] = least;
    if (all_silent == 0) relay(warnings);
    if (first_failed < size_) throw shared_failure(error, first_failed);
    if (all_done == 1) return;
  }
}

void Job::relay(const std::vector<std::string>& warnings) const {
  std::string lines;
  for (const std::string& warning : warnings) lines += printable(warning) + '\n';
  std::istringstream all(gather(lines));
  for (std::string line; leads() && std::getline(all, line);) log_warning(line);
}

void Job::together(std::function<void()> work) {
  Task task = start(std::move(work));
  try {
    finish(task);
  } catch (const Failure& failure) {
    end(failure.what());
  }
}

void Job::on_leader(const std::function<void()>& work) {
  together([&] {
    if (leads()) work();
  });
}

void Job::end(std::string_view cause) const {
  if (leads()) log_error(cause);
  throw Ended{};
}

std::string machine_name() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return {name.data(), static_cast<std::size_t>(length)};
}

}  // namespace halfnn::cli::mpi
