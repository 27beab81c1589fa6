// The files of a folder that is being built.
//
// A shard's name holds the fingerprint of what it was made from, and its checksum. So a build finds
// the shards that it can keep, and never writes over one that the earlier manifest needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "frontend/files/index_lock.hpp"
#include "frontend/files/manifest.hpp"

namespace halfnn::cli::mpi {

struct ShardName {
  int number = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t checksum = 0;

  std::string text() const;
};

class ShardFolder {
 public:
  explicit ShardFolder(std::filesystem::path path) : path_(std::move(path)) {}

  /// Makes the folder, and waits for any other build of it. The leader calls this first.
  void claim();

  /// Looks for an intact shard with the number and fingerprint of `name`, and sets `name.checksum`.
  std::optional<IndexInfo> find_finished(ShardName& name) const;

  /// Writes the shard, and sets `name.checksum`.
  void save(const Index& index, ShardName& name) const;

  /// Writes the manifest, and then removes the shards that it does not name. The leader calls this.
  void publish(const Manifest& manifest) const;

 private:
  std::filesystem::path unfinished() const { return path_ / ".unfinished"; }

  std::filesystem::path path_;
  std::optional<IndexLock> lock_;
};

}  // namespace halfnn::cli::mpi
