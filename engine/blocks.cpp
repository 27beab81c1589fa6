#include "blocks.hpp"

#include <algorithm>
#include <future>

#include "log.hpp"

namespace halfnn::engine {

Blocks::Blocks(const Compute& compute, const kernels::Matrix& rows, kernels::Element storage,
               std::int64_t block_bytes)
    : rows_(rows),
      threads_(compute.threads),
      block_rows_(Staging::block_rows(storage, rows.count, rows.dim, block_bytes)),
      converted_(storage, storage == rows.element ? 0 : block_rows_, rows.dim) {
  for (std::int64_t first = 0; first < rows.count && slots_.size() < 2; first += block_rows_) {
    const std::int64_t most = std::min(block_rows_, rows.count - first);
    slots_.push_back({Staging(*compute.backend, storage, most, rows.dim, "a block of rows")});
  }
}

void Blocks::for_each(const Progress& progress, std::string_view stage,
                      const std::function<void(kernels::Rows, std::int64_t)>& use) {
  std::future<kernels::Rows> next;
  for (std::int64_t first = 0; first < rows_.count; first += block_rows_) {
    const kernels::Rows block = first == 0 ? staged(0) : next.get();
    const std::int64_t end = first + block.count;
    if (end < rows_.count) next = std::async(&Blocks::staged, this, end);
    use(block, first);
    report(progress, stage, end, rows_.count);
  }
}

kernels::Rows Blocks::staged(std::int64_t first) {
  Slot& slot = slots_[first / block_rows_ % 2];
  if (slot.first != first) {
    const kernels::Matrix block = rows_.slice(first, std::min(block_rows_, rows_.count - first));
    slot.staging.upload(block.element == storage() ? block : convert(block, converted_, threads_));
    slot.first = first;
  }
  return slot.staging.rows();
}

}  // namespace halfnn::engine
