// Limits a search to some ids.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "halfnn/export.hpp"

namespace halfnn {

namespace engine {
class FilterState;
}

/// An immutable set of ids. Copies are cheap, and any number of searches may share one.
///
/// With an unprepared filter, each search must first find the allowed rows, and then scans all of
/// them unless its options give `probes`. Use `Index::prepare` for a filter that will serve many
/// searches.
class HALFNN_API Filter {
 public:
  /// Allows every row.
  Filter() = default;

  /// Allows these ids, which may be in any order. Repeated ids, and ids that an index lacks, are
  /// ignored. A negative id is an error.
  static Filter of_ids(std::span<const std::int64_t> ids);

  /// Allows id i where `mask[i]` is not zero. An index refuses a mask shorter than its `next_id`.
  /// Once prepared, the mask stays valid and leaves out the ids past its end.
  static Filter of_mask(std::span<const std::uint8_t> mask);
  static Filter of_mask(std::span<const bool> mask) {
    return of_mask({reinterpret_cast<const std::uint8_t*>(mask.data()), mask.size()});
  }

 private:
  friend class engine::FilterState;

  explicit Filter(std::shared_ptr<const engine::FilterState> state) : state_(std::move(state)) {}

  std::shared_ptr<const engine::FilterState> state_;
};

}  // namespace halfnn
