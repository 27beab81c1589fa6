// Where the ranks of one machine keep queries, hits and results, so that none has to be passed.
//
//   queries   the leader's blocks, which it reads the file into and every rank searches
//   results   the leader's blocks, into which every rank merges its share of the queries
//   hits      for each rank, a slot for each block under way. Replicas write results, and have none
#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "frontend/query/merge.hpp"
#include "frontend/query/searchable.hpp"
#include "mpi/exchange/segment.hpp"
#include "mpi/ranks/placement.hpp"

namespace halfnn::cli::mpi {

class Board {
 public:
  /// All ranks call this together. It returns null on every rank if they cannot share memory.
  static std::unique_ptr<Board> open(const Job& job, const BlockPlan& plan, int slots);

  /// Lets this rank's GPU read the queries and write its hits in place.
  void pin(int rank);

  /// The memory for the leader's blocks. It has room for just the planned blocks, allocated once.
  BlockMemory memory() { return {&queries_, &results_}; }

  /// Translates the leader's view of queries to this rank's addresses, if they are on the board.
  std::optional<View> queries_at(View leaders) const;
  KeyedHits results_at(KeyedHits leaders) const;

  /// The slot for the hits that `rank` finds for a block. `turn` counts blocks as they start.
  KeyedHits hits_of(int rank, std::int64_t turn) const;

 private:
  /// Hands out whole pages of a part of the segment, and never takes them back.
  class Area final : public std::pmr::memory_resource {
   public:
    explicit Area(std::span<std::byte> bytes) : bytes_(bytes) {}
    std::span<std::byte> bytes() const { return bytes_; }

   private:
    void* do_allocate(std::size_t bytes, std::size_t alignment) override;
    void do_deallocate(void* /*data*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }

    std::span<std::byte> bytes_;
    std::size_t used_ = 0;
  };

  /// The sizes of the board's parts in bytes, each rounded up to whole pages.
  struct Sizes {
    Sizes(const BlockPlan& plan, int slots);

    std::int64_t ids;   ///< The ids of one block.
    std::int64_t slot;  ///< The ids and keys of one block.
    std::int64_t queries;
    std::int64_t results;
    std::int64_t hits;  ///< All the slots of one rank.
  };

  Board(std::unique_ptr<Segment> segment, const Sizes& sizes);

  std::span<std::byte> slots_of(int rank) const;

  std::unique_ptr<Segment> segment_;
  Sizes sizes_;
  Area queries_;
  Area results_;
  std::vector<Pinned> pinned_;
};

}  // namespace halfnn::cli::mpi
