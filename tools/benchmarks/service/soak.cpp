// Does everything at once to an index of steady size, and prints the memory in use as it goes.
#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <functional>
#include <future>
#include <numeric>
#include <thread>

#ifdef HALFNN_CUDA
#include <cuda_runtime_api.h>
#endif

#include "benchmarks/service/workload.hpp"

namespace halfnn::benchmarks {
namespace {

constexpr int reports = 12;

/// The GPU memory that all processes together are using.
std::size_t gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
#ifdef HALFNN_CUDA
  cudaMemGetInfo(&free, &total);
#endif
  return total - free;
}

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

std::vector<std::int64_t> ids_from(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

}  // namespace

void soak(const Workload& work) {
  Index index = Index::build(work.rows.all());
  const Batcher batcher(index);
  const std::int64_t batch = work.rows.rows / 200 + 1;
  const float radius = index.search(work.queries.part(0, 1)).distances.back();
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / fmt::format("halfnn-soak-{}", ::getpid());
  std::atomic<std::int64_t> oldest = 0;

  const auto replace_oldest = [&](std::int64_t turn) {
    const View rows = work.rows.part(turn, batch);
    index.upsert(rows, index.add(rows));
    index.remove(ids_from(oldest.fetch_add(batch), batch));
    if (turn % 500 == 499) index.compact({.retrain = turn % 1000 == 999});
  };
  const auto search_some = [&](std::int64_t turn) {
    const Filter filter = Filter::of_ids(ids_from(oldest, 20 * batch));
    index.search(work.queries.part(turn, 100),
                 {.filter = turn % 2 ? index.prepare(filter) : filter});
  };
  const std::vector<std::function<void(std::int64_t)>> jobs = {
      replace_oldest,
      search_some,
      [&](std::int64_t turn) { index.search(work.queries.part(turn, 1 + turn * 37 % 2000)); },
      [&](std::int64_t turn) {
        index.range_search(work.queries.part(turn, 50), radius, {.limit = 500});
      },
      [&](std::int64_t turn) { batcher.search(work.queries.part(turn, 1)); },
      [&](std::int64_t turn) { batcher.search(work.queries.part(turn, 1)); },
      [&](std::int64_t /*turn*/) { index.save(file); }};

  const auto start = Clock::now();
  std::vector<std::atomic<std::int64_t>> turns(jobs.size());
  std::vector<std::future<void>> running(jobs.size());
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    running[job] = std::async(std::launch::async, [&, job] {
      while (seconds_since(start) < work.seconds) jobs[job](turns[job]++);
    });
  }
  for (int report = 1; report <= reports; ++report) {
    std::this_thread::sleep_until(start +
                                  std::chrono::duration<double>(work.seconds * report / reports));
    fmt::print("{:.0f} s: GPU {} MiB, host {} MiB, index {} MiB; calls", seconds_since(start),
               gpu_bytes() >> 20U, resident_bytes() >> 20, index.info().memory_bytes >> 20);
    for (const auto& done : turns) fmt::print(" {}", done.load());
    fmt::print("\n");
  }
  for (auto& job : running) job.wait();
  std::filesystem::remove(file);
  for (auto& job : running) job.get();
}

}  // namespace halfnn::benchmarks
