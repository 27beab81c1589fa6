#include "search/task.hpp"

#include "base/key_scale.hpp"

namespace halfnn::engine {

kernels::ProbeSource probe_source(const Snapshot& snapshot, int probes) {
  if (probes >= snapshot.list_count()) return kernels::EveryList{};
  return kernels::NearestLists{snapshot.centroids.table(), probes};
}

kernels::SearchTask task_for(const Snapshot& snapshot, const kernels::Matrix& queries,
                             std::int64_t k, int probes) {
  return {.lists = snapshot.stores.primary().view(),
          .queries = queries,
          .k = static_cast<int>(k),
          .ranked_by = distance_of(snapshot.settings.metric),
          .source = probe_source(snapshot, probes),
          .threads = snapshot.compute().threads};
}

Neighbors room_for(std::int64_t queries, std::int64_t k) {
  return {queries, k, std::vector<std::int64_t>(queries * k), std::vector<float>(queries * k)};
}

kernels::SearchTask writing_to(Neighbors& found, kernels::SearchTask task) {
  task.output = {found.ids.data(), found.distances.data(), task.output.form};
  return task;
}

void copy_results(kernels::Memory& memory, const Neighbors& found, const kernels::Output& to) {
  memory.copy(to.ids, found.ids.data(), std::ssize(std::as_bytes(std::span(found.ids))));
  memory.copy(to.distances, found.distances.data(),
              std::ssize(std::as_bytes(std::span(found.distances))));
}

}  // namespace halfnn::engine
