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

  /// For the leader, before all else: makes the folder, and waits for any other build of it.
  void claim();

  /// Checks the whole of a file with this number and fingerprint, and fills in its checksum.
  std::optional<IndexInfo> find_finished(ShardName& name) const;

  /// Fills in the checksum.
  void save(const Index& index, ShardName& name) const;

  /// For the leader: writes the manifest, and then removes the shards that it does not name.
  void publish(const Manifest& manifest) const;

 private:
  std::filesystem::path unfinished() const { return path_ / ".unfinished"; }

  std::filesystem::path path_;
  std::optional<IndexLock> lock_;
};

}  // namespace halfnn::cli::mpi
