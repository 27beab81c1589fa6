#include "store/snapshot.hpp"

#include <algorithm>
#include <numeric>

namespace halfnn::engine {

Measures Snapshot::measures() const {
  return {.lists = lists.view().count,
          .rows = lists.rows(),
          .has_codes = coded() != nullptr,
          .has_originals = has_originals(),
          .by_probes = curves(),
          .by_depth = rerank_curves ? *rerank_curves : std::span<const RecallCurve>(),
          .borrows_depths = borrows_rerank_curves};
}

std::int64_t Snapshot::device_bytes() const {
  const auto of = [](const ListStore& store) {
    return store.on_device() ? store.view().rows * entry_bytes(store.view()) : 0;
  };
  return std::max(borrowed_bytes, of(lists) + (codes ? of(*codes) : 0));
}

IndexInfo describe(const Settings& settings, const Measures& measures, Element storage, int dim,
                   std::span<const std::int32_t> sizes, const CodecParameters* codec) {
  IndexInfo info;
  info.kind = settings.kind;
  info.metric = settings.metric;
  info.storage = storage;
  info.seed = settings.seed;
  info.next_id = settings.next_id;
  info.rows = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  info.dim = dim;
  info.lists = std::ssize(sizes);
  info.shortest_list = std::ranges::min(sizes);
  info.longest_list = std::ranges::max(sizes);
  for (const RecallCurve& curve : measures.by_probes) {
    for (const double recall : {0.9, default_recall, 0.99}) {
      const Effort effort = measures.effort_for({.k = curve.k, .recall = recall});
      if (!effort.ceiling) info.efforts.push_back({curve.k, recall, effort.probes, effort.depth});
    }
  }
  info.originals = measures.has_originals ? Originals::file : Originals::dropped;
  if (codec == nullptr) return info;
  info.code_bytes = codec->code_bytes > 0 ? codec->code_bytes : kernels::padded_dim(dim);
  if (codec->code_bytes == 0) info.quantize = Element::i8;
  info.code_recall = measures.code_recall(10, 10);
  return info;
}

IndexInfo describe(const Snapshot& snapshot) {
  const ListStore& lists = snapshot.lists;
  const ListStore* coded = snapshot.coded();
  const Codec* codec = coded == nullptr ? nullptr : coded->layout().codec.get();
  IndexInfo info =
      describe(snapshot.settings, snapshot.measures(), to_public(lists.layout().element),
               lists.view().dim, lists.sizes(), codec == nullptr ? nullptr : &codec->parameters());
  info.device = snapshot.backend().name();
  info.removed_rows = lists.view().rows - info.rows;
  info.memory_bytes = lists.frame().memory_bytes() + snapshot.centroids.memory_bytes() +
                      (codec == nullptr ? 0 : codec->memory_bytes());
  const auto count = [&](const ListStore& store) {
    (store.on_device() ? info.memory_bytes : info.host_bytes) += store.memory_bytes();
  };
  count(lists);
  if (snapshot.codes) count(*snapshot.codes);
  if (snapshot.has_originals()) info.originals = lists.placement().place;
  info.streamed = !snapshot.scanned().on_device();
  return info;
}

}  // namespace halfnn::engine
