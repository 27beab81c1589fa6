// What the commands ask and report about an index.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// The facts of an index, as the commands report them.
Json describe(const IndexInfo& info);
Json describe(const IndexInfo& all, std::int64_t shards);
Json describe(const std::vector<IndexInfo::Audit>& audits);

/// Describes an index in a phrase, such as "ivf-flat, 1,000,000 rows x 128 u8, 1,024 lists".
std::string shape_text(const IndexInfo& info);

inline bool is_compressed(const IndexInfo& info) { return info.code_bytes > 0; }

/// Whether the index is compressed, or has bit codes that its build added by itself.
inline bool has_codes(const IndexInfo& info) { return is_compressed(info) || info.code_bits > 0; }

inline bool on_gpu(const IndexInfo& info) { return info.device.starts_with("cuda"); }

/// Whether a search with `options` reports distances to the decoded rows, not to the originals.
inline bool ranks_by_codes(const IndexInfo& info, const SearchOptions& options) {
  return is_compressed(info) && (options.rerank == 0 || info.originals == Originals::dropped);
}

}  // namespace halfnn::cli
