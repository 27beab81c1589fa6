// Edits lists on the CPU, as the Editor calls of the same names do.
#pragma once

#include "cpu/loops/simd.hpp"
#include "kernels/editor.hpp"

namespace halfnn::kernels::cpu {

/// Computes and stores the terms of the row at `place`. `spare` is scratch for one padded row.
void write_terms(const Lists& lists, const List& list, int place, const InnerLoops& loops,
                 std::span<float> spare);

void compute_terms(const Lists& lists, const InnerLoops& loops, int threads);
void move_rows(std::span<const Move> moves, std::int64_t stride, int threads);
void write_tombstones(std::span<const TombstoneRun> runs);
void filter_rows(const Lists& lists, IdSet allowed, std::span<std::int32_t* const> places,
                 std::span<std::int32_t> counts, int threads);

}  // namespace halfnn::kernels::cpu
