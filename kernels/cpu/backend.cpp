#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <vector>

#include "kernels/cpu.hpp"
#include "kernels/parallel.hpp"
#include "score.hpp"
#include "search.hpp"

namespace halfnn::kernels {
namespace {

const std::uint8_t* elements_of(const Rows& rows, std::int64_t i) {
  return reinterpret_cast<const std::uint8_t*>(rows.row(i));
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, Simd simd)
      : threads_(resolve_threads(threads)), loops_(cpu::inner_loops(simd)) {}

  std::string name() const override {
    return "cpu (" + std::to_string(threads_) + (threads_ == 1 ? " thread, " : " threads, ") +
           loops_.name + ")";
  }

  Buffer allocate(std::int64_t bytes, std::string_view /*purpose*/) override {
    static constexpr std::align_val_t cache_line{64};
    return {static_cast<std::byte*>(::operator new(bytes, cache_line)),
            [](std::byte* memory) { ::operator delete(memory, cache_line); }};
  }

  void copy(void* to, const void* from, std::int64_t bytes) override {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }

  void upload(Matrix from, Rows to) override {
    parallel_for(threads_, from.count, 1 << 16, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) {
        std::byte* padding = std::copy_n(from.row(i), from.row_bytes(), to.row(i));
        std::fill(padding, to.row(i + 1), std::byte{0});
      }
    });
  }

  void assign(Rows rows, CentroidTable centroids, std::span<std::int32_t> labels,
              std::span<std::int64_t> sums) override {
    parallel_for(threads_, rows.count, 1024, [&](std::int64_t first, std::int64_t last) {
      cpu::for_each_scored(loops_, centroids, rows.element, rows.data, rows.stride(), first, last,
                           [&](std::int64_t i, std::span<std::uint64_t> keys) {
                             labels[i] = list_of(std::ranges::min(keys));
                           });
    });
    if (sums.empty()) return;
    std::ranges::fill(sums, 0);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const auto sum = sums.subspan(std::int64_t{labels[i]} * rows.dim, rows.dim);
      std::transform(sum.begin(), sum.end(), elements_of(rows, i), sum.begin(), std::plus{});
    }
  }

  void append(Rows rows, std::span<const std::int32_t> labels, std::span<const std::int64_t> ids,
              Lists lists) override {
    std::vector<std::int32_t> added(lists.count);
    std::vector<std::int32_t> places(rows.count);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      places[i] = lists.table[labels[i]].size + added[labels[i]]++;
    }
    parallel_for(threads_, rows.count, 1 << 16, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) {
        const List& list = lists.table[labels[i]];
        const std::uint8_t* row = elements_of(rows, i);
        std::memcpy(list.rows + places[i] * rows.stride(), row, rows.stride());
        list.norms[places[i]] = std::inner_product(row, row + rows.dim, row, 0);
        list.ids[places[i]] = ids[i];
      }
    });
  }

  void rank_lists(Matrix queries, CentroidTable centroids, std::span<std::int32_t> lists) override {
    const std::int64_t per_query = std::ssize(lists) / queries.count;
    parallel_for(threads_, queries.count, 128, [&](std::int64_t first, std::int64_t last) {
      std::vector<std::int32_t> rank(centroids.count);
      const auto rank_query = [&](std::int64_t q, std::span<std::uint64_t> keys) {
        std::ranges::sort(keys);
        for (int i = 0; i < centroids.count; ++i) rank[list_of(keys[i])] = i;
        for (std::int32_t& list : lists.subspan(q * per_query, per_query)) list = rank[list];
      };
      cpu::for_each_scored(loops_, centroids, queries.element, queries.data, queries.row_bytes(),
                           first, last, rank_query);
    });
  }

  void search(const SearchTask& task) override { cpu::search(task, loops_, threads_); }

 private:
  int threads_;
  const cpu::InnerLoops& loops_;
};

}  // namespace

std::shared_ptr<Backend> make_cpu_backend(int threads, Simd simd) {
  return std::make_shared<CpuBackend>(threads, simd);
}

}  // namespace halfnn::kernels
