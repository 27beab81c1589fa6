// Turns vectors into 8-bit codes, and rows into PQ codes.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// Writes the 8-bit codes of rows. If `facts` is not null, the vectors are queries, and it receives
/// the facts of their codes.
void quantize(Rows vectors, Quantizer quantizer, Rows codes, QueryFacts* facts,
              cudaStream_t stream);

/// Writes PQ codes. `residuals` is scratch for a padded row of floats for each row.
void encode_rows(Rows rows, const std::int32_t* labels, const Lists& lists, float* residuals,
                 Rows codes, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
