// Replaces a file in one step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "halfnn/export.hpp"

namespace halfnn {

/// A temporary file beside `path` that takes its place on `commit`, and is removed otherwise.
///
/// A symbolic link is written through, and an earlier file's permissions are kept.
class HALFNN_API OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// The temporary file's path, for libraries that open a file by name. They must close the file
  /// before `commit`.
  const std::filesystem::path& temporary_path() const { return temporary_; }

  void write_at(std::int64_t offset, std::span<const std::byte> bytes);

  /// Syncs the file to disk and renames it.
  void commit();

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool committed_ = false;
};

}  // namespace halfnn
