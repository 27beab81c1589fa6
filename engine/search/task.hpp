// Makes the tasks that back ends search, and the room for their results.
#pragma once

#include "halfnn/index.hpp"
#include "store/snapshot.hpp"

namespace halfnn::engine {

/// The source of probes for which each query takes its `probes` nearest lists.
kernels::ProbeSource probe_source(const Snapshot& snapshot, int probes);

/// A search of the snapshot's primary store, which as yet has nowhere to write its results.
kernels::SearchTask task_for(const Snapshot& snapshot, const kernels::Matrix& queries,
                             std::int64_t k, int probes);

Neighbors room_for(std::int64_t queries, std::int64_t k);

/// Returns a copy of `task` that writes its results to `found`.
kernels::SearchTask writing_to(Neighbors& found, kernels::SearchTask task);

/// Copies results from the host to an output that may be on the device.
void copy_results(kernels::Memory& memory, const Neighbors& found, const kernels::Output& to);

}  // namespace halfnn::engine
