#include "base/ids.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/fail.hpp"

namespace halfnn::engine {
namespace {

constexpr std::int64_t largest_id = std::numeric_limits<std::int64_t>::max();

void require_distinct(std::span<const std::int64_t> ids) {
  if (std::adjacent_find(ids.begin(), ids.end(), std::greater_equal{}) == ids.end()) return;
  std::vector<std::int64_t> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
  if (twice == sorted.end()) return;
  const auto first = std::find(ids.begin(), ids.end(), *twice);
  fail(ErrorCode::invalid_argument, "id {} is given twice, for rows {} and {}", *twice,
       first - ids.begin(), std::find(first + 1, ids.end(), *twice) - ids.begin());
}

}  // namespace

void require_not_negative(std::span<const std::int64_t> ids) {
  const auto bad = std::find_if(ids.begin(), ids.end(), [](std::int64_t id) { return id < 0; });
  if (bad == ids.end()) return;
  fail(ErrorCode::invalid_argument, "the id at position {} is {}; ids cannot be negative",
       bad - ids.begin(), *bad);
}

void require_ids_of(std::int64_t rows, std::span<const std::int64_t> ids) {
  if (std::ssize(ids) != rows) {
    fail(ErrorCode::invalid_argument, "there are {} rows but {} ids", rows, ids.size());
  }
  require_not_negative(ids);
  require_distinct(ids);
}

std::vector<std::int64_t> ids_for(std::int64_t rows,
                                  const std::optional<std::span<const std::int64_t>>& given,
                                  std::int64_t next_id) {
  if (given) {
    require_ids_of(rows, *given);
    return {given->begin(), given->end()};
  }
  if (rows > largest_id - next_id) {
    fail(
        ErrorCode::invalid_argument,
        "the index has used ids so large that too few are left to number new rows; give their ids");
  }
  std::vector<std::int64_t> ids(rows);
  std::iota(ids.begin(), ids.end(), next_id);
  return ids;
}

std::int64_t next_id_after(std::span<const std::int64_t> ids, std::int64_t next_id) {
  for (const std::int64_t id : ids) next_id = std::max(next_id, std::min(id, largest_id - 1) + 1);
  return next_id;
}

bool may_be_taken(std::int64_t id, std::int64_t next_id) {
  return id >= 0 && std::min(id, largest_id - 1) < next_id;
}

}  // namespace halfnn::engine
