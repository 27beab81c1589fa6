// What add, remove, compact and tune share.
#pragma once

#include <string>

#include "frontend/common/options.hpp"
#include "frontend/files/index_lock.hpp"

namespace halfnn::cli {

/// An index file, locked and opened. The file changes only on `save`, and then in one step.
class Update {
 public:
  Update(const std::string& name, const Common& common);

  Index& index() { return index_; }

  /// Replaces the file. Call it at most once, since the lock covers one replacement.
  void save() const;

 private:
  IndexLock lock_;
  Index index_;
};

}  // namespace halfnn::cli
