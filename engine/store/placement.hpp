// Decides which memory holds an index's lists, and shares out the device's.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>

#include "base/device.hpp"
#include "store/list_store.hpp"

namespace halfnn::engine {

/// Why the codes of an index may miss a recall.
enum class Doubt : std::uint8_t { ceiling, filter, drift };

/// All the snapshots of an index share one.
class PlacementPolicy {
 public:
  struct Placements {
    Placement rows;
    Placement codes;
  };

  /// The device memory that streamed lists pass through. Searches that stream take turns.
  struct Windows {
    std::mutex mutex;
    std::int64_t bytes = 0;  ///< Of each.
    std::array<kernels::Buffer, 2> memory;
    kernels::Buffer staging;  ///< Pinned, for rows that a GPU cannot copy from where they lie.
  };

  /// With no folder in either argument, temporary files go to the system's.
  PlacementPolicy(Compute compute, MemoryOptions options,
                  const std::filesystem::path& usual_folder = {});

  const MemoryOptions& options() const { return options_; }

  /// For lists that would take this much on the device. `code_bytes` is nothing without codes.
  Placements placements(std::int64_t row_bytes, std::optional<std::int64_t> code_bytes) const;

  /// Warns if lists that searches scan have left the device though no option asked for that.
  void warn_if_streamed(const ListStore& scanned) const;

  /// `coded` tells whether there are codes, which searches scan in place of these lists.
  Placement placement(Originals place, bool coded = false) const;

  std::int64_t scratch_bytes() const;

  /// Rows travel to the back end in blocks of this size, two at a time.
  std::int64_t block_bytes() const;

  /// Beside `resident` bytes of lists.
  std::int64_t window_bytes(std::int64_t resident) const;

  Windows& windows() const { return windows_; }

  /// True for the first caller of each alone.
  bool should_warn_of(Doubt doubt) const {
    return !warned_[static_cast<int>(doubt)].exchange(true);
  }

 private:
  Originals first_with_room(std::int64_t bytes, std::int64_t on_device, std::int64_t on_host) const;

  Compute compute_;
  MemoryOptions options_;
  std::int64_t host_room_;
  std::int64_t device_room_;  ///< For lists and windows.
  mutable Windows windows_;
  mutable std::array<std::atomic<bool>, 3> warned_{};
};

/// For an index without codes: throws if the options would drop its rows.
void require_kept(const MemoryOptions& options);

kernels::Buffer pinned_buffer(std::int64_t bytes);

}  // namespace halfnn::engine
