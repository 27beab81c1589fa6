// The compute seam: the batch-level operations that index logic is written against.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/id_set.hpp"
#include "kernels/ranking.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels {

/// The device is missing or reported a fault.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The device has too little free memory. It stays usable.
struct OutOfDeviceMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A caller's buffer is on another GPU than the index.
struct ForeignMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A query holds NaN or infinity.
struct QueryNotFinite : std::exception {};

/// Memory of a back end, freed with its last owner.
using Buffer = std::shared_ptr<std::byte>;

/// What a search did. Each call adds to it.
struct Profile {
  struct Stage {
    std::string_view name;
    double seconds = 0;
  };
  std::vector<Stage> stages;
  std::int64_t survivors = 0;      ///< Rows that passed their query's bound.
  std::int64_t retried = 0;        ///< Queries that took the retry path.
  std::int64_t scratch_bytes = 0;  ///< The most scratch that one call needed.

  /// `name` must be a literal.
  void add(std::string_view name, double seconds) {
    for (Stage& stage : stages) {
      if (stage.name != name) continue;
      stage.seconds += seconds;
      return;
    }
    stages.push_back({name, seconds});
  }
};

/// Find the k nearest rows of each query among its `probes` nearest lists.
///
/// Results are ordered by distance and then by id. Where those lists hold fewer than k rows, the
/// rest is id -1 at distance +inf.
struct SearchTask {
  Lists lists;
  CentroidTable centroids;  ///< Unused when every list is probed.
  Matrix queries;           ///< At least one, of any element type.
  int k = 0;
  int probes = 0;               ///< 1 to `lists.count`.
  bool take_root = false;       ///< Report distances, not their squares.
  std::int64_t* ids = nullptr;  ///< Room for k values per query.
  float* distances = nullptr;   ///< Likewise.
  Profile* profile = nullptr;
  bool results_on_device = false;  ///< Whether either of those is not in host memory.

  constexpr bool probes_all() const { return probes == lists.count; }
  constexpr Ranking ranking() const { return {lists.frame.metric, take_root}; }
};

struct Assignment {
  std::span<std::int32_t> labels;
  /// Unless empty, receives the sum of each centroid's rows in `sum_unit`s, `dim` values each.
  std::span<std::int64_t> sums{};
  /// Unless empty, each centroid's value is raised to the squared distance of its farthest row.
  std::span<float> reaches{};
};

/// Reads a caller's rows where the host cannot.
class DeviceMemory {
 public:
  /// The first row with a value that `element` does not accept or, if `exactly`, would round. With
  /// none, the number of rows.
  virtual std::int64_t first_misfit(Matrix rows, Element element, bool exactly) = 0;

  /// As Backend::gather.
  virtual void gather(std::span<const std::byte* const> from, std::int64_t bytes,
                      std::byte* to) = 0;

 protected:
  ~DeviceMemory() = default;
};

/// Every call is complete when it returns, and any number may run at once. Spans are host memory.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Such as "cpu (8 threads, avx2)".
  virtual std::string name() const = 0;

  /// Uninitialised memory. `purpose` goes into the error if there is too little.
  virtual Buffer allocate(std::int64_t bytes, std::string_view purpose) = 0;

  /// Copies between the host's memory and the back end's, in either direction.
  virtual void copy(void* to, const void* from, std::int64_t bytes) = 0;

  /// Copies `bytes` from each address in the back end's memory to the host, end to end.
  virtual void gather(std::span<const std::byte* const> from, std::int64_t bytes,
                      std::byte* to) = 0;

  /// Null for host memory. Throws ForeignMemory.
  virtual DeviceMemory* locate(const void* /*memory*/) { return nullptr; }

  /// Waits for the work on one of the caller's CUDA streams.
  virtual void await(void* /*stream*/) {}

  /// Pads `from` into `to`, which has the same shape. If `from` is on the device, their elements
  /// may differ.
  virtual void upload(Matrix from, Rows to) = 0;

  /// Labels each row with its nearest centroid in the frame, ties to the lower.
  virtual void assign(Rows rows, CentroidTable centroids, const Assignment& out) = 0;

  /// Writes rows, with their ids and terms, past the `size` of the lists that `labels` name, in
  /// order. The lists must have room, and the caller publishes their new sizes.
  virtual void append(Rows rows, std::span<const std::int32_t> labels,
                      std::span<const std::int64_t> ids, Lists lists) = 0;

  /// `stride` is that of the rows.
  virtual void move(std::span<const Move> moves, std::int64_t stride) = 0;

  virtual void stamp(std::span<const Stamping> stampings) = 0;

  /// Counts each list's rows that `allowed` holds. Unless `picks` is empty, also writes their
  /// places, in any order, to that list's address in it.
  virtual void sift(Lists lists, IdSet allowed, std::span<std::int32_t* const> picks,
                    std::span<std::int32_t> counts) = 0;

  /// `lists` holds equally many list numbers for each query. Replaces each by its place in that
  /// query's probing order, 0 for the nearest.
  virtual void rank_lists(Matrix queries, CentroidTable centroids,
                          std::span<std::int32_t> lists) = 0;

  virtual void search(const SearchTask& task) = 0;
};

}  // namespace halfnn::kernels
