#include "mpi/exchange/board.hpp"

#include <new>
#include <utility>

namespace halfnn::cli::mpi {
namespace {

constexpr std::int64_t in_pages(std::int64_t bytes) {
  return (bytes + Segment::page - 1) / Segment::page * Segment::page;
}

}  // namespace

void* Board::Area::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  if (bytes > bytes_.size() - used_) throw std::bad_alloc();
  return &bytes_[std::exchange(used_, used_ + in_pages(static_cast<std::int64_t>(bytes)))];
}

Board::Sizes::Sizes(const BlockPlan& plan, int slots)
    : ids(in_pages(plan.queries * plan.k * std::int64_t{sizeof(std::int64_t)})),
      slot(ids + in_pages(plan.queries * plan.k * std::int64_t{sizeof(float)})),
      queries(plan.count * in_pages(plan.queries * plan.row_bytes)),
      results(plan.count * slot),
      hits(slots * slot) {}

std::unique_ptr<Board> Board::open(const Job& job, const BlockPlan& plan, int slots) {
  const Sizes sizes(plan, slots);
  auto segment = Segment::share(job, sizes.queries + sizes.results + job.size() * sizes.hits);
  return std::unique_ptr<Board>(segment ? new Board(std::move(segment), sizes) : nullptr);
}

Board::Board(std::unique_ptr<Segment> segment, const Sizes& sizes)
    : segment_(std::move(segment)),
      sizes_(sizes),
      queries_(std::span(segment_->data(), sizes.queries)),
      results_(std::span(segment_->data() + sizes.queries, sizes.results)) {}

void Board::pin(int rank) {
  pinned_.push_back(pinned(queries_.bytes()));
  pinned_.push_back(pinned(sizes_.hits == 0 ? results_.bytes() : slots_of(rank)));
}

std::optional<View> Board::queries_at(View leaders) const {
  leaders.data = segment_->from_leader(leaders.data);
  return leaders.data == nullptr ? std::nullopt : std::optional(leaders);
}

KeyedHits Board::results_at(KeyedHits leaders) const {
  return {reinterpret_cast<std::int64_t*>(segment_->from_leader(leaders.ids)),
          reinterpret_cast<float*>(segment_->from_leader(leaders.keys))};
}

KeyedHits Board::hits_of(int rank, std::int64_t turn) const {
  std::byte* slot = &slots_of(rank)[turn * sizes_.slot % sizes_.hits];
  return {reinterpret_cast<std::int64_t*>(slot), reinterpret_cast<float*>(slot + sizes_.ids)};
}

std::span<std::byte> Board::slots_of(int rank) const {
  return {segment_->data() + sizes_.queries + sizes_.results + rank * sizes_.hits,
          static_cast<std::size_t>(sizes_.hits)};
}

}  // namespace halfnn::cli::mpi
