// Opens the CUDA back end. Needs none of CUDA's headers, and links in builds without CUDA.
#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>

#include "kernels/backend.hpp"

namespace halfnn::kernels {

/// Is told that array `number`, of the `arrays` in an operation's scratch, was written past its
/// end.
using OverrunAlarm = void (*)(int number, int arrays);

/// Overrides for tests and tuning. A value of 0 leaves the choice to the planner, and no value
/// changes a result.
struct CudaTuning {
  std::int64_t scratch_bytes = std::int64_t{1} << 30;  ///< The limit for one search.
  int survivor_capacity = 0;                           ///< Survivors kept per query.
  int sort_capacity = 0;                               ///< Hits in one device-wide sort.
  int near_probes = 0;                                 ///< Lists that set a query's bound.
  int sample_step = 0;             ///< The bound pass reads one row in this many.
  int tiles_per_item = 0;          ///< Row tiles in a work item of the scan.
  bool small_path = true;          ///< Whether a few queries may take their own path.
  bool whole_codebook = true;      ///< Whether a scan may keep all of a codebook in shared memory.
  bool own_instructions = true;    ///< Whether to use features that Ampere GPUs lack.
  bool bit_products = true;        ///< Whether a large batch may multiply bits, and not bytes.
  bool always_warpgroups = false;  ///< Use the warpgroup scan even where it is slower.
  bool memory_pools = true;        ///< Whether to use a stream-ordered pool, if the GPU has those.
  bool integrated = false;         ///< Budget memory as for a GPU that uses the host's.
  int shared_bytes = 0;            ///< Plan as if a block could have only so much shared memory.
  /// A scan of all the rows pauses to tighten its bounds if the number of queries times the bytes
  /// of rows is at least this.
  std::int64_t least_paused_bytes = std::int64_t{1} << 38;
  /// A build adds bit codes to floats of at least this many bytes, and to eight times as many
  /// bytes of whole numbers, whose own scan is much quicker. This one does change results.
  std::int64_t least_coded_bytes = std::int64_t{1} << 27;
  /// Rows are assigned on tensor cores if rows x centroids x columns is at least this.
  std::int64_t least_tensor_work = std::int64_t{1} << 29;
  /// Unless this is null, every array in scratch is followed by a fence that is checked after use.
  OverrunAlarm on_overrun = nullptr;
};

/// The machine has no such GPU or no driver for any, or this build has no CUDA.
struct NoSuchGpu : DeviceError {
  using DeviceError::DeviceError;
};

/// Throws DeviceError, saying why, if GPU `ordinal` cannot be used. It is a NoSuchGpu unless a GPU
/// is there.
std::shared_ptr<Backend> make_cuda_backend(int ordinal, const CudaTuning& tuning = {});

/// Page-locked host memory, or ordinary memory where there is no GPU.
std::pmr::memory_resource* pinned_memory();

}  // namespace halfnn::kernels
