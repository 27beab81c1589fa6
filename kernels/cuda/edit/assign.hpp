// Assigns rows to their nearest centroids.
//
// Tensor cores find each row's best two centroids, from halves. Where the two are further apart
// than rounding can explain, the best is the scorer's choice too. The scorer decides the rest.
#pragma once

#include "cuda/plan/gpu.hpp"
#include "cuda/runtime/workspace.hpp"

namespace halfnn::kernels::gpu {

/// Implements Editor::assign, but may return before the workspace's stream is done.
void assign(Rows rows, const CentroidTable& table, const Assignment& out, Workspace& workspace,
            const Gpu& gpu);

}  // namespace halfnn::kernels::gpu
