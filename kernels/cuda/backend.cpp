#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>

#include "cuda/edit/assign.hpp"
#include "cuda/runtime/memory_pool.hpp"
#include "cuda/runtime/stage_timer.hpp"
#include "cuda/search/nearest_lists.hpp"
#include "cuda/search/scratch.hpp"
#include "cuda/search/search.hpp"
#include "cuda/search/small_search.hpp"
#include "kernels/cuda.hpp"

namespace halfnn::kernels {
namespace {

using gpu::Carver;

/// Operations other than a search go through scratch in parts of about this size.
constexpr std::int64_t part_bytes = std::int64_t{64} << 20;

std::int64_t rows_per_part(std::int64_t rows, std::int64_t bytes_each) {
  return std::min(rows, std::max<std::int64_t>(1, part_bytes / bytes_each));
}

/// Enqueues copying `values` to the workspace's scratch, in place of all else there.
template <class T>
std::remove_const_t<T>* carried(gpu::Workspace& workspace, std::span<T> values) {
  auto* held = workspace.carve(
      [&](Carver& carver) { return carver.take<std::remove_const_t<T>>(std::ssize(values)); });
  gpu::copy(held, values.data(), std::ssize(values), workspace.stream());
  return held;
}

class CudaBackend final : public Backend, public DeviceMemory {
 public:
  CudaBackend(int ordinal, const CudaTuning& tuning) : ordinal_(ordinal), tuning_(tuning) {
    const gpu::DeviceScope scope(ordinal);
    cudaDeviceProp properties{};
    gpu::check(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
    name_ = "cuda:" + std::to_string(ordinal) + " (" + properties.name + ")";
    multiprocessors_ = properties.multiProcessorCount;
    const int architecture = gpu::kernel_architecture();
    if (architecture == 0) {
      throw DeviceError("this build of halfnn has no code for " + name_ +
                        ", of compute capability " + std::to_string(properties.major) + "." +
                        std::to_string(properties.minor));
    }
    tuning_.whole_codebook &= properties.sharedMemPerBlockOptin >= gpu::whole_codebook_bytes;
    tuning_.hopper &= properties.major == 9 && properties.minor == 0 && architecture == 90;
    gpu::prepare_small_pick();
    memory_ = std::make_shared<gpu::MemoryPool>(ordinal);
  }

  std::string name() const override { return name_; }

  Buffer allocate(std::int64_t bytes, std::string_view purpose) override {
    const gpu::DeviceScope scope(ordinal_);
    return memory_->allocate(bytes, purpose);
  }

  std::optional<std::int64_t> free_bytes() override {
    const gpu::DeviceScope scope(ordinal_);
    std::size_t free = 0;
    std::size_t total = 0;
    gpu::check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return static_cast<std::int64_t>(free);
  }

  bool on_host() const override { return false; }

  void copy_all(std::span<const Transfer> transfers) override {
    run("copy", [&](gpu::Workspace&, cudaStream_t stream) {
      for (const Transfer& one : transfers) gpu::copy_bytes(one.to, one.from, one.bytes, stream);
    });
  }

  void gather(std::span<const std::byte* const> from, std::int64_t bytes, std::byte* to) override {
    run("gather", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      const std::int64_t part = rows_per_part(std::ssize(from), bytes + 8);
      const auto [addresses, dense] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<const std::byte*>(part),
                          carver.take<std::byte>(part * bytes)};
      });
      for (std::int64_t first = 0; first < std::ssize(from); first += part) {
        const std::int64_t count = std::min(part, std::ssize(from) - first);
        gpu::copy(addresses, &from[first], count, stream);
        gpu::gather_bytes(addresses, count, bytes, dense, stream);
        gpu::copy(to + first * bytes, dense, count * bytes, stream);
      }
    });
  }

  DeviceMemory* locate(const void* memory) override {
    const gpu::DeviceScope scope(ordinal_);
    cudaPointerAttributes attributes{};
    gpu::check(cudaPointerGetAttributes(&attributes, memory), "locating a buffer");
    if (attributes.type == cudaMemoryTypeManaged) return this;
    if (attributes.type != cudaMemoryTypeDevice) return nullptr;
    if (attributes.device == ordinal_) return this;
    throw ForeignMemory("a buffer is on cuda:" + std::to_string(attributes.device) +
                        ", but the index is on " + name_);
  }

  void await(void* stream) override {
    const gpu::DeviceScope scope(ordinal_);
    gpu::check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)),
               "waiting for the caller's stream");
  }

  std::int64_t first_misfit(Matrix rows, Element element, bool exactly) override {
    auto first = static_cast<unsigned long long>(rows.count);
    if (rows.count == 0) return 0;
    run("check", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      unsigned long long* lowest = carried(workspace, std::span(&first, 1));
      gpu::find_misfit(rows, element, exactly, lowest, stream);
      gpu::copy(&first, lowest, 1, stream);
    });
    return static_cast<std::int64_t>(first);
  }

  void upload(Matrix from, Rows to) override {
    run("upload", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      if (from.device != nullptr) return gpu::convert_rows(from, nullptr, to, stream);
      const std::int64_t part = rows_per_part(from.count, from.row_bytes());
      std::byte* dense = workspace.carve(
          [&](Carver& carver) { return carver.take<std::byte>(gpu::dense_bytes(from, part)); });
      for (std::int64_t first = 0; first < from.count; first += part) {
        const std::int64_t count = std::min(part, from.count - first);
        gpu::upload_rows(from.slice(first, count), dense,
                         {to.row(first), to.element, count, to.dim}, stream);
      }
    });
  }

  std::int64_t take_distinct(Matrix from, std::span<const std::int64_t> numbers, Rows to) override {
    int kept = 0;
    to.count = std::ssize(numbers);
    run("sample", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      const std::int64_t slots = 2 * to.count;
      const auto [chosen, set] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::int64_t>(to.count),
                          gpu::RowSet{slots, carver.take<unsigned long long>(slots),
                                      carver.take<unsigned>(slots), carver.take<int>(to.count),
                                      carver.take<std::byte>(gpu::RowSet::spare_for(to.count)),
                                      carver.take<int>(1)}};
      });
      gpu::copy(chosen, numbers.data(), to.count, stream);
      gpu::convert_rows(from, chosen, to, stream);
      gpu::keep_distinct(to, chosen, set, stream);
      gpu::copy(&kept, set.count, 1, stream);
      gpu::wait(stream);
      if (kept < to.count) gpu::convert_rows(from, chosen, to.slice(0, kept), stream);
    });
    return kept;
  }

  void pack(std::span<const float> values, CentroidTable table) override {
    run("pack", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      gpu::pack_centroids(carried(workspace, values), table, stream);
    });
  }

  void assign(Rows rows, CentroidTable centroids, const Assignment& out) override {
    run("assign", [&](gpu::Workspace& workspace, cudaStream_t) {
      gpu::assign(rows, centroids, out, workspace, tuning_, multiprocessors_);
    });
  }

  std::vector<std::int32_t> append(Rows rows, std::span<const std::int32_t> labels, RowIds ids,
                                   Lists lists) override {
    std::vector<std::int32_t> added(lists.count + 1, static_cast<std::int32_t>(rows.count));
    run("append", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      const std::int64_t given = ids.given == nullptr ? 0 : rows.count;
      const auto [device_labels, device_ids, order, starts] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::int32_t>(rows.count), carver.take<std::int64_t>(given),
                          carver.take<std::int32_t>(rows.count),
                          carver.take<std::int32_t>(lists.count)};
      });
      gpu::copy(device_labels, labels.data(), rows.count, stream);
      gpu::copy(device_ids, ids.given, given, stream);
      if (given > 0) ids.given = device_ids;
      gpu::append_rows(rows, device_labels, ids, lists, order, starts, memory_->handle(), stream);
      gpu::copy(added.data(), starts, lists.count, stream);
    });
    std::adjacent_difference(added.begin(), added.end(), added.begin());
    added.erase(added.begin());
    return added;
  }

  void compute_terms(Lists lists) override {
    if (lists.longest == 0) return;
    run("measure",
        [&](gpu::Workspace&, cudaStream_t stream) { gpu::compute_terms(lists, stream); });
  }

  void encode(Rows rows, std::span<const std::int32_t> labels, Lists lists, Rows codes) override {
    run("encode", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      if (!lists.book) return gpu::quantize(rows, lists.quantizer, codes, nullptr, stream);
      const std::int64_t part = rows_per_part(rows.count, 8 * padded_dim(rows.dim));
      const auto [device_labels, residuals] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::int32_t>(rows.count),
                          carver.take<float>(part * padded_dim(rows.dim))};
      });
      gpu::copy(device_labels, labels.data(), rows.count, stream);
      for (std::int64_t first = 0; first < rows.count; first += part) {
        const std::int64_t count = std::min(part, rows.count - first);
        gpu::encode_rows(rows.slice(first, count), device_labels + first, lists, residuals,
                         codes.slice(first, count), stream);
      }
    });
  }

  void move(std::span<const Move> moves, std::int64_t stride) override {
    int longest = 0;
    for (const Move& one : moves) longest = std::max(longest, one.from.size);
    if (longest == 0) return;
    run("move", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      gpu::move_rows(carried(workspace, moves), static_cast<int>(moves.size()), longest, stride,
                     stream);
    });
  }

  void write_tombstones(std::span<const TombstoneRun> runs) override {
    int longest = 0;
    for (const TombstoneRun& one : runs) longest = std::max(longest, one.count);
    if (longest == 0) return;
    run("stamp", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      gpu::write_tombstones(carried(workspace, runs), static_cast<int>(runs.size()), longest,
                            stream);
    });
  }

  void filter_rows(Lists lists, IdSet allowed, std::span<std::int32_t* const> allowed_places,
                   std::span<std::int32_t> counts) override {
    run("sift", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      const auto [addresses, tallies] = workspace.carve([&](Carver& carver) {
        return std::tuple{
            allowed_places.empty() ? nullptr : carver.take<std::int32_t*>(lists.count),
            carver.take<std::int32_t>(lists.count)};
      });
      gpu::copy(addresses, allowed_places.data(), std::ssize(allowed_places), stream);
      gpu::fill_bytes(tallies, 0, lists.count, stream);
      if (lists.longest > 0) gpu::filter_rows(lists, allowed, addresses, tallies, stream);
      gpu::copy(counts.data(), tallies, lists.count, stream);
    });
  }

  void rank_lists(Matrix queries, CentroidTable centroids, std::span<std::int32_t> lists) override {
    run("rank", [&](gpu::Workspace& workspace, cudaStream_t stream) {
      const std::int64_t per_query = std::ssize(lists) / queries.count;
      Rows padded{nullptr, queries.element, 0, queries.dim};
      const std::int64_t part =
          rows_per_part(queries.count, padded.stride() + 4 * (centroids.pitch() + per_query));
      const auto [dense, data, facts, scores, ranks] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::byte>(gpu::dense_bytes(queries, part)),
                          carver.take<std::byte>(part * padded.stride()),
                          carver.take<QueryFacts>(part),
                          carver.take<std::uint32_t>(part * centroids.pitch()),
                          carver.take<std::int32_t>(part * per_query)};
      });
      padded.data = data;
      for (std::int64_t first = 0; first < queries.count; first += part) {
        padded.count = std::min(part, queries.count - first);
        std::int32_t* own = &lists[first * per_query];
        gpu::upload_rows(queries.slice(first, padded.count), dense, padded, stream);
        gpu::copy(ranks, own, padded.count * per_query, stream);
        gpu::compute_facts(padded, {.frame = centroids.frame}, facts, workspace.signals(), stream);
        gpu::score_centroids(padded, facts, centroids, scores, multiprocessors_, stream);
        gpu::rank_lists(scores, static_cast<int>(padded.count), centroids, ranks,
                        static_cast<int>(per_query), stream);
        gpu::copy(own, ranks, padded.count * per_query, stream);
      }
    });
  }

  void pick(const SearchTask& task, std::span<std::int32_t> lists) override {
    const gpu::DeviceScope scope(ordinal_);
    pick_into(task, lists.data(), *searches_.lease());
  }

  void search(const SearchTask& task) override {
    const gpu::DeviceScope scope(ordinal_);
    const gpu::Range range("search");
    Buffer chosen;  // Outlives the lease, which waits for the stream after an error.
    const auto workspace = searches_.lease();
    const CudaTuning tuning = tuning_for(task);
    if (gpu::search_small(task, *workspace, tuning, multiprocessors_)) return;
    if (task.probes_all() || task.chosen != nullptr ||
        !gpu::NearestLists::shortlists(task.centroids)) {
      return gpu::search_in_batches(task, *workspace, tuning, multiprocessors_);
    }
    const std::int64_t count = task.queries.count;
    const std::int64_t most =
        std::clamp<std::int64_t>(gpu::MemoryPool::largest_pooled / 4 / task.probes, 1, count);
    chosen = memory_->allocate(4 * most * task.probes, "scratch");
    auto* lists = reinterpret_cast<std::int32_t*>(chosen.get());
    for (std::int64_t first = 0; first < count; first += most) {
      SearchTask part = task.part(first, std::min(most, count - first));
      pick_into(part, lists, *workspace);
      part.chosen = lists;
      part.chosen_in_order = true;
      gpu::search_in_batches(part, *workspace, tuning, multiprocessors_);
    }
  }

  void rerank(const SearchTask& task, const std::int64_t* addresses, int depth) override {
    const gpu::DeviceScope scope(ordinal_);
    gpu::rerank(task, addresses, depth, *searches_.lease());
  }

 private:
  CudaTuning tuning_for(const SearchTask& task) const {
    CudaTuning tuning = tuning_;
    tuning.scratch_bytes = std::min(tuning.scratch_bytes, task.scratch_bytes);
    return tuning;
  }

  void pick_into(const SearchTask& task, std::int32_t* lists, gpu::Workspace& workspace) {
    gpu::StageTimer timer(task.profile, workspace.stream());
    timer.start("score");
    gpu::NearestLists(workspace, *memory_, tuning_for(task), multiprocessors_)
        .pick(task.queries, task.centroids, task.probes, lists);
    timer.stop();
    timer.report();
  }

  /// Runs `operation` to completion on this device, in a leased workspace.
  template <class Operation>
  void run(const char* name, const Operation& operation) {
    const gpu::Range range(name);
    const gpu::DeviceScope scope(ordinal_);
    const auto workspace = chores_.lease();
    operation(*workspace, workspace->stream());
    gpu::wait(workspace->stream());
  }

  int ordinal_;
  CudaTuning tuning_;
  std::string name_;
  int multiprocessors_ = 0;
  std::shared_ptr<gpu::MemoryPool> memory_;
  // Apart, so that updates neither queue behind searches nor hold them up.
  gpu::WorkspacePool searches_{4, false};
  gpu::WorkspacePool chores_{4, true};
};

}  // namespace

std::shared_ptr<Backend> make_cuda_backend(int ordinal, const CudaTuning& tuning) {
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status != cudaSuccess) {
    cudaGetLastError();
    throw DeviceError(status == cudaErrorInsufficientDriver
                          ? "the NVIDIA driver is missing or too old for CUDA " +
                                std::to_string(CUDART_VERSION / 1000)
                          : cudaGetErrorString(status));
  }
  if (ordinal >= devices) {
    throw DeviceError("there is no cuda:" + std::to_string(ordinal) +
                      "; the last GPU is cuda:" + std::to_string(devices - 1));
  }
  return std::make_shared<CudaBackend>(ordinal, tuning);
}

}  // namespace halfnn::kernels
