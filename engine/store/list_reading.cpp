// The members of ListStore that filter the rows of the lists and read them.
#include <algorithm>
#include <numeric>
#include <utility>

#include "io/mapping.hpp"
#include "store/list_store.hpp"

namespace halfnn::engine {

ListStore ListStore::filtered(kernels::IdSet allowed) const {
  std::vector<std::int32_t> counts(lists_.size());
  backend().editor().filter_rows(view_, allowed, {}, counts);
  const std::int64_t total = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
  kernels::Buffer allowed_places =
      backend().memory().allocate(total * std::int64_t{sizeof(std::int32_t)}, "a filter's rows");

  std::vector<kernels::List> lists = lists_;
  std::vector<std::int32_t*> starts(lists.size());
  auto* next = reinterpret_cast<std::int32_t*>(allowed_places.get());
  for (std::size_t i = 0; i < lists.size(); ++i) {
    lists[i].allowed_places = starts[i] = std::exchange(next, next + counts[i]);
    lists[i].capacity = std::exchange(lists[i].size, counts[i]);
    lists[i].removed = 0;
  }
  backend().editor().filter_rows(view_, allowed, starts, counts);
  ListStore part(*this, std::move(lists));
  part.allowed_ = std::move(allowed_places);
  return part;
}

ListStore ListStore::gathered() const {
  const auto total = static_cast<std::int32_t>(rows());
  // The copy lies in ordinary memory. A search should not have to create a file, and for so few
  // rows pinning costs more than it would save.
  const Placement plain{placement_.backend, placement_.place, false,
                        [backend = placement_.backend](std::int64_t bytes) {
                          return backend->memory().allocate(bytes, "a filter's rows");
                        }};
  ListStore one(plain, layout_, {&total, 1});
  kernels::List& to = one.lists_.front();
  std::vector<kernels::Move> moves;
  for (const kernels::List& from : lists_) {
    for (int i = 0; is_mapped() && i < from.size; ++i) verify({from.number, from.place_of(i)});
    if (from.size > 0) moves.push_back({from, to, to.size});
    to.size += from.size;
  }
  backend().editor().move(moves, view_.stride());
  one.publish();
  return one;
}

std::vector<std::int32_t> ListStore::live_places(int list) const {
  std::vector<std::int32_t> places(lists_[list].size);
  if (const std::int32_t* allowed = lists_[list].allowed_places) {
    backend().memory().copy(places.data(), allowed, std::ssize(std::as_bytes(std::span(places))));
    return places;
  }
  std::iota(places.begin(), places.end(), 0);
  for (std::uint32_t i = 0; i < lists_[list].removed; ++i) {
    places[holdings_[list].removed_places[i]] = -1;
  }
  std::erase(places, -1);
  return places;
}

std::vector<Place> ListStore::places_of(std::span<const std::int64_t> numbers) const {
  const std::vector<std::int32_t> live = sizes();
  std::vector<std::int64_t> starts(live.size());
  std::exclusive_scan(live.begin(), live.end(), starts.begin(), std::int64_t{0});
  std::vector<std::vector<std::int32_t>> kept(live.size());
  std::vector<Place> places;
  places.reserve(numbers.size());
  for (const std::int64_t number : numbers) {
    const auto list =
        static_cast<int>(std::ranges::upper_bound(starts, number) - starts.begin() - 1);
    const auto entry = static_cast<std::int32_t>(number - starts[list]);
    if (lists_[list].removed > 0 && kept[list].empty()) kept[list] = live_places(list);
    places.push_back({list, kept[list].empty() ? entry : kept[list][entry]});
  }
  return places;
}

void ListStore::for_each_block(std::int64_t most,
                               const std::function<void(std::span<const Place>)>& use,
                               int first_list) const {
  std::vector<std::int32_t> allowed_places(allowed_ ? rows() : 0);
  if (!allowed_places.empty())
    backend().memory().copy(allowed_places.data(), allowed_.get(), 4 * rows());
  auto next_allowed = allowed_places.begin();
  for (int list = 0; allowed_ && list < first_list; ++list) next_allowed += lists_[list].size;
  std::vector<Place> block;
  for (int list = first_list; list < view_.count; ++list) {
    std::vector<std::int32_t> places = live_places(list);
    if (allowed_) std::ranges::generate(places, [&] { return *next_allowed++; });
    for (const std::int32_t at : places) {
      block.push_back({list, at});
      if (std::ssize(block) < most) continue;
      use(block);
      block.clear();
    }
  }
  if (!block.empty()) use(block);
}

void ListStore::verify(Place place, std::int64_t count) const {
  if (mapped_)
    mapped_->verify(lists_[place.list].rows + place.at * view_.stride(), count * view_.stride());
}

void ListStore::read_rows(std::span<const Place> places, std::byte* to) const {
  if (places.empty()) return;
  std::vector<const std::byte*> addresses(places.size());
  std::ranges::transform(places, addresses.begin(), [&](Place place) {
    verify(place);
    return lists_[place.list].rows + place.at * view_.stride();
  });
  backend().memory().gather(addresses, view_.row_bytes(), to);
}

std::vector<std::int64_t> ListStore::read_ids(std::span<const Place> places) const {
  if (places.empty()) return {};
  std::vector<const std::byte*> addresses(places.size());
  std::ranges::transform(places, addresses.begin(), [&](Place place) {
    return reinterpret_cast<const std::byte*>(lists_[place.list].ids + place.at);
  });
  std::vector<std::int64_t> ids(places.size());
  backend().memory().gather(addresses, sizeof(std::int64_t),
                            reinterpret_cast<std::byte*>(ids.data()));
  return ids;
}

std::vector<std::int64_t> ListStore::read_ids() const {
  std::vector<std::int64_t> ids;
  ids.reserve(rows());
  for_each_block(id_block_rows, [&](std::span<const Place> places) {
    const std::vector<std::int64_t> more = read_ids(places);
    ids.insert(ids.end(), more.begin(), more.end());
  });
  return ids;
}

}  // namespace halfnn::engine
