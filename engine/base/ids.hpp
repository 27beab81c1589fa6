// Checks a caller's ids, and hands out new ones.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace halfnn::engine {

void require_not_negative(std::span<const std::int64_t> ids);

/// Throws unless there is one id for each row, and the ids are distinct and not negative.
void require_ids_of(std::int64_t rows, std::span<const std::int64_t> ids);

/// Returns the ids of `rows` new rows. Given ids are checked and copied. If none are given, the
/// rows are numbered from `next_id` on.
std::vector<std::int64_t> ids_for(std::int64_t rows,
                                  const std::optional<std::span<const std::int64_t>>& given,
                                  std::int64_t next_id);

/// The index's `next_id` once it has taken `ids`: one past the largest id ever given, capped at the
/// largest int64.
std::int64_t next_id_after(std::span<const std::int64_t> ids, std::int64_t next_id);

/// Whether an index with this `next_id` might hold `id`. If not, there is no need to look it up.
bool may_be_taken(std::int64_t id, std::int64_t next_id);

}  // namespace halfnn::engine
