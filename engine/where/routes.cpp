#include "where/routes.hpp"

#include <numeric>

namespace halfnn::engine {

Routes::Routes(kernels::ArenaVector<Route> distinct, kernels::ArenaVector<std::int32_t> numbers)
    : distinct_(std::move(distinct)), numbers_(std::move(numbers)), queries_(std::ssize(numbers_)) {
  for (Route& route : distinct_) route.queries = 0;
  for (const std::int32_t number : numbers_) ++distinct_[number].queries;
}

Routes Routes::subset(std::span<const std::int64_t> queries) const {
  kernels::ArenaVector<std::int32_t> numbers(queries.size());
  kernels::ArenaVector<Route> taken;
  taken.reserve(std::min(queries.size(), distinct_.size()));
  kernels::ArenaVector<std::int32_t> new_numbers(distinct_.size(), -1);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    std::int32_t& number = new_numbers[number_of(queries[i])];
    if (number < 0) {
      number = static_cast<std::int32_t>(taken.size());
      taken.push_back(of(queries[i]));
    }
    numbers[i] = number;
  }
  return {std::move(taken), std::move(numbers)};
}

Routes Routes::part(std::int64_t first, std::int64_t count) const {
  kernels::ArenaVector<std::int64_t> queries(count);
  std::iota(queries.begin(), queries.end(), first);
  return subset(queries);
}

void Routes::separate() {
  if (std::ssize(distinct_) == queries_) return;
  kernels::ArenaVector<Route> own(queries_);
  for (std::int64_t q = 0; q < queries_; ++q) (own[q] = of(q)).queries = 1;
  distinct_ = std::move(own);
  numbers_.resize(queries_);
  std::iota(numbers_.begin(), numbers_.end(), 0);
}

}  // namespace halfnn::engine
