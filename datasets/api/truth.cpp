#include "halfnn/datasets/truth.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "halfnn/datasets/results.hpp"

namespace halfnn::datasets {
namespace {

constexpr std::int64_t line_fields = result_columns.size();

ReadOptions as_stored(ReadOptions options) {
  options.role = Role::truth;
  options.transpose = false;
  return options;
}

/// Whether the first rows are all ascending or all descending, as a query's distances or scores
/// are.
bool in_order(const Reader& distances) {
  const auto values =
      distances.read<float>(0, std::min<std::int64_t>(distances.rows(), 16), Loss::any);
  for (auto row = values.begin(); row != values.end(); row += distances.columns()) {
    const std::span own(row, distances.columns());
    if (!std::ranges::is_sorted(own) && !std::ranges::is_sorted(own, std::greater{})) return false;
  }
  return true;
}

bool has_query_per_column(const Reader& ids, std::int64_t queries, bool told) {
  if (ids.columns() != queries) return false;
  if (ids.rows() != queries || told) return true;
  const std::optional<Reader> distances = ids.distances();
  return distances && !in_order(*distances) && in_order(distances->transposed());
}

/// The first k columns of some rows.
template <class T>
std::vector<T> read_columns(const Reader& reader, std::int64_t first, std::int64_t count,
                            std::int64_t k, Loss loss) {
  std::vector<T> kept;
  for (std::int64_t done = 0; done < count; done += reader.block_rows()) {
    const auto block =
        reader.read<T>(first + done, std::min(reader.block_rows(), count - done), loss);
    for (auto row = block.begin(); row != block.end(); row += reader.columns()) {
      kept.insert(kept.end(), row, row + k);
    }
  }
  return kept;
}

/// Text and tables of results are read as doubles, so this refuses an id that a double may have
/// rounded.
void require_exact(double id, const Reader& reader) {
  const bool via_double =
      is_text(reader.format()) || (is_table(reader.format()) && is_float(reader.type()));
  if (!via_double || std::abs(id) <= largest_exact_in_double) return;
  refuse("{} holds an id near {:g}, which {} cannot give exactly; keep truth as HDF5 or npy",
         reader.name(), id, is_text(reader.format()) ? "text" : "this table");
}

}  // namespace

TruthReader::TruthReader(const std::string& location, std::int64_t queries, std::int64_t k,
                         const ReadOptions& options)
    : ids_(location, as_stored(options)), k_(k) {
  std::int64_t held_queries = 0;
  std::int64_t held_k = 0;
  if (std::ranges::equal(ids_.header(), result_columns)) {
    const double last = ids_.rows() == 0 ? -1 : ids_.read<double>(ids_.rows() - 1, 1).front();
    held_queries =
        last >= 0 && last < static_cast<double>(ids_.rows()) ? std::llround(last) + 1 : 0;
    held_k = lines_per_query_ = held_queries == 0 ? k : ids_.rows() / held_queries;
  } else {
    if (has_query_per_column(ids_, queries, options.transpose)) ids_ = ids_.transposed();
    distances_ = ids_.distances();
    held_queries = ids_.rows();
    held_k = ids_.columns();
  }
  if (held_queries != queries) {
    refuse("{} holds the neighbours of {} queries, but there are {} queries", ids_.name(),
           held_queries, queries);
  }
  if (held_k < k) {
    refuse("{} holds {} neighbours per query, too few to measure recall at k = {}", ids_.name(),
           held_k, k);
  }
}

Truth TruthReader::read(std::int64_t first, std::int64_t count) const {
  if (lines_per_query_ != 0) return read_lines(first, count);
  Truth truth{k_, read_columns<std::int64_t>(ids_, first, count, k_, Loss::none), {}};
  for (const std::int64_t id : truth.ids) require_exact(static_cast<double>(id), ids_);
  if (distances_) truth.distances = read_columns<float>(*distances_, first, count, k_, Loss::any);
  return truth;
}

Truth TruthReader::read_lines(std::int64_t first, std::int64_t count) const {
  Truth truth{k_, {}, {}};
  const std::int64_t step = std::max<std::int64_t>(1, ids_.block_rows() / lines_per_query_);
  for (std::int64_t start = first; start < first + count; start += step) {
    const std::int64_t queries = std::min(step, first + count - start);
    const auto lines = ids_.read<double>(start * lines_per_query_, queries * lines_per_query_);
    for (std::int64_t i = 0; i < queries * k_; ++i) {
      const std::int64_t query = start + i / k_;
      const double* line = &lines[(i / k_ * lines_per_query_ + i % k_) * line_fields];
      if (line[0] != static_cast<double>(query) || line[1] != static_cast<double>(i % k_)) {
        refuse("{}: the line for query {}, rank {} is missing or out of order", ids_.name(), query,
               i % k_);
      }
      require_exact(line[2], ids_);
      truth.ids.push_back(static_cast<std::int64_t>(line[2]));
      truth.distances.push_back(static_cast<float>(line[3]));
    }
  }
  return truth;
}

}  // namespace halfnn::datasets
