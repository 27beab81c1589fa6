#include "store/snapshot.hpp"

#include <algorithm>

namespace halfnn::engine {

std::vector<ListStore*> Stores::all() {
  std::vector<ListStore*> held;
  if (originals) held.push_back(&*originals);
  if (codes) held.push_back(&*codes);
  return held;
}

std::vector<const ListStore*> Stores::all() const {
  if (originals && codes) return {&*originals, &*codes};
  return {&primary()};
}

BitMeasures measures_of(const BitParameters& bits, const kernels::BitCoder& coder,
                        const kernels::Lists& originals, const ProbeCurves& curves) {
  return {bits.automatic, bits.copies(), span_of(bits.second_lists ? curves.either : curves.own),
          coder.costs(originals, bits.shape(originals.dim))};
}

Measures Snapshot::measures() const {
  Measures measures{.lists = list_count(),
                    .rows = rows(),
                    .has_codes = stores.codes.has_value(),
                    .has_originals = has_originals(),
                    .by_probes = span_of(recall.by_probes.own),
                    .by_depth = span_of(recall.by_depth),
                    .borrows_depths = filtered && filtered->borrows_rerank_curves,
                    .lists_per_probe = settings.lists_per_probe};
  if (const BitParameters* bits = stores.bits()) {
    measures.bits =
        measures_of(*bits, backend().bit_coder(), stores.primary().view(), recall.by_probes);
  }
  return measures;
}

double Snapshot::scanned_rows() const {
  const std::span<const RecallCurve> curves = span_of(recall.by_probes.own);
  if (curves.empty() || rows() == 0) return static_cast<double>(rows());
  // The last probe counts only for the part of it that the recall needs, so that the figure does
  // not jump.
  const std::vector<float>& means = curves[std::min<std::size_t>(1, curves.size() - 1)].means;
  const auto last = std::lower_bound(means.begin(), means.end() - 1, default_recall);
  double probes = 1;
  if (last != means.begin() && *last > last[-1]) {
    probes = static_cast<double>(last - means.begin()) +
             (default_recall - last[-1]) / (*last - last[-1]);
  }
  // A query meets a list about as often as the list has rows.
  double squares = 0;
  for (const double size : stores.primary().sizes()) squares += size * size;
  const auto all = static_cast<double>(rows());
  return std::min(all, probes * squares / all);
}

std::int64_t Snapshot::device_bytes() const {
  std::int64_t bytes = 0;
  for (const ListStore* store : stores.all()) {
    if (store->on_device()) bytes += store->view().rows * entry_bytes(store->view());
  }
  return filtered ? std::max(filtered->whole_device_bytes, bytes) : bytes;
}

}  // namespace halfnn::engine
