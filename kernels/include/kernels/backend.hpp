// The compute seam: the batch-level operations that index logic is written against.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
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
  CentroidTable centroids{};  ///< Unused when every list is probed.
  Matrix queries{};           ///< At least one, of any element type.
  int k = 0;
  int probes = 0;               ///< 1 to `lists.count`.
  bool take_root = false;       ///< Report distances, not their squares.
  std::int64_t* ids = nullptr;  ///< Room for k values per query.
  float* distances = nullptr;   ///< Likewise.
  Profile* profile = nullptr;
  bool results_on_device = false;  ///< Whether either of those is not in host memory.
  /// If not null, `probes` lists for each query, in the back end's memory, in place of its nearest.
  /// Only an empty list may repeat.
  const std::int32_t* chosen = nullptr;
  bool chosen_in_order = false;  ///< Whether they come nearest first.
  bool by_address = false;       ///< Take each row's `address_of` for its id.
  bool as_keys = false;          ///< Report the bits of Ranking's keys in place of distances.
  bool as_scorer = false;        ///< For the GPU: rank f16 rows by the sums of a CentroidTable.
  std::int64_t scratch_bytes = std::numeric_limits<std::int64_t>::max();  ///< A limit, on a GPU.

  /// For some of the queries.
  SearchTask part(std::int64_t first, std::int64_t count) const {
    SearchTask some = *this;
    some.queries = queries.slice(first, count);
    some.ids += first * k;
    some.distances += first * k;
    if (chosen != nullptr) some.chosen += first * probes;
    return some;
  }

  constexpr bool probes_all() const { return probes == lists.count && chosen == nullptr; }
  constexpr Ranking ranking() const {
    return {lists.frame.metric, take_root, by_address, as_keys, as_scorer};
  }
};

struct Transfer {
  std::byte* to;
  const std::byte* from;
  std::int64_t bytes;
};

/// What to report of an assignment. An empty span is not wanted.
struct Assignment {
  std::span<std::int32_t> labels{};
  std::span<std::int32_t> sizes{};
  /// Each centroid's `mean_of` its rows in the frame, `dim` values each, in any memory. Needs
  /// `sizes`.
  std::span<float> means{};
  /// For each centroid, the lowest `member_key` of its rows, or all ones.
  std::span<std::uint32_t> members{};
  std::int64_t first_member = 0;
  /// Each centroid's value is raised to the squared distance of its farthest row.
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

  /// Pads and converts the rows with these numbers into `to`, leaving out any that equals an
  /// earlier one there. Returns how many are left.
  virtual std::int64_t take_distinct(Matrix from, std::span<const std::int64_t> numbers,
                                     Rows to) = 0;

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

  /// What is free on a GPU. Nothing for a back end that works in host memory.
  virtual std::optional<std::int64_t> free_bytes() { return std::nullopt; }
  virtual bool on_host() const { return true; }

  /// Copies between the host's memory and the back end's, in either direction.
  virtual void copy_all(std::span<const Transfer> transfers) = 0;

  void copy(void* to, const void* from, std::int64_t bytes) {
    const Transfer only{static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes};
    copy_all({&only, 1});
  }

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

  /// Writes the table's pairs, given the values of each centroid in turn, in any memory.
  virtual void pack(std::span<const float> values, CentroidTable table) = 0;

  /// Labels each row with its nearest centroid in the frame, ties to the lower.
  virtual void assign(Rows rows, CentroidTable centroids, const Assignment& out) = 0;

  /// Writes rows, with their ids and terms, past the `size` of the lists that `labels` name, in
  /// order. The lists must have room, and the caller publishes their new sizes. Returns how many
  /// each list was given.
  virtual std::vector<std::int32_t> append(Rows rows, std::span<const std::int32_t> labels,
                                           RowIds ids, Lists lists) = 0;

  /// Computes the terms of every row of plain lists, as `append` does.
  virtual void compute_terms(Lists lists) = 0;

  /// Writes each row's code for the list that its label names. `codes` are bytes.
  virtual void encode(Rows rows, std::span<const std::int32_t> labels, Lists lists, Rows codes) = 0;

  /// `stride` is that of the rows.
  virtual void move(std::span<const Move> moves, std::int64_t stride) = 0;

  virtual void write_tombstones(std::span<const TombstoneRun> runs) = 0;

  /// Counts each list's rows that `allowed` holds. Unless `allowed_places` is empty, also writes
  /// their places, in any order, to that list's address in it.
  virtual void filter_rows(Lists lists, IdSet allowed,
                           std::span<std::int32_t* const> allowed_places,
                           std::span<std::int32_t> counts) = 0;

  /// `lists` holds equally many list numbers for each query. Replaces each by its place in that
  /// query's probing order, 0 for the nearest.
  virtual void rank_lists(Matrix queries, CentroidTable centroids,
                          std::span<std::int32_t> lists) = 0;

  /// Writes the lists that a search would probe: `task.probes` for each query, in any order.
  virtual void pick(const SearchTask& task, std::span<std::int32_t> lists) = 0;

  virtual void search(const SearchTask& task) = 0;

  /// As a search, but of just the rows at `depth` addresses for each query, which are in the back
  /// end's memory and end early with -1. The queries are finite, and `depth` is at least k. The
  /// lists may be bare.
  virtual void rerank(const SearchTask& task, const std::int64_t* addresses, int depth) = 0;
};

}  // namespace halfnn::kernels
