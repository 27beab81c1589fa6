#include "recall/sample.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "search/search.hpp"
#include "store/directory.hpp"
#include "store/fetch.hpp"

namespace halfnn::engine {
namespace {

/// The places of the rows that have these ids, in order. An id that is given twice counts once.
std::vector<Place> places_of_held(const Snapshot& whole, std::span<const std::int64_t> ids) {
  Directory directory(whole.stores.primary(), ids);
  std::vector<Place> places;
  for (const std::int64_t id : ids) {
    const std::optional<Place> place = directory.find(id);
    if (!place) continue;
    places.push_back(*place);
    directory.erase(id);
  }
  return places;
}

/// The places of the held-out rows that remain. If removals have left too few, it returns the
/// places of a random sample of all the rows instead.
std::vector<Place> query_places(const Snapshot& whole, std::int64_t most) {
  std::vector<Place> places = places_of_held(whole, whole.recall.sample.held_out);
  places.resize(std::min(std::ssize(places), most));
  const std::int64_t rows = whole.rows();
  if (std::ssize(places) >= std::min({fewest_calibration_queries, most, (rows + 7) / 8}))
    return places;

  Random random(whole.settings.seed);
  places.clear();
  whole.stores.primary().for_each_block(
      kernels::ceil_div(rows, most), [&](std::span<const Place> stretch) {
        places.push_back(stretch[below(std::ssize(stretch), random)]);
        std::swap(places.back(), places[below(std::ssize(places), random)]);
      });
  return places;
}

}  // namespace

SampleQueries::SampleQueries(const Snapshot& whole, std::int64_t most)
    : held_(whole.recall.sample.tuning) {
  if (!held_) {
    read(whole, query_places(whole, most));
    return;
  }
  count_ = std::min(most, held_->matrix().count);
  own_ids_ = whole.recall.sample.held_out;
  if (!own_ids_.empty()) own_ids_.resize(count_);
}

SampleQueries::SampleQueries(const Snapshot& whole, std::span<const std::int64_t> ids) {
  read(whole, places_of_held(whole, ids));
}

void SampleQueries::read(const Snapshot& whole, std::span<const Place> places) {
  const ListStore& lists = whole.stores.primary();
  count_ = std::ssize(places);
  OwnedMatrix rows(lists.layout().decoded_element(), count_, whole.dim());
  if (whole.has_originals()) {
    lists.read_rows(places, rows.row(0));
  } else {
    std::ranges::copy(read_floats(lists, places), reinterpret_cast<float*>(rows.row(0)));
  }
  held_ = std::make_shared<const OwnedMatrix>(std::move(rows));
  own_ids_ = lists.read_ids(places);
}

kernels::Matrix checked_tuning_queries(const Compute& compute, View view, Metric metric, int dim,
                                       Stream stream) {
  const kernels::Matrix queries =
      arrived(compute.backend->memory(), checked_queries(view, dim, "tuning query"), stream);
  require_values(metric, queries, "tuning query", compute.threads);
  if (queries.count == 0) fail(ErrorCode::invalid_argument, "there are no queries to tune with");
  if (queries.count < fewest_calibration_queries) {
    log(LogLevel::warning, "tuning with only {} queries; recall is measured well with {} or more",
        queries.count, fewest_calibration_queries);
  }
  return queries;
}

std::shared_ptr<const OwnedMatrix> kept_tuning_queries(const kernels::Matrix& queries, int threads,
                                                       Random& random) {
  const auto chosen =
      sample_numbers(queries.count, std::min(queries.count, calibration_queries), random);
  return std::make_shared<const OwnedMatrix>(gather(queries, chosen, queries.element, threads));
}

void admit_held_out(std::vector<std::int64_t>& held_out, std::span<const std::int64_t> ids,
                    std::int64_t rows, Random& random) {
  // A new row is held out with the same chance as the old ones were, whatever has been removed.
  for (const std::int64_t id : ids) {
    if (below(rows++ + rows_per_held_out, random) > std::ssize(held_out)) continue;
    if (std::ssize(held_out) == calibration_queries) {
      held_out[below(calibration_queries, random)] = id;
    } else {
      held_out.push_back(id);
      std::swap(held_out.back(), held_out[below(std::ssize(held_out), random)]);
    }
  }
}

}  // namespace halfnn::engine
