#include "id_table.hpp"

#include <algorithm>
#include <bit>

#include "staging.hpp"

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
  std::vector<std::uint64_t>& words = table.words_;
  words.assign(slots, kernels::IdSet::vacant);
  for (const std::int64_t id : ids) {
    const auto word = static_cast<std::uint64_t>(id);
    std::size_t slot = kernels::home_slot(id, std::ssize(words));
    while (words[slot] != kernels::IdSet::vacant && words[slot] != word) slot = (slot + 1) % slots;
    words[slot] = word;
  }
  return table;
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

}  // namespace halfnn::engine
