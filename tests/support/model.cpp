#include "model.hpp"

#include <algorithm>

#include "kernels/element.hpp"

namespace halfnn::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;

Ids counted(std::int64_t first, std::int64_t count, std::int64_t step) {
  Ids ids(count);
  for (std::int64_t i = 0; i < count; ++i) ids[i] = first + i * step;
  return ids;
}

void Model::put(const Floats& rows, const Ids& ids) {
  for (std::int64_t i = 0; i < rows.rows(); ++i) {
    rows_[ids.at(i)].assign(rows.row(i).begin(), rows.row(i).end());
  }
}

std::int64_t Model::remove(const Ids& ids) {
  const std::int64_t before = std::ssize(rows_);
  for (const std::int64_t id : ids) rows_.erase(id);
  return before - std::ssize(rows_);
}

Model Model::only(const Ids& allowed) const {
  Model part(dim_, metric_);
  for (const std::int64_t id : allowed) {
    if (const auto held = rows_.find(id); held != rows_.end()) part.rows_.insert(*held);
  }
  return part;
}

Ids Model::ids() const {
  Ids ids;
  for (const auto& [id, row] : rows_) ids.push_back(id);
  return ids;
}

Floats Model::rows() const {
  Floats rows{dim_, {}};
  for (const auto& [id, row] : rows_) rows.add(row);
  return rows;
}

AssertionResult Model::finds(Neighbors found, const Floats& queries,
                             const Candidates& candidates) const {
  // The oracle numbers rows by their places, which are in the order of the ids.
  const Ids held = ids();
  const auto to_places = [&](Ids some) {
    for (std::int64_t& id : some) {
      if (id >= 0) id = std::lower_bound(held.begin(), held.end(), id) - held.begin();
    }
    return some;
  };
  for (const std::int64_t id : found.ids) {
    if (id != -1 && !rows_.contains(id)) return AssertionFailure() << "found absent id " << id;
  }
  found.ids = to_places(found.ids);
  Candidates places;
  if (candidates) places = [&](std::int64_t query) { return to_places(candidates(query)); };
  const Floats all = rows();
  const bool in_integers = metric_ != Metric::cosine &&
                           std::ranges::all_of(all.values, kernels::is_byte) &&
                           std::ranges::all_of(queries.values, kernels::is_byte);
  return in_integers ? same(found, oracle(all, queries, found.k, metric_, places))
                     : nearly_true(found, all, queries, metric_, places);
}

AssertionResult Model::is(const Index& index, const Floats& queries) const {
  if (index.ids() != ids() || index.size() != std::ssize(rows_)) {
    return AssertionFailure() << "the ids differ; " << index.size() << " for " << rows_.size();
  }
  if (index.fetch(ids()) != rows().values) return AssertionFailure() << "the rows differ";
  return finds(index.search(queries.view(), {.k = 20, .recall = 1}), queries);
}

double Model::recall_of(const Neighbors& found, const Floats& queries) const {
  return testing::recall_of(found, oracle(rows(), queries, found.k, metric_));
}

}  // namespace halfnn::testing
