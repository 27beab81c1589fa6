// Makes the commands that change one index file take turns.
#pragma once

#include <filesystem>
#include <string>

namespace halfnn::cli {

/// An exclusive `flock` on the index file itself, so a killed command leaves nothing behind. It
/// covers one replacement of the file. Readers need none, since they see the old file or the new.
class IndexLock {
 public:
  /// Waits for any other holder, and logs that it does. The file must exist and be writable.
  explicit IndexLock(const std::string& name);
  IndexLock(const IndexLock&) = delete;
  IndexLock& operator=(const IndexLock&) = delete;
  ~IndexLock();

  /// The locked file's canonical path, which has no symbolic link that could be redirected later.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace halfnn::cli
