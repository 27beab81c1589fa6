// Edits lists, as the Editor calls of the same names do.
//
// `longest` is the most rows that one of the moves or runs covers.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/id_set.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// This sorts `labels`. `order` is scratch for one value per row, `starts` receives each list's
/// first place among the sorted rows, and the sort takes its own scratch from `memory`.
void append_rows(Rows rows, std::int32_t* labels, RowIds ids, Lists lists, std::int32_t* order,
                 std::int32_t* starts, cudaMemPool_t memory, cudaStream_t stream);

void move_rows(const Move* moves, int count, int longest, std::int64_t stride, cudaStream_t stream);
void write_tombstones(const TombstoneRun* runs, int count, int longest, cudaStream_t stream);
void compute_terms(Lists lists, cudaStream_t stream);

/// `counts` starts as zeros, and `places` may be null.
void filter_rows(Lists lists, IdSet allowed, std::int32_t* const* places, std::int32_t* counts,
                 cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
