// Memory that every rank of a job maps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "mpi/ranks/job.hpp"

namespace halfnn::cli::mpi {

/// System V memory, not an MPI window. A window is a file in /dev/shm, which containers keep small,
/// and its calls cannot be interrupted. A segment also vanishes with its last rank, however that
/// ends.
class Segment {
 public:
  static constexpr std::int64_t page = 4096;

  /// All ranks call this together. Each gets a mapping, or all get null if any cannot share memory.
  static std::unique_ptr<Segment> share(const Job& job, std::int64_t bytes);

  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  /// The shared bytes, which start on a page boundary.
  std::byte* data() const { return mapping_ + page; }

  /// Where this rank has the byte that the leader has at `address`, or null if that lies outside.
  std::byte* from_leader(const void* address) const;

 private:
  Segment(std::byte* mapping, std::int64_t bytes) : mapping_(mapping), bytes_(bytes) {}

  std::byte* mapping_;
  std::int64_t bytes_;
  std::uintptr_t leaders_data_ = 0;
};

}  // namespace halfnn::cli::mpi
