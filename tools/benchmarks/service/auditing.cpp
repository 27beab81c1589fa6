// The cases of the service benchmark that measure what audits give and what they cost.
#include <fmt/format.h>

#include <memory>
#include <memory_resource>

#include "benchmarks/service/timings.hpp"

#ifdef HALFNN_CUDA
#include <cuda_runtime_api.h>
#endif

namespace halfnn::benchmarks {
namespace {

/// Copies bytes to pinned host memory or, if `on_gpu`, to the GPU's.
std::shared_ptr<std::byte> placed(std::span<const std::byte> bytes, [[maybe_unused]] bool on_gpu) {
#ifdef HALFNN_CUDA
  if (void* memory = nullptr; on_gpu) {
    if (cudaMalloc(&memory, bytes.size()) != cudaSuccess) throw std::bad_alloc();
    cudaMemcpy(memory, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    return {static_cast<std::byte*>(memory), cudaFree};
  }
#endif
  const auto copy =
      std::make_shared<std::pmr::vector<std::byte>>(bytes.begin(), bytes.end(), pinned_memory());
  return {copy, copy->data()};
}

/// Searches batches of the workload's queries, with every buffer in one kind of memory.
class Caller {
 public:
  Caller(const Matrix& queries, std::int64_t batch, bool on_gpu)
      : queries_(queries),
        places_(std::min(batch, queries.rows) * k),
        placed_(placed(queries.bytes, on_gpu)),
        results_(placed(std::vector<std::byte>(12 * places_), on_gpu)) {}

  void search(const Index& index, std::int64_t turn, const SearchOptions& options) const {
    View part = queries_.part(turn, places_ / k);
    part.data = placed_.get() + (static_cast<const std::byte*>(part.data) - queries_.bytes.data());
    auto* ids = reinterpret_cast<std::int64_t*>(results_.get());
    index.search(part, std::span(ids, places_),
                 std::span(reinterpret_cast<float*>(ids + places_), places_), options);
  }

 private:
  const Matrix& queries_;
  std::int64_t places_;
  std::shared_ptr<std::byte> placed_;
  std::shared_ptr<std::byte> results_;
};

/// Times a stream on an index that audits it, against the same stream on a twin that does not. The
/// two take turns, so that a slow spell of the machine falls on both.
void time_stream(const Workload& work, const Index& index, const Index& twin, std::int64_t batch,
                 bool on_gpu) {
  constexpr int rounds = 20;
  const Caller caller(work.queries, batch, on_gpu);
  std::int64_t turn = 0;
  while (turn * batch < 4000) caller.search(index, turn++, {});
  std::int64_t audit_count = 0;
  set_log_handler([&](LogLevel /*level*/, std::string_view message) {
    audit_count += static_cast<int>(message.starts_with("audited"));
  });
  Timings audited;
  Timings plain;
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t first = turn;
    for (const auto start = Clock::now();
         turn == first || seconds_since(start) < work.seconds / rounds; ++turn) {
      audited.time([&] { caller.search(index, turn, {}); });
    }
    for (std::int64_t again = first; again < turn; ++again)
      plain.time([&] { caller.search(twin, again, {}); });
  }
  set_log_handler({});
  fmt::print(
      "batch of {} in {} memory: {:.1f} us without audits; with them {:.3f} times as long, and "
      "{:.2f} times at the 99th percentile; {} audits in {} calls\n",
      batch, on_gpu ? "GPU" : "host", 1e6 * plain.total() / plain.calls(),
      audited.total() / plain.total(), audited.quantile(0.99) / plain.quantile(0.99), audit_count,
      audited.calls());
}

void time_first_batch(const Workload& work) {
  const Caller caller(work.queries, large_batch, false);
  Timings first;
  Timings later;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const Index index = Index::build(work.rows.all(), {.metric = work.metric, .seed = seed});
    // This search makes room for the scratch, as any first search must.
    caller.search(index, 0, {.probes = 4 * index.probes_for({})});
    first.time([&] { caller.search(index, 0, {}); });

    later.time([&] { caller.search(index, 0, {}); });
  }
  fmt::print("first batch of {}: {:.0f} us and at most {:.0f}, against {:.0f} us for the next\n",
             large_batch, 1e6 * first.quantile(0.5), 1e6 * first.quantile(1),
             1e6 * later.quantile(0.5));
}

/// The recall of the queries after the first 2,000, when each is a call of its own.
double recall_of_singles(const Index& index, const Matrix& queries, const SearchOptions& options) {
  const std::int64_t first = std::min<std::int64_t>(2000, queries.rows / 2);
  Neighbors found{queries.rows - first, options.k, {}, {}};
  for (std::int64_t q = 0; q < queries.rows; ++q) {
    const Neighbors one = index.search(queries.part(q, 1), options);
    if (q < first) continue;
    found.ids.insert(found.ids.end(), one.ids.begin(), one.ids.end());
    found.distances.insert(found.distances.end(), one.distances.begin(), one.distances.end());
  }
  View rest = queries.part(first, 1);
  rest.rows = found.queries;
  return recall_of(found, index, rest);
}

}  // namespace

void recall(const Workload& work) {
  const auto built = [&](bool audit) {
    return Index::build(work.rows.all(), {.metric = work.metric, .audit = audit});
  };
  const Index plain = built(false);
  const Index for_batches = built(true);
  const Index for_singles = built(true);
  for (const std::int64_t wanted : {1, 10, 100}) {
    for (const double asked : {0.9, 0.95, 0.99}) {
      const SearchOptions options{.k = wanted, .recall = asked};
      const double of_batch = recall_of(for_batches, work.queries.all(), options);
      const double of_singles = recall_of_singles(for_singles, work.queries, options);
      fmt::print(
          "k {}, asked {}: curves {:.3f} with {} probes, first batch {:.3f} with {}, single "
          "queries {:.3f} with {}\n",
          wanted, asked, recall_of(plain, work.queries.all(), options), plain.probes_for(options),
          of_batch, for_batches.probes_for(options), of_singles, for_singles.probes_for(options));
    }
  }
}

void audits(const Workload& work) {
  time_first_batch(work);
  // Both are tuned, so that no audit has to make the effort of one differ from the other's.
  const auto built = [&](bool audit) {
    return Index::build(work.rows.all(),
                        {.metric = work.metric, .tune_with = work.queries.all(), .audit = audit});
  };
  const Index index = built(true);
  const Index twin = built(false);
  for (const bool on_gpu : {false, true}) {
    if (on_gpu && !index.info().device.starts_with("cuda")) return;
    for (const std::int64_t batch : {1, 100, 1000, 10'000})
      time_stream(work, index, twin, batch, on_gpu);
  }
}

}  // namespace halfnn::benchmarks
