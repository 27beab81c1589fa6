#include <csignal>
#include <nlohmann/json.hpp>

#include "frontend/arguments/arguments.hpp"
#include "frontend/common/console.hpp"
#include "frontend/common/interrupt.hpp"
#include "frontend/common/program.hpp"
#include "mpi/commands/commands.hpp"
#include "mpi/ranks/placement.hpp"

namespace halfnn::cli::mpi {
namespace {

/// Returns the exit code if any rank has no command to run. The first such rank says why.
std::optional<int> refusal(const Job& job, const Invocation& invocation) {
  int first = invocation.command ? job.size() : job.rank();
  take_least({&first, 1});
  if (first == job.size()) return std::nullopt;
  int code = first == job.rank() ? explain(invocation) : 0;
  broadcast(code, first);
  return code;
}

int run_rank(Job& job, const Invocation& invocation) try {
  if (const std::optional<int> code = refusal(job, invocation)) return *code;
  start_console(invocation.common);
  log_each_once();
  std::optional<InterruptGuard> guard;
  if (!job.leads()) {
    hold_log();
    guard.emplace();
  }
  const Common common = placed(invocation.common, job);
  use_device(common.device);
  job.together([&] { use_device(common.device); });

  const auto* build = std::get_if<BuildCommand>(&*invocation.command);
  const Json summary = build != nullptr
                           ? run(job, *build, common)
                           : run(job, std::get<SearchCommand>(*invocation.command), common);
  job.on_leader([&] { print_summary(summary, common); });
  return EXIT_SUCCESS;
} catch (const Ended&) {
  return EXIT_FAILURE;
} catch (const Interrupted& interruption) {
  if (job.leads()) throw;
  // Once one rank has ended, mpirun kills the rest. The leader first removes its temporary file.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::raise(interruption.signal);
  throw;
}

}  // namespace
}  // namespace halfnn::cli::mpi

int main(int argc, char** argv) {
  using namespace halfnn::cli;
  turn_off_hdf5_locks();
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  bool agreed = false;
  const int code = run_program([&] {
    mpi::Job job;
    const int own = mpi::run_rank(job, parse_arguments(argc, argv, Program::halfnn_mpi));
    agreed = true;
    return own;
  });
  // The other ranks know nothing of this failure, and would wait for ever.
  if (!agreed) MPI_Abort(MPI_COMM_WORLD, code);
  MPI_Finalize();
  return code;
}
