// Batch search on the GPU.
#pragma once

#include "kernels/cuda.hpp"
#include "workspace.hpp"

namespace halfnn::kernels::gpu {

void search(const SearchTask& task, Workspace& workspace, const CudaTuning& tuning,
            int multiprocessors);

}  // namespace halfnn::kernels::gpu
