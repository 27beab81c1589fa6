// Reads vectors a chunk at a time, decoding those that are compressed.
#pragma once

#include "cuda/device/traits.cuh"
#include "cuda/device/warp.cuh"

namespace halfnn::kernels::gpu {

struct Chunk {
  float values[chunk_elements];
};

__device__ inline Chunk load_chunk(const std::byte* row, Element element, int first) {
  return visit(element, [&]<class T>(T) {
    const auto pack = Pack<T, chunk_elements>::read(row, first);
    Chunk chunk;
#pragma unroll
    for (int i = 0; i < chunk_elements / 2; ++i) {
      const float2 pair = pack.pair(i);
      chunk.values[2 * i] = pair.x;
      chunk.values[2 * i + 1] = pair.y;
    }
    return chunk;
  });
}

/// The bytes of a PQ code that four column pairs need, as `Codebook::routes` finds them.
struct FourCodes {
  std::uint32_t low;
  std::uint32_t high;

  __device__ static FourCodes load(const std::byte* code, std::uint32_t route) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(code) + (route >> 16U & 0x7fffU);
    return {words[0], words[route >> 31U]};
  }

  /// Returns the code byte of each of the four pairs, packed into one word.
  __device__ std::uint32_t bytes(std::uint32_t route) const {
    return __byte_perm(low, high, route);
  }
};

__device__ inline const std::byte* centre_of(const Lists& lists, int number) {
  return static_cast<const std::byte*>(lists.encoding.book().centres) +
         std::int64_t{number} * padded_dim(lists.dim) * sizeof(Half);
}

/// Applies the sign flips of the Quantizer's rotation to the chunk that starts at column `first`.
__device__ inline void flip_signs(Chunk& chunk, int first) {
#pragma unroll
  for (int i = 0; i < chunk_elements; ++i) {
    if (Quantizer::flips(first + i)) chunk.values[i] = -chunk.values[i];
  }
}

/// Takes the Hadamard transform of `block` columns. Neighbouring lanes hold the chunks of those
/// columns, and must call this together. It is quicker if the `whole_warp` does.
__device__ inline void hadamard(Chunk& chunk, int block, bool whole_warp = false) {
#pragma unroll
  for (int half = 1; half < chunk_elements; half *= 2) {
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      if ((i & half) != 0) continue;
      const float low = chunk.values[i];
      chunk.values[i] = low + chunk.values[i | half];
      chunk.values[i | half] = low - chunk.values[i | half];
    }
  }
  const int lanes = block / chunk_elements;
  const unsigned together = whole_warp ? all_lanes : ((1U << lanes) - 1) << (lane_id() & -lanes);
  for (int half = 1; half < lanes; half *= 2) {
    const float sign = (lane_id() & half) == 0 ? 1 : -1;
#pragma unroll
    for (float& value : chunk.values)
      value = fmaf(sign, value, __shfl_xor_sync(together, value, half));
  }
}

/// Returns the bits of 16 columns under hamming, which lie in two of a row's values.
__device__ inline unsigned packed_chunk(const std::byte* row, Element element, int chunk) {
  return visit(element, [&]<class T>(T) {
    const auto* two = reinterpret_cast<const typename Traits<T>::Scalar*>(row) + 2 * chunk;
    const auto byte = [&](int i) { return __float2int_rn(Traits<T>::scalar(two[i])) & 0xffU; };
    return byte(0) | byte(1) << 8U;
  });
}

__device__ inline const BitCode::Tail& tail_of(const BitCode& code, const std::byte* bytes) {
  return *reinterpret_cast<const BitCode::Tail*>(bytes + code.tail_offset());
}

/// Returns a bit code's levels from column `first` on, counted from their middle.
__device__ inline Chunk centred_levels(const BitCode& code, const std::byte* bytes, int first) {
  Chunk chunk = {};
  for (int plane = code.bits - 1; plane >= 0; --plane) {
    const unsigned bits =
        *reinterpret_cast<const std::uint16_t*>(bytes + plane * code.plane_bytes() + first / 8);
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      chunk.values[i] = 2 * chunk.values[i] + ((bits >> i & 1U) != 0 ? 0.5F : -0.5F);
    }
  }
  return chunk;
}

// The vector types below share an interface: `data`, which is null if there is no vector, `dim()`
// and `chunk(first_column)`.

/// An uncompressed vector with the element type and dimension of `like`.
struct PlainVector {
  const std::byte* data;
  const Rows& like;

  __device__ int dim() const { return like.dim; }
  __device__ Chunk chunk(int first) const { return load_chunk(data, like.element, first); }
};

/// A row of `Lists::as_scanned`, which gives either its own values or those of its PQ code.
struct StoredRow {
  const std::byte* data;
  const Lists& lists;
  int number;  ///< The `List::number` of the row's list.

  /// Returns the row at a place of a list. A negative `place` gives a row with no data.
  __device__ static StoredRow at(const Lists& lists, const List& list, std::int64_t place) {
    return {place < 0 ? nullptr : lists.row_at(list, place), lists, list.number};
  }

  __device__ int dim() const { return lists.dim; }

  __device__ Chunk chunk(int first) const {
    return lists.encoding.match([&](Element element) { return load_chunk(data, element, first); },
                                [&](const Codebook& book) { return decoded_words(book, first); },
                                [](const Quantizer&) -> Chunk { __builtin_unreachable(); },
                                [](const BitCode&) -> Chunk { __builtin_unreachable(); });
  }

  __device__ Chunk decoded_words(const Codebook& book, int first) const {
    Chunk chunk = load_chunk(centre_of(lists, number), Element::f16, first);
    const float unit = 1 / lists.frame.scale;
    const auto* table = static_cast<const __half2*>(book.table) + first / 2 * Codebook::words;
#pragma unroll
    for (int four = 0; four < 2; ++four) {
      const std::uint32_t route = __ldg(book.routes + first / 8 + four);
      const std::uint32_t codes = FourCodes::load(data, route).bytes(route);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int pair = 4 * four + i;
        const float2 word =
            __half22float2(table[pair * Codebook::words + (codes >> 8 * i & 0xffU)]);
        const float2 offset =
            __ldg(reinterpret_cast<const float2*>(lists.frame.offsets + first) + pair);
        chunk.values[2 * pair] = (word.x + (chunk.values[2 * pair] - offset.x)) * unit;
        chunk.values[2 * pair + 1] = (word.y + (chunk.values[2 * pair + 1] - offset.y)) * unit;
      }
    }
    return chunk;
  }
};

/// The values that a row of 8-bit codes stands for.
struct DequantizedRow : StoredRow {
  __device__ Chunk chunk(int first) const {
    const Quantizer& quantizer = lists.encoding.quantizer();
    Chunk chunk = load_chunk(data, Element::i8, first);
    if (quantizer.block > 1) {
      hadamard(chunk, quantizer.block);
      flip_signs(chunk, first);
    }
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      const float value = quantizer.decoded(chunk.values[i], quantizer.frame.offsets[first + i]);
      chunk.values[i] = first + i < lists.dim ? value : 0;
    }
    return chunk;
  }
};

}  // namespace halfnn::kernels::gpu
