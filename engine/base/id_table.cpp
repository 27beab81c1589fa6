#include "base/id_table.hpp"

#include <algorithm>
#include <bit>

#include "base/staging.hpp"

namespace halfnn::engine {

IdTable IdTable::of_ids(std::span<const std::int64_t> ids) {
  IdTable table;
  if (ids.empty()) return table;
  const std::size_t bitmap_words = std::ranges::max(ids) / 64 + 1;
  const std::size_t slots = std::bit_ceil(2 * ids.size());
  table.hashed_ = bitmap_words > slots;
  if (!table.hashed_) {
    table.words_.resize(bitmap_words);
    for (const std::int64_t id : ids) table.words_[id / 64] |= std::uint64_t{1} << (id % 64);
    return table;
  }
  table.words_.assign(slots, kernels::IdSet::vacant);
  for (const std::int64_t id : ids) table.words_[table.slot_of(id)] = id;
  return table;
}

std::size_t IdTable::slot_of(std::int64_t id) const {
  std::size_t slot = kernels::home_slot(id, std::ssize(words_));
  while (words_[slot] != kernels::IdSet::vacant && words_[slot] != static_cast<std::uint64_t>(id)) {
    slot = (slot + 1) & (words_.size() - 1);
  }
  return slot;
}

IdTable IdTable::of_mask(std::span<const std::uint8_t> mask) {
  IdTable table;
  table.words_.resize(kernels::ceil_div(mask.size(), 64));
  for (std::size_t id = 0; id < mask.size(); ++id) {
    table.words_[id / 64] |= static_cast<std::uint64_t>(mask[id] != 0) << (id % 64);
  }
  return table;
}

IdTable::Uploaded IdTable::upload(kernels::Backend& backend) const {
  const kernels::Buffer memory = uploaded(backend, std::span(words_), "a set of ids");
  return {memory,
          {reinterpret_cast<const std::uint64_t*>(memory.get()), std::ssize(words_), hashed_}};
}

IdNumbers::IdNumbers(const IdTable& table) : table_(table), ids_before_(1) {
  if (table.hashed_) return;
  for (const std::uint64_t word : table.words_) {
    ids_before_.push_back(ids_before_.back() + std::popcount(word));
  }
}

std::int64_t IdNumbers::of(std::int64_t id) const {
  if (table_.hashed_) return static_cast<std::int64_t>(table_.slot_of(id));
  const std::uint64_t lower = (std::uint64_t{1} << (id % 64)) - 1;
  return ids_before_[id / 64] + std::popcount(table_.words_[id / 64] & lower);
}

std::int64_t IdNumbers::limit() const {
  return table_.hashed_ ? std::ssize(table_.words_) : ids_before_.back();
}

}  // namespace halfnn::engine
