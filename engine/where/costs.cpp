#include "where/costs.hpp"

#include <algorithm>
#include <cmath>

namespace halfnn::engine {
Effort Reach::effort(const Snapshot& snapshot, const Aim& aim, const Boost& boost) const {
  Measures measures = snapshot.measures();
  measures.rows_per_match = level == 0 ? 1 : slack * std::ldexp(1.0, level);
  // The hits are then the farthest of the nearest rows. Those are found as seldom as the average
  // one of three times as many.
  const std::int64_t passed = aim.rerank ? 0 : skipped;
  const std::int64_t more = 3 * passed;
  // A range search may ask for one hit more than any other can.
  SearchOptions options{std::min(aim.k + more, max_k), aim.recall, aim.probes};
  options.rerank = aim.rerank;
  // The curves were not measured among the matching rows, so a search allows for fewer misses.
  if (level > 0 && !aim.probes)
    options.recall = 1 - 0.85 * (1 - aim.recall.value_or(default_recall));
  if (aim.probes && level == every_list) options.probes = max_lists;
  Effort effort = measures.boosted(measures.effort_for(options), options, boost);
  // The scan passes over the excluded rows, so they take no place among the codes to rerank.
  if (effort.depth > 0) effort.depth = static_cast<int>(std::max(aim.k, effort.depth - passed));
  return effort;
}

const ListStore& ranked_store(const Snapshot& snapshot, const Aim& aim) {
  return snapshot.stores.is_compressed() && aim.rerank == 0 ? *snapshot.stores.codes
                                                            : snapshot.stores.primary();
}

kernels::Lists gathered_shape(const ListStore& store) {
  kernels::Lists shape = store.view();
  shape.by_reference = store.backend().matcher().match_costs(shape).refers_to_rows;
  return shape;
}

WhereCosts::WhereCosts(const Snapshot& snapshot, const Aim& aim, std::int64_t batch)
    : snapshot_(snapshot),
      aim_(aim),
      rows_(static_cast<double>(snapshot.rows())),
      ranked_(ranked_store(snapshot, aim)),
      scanner_(snapshot.backend().matcher().match_costs(ranked_.view())),
      ranker_(ranked_.backend().matcher().match_costs(ranked_.view())),
      can_rank_(!snapshot.filtered && snapshot.settings.metric != Metric::hamming),
      // A row that is copied is read, written, and read again.
      gathered_row_(scanner_.test + (scanner_.refers_to_rows ? 1.25 : 3) *
                                        static_cast<double>(ranked_.view().stride()) *
                                        scanner_.byte),
      gathered_query_(static_cast<double>(aim.k) * scanner_.distance +
                      of_a_part() / static_cast<double>(batch)) {
  // Records give the addresses of rows in the whole index, and know nothing of a filter.
  if (snapshot.filtered || !ranked_.on_device() || ranked_.layout().codec() != nullptr) return;
  const std::int64_t entry = entry_bytes(gathered_shape(ranked_));
  most_gathered_ = std::min(4 * scanner_.gathered_bytes, snapshot.policy().scratch_bytes()) / entry;
  best_gathered_ = std::min(most_gathered_, scanner_.gathered_bytes / entry);
}

double WhereCosts::of_scan(Reach reach, std::int64_t queries) const {
  // Lists that lie off the device come over a bus that is so many times slower than its memory.
  constexpr double streaming_factor = 50;
  const Effort effort = reach.effort(snapshot_, aim_);
  const ListStore& store =
      effort.scans_codes ? *snapshot_.stores.codes : *snapshot_.stores.originals;
  const kernels::Lists& lists = store.view();
  const double probed_share = 1.0 * effort.probes / snapshot_.list_count();
  const auto batch = static_cast<double>(queries);
  const double sharers = std::max(1.0, batch * probed_share);
  const bool streams = !store.on_device() && !snapshot_.backend().memory().on_host();
  double entry = static_cast<double>(lists.stride()) * scanner_.byte *
                 (streams ? streaming_factor : 1) / sharers;
  double probe = 0;
  if (lists.encoding.is_bit_code()) {
    const kernels::ScanCosts codes = snapshot_.backend().bit_coder().costs(
        snapshot_.stores.primary().view(), lists.encoding.bit_code());
    entry += codes.code;
    probe = codes.probe;
  } else {
    entry += scanner_.product;
    if (scanner_.skips_rows && sharers < 2)
      entry = std::min(entry, scanner_.test + reach.share() * entry);
  }
  const double alone = 1 / std::min(batch, scanner_.width);
  if (effort.probes < snapshot_.list_count()) probe += alone * scanner_.lone_probe;
  // The rows that come near to being kept are tested, whether they match or not.
  const double entries = probed_share * static_cast<double>(lists.rows);
  const double kept = static_cast<double>(std::max<std::int64_t>(effort.depth, aim_.k));
  const double tested = std::min(entries, 6 * kept / std::max(reach.share(), 1.0F / 1024));
  return entries * (entry + alone * scanner_.lone_entry) + tested * scanner_.test +
         effort.probes * probe + effort.depth * ranker_.distance;
}

}  // namespace halfnn::engine
