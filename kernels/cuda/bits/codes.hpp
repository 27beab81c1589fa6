// Turns rows into bit codes, codes into hits, and packed bits into columns.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/device/comparison.hpp"
#include "cuda/device/hit.hpp"

namespace halfnn::kernels::gpu {

/// Implements BitCoder::encode. `homes` may be null.
void encode_bits(Rows rows, const std::int32_t* labels, const std::int64_t* homes,
                 const Lists& lists, Rows codes, cudaStream_t stream);

/// Does what `compute_hits` does, for the rows that bit codes decode to.
void compute_decoded_hits(const Comparison& comparison, const std::int64_t* addresses,
                          Survivors survivors, cudaStream_t stream);

/// Writes each bit of rows of bytes as a byte of `columns`. The rows may be of any type.
void unpack_bits(Rows packed, Rows columns, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
