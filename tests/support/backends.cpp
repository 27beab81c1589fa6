#include "backends.hpp"

#include <algorithm>

#include "base/input.hpp"
#include "kernels/cuda.hpp"
#include "search/search.hpp"
#include "support/remote.hpp"

namespace halfnn::testing {

std::vector<std::string> devices() { return {"cpu", "cuda"}; }

std::vector<std::string> with_remote(std::vector<std::string> names) {
  names.emplace_back("remote");
  return names;
}

std::vector<std::string> cpu_variants() {
#ifdef __aarch64__
  return {"cpu_portable", "cpu_neon"};
#else
  return {"cpu_portable", "cpu_avx2", "cpu_avx512"};
#endif
}

std::vector<std::string> variants() {
  std::vector<std::string> names = cpu_variants();
  names.insert(names.end(), {"cuda", "cuda_batched", "cuda_ampere", "cuda_hopper", "cuda_tiny"});
  return names;
}

kernels::Simd BackendTest::simd() const {
  using kernels::Simd;
  if (GetParam() == "cpu_portable") return Simd::portable;
  if (GetParam() == "cpu_avx2") return Simd::avx2;
  if (GetParam() == "cpu_avx512") return Simd::avx512;
  if (GetParam() == "cpu_neon") return Simd::neon;
  return kernels::best_simd();
}

void BackendTest::SetUp() {
  compute_.threads = 3;
  if (on_gpu()) {
    kernels::CudaTuning tuning;
    if (GetParam() == "cuda_tiny") {
      tuning = {.scratch_bytes = 2 << 20, .survivor_capacity = 12, .sort_capacity = 20'000};
    }
    tuning.whole_codebook = GetParam() != "cuda_tiny";
    tuning.own_instructions = GetParam() != "cuda_ampere";
    tuning.always_warpgroups = GetParam() == "cuda_hopper";
    if (GetParam() != "cuda") tuning.least_tensor_work = 0;
    if (GetParam() != "cuda" && GetParam() != "cuda_batched") tuning.least_paused_bytes = 0;
    tuning.bit_products = GetParam() != "cuda_ampere";
    tuning.memory_pools = GetParam() != "cuda_ampere";
    if (GetParam() == "cuda_ampere") tuning.shared_bytes = 99 << 10;
    tuning.least_coded_bytes = 0;
    tuning.small_path = GetParam() == "cuda";
    tuning.on_overrun = [](int number, int arrays) {
      ADD_FAILURE() << "array " << number << " of the " << arrays << " in scratch was overrun";
    };
    // After a kernel's fault, every CUDA call of the process fails. That must not look like a skip.
    static bool had_gpu = false;
    try {
      compute_.backend = kernels::make_cuda_backend(0, tuning);
      had_gpu = true;
      usual_gpu_ = kernels::make_cuda_backend(0, {.on_overrun = tuning.on_overrun});
      engine::install_gpu(0, usual_gpu_);
    } catch (const kernels::DeviceError& error) {
      ASSERT_FALSE(had_gpu) << "an earlier test left the GPU unusable: " << error.what();
      GTEST_SKIP() << "no GPU: " << error.what();
    }
    return;
  }
  if (GetParam() == "remote") {
    compute_.backend = make_remote_backend(compute_.threads);
    return engine::install_gpu(installed_gpu, compute_.backend);
  }
  if (!kernels::can_run(simd())) GTEST_SKIP() << "this processor lacks the instructions";
  compute_.backend = kernels::make_cpu_backend(compute_.threads, simd());
}

std::uint64_t BackendTest::cpu_number() const {
  const std::vector<std::string> names = cpu_variants();
  return std::ranges::find(names, GetParam()) - names.begin();
}

Neighbors search(const engine::Snapshot& snapshot, View queries, const SearchOptions& options) {
  const std::size_t values = queries.rows * options.k;
  Neighbors found{queries.rows, options.k, std::vector<std::int64_t>(values, 0x5a5a5a5a5a),
                  std::vector<float>(values, -7)};
  const engine::Effort effort = engine::choose_effort(snapshot, options);
  const kernels::Matrix matrix = engine::checked_queries(queries, snapshot.dim(), "query");
  engine::search(
      snapshot,
      engine::arrived(snapshot, matrix, options, found.ids.data(), found.distances.data()), options,
      effort);
  return found;
}

std::vector<std::vector<std::int64_t>> members_of(const engine::ListStore& store) {
  std::vector<std::vector<std::int64_t>> lists;
  const std::vector<std::int64_t> ids = store.read_ids();
  auto next = ids.begin();
  for (const std::int32_t size : store.sizes()) {
    lists.emplace_back(next, next + size);
    next += size;
  }
  return lists;
}

Candidates probed_rows(const engine::Snapshot& snapshot, View queries, std::int64_t k, int probes) {
  const int count = snapshot.list_count();
  if (count == 1) return {};
  std::vector<std::int32_t> ranks(queries.rows * count);
  for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = static_cast<std::int32_t>(i % count);
  snapshot.compute().backend->searcher().rank_lists(engine::checked(queries, "query"),
                                                    snapshot.centroids.table(), ranks);
  const engine::Stores& stores = snapshot.stores;
  return [=, lists = members_of(stores.is_compressed() ? stores.widest() : stores.primary())](
             std::int64_t query) {
    for (int used = probes;; used *= 2) {
      std::vector<std::int64_t> ids;
      for (int list = 0; list < std::ssize(lists); ++list) {
        if (ranks[query * count + list % count] >= used) continue;
        ids.insert(ids.end(), lists[list].begin(), lists[list].end());
      }
      if (std::ssize(lists) > count) {
        std::ranges::sort(ids);
        ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
      }
      if (std::ssize(ids) >= k || used >= count) return ids;
    }
  };
}

}  // namespace halfnn::testing
