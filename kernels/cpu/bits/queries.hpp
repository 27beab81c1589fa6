// Turns queries into the tables and the terms with which they meet lists of bits.
#pragma once

#include <cstdint>
#include <memory>

#include "cpu/loops/simd.hpp"

namespace halfnn::kernels::cpu {

class BitQueries {
 public:
  /// Reads the task's queries, and borrows its lists. Throws QueryNotFinite.
  static std::unique_ptr<BitQueries> of(const SearchTask& task, const InnerLoops& loops);

  virtual ~BitQueries() = default;

  static void* operator new(std::size_t bytes) { return take_from_arena(bytes); }
  static void operator delete(void* block, std::size_t bytes) { return_to_arena(block, bytes); }

  /// Fills in `tables` for a query and the list with this number. The result has no limit yet.
  virtual BitQuery prepare(std::int64_t query, int list, std::uint8_t* tables) = 0;

  /// What the task's output holds in the place of the distance of a hit with this estimate.
  virtual float reported(float estimate) const = 0;
};

}  // namespace halfnn::kernels::cpu
