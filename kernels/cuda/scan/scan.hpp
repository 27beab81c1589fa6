// Launches the scans of lists on tensor cores.
#pragma once

#include <variant>

#include "cuda/device/comparison.hpp"
#include "cuda/device/hit.hpp"
#include "cuda/probe/group.hpp"
#include "cuda/scan/small_work.hpp"

namespace halfnn::kernels::gpu {

/// The bound pass fills groups, and the main pass fills survivors. A small batch has only one pass.
using ScanTarget = std::variant<Groups, Survivors, SmallWork>;
using ListScan = void(const Comparison& comparison, Pass pass, const ScanTarget& target,
                      int multiprocessors, Chain chain);

ListScan scan_bytes;
ListScan scan_halves;
/// Scans PQ codes, but not for a small batch. The pass's `queries_per_item` tells it whether to
/// stage the whole codebook.
ListScan scan_codes;
/// Scans plain rows under conditions, but not for a small batch.
ListScan scan_matching;

/// Scans plain rows by `wgmma`, under any conditions but not for a small batch. Each item has
/// `warpgroup_queries`.
ListScan scan_with_warpgroups;

inline ListScan* launcher_of(ScanKind kind) {
  switch (kind) {
    case ScanKind::bytes: return scan_bytes;
    case ScanKind::halves: return scan_halves;
    case ScanKind::product_codes: return scan_codes;
    case ScanKind::warpgroups: return scan_with_warpgroups;
    case ScanKind::matching: return scan_matching;
  }
  __builtin_unreachable();
}

}  // namespace halfnn::kernels::gpu
