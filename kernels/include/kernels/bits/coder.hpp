// The part of a back end that makes bit codes, and leads from them to their rows.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/searcher.hpp"

namespace halfnn::kernels {

/// About how many nanoseconds one query of a batch spends on each unit of work. Only their ratios
/// matter, since they serve to choose between ways of searching.
struct ScanCosts {
  double row = 0;     ///< Scanning one original row.
  double code = 0;    ///< Scanning one code.
  double probe = 0;   ///< Preparing to scan the codes of one centroid.
  double rerank = 0;  ///< Selecting one code, and computing the distance of its row.
  /// The fewest codes that a centroid should have, if the back end gains from more lists than an
  /// index has by default. It is 0 if it does not.
  int shortest_lists = 0;
  /// With fewer rows than this, codes cannot repay their fixed costs.
  std::int64_t fewest_rows = 0;
};

/// Asks for a search of bit codes, whose nearest `depth` are then ranked by their rows.
struct Reranking {
  Lists codes;
  int depth = 0;
  /// Whether a query that `is_in_doubt` is also compared with all the rows of its likeliest lists.
  /// The task's profile counts it as retried.
  bool resolves_doubts = false;
};

class BitCoder {
 public:
  virtual ~BitCoder() = default;

  virtual ScanCosts costs(const Lists& originals, const BitCode& code) const = 0;

  /// Writes each row's code for the list that its label names. `homes` gives the `Tail::home` of
  /// each, or is empty if these are the rows' own lists. `codes` are rows of bytes.
  virtual void encode(Rows rows, std::span<const std::int32_t> labels,
                      std::span<const std::int64_t> homes, Lists lists, Rows codes) = 0;

  /// Brings `Tail::home` up to date in the lists with these numbers, which no search may be
  /// reading yet. The lists may be bare.
  virtual void relink(Lists codes, std::span<const std::int32_t> numbers) = 0;

  /// Turns each query's `depth` hits among the codes into the addresses of its first `most`
  /// distinct rows in their own lists, followed by -1. The addresses are in the back end's memory,
  /// and a query's may end early with -1. The lists may be bare.
  virtual void find_homes(Lists codes, std::span<std::int64_t> addresses, int depth, int most) = 0;

  /// Gives in one go what a search of the codes, `find_homes` and a rerank from the task's lists
  /// would. Both sets of lists are in the back end's memory. If it returns false, it has done
  /// nothing, and the caller takes those steps itself.
  virtual bool search_and_rerank(const SearchTask& task, const Reranking& reranking) = 0;
};

/// Fills `BitCode::signs` for a seed. docs/file-format.md defines them.
void draw_signs(std::uint64_t seed, std::span<float> signs);

/// Applies the code's rotation to a vector of `width` values. `spare` is as long.
void rotate(const BitCode& code, float* values, float* spare);

}  // namespace halfnn::kernels
