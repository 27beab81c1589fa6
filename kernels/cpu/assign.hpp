// The CPU's part in k-means, and in giving rows their lists.
#pragma once

#include "cpu/loops/simd.hpp"
#include "kernels/backend.hpp"

namespace halfnn::kernels::cpu {

// These implement Editor::pack and Editor::assign.
void pack_centroids(std::span<const float> values, const CentroidTable& table);
void assign(Rows rows, const CentroidTable& centroids, const Assignment& out,
            const InnerLoops& loops, int threads);

}  // namespace halfnn::kernels::cpu
