// Opens the CPU back end.
#pragma once

#include <memory>

#include "kernels/backend.hpp"

namespace halfnn::kernels {

/// Instruction sets. `avx512` includes VNNI, and `neon` includes Arm's dot-product instructions.
enum class Simd : std::uint8_t { portable, avx2, avx512, neon };

bool can_run(Simd simd);

/// The widest instruction set that this processor runs.
Simd best_simd();

/// `threads` of 0 means every core that the process may use.
std::shared_ptr<Backend> make_cpu_backend(int threads, Simd simd = best_simd());

}  // namespace halfnn::kernels
