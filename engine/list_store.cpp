#include "list_store.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halfnn::engine {

ListStore::ListStore(std::shared_ptr<kernels::Backend> backend, kernels::Element element,
                     Frame frame, std::span<const std::int32_t> capacities)
    : backend_(std::move(backend)),
      frame_(std::move(frame)),
      lists_(capacities.size()),
      view_{.count = static_cast<int>(capacities.size()),
            .dim = frame_.dim(),
            .element = element,
            .frame = frame_.view()},
      memory_bytes_(frame_.memory_bytes() + std::span(lists_).size_bytes()) {
  using kernels::List;
  const std::int64_t total = std::accumulate(capacities.begin(), capacities.end(), std::int64_t{0});
  const auto allocate = [&]<class T>(T* List::*array, std::int64_t each, std::string_view purpose) {
    const std::int64_t bytes = total * each * std::int64_t{sizeof(T)};
    memory_bytes_ += bytes;
    auto* next =
        reinterpret_cast<T*>(arrays_.emplace_back(backend_->allocate(bytes, purpose)).get());
    for (std::size_t i = 0; i < lists_.size(); ++i) {
      lists_[i].*array = std::exchange(next, next + capacities[i] * each);
      lists_[i].capacity = capacities[i];
    }
  };
  allocate(&List::rows, view_.stride(), "the index's rows");
  allocate(&List::ids, 1, "the index's ids");
  allocate(&List::extents, 1, "the rows' lengths");
  if (view_.frame.metric == kernels::Metric::cosine) {
    allocate(&List::multipliers, 1, "the rows' lengths");
  } else if (view_.frame.metric == kernels::Metric::l2 && is_integral(element)) {
    allocate(&List::norms, 1, "the rows' lengths");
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
  const std::int64_t row_bytes = view_.dim * size_of(view_.element);
  const std::byte* from = lists_[list].rows + first * stride;
  if (stride == row_bytes) return backend_->copy(to.data(), from, std::ssize(to));

  const std::int64_t count = std::ssize(to) / row_bytes;
  std::vector<std::byte> padded(count * stride);
  backend_->copy(padded.data(), from, std::ssize(padded));
  for (std::int64_t i = 0; i < count; ++i) {
    std::copy_n(&padded[i * stride], row_bytes, &to[i * row_bytes]);
  }
}

void ListStore::read_ids(int list, std::int64_t first, std::span<std::int64_t> to) const {
  backend_->copy(to.data(), lists_[list].ids + first, static_cast<std::int64_t>(to.size_bytes()));
}

}  // namespace halfnn::engine
