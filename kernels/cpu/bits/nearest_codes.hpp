// The codes with the lowest estimates for one query.
#pragma once

#include <cfloat>
#include <cstdint>
#include <span>
#include <utility>

namespace halfnn::kernels::cpu {

/// Gathers codes until it is full, and then drops those that k others beat. A code is known by its
/// name, which is its id or its address, and a tie goes to the lower name. So the result does not
/// depend on the order of the offers.
class NearestCodes {
 public:
  using Hit = std::pair<float, std::int64_t>;

  static int capacity_for(int k) { return 2 * k + 16; }

  /// Borrows two arrays of `capacity_for(k)` values.
  NearestCodes(int k, float* estimates, std::int64_t* names)
      : k_(k), estimates_(estimates), names_(names) {}

  /// Codes with a higher estimate than this need not be offered.
  float limit() const { return limit_; }
  std::int64_t offered() const { return offered_; }

  void offer(float estimate, std::int64_t name) {
    estimates_[size_] = estimate;
    names_[size_] = name;
    size_ += static_cast<int>(estimate < limit_) |
             (static_cast<int>(estimate == limit_) & static_cast<int>(name <= last_name_));
    ++offered_;
    if (size_ == capacity_for(k_)) drop_the_beaten();
  }

  /// Leaves the k nearest codes in `hits`, in order, or all of them if they are fewer.
  void finish(ArenaVector<Hit>& hits);

 private:
  void drop_the_beaten();
  void copy_to(ArenaVector<Hit>& hits) const;

  int k_;
  int size_ = 0;
  float limit_ = FLT_MAX;
  std::int64_t last_name_ = INT64_MAX;  ///< The highest name that can still win a tie at the limit.
  std::int64_t offered_ = 0;
  float* estimates_;
  std::int64_t* names_;
};

}  // namespace halfnn::kernels::cpu
