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
/// As it comes, a filter makes each search find its rows and, unless it names its probes, scan all
/// of them. `Index::prepare` makes it quick to use again and again.
class HALFNN_API Filter {
 public:
  /// Allows every row.
  Filter() = default;

  /// In any order. Repeats, and ids that an index lacks, do no harm; a negative id is an error.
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
