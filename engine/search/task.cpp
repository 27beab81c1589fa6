#include "search/task.hpp"

#include <algorithm>
#include <utility>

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

void place_results(kernels::Memory& memory, const Neighbors& found, std::span<const std::int64_t> queries,
                   const kernels::Output& to) {
  const auto place = [&]<class T>(const std::vector<T>& from, T* array) {
    std::vector<std::byte*> rows;
    for (const std::int64_t q : queries) rows.push_back(reinterpret_cast<std::byte*>(array + q * found.k));
    const auto* bytes = reinterpret_cast<const std::byte*>(from.data());
    const auto each = static_cast<std::int64_t>(found.k * sizeof(T));
    if (kernels::DeviceMemory* device = to.on_device() ? memory.locate(array) : nullptr)
      return device->scatter(bytes, each, rows);
    for (std::byte* row : rows) std::copy_n(std::exchange(bytes, bytes + each), each, row);
  };
  place(found.ids, to.ids);
  place(found.distances, to.distances);
}

void copy_results(kernels::Memory& memory, const Neighbors& found, const kernels::Output& to) {
  memory.copy(to.ids, found.ids.data(), std::ssize(std::as_bytes(std::span(found.ids))));
  memory.copy(to.distances, found.distances.data(),
              std::ssize(std::as_bytes(std::span(found.distances))));
}

}  // namespace halfnn::engine
