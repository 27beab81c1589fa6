// Values and arrays between ranks. Only a rank's main thread calls MPI.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

namespace halfnn::cli::mpi {

/// The rank that reads the queries, writes the outputs and speaks to the user.
inline constexpr int leader = 0;

/// How to wait for a request. MPI's own waits are not used, since they cannot be interrupted, and
/// they spin, which takes a core from the search.
enum class Pace : std::uint8_t {
  busy,  ///< For a transfer whose ranks are all ready. It moves only while MPI is being called.
  idle,  ///< For a wait of any length, which sleeps and so ends a little late.
};

/// Waits until all the requests are complete. Throws Interrupted if a signal is waiting.
void await(std::span<MPI_Request> requests, Pace pace);

void broadcast_bytes(std::span<std::byte> bytes, int from, Pace pace);
void send_bytes(std::span<const std::byte> bytes, int to, Pace pace);
void receive_bytes(std::span<std::byte> bytes, int from, Pace pace);

/// Returns once every rank has called it. It spins, so use it only where all arrive soon.
void await_all_ranks();

/// Replaces each value by the least that any rank has in its place.
void take_least(std::span<int> values);

template <class T>
requires std::is_trivially_copyable_v<T> std::span<std::byte> bytes_in(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

template <class T>
void broadcast(T& value, int from = leader) {
  broadcast_bytes(bytes_in(value), from, Pace::idle);
}

/// The `_array` functions pass a string or a vector of plain values, of any length.
template <class Array>
void broadcast_array(Array& values, int from = leader) {
  std::size_t size = values.size();
  broadcast(size, from);
  values.resize(size);
  broadcast_bytes(std::as_writable_bytes(std::span(values)), from, Pace::busy);
}

template <class Array>
void send_array(const Array& values, int to = leader) {
  std::size_t size = values.size();
  send_bytes(bytes_in(size), to, Pace::idle);
  send_bytes(std::as_bytes(std::span(values)), to, Pace::busy);
}

template <class Array>
Array receive_array(int from) {
  std::size_t size = 0;
  receive_bytes(bytes_in(size), from, Pace::idle);
  Array values(size, typename Array::value_type{});
  receive_bytes(std::as_writable_bytes(std::span(values)), from, Pace::busy);
  return values;
}

}  // namespace halfnn::cli::mpi
