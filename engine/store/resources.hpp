// What all the snapshots of an index share.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "store/placement.hpp"

namespace halfnn::engine {

/// The device memory that streamed lists pass through. Searches that stream take turns.
struct StreamWindows {
  std::mutex mutex;
  std::int64_t bytes = 0;  ///< The size of each of the two windows.
  std::array<kernels::Buffer, 2> memory;
  kernels::Buffer staging;  ///< Pinned memory, for rows that a GPU cannot copy from where they lie.
};

/// A reason why the codes of an index may miss a recall.
enum class Doubt : std::uint8_t { ceiling, filter, drift };

/// Remembers which warnings an index has given, so that it gives each only once.
class GivenWarnings {
 public:
  /// Returns true the first time that it is called with a doubt, and false ever after.
  bool first_of(Doubt doubt) {
    const unsigned bit = 1U << static_cast<unsigned>(doubt);
    return (given_.fetch_or(bit) & bit) == 0;
  }

 private:
  std::atomic<unsigned> given_ = 0;
};

struct Resources {
  Resources(Compute opened, MemoryOptions options, const std::filesystem::path& usual_folder = {})
      : compute(std::move(opened)), policy(compute, std::move(options), usual_folder) {}

  Compute compute;
  PlacementPolicy policy;
  mutable StreamWindows windows;
  mutable GivenWarnings warnings;
};

}  // namespace halfnn::engine
