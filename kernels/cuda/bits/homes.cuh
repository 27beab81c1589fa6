// Finds the row that a code stands for.
#pragma once

#include "cuda/device/decode.cuh"

namespace halfnn::kernels::gpu {

/// Returns the address of a code's row in its own list. It is -1 if there is no such row, which
/// only a file that was tampered with can cause.
///
/// The row is the first with its id, going down from where it last lay. A later row with that id
/// would have replaced it, and so would have removed this code.
__device__ inline std::int64_t home_of(const Lists& codes, std::int64_t address) {
  const BitCode& code = codes.encoding.bit_code();
  if (list_in(address) < code.centroids) return address;
  const List& second = codes.table[list_in(address)];
  const std::int64_t id = second.ids[place_in(address)];
  const std::int64_t last_known =
      tail_of(code, second.rows + place_in(address) * codes.stride()).home;
  const int number = list_in(last_known);
  if (number < 0 || number >= code.centroids) return -1;
  const List& own = codes.table[number];
  for (int at = min(place_in(last_known), own.used_places() - 1); at >= 0; --at) {
    if (own.ids[at] == id) return address_of(number, at);
  }
  return -1;
}

}  // namespace halfnn::kernels::gpu
