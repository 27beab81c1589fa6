#include "stream.hpp"

#include <algorithm>
#include <future>
#include <vector>

#include "console.hpp"

namespace halfnn::cli {

void stream(const datasets::Reader& queries, std::int64_t k, bool on_gpu, Results& results,
            const std::function<void(Batch&)>& search) {
  constexpr std::int64_t block_values = std::int64_t{1} << 23;
  const std::int64_t total = queries.rows();
  // A GPU wants many queries at once. A CPU needs fewer, and then answers Ctrl-C sooner.
  const std::int64_t block = std::min(
      {total, std::int64_t{on_gpu ? 65'536 : 8192}, block_values / std::max(k, queries.columns())});
  std::vector<Batch> batches;
  while (batches.size() < 3 && std::ssize(batches) * block < total) {
    batches.emplace_back(queries, block, k,
                         on_gpu ? pinned_memory() : std::pmr::new_delete_resource());
  }
  const auto start_reading = [&](std::int64_t turn) {
    if (turn * block >= total) return std::future<void>();
    return std::async(std::launch::async, &Batch::read, &batches[turn % 3], turn * block);
  };

  std::future<void> reading = start_reading(0);
  std::future<void> writing;
  for (std::int64_t turn = 0; reading.valid(); ++turn) {
    reading.get();
    reading = start_reading(turn + 1);
    Batch& batch = batches[turn % 3];
    search(batch);
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, &Results::add, &results, std::cref(batch));
    show_progress("searching",
                  static_cast<double>(batch.first() + batch.count()) / static_cast<double>(total));
  }
  if (writing.valid()) writing.get();
}

}  // namespace halfnn::cli
