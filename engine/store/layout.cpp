#include "store/layout.hpp"

#include <algorithm>

namespace halfnn::engine {
namespace {

using kernels::List;

/// A row of packed bits holds all that its scan needs, and on the host so does a bit code.
bool has_terms(const kernels::Lists& lists) {
  const auto needs_them = [&](const auto& /*encoding*/) {
    return !lists.bare && lists.frame.metric != kernels::Metric::hamming;
  };
  return lists.encoding.match(needs_them, needs_them, needs_them,
                              [&](const kernels::BitCode& code) {
                                return !lists.bare && code.resident.centres != nullptr;
                              });
}

bool has_multipliers(const kernels::Lists& lists) {
  return !lists.holds_bits() && lists.as_scanned().frame.metric == kernels::Metric::cosine;
}

bool has_norms(const kernels::Lists& lists) {
  const kernels::Lists scanned = lists.as_scanned();
  return scanned.frame.metric == kernels::Metric::l2 && is_integral(scanned.decoded_element());
}

}  // namespace

std::int64_t entry_bytes(const kernels::Lists& shape) {
  if (!has_terms(shape)) return shape.stride() + 8;
  return shape.stride() + (has_multipliers(shape) || has_norms(shape) ? 16 : 12);
}

void lay_out(const kernels::Lists& shape, std::span<List* const> lists, std::byte* block) {
  const auto carve = [&]<class T>(T* List::*array, std::int64_t bytes_each) {
    for (List* list : lists) {
      list->*array = reinterpret_cast<T*>(block);
      block += list->capacity * bytes_each;
    }
  };
  // The array that needs the most alignment comes first.
  if (shape.bare) carve(&List::ids, sizeof(std::int64_t));
  carve(&List::rows, shape.stride());
  if (shape.bare) return;
  carve(&List::ids, sizeof(std::int64_t));
  if (!has_terms(shape)) return;
  carve(&List::extents, sizeof(float));
  if (has_multipliers(shape)) carve(&List::multipliers, sizeof(float));
  if (has_norms(shape)) carve(&List::norms, sizeof(std::int32_t));
}

void describe_table(kernels::Lists& view, std::span<const List> lists, const std::byte* table) {
  view.table = reinterpret_cast<const List*>(table);
  view.count = static_cast<int>(lists.size());
  view.rows = view.longest = view.filled = 0;
  for (const List& list : lists) {
    view.rows += list.size;
    view.longest = std::max(view.longest, list.size);
    view.filled += static_cast<int>(list.size > 0);
  }
}

}  // namespace halfnn::engine
