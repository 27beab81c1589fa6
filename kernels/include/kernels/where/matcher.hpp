// The part of a back end that works on just the rows that match some conditions.
#pragma once

#include <span>

#include "kernels/memory.hpp"
#include "kernels/searcher.hpp"

namespace halfnn::kernels {

/// About how many nanoseconds a back end spends on each unit of work. They serve to choose, for
/// each query, between a scan that tests the rows and a search of the matching rows alone.
struct MatchCosts {
  double call = 0;      ///< Starting one more search.
  double byte = 0;      ///< Reading a byte of a list.
  double product = 0;   ///< Comparing a row that has been read with one query.
  double test = 0;      ///< Testing one row against a query's conditions.
  double distance = 0;  ///< Reading a row by itself, and computing its distance.
  /// If a batch has fewer queries than `width`, some work on each is not done in parallel. A lone
  /// query pays `lone_probe` more for each list, and `lone_entry` for each of their entries.
  double width = 1;
  double lone_probe = 0;
  double lone_entry = 0;
  /// Whether the scan of a lone query leaves unread the rows that do not match.
  bool skips_rows = false;
  /// Whether the rows are gathered into lists that are `by_reference`, and so are not copied.
  bool refers_to_rows = false;
  /// The most bytes of rows that are worth gathering at once.
  std::int64_t gathered_bytes = 0;
};

/// What a sample of the rows of one list has shown.
struct Surveyed {
  std::int32_t tested = 0;
  std::int32_t matched = 0;

  HALFNN_ANYWHERE Surveyed& operator+=(const Surveyed& more) {
    tested += more.tested;
    matched += more.matched;
    return *this;
  }
};

class Matcher {
 public:
  virtual ~Matcher() = default;

  virtual MatchCosts match_costs(const Lists& lists) const = 0;

  /// Ranks the matching rows of the runs, which are in the order of their queries, and ignores the
  /// task's probes. If it returns false, it has done nothing, and the caller must find those rows
  /// and rerank them.
  virtual bool search_runs(const SearchTask& task, std::span<const Run> runs) = 0;

  /// Returns memory to gather rows in. A GPU keeps it for later calls once it is released.
  virtual Buffer lend(std::int64_t bytes) = 0;

  /// Copies the matching rows of each run, with their ids and terms, to the list of `to` that its
  /// query numbers, in any order. Those lists start empty and have room, and this sets their sizes.
  /// They are by reference if the costs of `from` say so.
  virtual void gather_runs(const Lists& from, const Conditions& conditions,
                           std::span<const Run> runs, std::span<List> to) = 0;

  /// Tests up to `most_each` evenly spread rows in each of a query's lists. `near` holds `each`
  /// list numbers for each query, and `found` an entry for each of those. The lists may be bare.
  virtual void survey(const Lists& lists, const Conditions& conditions,
                      std::span<const std::int32_t> near, int each, int most_each,
                      std::span<Surveyed> found) = 0;

  /// Copies the pieces of `from` that have these numbers to `to`, end to end. Each has `bytes`, and
  /// both arrays are in the back end's memory.
  virtual void take_pieces(const std::byte* from, std::span<const std::int64_t> numbers,
                           std::int64_t bytes, std::byte* to) = 0;
};

/// Tests sample `i` of the `most` that a survey takes from a list.
HALFNN_ANYWHERE inline Surveyed survey_entry(const List& list, const Conditions& conditions,
                                             std::int64_t query, int i, int most) {
  if (i >= list.size) return {};
  const int place =
      list.place_of(list.size <= most ? i : static_cast<int>(std::int64_t{i} * list.size / most));
  if (place < 0) return {};
  return {1, conditions.admit(query, list.ids[place]) ? 1 : 0};
}

}  // namespace halfnn::kernels
