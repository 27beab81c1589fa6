#include "mpi/exchange/segment.hpp"

#include <sys/shm.h>

#include <cstring>
#include <random>

namespace halfnn::cli::mpi {
namespace {

/// What the leader tells the others of its segment.
struct Offer {
  int id = -1;
  /// A random number that is also written at the segment's start. Ranks compare the two, since in
  /// another container the same id may name a different segment.
  std::uint64_t token = 0;
  std::uintptr_t data = 0;
};

std::byte* attach(int id) {
  void* mapping = shmat(id, nullptr, 0);
  return reinterpret_cast<std::intptr_t>(mapping) == -1 ? nullptr
                                                        : static_cast<std::byte*>(mapping);
}

}  // namespace

std::unique_ptr<Segment> Segment::share(const Job& job, std::int64_t bytes) {
  if (job.local_size() < job.size()) return nullptr;
  Offer offer;
  std::unique_ptr<Segment> segment;
  const auto map = [&] {
    if (std::byte* mapping = attach(offer.id)) segment.reset(new Segment(mapping, bytes));
  };
  if (job.leads()) {
    offer.id = shmget(IPC_PRIVATE, page + bytes, IPC_CREAT | 0600);
    map();
    // Mark the segment for removal at once. Linux still lets the other ranks attach to it.
    shmctl(offer.id, IPC_RMID, nullptr);
  }
  if (segment) {
    std::random_device random;
    offer.token = std::uniform_int_distribution<std::uint64_t>(1)(random);
    offer.data = reinterpret_cast<std::uintptr_t>(segment->data());
    std::memcpy(segment->mapping_, &offer.token, sizeof offer.token);
  }
  broadcast(offer);
  if (!job.leads()) map();

  int mapped =
      segment && std::memcmp(segment->mapping_, &offer.token, sizeof offer.token) == 0 ? 1 : 0;
  take_least({&mapped, 1});
  if (mapped == 0) return nullptr;
  segment->leaders_data_ = offer.data;
  return segment;
}

Segment::~Segment() { shmdt(mapping_); }

std::byte* Segment::from_leader(const void* address) const {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - leaders_data_;
  return offset < static_cast<std::uintptr_t>(bytes_) ? data() + offset : nullptr;
}

}  // namespace halfnn::cli::mpi
