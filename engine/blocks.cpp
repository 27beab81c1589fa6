#include "blocks.hpp"

#include <algorithm>
#include <future>

#include "log.hpp"

namespace halfnn::engine {
namespace {

bool converts_on_host(const kernels::Matrix& rows, kernels::Element storage) {
  return rows.element != storage && rows.device == nullptr;
}

}  // namespace

Blocks::Blocks(const Compute& compute, const kernels::Matrix& rows, kernels::Element storage,
               std::int64_t block_bytes)
    : rows_(rows),
      threads_(compute.threads),
      block_rows_(Staging::block_rows(storage, rows.count, rows.dim, block_bytes)),
      converted_(storage, converts_on_host(rows, storage) ? block_rows_ : 0, rows.dim) {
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
    slot.staging.upload(converts_on_host(block, storage()) ? convert(block, converted_, threads_)
                                                           : block);
    slot.first = first;
  }
  return slot.staging.rows();
}

std::vector<std::int32_t> label_rows(kernels::Backend& backend, Blocks& blocks,
                                     Centroids& centroids, const Progress& progress) {
  std::vector<std::int32_t> labels(blocks.rows());
  kernels::CentroidTable table = centroids.table();
  if (table.count == 0) return labels;
  table.biases = nullptr;
  std::vector<float> reaches = centroids.reaches();
  reaches.resize(table.frame.metric == kernels::Metric::ip ? table.count : 0);
  blocks.for_each(progress, "assigning rows", [&](kernels::Rows block, std::int64_t first) {
    backend.assign(block, table, {std::span(labels).subspan(first, block.count), {}, reaches});
  });
  if (reaches != centroids.reaches()) centroids.set_reaches(backend, std::move(reaches));
  return labels;
}

std::vector<std::int32_t> count_labels(std::span<const std::int32_t> labels, int lists) {
  std::vector<std::int32_t> counts(lists);
  for (const std::int32_t label : labels) ++counts[label];
  return counts;
}

void append_rows(ListStore& lists, Blocks& blocks, std::span<const std::int32_t> labels,
                 std::span<const std::int64_t> ids, const Progress& progress) {
  blocks.for_each(progress, "filling lists", [&](kernels::Rows block, std::int64_t first) {
    lists.append(block, labels.subspan(first, block.count), ids.subspan(first, block.count));
  });
}

}  // namespace halfnn::engine
