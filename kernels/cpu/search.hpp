// Batch search on the CPU.
#pragma once

#include "simd.hpp"

namespace halfnn::kernels::cpu {

void search(const SearchTask& task, const InnerLoops& loops, int threads);

}  // namespace halfnn::kernels::cpu
