// A folder of shards, and the file that names them. docs/file-format.md gives its fields.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// Whether the argument is a folder. If it holds no shards, reading its manifest will say so.
bool names_shards(const std::string& argument);

struct Manifest {
  struct Shard {
    std::string file;
    std::int64_t rows = 0;
    std::uint64_t checksum = 0;
  };

  std::filesystem::path folder;
  std::int64_t dim = 0;
  Metric metric{};
  Element storage{};
  std::vector<Shard> shards{};

  static bool exists_in(const std::filesystem::path& folder);
  static Manifest read(const std::filesystem::path& folder);
  static Manifest parse(const std::filesystem::path& folder, const std::string& text);

  /// Refuses a folder where the manifest cannot be written, or that holds another program's
  /// manifest.json.
  static void check_writable(const std::filesystem::path& folder);

  std::string text() const;

  /// Writes manifest.json, replacing any earlier manifest atomically.
  void write() const;

  /// `locate`, `open` and `inspect` refuse a shard that is missing or differs from the manifest.
  std::filesystem::path locate(const Shard& shard) const;
  Index open(const Shard& shard, const Common& common) const;
  IndexInfo inspect(const Shard& shard) const;
};

std::string checksum_text(std::uint64_t checksum);  ///< 16 hexadecimal digits.

}  // namespace halfnn::cli
