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

Measures Snapshot::measures() const {
  return {.lists = list_count(),
          .rows = rows(),
          .has_codes = stores.codes.has_value(),
          .has_originals = has_originals(),
          .by_probes = span_of(recall.by_probes),
          .by_depth = span_of(recall.by_depth),
          .borrows_depths = filtered && filtered->borrows_rerank_curves};
}

std::int64_t Snapshot::device_bytes() const {
  std::int64_t bytes = 0;
  for (const ListStore* store : stores.all()) {
    if (store->on_device()) bytes += store->view().rows * entry_bytes(store->view());
  }
  return filtered ? std::max(filtered->whole_device_bytes, bytes) : bytes;
}

}  // namespace halfnn::engine
