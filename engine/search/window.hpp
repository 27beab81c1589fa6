// Brings some rows of lists that lie off the device onto it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "store/list_store.hpp"

namespace halfnn::engine {

/// Consecutive live rows of one list.
struct Piece {
  std::int32_t list = 0;
  std::int32_t first = 0;
  std::int32_t count = 0;
  /// The places of all the list's live rows. It is null if live row i simply lies at place i.
  std::shared_ptr<const std::vector<std::int32_t>> places{};

  std::int32_t place(int i) const { return places ? (*places)[first + i] : first + i; }
};

/// Pieces of a store's lists, laid out in device memory for a search. Each piece becomes a list of
/// its own, and one empty list follows them, with which a query's probes can be padded.
class Window {
 public:
  /// The most rows in a window of this size.
  static std::int64_t capacity(const ListStore& store, std::int64_t bytes);

  /// With `by_address`, a row's id in the window is its address in the store.
  Window(const Compute& compute, const ListStore& store, std::vector<Piece> pieces,
         std::byte* memory, bool by_address);

  const std::vector<Piece>& pieces() const { return pieces_; }

  /// Copies the rows to the device, and makes the `extra` transfer with them. If some rows cannot
  /// be copied directly, it calls `staging` to get pinned memory of a window's size.
  void load(const std::function<std::byte*()>& staging, kernels::Transfer extra) const;

  /// Computes the rows' terms and returns the lists, ready to search. `load` must have finished.
  kernels::Lists with_terms() const;

 private:
  bool copies_directly(const Piece& piece) const;
  void stage(std::byte* to) const;

  const Compute& compute_;
  const ListStore& store_;
  std::vector<Piece> pieces_;
  std::byte* memory_;
  bool by_address_;
  std::vector<kernels::List> lists_;
  kernels::Buffer table_;
  kernels::Lists view_;
};

}  // namespace halfnn::engine
