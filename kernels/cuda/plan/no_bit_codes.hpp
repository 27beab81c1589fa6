// The CUDA back end has no BitCoder, so it is never given lists of bit codes.
#pragma once

#include "kernels/encoding.hpp"

namespace halfnn::kernels::gpu {

/// The case for bit codes in a call of `Encoding::match` whose other cases give a `Result`.
template <class Result = void>
struct NoBitCodes {
  HALFNN_ANYWHERE Result operator()(const BitCode& /*code*/) const { __builtin_unreachable(); }
};

}  // namespace halfnn::kernels::gpu
