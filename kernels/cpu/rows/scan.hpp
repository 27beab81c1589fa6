// Estimates the scores of some rows of one list, for some of the queries that probe it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/rows/shortlist.hpp"
#include "cpu/rows/ties.hpp"

namespace halfnn::kernels::cpu {

struct WorkItem {
  int list;
  /// Each turn scans one tile. `Scanner::scan` maps the turns to tiles in a scattered order.
  int first_turn;
  int last_turn;
  std::span<const int> queries;
};

/// Scans work items and offers the rows that pass to the shortlists. Each thread has its own
/// Scanner, which holds its buffers.
class Scanner {
 public:
  Scanner(const Batch& batch, Shortlists& shortlists, Ties& ties);

  /// Tiles and work items are sized so that a tile of rows stays in the first-level cache, while
  /// the item's queries stream past it from the second.
  static int tile_rows(const Batch& batch);
  static int item_queries(const Batch& batch);

  void scan(const WorkItem& item);

 private:
  /// The rows that have passed for one query, which are offered together to save locking.
  struct Pending {
    std::array<Offer, 8> offers{};
    int count = 0;
    float last_score = 0;
  };

  /// Keeps the item's queries that need a scan, and settles the others.
  void take_queries(const WorkItem& item);
  void pack_panels();
  /// Loads those of the entries that are neither removed nor marked in `surplus` into the tile, and
  /// returns their number.
  int load_tile(const List& list, const std::uint8_t* surplus, int first, int entries);
  /// Fills the tile from `at` on with consecutive rows.
  void load_rows(const List& list, int at, int count);
  void prefetch_tile(const List& list, int first) const;
  void hold(int list, std::int64_t place, const Passer& passer);
  void offer_pending(int list, std::int64_t place);

  const Batch& batch_;
  Shortlists& shortlists_;
  Ties& ties_;
  int tile_rows_;
  Estimator estimator_;
  std::vector<int> queries_;
  std::vector<Pending> pending_;
  /// How often in this item a query has passed two rows in turn with the same score.
  std::int64_t equal_scores_ = 0;
  std::vector<Panel> panels_;
  std::vector<std::uint32_t> panel_words_;
  std::vector<std::int32_t> starts_;
  std::vector<float> least_;
  std::vector<std::uint32_t> tile_words_;
  std::vector<float> framed_;
  std::vector<int> places_;
  std::vector<float> multipliers_;
  std::vector<float> biases_;
  std::vector<float> extents_;
  std::vector<Passer> passers_;
};

}  // namespace halfnn::kernels::cpu
