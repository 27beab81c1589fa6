#include "base/id_table.hpp"

#include <algorithm>
#include <bit>

#include "base/staging.hpp"

namespace halfnn::engine {

IdTable IdTable::of_ids(std::span<const std::int64_t> ids) {
  IdTable table;
  if (ids.empty()) return table;
  const std::size_t bitmap_words = std::ranges::max(ids) / 64 + 1;
  if (bitmap_words > std::bit_ceil(2 * ids.size())) {
    table.slots_.emplace(2 * std::ssize(ids));
    for (const std::int64_t id : ids) table.slots_->insert(id);
    return table;
  }
  table.bits_.resize(bitmap_words);
  for (const std::int64_t id : ids) table.bits_[id / 64] |= std::uint64_t{1} << (id % 64);
  return table;
}

IdTable IdTable::of_mask(std::span<const std::uint8_t> mask) {
  IdTable table;
  table.bits_.resize(kernels::ceil_div(mask.size(), 64));
  for (std::size_t id = 0; id < mask.size(); ++id) {
    table.bits_[id / 64] |= static_cast<std::uint64_t>(mask[id] != 0) << (id % 64);
  }
  return table;
}

IdTable::Uploaded IdTable::upload(kernels::Memory& memory) const {
  kernels::IdSet set = on_host();
  const kernels::Buffer words = uploaded(memory, std::span(set.words, set.size), "a set of ids");
  set.words = reinterpret_cast<const std::uint64_t*>(words.get());
  return {words, set};
}

IdNumbers::IdNumbers(const IdTable& table) : set_(table.on_host()), ids_before_(1) {
  if (set_.hashed) return;
  for (const std::uint64_t word : std::span(set_.words, set_.size)) {
    ids_before_.push_back(ids_before_.back() + std::popcount(word));
  }
}

std::int64_t IdNumbers::of(std::int64_t id) const {
  if (set_.hashed) return set_.slot_of(id);
  const std::uint64_t lower = (std::uint64_t{1} << (id % 64)) - 1;
  return ids_before_[id / 64] + std::popcount(set_.words[id / 64] & lower);
}

}  // namespace halfnn::engine
