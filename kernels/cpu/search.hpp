// Batch search on the CPU.
#pragma once

#include "cpu/loops/simd.hpp"

namespace halfnn::kernels::cpu {

void search(const SearchTask& task, const InnerLoops& loops, int threads);

// These implement Searcher::pick and Searcher::rerank.
void pick(Matrix queries, const NearestLists& nearest, std::span<std::int32_t> lists,
          const InnerLoops& loops, int threads);
void rerank(const SearchTask& task, const std::int64_t* addresses, int depth,
            const InnerLoops& loops, int threads);

}  // namespace halfnn::kernels::cpu
