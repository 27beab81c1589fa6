#include "blocks.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include "log.hpp"

namespace halfnn::engine {
namespace {

bool converts_on_host(const kernels::Matrix& rows, kernels::Element storage) {
  return rows.element != storage && rows.device == nullptr;
}

/// The rows, or codes, are as the lists hold them.
void deliver(kernels::Backend& backend, ListStore& lists, kernels::Rows rows,
             std::span<const std::int32_t> labels, std::span<const std::int64_t> ids) {
  kernels::Buffer on_host;
  if (!lists.on_device() && !backend.on_host()) {
    on_host = lists.backend().allocate(rows.bytes(), "a block of rows");
    backend.copy(on_host.get(), rows.data, rows.bytes());
    rows.data = on_host.get();
  }
  lists.append(rows, labels, ids);
}

}  // namespace

Blocks::Blocks(const Compute& compute, Feed rows, kernels::Element storage,
               std::int64_t block_bytes)
    : feed_(std::move(rows)), threads_(compute.threads) {
  const kernels::Matrix& shape = feed_.shape();
  block_rows_ = std::min(feed_.most_rows(),
                         Staging::block_rows(storage, shape.count, shape.dim, block_bytes));
  converted_ = OwnedMatrix(storage, converts_on_host(shape, storage) ? block_rows_ : 0, shape.dim);
  for (std::int64_t first = 0; first < shape.count && slots_.size() < 2; first += block_rows_) {
    const std::int64_t most = std::min(block_rows_, shape.count - first);
    slots_.push_back({Staging(*compute.backend, storage, most, shape.dim, "a block of rows")});
  }
}

void Blocks::for_each(const Progress& progress, std::string_view stage,
                      const std::function<void(kernels::Rows, std::int64_t)>& use) {
  std::future<kernels::Rows> next;
  for (std::int64_t first = 0; first < rows(); first += block_rows_) {
    const kernels::Rows block = first == 0 ? staged(0) : next.get();
    const std::int64_t end = first + block.count;
    if (end < rows()) next = std::async(&Blocks::staged, this, end);
    use(block, first);
    report(progress, stage, end, rows());
  }
}

kernels::Rows Blocks::staged(std::int64_t first) {
  Slot& slot = slots_[first / block_rows_ % 2];
  if (slot.first != first) {
    const kernels::Matrix block = feed_.rows(first, std::min(block_rows_, rows() - first));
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

void append_block(kernels::Backend& backend, ListStore& lists, kernels::Rows rows,
                  std::span<const std::int32_t> labels, std::span<const std::int64_t> ids) {
  if (!lists.layout().codec) return deliver(backend, lists, rows, labels, ids);
  const kernels::Lists shape = lists.layout().shape();
  const Staging room(backend, kernels::Element::u8, rows.count, static_cast<int>(shape.row_bytes()),
                     "a block of codes");
  const kernels::Rows codes = room.rows().slice(0, rows.count);
  backend.encode(rows, labels, shape, codes);
  deliver(backend, lists, codes, labels, ids);
}

void append_rows(kernels::Backend& backend, std::span<ListStore* const> stores, Blocks& blocks,
                 std::span<const std::int32_t> labels, std::span<const std::int64_t> ids,
                 const Progress& progress) {
  std::vector<std::int64_t> numbers;
  blocks.for_each(progress, "filling lists", [&](kernels::Rows block, std::int64_t first) {
    numbers.resize(ids.empty() ? block.count : 0);
    std::iota(numbers.begin(), numbers.end(), first);
    for (ListStore* lists : stores) {
      append_block(backend, *lists, block, labels.subspan(first, block.count),
                   ids.empty() ? numbers : ids.subspan(first, block.count));
    }
  });
}

}  // namespace halfnn::engine
