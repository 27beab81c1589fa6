// Decides which memory holds an index's lists, and budgets the device's memory.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "base/device.hpp"

namespace halfnn::engine {

/// The memory that a store of lists lies in.
struct Placement {
  /// The back end that edits the lists. For lists off the device, it is a CPU's.
  std::shared_ptr<kernels::Backend> backend;
  /// Lists that lie off the device are bare: they hold only ids and unpadded rows.
  Originals place = Originals::device;
  bool pinned = false;
  /// Allocates the blocks of lists that lie off the device.
  std::function<kernels::Buffer(std::int64_t)> allocate{};
};

class PlacementPolicy {
 public:
  struct Placements {
    Placement rows;
    Placement codes;
  };

  /// Temporary files go to the folder of `options`, or else to `usual_folder`, or else to the
  /// system's own.
  PlacementPolicy(Compute compute, MemoryOptions options,
                  const std::filesystem::path& usual_folder);

  const MemoryOptions& options() const { return options_; }

  /// Places originals and codes that would take this many bytes on the device. `code_bytes` is
  /// nothing for an index without codes.
  Placements placements(std::int64_t row_bytes, std::optional<std::int64_t> code_bytes) const;

  /// Warns if the lists that searches scan have left the device though no option asked for that.
  void warn_if_streamed(const Placement& scanned) const;

  /// The placement of lists in `place`. `coded` is true for the originals of a compressed index,
  /// which are not pinned because searches scan the codes instead.
  Placement placement(Originals place, bool coded = false) const;

  /// The most scratch that one search may take on the device.
  std::int64_t scratch_bytes() const;

  /// Rows travel to the back end in blocks of this size, two at a time.
  std::int64_t block_bytes() const;

  /// The size of each of the two windows of a streamed search, beside `on_device` bytes of lists.
  std::int64_t window_bytes(std::int64_t on_device) const;

 private:
  Originals first_with_room(std::int64_t bytes, std::int64_t on_device, std::int64_t on_host) const;

  Compute compute_;
  MemoryOptions options_;
  std::int64_t host_room_;
  std::int64_t device_room_;  ///< The bytes of device memory that lists and windows may take.
};

/// Throws if the options would drop the rows of an index that has no codes.
void require_kept(const MemoryOptions& options);

kernels::Buffer pinned_buffer(std::int64_t bytes);

}  // namespace halfnn::engine
