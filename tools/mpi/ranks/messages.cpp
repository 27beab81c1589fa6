#include "mpi/ranks/messages.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "frontend/common/interrupt.hpp"

namespace halfnn::cli::mpi {
namespace {

/// Transfers `bytes` in pieces of at most 1 GiB, since MPI's counts are of type `int`.
template <class Byte, class Start>
void in_pieces(std::span<Byte> bytes, Pace pace, const Start& start) {
  constexpr std::size_t most = std::size_t{1} << 30U;
  for (std::size_t first = 0; first < bytes.size(); first += most) {
    MPI_Request request = MPI_REQUEST_NULL;
    start(&bytes[first], static_cast<int>(std::min(most, bytes.size() - first)), &request);
    await({&request, 1}, pace);
  }
}

}  // namespace

void await(std::span<MPI_Request> requests, Pace pace) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0;;) {
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) return;
    check_interrupt();
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
    if (pace == Pace::busy || waited < 100us) continue;
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 64, 1ms));
  }
}

void broadcast_bytes(std::span<std::byte> bytes, int from, Pace pace) {
  in_pieces(bytes, pace, [&](void* data, int count, MPI_Request* request) {
    MPI_Ibcast(data, count, MPI_BYTE, from, MPI_COMM_WORLD, request);
  });
}

// A synchronous send ends only once it is received, so the `busy` one that follows does not spin
// while the receiver serves other ranks.
void send_bytes(std::span<const std::byte> bytes, int to, Pace pace) {
  in_pieces(bytes, pace, [&](const void* data, int count, MPI_Request* request) {
    MPI_Issend(data, count, MPI_BYTE, to, 0, MPI_COMM_WORLD, request);
  });
}

void receive_bytes(std::span<std::byte> bytes, int from, Pace pace) {
  in_pieces(bytes, pace, [&](void* data, int count, MPI_Request* request) {
    MPI_Irecv(data, count, MPI_BYTE, from, 0, MPI_COMM_WORLD, request);
  });
}

void await_all_ranks() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  await({&request, 1}, Pace::busy);
}

void take_least(std::span<int> values) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT, MPI_MIN,
                 MPI_COMM_WORLD, &request);
  await({&request, 1}, Pace::idle);
}

}  // namespace halfnn::cli::mpi
