#include "list_store.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halfnn::engine {

ListStore::ListStore(std::shared_ptr<kernels::Backend> backend, int dim,
                     std::span<const std::int32_t> capacities)
    : backend_(std::move(backend)),
      view_{.count = static_cast<int>(capacities.size()), .dim = dim} {
  const std::int64_t total = std::accumulate(capacities.begin(), capacities.end(), std::int64_t{0});
  const auto allocate = [&](std::int64_t bytes_each, std::string_view purpose) {
    memory_bytes_ += total * bytes_each;
    return backend_->allocate(total * bytes_each, purpose);
  };
  rows_ = allocate(view_.stride(), "the index's rows");
  norms_ = allocate(sizeof(std::int32_t), "the index's norms");
  ids_ = allocate(sizeof(std::int64_t), "the index's ids");
  memory_bytes_ += static_cast<std::int64_t>(capacities.size() * sizeof(kernels::List));

  std::int64_t first = 0;
  for (const std::int32_t capacity : capacities) {
    lists_.push_back({.rows = rows_.get() + first * view_.stride(),
                      .norms = reinterpret_cast<std::int32_t*>(norms_.get()) + first,
                      .ids = reinterpret_cast<std::int64_t*>(ids_.get()) + first,
                      .capacity = capacity});
    first += capacity;
  }
  publish();
}

void ListStore::append(kernels::Rows rows, std::span<const std::int32_t> labels,
                       std::span<const std::int64_t> ids) {
  backend_->append(rows, labels, ids, view_);
  for (const std::int32_t label : labels) ++lists_[label].size;
  publish();
}

void ListStore::publish() {
  const auto bytes = static_cast<std::int64_t>(std::span(lists_).size_bytes());
  table_ = backend_->allocate(bytes, "the index's list table");
  backend_->copy(table_.get(), lists_.data(), bytes);
  view_.table = reinterpret_cast<const kernels::List*>(table_.get());

  std::vector<std::int32_t> ascending = sizes();
  std::ranges::sort(ascending);
  smallest_totals_.assign(ascending.begin(), ascending.end());
  std::partial_sum(smallest_totals_.begin(), smallest_totals_.end(), smallest_totals_.begin());
  view_.rows = smallest_totals_.back();
  view_.longest = ascending.back();
}

std::vector<std::int32_t> ListStore::sizes() const {
  std::vector<std::int32_t> sizes(lists_.size());
  std::ranges::transform(lists_, sizes.begin(), &kernels::List::size);
  return sizes;
}

void ListStore::read_rows(int list, std::int64_t first, std::span<std::byte> to) const {
  const std::int64_t stride = view_.stride();
  const std::byte* from = lists_[list].rows + first * stride;
  if (stride == view_.dim) return backend_->copy(to.data(), from, std::ssize(to));

  const std::int64_t count = std::ssize(to) / view_.dim;
  std::vector<std::byte> padded(count * stride);
  backend_->copy(padded.data(), from, std::ssize(padded));
  for (std::int64_t i = 0; i < count; ++i) {
    std::copy_n(&padded[i * stride], view_.dim, &to[i * view_.dim]);
  }
}

void ListStore::read_ids(int list, std::int64_t first, std::span<std::int64_t> to) const {
  backend_->copy(to.data(), lists_[list].ids + first, static_cast<std::int64_t>(to.size_bytes()));
}

}  // namespace halfnn::engine
