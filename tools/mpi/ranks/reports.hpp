// Brings what each rank knows to the leader. All ranks call these together.
#pragma once

#include <span>

#include "frontend/common/options.hpp"
#include "mpi/ranks/job.hpp"

namespace halfnn::cli::mpi {

/// Combines the ranks' shards, of which the leader has at least one. It leaves out the efforts.
IndexInfo combined_over_ranks(const Job& job, std::span<const IndexInfo> own);

/// An array of each rank's facts, to which its number, machine and peak host memory are added.
Json rank_reports(const Job& job, const Json& own);

/// Formats an entry of `rank_reports`, such as "rank 1 on node7: 2 shards, peak ...". Only the
/// leader calls it.
std::string rank_text(const Json& report);

}  // namespace halfnn::cli::mpi
