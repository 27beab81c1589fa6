// Reads the members of a zip archive, through minizip.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace halfnn::datasets {

struct ZipMember {
  std::string name;
  std::int64_t size = 0;               ///< The number of bytes once it is unpacked.
  std::string start;                   ///< Its first bytes, which are enough for a header.
  std::optional<std::int64_t> offset;  ///< Where its bytes lie, if they are not compressed.
  std::uint64_t entry = 0;             ///< Where the archive's directory describes it.
};

std::vector<ZipMember> list_zip(const File& archive);

/// Unpacks a member into a scratch file, and checks its checksum.
std::shared_ptr<const File> unpack_member(const File& archive, const ZipMember& member);

}  // namespace halfnn::datasets
