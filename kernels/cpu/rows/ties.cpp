#include "cpu/rows/ties.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace halfnn::kernels::cpu {
namespace {

std::vector<int> live_entries(const List& list) {
  std::vector<int> entries;
  for (int i = 0; i < list.size; ++i) {
    if (list.place_of(i) >= 0) entries.push_back(i);
  }
  return entries;
}

}  // namespace

Ties::OfList& Ties::of(int list) {
  std::call_once(making_, [&] {
    owned_ = std::make_unique<OfList[]>(batch_.lists().count);
    lists_ = owned_.get();
  });
  return owned_[list];
}

void Ties::put_first_in_front(const List& list, std::span<int> entries) const {
  if (std::ssize(entries) <= k_) return;
  std::ranges::nth_element(entries, entries.begin() + k_, {}, [&](int entry) -> std::int64_t {
    const int place = list.place_of(entry);
    return batch_.ranking().gives_addresses() ? place : list.ids[place];
  });
}

void Ties::find_surplus(int number) {
  OfList& own = of(number);
  std::call_once(own.marking, [&] {
    const List& list = batch_.lists().table[number];
    const auto stride = static_cast<std::size_t>(batch_.lists().stride());
    const std::vector<int> live = live_entries(list);
    const auto bytes_of = [&](int entry) {
      return std::string_view(
          reinterpret_cast<const char*>(list.rows) + list.place_of(entry) * stride, stride);
    };
    // A row with many copies is sure to turn up in a sample, so only the sampled rows get groups.
    constexpr std::size_t sampling_step = 16;
    std::unordered_map<std::string_view, std::vector<int>> copies;
    std::uint64_t draw = 0;
    for (std::size_t i = 0; i < live.size() / sampling_step; ++i) {
      draw += 0x9e3779b97f4a7c15U;
      copies[bytes_of(live[(draw >> 32U) * live.size() >> 32U])];
    }
    auto group = copies.end();
    for (const int entry : live) {
      const std::string_view bytes = bytes_of(entry);
      if (group == copies.end() || group->first != bytes) group = copies.find(bytes);
      if (group != copies.end()) group->second.push_back(entry);
    }
    own.marks.resize(list.size);
    for (auto& [bytes, entries] : copies) {
      put_first_in_front(list, entries);
      for (std::size_t i = k_; i < entries.size(); ++i) own.marks[entries[i]] = 1;
    }
    own.surplus = own.marks.data();
  });
}

const std::uint8_t* Ties::surplus(int list) const {
  const OfList* lists = lists_;
  return lists == nullptr ? nullptr : lists[list].surplus.load();
}

std::span<const Offer> Ties::first_rows(int number) {
  OfList& own = of(number);
  std::call_once(own.choosing, [&] {
    const List& list = batch_.lists().table[number];
    std::vector<int> entries = live_entries(list);
    put_first_in_front(list, entries);
    entries.resize(std::min<std::size_t>(entries.size(), k_));
    for (const int entry : entries)
      own.first_rows.push_back({INFINITY, -INFINITY, list.place_of(entry)});
  });
  return own.first_rows;
}

}  // namespace halfnn::kernels::cpu
