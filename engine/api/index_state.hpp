// What an Index holds.
#pragma once

#include <utility>

#include "audit/auditor.hpp"
#include "store/live_index.hpp"

namespace halfnn::engine {

struct IndexState {
  IndexState(Snapshot first, bool audits) : live(std::move(first)), auditor(audits) {}

  LiveIndex live;
  Auditor auditor;  ///< Audits the searches that have no filter.
};

}  // namespace halfnn::engine
