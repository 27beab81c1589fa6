// The GPU's streams, pinned memory and free memory, which the library shares with its caller.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <halfnn/halfnn.hpp>
#include <thread>

#include "cuda/runtime/runtime.hpp"
#include "cuda/runtime/workspace.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/model.hpp"
#include "support/on_device.hpp"

namespace halfnn::testing {
namespace {

using namespace std::chrono_literals;

HALFNN_SUITE(Gpu, std::vector<std::string>{"cuda"});

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

TEST_P(Gpu, FencesTellWhichArrayOfScratchWasOverrun) {
  namespace gpu = kernels::gpu;
  static std::vector<int> overrun;
  gpu::WorkspacePool pool(0, 1, false,
                          [](int number, int /*arrays*/) { overrun.push_back(number); });
  for (const int written : {100, 101}) {
    overrun.clear();
    {
      const auto workspace = pool.lease();
      const auto arrays = workspace->carve([](gpu::Carver& carver) {
        return std::array{carver.take<int>(64), carver.take<int>(100), carver.take<int>(1)};
      });
      gpu::fill_bytes(arrays[0], 0, 64, workspace->stream());
      gpu::fill_bytes(arrays[1], 0, written, workspace->stream());
    }
    EXPECT_EQ(overrun, written == 100 ? std::vector<int>() : std::vector{1});
  }
}

/// Kernels read and write pinned memory themselves. It starts `offset` values into its allocation.
template <class T>
void expect_as_pageable(const Index& index, const Vectors<T>& queries, std::size_t offset) {
  std::pmr::vector<T> pinned(offset, pinned_memory());
  pinned.insert(pinned.end(), queries.values.begin(), queries.values.end());
  for (const std::int64_t k : {1, 10, 32, 33, 129, 2049}) {
    const std::int64_t count = std::min(queries.rows(), 300'000 / k + 1);
    const std::size_t places = count * k;
    std::pmr::vector<std::int64_t> ids(offset + places + 1, 77, pinned_memory());
    std::pmr::vector<float> distances(ids.size(), 77, pinned_memory());
    const auto own_ids = std::span(ids).subspan(offset, places);
    const auto own_distances = std::span(distances).subspan(offset, places);
    index.search(view(pinned.data() + offset, count, queries.dim), own_ids, own_distances,
                 {.k = k, .probes = 5});
    const Neighbors found{
        count, k, {own_ids.begin(), own_ids.end()}, {own_distances.begin(), own_distances.end()}};
    EXPECT_TRUE(same(found, index.search(queries.slice(0, count).view(), {.k = k, .probes = 5})));
    EXPECT_EQ(ids.back(), 77) << k;
    EXPECT_EQ(distances.back(), 77) << k;
  }
}

TEST_P(Gpu, PinnedBuffersGiveWhatPageableOnesDo) {
  for (const std::int64_t dim : {32, 19, 400}) {
    const Index index =
        Index::build(clustered(6000, dim, 1).view(), {.lists = 140, .device = device()});
    for (const std::size_t offset : {0, 1}) {
      expect_as_pageable(index, clustered(9001, dim, 2 + offset), offset);
      expect_as_pageable(index, as_floats(clustered(1001, dim, 4 + offset), 0.25F), offset);
    }
  }
}

TEST_P(Gpu, ASearchWaitsForWhatIsQueuedOnTheCallersStream) {
  const Bytes rows = clustered(3000, 32, 1);
  const Index index = Index::build(rows.view(), {.lists = 16, .device = device()});
  const OnDevice source(backend(), rows.values);
  cudaStream_t own = nullptr;
  check(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  for (cudaStream_t stream : {own, cudaStream_t{}}) {
    for (const std::int64_t count : {5, 3000}) {
      const OnDevice queries(backend(), std::vector<std::uint8_t>(count * 32));
      check(cudaDeviceSynchronize());
      check(cudaLaunchHostFunc(
          stream, [](void* /*unused*/) { std::this_thread::sleep_for(50ms); }, nullptr));
      check(cudaMemcpyAsync(queries.span().data(), source.span().data(), count * 32,
                            cudaMemcpyDefault, stream));
      const Neighbors found = index.search(view(queries.span(), 32), {.stream = stream});
      EXPECT_TRUE(same(found, index.search(rows.slice(0, count).view())));
    }
  }
  check(cudaStreamDestroy(own));
}

TEST_P(Gpu, AWarmSearchOfHostMemoryPassesABlockedDefaultStream) {
  const Bytes rows = clustered(3000, 32, 1);
  const Index index = Index::build(rows.view(), {.lists = 16, .device = device()});
  const Neighbors expected = index.search(rows.view());
  index.search(rows.slice(0, 1).view());
  std::atomic<bool> released = false;
  const auto block = [](void* flag) {
    for (int i = 0; i < 2000 && !*static_cast<std::atomic<bool>*>(flag); ++i) {
      std::this_thread::sleep_for(10ms);
    }
  };
  check(cudaLaunchHostFunc(nullptr, block, &released));
  EXPECT_TRUE(same(index.search(rows.view()), expected));
  EXPECT_EQ(index.search(rows.slice(0, 1).view()).ids[0], 0);
  EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
  released = true;
  check(cudaDeviceSynchronize());
}

TEST_P(Gpu, ABadQueryIsNamedThoughTheScanReadsOnlyItsCode) {
  Floats rows = normal(4101, 400, 1);
  const Index index =
      Index::build(rows.view(), {.lists = 8, .device = device(), .quantize = Element::i8});
  rows.values.back() = INFINITY;
  EXPECT_TRUE(fails(ErrorCode::bad_value, "query 4100", [&] { index.search(rows.view()); }));
}

/// A report keeps the scorer from starting before all the queries have arrived.
TEST_P(Gpu, ScoringQueriesAsTheyArriveGivesWhatWaitingForThemDoes) {
  const Floats rows = normal(4101, 400, 1);
  const Index index = Index::build(rows.view(), {.lists = 140, .device = device()});
  const std::pmr::vector<float> pinned(rows.values.begin(), rows.values.end(), pinned_memory());
  SearchReport report;
  const Neighbors waited = index.search(view(pinned, 400), {.probes = 3, .report = &report});
  EXPECT_EQ(report.stages.front().name, "upload");
  EXPECT_TRUE(same(index.search(view(pinned, 400), {.probes = 3}), waited));
  for (std::int64_t q = 0; q < rows.rows(); ++q) ASSERT_EQ(waited.ids_of(q).front(), q);
}

std::vector<kernels::Buffer> all_that_is_free(kernels::Backend& backend) {
  std::vector<kernels::Buffer> ballast;
  for (std::int64_t bytes = std::int64_t{1} << 34; bytes >= 1 << 20;) {
    try {
      ballast.push_back(backend.memory().allocate(bytes, "ballast"));
    } catch (const kernels::OutOfDeviceMemory&) {
      bytes /= 2;
    }
  }
  return ballast;
}

TEST_P(Gpu, AnIndexOutlivesRunningOutOfMemory) {
  const Bytes rows = clustered(20'000, 64, 1);
  Index index = Index::build(rows.view(), {.device = device()});
  const Neighbors expected = search(build(rows), rows.view(), {.k = 100});

  kernels::Buffer reserve = backend().memory().allocate(64 << 20, "a reserve");
  std::vector<kernels::Buffer> ballast = all_that_is_free(backend());
  const Bytes more = rows.repeated(100);
  constexpr ErrorCode code = ErrorCode::out_of_memory;
  EXPECT_TRUE(
      fails(code, "out of GPU memory", [&] { Index::build(more.view(), {.device = device()}); }));
  EXPECT_TRUE(fails(code, "out of GPU memory", [&] { index.add(more.view()); }));
  reserve.reset();
  EXPECT_TRUE(same(index.search(rows.view(), {.k = 100}), expected)) << "in smaller batches";
  ballast.clear();
  EXPECT_TRUE(same(index.search(rows.view(), {.k = 100}), expected));
  EXPECT_EQ(index.add(more.view()).front(), 20'000);
}

TEST_P(Gpu, WorksWhileAnotherThreadCapturesAGraph) {
  const Bytes rows = clustered(20'000, 32, 1);
  Index index = Index::build(rows.slice(0, 15'000).view(), {.lists = 20, .device = device()});
  const OnDevice cleared(backend(), Ids(8));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMemsetAsync(cleared.span().data(), 0, 8, stream));
  Neighbors found;
  std::jthread([&] {
    EXPECT_NO_THROW({
      index.add(rows.slice(15'000, 5000).view());
      found = index.search(rows.slice(0, 3000).view(), {.k = 100, .recall = 1});
    });
  }).join();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
  EXPECT_TRUE(same(found, index.search(rows.slice(0, 3000).view(), {.k = 100, .recall = 1})));
}

/// A call outside the scope of the index's GPU would give the thread a context, which on a machine
/// with several GPUs would be that of GPU 0.
TEST_P(Gpu, AThreadWithoutAContextIsLeftWithoutOne) {
  const auto get_context = reinterpret_cast<int (*)(void**)>(
      ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent"));
  const auto has_context = [&] {
    void* context = nullptr;
    return get_context(&context) != 0 || context != nullptr;
  };
  const Floats rows = normal(30'000, 300, 1);
  kernels::gpu::DeviceScope::unbinds_first_gpu = true;
  std::jthread([&] {
    for (const Originals originals : {Originals::device, Originals::host}) {
      std::optional index =
          Index::build(rows.view(), {.lists = 20, .device = device(), .memory = {originals}});
      EXPECT_FALSE(has_context()) << "after a build";
      index->search(rows.slice(0, 1).view());
      index->search(rows.slice(0, 3000).view(),
                    {.filter = index->prepare(Filter::of_ids(counted(0, 900, 3)))});
      EXPECT_FALSE(has_context()) << "after a search";
      index->upsert(rows.slice(0, 900).view(), counted(0, 900, 3));
      index->compact();
      index->to_bytes();
      EXPECT_FALSE(has_context()) << "after updates";
      index.reset();
      EXPECT_FALSE(has_context()) << "after freeing the index";
    }
  }).join();
  kernels::gpu::DeviceScope::unbinds_first_gpu = false;
}

TEST_P(Gpu, AnIntegratedOneSharesOneBudgetWithTheHost) {
  const auto integrated = kernels::make_cuda_backend(0, {.integrated = true});
  engine::install_gpu(installed_gpu, integrated);
  const Bytes rows = uniform(40'000, 64, 1);
  const auto place_with = [&](std::int64_t host_bytes, Device where) {
    return Index::build(
               rows.view(),
               {.kind = Kind::exact, .device = where, .memory = {.host_bytes = host_bytes}})
        .info()
        .originals;
  };
  EXPECT_EQ(place_with(1 << 20, device()), Originals::device);
  EXPECT_EQ(place_with(1 << 20, Device::cuda(installed_gpu)), Originals::file);
  EXPECT_EQ(place_with(1 << 24, Device::cuda(installed_gpu)), Originals::device);
  EXPECT_GE(*integrated->memory().free_bytes(), *backend().memory().free_bytes() / 2);
}

}  // namespace
}  // namespace halfnn::testing
