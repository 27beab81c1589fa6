// Working memory for the length of one call, which a small search gets without the heap.
//
// Each thread has an arena of its own, and hands it out from front to back. What the arena cannot
// hold comes from the heap, so a large search works as it would without one. A block must be freed
// by the thread that took it, though other threads may use it meanwhile.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <type_traits>
#include <vector>

namespace halfnn::kernels {

/// The block is aligned as `operator new` would align it.
void* take_from_arena(std::size_t bytes);
void return_to_arena(void* block, std::size_t bytes) noexcept;

/// The calling thread's arena, for containers whose copies must lie on the heap.
std::pmr::memory_resource* arena_resource();

template <class T>
struct ArenaAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.

  ArenaAllocator() = default;
  template <class Other>
  explicit ArenaAllocator(const ArenaAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(take_from_arena(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { return_to_arena(block, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)

  bool operator==(const ArenaAllocator&) const = default;
};

template <class T>
using ArenaVector = std::vector<T, ArenaAllocator<T>>;

/// A fixed number of values that start out uninitialised.
template <class T>
class ArenaArray {
  static_assert(std::is_trivial_v<T>);

 public:
  explicit ArenaArray(std::size_t count)
      : count_(count), values_(ArenaAllocator<T>().allocate(count)) {}
  ArenaArray(const ArenaArray&) = delete;
  ArenaArray& operator=(const ArenaArray&) = delete;
  ~ArenaArray() { ArenaAllocator<T>().deallocate(values_, count_); }

  T* data() const { return values_; }
  T& operator[](std::size_t i) const { return values_[i]; }

 private:
  std::size_t count_;
  T* values_;
};

}  // namespace halfnn::kernels
