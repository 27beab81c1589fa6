// Checks a caller's ids, and hands out new ones.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace halfnn::engine {

void require_not_negative(std::span<const std::int64_t> ids);

/// One for each row, distinct and not negative.
void require_ids_of(std::int64_t rows, std::span<const std::int64_t> ids);

/// The ids of `rows` new rows: the given ones, checked, or else numbers from `next_id` on.
std::vector<std::int64_t> ids_for(std::int64_t rows,
                                  const std::optional<std::span<const std::int64_t>>& given,
                                  std::int64_t next_id);

/// One past the largest of all, but no more than an int64 holds.
std::int64_t next_id_after(std::span<const std::int64_t> ids, std::int64_t next_id);

/// Whether an index can hold `id`, to judge by its `next_id` alone.
bool may_be_taken(std::int64_t id, std::int64_t next_id);

}  // namespace halfnn::engine
