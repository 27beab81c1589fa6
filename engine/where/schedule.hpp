// Divides the queries of a plan into the parts that are searched together.
#pragma once

#include <vector>

#include "where/where_plan.hpp"

namespace halfnn::engine {

/// Some queries that are searched together.
struct Part {
  enum class Way : std::uint8_t { gathered, ranked, scanned };

  Way way = Way::scanned;
  std::int64_t count = 0;
};

/// The parts of a search, and its queries in their order.
struct Schedule {
  std::vector<Part> parts;
  std::vector<std::int64_t> order;  ///< This is empty if the queries stay as they are.
};

Schedule schedule_for(const WherePlan& plan, const WhereCosts& costs);

}  // namespace halfnn::engine
