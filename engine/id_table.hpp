// Builds the sets of ids that back ends test rows against.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace halfnn::engine {

class IdTable {
 public:
  struct Uploaded {
    kernels::Buffer memory;
    kernels::IdSet set;
  };

  /// None is negative.
  static IdTable of_ids(std::span<const std::int64_t> ids);
  static IdTable of_mask(std::span<const std::uint8_t> mask);

  Uploaded upload(kernels::Backend& backend) const;

 private:
  std::vector<std::uint64_t> words_;
  bool hashed_ = false;
};

}  // namespace halfnn::engine
