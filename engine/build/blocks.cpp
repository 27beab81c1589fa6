#include "build/blocks.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "base/log.hpp"
#include "kernels/bits/coder.hpp"

namespace halfnn::engine {
namespace {

bool converts_on_host(const kernels::Matrix& rows, kernels::Element storage) {
  return rows.element != storage && rows.device == nullptr;
}

/// Appends rows or codes that are already in the form that the lists hold. If the lists lie off the
/// device, the rows are copied to the host first.
void deliver(kernels::Backend& backend, ListStore& lists, kernels::Rows rows,
             std::span<const std::int32_t> labels, kernels::RowIds ids) {
  kernels::Buffer on_host;
  if (!lists.on_device() && !backend.memory().on_host()) {
    on_host = lists.backend().memory().allocate(rows.bytes(), "a block of rows");
    backend.memory().copy(on_host.get(), rows.data, rows.bytes());
    rows.data = on_host.get();
  }
  lists.append(rows, labels, ids);
}

/// Adds rows in the memory of `backend`, or their codes, to lists that lie anywhere. `homes` is
/// empty unless those are second lists.
void append_block(kernels::Backend& backend, ListStore& lists, kernels::Rows rows,
                  std::span<const std::int32_t> labels, kernels::RowIds ids,
                  std::span<const std::int64_t> homes = {}) {
  if (!lists.layout().codec()) return deliver(backend, lists, rows, labels, ids);
  const kernels::Lists shape = lists.layout().shape();
  const Staging room(backend.memory(), kernels::Element::u8, rows.count,
                     static_cast<int>(shape.row_bytes()), "a block of codes");
  const kernels::Rows codes = room.rows().slice(0, rows.count);
  if (lists.layout().bits() != nullptr) {
    backend.bit_coder().encode(rows, labels, homes, shape, codes);
  } else {
    backend.editor().encode(rows, labels, shape, codes);
  }
  deliver(backend, lists, codes, labels, ids);
}

void append_second_codes(kernels::Backend& backend, ListStore& codes, kernels::Rows rows,
                         std::span<const std::int32_t> labels,
                         std::span<const std::int32_t> seconds, kernels::RowIds ids) {
  std::vector<std::int64_t> homes(labels.size());
  std::ranges::transform(codes.next_places(labels), homes.begin(),
                         [](Place place) { return kernels::address_of(place.list, place.at); });
  append_block(backend, codes, rows, seconds, ids, homes);
}

}  // namespace

Blocks::Blocks(const Compute& compute, Feed rows, kernels::Element storage,
               std::int64_t block_bytes)
    : feed_(std::move(rows)), threads_(compute.threads) {
  const kernels::Matrix& shape = feed_.shape();
  block_rows_ = std::min(feed_.most_rows(),
                         Staging::block_rows(storage, shape.count, shape.dim, block_bytes));
  converted_ = OwnedMatrix(storage, converts_on_host(shape, storage) ? block_rows_ : 0, shape.dim);
  in_place_ = {nullptr, storage, shape.count, shape.dim};
  if (shape.device != nullptr && kernels::read_in_place(shape, in_place_)) return;
  for (std::int64_t first = 0; first < shape.count && slots_.size() < 2; first += block_rows_) {
    const std::int64_t most = std::min(block_rows_, shape.count - first);
    slots_.push_back(
        {Staging(compute.backend->memory(), storage, most, shape.dim, "a block of rows")});
  }
}

void Blocks::for_each(const Progress& progress, std::string_view stage,
                      const std::function<void(kernels::Rows, std::int64_t)>& use) {
  std::future<kernels::Rows> next;
  for (std::int64_t first = 0; first < rows(); first += block_rows_) {
    const kernels::Rows block = next.valid() ? next.get() : staged(first);
    const std::int64_t end = first + block.count;
    if (end < rows() && !slots_.empty()) next = std::async(&Blocks::staged, this, end);
    use(block, first);
    report(progress, stage, end, rows());
  }
}

kernels::Rows Blocks::staged(std::int64_t first) {
  const std::int64_t count = std::min(block_rows_, rows() - first);
  if (slots_.empty()) return in_place_.slice(first, count);
  Slot& slot = slots_[first / block_rows_ % 2];
  if (slot.first != first) {
    const kernels::Matrix block = feed_.rows(first, count);
    slot.staging.upload(converts_on_host(block, storage()) ? convert(block, converted_, threads_)
                                                           : block);
    slot.first = first;
  }
  return slot.staging.rows();
}

Labels label_rows(kernels::Backend& backend, Blocks& blocks, Centroids& centroids,
                  const Layout& scanned, std::vector<std::int32_t> zeros,
                  const Progress& progress) {
  kernels::CentroidTable table = centroids.table();
  if (table.count == 0) return {std::move(zeros), {static_cast<std::int32_t>(blocks.rows())}};
  Labels labels{std::move(zeros), std::vector<std::int32_t>(table.count)};
  table.biases = nullptr;
  std::vector<float> reaches = centroids.reaches();
  reaches.resize(table.frame.metric == kernels::Metric::ip ? table.count : 0);
  std::vector<std::int32_t> more(table.count);
  std::optional<kernels::BitCode> code;
  if (scanned.copies() > 1) {
    code = scanned.shape().encoding.bit_code();
    labels.seconds.resize(labels.of_rows.size());
  }
  blocks.for_each(progress, "assigning rows", [&](kernels::Rows block, std::int64_t first) {
    kernels::Assignment out{.labels = std::span(labels.of_rows).subspan(first, block.count),
                            .sizes = more,
                            .reaches = reaches};
    if (code) {
      out.seconds = std::span(labels.seconds).subspan(first, block.count);
      out.code = &*code;
    }
    backend.editor().assign(block, table, out);
    std::ranges::transform(labels.sizes, more, labels.sizes.begin(), std::plus{});
  });
  if (code) labels.sizes.resize(2 * table.count);
  for (std::int32_t& second : labels.seconds) ++labels.sizes[second += table.count];
  if (reaches != centroids.reaches()) centroids.set_reaches(backend, std::move(reaches));
  return labels;
}

void append_rows(kernels::Backend& backend, std::span<ListStore* const> stores, Blocks& blocks,
                 const Labels& labels, std::span<const std::int64_t> ids,
                 const Progress& progress) {
  blocks.for_each(progress, "filling lists", [&](kernels::Rows block, std::int64_t first) {
    const auto own = std::span(labels.of_rows).subspan(first, block.count);
    const kernels::RowIds own_ids{ids.empty() ? nullptr : &ids[first], first};
    for (ListStore* lists : stores) {
      if (lists->layout().copies() > 1) {
        append_second_codes(backend, *lists, block, own,
                            std::span(labels.seconds).subspan(first, block.count), own_ids);
      }
      append_block(backend, *lists, block, own, own_ids);
    }
  });
}

}  // namespace halfnn::engine
